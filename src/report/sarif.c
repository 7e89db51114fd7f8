#include "report/sarif.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/map.h"
#include "binary/names.h"
#include "gate/gate.h"
#include "render/finding.h"
#include "render/names.h"
#include "report/json.h"
#include "report/report.h"
#include "report/rule_page.h"

// GitHub refuses a log with more.
enum { MOST_RESULTS = 25000, MOST_LOCATIONS = 1000 };

typedef struct RankedResult {
    json_t *json;
    Severity severity;
    double share;
    uint32_t order;
} RankedResult;

struct Sarif {
    Arena *arena;
    json_t *rules, *notifications;
    LIST(RankedResult) results;
    Map described, fingerprints;
    bool has_failed;
};

Sarif *sarif_new(Arena *arena)
{
    Sarif *sarif = NEW(arena, Sarif);
    *sarif = (Sarif){arena, json_array(), json_array(), .described.arena = arena, .fingerprints.arena = arena};
    return sarif;
}

// In a message, brackets would make a link and braces a placeholder.
static json_t *message_json(Arena *arena, const char *words)
{
    Text text = {.arena = arena};
    for (const char *at = words; *at; at++) {
        if (strchr("[]\\", *at))
            text_add(&text, "\\");
        text_add_bytes(&text, at, 1);
        if (strchr("{}", *at))
            text_add_bytes(&text, at, 1);
    }
    return json_pack("{so}", "text", json_text(text_string(&text)));
}

