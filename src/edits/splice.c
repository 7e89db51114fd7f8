// Builds the draft of an edit from changes to nodes, laid out as the file is.
#include <ctype.h>

#include "edits/proposer.h"

static const char *text_of(const TreeFile *file)
{
    return (const char *)file->text.data;
}

static uint32_t skip_spaces(const TreeFile *file, uint32_t offset)
{
    return offset + (uint32_t)strspn(text_of(file) + offset, " \t");
}

bool offset_starts_line(const TreeFile *file, uint32_t offset)
{
    uint32_t start = tree_line_start(file, offset);
    return skip_spaces(file, !start && starts_with(text_of(file), "\xef\xbb\xbf") ? 3 : start) >= offset;
}

static const char *indent_at(Proposer *proposer, const TreeFile *file, uint32_t offset)
{
    uint32_t start = tree_line_start(file, offset);
    return range_text(proposer->scratch, file, (TextRange){start, skip_spaces(file, start)});
}

// Where its line ends, if only blanks and comments follow; else itself.
static uint32_t past_comments(const TreeFile *file, uint32_t offset)
{
    const char *text = text_of(file);
    uint32_t at = skip_spaces(file, offset);
    while (starts_with(text + at, "//") || starts_with(text + at, "/*"))
        at = skip_spaces(file, tree_skip_token(file, at));
    at -= at > offset && text[at - 1] == '\r';
    return !text[at] || text[at] == '\r' || text[at] == '\n' ? at : offset;
}

static void add_piece(Proposer *proposer, const TreeFile *file, TextRange owner, SpliceSide side, const char *text)
{
    Text ended = {.arena = proposer->scratch};
    for (const char *at = text; *at; at++)
        if (*at == '\n' && (at == text || at[-1] != '\r'))
            text_add(&ended, tree_line_end(file));
        else
            text_add_bytes(&ended, at, 1);
    Splice splice = {file->path, side == SIDE_AFTER ? owner.end : owner.begin,
                     side == SIDE_OVER ? owner.end - owner.begin : 0, text_string(&ended)};
    DraftSplice piece = {splice, side, owner, proposer->draft.count};
    PUSH(proposer->scratch, proposer->draft, piece);
}

void splice_range(Proposer *proposer, const TreeFile *file, TextRange range, const char *text)
{
    if (file && range.begin <= range.end && range.end <= file->text.size)
        add_piece(proposer, file, range, SIDE_OVER, text);
    else
        proposer->is_spoiled = true;
}

static bool takes_splice(Proposer *proposer, const Node *node)
{
    const Node *function = node_is(node, NODE_FUNCTION) ? node : node_function(node);
    bool takes = node && node->file && node->can_splice && !(function && function->has_error);
    proposer->is_spoiled |= !takes;
    return takes;
}

void splice_over(Proposer *proposer, const Node *node, const char *text)
{
    if (takes_splice(proposer, node))
        add_piece(proposer, node->file, node->range, SIDE_OVER, text);
}

void splice_before(Proposer *proposer, const Node *node, const char *text)
{
    if (takes_splice(proposer, node))
        add_piece(proposer, node->file, node->range, SIDE_BEFORE, text);
}

void splice_after(Proposer *proposer, const Node *node, const char *text)
{
    if (takes_splice(proposer, node))
        add_piece(proposer, node->file, node->range, SIDE_AFTER, text);
}

void splice_trial(Proposer *proposer, const TreeFile *file, TextRange range, const char *text)
{
    DraftSplice piece = {{file->path, range.begin, range.end - range.begin, text}, SIDE_OVER, .owner = range};
    PUSH(proposer->scratch, proposer->trial, piece);
}

// Without a line end after the last.
static const char *lay_out(Proposer *proposer, const TreeFile *file, const char *indent, const char *lines)
{
    Text text = {.arena = proposer->scratch};
    const char *unit = strchr(lines, '\t') ? tree_indent_unit(proposer->scratch, file) : "";
    bool moves_braces = strstr(lines, " {\n") && tree_braces_stand_alone(file);
    for (const char *at = lines; *at;) {
        size_t size = strcspn(at, "\n"), depth = strspn(at, "\t");
        Text margin = {.arena = proposer->scratch};
        text_add(&margin, size ? indent : "");
        for (size_t i = 0; i < depth; i++)
            text_add(&margin, unit);
        const char *line = arena_copy(proposer->scratch, at + depth, size - depth), *left = text_string(&margin);
        if (moves_braces && starts_with(line, "} else")) {
            text_format(&text, "%s}\n", left);
            line += 2;
        }
        if (moves_braces && ends_with(line, " {") && !strstr(line, "//") && !strchr(line, '#'))
            text_format(&text, "%s%.*s\n%s{", left, (int)strlen(line) - 2, line, left);
        else
            text_format(&text, "%s%s", left, line);
        at += size + (at[size] == '\n');
        text_add(&text, *at ? "\n" : "");
    }
    return text_string(&text);
}

