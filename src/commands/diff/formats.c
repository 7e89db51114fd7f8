// What `cuwhy diff` writes for programs: JSON, SARIF and the short format.
#include "commands/diff/changes.h"
#include "report/comparison.h"
#include "report/json.h"
#include "report/sarif.h"
#include "report/short.h"

static json_t *line_json(const SourcePlace *line)
{
    json_t *object = json_with_place(json_object(), line->place);
    json_object_set_new(object, "source", json_text(line->source));
    return object;
}

static json_t *lines_json(SourcePlaceList lines)
{
    json_t *array = json_array();
    EACH (const SourcePlace, line, lines)
        json_array_append_new(array, line_json(line));
    return array;
}

static json_t *eliminated_json(const Comparison *comparison)
{
    json_t *array = json_array();
    EACH (const SourcePlace, line, comparison->work.lines)
        json_array_append_new(array, json_with_place(json_object(), line->place));
    return array;
}

static json_t *work_json(const Comparison *comparison)
{
    const LostWork *work = &comparison->work;
    if (!comparison_moves_work(comparison))
        return json_null();
    return json_pack("{sf so so s{so so}}", "share", work->share, "evidence", json_text(work->evidence), "lines",
                     lines_json(work->lines), "edit", "before", lines_json(work->edits[0]), "after",
                     lines_json(work->edits[1]));
}

static json_t *side_json(Arena *arena, const Comparison *comparison, int side)
{
    const KernelEntry *entry = comparison->entries[side];
    if (!entry)
        return json_null();
    json_t *object = json_pack("{so so ss}", "mangled_name", json_text(entry->mangled_name), "origin",
                               json_text(entry->origin), "arch", arch_name(arena, entry->cubin->arch));
    if (comparison->diagnoses[side]) {
        json_t *diagnosis = diagnosis_json(comparison->diagnoses[side]);
        json_object_update(object, diagnosis);
        json_decref(diagnosis);
    }
    return object;
}

static json_t *memory_json(const Comparison *comparison)
{
    json_t *array = json_array();
    EACH (const MemoryCount, count, comparison->memory)
        json_array_append_new(array,
                              json_pack("{ss sI sI sI}", "what", count->what, "bytes", (json_int_t)count->bytes,
                                        "before", (json_int_t)count->counts[0], "after", (json_int_t)count->counts[1]));
    return array;
}

static json_t *findings_json(const Finding *const *findings, uint32_t count)
{
    json_t *array = json_array();
    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(array, finding_json(findings[i]));
    return array;
}

static json_t *line_side_json(const LineChange *line, int side)
{
    json_t *object = line_json(&line->lines[side]);
    json_object_set_new(object, "instructions", json_integer(line->instructions[side]));
    return object;
}

static json_t *changed_lines_json(const Comparison *comparison)
{
    json_t *array = json_array();
    EACH (const LineChange, line, comparison->lines)
        json_array_append_new(array, json_pack("{so so sI sb}", "before", line_side_json(line, 0), "after",
                                               line_side_json(line, 1), "changed", (json_int_t)line->changed, "edited",
                                               line->is_edited));
    return array;
}

static json_t *sass_json(const Comparison *comparison)
{
    json_t *array = json_array();
    EACH (const SassRow, row, comparison->sass)
        json_array_append_new(
            array, json_pack("{ss# sI so so}", "sign", &row->sign, 1, "offset", (json_int_t)row->offset, "line",
                             row->line ? json_integer(row->line) : json_null(), "text", json_text(row->text)));
    return array;
}

