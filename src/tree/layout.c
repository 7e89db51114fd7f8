// The text of nodes, and the style of the file around them.
#include <ctype.h>

#include "base/text.h"
#include "tree/tree.h"

enum { WIDEST_INDENT = 8 };

static const char *text_of(const TreeFile *file)
{
    return (const char *)file->text.data;
}

const char *range_text(Arena *arena, const TreeFile *file, TextRange range)
{
    bool is_valid = file && range.begin <= range.end && range.end <= file->text.size;
    return is_valid ? arena_copy(arena, text_of(file) + range.begin, range.end - range.begin) : "";
}

const char *node_text(Arena *arena, const Node *node)
{
    return node ? range_text(arena, node->file, node->range) : "";
}

const char *node_operand_text(Arena *arena, const Node *node)
{
    const char *text = node_text(arena, node);
    if (!*text)
        return text;
    bool is_loose = node->kind == NODE_BINARY || node->kind == NODE_ASSIGN || node->kind == NODE_CONDITIONAL ||
                    node->kind == NODE_OTHER_EXPRESSION || (node->kind == NODE_UNARY && !node->is_postfix) ||
                    (node->kind == NODE_CAST && *text == '(');
    const Node *expansion = node_expansion(node), *macro = expansion ? expansion->declaration : NULL;
    bool is_enclosed = macro && macro->file && text_of(macro->file)[macro->inside.begin] == '(' &&
                       tree_closing_bracket(macro->file, macro->inside.begin) + 1 == macro->inside.end;
    return is_loose && !is_enclosed ? arena_format(arena, "(%s)", text) : text;
}

const char *operator_text(Operator op)
{
    static const char *const texts[OPERATOR_COUNT] = {"",   "*",  "/",  "%",  "+", "-", "<<", ">>", "<",  ">",
                                                      "<=", ">=", "==", "!=", "&", "^", "|",  "&&", "||", ",",
                                                      "++", "--", "&",  "*",  "+", "-", "~",  "!"};
    return op < OPERATOR_COUNT ? texts[op] : "";
}

// Just past `closing`, or the end of the file.
static uint32_t skip_past(const TreeFile *file, uint32_t at, const char *closing, size_t size)
{
    const char *found = memmem(text_of(file) + at, file->text.size - at, closing, size);
    return (uint32_t)(found ? (size_t)(found - text_of(file)) + size : file->text.size);
}

static uint32_t skip_raw_string(const TreeFile *file, uint32_t quote)
{
    char closing[20] = ")";
    size_t size = MIN(strcspn(text_of(file) + quote + 1, "(\n"), sizeof closing - 2);
    memcpy(closing + 1, text_of(file) + quote + 1, size);
    closing[size + 1] = '"';
    return skip_past(file, quote + 1, closing, size + 2);
}

// Up to `closing` or the line's end, unless a backslash comes before that.
static uint32_t skip_in_line(const TreeFile *file, uint32_t at, char closing)
{
    const char *text = text_of(file);
    for (; at < file->text.size && text[at] != closing && text[at] != '\n'; at++)
        if (text[at] == '\\')
            at += starts_with(text + at + 1, "\r\n") ? 2 : 1;
    return MIN(at, (uint32_t)file->text.size);
}

uint32_t tree_skip_token(const TreeFile *file, uint32_t offset)
{
    const char *text = text_of(file);
    uint32_t size = (uint32_t)file->text.size, at = offset;
    if (at >= size)
        return size;
    if (starts_with(text + at, "/*"))
        return skip_past(file, at + 2, "*/", 2);
    if (starts_with(text + at, "//"))
        return skip_in_line(file, at, '\n');
    if (text[at] == '"' || text[at] == '\'')
        return MIN(skip_in_line(file, at + 1, text[at]) + 1, size);
    bool is_number = isdigit((unsigned char)text[at]);
    while (is_word_byte(text[at]) ||
           (is_number && (text[at] == '.' || (text[at] == '\'' && is_word_byte(text[at + 1])))))
        at++;
    if (at > offset && text[at] == '"' && text[at - 1] == 'R')
        return skip_raw_string(file, at);
    return MAX(at, offset + 1);
}

uint32_t tree_skip_blanks(const TreeFile *file, uint32_t offset)
{
    const char *text = text_of(file);
    uint32_t at = MIN(offset, (uint32_t)file->text.size);
    while (isspace((unsigned char)text[at]) || text[at] == '\\' || starts_with(text + at, "//") ||
           starts_with(text + at, "/*"))
        at = tree_skip_token(file, at);
    return at;
}

uint32_t tree_closing_bracket(const TreeFile *file, uint32_t offset)
{
    const char *text = text_of(file);
    int depth = 0;
    for (uint32_t at = offset; at < file->text.size; at = tree_skip_token(file, at)) {
        depth += (text[at] == '(' || text[at] == '[' || text[at] == '{') -
                 (text[at] == ')' || text[at] == ']' || text[at] == '}');
        if (depth <= 0)
            return at > offset ? at : 0;
    }
    return 0;
}

