// A document as the JSON that the page's script draws, and the packing of JSON as text that means nothing to an HTML
// parser. script/model.js has the types. The script sets every string as text, never as markup.
#include <math.h>
#include <zlib.h>

#include "base/list.h"
#include "base/safe.h"
#include "base/text.h"
#include "profile/profile.h"
#include "render/names.h"
#include "render/page.h"

json_t *page_text(const char *string)
{
    if (!string)
        return json_null();
    Arena scratch = {0};
    json_t *text = json_string(safe_lines(&scratch, string));
    arena_free(&scratch);
    return text;
}

static const char *tone_of(Style style)
{
    static const char *const names[] = {
        [STYLE_PLAIN] = "plain", [STYLE_STRONG] = "strong", [STYLE_FAINT] = "faint", [STYLE_WARNING] = "warning",
        [STYLE_NOTE] = "note",   [STYLE_FRAME] = "faint",   [STYLE_GOOD] = "good"};
    return names[style];
}

static json_t *with_place(json_t *object, Place place, uint32_t last_line)
{
    json_object_set_new(object, "file", page_text(place.file ? name_path(place.file) : NULL));
    json_object_set_new(object, "line", json_integer(place.line));
    if (last_line > place.line)
        json_object_set_new(object, "lastLine", json_integer(last_line));
    return object;
}

static json_t *cells_json(const Row *row)
{
    json_t *cells = json_array();
    EACH (const Cell, cell, row->cells)
        json_array_append_new(cells,
                              json_pack("{ss so so* so*}", "tone", tone_of(cell->style), "text", page_text(cell->text),
                                        "value", cell->is_number ? json_real(cell->value) : NULL, "bar",
                                        cell->has_bar ? json_true() : NULL));
    return cells;
}

static int compare_places(const void *left, const void *right)
{
    Place a = (*(Row *const *)left)->place, b = (*(Row *const *)right)->place;
    int order = strcmp(a.file, b.file);
    return order ? order : COMPARE(a.line, b.line);
}

static json_t *chart_json(Arena *arena, const Table *table)
{
    LIST(Row *) lines = {0};
    EACH (Row *, row, table->rows)
        if ((*row)->cells.count && (*row)->place.file)
            PUSH(arena, lines, *row);
    SORT(lines, compare_places);
    json_t *rows = json_array();
    EACH (Row *, each, lines) {
        const Row *row = *each;
        json_t *bar = json_pack("{ss so so so si}", "tone", tone_of(row->style), "label", page_text(row->label),
                                "source", page_text(row->source), "cells", cells_json(row), "build", (int)row->build);
        json_array_append_new(rows, with_place(bar, row->place, row->last_line));
    }
    StringList series = table_titles(arena, table);
    return json_pack("{ss so s[ss] so}", "kind", "bars", "caption", page_text(table->caption), "series",
                     series.items[0], series.items[1], "rows", rows);
}

static json_t *patch_json(Arena *arena, const char *caption, const char *lines, Bytes file)
{
    return json_pack("{ss so so ss}", "kind", "patch", "caption", page_text(caption), "text", page_text(lines),
                     "base64", pack_base64(arena, file));
}

static json_t *excerpt_json(Arena *arena, const Table *table)
{
    Text lines = {.arena = arena};
    EACH (Row *, row, table->rows)
        text_format(&lines, "%s%5u  %s\n", (*row)->label ? (*row)->label : " ", (*row)->place.line,
                    (*row)->source ? (*row)->source : "");
    return patch_json(arena, table->caption, text_string(&lines), (Bytes){0});
}

static json_t *table_json(Arena *arena, const Table *table)
{
    if (table->kind != TABLE_PLAIN)
        return table->kind == TABLE_EXCERPT ? excerpt_json(arena, table) : chart_json(arena, table);
    json_t *rows = json_array();
    bool has_lines = false;
    EACH (Row *, row, table->rows)
        has_lines |= (*row)->place.file || (*row)->label;
    EACH (Row *, each, table->rows) {
        Row row = **each;
        row.cells.capacity = row.cells.count; // so that the document's own stay as they are
        if (has_lines)
            ADD_CELLS(arena, &row, cell_text(STYLE_PLAIN, row.place.file ? name_place(arena, row.place) : row.label),
                      cell_text(STYLE_FAINT, row.remark));
        json_array_append_new(rows, cells_json(&row));
    }
    return json_pack("{ss so ss+ so}", "kind", "table", "caption", page_text(table->caption), "titles", table->titles,
                     has_lines ? "|Line|" : "", "rows", rows);
}

static json_t *timings_json(const Item *item)
{
    json_t *rows = json_array();
    EACH (const Timing, timing, item->timings) {
        json_t *times = json_array();
        for (uint32_t i = 0; i < timing->count; i++)
            json_array_append_new(times, json_real(timing->times_us[i]));
        json_array_append_new(rows, json_pack("{so sf so}", "label", page_text(timing->label), "median",
                                              timing->median_us, "times", times));
    }
    return json_pack("{ss so so}", "kind", "timings", "caption", page_text(item->label), "rows", rows);
}

