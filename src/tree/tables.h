// Fills the tables that the child's nodes refer to: strings, files, types, and stubs of declarations.
#pragma once

#include "base/map.h"
#include "tree/clang.h"
#include "tree/wire.h"

typedef struct Exporter {
    Arena *arena;
    void *unit;
    Wire wire;
    Map strings, files, types, stubs; // to their indices
} Exporter;

void tables_start(Exporter *exporter, Arena *arena, void *unit);

uint32_t export_string(Exporter *exporter, const char *string);
uint32_t export_file(Exporter *exporter, void *file);
WirePlace export_place(Exporter *exporter, ClangPlace place); // in file 0, unless export_file has seen its file

// With `decays`, an array is given as a pointer: libclang shows a parameter's type as it is written.
uint32_t export_type(Exporter *exporter, ClangType type, bool decays);

NodeKind cursor_node_kind(int kind);
uint64_t cursor_key(ClangCursor declaration);
const char *attribute_name(Exporter *exporter, ClangCursor attribute);

// Its name, type, keys and flags.
void export_declaration(Exporter *exporter, ClangCursor declaration, WireNode *record);
void export_reference(Exporter *exporter, ClangCursor declaration, WireNode *record); // sets its stub

// cursors.c: appends a child of the root and all below it, unless it is nothing that gets a node.
void export_cursor(Exporter *exporter, ClangCursor cursor);
