// A checkup for the terminal.
#include "report/doctor.h"

enum { HEALTH_COLUMN = 20, FACT_COLUMN = 30, USE_COLUMN = 12, MOST_TOOL_LINES = 8 };

static Style health_style(Health health)
{
    return health == HEALTH_OK ? STYLE_GOOD : health_is_bad(health) ? STYLE_WARNING : STYLE_FAINT;
}

static void print_fact(Printer *printer, const char *fact)
{
    if (!fact)
        return;
    bool is_first = printer->column < FACT_COLUMN;
    print_to_column(printer, FACT_COLUMN);
    print(printer, STYLE_PLAIN, "%s%s", is_first ? "" : ", ", fact);
}

static const char *what_was_tried(const Checkup *checkup, CheckupPart part)
{
    if (checkup->parts[part].health == HEALTH_UNTESTED)
        return NULL;
    if (part == PART_COMPILING)
        return arena_format(checkup->arena, "a tiny kernel, for %s", arch_name(checkup->arena, checkup->arch));
    return part == PART_LAUNCHING ? "that kernel" : part == PART_COUNTERS ? "the hardware's, on that kernel" : NULL;
}

static void print_gpus(Printer *printer, const Checkup *checkup)
{
    EACH (const FoundGpu, gpu, checkup->gpus) {
        if (gpu > checkup->gpus.items)
            print(printer, STYLE_PLAIN, "\n");
        print_fact(printer, arena_format(checkup->arena, "%s, %s, %d multiprocessors", gpu->name,
                                         arch_name(checkup->arena, gpu->arch), gpu->multiprocessors));
    }
}

static void print_part(Printer *printer, const Checkup *checkup, CheckupPart part)
{
    const PartState *state = &checkup->parts[part];
    print(printer, STYLE_PLAIN, "  %s", part_name(part));
    print_to_column(printer, HEALTH_COLUMN);
    print(printer, health_style(state->health), "%s", health_word(state->health));
    print_fact(printer, state->version);
    if (part == PART_DRIVER && checkup->driver_cuda)
        print_fact(printer, arena_format(checkup->arena, "CUDA %s", driver_cuda_words(checkup)));
    print_fact(printer, state->path);
    print_fact(printer, what_was_tried(checkup, part));
    if (part == PART_GPU)
        print_gpus(printer, checkup);
    print(printer, STYLE_PLAIN, "\n");
}

static void print_use(Printer *printer, const Checkup *checkup, const Use *use)
{
    Health health = use_health(checkup, use);
    print(printer, health_style(health), "  %s",
          health == HEALTH_OK     ? "yes"
          : health_is_bad(health) ? "no"
                                  : "untested");
    print_to_column(printer, USE_COLUMN);
    print(printer, STYLE_PLAIN, "%s", use->words);
    StringList lacks = use_lacks(checkup, use, part_name);
    for (uint32_t i = 0; i < lacks.count; i++)
        print(printer, STYLE_FAINT, "%s%s%s", i ? ", " : " (needs: ", lacks.items[i], i + 1 < lacks.count ? "" : ")");
    print(printer, STYLE_PLAIN, "\n");
}

// The first line is ours, and any others are a tool's.
static void print_problem(Printer *printer, const char *problem)
{
    const char *line = strchrnul(problem, '\n');
    print_wrapped(printer, STYLE_PLAIN, arena_copy(printer->text.arena, problem, (size_t)(line - problem)));
    for (int count = 0; *(line += strspn(line, "\n")) && count < MOST_TOOL_LINES; count++) {
        int size = (int)strcspn(line, "\n");
        print(printer, STYLE_FAINT, "    | %.*s\n", size, line);
        line += size;
    }
}

static void print_advice(Printer *printer, const Checkup *checkup, CheckupPart part)
{
    print(printer, STYLE_WARNING, "\n%s: ", part_name(part));
    print_problem(printer, checkup->parts[part].problem);
    StringList sentences = part_advice(checkup, part);
    EACH (const char *, sentence, sentences) {
        print(printer, STYLE_PLAIN, "  - ");
        print_wrapped(printer, STYLE_PLAIN, *sentence);
    }
}

void doctor_print(Printer *printer, const Checkup *checkup)
{
    print(printer, STYLE_STRONG, "cuwhy %s", CUWHY_VERSION);
    print(printer, STYLE_PLAIN, "%s%s\n", checkup->own_path ? ", " : "", checkup->own_path ? checkup->own_path : "");
    for (CheckupPart part = 0; part < PART_COUNT; part++) {
        if (part == PART_NVCC || part == PART_DRIVER)
            print(printer, STYLE_STRONG, "\n%s:\n", part == PART_NVCC ? "To read code" : "To measure it");
        print_part(printer, checkup, part);
    }
    print(printer, STYLE_STRONG, "\nWhat works:\n");
    for (const Use *use = use_table; use->key; use++)
        print_use(printer, checkup, use);
    for (CheckupPart part = 0; part < PART_COUNT; part++)
        if (health_is_bad(checkup->parts[part].health))
            print_advice(printer, checkup, part);
}
