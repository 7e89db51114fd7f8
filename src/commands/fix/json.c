// The JSON of `cuwhy fix`. There is one patch for the whole file, and every kernel carries it.
#include "report/json.h"
#include "commands/fix/fix.h"

static json_t *with_speedup(json_t *object, Speedup speedup)
{
    json_object_set_new(object, "speedup", json_positive(speedup.ratio));
    json_object_set_new(object, "speedup_low", json_positive(speedup.low));
    json_object_set_new(object, "speedup_high", json_positive(speedup.high));
    return object;
}

static json_t *attempts_json(AttemptList attempts, uint32_t kernel)
{
    json_t *array = json_array();
    EACH (const Attempt, attempt, attempts) {
        const Edit *edit = &attempt->edit;
        if (attempt->kernel != kernel)
            continue;
        json_t *object = json_pack("{so so so ss so so so}", "kind", json_text(edit->kind), "title",
                                   json_text(edit->title), "rule", json_text(edit->rule), "grade",
                                   grade_name(edit->grade), "assumption", json_text(edit->assumption), "flags_added",
                                   json_texts(edit->flags_added), "flags_removed", json_texts(edit->flags_removed));
        json_object_set_new(object, "launch_rule", json_text(edit->launch));
        if (attempt->reason)
            json_object_set_new(object, "reason", json_text(attempt->reason));
        json_array_append_new(array, with_speedup(json_with_place(object, edit->place), attempt->gain));
    }
    return array;
}

static json_t *launch_json(const Launch *launch)
{
    const uint32_t *grid = launch->grid, *block = launch->block;
    return json_pack("{s[iii] s[iii] si}", "grid", grid[0], grid[1], grid[2], "block", block[0], block[1], block[2],
                     "shared_bytes", launch->shared_bytes);
}

static json_t *suggestion_json(const LaunchAdvice *suggestion)
{
    if (!suggestion->edits.count)
        return json_null();
    return with_speedup(json_pack("{so so so}", "launch", launch_json(&suggestion->launch), "edits",
                                  attempts_json(suggestion->edits, 0), "patch",
                                  json_text((const char *)suggestion->patch.data)),
                        suggestion->speedup);
}

static json_t *kernel_json(const Fix *fix, uint32_t kernel, bool is_applied)
{
    json_t *object = json_pack("{so so sb so so}", "patch", json_text((const char *)fix->patch.data), "patch_root",
                               json_text(fix->root), "applied", is_applied, "flags_added", json_texts(fix->flags_added),
                               "flags_removed", json_texts(fix->flags_removed));
    bool is_unchanged = fix->capture && !fix->edits.count;
    with_speedup(object, is_unchanged ? (Speedup){1, 1, 1, PACE_SAME} : fix->speedup);
    json_object_set_new(object, "device", json_text(fix->capture ? fix->conditions.device_name : NULL));
    json_object_set_new(object, "original_us", json_positive(fix->original_us));
    json_object_set_new(object, "patched_us", json_positive(fix->patched_us));
    json_object_set_new(object, "outputs", json_text(output_match_name(fix->difference.match)));
    static const char *const proofs[] = {NULL, "proven", "unproven"};
    json_object_set_new(object, "original_launch", fix->capture ? launch_json(&fix->launch) : json_null());
    json_object_set_new(object, "patched_launch", fix->capture ? launch_json(&fix->patched_launch) : json_null());
    json_object_set_new(object, "end_to_end", json_text(proofs[fix->end_to_end]));
    json_object_set_new(object, "by_hand", suggestion_json(&fix->suggestion));
    json_object_set_new(object, "edits", attempts_json(fix->edits, kernel));
    json_object_set_new(object, "rejects", attempts_json(fix->rejects, kernel));
    return object;
}

void fix_write_json(Text *out, const Fix *fix, bool is_applied, StringList problems)
{
    static const Basis basis[] = {
        {"speedup", "measured"},     {"speedup_low", "measured"}, {"speedup_high", "measured"},
        {"original_us", "measured"}, {"patched_us", "measured"},  {0},
    };
    Report report = {.problems = problems, .remarks = fix->remarks};
    json_t *kernels = json_array();
    for (uint32_t i = 0; i < fix->kernels.count; i++) {
        const KernelEntry *entry = &fix->kernels.items[i];
        PUSH(out->arena, report.kernels, (KernelReport){.entry = entry, .has_lines = entry->cubin->lines});
        json_array_append_new(kernels, kernel_json(fix, i, is_applied));
    }
    json_write(out, json_report("fix", &report, kernels, basis));
}