const char *range_as_lines(Proposer *proposer, const TreeFile *file, TextRange range, const char *indent, int depth)
{
    Text text = {.arena = proposer->scratch};
    const char *whole = range_text(proposer->scratch, file, range);
    bool is_continued = false;
    for (const char *at = whole; *at;) {
        for (size_t i = 0; at > whole && !is_continued && indent[i] && *at == indent[i]; i++)
            at++;
        size_t size = strcspn(at, "\r\n");
        text_format(&text, "%.*s%.*s", size && !is_continued ? depth : 0, "\t\t\t\t\t\t\t\t", (int)size, at);
        is_continued = size && at[size - 1] == '\\';
        proposer->is_spoiled |= is_continued && (depth || *indent); // a margin could land inside a string
        at += size + (at[size] == '\r');
        text_add(&text, *at == '\n' ? "\n" : "");
        at += *at == '\n';
    }
    return text_string(&text);
}

const char *statement_as_lines(Proposer *proposer, const Node *statement, int depth)
{
    if (!takes_splice(proposer, statement))
        return "";
    return range_as_lines(proposer, statement->file, statement_range(statement),
                          node_indent(proposer->scratch, statement), depth);
}

// The end of the last token before a statement that is not its parent's first part.
static uint32_t end_of_header(const Node *statement)
{
    const TreeFile *file = statement->file;
    uint32_t end = statement->parent->range.begin;
    for (uint32_t at = end; at < statement->outer.begin; at = tree_skip_blanks(file, end))
        end = tree_skip_token(file, at);
    return end;
}

// Makes sure that others can stand beside it, and gives their indentation. NULL if that cannot be.
static const char *make_room(Proposer *proposer, const Node *statement)
{
    if (!takes_splice(proposer, statement))
        return NULL;
    const TreeFile *file = statement->file;
    const Node *parent = statement->parent;
    bool is_bare = parent->body == statement || parent->then == statement || parent->otherwise == statement;
    if (!node_is_statement(parent) || parent->is_from_macro || statement->is_in_argument || parent->file != file ||
        !(is_bare || parent->kind == NODE_BLOCK)) {
        proposer->is_spoiled = true;
        return NULL;
    }
    bool is_first = offset_starts_line(file, statement->range.begin);
    const char *own = node_indent(proposer->scratch, statement);
    if (!is_first)
        own = SAY("%s%s", own, tree_indent_unit(proposer->scratch, file));
    if (!is_bare)
        return own;
    uint32_t header = end_of_header(statement), end = past_comments(file, statement_range(statement).end);
    const char *outer = node_indent(proposer->scratch, parent);
    if (tree_braces_stand_alone(file))
        add_piece(proposer, file, (TextRange){parent->range.begin, past_comments(file, header)}, SIDE_AFTER,
                  SAY("\n%s{", outer));
    else
        add_piece(proposer, file, (TextRange){parent->range.begin, header}, SIDE_AFTER, " {");
    add_piece(proposer, file, (TextRange){header - 1, end}, SIDE_AFTER, SAY("\n%s}", outer));
    return own;
}

// Gives a statement that shares its line one of its own.
static void break_line(Proposer *proposer, const Node *statement, const char *indent)
{
    const TreeFile *file = statement->file;
    uint32_t begin = statement->outer.begin, gap = begin;
    if (offset_starts_line(file, begin))
        return;
    while (isblank((unsigned char)text_of(file)[gap - 1]))
        gap--;
    if (gap < begin)
        add_piece(proposer, file, (TextRange){gap, begin}, SIDE_OVER, SAY("\n%s", indent));
    else
        add_piece(proposer, file, (TextRange){begin, UINT32_MAX}, SIDE_BEFORE, SAY("\n%s", indent));
}

void splice_lines_before(Proposer *proposer, const Node *statement, const char *lines)
{
    const char *indent = make_room(proposer, statement);
    if (!indent)
        return;
    const TreeFile *file = statement->file;
    const char *text = lay_out(proposer, file, indent, lines);
    TextRange range = statement_range(statement);
    break_line(proposer, statement, indent);
    range.end++; // around whatever is put at the statement itself
    if (offset_starts_line(file, range.begin))
        add_piece(proposer, file, (TextRange){tree_line_start(file, range.begin), range.end}, SIDE_BEFORE,
                  SAY("%s\n", text));
    else
        add_piece(proposer, file, range, SIDE_BEFORE, SAY("%s\n%s", text + strspn(text, " \t"), indent));
}