// NULL for a launch that has no place on logarithmic axes.
static json_t *roofline_json(const Profile *profile)
{
    const Roofline *it = profile ? &profile->roofline : NULL;
    if (!it || !(it->operations > 0 && it->peak_operations > 0 && it->peak_bytes > 0 && profile->observed.us > 0))
        return NULL;
    return json_pack("{ss sf sf sf sf sf}", "precision", it->precision, "operations", it->operations, "dramBytes",
                     it->dram_bytes, "peakOperations", it->peak_operations, "peakBytes", it->peak_bytes, "seconds",
                     profile->observed.us / 1e6);
}

static json_t *uses_json(const Limit *limit, const Profile *profile)
{
    const char *basis = profile && (profile->used_counters || profile->used_ptx) ? "measured"
                        : profile || limit->is_measured ? "modelled work over the measured time"
                                                        : "modelled";
    json_t *units = json_array();
    for (Resource unit = 0; unit < RESOURCE_COUNT; unit++)
        if (limit->uses[unit] > 0)
            json_array_append_new(units, json_pack("{ss sf}", "name", resource_name(unit), "use", limit->uses[unit]));
    return json_pack("{ss so ss so si si sf so*}", "kind", "uses", "gpu", page_text(limit->gpu), "basis", basis,
                     "units", units, "sms", (int)limit->sms, "busySms", (int)limit->busy_sms, "waves", limit->waves,
                     "roofline", roofline_json(profile));
}

static void add_sentence(json_t *blocks, Style style, const char *label, const char *words)
{
    if (words)
        json_array_append_new(blocks, json_pack("{ss ss so so}", "kind", "sentence", "tone", tone_of(style), "label",
                                                page_text(label), "words", page_text(words)));
}

static json_t *add_blocks(Arena *arena, json_t *blocks, ItemList items);

static json_t *add_card_blocks(Arena *arena, json_t *blocks, const Card *card)
{
    if (!card->place.file || !card->view)
        add_sentence(blocks, STYLE_STRONG, "where", card->where);
    add_sentence(blocks, STYLE_STRONG, card_evidence_label(card), card->evidence);
    return add_blocks(arena, blocks, card->items);
}

static json_t *program_card_json(Arena *arena, const Item *item)
{
    const Card *card = &item->card;
    return json_pack("{ss so ss so so so so}", "kind", "finding", "key", page_finding_key(card->program_finding),
                     "tone", tone_of(item->style), "label", page_text(item->label), "message", page_text(item->words),
                     "where", page_text(card->where), "blocks", add_card_blocks(arena, json_array(), card));
}

// Cards that stand in a view of the code are left to that.
static json_t *add_blocks(Arena *arena, json_t *blocks, ItemList items)
{
    EACH (Item *, each, items) {
        const Item *item = *each;
        if (item->hidden & IN_PAGE || (item->kind == ITEM_CARD && item->card.view))
            continue;
        if (item->kind == ITEM_CARD && item->card.program_finding) {
            json_array_append_new(blocks, program_card_json(arena, item));
            continue;
        }
        if (item->kind == ITEM_SENTENCE || item->kind == ITEM_HEADLINE || item->kind == ITEM_CARD)
            add_sentence(blocks, item->style, item->label, item->words);
        if (item->kind == ITEM_CARD)
            add_card_blocks(arena, blocks, &item->card);
        else if (item->kind == ITEM_TABLE && item->table.rows.count)
            json_array_append_new(blocks, table_json(arena, &item->table));
        else if (item->kind == ITEM_PATCH)
            json_array_append_new(blocks, patch_json(arena, item->label, item->words, item->file));
        else if (item->kind == ITEM_TIMINGS)
            json_array_append_new(blocks, timings_json(item));
        else if (item->kind == ITEM_USES)
            json_array_append_new(blocks, uses_json(item->limit, item->profile));
        else if (item->kind == ITEM_TIMELINE)
            json_array_append_new(blocks, json_pack("{ss}", "kind", "timeline"));
    }
    return blocks;
}

// The picture that explains a rule's findings, or NULL.
static const char *drawing_for(const char *rule)
{
    static const struct {
        const char *rule, *drawing;
    } drawings[] = {
        {"atomic-contention", "lanes"},  {"bank-conflict", "lanes"}, {"divergent-constant", "lanes"},
        {"narrow-access", "lanes"},      {"split-load", "lanes"},    {"split-store", "lanes"},
        {"uncoalesced", "lanes"},        {"uniform-load", "lanes"},  {"low-occupancy", "occupancy"},
        {"register-spill", "occupancy"},
    };
    for (size_t i = 0; i < COUNT_OF(drawings); i++)
        if (!strcmp(drawings[i].rule, rule))
            return drawings[i].drawing;
    return NULL;
}

