// A document as text, for a terminal.
#include <ctype.h>
#include <stdio.h>

#include "base/safe.h"
#include "render/names.h"
#include "render/render.h"

enum { SECTION_INDENT = 2, COLUMN_GAP = 2, LINE_DIGITS = 5, LONGEST_LEADING_LABEL = 30 };

// Where a list of items stands: in from the margin, and in a card, behind the "=" of its gutter.
typedef struct Margin {
    unsigned indent;
    bool is_in_card;
} Margin;

static void print_items(Printer *printer, ItemList items, Margin margin);

// A long label gets a line of its own, so that the words after it keep their room.
static void print_words(Printer *printer, const Item *item, Style style, bool wraps)
{
    unsigned start = printer->column;
    if (item->label)
        print(printer, item->style, "%s:", item->label);
    if (wraps && printer->column > start + LONGEST_LEADING_LABEL) {
        print(printer, STYLE_PLAIN, "\n");
        print_to_column(printer, start + 1);
    }
    print(printer, STYLE_PLAIN, "%s", item->label ? " " : "");
    if (wraps)
        print_wrapped(printer, style, item->words);
    else
        print(printer, style, "%s\n", item->words);
}

static void print_sentence(Printer *printer, const Item *item, Margin margin)
{
    print(printer, STYLE_FRAME, "%*s%s", (int)margin.indent, "", margin.is_in_card ? " = " : "");
    print_words(printer, item, item->label ? STYLE_PLAIN : item->style, item->kind == ITEM_SENTENCE);
}

static void print_line_of_source(Printer *printer, const Row *row, const char *sign, Style style)
{
    print(printer, STYLE_FRAME, "%*u %s%s", LINE_DIGITS, row->place.line, sign,
          row->source && !*row->source ? "" : " ");
    print_source(printer, row->source ? style : STYLE_FAINT, row->source ? row->source : "(no source)");
}

static bool starts_file(const Table *table, uint32_t index)
{
    const char *file = table->rows.items[index]->place.file,
               *before = index ? table->rows.items[index - 1]->place.file : NULL;
    return file && (!before || strcmp(file, before) != 0);
}

static void print_rest(Printer *printer, const Table *table, unsigned indent, const char *frame)
{
    uint32_t count = table->rows.count - table_printed_rows(table);
    if (count && table->rest)
        print(printer, STYLE_FAINT, "%*s%sand %u more%s\n", (int)indent, "", frame, count, table->rest);
}

static void print_excerpt(Printer *printer, const Table *table)
{
    for (uint32_t i = 0; i < table_printed_rows(table); i++) {
        const Row *row = table->rows.items[i];
        if (table->caption && starts_file(table, i)) {
            print(printer, STYLE_FRAME, "%*s--> ", LINE_DIGITS, "");
            print(printer, STYLE_PLAIN, "%s: ", name_place(printer->text.arena, row->place));
            print(printer, STYLE_STRONG, "%s\n", table->caption);
        }
        print_line_of_source(printer, row, row->label ? row->label : "|", STYLE_PLAIN);
    }
    print_rest(printer, table, LINE_DIGITS, " | ");
}

typedef struct Column {
    uint32_t index;
    unsigned start, width;
    bool is_numeric;
} Column;

typedef struct Columns {
    Column *items;
    uint32_t count, capacity;
    unsigned label_start, end; // of the rows' labels, which follow the cells
} Columns;

static unsigned width_of(Arena *arena, const char *text)
{
    return text ? safe_add(&(Text){.arena = arena}, text, strlen(text)) : 0;
}