void splice_lines_after(Proposer *proposer, const Node *statement, const char *lines)
{
    const char *indent = make_room(proposer, statement);
    if (!indent)
        return;
    const TreeFile *file = statement->file;
    TextRange range = statement_range(statement);
    if (statement->parent->kind != NODE_BLOCK)
        break_line(proposer, statement, indent);
    range.end = past_comments(file, range.end);
    bool ends_line = strchr("\r\n", text_of(file)[range.end]);
    add_piece(proposer, file, range, SIDE_AFTER,
              SAY("\n%s%s", lay_out(proposer, file, indent, lines), ends_line ? "" : "\n"));
}

void splice_statement(Proposer *proposer, const Node *statement, const char *lines)
{
    bool is_one = !strpbrk(lines, "\n{#") && strchr(lines, ';') == strrchr(lines, ';') && !strstr(lines, "if ") &&
                  !strstr(lines, "//");
    const char *indent = !is_one ? make_room(proposer, statement) : takes_splice(proposer, statement) ? "" : NULL;
    if (!indent)
        return;
    const TreeFile *file = statement->file;
    TextRange range = statement_range(statement);
    const char *text = lay_out(proposer, file, indent, lines);
    if (!is_one)
        break_line(proposer, statement, indent);
    bool lacks_margin = !is_one && range.begin == tree_line_start(file, range.begin); // a pragma in the first column
    add_piece(proposer, file, range, SIDE_OVER, lacks_margin ? text : text + strspn(text, " \t"));
}

void splice_range_out(Proposer *proposer, const TreeFile *file, TextRange range)
{
    TextRange lines = range_lines(file, range);
    if (lines.end == range.end)
        lines.end = skip_spaces(file, range.end);
    bool ends_line =
        lines.begin == range.begin && text_of(file)[lines.end - 1] != '\n' && strchr("\r\n", text_of(file)[lines.end]);
    while (ends_line && lines.begin && isblank((unsigned char)text_of(file)[lines.begin - 1]))
        lines.begin--;
    add_piece(proposer, file, lines, SIDE_OVER, "");
}

void splice_out(Proposer *proposer, const Node *statement)
{
    if (!takes_splice(proposer, statement))
        return;
    if (statement->parent->kind == NODE_BLOCK)
        splice_range_out(proposer, statement->file, statement_range(statement));
    else
        add_piece(proposer, statement->file, statement_range(statement), SIDE_OVER,
                  node_is_expression(statement) && !node_is_statement(statement) ? "" : "{}");
}

// Past the last declaration, directive or empty line before `end`, so before the comment on what starts there.
static uint32_t start_of_comment(const TreeFile *file, uint32_t end)
{
    const char *text = text_of(file);
    uint32_t start = starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    bool is_directive = false, is_closed = true, is_blank = true;
    for (uint32_t at = start; at < end; at = tree_skip_token(file, at)) {
        if (text[at] == '\\') {
            at += 1 + (text[at + 1] == '\r');
        } else if (text[at] == '\n') {
            start = is_directive || is_closed || is_blank ? at + 1 : start;
            is_directive = is_closed = false;
            is_blank = true;
        } else if (!isspace((unsigned char)text[at])) {
            bool is_comment = starts_with(text + at, "//") || starts_with(text + at, "/*");
            is_directive |= text[at] == '#';
            is_closed = is_comment ? is_closed && !is_blank : strchr(";{}", text[at]) != NULL;
            start = is_closed && !is_comment && !is_directive ? at + 1 : start;
            is_blank = false;
        }
    }
    return start;
}

void splice_above(Proposer *proposer, const Node *node, const char *lines)
{
    while (node && node->parent && node->parent->kind != NODE_ROOT)
        node = node->parent;
    if (!takes_splice(proposer, node))
        return;
    const TreeFile *file = node->file;
    uint32_t start = start_of_comment(file, node->range.begin);
    const char *text = lay_out(proposer, file, indent_at(proposer, file, node->range.begin), lines);
    add_piece(proposer, file, (TextRange){start, UINT32_MAX}, SIDE_BEFORE,
              SAY("%s%s\n\n", offset_starts_line(file, start) ? "" : "\n", text));
}