uint32_t tree_line_of(const TreeFile *file, uint32_t offset)
{
    uint32_t low = 0, high = file->lines.count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (file->lines.items[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t tree_line_start(const TreeFile *file, uint32_t offset)
{
    return file->lines.items[tree_line_of(file, offset) - 1];
}

static uint32_t indent_end(const TreeFile *file, uint32_t start)
{
    return start + (uint32_t)strspn(text_of(file) + start, " \t");
}

TextRange statement_range(const Node *statement)
{
    if (!statement || !statement->file)
        return (TextRange){0};
    const Node *last = statement;
    while (last->kind >= NODE_IF && last->kind <= NODE_LABEL && last->kind != NODE_DO)
        last = LAST(last->children);
    TextRange range = statement->outer;
    uint32_t next = tree_skip_blanks(statement->file, range.end);
    bool is_closed = last->kind == NODE_BLOCK || last->kind == NODE_DECLARATIONS || last->kind == NODE_EMPTY;
    bool ends_plainly = text_of(statement->file)[range.end - 1] == (last->kind == NODE_BLOCK ? '}' : ';');
    if (!(is_closed && ends_plainly) && text_of(statement->file)[next] == ';')
        range.end = next + 1;
    return range;
}

TextRange range_lines(const TreeFile *file, TextRange range)
{
    const char *text = text_of(file);
    uint32_t start = tree_line_start(file, range.begin), end = indent_end(file, range.end);
    end += text[end] == '\r';
    return indent_end(file, start) >= range.begin && text[end] == '\n' ? (TextRange){start, end + 1} : range;
}

TextRange range_find_word(const TreeFile *file, TextRange range, const char *word)
{
    size_t size = strlen(word);
    for (uint32_t at = range.begin, end; file && at < MIN(range.end, file->text.size); at = end) {
        end = tree_skip_token(file, at);
        if (end - at == size && !memcmp(text_of(file) + at, word, size))
            return (TextRange){at, end};
    }
    return (TextRange){0};
}

TextRange node_find_word(const Node *node, TextRange range, const char *word)
{
    return range_find_word(node ? node->file : NULL, range, word);
}

bool node_has_directive(const Node *node)
{
    if (!node || !node->file)
        return false;
    const char *text = text_of(node->file);
    for (uint32_t at = node->outer.begin; at < node->outer.end; at = tree_skip_token(node->file, at))
        if (text[at] == '#' && !starts_with(text + indent_end(node->file, at + 1), "pragma"))
            return true;
    return false;
}

bool loop_has_pragma(const Node *loop)
{
    return loop && loop->outer.begin < loop->range.begin;
}

const char *node_indent(Arena *arena, const Node *node)
{
    if (!node || !node->file)
        return "";
    uint32_t start = tree_line_start(node->file, node->range.begin);
    return range_text(arena, node->file, (TextRange){start, indent_end(node->file, start)});
}

static bool starts_its_line(const Node *node)
{
    return indent_end(node->file, tree_line_start(node->file, node->range.begin)) == node->range.begin;
}

// By a vote of the blocks: how much further in the first statement lies than the closing brace.
const char *tree_indent_unit(Arena *arena, const TreeFile *file)
{
    uint32_t votes[WIDEST_INDENT + 1] = {0}, best = 4; // 0 stands for a tab
    EACH_NODE (block, file->tree->root) {
        const Node *first = block->kind == NODE_BLOCK && block->children.count ? block->children.items[0] : NULL;
        if (!first || block->file != file || first->file != file || !starts_its_line(first))
            continue;
        uint32_t closing = tree_line_start(file, block->range.end - 1), outer = indent_end(file, closing) - closing;
        uint32_t inner = first->range.begin - tree_line_start(file, first->range.begin);
        if (inner > outer && inner - outer <= WIDEST_INDENT)
            votes[text_of(file)[first->range.begin - 1] == '\t' ? 0 : inner - outer]++;
    }
    for (uint32_t i = 0; i <= WIDEST_INDENT; i++)
        best = votes[i] > votes[best] ? i : best;
    return best ? arena_format(arena, "%*s", (int)best, "") : "\t";
}

const char *tree_line_end(const TreeFile *file)
{
    uint32_t second = file->lines.count > 1 ? file->lines.items[1] : 0;
    return second > 1 && text_of(file)[second - 2] == '\r' ? "\r\n" : "\n";
}

bool tree_braces_stand_alone(const TreeFile *file)
{
    int balance = 0;
    EACH_NODE (block, file->tree->root)
        if (block->kind == NODE_BLOCK && block->file == file && !block->is_from_macro &&
            (node_is_loop(block->parent) || block->parent->kind == NODE_IF))
            balance += starts_its_line(block) ? 1 : -1;
    return balance > 0;
}

static bool is_name_used(Arena *arena, const Node *place, const char *name)
{
    static const char keywords[] =
        " and asm auto bool break case catch char class compl const continue default delete do double else enum "
        "explicit"
        " export extern false float for friend goto if inline int long mutable namespace new not operator or private"
        " protected public register requires return short signed sizeof static struct switch template this throw true "
        "try"
        " typedef typename union unsigned using virtual void volatile while xor ";
    const Tree *tree = place->file->tree;
    if (strstr(keywords, arena_format(arena, " %s ", name)) ||
        strstr(tree->global_names, arena_format(arena, "\n%s\n", name)))
        return true;
    const Node *function = place->kind == NODE_FUNCTION ? place : node_function(place);
    if (!function) {
        EACH (const TreeFile *const, file, tree->files)
            if (range_find_word(*file, (TextRange){0, UINT32_MAX}, name).end)
                return true;
        return false;
    }
    EACH_NODE (node, function) // a macro may bring names in
        if (!strcmp(node->name, name))
            return true;
    return node_find_word(function, function->range, name).end;
}

const char *tree_fresh_name(Arena *arena, const Node *place, const char *wish, StringList *taken)
{
    const char *name = wish;
    for (unsigned number = 2;
         (taken && strings_have(*taken, name)) || (place && place->file && is_name_used(arena, place, name)); number++)
        name = arena_format(arena, "%s%u", wish, number);
    if (taken)
        PUSH(arena, *taken, name);
    return name;
}
