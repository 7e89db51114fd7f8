// Walks a translation unit's file scope, and writes the tables of what lies in the user's files.
#include "base/file.h"
#include "base/text.h"
#include "tree/tables.h"

enum { SEVERITY_ERROR = 3 };

static void add_global_name(Exporter *exporter, ClangCursor cursor)
{
    for (const char *at = clang_string(exporter->arena, libclang.getCursorSpelling(cursor)); *at; at++)
        PUSH(exporter->arena, exporter->wire.global_names, *at);
    PUSH(exporter->arena, exporter->wire.global_names, '\n');
}

static bool is_users(Exporter *exporter, ClangCursor cursor)
{
    ClangPlace place = libclang.getCursorLocation(cursor);
    if (libclang.Location_isInSystemHeader(place))
        return false;
    void *file = NULL;
    libclang.getFileLocation(place, &file, NULL, NULL, NULL);
    return export_file(exporter, file);
}

static void export_scope(Exporter *exporter, ClangCursor scope)
{
    CursorList children = clang_children(exporter->arena, scope);
    EACH (ClangCursor, child, children) {
        bool is_own = is_users(exporter, *child);
        if (child->kind == CURSOR_MACRO || libclang.isDeclaration(child->kind))
            add_global_name(exporter, *child);
        if (child->kind == CURSOR_LINKAGE || child->kind == (is_own ? CURSOR_NAMESPACE : CURSOR_ENUM))
            export_scope(exporter, *child);
        else if (is_own)
            export_cursor(exporter, *child);
        CursorList values =
            is_own && child->kind == CURSOR_ENUM ? clang_children(exporter->arena, *child) : (CursorList){0};
        EACH (ClangCursor, value, values)
            add_global_name(exporter, *value);
    }
}

static bool is_of_instance(Exporter *exporter, void *diagnostic)
{
    void *notes = libclang.getChildDiagnostics(diagnostic);
    for (unsigned i = 0; i < libclang.getNumDiagnosticsInSet(notes); i++) {
        ClangString note = libclang.getDiagnosticSpelling(libclang.getDiagnosticInSet(notes, i));
        if (starts_with(clang_string(exporter->arena, note), "in instantiation of"))
            return true;
    }
    return false;
}

static void export_errors(Exporter *exporter)
{
    Arena *arena = exporter->arena;
    for (unsigned i = 0, count = libclang.getNumDiagnostics(exporter->unit); i < count; i++) {
        void *diagnostic = libclang.getDiagnostic(exporter->unit, i), *file = NULL;
        if (libclang.getDiagnosticSeverity(diagnostic) < SEVERITY_ERROR)
            continue;
        ClangPlace place = libclang.getDiagnosticLocation(diagnostic);
        unsigned line = 0;
        libclang.getFileLocation(place, &file, &line, NULL, NULL);
        const char *message = clang_string(arena, libclang.getDiagnosticSpelling(diagnostic));
        if (file)
            message = arena_format(arena, "%s:%u: %s", clang_string(arena, libclang.getFileName(file)), line, message);
        WirePlace at = export_place(exporter, place);
        PUSH(arena, exporter->wire.marks,
             (WireMark){at, at, export_string(exporter, message), is_of_instance(exporter, diagnostic)});
    }
}

static void export_skipped(Exporter *exporter)
{
    ClangRanges *skipped = libclang.getAllSkippedRanges(exporter->unit);
    EACH (ClangRange, range, *skipped) {
        WireMark mark = {export_place(exporter, libclang.getRangeStart(*range)),
                         export_place(exporter, libclang.getRangeEnd(*range)), .message = 0};
        if (mark.begin.file)
            PUSH(exporter->arena, exporter->wire.marks, mark);
    }
}

static void write_table(Text *text, const void *items, uint64_t count, size_t size)
{
    text_add_bytes(text, &count, sizeof count);
    text_add_bytes(text, count ? items : "", count * size);
    text_add_bytes(text, &(uint64_t){0}, -text->size % 8);
}

bool wire_export(Arena *arena, void *unit, const char *source, const char *output, Error *error)
{
    Exporter exporter;
    tables_start(&exporter, arena, unit);
    Wire *wire = &exporter.wire;
    export_file(&exporter, libclang.getFile(unit, source));
    PUSH(arena, wire->nodes, (WireNode){0});
    PUSH(arena, wire->global_names, '\n');
    export_scope(&exporter, libclang.getTranslationUnitCursor(unit));
    PUSH(arena, wire->global_names, 0);
    if (wire->nodes.count >= MOST_NODES)
        return fail(error, "%s and its headers hold too much code; name a library's folders with -isystem, not -I",
                    source);
    export_errors(&exporter);
    export_skipped(&exporter);
    Text text = {.arena = arena};
#define WRITE_TABLE(Type, name) write_table(&text, wire->name.items, wire->name.count, sizeof(Type));
    WIRE_TABLES(WRITE_TABLE)
    return file_write(output, text_bytes(&text), error);
}