static Columns lay_out(Arena *arena, const Table *table, StringList titles, unsigned start)
{
    Columns columns = {0};
    for (uint32_t i = 0; i < titles.count; i++) {
        uint32_t index = (i + table->is_first_column_last) % titles.count;
        Column column = {index, start, width_of(arena, titles.items[index]), table_column_is_numeric(table, index)};
        for (Row **row = table->rows.items; row < table->rows.items + table_printed_rows(table); row++)
            column.width =
                MAX(column.width, index < (*row)->cells.count ? width_of(arena, (*row)->cells.items[index].text) : 0);
        PUSH(arena, columns, column);
        start += table->stacks_last_column && i + 2 == titles.count ? 0 : column.width + COLUMN_GAP;
    }
    columns.label_start = columns.end = start;
    for (Row **row = table->rows.items; row < table->rows.items + table_printed_rows(table); row++)
        columns.end = MAX(columns.end, start + width_of(arena, (*row)->label));
    return columns;
}

static void print_cell(Printer *printer, const Column *column, Style style, const char *text)
{
    if (!*text)
        return;
    if (printer->column > column->start)
        print(printer, STYLE_PLAIN, "\n");
    print_to_column(printer,
                    column->start + (column->is_numeric ? column->width - width_of(printer->text.arena, text) : 0));
    print(printer, style, "%s", text);
}

// The first file's name ends the line of the titles.
static void print_row(Printer *printer, const Table *table, uint32_t index, const Columns *columns)
{
    const Row *row = table->rows.items[index];
    if (starts_file(table, index)) {
        print_to_column(printer, columns->end + LINE_DIGITS - 1);
        print(printer, STYLE_FRAME, "--> ");
        print(printer, STYLE_PLAIN, "%s\n", name_path(row->place.file));
    } else if (printer->column) {
        print(printer, STYLE_PLAIN, "\n");
    } else if (table->kind == TABLE_LISTING && index &&
               row->place.line != table->rows.items[index - 1]->place.line + 1) {
        print(printer, STYLE_FRAME, "%*s |\n", (int)columns->end + LINE_DIGITS, "...");
    }
    EACH (const Column, column, *columns)
        if (column->index < row->cells.count)
            print_cell(printer, column, row->cells.items[column->index].style, row->cells.items[column->index].text);
    print_cell(printer, &(Column){.start = columns->label_start}, row->style, row->label ? row->label : "");
    if (row->place.file) {
        print_to_column(printer, columns->end);
        print_line_of_source(printer, row, "|", row->cells.count ? STYLE_PLAIN : STYLE_FAINT);
    } else {
        print(printer, STYLE_PLAIN, "\n");
    }
    if (row->remark)
        print(printer, STYLE_FAINT, "%*s = %s\n", (int)columns->end + LINE_DIGITS, "", row->remark);
}

// As all labels in a terminal, but for such as "GPU".
static const char *uncapitalised(Arena *arena, const char *title)
{
    char *copy = arena_string(arena, title);
    if (*copy && islower((unsigned char)copy[1]))
        *copy = (char)tolower((unsigned char)*copy);
    return copy;
}

static void print_table(Printer *printer, const Table *table, unsigned indent)
{
    Arena *arena = printer->text.arena;
    StringList titles = table_titles(arena, table);
    Columns columns = lay_out(arena, table, titles, table->caption ? MAX(indent, SECTION_INDENT) : indent);
    print_gap(printer);
    if (table->caption)
        print(printer, STYLE_STRONG, "%*s%s:\n", (int)indent, "", table->caption);
    EACH (const Column, column, columns)
        if (!table->stacks_last_column)
            print_cell(printer, column, STYLE_STRONG, uncapitalised(arena, titles.items[column->index]));
    for (uint32_t i = 0; i < table_printed_rows(table); i++)
        print_row(printer, table, i, &columns);
    print_rest(printer, table, indent, "");
    print_gap(printer);
}

static void print_marked_line(Printer *printer, const Item *item, int gutter)
{
    const Card *card = &item->card;
    print(printer, STYLE_FRAME, "%*s |\n", gutter, "");
    print(printer, STYLE_FRAME, "%*u | ", gutter, card->place.line);
    unsigned start = print_source(printer, STYLE_PLAIN, card->source);
    print(printer, STYLE_FRAME, "%*s |", gutter, "");
    print_to_column(printer, start);
    print(printer, item->style, "^ ");
    print_wrapped(printer, item->style, card->evidence ? card->evidence : "here");
}

