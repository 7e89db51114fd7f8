// The files that were read count by their text, and by their size and time, which the line table records. A file that
// was not read matters too if it would be now, as when a new header shadows an old one. So every name that a directive
// mentions is looked for in every folder, and whatever is there counts by its size and time.
#include "toolchain/cache_build.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"

enum { LONGEST_HEADER_NAME = 1024 };

typedef struct Names {
    StringList list;
    Map seen;
} Names;

typedef struct Scan {
    Arena *arena;
    struct timespec start;
    Names folders, headers, paths;
    Digest digest;
    bool is_unstable, asks_by_macro;
} Scan;

static void add_name(Names *names, const char *name, size_t size)
{
    if (map_add(&names->seen, name, size))
        PUSH(names->seen.arena, names->list, arena_copy(names->seen.arena, name, size));
}

static void add_string(Names *names, const char *name)
{
    add_name(names, name, strlen(name));
}

// A file system may keep whole seconds only, or every other one.
static bool is_since(struct timespec time, struct timespec start)
{
    if (!time.tv_nsec)
        return time.tv_sec + 1 >= start.tv_sec;
    return time.tv_sec != start.tv_sec ? time.tv_sec > start.tv_sec : time.tv_nsec >= start.tv_nsec;
}

static bool add_status(Scan *scan, const char *path)
{
    struct stat status;
    if (stat(path, &status) || S_ISDIR(status.st_mode))
        return false;
    const int64_t facts[] = {status.st_size, status.st_mtime};
    digest_add_string(&scan->digest, path);
    digest_add(&scan->digest, facts, sizeof facts);
    scan->is_unstable |= is_since(status.st_ctim, scan->start);
    return true;
}

static bool holds(const char *text, const char *end, const char *word)
{
    return memmem(text, (size_t)(end - text), word, strlen(word));
}

// Every "name" and <name>, since a macro may carry one to an #include.
static void scan_directive(Scan *scan, const char *folder, const char *at, const char *end)
{
    if (holds(at, end, "include") && !holds(at, end, "\"") && !holds(at, end, "<"))
        add_string(&scan->folders, folder);
    for (; at < end; at++) {
        const char *name = at + 1;
        const char *close =
            *at == '"' || *at == '<' ? memchr(name, *at == '<' ? '>' : '"', (size_t)(end - name)) : NULL;
        if (!close || close - name > LONGEST_HEADER_NAME)
            continue;
        add_name(&scan->headers, name, (size_t)(close - name));
        if (*at == '"') {
            add_string(&scan->paths, path_join(scan->arena, folder, arena_copy(scan->arena, name, close - name)));
            at = close;
        }
    }
}

// PTX names its sources in .file lines.
static bool may_name_files(const char *at, const char *end)
{
    size_t size = (size_t)(end - at);
    return size && (*at == '#' || (size > strlen(".file") && starts_with(at, ".file")));
}

// Back over the line ends that a backslash hides.
static const char *start_of_line(const char *text, const char *at)
{
    for (; at > text; at--) {
        const char *before = at - 2 - (at - text > 2 && at[-2] == '\r');
        if (at[-1] == '\n' && (at - text < 2 || *before != '\\'))
            break;
    }
    return at;
}

static const char *skip(const char *at, const char *end, const char *characters)
{
    while (at < end && *at && strchr(characters, *at))
        at++;
    return at;
}

// What follows the macro's name, if `at` is in a #define; else NULL.
static const char *definition_around(const char *text, const char *at)
{
    const char *line = start_of_line(text, at), *hash = memchr(line, '#', (size_t)(at - line));
    const char *word = hash ? skip(hash + 1, at, " \t") : at;
    if (at - word <= 6 || !starts_with(word, "define"))
        return NULL;
    for (word = skip(word + strlen("define"), at, " \t"); word < at && (isalnum((unsigned char)*word) || *word == '_');)
        word++;
    return word;
}

