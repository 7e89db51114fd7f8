// cuwhy doctor: what was found, what therefore works, and how to get the rest.
#include "base/path.h"
#include "commands/doctor/doctor.h"
#include "commands/output.h"
#include "report/json.h"

enum { MOST_TOOL_LINES = 8 };

static Style health_style(Health health)
{
    return health == HEALTH_OK ? STYLE_GOOD : health_is_bad(health) ? STYLE_WARNING : STYLE_FAINT;
}

static const char *what_was_tried(const Environment *environment, Component part)
{
    if (environment->parts[part].health == HEALTH_UNTESTED)
        return NULL;
    if (part == PART_COMPILING)
        return arena_format(environment->arena, "a tiny kernel, for %s",
                            arch_name(environment->arena, environment->arch));
    if (part == PART_COUNTER_TOTALS)
        return "each unit's use, by that kernel";
    return part == PART_LAUNCHING ? "that kernel" : part == PART_COUNTERS ? "the hardware's, on that kernel" : NULL;
}

static void add_fact(Text *facts, const char *fact)
{
    if (fact)
        text_format(facts, "%s%s", facts->size ? ", " : "", fact);
}

static void add_part(const Environment *environment, Table *table, Component part)
{
    Arena *arena = environment->arena;
    const PartState *state = &environment->parts[part];
    Text facts = {.arena = arena};
    add_fact(&facts, state->version);
    if (part == PART_DRIVER && environment->driver_cuda)
        add_fact(&facts, arena_format(arena, "CUDA %s", driver_cuda_words(environment)));
    add_fact(&facts, state->path);
    add_fact(&facts, what_was_tried(environment, part));
    Row *row =
        ADD_ROW(arena, table, cell_text(STYLE_PLAIN, part_name(part)),
                cell_text(health_style(state->health), health_word(state->health)), cell_text(STYLE_PLAIN, facts.data));
    for (uint32_t i = 0; part == PART_GPU && i < environment->gpus.count; i++) {
        const FoundGpu *gpu = &environment->gpus.items[i];
        Cell blank = cell_text(STYLE_PLAIN, NULL);
        row = i ? ADD_ROW(arena, table, blank, blank, blank) : row;
        LAST(row->cells).text =
            arena_format(arena, "%s, %s, %d SMs", gpu->name, arch_name(arena, gpu->arch), gpu->sm_count);
    }
}

static void add_capability(const Environment *environment, Table *table, const Capability *capability)
{
    Health health = capability_health(environment, capability);
    Text words = {.arena = environment->arena};
    text_add(&words, capability->words);
    StringList lacks = capability_lacks(environment, capability, part_name);
    for (uint32_t i = 0; i < lacks.count; i++)
        text_format(&words, "%s%s%s", i ? ", " : " (needs: ", lacks.items[i], i + 1 < lacks.count ? "" : ")");
    ADD_ROW(environment->arena, table,
            cell_text(health_style(health), health == HEALTH_OK     ? "yes"
                                            : health_is_bad(health) ? "no"
                                                                    : "untested"),
            cell_text(STYLE_PLAIN, words.data));
}

// The problem's first line is ours, and any others are a tool's.
static void say_advice(const Environment *environment, ItemList *items, Component part)
{
    Arena *arena = environment->arena;
    char *rest = arena_string(arena, environment->parts[part].problem);
    ItemList *details =
        &say_card(arena, items, STYLE_WARNING, part_name(part), strsep(&rest, "\n"), (Place){0})->card.items;
    while (rest && details->count < MOST_TOOL_LINES)
        say_headline(arena, details, STYLE_FAINT, "its output", strsep(&rest, "\n"));
    say_each(arena, details, STYLE_PLAIN, NULL, part_advice(environment, part));
}