// As wide as the numbers of the card's lines.
static int gutter_of(const Card *card)
{
    if (card->where)
        return MAX(snprintf(NULL, 0, "%u", card->place.line), 2);
    return card->items.count && card->items.items[0]->kind == ITEM_TABLE ? LINE_DIGITS : 1;
}

static void print_card(Printer *printer, const Item *item)
{
    const Card *card = &item->card;
    int gutter = gutter_of(card);
    Margin margin = {(unsigned)gutter, true};
    print_gap(printer);
    print_words(printer, item, STYLE_STRONG, !card->where);
    if (card->where) {
        print(printer, STYLE_FRAME, "%*s--> ", gutter, "");
        print(printer, STYLE_PLAIN, "%s", card->where);
        print(printer, STYLE_FAINT, "%s%s\n", card->repeat ? ", " : "", card->repeat ? card->repeat : "");
    }
    if (card->source && !card->repeat)
        print_marked_line(printer, item, gutter);
    else if (card->evidence && !card->repeat)
        print_sentence(printer,
                       &(Item){.style = STYLE_STRONG, .label = card_evidence_label(card), .words = card->evidence},
                       margin);
    if (!card->repeat)
        print_items(printer, card->items, margin);
    print_gap(printer);
}

static void print_item(Printer *printer, const Item *item, Margin margin)
{
    switch (item->kind) {
    case ITEM_SENTENCE:
    case ITEM_HEADLINE: print_sentence(printer, item, margin); break;
    case ITEM_GAP: print_gap(printer); break;
    case ITEM_CARD: print_card(printer, item); break;
    case ITEM_TABLE:
        if (item->table.kind == TABLE_EXCERPT)
            print_excerpt(printer, &item->table);
        else if (item->table.rows.count)
            print_table(printer, &item->table, margin.indent + (margin.is_in_card ? strlen(" = ") : 0));
        break;
    case ITEM_PATCH:
        if (item->file.size)
            print_sentence(printer, &(Item){.style = STYLE_STRONG, .label = "patch", .words = item->label}, margin);
        else
            print_gap(printer);
        print_patch(printer, item->file.size ? item->file : string_bytes(item->words));
        break;
    case ITEM_TIMINGS:
    case ITEM_USES:
    case ITEM_TIMELINE: break;
    }
}

static void print_items(Printer *printer, ItemList items, Margin margin)
{
    EACH (Item *, item, items)
        if (!((*item)->hidden & IN_TEXT))
            print_item(printer, *item, margin);
}

static bool is_bare(const Section *section)
{
    EACH (Item *, item, section->items)
        if (!((*item)->hidden & IN_TEXT))
            return false;
    return true;
}

static void print_title(Printer *printer, const Section *section)
{
    print(printer, STYLE_STRONG, "%s:", section->title);
    print(printer, section->style, "%s%s\n", section->subtitle ? " " : "", section->subtitle ? section->subtitle : "");
}

void render_text(Printer *printer, const Document *document)
{
    print_items(printer, document->opening, (Margin){0});
    if (document->index.most_columns && document->index.rows.count)
        print_table(printer, &document->index, 0);
    bool follows_bare = false;
    for (Section **at = sections_to_print(document, IN_TEXT); *at; at++) {
        const Section *section = *at;
        if (!follows_bare || !is_bare(section))
            print_gap(printer);
        follows_bare = is_bare(section);
        if (!section->is_untitled)
            print_title(printer, section);
        print_items(printer, section->items, (Margin){section->is_untitled ? 0 : SECTION_INDENT, false});
    }
    print_gap(printer);
    print_items(printer, document->closing, (Margin){0});
    print_gap(printer);
    print_items(printer, document->summary, (Margin){0});
}