// In a macro, <name> may hold a parameter or another macro, and "name" is looked for beside the file that uses it.
static bool is_literal(const char *name, const char *end, const char *definition)
{
    if (name == end || !definition)
        return name < end && (*name == '"' || *name == '<');
    const char *close = skip(name + 1, end, "abcdefghijklmnopqrstuvwxyz0123456789/._-");
    return *definition != '(' && *name == '<' && close < end && *close == '>';
}

// The scan can follow __has_include("name") and __has_include(<name>), wherever a line breaks. Without a bracket it is
// only tested for, or spoken of.
static void scan_questions(Scan *scan, const char *folder, const char *text, const char *end)
{
    static const char WORD[] = "__has_include", BLANKS[] = " \t\\\r\n";
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), WORD, strlen(WORD))); at++) {
        const char *open = skip(skip(at + strlen(WORD), end, "_next"), end, BLANKS);
        bool is_asked = open < end && *open == '(';
        const char *name = is_asked ? skip(open + 1, end, BLANKS) : end;
        const char *line_end = name < end ? memchr(name, '\n', (size_t)(end - name)) : NULL;
        const char *definition = definition_around(text, at);
        if ((is_asked || definition) && !is_literal(name, end, definition))
            scan->asks_by_macro = true;
        else if (is_asked)
            scan_directive(scan, folder, name, line_end ? line_end : end);
    }
}

static void scan_text(Scan *scan, const char *folder, Bytes text)
{
    digest_add(&scan->digest, text.data, text.size);
    if (!text.size)
        return;
    const char *at = (const char *)text.data, *end = at + text.size;
    scan->is_unstable |= holds(at, end, "__DATE__") || holds(at, end, "__TIME__") || holds(at, end, "__TIMESTAMP__");
    scan_questions(scan, folder, at, end);
    while (at < end) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        line_end = line_end ? line_end : end;
        while (at < line_end && strchr(" \t\xef\xbb\xbf", *at))
            at++;
        if (may_name_files(at, line_end))
            scan_directive(scan, folder, at, line_end);
        at = line_end + (line_end < end);
    }
}

// Its name within each folder counts as mentioned, since macros may have put that together.
static void scan_file(Scan *scan, const Inputs *inputs, const char *path)
{
    Arena scratch = {0};
    Bytes text = {0};
    Error ignored;
    scan->is_unstable |= !file_read(&scratch, path, &text, &ignored) || !add_status(scan, path);
    scan_text(scan, path_folder(scan->arena, path), text);
    arena_free(&scratch);
    EACH (const char *const, folder, inputs->folders)
        if (starts_with(path, *folder) && path[strlen(*folder)] == '/')
            add_string(&scan->headers, path + strlen(*folder) + 1);
}

static void look_for_headers(Scan *scan)
{
    EACH (const char *, path, scan->paths.list)
        add_status(scan, *path);
    EACH (const char *, folder, scan->folders.list)
        EACH (const char *, header, scan->headers.list)
            add_status(scan, path_join(scan->arena, *folder, *header));
}

bool inputs_digest(const Inputs *inputs, struct timespec start, Digest *digest, bool *asks_by_macro)
{
    Arena arena = {0};
    Names none = {.seen = {.arena = &arena}};
    Scan scan = {&arena, start, none, none, none, .digest = {0}};
    add_string(&scan.folders, inputs->here);
    EACH (const char *const, folder, inputs->folders)
        add_string(&scan.folders, *folder);
    EACH (const Overlay, text, inputs->texts)
        scan_text(&scan, text->path ? path_folder(&arena, text->path) : inputs->here, text->text);
    EACH (const char *const, path, inputs->files)
        scan_file(&scan, inputs, *path);
    look_for_headers(&scan);
    *digest = scan.digest;
    *asks_by_macro = scan.asks_by_macro;
    arena_free(&arena);
    return !scan.is_unstable;
}
