// The JSON of `cuwhy bench`.
#include <math.h>

#include "commands/bench/bench.h"
#include "report/json.h"

// JSON has no infinity and no NaN.
static json_t *number_json(double number)
{
    return isfinite(number) ? json_real(number) : json_string(isnan(number) ? "nan" : number > 0 ? "inf" : "-inf");
}

static json_t *difference_json(const Difference *difference)
{
    if (!difference->differing)
        return json_null();
    return json_pack("{so ss sI so so sI sI so}", "output", json_text(difference->output), "type",
                     element_name(difference->type), "offset", (json_int_t)difference->offset, "expected",
                     number_json(difference->expected), "actual", number_json(difference->actual), "differing",
                     (json_int_t)difference->differing, "beyond_tolerance", (json_int_t)difference->beyond,
                     "worst_error", number_json(difference->worst_error));
}

static json_t *diff_json(const Comparison *comparison)
{
    if (comparison->failure)
        return json_null();
    json_t *eliminated = json_array();
    EACH (const SourcePlace, line, comparison->work.lines)
        json_array_append_new(eliminated, json_with_place(json_object(), line->place));
    return json_pack("{ss so}", "verdict", verdict_name(comparison->verdict), "eliminated", eliminated);
}

static json_t *counters_json(const Variant *variant)
{
    json_t *array = json_array();
    EACH (const CountedLine, counted, variant->lines) {
        const LineCounters *line = &counted->counters;
        json_t *object = json_pack("{sI sI sI sI sI sI sI so}", "offset", (json_int_t)line->offset, "executed",
                                   (json_int_t)line->executed, "sectors", (json_int_t)line->sectors, "ideal_sectors",
                                   (json_int_t)line->ideal_sectors, "passes", (json_int_t)line->passes, "ideal_passes",
                                   (json_int_t)line->ideal_passes, "samples", (json_int_t)line->samples, "stall",
                                   json_text(line->stall));
        json_array_append_new(array, json_with_place(object, line->place));
    }
    return array;
}

static json_t *check_json(Arena *arena, const Bench *bench, const StrictVerdict *verdict)
{
    if (!verdict->compared && !verdict->unfit)
        return json_null();
    json_t *object =
        json_pack("{sI sb so}", "launches", (json_int_t)verdict->compared, "by_spread",
                  verdict->needs_spread && !verdict->failed, "failed", json_text(strict_check_name(verdict->failed)));
    bool has_place = verdict->failed && verdict->failed != STRICT_CRASH;
    int64_t offset = verdict->failed == STRICT_GUARD ? verdict->guard_offset : (int64_t)verdict->difference.offset;
    json_object_set_new(object, "launch", verdict->failed ? json_integer(verdict->launch + 1) : json_null());
    json_object_set_new(object, "output", json_text(has_place ? verdict->difference.output : NULL));
    json_object_set_new(object, "offset", has_place && !verdict->is_unordered ? json_integer(offset) : json_null());
    json_object_set_new(object, "message", json_text(strict_failure_words(arena, bench->launches, verdict)));
    return object;
}

static json_t *launches_json(const Bench *bench)
{
    json_t *array = json_array();
    for (uint32_t i = 0; bench->checked && i < bench->launches.count; i++) {
        const Capture *capture = bench->launches.items[i];
        const StrictLaunch *checked = &bench->checked[i];
        json_array_append_new(
            array,
            json_pack("{so so so so sI sI sI sI so so}", "index",
                      capture->launch_number ? json_integer((json_int_t)capture->launch_number - 1) : json_null(),
                      "grid", json_numbers(capture->grid, 3), "block", json_numbers(capture->block, 3), "skipped",
                      json_text(*checked->skipped ? checked->skipped : NULL), "runs", (json_int_t)checked->runs,
                      "junk_bytes", (json_int_t)checked->junk_bytes, "guard_bytes", (json_int_t)checked->guard_bytes,
                      "fewer_sms", (json_int_t)checked->fewer_sms, "varying_output",
                      json_text(*checked->varying ? checked->varying : NULL), "spread", number_json(checked->spread)));
    }
    return array;
}

