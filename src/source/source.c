// Reads source files and cuts them into lines. Paths come from line tables, so they may name anything.
#include "source/source.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/user_files.h"
#include "source/syntax.h"

// Runs the passes over a file, and indexes what they found by line.

static LineFate fate_of(const ParsedFunction *function, const SourceStep *step)
{
    if (step->is_inert)
        return LINE_NO_CODE;
    return function->is_unneeded ? LINE_DEAD
           : step->is_live       ? LINE_LIVE
           : function->is_unsure ? LINE_UNKNOWN
                                 : LINE_DEAD;
}

static void widen(Span *span, Span more)
{
    *span = span->begin ? (Span){MIN(span->begin, more.begin), MAX(span->end, more.end)} : more;
}

static void index_function(Syntax *syntax, ParsedFunction *function)
{
    function->outline.body_line = function->body.begin[-1].line;
    Line *lines = syntax->lines;
    uint32_t first = function->name->line;
    for (uint32_t line = function->span.begin->line; line <= function->outline.last_line; line++)
        lines[line].function = lines[line].function ? lines[line].function : function;
    for (uint32_t line = first; line <= function->outline.body_line; line++)
        if (lines[line].fate == LINE_UNKNOWN)
            lines[line].fate = function->is_unneeded ? LINE_DEAD : LINE_LIVE;
}

// The steps on a line replace whatever was assumed about it.
static void index_steps(Syntax *syntax, const ParsedFunction *function, bool *has_step)
{
    EACH (SourceStep, step, function->steps) {
        for (const Token *at = step->span.begin; at && at < step->span.end; at++) {
            Line *line = &syntax->lines[at->line];
            line->fate = has_step[at->line] ? MAX(line->fate, fate_of(function, step)) : fate_of(function, step);
            has_step[at->line] = true;
            widen(&line->statement, step->span);
            if (token_opens(at, "{") && token_in(at->partner - 1, "; }") && step->is_opaque)
                at = at->partner - 1; // a lambda's body has steps of its own
        }
    }
}

static void index_lines(Syntax *syntax)
{
    syntax->lines = NEW_ARRAY(syntax->arena, Line, syntax->line_count + 2);
    EACH (Token, token, syntax->tokens.code) {
        if (token->kind == TOKEN_END)
            continue;
        widen(&syntax->lines[token->line].statement, (Span){token, token + 1});
        if (!token_in(token, "{ } ) ; else do"))
            syntax->lines[token->line].fate = LINE_UNKNOWN;
    }
    bool *has_step = NEW_ARRAY(syntax->arena, bool, syntax->line_count + 2);
    EACH (ParsedFunction, function, syntax->functions)
        index_function(syntax, function);
    EACH (ParsedFunction, function, syntax->functions)
        index_steps(syntax, function, has_step);
}

static void syntax_parse(Syntax *syntax, Arena *arena, Bytes text, uint32_t line_count)
{
    *syntax = (Syntax){.arena = arena, .line_count = line_count};
    tokens_read(&syntax->tokens, arena, text, line_count);
    tokens_learn_words(&syntax->tokens);
    TokenList code = syntax->tokens.code;
    scope_parse(syntax, (Span){code.items + TOKEN_PADDING, code.items + code.count - TOKEN_PADDING}, NULL);
    syntax->is_in_bodies = true;
    EACH (ParsedFunction, function, syntax->functions)
        body_parse(syntax, function);
    liveness_solve(syntax);
    index_lines(syntax);
}

// The files.

enum { LARGEST_SOURCE = 8 << 20 };

struct SourceFile {
    Bytes text;
    uint64_t modified;
    bool is_substitute, is_foreign;
    StringList lines;
    pthread_mutex_t lock; // guards what follows
    Arena arena;
    Syntax *_Atomic syntax; // read without the lock once it is there
};

struct Sources {
    pthread_mutex_t lock;
    Arena arena;
    Map by_path; // NULL for a path that could not be read
    bool has_substitutes;
    LIST(SourceFile *) files;
};

Sources *sources_new(void)
{
    Arena arena = {0};
    Sources *sources = NEW(&arena, Sources);
    sources->arena = arena;
    sources->by_path.arena = &sources->arena;
    pthread_mutex_init(&sources->lock, NULL);
    return sources;
}

void sources_free(Sources *sources)
{
    if (!sources)
        return;
    EACH (SourceFile *, file, sources->files) {
        pthread_mutex_destroy(&(*file)->lock);
        arena_free(&(*file)->arena);
    }
    pthread_mutex_destroy(&sources->lock);
    arena_free(&sources->arena);
}

// A NUL byte becomes a space, as it does for the compiler.
static StringList split_lines(Arena *arena, Bytes text)
{
    StringList lines = {0};
    char *at = arena_copy(arena, text.data, text.size), *end = at + text.size;
    for (at += bom_size(text); at < end; at++) {
        char *line = at;
        while ((at = strchrnul(at, '\n')) < end && !*at)
            *at = ' ';
        *at = 0;
        if (at > line && at[-1] == '\r')
            at[-1] = 0;
        PUSH(arena, lines, line);
    }
    return lines;
}

// A zero byte must follow the text.
static SourceFile *add_file(Sources *sources, Bytes text, uint64_t modified)
{
    SourceFile *file = NEW(&sources->arena, SourceFile);
    *file = (SourceFile){.text = text, .modified = modified, .lines = split_lines(&sources->arena, text)};
    pthread_mutex_init(&file->lock, NULL);
    PUSH(&sources->arena, sources->files, file);
    return file;
}

