// A document as Markdown.
#include "base/safe.h"
#include "render/names.h"
#include "render/render.h"

// In bytes. One more item or row then still fits GitHub's limit of 65,536 characters for a comment.
enum { BUDGET = 48000, SECTIONS_BUDGET = BUDGET - 12000 };
enum { LONGEST_LINE = 600, MOST_LINES = 150, MOST_ALIKE = 20 };

// They differ, or a list that follows a card would join the card's own.
enum { BULLET = '-', CARD_BULLET = '*' };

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

static const char *code(Arena *arena, const char *words)
{
    return span_of(arena, one_line(arena, words));
}

// A table is cut at its pipes before spans are read. Readers disagree on a backslash before an escaped pipe, so a space
// parts them.
static const char *code_in_cell(Arena *arena, const char *words)
{
    Text text = {.arena = arena};
    for (const char *at = code(arena, words); *at; at++) {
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

// The first word could start a list or underline a heading, as "-", "1." and "===" do.
static void add_escaped(Text *text, const char *word, bool is_first)
{
    const char *marker = is_first ? word + strspn(word, "0123456789") : NULL;
    for (const char *at = word; *at; at++) {
        if (strchr("\\`*_[]<>&|~$!", *at) || (at == marker && strchr(at == word ? "+-=:" : at[1] ? "" : ".)", *at)))
            text_add(text, "\\");
        text_add_bytes(text, at, 1);
    }
}

static const char *prose(Arena *arena, const char *words)
{
    Text text = {.arena = arena};
    for (const char *at = one_line(arena, words); *(at += strspn(at, " ")); at += strcspn(at, " ")) {
        const char *word = arena_copy(arena, at, strcspn(at, " "));
        bool is_first = !text.size;
        text_add(&text, is_first ? "" : " ");
        if (could_link(word))
            text_add(&text, code_in_cell(arena, word));
        else
            add_escaped(&text, word, is_first);
    }
    return text_string(&text);
}

static void end_paragraph(Text *out)
{
    text_add(out, out->size < 2 || out->data[out->size - 2] == '\n' ? "" : "\n");
}

static void add_fenced(Text *out, const char *language, const char *lines)
{
    const char *safe = safe_lines(out->arena, lines), *fence = fence_for(out->arena, safe, 3);
    text_format(out, "%s%s\n%s%s%s\n\n", fence, language, safe, ends_with(safe, "\n") ? "" : "\n", fence);
}

static const char *unindented(const char *source)
{
    return source ? source + strspn(source, " \t") : "";
}

static void add_caption(Text *out, const char *caption)
{
    if (caption)
        text_format(out, "%s:\n\n", prose(out->arena, caption));
}

static void add_rest(Text *out, uint32_t count, const char *words)
{
    if (count && words)
        text_format(out, "And %u more%s.\n\n", count, prose(out->arena, words));
}

// Both give the number of rows that they had room for.
static uint32_t add_excerpt(Text *out, const Table *table, uint32_t rows)
{
    Text lines = {.arena = out->arena};
    for (Row **row = table->rows.items; row < table->rows.items + rows; row++)
        text_format(&lines, "%s %s: %s\n", (*row)->label ? (*row)->label : " ",
                    (*row)->place.file ? name_place(out->arena, (*row)->place) : "?",
                    one_line(out->arena, unindented((*row)->source)));
    add_fenced(out, "diff", text_string(&lines));
    return rows;
}

static void add_row(Text *out, const Row *row, uint32_t columns, bool has_lines)
{
    Arena *arena = out->arena;
    for (uint32_t i = 0; i < columns; i++)
        text_format(out, "| %s ", i < row->cells.count ? prose(arena, row->cells.items[i].text) : "");
    if (has_lines)
        text_format(out, "| %s %s | %s %s ", row->place.file ? code_in_cell(arena, name_place(arena, row->place)) : "",
                    row->label ? prose(arena, row->label) : "",
                    row->source ? code_in_cell(arena, unindented(row->source)) : "",
                    row->remark ? prose(arena, row->remark) : "");
    text_add(out, "|\n");
}

static uint32_t add_grid(Text *out, const Table *table, uint32_t rows)
{
    StringList titles = table_titles(out->arena, table);
    bool has_lines = false;
    EACH (Row *, row, table->rows)
        has_lines |= (*row)->place.file || (*row)->label;
    EACH (const char *, title, titles)
        text_format(out, "| %s ", *title);
    text_add(out, has_lines ? "| Line | Source |\n" : "|\n");
    for (uint32_t i = 0; i < titles.count; i++)
        text_add(out, table_column_is_numeric(table, i) ? "|--:" : "|---");
    text_add(out, has_lines ? "|---|---|\n" : "|\n");
    uint32_t shown = 0;
    for (; shown < rows && out->size < BUDGET; shown++)
        if (table->rows.items[shown]->cells.count)
            add_row(out, table->rows.items[shown], titles.count, has_lines);
    text_add(out, "\n");
    return shown;
}

static void add_table(Text *out, const Table *table)
{
    uint32_t rows = MIN(table_printed_rows(table), MOST_LINES);
    if (!rows)
        return;
    add_caption(out, table->caption);
    uint32_t shown = (table->kind == TABLE_EXCERPT ? add_excerpt : add_grid)(out, table, rows);
    add_rest(out, table->rows.count - shown, shown < table_printed_rows(table) ? "" : table->rest);
}

static void add_patch(Text *out, const Item *item)
{
    Text lines = {.arena = out->arena};
    uint32_t count = 0, shown = 0;
    for (char *rest = arena_string(out->arena, item->words); rest && *rest; count++) {
        const char *line = strsep(&rest, "\n");
        if (count == shown && shown < MOST_LINES && lines.size < BUDGET / 4) {
            text_format(&lines, "%.*s\n", (int)safe_prefix(line, LONGEST_LINE), line);
            shown++;
        }
    }
    add_caption(out, item->label);
    add_fenced(out, "diff", text_string(&lines));
    add_rest(out, count - shown, "");
}

static void add_items(Text *out, ItemList items, size_t budget, char bullet);

static void add_card(Text *out, const Item *item, size_t budget)
{
    Arena *arena = out->arena;
    const Card *card = &item->card;
    text_format(out, "**%s**", prose(arena, item->label));
    if (card->where && card->place.file)
        text_format(out, " at %s", code(arena, card->where));
    text_format(out, ": %s%s%s\n\n", prose(arena, item->words), card->repeat ? "; " : "",
                card->repeat ? prose(arena, card->repeat) : "");
    if (card->repeat)
        return;
    if (card->source)
        add_fenced(out, card->place.file && ends_with(card->place.file, ".py") ? "python" : "cuda",
                   one_line(arena, unindented(card->source)));
    if (card->evidence)
        text_format(out, "%c **%s:** %s\n", CARD_BULLET, card_evidence_label(card), prose(arena, card->evidence));
    add_items(out, card->items, budget, CARD_BULLET);
}

static void add_item(Text *out, const Item *item, size_t budget, char bullet)
{
    Arena *arena = out->arena;
    if (item->kind == ITEM_SENTENCE && item->label) {
        text_format(out, "%c **%s:** %s\n", bullet, prose(arena, item->label), prose(arena, item->words));
        return;
    }
    end_paragraph(out);
    if (item->kind == ITEM_HEADLINE && item->label)
        text_format(out, "**%s:** ", prose(arena, item->label));
    if (item->kind == ITEM_SENTENCE || item->kind == ITEM_HEADLINE)
        text_format(out, "%s\n\n", prose(arena, item->words));
    else if (item->kind == ITEM_CARD)
        add_card(out, item, budget);
    else if (item->kind == ITEM_TABLE)
        add_table(out, &item->table);
    else if (item->kind == ITEM_PATCH)
        add_patch(out, item);
}

// A long run of sentences with one label must not crowd out what follows it.
static void add_items(Text *out, ItemList items, size_t budget, char bullet)
{
    uint32_t left_out = 0, alike = 0;
    const char *label = NULL;
    EACH (Item *, each, items) {
        const Item *item = *each;
        if (item->hidden & IN_MARKDOWN)
            continue;
        alike = item->label && label && !strcmp(item->label, label) ? alike + 1 : 0;
        label = item->label;
        if (out->size < budget && alike < MOST_ALIKE)
            add_item(out, item, budget, bullet);
        else
            left_out += item->kind != ITEM_GAP;
    }
    end_paragraph(out);
    add_rest(out, left_out, "");
}

static void add_title(Text *out, const Section *section)
{
    text_format(out, "### %s\n\n", code(out->arena, section->title));
    if (section->subtitle)
        text_format(out, "%s\n\n", prose(out->arena, section->subtitle));
}

void render_markdown(Text *out, const Document *document)
{
    Arena *arena = out->arena;
    text_format(out, "## cuwhy %s%s%s\n\n", document->command, document->headline ? ": " : "",
                document->headline ? prose(arena, document->headline) : "");
    add_items(out, document->opening, BUDGET / 4, BULLET);
    add_items(out, document->summary, BUDGET / 2, BULLET);
    if (document->index.most_columns)
        add_table(out, &document->index);
    uint32_t left_out = 0;
    for (Section **section = sections_to_print(document, IN_MARKDOWN); *section; section++) {
        if (out->size >= SECTIONS_BUDGET) {
            left_out++;
            continue;
        }
        if (!(*section)->is_untitled)
            add_title(out, *section);
        add_items(out, (*section)->items, MIN(out->size + BUDGET / 3, SECTIONS_BUDGET + BUDGET / 8), BULLET);
    }
    if (left_out)
        text_format(out, "Left out for lack of room: %u more kernel%s. The other formats list them all.\n\n", left_out,
                    plural(left_out));
    add_items(out, document->closing, BUDGET, BULLET);
}