// Relative to the working folder if the file lies there, which is what code scanning matches with the repository.
static json_t *artifact_json(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path), *name = name_path(real ? real : path);
    Text uri = {.arena = arena};
    text_add(&uri, *name == '/' ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        text_format(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return json_pack("{ss ss*}", "uri", text_string(&uri), "uriBaseId", *name == '/' ? NULL : "%SRCROOT%");
}

static json_t *location_json(Arena *arena, Place place, const char *source)
{
    json_t *snippet = source ? json_pack("{so}", "text", json_text(source)) : NULL;
    json_t *region = json_pack("{sI so*}", "startLine", (json_int_t)MAX(place.line, 1), "snippet", snippet);
    return json_pack("{s{so so}}", "physicalLocation", "artifactLocation", artifact_json(arena, place.file), "region",
                     region);
}

static json_t *main_location_json(Arena *arena, const SarifResult *result)
{
    const KernelEntry *kernel = result->kernel;
    json_t *location =
        result->place.file ? location_json(arena, result->place, result->source)
        : kernel ? json_pack("{s{so}}", "physicalLocation", "artifactLocation", artifact_json(arena, kernel->origin))
                 : json_object();
    if (kernel)
        json_object_set_new(location, "logicalLocations",
                            json_pack("[{so so so ss}]", "name", json_text(kernel->bare_name), "fullyQualifiedName",
                                      json_text(kernel->name), "decoratedName", json_text(kernel->mangled_name), "kind",
                                      "function"));
    return location;
}

static void add_related(Arena *arena, json_t *object, PlaceList places, const char *relation)
{
    json_t *related = json_object_get(object, "relatedLocations");
    EACH (const Place, place, places) {
        if (!place->file || json_array_size(related) + 1 >= MOST_LOCATIONS)
            continue;
        json_t *location = location_json(arena, *place, NULL);
        json_object_set_new(location, "id", json_integer((json_int_t)json_array_size(related) + 1));
        json_object_set_new(location, "message", message_json(arena, relation ? relation : "related"));
        json_array_append_new(related, location);
    }
}

static void describe_rule(Sarif *sarif, const SarifResult *result)
{
    if (!map_add(&sarif->described, result->rule, strlen(result->rule)))
        return;
    const char *summary = result->description ? result->description : result->rule, *help = summary;
    for (const RulePage *page = rule_pages; page < rule_pages + rule_page_count; page++) {
        if (!strcmp(page->rule, result->rule)) {
            summary = rule_page_summary(sarif->arena, page);
            help = page->markdown;
        }
    }
    json_array_append_new(sarif->rules,
                          json_pack("{ss s{ss} s{ss} s{ss ss} s{s[s]}}", "id", result->rule, "shortDescription", "text",
                                    summary, "fullDescription", "text", summary, "help", "text", help, "markdown", help,
                                    "properties", "tags", "performance"));
}

// Results that are alike in all of this are told apart by a number.
static const char *fingerprint_of(Sarif *sarif, const SarifResult *result)
{
    Arena *arena = sarif->arena;
    const KernelEntry *kernel = result->kernel;
    const char *key = arena_format(arena, "%s %s %s %s", kernel ? name_stable(arena, kernel->mangled_name) : "",
                                   kernel ? arch_name(arena, kernel->cubin->arch) : "", result->rule,
                                   fingerprint_line(arena, result->known_by ? result->known_by : result->source));
    uint32_t *count = MAP_SLOT(&sarif->fingerprints, key, strlen(key), uint32_t);
    return arena_format(arena, "%016" PRIx64 ":%u", hash_bytes(key, strlen(key), 0), ++*count);
}

static const char *about(Arena *arena, const KernelEntry *kernel, const char *message)
{
    if (!kernel)
        return message;
    return arena_format(arena, "%s (%s): %s", kernel->short_name, arch_name(arena, kernel->cubin->arch), message);
}

static json_t *add_result(Sarif *sarif, const SarifResult *result)
{
    Arena *arena = sarif->arena;
    describe_rule(sarif, result);
    const char *fingerprint = fingerprint_of(sarif, result); // GitHub reads only the first of its two keys
    json_t *object =
        json_pack("{ss ss so s[o] s[] s{ss ss}}", "ruleId", result->rule, "level", severity_name(result->severity),
                  "message", message_json(arena, about(arena, result->kernel, result->message)), "locations",
                  main_location_json(arena, result), "relatedLocations", "partialFingerprints",
                  "primaryLocationLineHash", fingerprint, "cuwhy/v1", fingerprint);
    add_related(arena, object, result->related, result->relation);
    RankedResult ranked = {object, result->severity, result->share, sarif->results.count};
    PUSH(arena, sarif->results, ranked);
    return object;
}

void sarif_add_result(Sarif *sarif, const SarifResult *result)
{
    add_result(sarif, result);
}

void sarif_add_finding(Sarif *sarif, const KernelEntry *kernel, const Finding *finding)
{
    Text message = {.arena = sarif->arena};
    text_add(&message, finding->message);
    const char *details[][2] = {
        {"Machine code", finding->evidence}, {"Fix", finding->fix}, {"Cost", finding_share(sarif->arena, finding)}};
    for (size_t i = 0; i < COUNT_OF(details); i++)
        if (details[i][1] && *details[i][1])
            text_format(&message, "\n%s: %s", details[i][0], details[i][1]);
    LeadLine lead = finding_lead(finding);
    json_t *object = add_result(sarif, &(SarifResult){.rule = finding->rule,
                                                      .severity = finding->severity,
                                                      .kernel = kernel,
                                                      .place = lead.place,
                                                      .source = lead.source,
                                                      .known_by = finding->source ? finding->source : "",
                                                      .message = message.data,
                                                      .share = finding->share,
                                                      .related = {(Place[]){finding->place}, .count = lead.is_call},
                                                      .relation = "in the library"});
    add_related(sarif->arena, object, lead.callers, "inlined here");
    add_related(sarif->arena, object, finding_other_leads(sarif->arena, finding), "the same cause");
}

static void notify(Sarif *sarif, const char *level, const char *message)
{
    json_array_append_new(sarif->notifications,
                          json_pack("{ss so}", "level", level, "message", message_json(sarif->arena, message)));
}

void sarif_add_gap(Sarif *sarif, const KernelEntry *kernel, const char *message)
{
    notify(sarif, "warning", about(sarif->arena, kernel, message));
}

void sarif_add_omissions(Sarif *sarif, const Report *report)
{
    sarif->has_failed |= report->problems.count > 0;
    EACH (const char *const, problem, report->problems)
        notify(sarif, "error", *problem);
    StringList omissions = omissions_of(sarif->arena, report);
    EACH (const char *, omission, omissions)
        notify(sarif, "warning", arena_format(sarif->arena, "Not analysed: %s", *omission));
}

// A warning that is no finding, such as a regression, ranks first, and such a note last.
static double importance(const RankedResult *result)
{
    return result->severity == SEVERITY_NOTE ? result->share : 2 + (result->share > 0 ? result->share : 1);
}

static int by_importance(const void *left, const void *right)
{
    const RankedResult *a = left, *b = right;
    return importance(a) != importance(b) ? COMPARE(importance(b), importance(a)) : COMPARE(a->order, b->order);
}

static void cut_results(Sarif *sarif)
{
    uint32_t cut[SEVERITY_WARNING + 1] = {0};
    SORT(sarif->results, by_importance);
    for (; sarif->results.count > MOST_RESULTS; sarif->results.count--) {
        cut[LAST(sarif->results).severity]++;
        json_decref(LAST(sarif->results).json);
    }
    notify(sarif, "warning",
           arena_format(sarif->arena,
                        "GitHub accepts %d results, so the least costly were left out: %u warning%s and %u note%s. "
                        "--format json has them all.",
                        MOST_RESULTS, cut[SEVERITY_WARNING], plural(cut[SEVERITY_WARNING]), cut[SEVERITY_NOTE],
                        plural(cut[SEVERITY_NOTE])));
}

void sarif_write(Text *out, Sarif *sarif)
{
    static const char schema[] = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                                 "sarif-schema-2.1.0.json";
    if (sarif->results.count > MOST_RESULTS)
        cut_results(sarif);
    json_t *results = json_array();
    EACH (const RankedResult, result, sarif->results)
        json_array_append_new(results, result->json);
    json_t *driver = json_pack("{ss ss so}", "name", "cuwhy", "version", CUWHY_VERSION, "rules", sarif->rules);
    json_t *invocation = json_pack("{sb so}", "executionSuccessful", !sarif->has_failed, "toolExecutionNotifications",
                                   sarif->notifications);
    json_write(out, json_pack("{ss ss s[{s{so} s[o] so}]}", "$schema", schema, "version", "2.1.0", "runs", "tool",
                              "driver", driver, "invocations", invocation, "results", results));
}

void sarif_add_regression(Sarif *sarif, const KernelEntry *kernel, Place place, const char *phrase)
{
    sarif_add_result(sarif, &(SarifResult){.rule = "resource-regression",
                                           .description = "Occupancy, spills or a known warning are worse than before.",
                                           .severity = SEVERITY_WARNING,
                                           .kernel = kernel,
                                           .place = place,
                                           .message = phrase});
}