static bool could_be_source(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_size <= LARGEST_SOURCE;
}

static bool holds_cuda_code(Bytes text)
{
    static const char *const signs[] = {"__global__",   "__device__",     "threadIdx",   "triton.jit", "gluon.jit",
                                        "cuda.jit",     "cute.jit",       "cute.kernel", "wp.kernel",  "wp.func",
                                        "(global)",     ".entry",         "<<<",         "cudaMemcpy", "cudaMalloc",
                                        "Synchronize(", "cuLaunchKernel", "ct.kernel"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (memmem(text.data, text.size, signs[i], strlen(signs[i])))
            return true;
    return false;
}

// A #line or a line table can name any file, and reports get published. So a file that no compiler was seen to read
// needs two of three signs: a source's name, a place in the project, and CUDA code.
static bool is_source(Arena *arena, const char *path, Bytes text)
{
    const char *real = path_real(arena, path);
    if (!real || user_files_have(real))
        return real;
    bool is_c = path_has_extension(real, C_EXTENSIONS), is_in_project = user_files_in_project(real);
    if (is_c && is_in_project)
        return true;
    return (is_c || is_in_project || path_has_extension(real, OTHER_SOURCE_EXTENSIONS)) && holds_cuda_code(text);
}

static SourceFile *read_file(Sources *sources, const char *path)
{
    const char *real = sources->has_substitutes ? path_real(&sources->arena, path) : NULL;
    SourceFile *known = real ? map_get(&sources->by_path, real, strlen(real)) : NULL;
    if (known)
        return known;
    struct stat status;
    if (stat(path, &status) || !could_be_source(&status)) // merely opening a device can have effects
        return NULL;
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    SourceFile *file = NULL;
    if (!fstat(descriptor, &status) && could_be_source(&status)) {
        Bytes text = file_read_back(&sources->arena, descriptor);
        if (!is_source(&sources->arena, path, text))
            file = arena_copy(&sources->arena, &(SourceFile){.is_foreign = true}, sizeof *file);
        else if (text.size == (size_t)status.st_size)
            file = add_file(sources, text, (uint64_t)status.st_mtime);
    }
    close(descriptor);
    return file;
}

static const SourceFile *find_file(Sources *sources, const char *path)
{
    pthread_mutex_lock(&sources->lock);
    uint32_t known = sources->by_path.count;
    MapEntry *entry = map_entry(&sources->by_path, path, strlen(path));
    if (sources->by_path.count > known)
        entry->value = read_file(sources, path);
    const SourceFile *file = entry->value;
    pthread_mutex_unlock(&sources->lock);
    return file;
}

static SourceState compare_with_record(const SourceFile *file, const FileRecord *record)
{
    if (file->is_foreign)
        return SOURCE_FOREIGN;
    if (file->is_substitute)
        return SOURCE_FRESH;
    if (record->size && record->size != file->text.size)
        return SOURCE_EDITED;
    return record->modified && record->modified != file->modified ? SOURCE_TOUCHED : SOURCE_FRESH;
}

const SourceFile *sources_open(Sources *sources, const FileRecord *record, SourceState *state)
{
    const SourceFile *file = record && record->path ? find_file(sources, record->path) : NULL;
    SourceState found = file ? compare_with_record(file, record) : SOURCE_MISSING;
    if (state)
        *state = found;
    return found <= SOURCE_TOUCHED ? file : NULL;
}

const SourceFile *sources_add_text(Sources *sources, const char *text, size_t size)
{
    if (size > LARGEST_SOURCE)
        return NULL;
    pthread_mutex_lock(&sources->lock);
    const SourceFile *file = add_file(sources, (Bytes){arena_copy(&sources->arena, text, size), size}, 0);
    pthread_mutex_unlock(&sources->lock);
    return file;
}

void sources_substitute(Sources *sources, const char *real_path, Bytes text)
{
    SourceFile *file = (SourceFile *)sources_add_text(sources, (const char *)text.data, text.size);
    pthread_mutex_lock(&sources->lock);
    if (file)
        file->is_substitute = true;
    sources->has_substitutes = true;
    map_entry(&sources->by_path, real_path, strlen(real_path))->value = file;
    pthread_mutex_unlock(&sources->lock);
}

Bytes source_bytes(const SourceFile *file)
{
    return file ? file->text : (Bytes){0};
}

uint32_t source_line_count(const SourceFile *file)
{
    return file ? file->lines.count : 0;
}

const char *source_line(const SourceFile *file, uint32_t line)
{
    return line && line <= source_line_count(file) ? file->lines.items[line - 1] : NULL;
}

uint64_t source_line_hash(const SourceFile *file, uint32_t line)
{
    return source_line(file, line) ? source_syntax(file)->tokens.line_hashes[line] : 0;
}

const Syntax *source_syntax(const SourceFile *file)
{
    const Syntax *parsed = file ? file->syntax : NULL;
    if (!file || parsed)
        return parsed;
    SourceFile *cache = (SourceFile *)file;
    pthread_mutex_lock(&cache->lock);
    if (!cache->syntax) {
        Syntax *syntax = NEW(&cache->arena, Syntax);
        syntax_parse(syntax, &cache->arena, file->text, file->lines.count);
        cache->syntax = syntax;
    }
    pthread_mutex_unlock(&cache->lock);
    return file->syntax;
}

const Line *source_line_syntax(const SourceFile *file, uint32_t line)
{
    static const Line none = {.fate = LINE_UNKNOWN};
    return source_line(file, line) ? &source_syntax(file)->lines[line] : &none;
}