static void add_relation(Arena *arena, json_t *object, const Bench *bench, const Variant *variant)
{
    const Measurement *own = &variant->measurement;
    json_object_set_new(object, "verdict", json_string(pace_name(own->speedup.pace)));
    json_object_set_new(object, "speedup", json_positive(own->speedup.ratio));
    json_object_set_new(object, "speedup_low", json_positive(own->speedup.low));
    json_object_set_new(object, "speedup_high", json_positive(own->speedup.high));
    json_object_set_new(object, "outputs", json_text(output_match_name(own->trial.difference.match)));
    json_object_set_new(object, "difference", difference_json(&own->trial.difference));
    json_object_set_new(object, "check", check_json(arena, bench, &variant->strict));
    json_object_set_new(object, "diff", diff_json(&variant->comparison));
}

static json_t *variant_json(Arena *arena, const Bench *bench, const Variant *variant)
{
    const Measurement *own = &variant->measurement;
    bool is_timed = !own->failure && !variant->is_twin;
    json_t *object =
        json_pack("{so so so so sI so so}", "input", json_text(variant->path), "name", json_text(variant->entry->name),
                  "grid", json_numbers(variant->launch.grid, 3), "block", json_numbers(variant->launch.block, 3),
                  "dynamic_shared_bytes", (json_int_t)variant->launch.shared_bytes, "failure", json_text(own->failure),
                  "us", own->failure ? json_null() : json_real(own->us));
    json_object_set_new(object, "rounds", json_integer(is_timed ? variant->conditions.rounds : 0));
    if (variant != bench->variants.items)
        add_relation(arena, object, bench, variant);
    json_object_set_new(object, "limit", limit_json(&variant->limit));
    json_object_set_new(object, "changed_bytes", json_integer((json_int_t)own->trial.changed_bytes));
    json_object_set_new(object, "copy_us", json_positive(variant_copy_us(variant)));
    json_object_set_new(object, "counters", variant->lines.count ? counters_json(variant) : json_null());
    return object;
}

static json_t *kernel_json(Arena *arena, const Bench *bench)
{
    const Conditions *conditions = &bench->variants.items[0].conditions;
    ElementType type = bench_output_type(bench);
    json_t *variants = json_array();
    EACH (const Variant, variant, bench->variants)
        json_array_append_new(variants, variant_json(arena, bench, variant));
    return json_pack(
        "{so ss ss ss sf so so so so}", "device", json_text(conditions->rounds ? conditions->device_name : NULL),
        "cache", bench->method.cache == CACHE_WARM ? "warm" : "cold", "clock",
        conditions->uses_events ? "events" : "cupti", "type", element_name(type), "tolerance",
        element_tolerance(type, bench->method.tolerance), "copy_gb_per_s", json_positive(conditions->copy_rate / 1000),
        "bus_gb_per_s", json_positive(conditions->pcie_rate / 1000), "checked_launches", launches_json(bench),
        "variants", variants);
}

void bench_write_json(Text *out, const Bench *bench, StringList problems)
{
    static const Basis basis[] = {
        {"us", "measured"},
        {"speedup", "measured"},
        {"speedup_low", "measured"},
        {"speedup_high", "measured"},
        {"difference", "measured"},
        {"check", "measured"},
        {"checked_launches", "measured"},
        {"changed_bytes", "measured"},
        {"counters", "measured"},
        {"copy_gb_per_s", "measured"},
        {"bus_gb_per_s", "measured"},
        {"copy_us", "modelled"},
        LIMIT_BASIS,
        {0},
    };
    const KernelEntry *entry = bench->variants.items[0].entry;
    Report report = {.problems = problems, .remarks = bench_remarks(out->arena, bench)};
    PUSH(out->arena, report.kernels, (KernelReport){.entry = entry, .has_lines = entry->cubin->lines});
    json_write(out, json_report("bench", &report, json_pack("[o]", kernel_json(out->arena, bench)), basis));
}