static json_t *change_json(Arena *arena, const Change *change)
{
    const Comparison *comparison = change->comparison;
    json_t *object = json_pack("{ss}", "verdict", verdict_name(comparison->verdict));
    json_object_set_new(object, "eliminated", eliminated_json(comparison));
    json_object_set_new(object, "work", work_json(comparison));
    json_object_set_new(object, "before", side_json(arena, comparison, 0));
    json_object_set_new(object, "after", side_json(arena, comparison, 1));
    json_object_set_new(object, "reasons", json_texts(comparison->reasons));
    json_object_set_new(object, "regressions", json_texts(change->regressions));
    json_object_set_new(object, "memory", memory_json(comparison));
    json_object_set_new(object, "gained", findings_json(comparison->gained.items, comparison->gained.count));
    json_object_set_new(object, "lost", findings_json(comparison->lost.items, comparison->lost.count));
    json_object_set_new(object, "hidden", findings_json(comparison->hidden.items, comparison->hidden.count));
    json_object_set_new(object, "lines", changed_lines_json(comparison));
    json_object_set_new(object, "sass", sass_json(comparison));
    return object;
}

void diff_write_json(Text *out, const DiffReport *report)
{
    static const Basis basis[] = {DIAGNOSIS_BASIS, {"memory", "read"}, {"changed", "read"}, {"offset", "read"}, {0}};
    json_t *kernels = json_array();
    EACH (const Change, change, report->changes)
        json_array_append_new(kernels, change_json(out->arena, change));
    json_write(out, json_report("diff", &report->report, kernels, basis));
}

static void add_work(Arena *arena, Sarif *sarif, const Change *change)
{
    const Comparison *comparison = change->comparison;
    WorkWords words = words_work(arena, comparison);
    SourcePlace edit = comparison_edit(comparison);
    PlaceList lines = {0};
    EACH (const SourcePlace, line, comparison->work.lines)
        PUSH(arena, lines, line->place);
    sarif_add_result(
        sarif, &(SarifResult){.rule = verdict_name(comparison->verdict),
                              .description = "An edit decides whether the compiler keeps the work of other lines.",
                              .severity = SEVERITY_WARNING,
                              .kernel = change->kernel->entry,
                              .place = edit.place,
                              .source = edit.source,
                              .message = arena_format(arena, "%s\nWhy: %s\nShare: %s\nFix: %s", words.message,
                                                      words.why, words.share, words.fix),
                              .related = lines,
                              .relation = "work that only one build has"});
}

static void add_change(Arena *arena, Sarif *sarif, const Change *change)
{
    const Comparison *comparison = change->comparison;
    const KernelEntry *kernel = change->kernel->entry;
    if (comparison_moves_work(comparison))
        add_work(arena, sarif, change);
    EACH (const char *, phrase, change->worsened)
        sarif_add_regression(sarif, kernel, comparison->diagnoses[1]->place, *phrase);
    EACH (const Finding *const, finding, comparison->gained)
        sarif_add_finding(sarif, kernel, *finding);
    EACH (const char *, gap, change->kernel->gaps)
        sarif_add_gap(sarif, kernel, *gap);
    EACH (const char *, remark, comparison->remarks)
        sarif_add_gap(sarif, kernel, *remark);
}

void diff_write_sarif(Text *out, const DiffReport *report)
{
    Sarif *sarif = sarif_new(out->arena);
    EACH (const Change, change, report->worst_first)
        add_change(out->arena, sarif, change);
    sarif_add_omissions(sarif, &report->report);
    sarif_write(out, sarif);
}

void diff_print_short(Printer *printer, const DiffReport *report)
{
    Arena *arena = printer->text.arena;
    EACH (const Change, change, report->worst_first) {
        const Comparison *comparison = change->comparison;
        About about = short_about(change->kernel->entry);
        Place place = comparison->diagnoses[1] ? comparison->diagnoses[1]->place : (Place){0};
        if (comparison_moves_work(comparison)) {
            WorkWords words = words_work(arena, comparison);
            short_line(printer, about, comparison_edit(comparison).place, SEVERITY_WARNING,
                       verdict_name(comparison->verdict),
                       arena_format(arena, "%s: %s comes or goes with it", words.message, words.share));
        }
        short_regressions(printer, about, place, change->worsened);
        EACH (const Finding *const, finding, comparison->gained)
            short_finding(printer, about, *finding);
        short_gaps(printer, about, place, change->kernel->gaps);
    }
    short_omissions(printer, &report->report);
}
