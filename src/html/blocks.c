#include "html/blocks.h"

#include "base/safe.h"
#include "html/pack.h"
#include "report/names.h"

json_t *html_text(const char *string)
{
    if (!string)
        return json_null();
    Arena scratch = {0};
    json_t *text = json_string(safe_lines(&scratch, string));
    arena_free(&scratch);
    return text;
}

json_t *html_tone(Style style)
{
    static const char *const names[] = {
        [STYLE_PLAIN] = "plain", [STYLE_STRONG] = "strong", [STYLE_FAINT] = "faint", [STYLE_WARNING] = "warning",
        [STYLE_NOTE] = "note",   [STYLE_FRAME] = "faint",   [STYLE_GOOD] = "good"};
    return json_string(names[style]);
}

json_t *html_with_place(json_t *object, Place place)
{
    json_object_set_new(object, "file", html_text(place.file ? name_path(place.file) : NULL));
    json_object_set_new(object, "line", json_integer(place.line));
    return object;
}

json_t *cell_text(Style style, const char *text)
{
    return json_pack("{so so}", "tone", html_tone(style), "text", html_text(text ? text : ""));
}

json_t *cell_value(Style style, double value, const char *text)
{
    json_t *cell = cell_text(style, text);
    json_object_set_new(cell, "value", json_real(value));
    return cell;
}

json_t *cell_count(uint64_t count)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%llu", (unsigned long long)count);
    return cell_value(count ? STYLE_PLAIN : STYLE_FAINT, (double)count, digits);
}

json_t *cell_share(Style style, double share, const char *text)
{
    json_t *cell = cell_value(style, share, text);
    json_object_set_new(cell, "bar", json_true());
    return cell;
}

json_t *cell_blank(void)
{
    return cell_text(STYLE_PLAIN, "");
}

json_t *cells_of(json_t *first, ...)
{
    json_t *cells = json_array();
    va_list rest;
    va_start(rest, first);
    for (json_t *cell = first; cell; cell = va_arg(rest, json_t *))
        json_array_append_new(cells, cell);
    va_end(rest);
    return cells;
}

void blocks_say(json_t *blocks, Style style, const char *label, const char *words)
{
    if (words)
        json_array_append_new(blocks, json_pack("{ss so so so}", "kind", "sentence", "tone", html_tone(style), "label",
                                                html_text(label), "words", html_text(words)));
}

void blocks_say_each(json_t *blocks, Style style, const char *label, StringList sentences)
{
    EACH (const char *, sentence, sentences)
        blocks_say(blocks, style, label, *sentence);
}

void blocks_say_details(json_t *blocks, DetailList details)
{
    EACH (const Detail, detail, details)
        blocks_say(blocks, detail->style, detail->label, detail->words);
}

// Takes over the block's own fields, and returns its empty array of rows.
static json_t *add_figure(json_t *blocks, const char *kind, const char *caption, json_t *fields)
{
    json_object_update_new(fields, json_pack("{ss so s[]}", "kind", kind, "caption", html_text(caption), "rows"));
    json_array_append_new(blocks, fields);
    return json_object_get(fields, "rows");
}

json_t *blocks_add_table(json_t *blocks, const char *caption, const char *titles)
{
    return add_figure(blocks, "table", caption, json_pack("{ss}", "titles", titles));
}

json_t *blocks_add_bars(json_t *blocks, const char *caption, const char *first_series, const char *second_series)
{
    return add_figure(blocks, "bars", caption, json_pack("{s[ss]}", "series", first_series, second_series));
}

json_t *bars_add(json_t *bars, Style style, Place place, const char *label, const char *source, json_t *cells)
{
    json_t *row = json_pack("{so so so so}", "tone", html_tone(style), "label", html_text(label), "source",
                            html_text(source), "cells", cells);
    json_array_append_new(bars, html_with_place(row, place));
    return row;
}

json_t *blocks_add_timings(json_t *blocks, const char *caption)
{
    return add_figure(blocks, "timings", caption, json_object());
}

void timings_add(json_t *timings, const char *label, double median_us, const double *times_us, uint32_t count)
{
    json_t *times = json_array();
    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(times, json_real(times_us[i]));
    json_array_append_new(timings,
                          json_pack("{so sf so}", "label", html_text(label), "median", median_us, "times", times));
}

void blocks_add_patch(json_t *blocks, const char *caption, const char *text, Bytes file)
{
    Arena scratch = {0};
    json_array_append_new(blocks, json_pack("{ss so so ss}", "kind", "patch", "caption", html_text(caption), "text",
                                            html_text(text), "base64", pack_base64(&scratch, file)));
    arena_free(&scratch);
}
