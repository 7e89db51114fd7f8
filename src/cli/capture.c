// cuwhy capture: save one launch, and see whether it replays.
#include "binary/names.h"
#include "cli/output.h"
#include "cli/restart.h"
#include "experiment/child.h"
#include "experiment/record.h"
#include "gpu/replay.h"

#define SAVED "saved "

enum { MOST_LISTED = 8, REPLAY_SECONDS = 120 };

static const char *size_words(Arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return arena_format(arena, "%u byte%s", (unsigned)bytes, plural(bytes));
    unsigned unit = 0;
    double amount = (double)bytes / 1024;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    return arena_format(arena, "%.1f %s", amount, units[unit]);
}

static void print_geometry(Printer *printer, const Capture *capture)
{
    const uint32_t *grid = capture->grid, *block = capture->block, *cluster = capture->cluster;
    print(printer, STYLE_PLAIN, "  %ux%ux%u blocks of %ux%ux%u threads", grid[0], grid[1], grid[2], block[0], block[1],
          block[2]);
    if (cluster[0])
        print(printer, STYLE_PLAIN, ", in clusters of %ux%ux%u", cluster[0], cluster[1], cluster[2]);
    if (capture->shared_bytes)
        print(printer, STYLE_PLAIN, ", %u bytes of dynamic shared memory", capture->shared_bytes);
    print(printer, STYLE_PLAIN, "%s, on %s (sm_%u)\n", capture->is_cooperative ? ", cooperative" : "",
          capture->device_name, capture->sm);
}

static void print_count(Printer *printer, uint32_t count, const char *noun)
{
    if (count)
        print(printer, STYLE_PLAIN, ", %u %s%s", count, noun, plural(count));
}

static void print_totals(Printer *printer, Arena *arena, const Capture *capture)
{
    uint64_t bytes = 0;
    uint32_t surfaces = 0;
    EACH (const CapturedRange, range, capture->ranges)
        bytes += range->before.size;
    EACH (const CapturedTexture, texture, capture->textures)
        surfaces += texture->is_surface;
    print(printer, STYLE_PLAIN, "  %s in %u range%s", size_words(arena, bytes), capture->ranges.count,
          plural(capture->ranges.count));
    print_count(printer, capture->globals.count, "global");
    print_count(printer, capture->textures.count - surfaces, "texture");
    print_count(printer, surfaces, "surface");
    print(printer, STYLE_PLAIN, "\n");
}

static int compare_sizes(const void *left, const void *right)
{
    const CapturedRange *a = left, *b = right;
    return a->before.size != b->before.size ? COMPARE(b->before.size, a->before.size) : strcmp(a->name, b->name);
}

static void print_largest_ranges(Printer *printer, Arena *arena, const Capture *capture)
{
    static const char *const kinds[] = {
        [RANGE_DEVICE] = "device", [RANGE_PINNED] = "pinned", [RANGE_MANAGED] = "managed"};
    LIST(CapturedRange) ranges = {0};
    EACH (const CapturedRange, range, capture->ranges)
        PUSH(arena, ranges, *range);
    SORT(ranges, compare_sizes);
    for (uint32_t i = 0; i < MIN(ranges.count, MOST_LISTED); i++)
        print(printer, STYLE_PLAIN, "  %12s  %-8s %s\n", size_words(arena, ranges.items[i].before.size),
              kinds[ranges.items[i].kind], ranges.items[i].name);
    if (ranges.count > MOST_LISTED)
        print(printer, STYLE_FAINT, "    and %u more\n", ranges.count - MOST_LISTED);
}

static uint64_t expected_hash(const Capture *capture, uint32_t output)
{
    if (output < capture->ranges.count)
        return capture->ranges.items[output].hash_after;
    output -= capture->ranges.count;
    return output < capture->globals.count ? capture->globals.items[output].hash_after
                                           : capture->arrays.items[output - capture->globals.count].hash_after;
}

// In a child: writes the name of the first output that differs from the program's, or nothing.
static bool find_difference(void *context, Text *out, Error *error)
{
    const Capture *capture = context;
    ReplayBuild build = {capture->cubin, capture->mangled_name, .shared_bytes = capture->shared_bytes};
    memcpy(build.grid, capture->grid, sizeof build.grid);
    memcpy(build.block, capture->block, sizeof build.block);
    Replay *replay = replay_open(capture, error);
    ReplayKernel *kernel = replay ? replay_load(replay, &build, error) : NULL;
    bool ok = kernel && replay_restore(replay, kernel, error) && replay_launch(replay, kernel, error) &&
              replay_wait(replay, error);
    for (uint32_t i = 0; ok && !out->size && i < replay_output_count(replay); i++) {
        Arena scratch = {0};
        ReplayOutput output;
        ok = replay_output(replay, kernel, i, &scratch, &output, error);
        if (ok && capture_hash(output.after) != expected_hash(capture, i))
            text_add(out, output.name);
        arena_free(&scratch);
    }
    return ok;
}

static bool print_replay(Printer *printer, Arena *arena, Capture *capture, Error *error)
{
    Bytes difference;
    if (!child_run(arena, find_difference, capture, REPLAY_SECONDS, &difference, error))
        return fail_in(error, "the launch was saved, but its replay failed");
    if (!difference.size)
        print(printer, STYLE_GOOD, "A replay reproduces the program's results bit for bit.\n");
    else
        print_wrapped(
            printer, STYLE_WARNING,
            arena_format(
                arena,
                "A replay's result differs from the program's in %s. The kernel may race, add floats with atomics, "
                "read a clock, or use something that was not saved.",
                (const char *)difference.data));
    return true;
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
    print(&printer, STYLE_STRONG, "Saved launch %llu of %s to %s\n", (unsigned long long)recording->index,
          name_demangle(arena, capture->mangled_name), settings->output);
    print_geometry(&printer, capture);
    print_totals(&printer, arena, capture);
    print_largest_ranges(&printer, arena, capture);
    bool has_replayed = print_replay(&printer, arena, capture, &error);
    if (!has_replayed)
        restart_with_note(
            settings, arena_format(arena, SAVED "%llu %d", (unsigned long long)recording->index, recording->status));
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
    Recording recording;
    Error error;
    if (!recall(&recording) && !record_launch(settings->arena, &request, &recording, &error))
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
    .groups = GROUP_CAPTURE | GROUP_READ | GROUP_GENERAL,
    .run = run,
};
