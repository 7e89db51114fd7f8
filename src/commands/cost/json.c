// The JSON of `cuwhy cost`.
#include "report/json.h"
#include "commands/cost/cost.h"

static const char *const probe_keys[PROBE_COUNT] = {
    [PROBE_WITHOUT] = "without", [PROBE_WITHOUT_CONTROL] = "without_control",
    [PROBE_TWICE] = "twice",     [PROBE_TWICE_CONTROL] = "twice_control",
    [PROBE_DELETED] = "deleted",
};

static const char *const method_names[] = {
    [COST_REFUSED] = NULL, [COST_REMOVAL] = "removal", [COST_DOUBLING] = "doubling", [COST_BOTH] = "both"};

static json_t *figure_json(bool is_known, double figure)
{
    return is_known ? json_real(figure) : json_null();
}

static json_t *span_json(LineSpan span)
{
    json_t *object = json_with_place(json_object(), (Place){span.file, span.first});
    json_object_set_new(object, "last_line", json_integer(span.last));
    return object;
}

static json_t *build_json(const ProbeResult *probe)
{
    return json_pack("{so so so so}", "instructions", probe->is_built ? json_integer(probe->instructions) : json_null(),
                     "registers", probe->is_built ? json_integer(probe->registers) : json_null(), "us",
                     figure_json(probe->us > 0, probe->us), "failure", json_text(probe->failure));
}

static void add_figures(json_t *object, const Costing *costing, const LineCost *line)
{
    bool is_timed = cost_is_timed(costing, line);
    double deleted_share = 0;
    bool has_deleted = cost_deleted_share(costing, line, &deleted_share);
    json_object_set_new(object, "without_us", figure_json(is_timed, line->without_us));
    json_object_set_new(object, "deleted_us", figure_json(has_deleted, line->probes[PROBE_DELETED].us));
    json_object_set_new(object, "share", figure_json(is_timed, line->share));
    json_object_set_new(object, "share_low", figure_json(is_timed, line->share_low));
    json_object_set_new(object, "share_high", figure_json(is_timed, line->share_high));
    json_object_set_new(object, "deleted_share", figure_json(has_deleted, deleted_share));
}

static json_t *line_json(Arena *arena, const Costing *costing, const LineCost *line)
{
    json_t *object = span_json(line->span), *vanishing = json_array(), *builds = json_object();
    EACH (const LineSpan, span, line->vanishing)
        json_array_append_new(vanishing, span_json(*span));
    for (Probe probe = 0; probe < PROBE_COUNT; probe++)
        if (line->probes[probe].is_built || line->probes[probe].failure)
            json_object_set_new(builds, probe_keys[probe], build_json(&line->probes[probe]));
    json_object_set_new(object, "message", json_text(cost_sentence(arena, costing, line)));
    json_object_set_new(object, "instructions", json_integer(line->instructions));
    json_object_set_new(object, "method", json_text(method_names[cost_method(line)]));
    json_object_set_new(object, "refusal", json_text(line->refusal));
    add_figures(object, costing, line);
    json_object_set_new(object, "vanishing", vanishing);
    json_object_set_new(object, "builds", builds);
    json_object_set_new(object, "remarks", json_texts(line->remarks));
    return object;
}

static json_t *kernel_json(Arena *arena, const Costing *costing)
{
    const Conditions *conditions = &costing->conditions;
    bool is_timed = costing->original.us > 0;
    const char *cache = costing->method.cache == CACHE_WARM ? "warm" : "cold";
    const char *clock = conditions->uses_events ? "events" : "cupti";
    json_t *lines = json_array();
    EACH (const LineCost, line, costing->lines)
        json_array_append_new(lines, line_json(arena, costing, line));
    return json_pack("{so so so sI sI sI so so}", "device", json_text(is_timed ? conditions->device_name : NULL),
                     "cache", json_text(is_timed ? cache : NULL), "clock", json_text(is_timed ? clock : NULL), "rounds",
                     (json_int_t)conditions->rounds, "instructions", (json_int_t)costing->original.instructions,
                     "registers", (json_int_t)costing->original.registers, "original_us",
                     figure_json(is_timed, costing->original.us), "lines", lines);
}

void cost_write_json(Text *out, const CostReport *report, StringList problems)
{
    static const Basis basis[] = {
        {"instructions", "read"},    {"registers", "read"},      {"vanishing", "read"},         {"us", "measured"},
        {"original_us", "measured"}, {"without_us", "measured"}, {"deleted_us", "measured"},    {"share", "measured"},
        {"share_low", "measured"},   {"share_high", "measured"}, {"deleted_share", "measured"}, {0},
    };
    Report whole = {.problems = problems, .remarks = cost_remarks(out->arena, report)};
    json_t *kernels = json_array();
    EACH (const Costing, costing, report->kernels) {
        PUSH(out->arena, whole.kernels, (KernelReport){.entry = costing->entry, .has_lines = true});
        json_array_append_new(kernels, kernel_json(out->arena, costing));
    }
    json_write(out, json_report("cost", &whole, kernels, basis));
}
