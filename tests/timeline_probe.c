// usage: cuwhy run -- timeline_probe STEPS [NAME]
// Leaves the log of a made-up training loop, with 25 events a step whose times vary. With NAME, a second process of
// that name follows, which has all that is awkward to draw.
#include "base/file.h"
#include "unit/log_builder.h"

enum { LINE_START = 1, LINE_WEIGHTS, LINE_BATCH, LINE_LAYER, LINE_SAVE, LINE_LOSS, LINE_GRAPH };
enum { NAME_STEP = 1, NAME_FORWARD, NAME_ODD };
enum { US = 1000, MS = 1000 * US };

static uint64_t about(uint64_t ns)
{
    static uint64_t draws;
    draws++;
    return ns + hash_bytes(&draws, sizeof draws, 0) % (ns / 4);
}

static void add_range(LogBuilder *b, uint32_t name, uint64_t start, uint64_t end)
{
    PUSH(b->arena, b->log.events, (Event){start, end, .site = name, .kind = RANGE_NVTX, .stream = NO_STREAM});
}

static void upload(LogBuilder *b, uint32_t line, uint64_t bytes)
{
    log_copy(b, line,
             (Event){.flags = EVENT_BLOCKS, .to_residence = IN_DEVICE, .from_residence = IN_PAGEABLE, .bytes = bytes});
}

static void step(LogBuilder *b)
{
    uint64_t start = b->now;
    upload(b, LINE_BATCH, 2 << 20);
    uint64_t forward = b->now;
    for (uint32_t layer = 0; layer < 9; layer++) {
        b->own_ns = (uint32_t)about(2 * US);
        log_launch(b, LINE_LAYER, 1 + layer % 3, about(layer % 3 ? 6 * US : 40 * US));
        log_host(b, about(4 * US));
    }
    add_range(b, NAME_FORWARD, forward, b->now);
    b->stream = 2;
    log_copy(b, LINE_SAVE, (Event){.to_residence = IN_PINNED, .from_residence = IN_DEVICE, .bytes = 1 << 20});
    b->stream = 0;
    log_wait(b, LINE_LOSS);
    log_host(b, about(150 * US));
    add_range(b, NAME_STEP, start, b->now);
}

// Ranges that cross, share a start and take no time, and a graph whose kernels overlap, on a second thread.
static void be_awkward(LogBuilder *b)
{
    uint64_t at = b->now;
    add_range(b, NAME_ODD, at, at + 50 * US);
    add_range(b, NAME_FORWARD, at, at + 20 * US);
    add_range(b, NAME_ODD, at + 10 * US, at + 90 * US);
    add_range(b, NAME_FORWARD, at + 20 * US, at + 20 * US);
    b->thread = 1;
    log_work(b, LINE_GRAPH, "cuGraphLaunch", (Event){.kernel = 1}, CALL_GRAPH, 30 * US, false);
    Event node = b->log.events.items[b->log.events.count - 2];
    for (int i = 0; i < 2; i++) {
        node.start += US;
        node.end += US;
        PUSH(b->arena, b->log.events, node);
    }
    b->thread = 0;
    log_host(b, 100 * US);
}

static bool save(LogBuilder *b, const char *odd_name)
{
    static const char *const kernels[] = {"", "_Z6matmulPf", "_Z4biasPf", "_Z4reluPf"};
    static const char *const names[] = {"", "step", "forward"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        b->log.kernels.items[i].mangled_name = kernels[i];
    for (size_t i = 0; i <= COUNT_OF(names); i++)
        PUSH(b->arena, b->log.names, i < COUNT_OF(names) ? names[i] : odd_name);
    for (uint32_t line = 1; line < LOG_LINES; line++) {
        b->log.sites.items[line].call = b->places[line].call;
        PUSH(b->arena, b->log.sites.items[line].python, (StackFrame){"train.py", .function = "main", .line = line});
    }
    b->log.end = MAX(b->now, log_device_free(b));
    uint64_t start = b->log.stretches.count ? b->log.end - MS : b->log.start;
    PUSH(b->arena, b->log.stretches, (EventStretch){start, b->log.end});
    const char *path = arena_format(b->arena, "%s/%u" EVENTS_SUFFIX, getenv("CUWHY_TRACE_FOLDER"), b->log.process);
    Error error;
    return file_write(path, events_encode(b->arena, &b->log), &error);
}

static bool train(Arena *arena, long steps)
{
    LogBuilder b = log_begin(arena);
    b.log.program = "train";
    log_call(&b, LINE_START, "cuInit", (Event){.kind = CALL_START, .stream = NO_STREAM}, 200 * MS, 0);
    upload(&b, LINE_WEIGHTS, 1 << 20);
    log_host(&b, 100 * MS);
    for (long i = 0; i < steps; i++)
        step(&b);
    return save(&b, "");
}

// It keeps its first events and its last millisecond.
static bool help(Arena *arena, const char *name)
{
    LogBuilder b = log_begin(arena);
    b.log.process = 2;
    b.log.program = name;
    b.log.start = b.now = 302 * MS;
    be_awkward(&b);
    PUSH(arena, b.log.stretches, (EventStretch){b.log.start, b.now});
    b.log.dropped = 1000;
    log_host(&b, 20 * MS);
    step(&b);
    return save(&b, name);
}

int main(int count, char **words)
{
    Arena arena = {0};
    bool worked = count > 1 && train(&arena, strtol(words[1], NULL, 10)) && (count < 3 || help(&arena, words[2]));
    arena_free(&arena);
    return !worked;
}
