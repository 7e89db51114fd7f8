#include "gate/ignore.h"

#include "base/file.h"
#include "base/map.h"
#include "rules/check.h"
#include "source/outline.h"

#define MARKER "cuwhy:"

// One rule of one comment.
typedef struct Ignore {
    const char *rule; // NULL if the comment is malformed
    Place place;
    const SourceFile *file;
    uint32_t subject;               // the line that it is about, or 0
    const SourceFunction *function; // that holds the subject, or NULL
    bool is_on_signature;

    bool is_used;
    bool subject_has_code, function_has_code; // in the kernels at hand
    bool may_be_needed;                       // by code that was not analysed
    Place merged_into;                        // a finding of its rule for which the subject only pays
} Ignore;
typedef LIST(Ignore *) IgnoreList;

typedef struct Ignores {
    Arena *arena;
    Sources *sources;
    Map by_path, by_real_path; // each to an IgnoreList; a header may be reached by several paths
    IgnoreList all;
} Ignores;

static bool is_program_rule(const char *name)
{
    static const char *const rules[] = {
#define PROGRAM_RULE(id, ...) id,
#include "timeline/program_rules.def"
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (!strcmp(rules[i], name))
            return true;
    return false;
}

static bool is_rule(const char *name)
{
    static const char *const rules[] = {
#define RULE(id, file) id,
#include "rules/rules.def"
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (!strcmp(rules[i], name))
            return true;
    return is_program_rule(name);
}

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

// The names in "[A, B]". Anything else gives one NULL.
static StringList read_rules(Arena *arena, const char *at)
{
    StringList rules = {0};
    for (char lead = '['; *at == lead; lead = ',') {
        at = skip_blanks(at + 1);
        size_t size = strcspn(at, ",] \t\r\n");
        PUSH(arena, rules, size ? arena_copy(arena, at, size) : NULL);
        at = skip_blanks(at + size);
    }
    if (*at != ']' || !rules.count) {
        rules.count = 0;
        PUSH(arena, rules, NULL);
    }
    return rules;
}

// From the marker on. None if it is no ignore comment.
static StringList rules_of_comment(Arena *arena, const char *text)
{
    const char *at = skip_blanks(text + strlen(MARKER));
    return starts_with(at, "ignore") ? read_rules(arena, skip_blanks(at + strlen("ignore"))) : (StringList){0};
}

static void read_comment(Ignores *ignores, IgnoreList *list, const SourceFile *file, const char *path, Comment comment)
{
    comment.subject = source_skip_template_head(file, comment.subject);
    const SourceFunction *function = source_function_at(file, comment.subject);
    StringList rules = rules_of_comment(ignores->arena, comment.text);
    EACH (const char *, rule, rules) {
        Ignore *ignore = NEW(ignores->arena, Ignore);
        *ignore = (Ignore){.rule = *rule,
                           .place = {path, comment.line},
                           .file = file,
                           .subject = comment.subject,
                           .function = function,
                           .is_on_signature = function && comment.subject <= function->body_line};
        PUSH(ignores->arena, *list, ignore);
        PUSH(ignores->arena, ignores->all, ignore);
    }
}

static IgnoreList *read_file(Ignores *ignores, const SourceFile *file, const char *path)
{
    const char *real = path_real(ignores->arena, path), *key = real ? real : path;
    MapEntry *entry = map_entry(&ignores->by_real_path, key, strlen(key));
    if (!entry->value) {
        entry->value = NEW(ignores->arena, IgnoreList);
        CommentList comments = source_comments(ignores->arena, file, MARKER);
        EACH (const Comment, comment, comments)
            read_comment(ignores, entry->value, file, path, *comment);
    }
    return entry->value;
}

// The files that this kernel was built from as they are now, by path. Another build may have seen them otherwise.
static Map open_files(Ignores *ignores, Arena *arena, const Screening *kernel)
{
    Map files = {.arena = arena};
    const FileRecord *previous = NULL;
    EACH (const Location, line, kernel->lines) {
        const SourceFile *file = line->file != previous ? sources_open(ignores->sources, line->file, NULL) : NULL;
        previous = line->file;
        if (!file)
            continue;
        const char *path = line->file->path;
        MapEntry *entry = map_entry(&ignores->by_path, path, strlen(path));
        if (!entry->value)
            entry->value = read_file(ignores, file, path);
        map_entry(&files, path, strlen(path))->value = entry->value;
    }
    return files;
}

static IgnoreList ignores_in(const Map *files, const char *path)
{
    const IgnoreList *list = path ? map_get(files, path, strlen(path)) : NULL;
    return list ? *list : (IgnoreList){0};
}

static bool function_holds(const Ignore *ignore, uint32_t line)
{
    return ignore->function && source_function_at(ignore->file, line) == ignore->function;
}

static bool is_for(const Ignore *ignore, const char *rule)
{
    return ignore->rule && !strcmp(ignore->rule, rule);
}

static bool reaches(const Ignore *ignore, uint32_t line)
{
    return ignore->is_on_signature ? function_holds(ignore, line) : ignore->subject && ignore->subject == line;
}

// Every comment that applies counts as used.
static bool suppress_at(const Map *files, const Finding *finding, Place place, bool by_signature_only)
{
    bool is_suppressed = false;
    IgnoreList list = ignores_in(files, place.file);
    EACH (Ignore *, item, list) {
        Ignore *ignore = *item;
        if (is_for(ignore, finding->rule) && reaches(ignore, place.line) &&
            (ignore->is_on_signature || !by_signature_only))
            is_suppressed = ignore->is_used = true;
    }
    return is_suppressed;
}

static void note_merged_lines(const Map *files, const Finding *finding)
{
    EACH (const Place, place, finding->other_lines) {
        IgnoreList list = ignores_in(files, place->file);
        EACH (Ignore *, ignore, list)
            if (is_for(*ignore, finding->rule) && (*ignore)->subject == place->line)
                (*ignore)->merged_into = finding->place;
    }
}

// Gives the number of the finding's lines that no comment covers, and marks them.
static uint32_t find_open_lines(const Map *files, const Diagnosis *diagnosis, const Finding *finding, bool *is_open)
{
    bool is_all_covered = suppress_at(files, finding, diagnosis->place, true);
    uint32_t open = 0;
    EACH (const FindingLine, line, finding->lines) {
        bool is_covered = suppress_at(files, finding, line->place, false) || is_all_covered;
        EACH (const Place, call, line->inlined_at)
            is_covered |= suppress_at(files, finding, *call, false);
        open += is_open[line - finding->lines.items] = !is_covered;
    }
    if (open)
        note_merged_lines(files, finding);
    return open;
}

// Leaves the lines that no comment covers, which are judged by their own cost. False if nothing worth a word is left.
static bool apply_comments(Arena *arena, const Map *files, Screening *kernel, Finding *finding)
{
    bool *is_open = NEW_ARRAY(files->arena, bool, finding->lines.count);
    uint32_t open = find_open_lines(files, kernel->diagnosis, finding, is_open);
    if (open == finding->lines.count)
        return true;
    kernel->suppressed++;
    if (!open)
        return false;
    *finding = finding_narrow(arena, finding, is_open);
    finding->is_partial = true;
    finding->severity = finding->share < WARNING_SHARE ? SEVERITY_NOTE : finding->severity;
    return finding->share >= LEAST_SHARE;
}

static int by_share(const void *left, const void *right)
{
    const Finding *a = left, *b = right;
    int order = a->share != b->share ? COMPARE(b->share, a->share) : strcmp(a->rule, b->rule);
    return order ? order : COMPARE(a->place.line, b->place.line);
}

// Kernels that were left out may share a device function, or be other instances of a template.
static void note_coverage(const Map *files, const Screening *kernel, bool is_partial)
{
    bool is_analysed = kernel->diagnosis->ran_rules && !kernel->diagnosis->gaps.count;
    bool is_template = strchr(kernel->entry->name, '<');
    EACH (const Location, line, kernel->lines) {
        IgnoreList list = ignores_in(files, line->file->path);
        EACH (Ignore *, item, list) {
            Ignore *ignore = *item;
            if (line->line != ignore->subject && !function_holds(ignore, line->line))
                continue;
            bool is_own = ignore->function && ignore->function->is_kernel && !is_template;
            ignore->function_has_code = true;
            ignore->subject_has_code |= line->line == ignore->subject;
            ignore->may_be_needed |= !is_analysed || (is_partial && !is_own);
        }
    }
}

static void screen(Ignores *ignores, Screening *kernel, bool is_partial)
{
    Arena scratch = {0};
    Map files = open_files(ignores, &scratch, kernel);
    note_coverage(&files, kernel, is_partial);
    Diagnosis *diagnosis = kernel->diagnosis;
    uint32_t kept = 0;
    EACH (Finding, finding, diagnosis->findings)
        if (apply_comments(ignores->arena, &files, kernel, finding))
            diagnosis->findings.items[kept++] = *finding;
    diagnosis->findings.count = kept;
    if (kernel->suppressed)
        SORT(diagnosis->findings, by_share);
    arena_free(&scratch);
}

// Under #if or `if constexpr`, another build may have code that this one lacks.
static bool is_stale(const Ignore *ignore)
{
    if (ignore->is_used || ignore->may_be_needed || !ignore->function_has_code || is_program_rule(ignore->rule))
        return false;
    bool is_conditional = ignore->function && ignore->function->is_conditional;
    return !is_conditional || (ignore->subject_has_code && !ignore->is_on_signature);
}

// NULL if the comment is in order.
static const char *describe_problem(Arena *arena, const Ignore *ignore)
{
    if (!ignore->rule)
        return "this comment suppresses nothing; write it as cuwhy: ignore[RULE] or cuwhy: ignore[RULE, RULE]";
    if (!is_rule(ignore->rule))
        return arena_format(arena, "there is no rule '%s' to ignore; `cuwhy explain` lists the rules", ignore->rule);
    if (!ignore->subject)
        return arena_format(arena, "ignore[%s] has no code on its line or right under it; move or remove it",
                            ignore->rule);
    if (!ignore->is_used && ignore->merged_into.file)
        return arena_format(arena, "ignore[%s] is on a line that only pays for the finding at %s:%u; move it there",
                            ignore->rule, path_base(ignore->merged_into.file), ignore->merged_into.line);
    if (is_stale(ignore))
        return arena_format(arena, "ignore[%s] suppresses nothing in the kernels analysed; remove it", ignore->rule);
    return NULL;
}

static int by_place(const void *left, const void *right)
{
    const IdleIgnore *a = left, *b = right;
    int order = place_compare(&a->place, &b->place);
    if (order)
        return order;
    return strcmp(a->message, b->message);
}

IdleIgnoreList ignores_apply(Arena *arena, ScreeningList kernels, Sources *sources, bool is_partial)
{
    Ignores ignores = {arena, sources, {.arena = arena}, {.arena = arena}, {0}};
    EACH (Screening *, kernel, kernels)
        screen(&ignores, *kernel, is_partial);
    IdleIgnoreList idle = {0};
    EACH (Ignore *, item, ignores.all) {
        const Ignore *ignore = *item;
        const char *message = describe_problem(arena, ignore);
        if (message)
            PUSH(arena, idle,
                 (IdleIgnore){ignore->place, source_line(ignore->file, ignore->place.line), message, ignore->rule,
                              ignore->rule && is_rule(ignore->rule)});
    }
    SORT(idle, by_place);
    return idle;
}

// NULL if the line has none. A string that began on an earlier line is not seen.
static const char *python_comment(const char *line)
{
    for (char quote = 0; *line; line++) {
        if (quote && *line == '\\' && line[1])
            line++;
        else if (quote ? *line == quote : *line == '"' || *line == '\'')
            quote = (char)(quote ? 0 : *line);
        else if (!quote && *line == '#')
            return line;
    }
    return NULL;
}

// By a comment on the line, or among those right above it.
static bool python_ignores(Arena *arena, const SourceFile *file, uint32_t subject, const char *rule)
{
    for (uint32_t line = subject; line; line--) {
        const char *text = source_line(file, line), *at = text ? python_comment(text) : NULL;
        if (line < subject && (!at || at != skip_blanks(text)))
            break;
        for (; at && (at = strstr(at, MARKER)); at++) {
            StringList rules = rules_of_comment(arena, at);
            EACH (const char *, each, rules)
                if (*each && !strcmp(*each, rule))
                    return true;
        }
    }
    return false;
}

bool ignores_cover(Arena *arena, const SourceFile *file, Place place, const char *rule)
{
    if (!file)
        return false;
    if (ends_with(place.file, ".py"))
        return python_ignores(arena, file, place.line, rule);
    Ignores ignores = {.arena = arena, .by_real_path = {.arena = arena}};
    read_file(&ignores, file, place.file);
    EACH (Ignore *, ignore, ignores.all)
        if (is_for(*ignore, rule) && reaches(*ignore, place.line))
            return true;
    return false;
}
