#include "report/json.h"

#include <math.h>

#include "base/safe.h"
#include "edits/propose.h"
#include "render/finding.h"
#include "rules/check.h"

enum { SCHEMA = 1 };

json_t *json_text(const char *string)
{
    if (!string)
        return json_null();
    Arena scratch = {0};
    json_t *text = json_string(safe_utf8(&scratch, string));
    arena_free(&scratch);
    return text;
}

json_t *json_texts(StringList strings)
{
    json_t *array = json_array();
    EACH (const char *, string, strings)
        json_array_append_new(array, json_text(*string));
    return array;
}

json_t *json_numbers(const uint32_t *numbers, uint32_t count)
{
    json_t *array = json_array();
    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(numbers[i]));
    return array;
}

json_t *json_positive(double number)
{
    return number > 0 ? json_real(number) : json_null();
}

json_t *json_with_place(json_t *object, Place place)
{
    json_object_set_new(object, "file", json_text(place.file));
    json_object_set_new(object, "line", place.file ? json_integer(place.line) : json_null());
    return object;
}

static json_t *kernel_json(Arena *arena, const KernelReport *kernel, json_t *own_fields)
{
    const KernelEntry *entry = kernel->entry;
    json_t *object = json_object();
    json_object_set_new(object, "name", json_text(entry->name));
    json_object_set_new(object, "short_name", json_text(entry->short_name));
    json_object_set_new(object, "bare_name", json_text(entry->bare_name));
    json_object_set_new(object, "mangled_name", json_text(entry->mangled_name));
    json_object_set_new(object, "arch", json_text(arch_name(arena, entry->cubin->arch)));
    json_object_set_new(object, "origin", json_text(entry->origin));
    json_object_set_new(object, "has_lines", json_boolean(kernel->has_lines));
    json_object_update(object, own_fields);
    json_object_set_new(object, "gaps", json_texts(kernel->gaps));
    json_object_set_new(object, "remarks", json_texts(kernel->remarks));
    return object;
}

// jansson leaves DEL as it is.
static int add_to_text(const char *bytes, size_t size, void *text)
{
    for (const char *del; (del = memchr(bytes, 0x7f, size)); size -= (size_t)(del + 1 - bytes), bytes = del + 1) {
        text_add_bytes(text, bytes, (size_t)(del - bytes));
        text_add(text, "\\u007f");
    }
    text_add_bytes(text, bytes, size);
    return 0;
}

