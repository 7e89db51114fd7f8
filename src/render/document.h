// What a command has to say, once. Text, Markdown and the HTML page are all rendered from this. Any string may hold the
// user's own text: the renderers make it safe.
#pragma once

#include "analysis/launch.h"
#include "input/input.h"
#include "render/printer.h"
#include "rules/finding.h"
#include "source/source.h"

struct Timeline;

// Text and Markdown are read from top to bottom and must be short. The page has room for everything.
enum { IN_TEXT = 1, IN_MARKDOWN = 2, IN_PAGE = 4, IN_PRINT = IN_TEXT | IN_MARKDOWN };

typedef struct Cell {
    Style style;
    const char *text;
    double value;   // which sorts the column
    bool is_number; // so it is aligned to the right
    bool has_bar;   // on the page, which a value of 1 fills
} Cell;

// A row may be about a line of source, which is then shown beside its cells.
typedef struct Row {
    LIST(Cell) cells;
    Place place;
    uint32_t last_line; // if it is about several
    const char *source, *label;
    const char *remark; // too long for a column
    Style style;        // of the label
    uint32_t build;     // which of its section's builds has the line
} Row;

typedef enum TableKind {
    TABLE_PLAIN,
    TABLE_CHART,   // two cells a line of source, which the page draws as bars
    TABLE_LISTING, // the same in order of line, with rows without cells between them
    TABLE_EXCERPT, // lines of source alone, labelled "-", "+" or not at all
} TableKind;

typedef struct Table {
    TableKind kind;
    const char *caption, *titles; // the titles of the columns are parted by '|'
    LIST(Row *) rows;
    uint32_t most_rows, most_columns; // in print; 0 for all
    const char *rest;                 // follows the count of the rows beyond those; NULL to say nothing of them
    bool stacks_last_column;          // in text: under the one before it, with no titles
    bool is_first_column_last;        // in text
} Table;

typedef struct Timing {
    const char *label;
    double median_us;
    const double *times_us;
    uint32_t count;
} Timing;

typedef struct ShadedLine {
    Place place;
    const char *kind, *meaning; // a class of the style sheet, and its words in the legend
} ShadedLine;

typedef struct MeasuredLine {
    Place place;
    uint32_t last_line;
    double share;
} MeasuredLine;

typedef struct ItemList {
    struct Item **items;
    uint32_t count, capacity;
} ItemList;

// One build of a kernel, whose source and machine code the page shows side by side.
typedef struct CodeView {
    const char *label;
    const KernelEntry *entry;
    Launch launch;
    Revision revision;   // zeroed, unless it was built from an exported one
    bool lacks_findings; // the command has none of its own, so the page works them out
    ItemList items;      // that only the page shows
    LIST(ShadedLine) marks;
    const char *measured_title;
    LIST(MeasuredLine) measured;
} CodeView;

// A message about a place in the source, laid out as a compiler's.
typedef struct Card {
    Place place;
    uint32_t last_line;
    const char *where;             // the place in words; NULL if the label or the items show it
    const char *source, *evidence; // the line, and what to write under it
    ItemList items;
    const char *repeat; // stands for all that in print, where an earlier card said it; or NULL
    bool is_folded;     // on the page
    const Finding *finding;
    const struct ProgramFinding *program_finding;
    const CodeView *view; // under whose line the page shows it; or NULL
} Card;

typedef enum ItemKind {
    ITEM_SENTENCE,
    ITEM_HEADLINE, // a sentence that is never wrapped
    ITEM_GAP,
    ITEM_CARD,
    ITEM_TABLE,
    ITEM_PATCH,
    ITEM_TIMINGS,  // histograms, which only the page can draw
    ITEM_USES,     // likewise: how far a launch uses each unit, and fills the GPU
    ITEM_TIMELINE, // likewise: what a program did, and when
} ItemKind;

typedef struct Item {
    ItemKind kind;
    unsigned hidden; // a set of IN_ bits
    Style style;
    const char *label, *words; // a patch's caption and lines
    union {
        Card card;
        Table table;
        Bytes file; // a patch as it is, for saving; empty if it is not one to apply
        LIST(Timing) timings;
        const struct Timeline *timeline;
        struct {
            const Limit *limit;
            const struct Profile *profile; // for a roofline; or NULL
        };
    };
} Item;

// About one kernel or input.
typedef struct Section {
    const char *title, *subtitle, *full_name;
    Style style;      // of the subtitle
    unsigned hidden;  // as an item's
    bool is_untitled; // in print, where what surrounds it names its subject
    double weight;    // heavier sections are printed first; the index keeps its order
    Row *row;         // in the index, which starts with the title
    ItemList items;
    LIST(CodeView *) views;
    bool opens_first_view; // else the last
} Section;

typedef struct Document {
    Arena *arena;
    const char *command;
    const char *headline; // Markdown's heading, or NULL
    ItemList opening;
    Table index; // it is printed only if it has `most_columns`
    LIST(Section *) sections;
    ItemList closing;
    ItemList summary;       // last in a terminal, where the eye then rests; first elsewhere
    uint32_t first_section; // that the page opens on
    OverlayList texts;      // that stand for files which have changed since the builds
} Document;

Document *document_new(Arena *arena, const char *command, const char *index_titles);
Section *document_add_section(Document *document, const char *title, const char *full_name);
CodeView *section_add_view(Arena *arena, Section *section, const char *label, const KernelEntry *entry,
                           const Launch *launch);

// Each appends to a list. NULL or empty words add nothing, but there is still an item to set fields of.
Item *say(Arena *arena, ItemList *items, Style style, const char *label, const char *words);
Item *say_headline(Arena *arena, ItemList *items, Style style, const char *label, const char *words);
void say_each(Arena *arena, ItemList *items, Style style, const char *label, StringList sentences);
void say_gap(Arena *arena, ItemList *items);
Item *say_card(Arena *arena, ItemList *items, Style style, const char *label, const char *message, Place place);
Table *say_table(Arena *arena, ItemList *items, TableKind kind, const char *caption, const char *titles);
Item *say_patch(Arena *arena, ItemList *items, const char *caption, const char *lines);
Item *say_timings(Arena *arena, ItemList *items, const char *caption);
Item *say_uses(Arena *arena, ItemList *items, const Limit *limit);
Item *say_timeline(Arena *arena, ItemList *items, const struct Timeline *timeline);

// Hides the items from `first` on.
void items_hide(ItemList items, uint32_t first, unsigned formats);

Row *table_add_row(Arena *arena, Table *table);
Row *row_add_cells(Arena *arena, Row *row, const Cell *cells, size_t count);
#define ADD_CELLS(arena, row, ...) row_add_cells(arena, row, (Cell[]){__VA_ARGS__}, COUNT_OF(((Cell[]){__VA_ARGS__})))
#define ADD_ROW(arena, table, ...) ADD_CELLS(arena, table_add_row(arena, table), __VA_ARGS__)

Cell cell_text(Style style, const char *text); // NULL for a blank
Cell cell_number(Style style, double value, const char *text);
Cell cell_count(Arena *arena, uint64_t count);
Cell cell_share(Style style, double share, const char *text);

// For the renderers

StringList table_titles(Arena *arena, const Table *table); // as many as are printed
const char *card_evidence_label(const Card *card);
uint32_t table_printed_rows(const Table *table);
bool table_column_is_numeric(const Table *table, uint32_t column);
Section **sections_to_print(const Document *document, unsigned format); // ends with NULL
