#include "report/markdown.h"

#include <ctype.h>

#include "base/safe.h"
#include "report/check_words.h"
#include "report/names.h"

enum { LONGEST_LINE = 600 };

static const char *one_line(Arena *arena, const char *string)
{
    Text text = {.arena = arena};
    size_t size = safe_prefix(string, LONGEST_LINE);
    char *copy = arena_copy(arena, string, size);
    for (char *tab = copy; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    safe_add(&text, copy, size);
    text_add(&text, string[size] ? "..." : "");
    return text_string(&text);
}

// More backticks than any run of them in the text.
static const char *fence_for(Arena *arena, const char *text, size_t least)
{
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        least = MAX(least, strspn(at, "`") + 1);
    return memset(NEW_ARRAY(arena, char, least + 1), '`', least);
}

static const char *span_of(Arena *arena, const char *line)
{
    const char *fence = fence_for(arena, line, 1), *pad = fence[1] || !*line ? " " : "";
    return arena_format(arena, "%s%s%s%s%s", fence, pad, line, pad, fence);
}

const char *markdown_code(Arena *arena, const char *code)
{
    return span_of(arena, one_line(arena, code));
}

// A table is cut at its pipes before spans are read. Readers disagree on a backslash before an escaped pipe, so a space
// parts them.
const char *markdown_cell(Arena *arena, const char *code)
{
    Text text = {.arena = arena};
    for (const char *at = markdown_code(arena, code); *at; at++) {
        if (*at == '|')
            text_add(&text, at[-1] == '\\' ? " \\" : "\\");
        text_add_bytes(&text, at, 1);
    }
    return text_string(&text);
}

// GitHub links mentions, issue numbers and addresses even when they are escaped, but not in a code span.
static bool could_link(const char *word)
{
    return strpbrk(word, "@#") || strstr(word, "://") || strcasestr(word, "www.") || strcasestr(word, "gh-");
}

static void add_escaped(Text *text, const char *word, bool is_first)
{
    for (const char *at = word; *at; at++) {
        if (strchr("\\`*_[]<>&|~$!", *at) || (is_first && ispunct((unsigned char)*at)))
            text_add(text, "\\");
        text_add_bytes(text, at, 1);
    }
}

const char *markdown_text(Arena *arena, const char *words)
{
    Text text = {.arena = arena};
    for (const char *at = one_line(arena, words); *(at += strspn(at, " ")); at += strcspn(at, " ")) {
        const char *word = arena_copy(arena, at, strcspn(at, " "));
        bool is_first = !text.size;
        text_add(&text, is_first ? "" : " ");
        if (could_link(word))
            text_add(&text, markdown_cell(arena, word));
        else
            add_escaped(&text, word, is_first);
    }
    return text_string(&text);
}

void markdown_add_block(Text *out, const char *language, const char *lines)
{
    const char *safe = safe_lines(out->arena, lines), *fence = fence_for(out->arena, safe, 3);
    text_format(out, "%s%s\n%s%s%s\n\n", fence, language, safe, ends_with(safe, "\n") ? "" : "\n", fence);
}

void markdown_add_finding(Text *out, const Finding *finding)
{
    Arena *arena = out->arena;
    text_format(out, "**%s** `%s`", severity_name(finding->severity), finding->rule);
    if (finding->place.file)
        text_format(out, " at %s", markdown_code(arena, name_place(arena, finding->place)));
    text_format(out, ": %s\n\n", markdown_text(arena, finding->message));
    if (finding->source)
        markdown_add_block(out, "cuda", one_line(arena, finding->source + strspn(finding->source, " \t")));
    DetailList details = words_brief(arena, finding);
    EACH (const Detail, detail, details)
        text_format(out, "- %s: %s\n", detail->label, markdown_text(arena, detail->words));
    text_add(out, "\n");
}