void json_write(Text *out, json_t *root)
{
    // As ASCII, no control of the terminal or of the text's direction is left raw.
    json_dump_callback(root, add_to_text, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    text_add(out, "\n");
    json_decref(root);
}

json_t *json_report(const char *command, const Report *report, json_t *kernels, const Basis *basis)
{
    json_t *root = json_pack("{si ss ss s[] s[] so so so so s{}}", "schema", SCHEMA, "version", CUWHY_VERSION,
                             "command", command, "kernels", "functions", "unread", json_texts(report->unread),
                             "problems", json_texts(report->problems), "skipped", json_texts(report->skipped),
                             "remarks", json_texts(report->remarks), "basis");
    Arena scratch = {0};
    for (; basis->field; basis++)
        json_object_set_new(json_object_get(root, "basis"), basis->field, json_string(basis->origin));
    for (uint32_t i = 0; i < report->kernels.count; i++) {
        const KernelReport *kernel = &report->kernels.items[i];
        json_t *list = json_object_get(root, kernel->entry->is_device_function ? "functions" : "kernels");
        json_array_append_new(list, kernel_json(&scratch, kernel, json_array_get(kernels, i)));
    }
    arena_free(&scratch);
    json_decref(kernels);
    return root;
}

// It has no "kernels", so that no script takes it for a clean report. "error" comes first, and tells such a file.
json_t *json_failure(const char *command, StringList errors)
{
    return json_pack("{so si ss so so}", "error", json_text(errors.count ? errors.items[0] : "the command failed"),
                     "schema", SCHEMA, "version", CUWHY_VERSION, "command", json_text(command), "problems",
                     json_texts(errors));
}

bool json_is_failure(Bytes written)
{
    static const char start[] = "{\n  \"error\": ";
    if (!bytes_start_with(written, start, strlen(start)))
        return false;
    json_t *root = json_loadb((const char *)written.data, written.size, 0, NULL);
    bool is_ours = json_object_get(root, "schema") && json_object_get(root, "problems");
    json_decref(root);
    return is_ours;
}

json_t *places_json(PlaceList places)
{
    json_t *array = json_array();
    EACH (const Place, place, places)
        json_array_append_new(array, json_with_place(json_object(), *place));
    return array;
}

static json_t *fact_json(const Fact *fact)
{
    const double largest_exact = 0x1p53;
    if (fact->text || !isfinite(fact->number))
        return json_text(fact->text);
    bool is_whole = fact->number == trunc(fact->number) && fabs(fact->number) <= largest_exact;
    return is_whole ? json_integer((json_int_t)fact->number) : json_real(fact->number);
}

static json_t *facts_json(FactList facts)
{
    json_t *object = json_object();
    EACH (const Fact, fact, facts)
        json_object_set_new(object, fact->name, fact_json(fact));
    return object;
}

static json_t *reason_json(const char *kind, const char *message)
{
    return json_pack("{ss so}", "kind", kind, "message", json_text(message));
}

static json_t *only_note_json(const Finding *finding)
{
    const char *doubt = finding->doubt ? finding->doubt : finding->first_doubt;
    if (finding->severity != SEVERITY_NOTE)
        return json_null();
    if (finding->is_nominal && !doubt)
        return reason_json("unpriced", "the model cannot tell what the fix would save");
    if (finding->share < WARNING_SHARE && !finding->doubt && !finding->is_nominal)
        return reason_json("small", "the fix would save less than a tenth of the time");
    if (doubt)
        return reason_json("doubt", doubt);
    if (finding->behind)
        return reason_json("behind", "the fix will not show until the kernel's wait is fixed");
    return reason_json("margin", "the saving is too near a tenth of the time for the model to be sure of that much");
}

static json_t *lead_json(LeadLine lead)
{
    json_t *object = json_with_place(json_object(), lead.place);
    json_object_set_new(object, "source", json_text(lead.source));
    return object;
}

json_t *finding_json(const Finding *finding)
{
    json_t *object = json_pack("{ss ss}", "rule", finding->rule, "severity", severity_name(finding->severity));
    json_with_place(object, finding->place);
    json_object_set_new(object, "source", json_text(finding->source));
    json_object_set_new(object, "user_line", lead_json(finding_lead(finding)));
    json_object_set_new(object, "inlined_at", places_json(finding->inlined_at));
    json_object_set_new(object, "other_lines", places_json(finding->other_lines));
    json_object_set_new(object, "function", json_text(finding->function));
    json_object_set_new(object, "offsets", json_numbers(finding->offsets.items, finding->offsets.count));
    json_object_set_new(object, "message", json_text(finding->message));
    json_object_set_new(object, "evidence", json_text(finding->evidence));
    json_object_set_new(object, "why", json_text(finding->why));
    json_object_set_new(object, "fix", json_text(finding->fix));
    json_object_set_new(object, "facts", facts_json(finding->has_moved ? (FactList){0} : finding->facts));
    json_object_set_new(object, "assumptions", facts_json(finding->assumptions));
    json_object_set_new(object, "only_note", only_note_json(finding));
    json_object_set_new(object, "has_edit", json_boolean(edits_may_answer(finding)));
    json_object_set_new(object, "share", json_real(finding->share));
    json_object_set_new(object, "behind", json_text(finding->behind));
    json_object_set_new(object, "share_is_nominal", json_boolean(finding->is_nominal));
    return object;
}

json_t *limit_uses_json(const Limit *limit)
{
    static const char *const units[] = {"issue",   "fp32", "integer", "fp64",    "special",       "tensor",
                                        "texture", "tma",  "l1",      "l2_link", "shared_atomic", "other",
                                        "l2",      "dram", "pcie",    "atomic",  "lock"};
    _Static_assert(COUNT_OF(units) == RESOURCE_COUNT, "one for each Resource, in its order");
    json_t *uses = json_object();
    for (Resource unit = 0; unit < RESOURCE_COUNT; unit++)
        if (limit->uses[unit] > 0)
            json_object_set_new(uses, units[unit], json_real(limit->uses[unit]));
    return uses;
}

json_t *limit_json(const Limit *limit)
{
    if (!limit->kind)
        return json_null();
    return json_pack("{ss so ss so so so so si si so}", "kind", limit_name(limit->kind), "message",
                     json_text(limit->message), "basis", limit->is_measured ? "measured" : "modelled", "gpu",
                     json_text(limit->gpu), "predicted_us", json_positive(limit->predicted_us), "floor_us",
                     json_positive(limit->floor_us), "uses", limit_uses_json(limit), "sms", limit->sms, "busy_sms",
                     limit->busy_sms, "waves", json_positive(limit->waves));
}

static void add_launch(json_t *object, const Diagnosis *diagnosis)
{
    static const char *const origins[] = {
        [BLOCK_ASSUMED] = "assumed", [BLOCK_FROM_BOUNDS] = "launch bounds", [BLOCK_GIVEN] = "given"};
    json_object_set_new(object, "block", json_numbers(diagnosis->block, COUNT_OF(diagnosis->block)));
    json_object_set_new(object, "block_origin", json_string(origins[diagnosis->block_origin]));
    json_object_set_new(object, "dynamic_shared_bytes", json_integer(diagnosis->dynamic_shared_bytes));
    json_object_set_new(object, "limit", limit_json(&diagnosis->limit));
    json_object_set_new(object, "occupancy", json_real(diagnosis->occupancy));
    json_object_set_new(object, "occupancy_limiter", json_text(diagnosis->occupancy_limiter));
}

json_t *diagnosis_json(const Diagnosis *diagnosis)
{
    json_t *object = json_with_place(json_object(), diagnosis->place), *findings = json_array();
    json_object_set_new(object, "registers", json_integer(diagnosis->registers));
    json_object_set_new(object, "stack_bytes", json_integer(diagnosis->stack_bytes));
    json_object_set_new(object, "shared_bytes", json_integer(diagnosis->shared_bytes));
    json_object_set_new(object, "spill_bytes", json_integer(diagnosis->spill_bytes));
    json_object_set_new(object, "instructions", json_integer(diagnosis->instructions));
    json_object_set_new(object, "code_bytes", json_integer(diagnosis->code_bytes));
    json_object_set_new(object, "accesses", json_integer(diagnosis->accesses));
    json_object_set_new(object, "unfollowed_accesses", json_integer(diagnosis->unfollowed_accesses));
    json_object_set_new(object, "undecoded", json_boolean(diagnosis->is_undecoded));
    if (!diagnosis->is_device_function)
        add_launch(object, diagnosis);
    EACH (const Finding, finding, diagnosis->findings)
        json_array_append_new(findings, finding_json(finding));
    json_object_set_new(object, "findings", findings);
    return object;
}
