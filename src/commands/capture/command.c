// cuwhy capture: save one launch, and see whether it replays.
#include "binary/short_names.h"
#include "commands/output.h"
#include "commands/subject.h"
#include "render/names.h"
#include "replay/fidelity.h"
#include "replay/record.h"

#define SAVED "saved "

enum { MOST_LISTED = 8 };

static const char *launch_words(Arena *arena, const Capture *capture)
{
    const uint32_t *grid = capture->grid, *block = capture->block, *cluster = capture->cluster;
    Text text = {.arena = arena};
    text_format(&text, "%ux%ux%u blocks of %ux%ux%u threads", grid[0], grid[1], grid[2], block[0], block[1], block[2]);
    if (cluster[0])
        text_format(&text, ", in clusters of %ux%ux%u", cluster[0], cluster[1], cluster[2]);
    if (capture->shared_bytes)
        text_format(&text, ", %u bytes of dynamic shared memory", capture->shared_bytes);
    text_format(&text, "%s, on %s (sm_%u)", capture->is_cooperative ? ", cooperative" : "", capture->device_name,
                capture->sm);
    return text.data;
}

static void add_count(Text *text, uint32_t count, const char *noun)
{
    if (count)
        text_format(text, ", %u %s%s", count, noun, plural(count));
}

static const char *totals_words(Arena *arena, const Capture *capture)
{
    uint64_t bytes = 0;
    uint32_t surfaces = 0;
    EACH (const CapturedRange, range, capture->ranges)
        bytes += range->before.size;
    EACH (const CapturedTexture, texture, capture->textures)
        surfaces += texture->is_surface;
    Text text = {.arena = arena};
    text_format(&text, "%s in %u range%s", bytes_words(arena, bytes), capture->ranges.count,
                plural(capture->ranges.count));
    add_count(&text, capture->globals.count, "global");
    add_count(&text, capture->textures.count - surfaces, "texture");
    add_count(&text, surfaces, "surface");
    return text.data;
}

static int compare_sizes(const void *left, const void *right)
{
    const CapturedRange *a = left, *b = right;
    return a->before.size != b->before.size ? COMPARE(b->before.size, a->before.size) : strcmp(a->name, b->name);
}

static Document *describe(Arena *arena, const Capture *capture, const Recording *recording, const char *path)
{
    static const char *const kinds[] = {
        [MEMORY_DEVICE] = "device", [MEMORY_PINNED] = "pinned", [MEMORY_MANAGED] = "managed"};
    Document *document = document_new(arena, "capture", NULL);
    ItemList *items = &document->opening;
    say_headline(arena, items, STYLE_STRONG, NULL,
                 arena_format(arena, "Saved %s %llu of %s to %s", capture->is_from_graph ? "graph node" : "launch",
                              (unsigned long long)recording->index,
                              short_name_among(arena, capture->mangled_name, recording->launched), path));
    say_headline(arena, items, STYLE_PLAIN, NULL, launch_words(arena, capture));
    say_headline(arena, items, STYLE_PLAIN, NULL, totals_words(arena, capture));
    Table *table = say_table(arena, items, TABLE_PLAIN, NULL, "||");
    table->most_rows = MOST_LISTED;
    LIST(CapturedRange) ranges = {0};
    EACH (const CapturedRange, range, capture->ranges)
        PUSH(arena, ranges, *range);
    SORT(ranges, compare_sizes);
    EACH (const CapturedRange, range, ranges)
        ADD_ROW(arena, table, cell_number(STYLE_PLAIN, 0, bytes_words(arena, range->before.size)),
                cell_text(STYLE_PLAIN, kinds[range->kind]), cell_text(STYLE_PLAIN, range->name));
    return document;
}

static const char *fidelity_words(Arena *arena, const Fidelity *fidelity)
{
    if (fidelity->verdict == FIDELITY_EXACT)
        return "A replay reproduces the program's results bit for bit.";
    if (fidelity->verdict == FIDELITY_UNKNOWN)
        return "No GPU here has the launch's architecture, so it was not replayed.";
    if (fidelity->verdict == FIDELITY_UNCHECKED)
        return UNVERIFIED_GRAPH;
    return arena_format(arena, "A replay's result differs from the program's in %s, %s.", fidelity->output,
                        fidelity->verdict == FIDELITY_VARIES
                            ? "but only as the kernel differs from itself, through a race, atomics or a clock"
                            : "by more than the kernel differs from itself. It uses something that was not saved, so "
                              "bench, cost and fix will refuse this launch");
}

static Status report(const Settings *settings, const Recording *recording)
{
    Arena *arena = settings->arena;
    Error error;
    Capture *capture = capture_read(arena, settings->output, &error);
    if (!capture)
        return output_error(error.message);
    Settings to_stdout = *settings; // -o named the capture
    to_stdout.output = NULL;
    Printer printer = output_printer(&to_stdout);
    Document *document = describe(arena, capture, recording, settings->output);
    Fidelity fidelity;
    bool has_replayed = fidelity_check_apart(arena, capture, &fidelity, &error) ||
                        fail_in(&error, "the launch was saved, but its replay failed");
    if (has_replayed)
        say(arena, &document->summary, fidelity.verdict ? STYLE_WARNING : STYLE_GOOD, NULL,
            fidelity_words(arena, &fidelity));
    else
        restart_with_note(
            settings, arena_format(arena, SAVED "%llu %d", (unsigned long long)recording->index, recording->status));
    output_render(&printer, &to_stdout, document, false);
    Status status = output_write(&to_stdout, &printer.text);
    return has_replayed ? status : output_error(error.message);
}

// After a restart, the file is there already.
static bool recall(Recording *recording)
{
    const char *note = restart_note();
    if (!note || !starts_with(note, SAVED))
        return false;
    char *rest = NULL;
    recording->index = strtoull(note + strlen(SAVED), &rest, 10);
    recording->status = (int)strtol(rest, NULL, 10);
    return true;
}

static Status run(const Settings *settings)
{
    if (!settings->program.count || settings->operands.count)
        return output_error("capture takes only a program, after '--': `cuwhy capture -o FILE -- ./app`");
    if (!settings->output || !strcmp(settings->output, "-"))
        return output_error("capture needs a file to write; name it with -o FILE");
    RecordRequest request = {.program = settings->program,
                             .globs = settings->input.kernel_globs,
                             .has_index = settings->has_index,
                             .index = settings->index,
                             .max_bytes = settings->max_size,
                             .path = settings->output};
    Recording recording = {0};
    Error error;
    if (!output_check_capture(settings, &error) ||
        (!recall(&recording) && !record_launch(settings->arena, &request, &recording, &error)))
        return output_error(error.message);
    Status status = report(settings, &recording);
    if (recording.status)
        return output_error(
            arena_format(settings->arena, "%s ended with status %d", settings->program.items[0], recording.status));
    return status;
}

const Subcommand capture_command = {
    .name = "capture",
    .operands = "-o FILE -- PROGRAM...",
    .question = "Save one launch, to replay without the program",
    .description = "Saves one launch of PROGRAM, with the memory that it reaches, for `cuwhy bench --launch FILE`, and "
                   "replays it once as a check. PROGRAM runs twice, first to find the costliest launch, unless one "
                   "--kernel and an --index are given.",
    .groups = GROUP_CAPTURE | GROUP_KERNEL | GROUP_GENERAL,
    .run = run,
};