static Document *doctor_describe(const Environment *environment)
{
    Arena *arena = environment->arena;
    Document *document = document_new(arena, "doctor", NULL);
    ItemList *items = &document->opening;
    const char *path = environment->own_path;
    say_headline(arena, items, STYLE_STRONG, NULL,
                 arena_format(arena, "cuwhy " CUWHY_VERSION "%s%s", path ? ", " : "", path ? path : ""));
    Table *table = say_table(arena, items, TABLE_PLAIN, "To read code", "||");
    for (Component part = 0; part < PART_COUNT; part++) {
        table = part == PART_DRIVER ? say_table(arena, items, TABLE_PLAIN, "To measure it", "||") : table;
        add_part(environment, table, part);
    }
    table = say_table(arena, items, TABLE_PLAIN, "What works", "|");
    for (const Capability *capability = capability_table; capability->key; capability++)
        add_capability(environment, table, capability);
    for (Component part = 0; part < PART_COUNT; part++)
        if (health_is_bad(environment->parts[part].health))
            say_advice(environment, items, part);
    return document;
}

static json_t *parts_json(const Environment *environment)
{
    json_t *parts = json_object();
    for (Component part = 0; part < PART_COUNT; part++) {
        const PartState *state = &environment->parts[part];
        json_object_set_new(parts, part_key(part),
                            json_pack("{ss so so so so}", "status", health_word(state->health), "path",
                                      json_text(state->path), "version", json_text(state->version), "problem",
                                      json_text(state->problem), "advice", json_texts(part_advice(environment, part))));
    }
    json_object_set_new(json_object_get(parts, part_key(PART_DRIVER)), "cuda_version",
                        json_text(driver_cuda_words(environment)));
    return parts;
}

static json_t *gpus_json(const Environment *environment)
{
    json_t *gpus = json_array();
    EACH (const FoundGpu, gpu, environment->gpus)
        json_array_append_new(gpus,
                              json_pack("{so ss si}", "name", json_text(gpu->name), "arch",
                                        arch_name(environment->arena, gpu->arch), "multiprocessors", gpu->sm_count));
    return gpus;
}

static json_t *uses_json(const Environment *environment)
{
    json_t *uses = json_object();
    for (const Capability *use = capability_table; use->key; use++) {
        Health health = capability_health(environment, use);
        json_t *works = health == HEALTH_UNTESTED ? json_null() : json_boolean(health == HEALTH_OK);
        json_object_set_new(uses, use->key,
                            json_pack("{ss so so}", "commands", use->words, "works", works, "lacks",
                                      json_texts(capability_lacks(environment, use, part_key))));
    }
    return uses;
}

static void doctor_write_json(Text *out, const Environment *environment)
{
    json_t *root = json_report("doctor", &(Report){0}, json_array(), &(Basis){0});
    json_object_set_new(root, "path", json_text(environment->own_path));
    json_object_set_new(root, "arch", json_text(arch_name(environment->arena, environment->arch)));
    json_object_set_new(root, "parts", parts_json(environment));
    json_object_set_new(root, "gpus", gpus_json(environment));
    json_object_set_new(root, "uses", uses_json(environment));
    json_write(out, root);
}

// cuwhy doctor: what does this machine have, and what is missing?

enum { DEFAULT_SECONDS = 30 };

static Environment environment_run(Arena *arena, const BuildOptions *options, unsigned seconds)
{
    Environment environment = {arena, seconds, path_real(arena, "/proc/self/exe"), .arch = {.sm = DEFAULT_SM}};
    environment_find_gpus(&environment);
    environment_try_tools(&environment, options);
    environment_try_measuring(&environment);
    return environment;
}

static Status run(const Settings *settings)
{
    if (settings->operands.count)
        return output_error("doctor takes no file: it examines this machine; `cuwhy check FILE` examines a kernel");
    unsigned seconds = settings->trial_seconds ? settings->trial_seconds : DEFAULT_SECONDS;
    Environment environment = environment_run(settings->arena, &settings->input.build, seconds);
    Printer printer = output_printer(settings);
    if (settings->format == FORMAT_JSON)
        doctor_write_json(&printer.text, &environment);
    else
        output_render(&printer, settings, doctor_describe(&environment), false);
    return output_write(settings, &printer.text);
}

const Subcommand doctor_command = {
    .name = "doctor",
    .operands = "",
    .question = "What works on this machine, and how do I get what is missing?",
    .description = "Looks for the tools, the driver, the GPUs and CUPTI, and tries them on a tiny kernel, hardware "
                   "counters included. It then says which commands work, and how to get what is missing. The exit "
                   "status is 0 whatever it finds.",
    .groups = GROUP_DOCTOR | GROUP_PLAIN_REPORT | GROUP_GENERAL,
    .run = run,
};