static json_t *finding_json(const Finding *finding, const KernelEntry *entry)
{
    json_t *offsets = json_array();
    EACH (const uint32_t, offset, finding->offsets)
        json_array_append_new(offsets, json_integer(*offset));
    bool is_own = !finding->function || !strcmp(finding->function, entry->mangled_name);
    return json_pack("{sI sf ss ss? so so so}", "worstOffset", (json_int_t)finding->worst_offset, "share",
                     finding->is_nominal ? 0 : finding->share * (1 - finding->behind_share), "rule", finding->rule,
                     "drawing", drawing_for(finding->rule), "source", page_text(finding_lead(finding).source),
                     "section", page_text(is_own ? "" : finding->function), "offsets", offsets);
}

static json_t *note_json(Arena *arena, const Item *item)
{
    const Card *card = &item->card;
    json_t *note = json_pack("{ss so so so sb}", "tone", tone_of(item->style), "label", page_text(item->label),
                             "message", page_text(item->words), "blocks", add_card_blocks(arena, json_array(), card),
                             "isFolded", card->is_folded);
    if (card->finding)
        json_object_update_new(note, finding_json(card->finding, card->view->entry));
    return with_place(note, card->place, card->last_line);
}

static json_t *view_json(Arena *arena, const Section *section, const CodeView *view, int32_t code)
{
    json_t *notes = json_array(), *marks = json_array(), *measured = json_array();
    ItemList lists[] = {section->items, view->items};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH (Item *, item, lists[i])
            if ((*item)->kind == ITEM_CARD && (*item)->card.view == view && !((*item)->hidden & IN_PAGE))
                json_array_append_new(notes, note_json(arena, *item));
    EACH (const ShadedLine, mark, view->marks)
        json_array_append_new(
            marks, with_place(json_pack("{ss ss}", "kind", mark->kind, "meaning", mark->meaning), mark->place, 0));
    EACH (const MeasuredLine, line, view->measured)
        json_array_append_new(measured, with_place(json_pack("{sf}", "share", isfinite(line->share) ? line->share : 0),
                                                   line->place, line->last_line));
    return json_pack("{so so so so so ss* so*}", "label", page_text(view->label), "blocks",
                     add_blocks(arena, json_array(), view->items), "notes", notes, "marks", marks, "measured", measured,
                     "measuredTitle", view->measured_title, "code", code < 0 ? NULL : json_integer(code));
}

json_t *page_model(const Document *document, const int32_t *codes)
{
    Arena *arena = document->arena;
    json_t *rows = json_array();
    EACH (Section *, each, document->sections) {
        const Section *section = *each;
        json_t *blocks = json_array(), *views = json_array();
        add_sentence(blocks, section->style, NULL, section->subtitle);
        EACH (CodeView *, view, section->views)
            json_array_append_new(views, view_json(arena, section, *view, *codes++));
        json_array_append_new(rows,
                              json_pack("{so so so so sb}", "name", page_text(section->full_name), "cells",
                                        cells_json(section->row), "blocks", add_blocks(arena, blocks, section->items),
                                        "builds", views, "opensFirst", section->opens_first_view));
    }
    json_t *opening = add_blocks(arena, add_blocks(arena, json_array(), document->opening), document->summary);
    return json_pack("{ss so so so si}", "titles", document->index.titles, "opening", opening, "closing",
                     add_blocks(arena, json_array(), document->closing), "rows", rows, "firstRow",
                     (int)document->first_section);
}

const char *pack_base64(Arena *arena, Bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = NEW_ARRAY(arena, char, (bytes.size + 2) / 3 * 4 + 1), *out = text;
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = MIN(bytes.size - at, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < count; i++)
            group |= (uint32_t)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            *out++ = i <= count ? digits[group >> (18 - 6 * i) & 63] : '=';
    }
    return text;
}

const char *pack_bytes(Arena *arena, Bytes bytes)
{
    Arena scratch = {0};
    uLongf size = compressBound(bytes.size);
    uint8_t *deflated = NEW_ARRAY(&scratch, uint8_t, size);
    if (compress(deflated, &size, bytes.data, bytes.size) != Z_OK)
        arena_out_of_memory(); // there is room for any result, so nothing else can fail
    const char *text = pack_base64(arena, (Bytes){deflated, size});
    arena_free(&scratch);
    return text;
}

const char *pack_json(Arena *arena, json_t *value)
{
    Arena scratch = {0};
    Text json = {.arena = &scratch};
    json_dump_callback(value, text_sink, &json, JSON_COMPACT | JSON_REAL_PRECISION(7));
    json_decref(value);
    const char *text = pack_bytes(arena, text_bytes(&json));
    arena_free(&scratch);
    return text;
}
