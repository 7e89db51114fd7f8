#include "render/document.h"

#include <inttypes.h>

Document *document_new(Arena *arena, const char *command, const char *index_titles)
{
    Document *document = NEW(arena, Document);
    *document = (Document){.arena = arena, .command = command, .index.titles = index_titles};
    return document;
}

Section *document_add_section(Document *document, const char *title, const char *full_name)
{
    Arena *arena = document->arena;
    Section *section = NEW(arena, Section);
    *section = (Section){.title = title, .full_name = full_name};
    section->row = ADD_ROW(arena, &document->index, cell_text(STYLE_STRONG, title));
    PUSH(arena, document->sections, section);
    return section;
}

CodeView *section_add_view(Arena *arena, Section *section, const char *label, const KernelEntry *entry,
                           const Launch *launch)
{
    CodeView *view = NEW(arena, CodeView);
    *view = (CodeView){.label = label, .entry = entry, .launch = *launch};
    PUSH(arena, section->views, view);
    return view;
}

static Item *add(Arena *arena, ItemList *items, Item model)
{
    Item *item = arena_copy(arena, &model, sizeof model);
    if (items)
        PUSH(arena, *items, item);
    return item;
}

Item *say(Arena *arena, ItemList *items, Style style, const char *label, const char *words)
{
    return add(arena, words && *words ? items : NULL, (Item){.style = style, .label = label, .words = words});
}

Item *say_headline(Arena *arena, ItemList *items, Style style, const char *label, const char *words)
{
    Item *item = say(arena, items, style, label, words);
    item->kind = ITEM_HEADLINE;
    return item;
}

void say_each(Arena *arena, ItemList *items, Style style, const char *label, StringList sentences)
{
    EACH (const char *, sentence, sentences)
        say(arena, items, style, label, *sentence);
}

void say_gap(Arena *arena, ItemList *items)
{
    add(arena, items, (Item){.kind = ITEM_GAP});
}

Item *say_card(Arena *arena, ItemList *items, Style style, const char *label, const char *message, Place place)
{
    return add(arena, items, (Item){ITEM_CARD, .style = style, .label = label, .words = message, .card.place = place});
}

Table *say_table(Arena *arena, ItemList *items, TableKind kind, const char *caption, const char *titles)
{
    return &add(arena, items, (Item){ITEM_TABLE, .table = {kind, .caption = caption, .titles = titles}})->table;
}

Item *say_patch(Arena *arena, ItemList *items, const char *caption, const char *lines)
{
    return add(arena, *lines ? items : NULL, (Item){ITEM_PATCH, .label = caption, .words = lines});
}

Item *say_timings(Arena *arena, ItemList *items, const char *caption)
{
    return add(arena, items, (Item){ITEM_TIMINGS, IN_PRINT, .label = caption});
}

Item *say_uses(Arena *arena, ItemList *items, const Limit *limit)
{
    return add(arena, items, (Item){ITEM_USES, IN_PRINT, .limit = limit});
}

Item *say_timeline(Arena *arena, ItemList *items, const struct Timeline *timeline)
{
    return add(arena, items, (Item){ITEM_TIMELINE, IN_PRINT, .timeline = timeline});
}

void items_hide(ItemList items, uint32_t first, unsigned formats)
{
    for (uint32_t i = first; i < items.count; i++)
        items.items[i]->hidden |= formats;
}

Row *table_add_row(Arena *arena, Table *table)
{
    PUSH(arena, table->rows, NEW(arena, Row));
    return LAST(table->rows);
}

Row *row_add_cells(Arena *arena, Row *row, const Cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        PUSH(arena, row->cells, cells[i]);
    return row;
}

Cell cell_text(Style style, const char *text)
{
    return (Cell){.style = style, .text = text ? text : ""};
}

Cell cell_number(Style style, double value, const char *text)
{
    return (Cell){style, text, value, .is_number = true};
}

Cell cell_count(Arena *arena, uint64_t count)
{
    return cell_number(count ? STYLE_PLAIN : STYLE_FAINT, (double)count, arena_format(arena, "%" PRIu64, count));
}

Cell cell_share(Style style, double share, const char *text)
{
    return (Cell){style, text, share, .is_number = true, .has_bar = true};
}

const char *card_evidence_label(const Card *card)
{
    return card->program_finding ? "seen" : "code";
}

StringList table_titles(Arena *arena, const Table *table)
{
    StringList titles = {0};
    for (char *rest = table->titles ? arena_string(arena, table->titles) : NULL; rest;)
        PUSH(arena, titles, strsep(&rest, "|"));
    titles.count = table->most_columns ? MIN(titles.count, table->most_columns) : titles.count;
    return titles;
}

uint32_t table_printed_rows(const Table *table)
{
    return table->most_rows ? MIN(table->rows.count, table->most_rows) : table->rows.count;
}

bool table_column_is_numeric(const Table *table, uint32_t column)
{
    EACH (Row *, row, table->rows)
        if (column < (*row)->cells.count && (*row)->cells.items[column].is_number)
            return true;
    return false;
}

static int compare_weights(const void *left, const void *right)
{
    Section *const *a = *(Section *const *const *)left, *const *b = *(Section *const *const *)right;
    return (*a)->weight != (*b)->weight ? COMPARE((*b)->weight, (*a)->weight) : COMPARE(a, b);
}

Section **sections_to_print(const Document *document, unsigned format)
{
    LIST(Section **) places = {0}; // so that equal weights keep their order
    EACH (Section *, section, document->sections)
        if (!((*section)->hidden & format))
            PUSH(document->arena, places, section);
    SORT(places, compare_weights);
    Section **sections = NEW_ARRAY(document->arena, Section *, places.count + 1);
    for (uint32_t i = 0; i < places.count; i++)
        sections[i] = *places.items[i];
    return sections;
}
