#include "replay/race.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "gpu/driver.h"
#include "gpu/timing.h"
#include "replay/stage.h"

enum { MOST_LAUNCHES = 7 };

// Shared with the child, so that a crash loses only the launch that it ends.
typedef struct RaceBoard {
    double start, first_launch; // by clock_now
    double deadline;            // the experiment's, put off by the child's start; or 0
    double repeat_deadline;     // set once every build has had its turn
    RaceTime times[];
} RaceBoard;

static bool is_due(const Experiment *experiment, const RaceBoard *board, uint32_t build, uint32_t pass)
{
    const RaceTime *time = &board->times[build];
    bool is_needed = build < MAX(experiment->needed_builds, 1);
    if (*time->failure || time->launches != pass)
        return false;
    if (!time->us)
        return is_needed || !board->deadline || clock_now() < board->deadline;
    bool has_lost = !is_needed && time->us > (pass > 1 ? 1.1 : 2) * board->times[0].us;
    return !has_lost && clock_now() < board->repeat_deadline;
}

static bool time_launch(Stage *stage, Timer *timer, uint32_t build, ReplayKernel **kernel, RaceTime *time, Error *error)
{
    if (!(*kernel || (*kernel = stage_load(stage, build, error))) || !replay_restore(stage->replay, *kernel, error) ||
        !replay_wait(error) || (stage->experiment->method.cache == CACHE_COLD && !timer_flush_cache(timer, error)))
        return false;
    double us = 0;
    stage_enter(stage, build);
    if (!timer_launch(timer, stage->replay, *kernel, &us, error))
        return false;
    stage_leave(stage);
    time->launches++;
    time->us = us > 0 && (!time->us || us < time->us) ? us : time->us;
    return true;
}

static void note_failure(RaceTime *time, const Error *error)
{
    time->us = 0;
    snprintf(time->failure, sizeof time->failure, "%.*s", (int)sizeof time->failure - 1, error->message);
}

// Repeats get as long as the first launches took, and a second at least.
static void limit_repeats(RaceBoard *board)
{
    double now = clock_now(), limit = now + MAX(now - board->first_launch, 1);
    if (!board->repeat_deadline)
        board->repeat_deadline = board->deadline ? MIN(limit, MAX(board->deadline, now + 0.2)) : limit;
}

static bool run_passes(Stage *stage, const void *context, Text *unused, Error *error)
{
    (void)unused;
    const Experiment *experiment = stage->experiment;
    RaceBoard *board = *(RaceBoard *const *)context;
    ReplayKernel **kernels = NEW_ARRAY(stage->arena, ReplayKernel *, experiment->builds.count);
    Timer *timer = timer_open(stage->arena, error);
    if (!timer)
        return false;
    board->first_launch = board->first_launch ? board->first_launch : clock_now();
    board->deadline = experiment->deadline ? experiment->deadline + board->first_launch - board->start : 0;
    for (uint32_t pass = 0; pass < MOST_LAUNCHES; pass++) {
        for (uint32_t build = 0; build < experiment->builds.count && !*board->times[0].failure; build++) {
            if (!is_due(experiment, board, build, pass) ||
                time_launch(stage, timer, build, &kernels[build], &board->times[build], error))
                continue;
            if (*stage->current_build != (int)build || !replay_wait(&(Error){0})) // a refused launch poisons nothing
                return false;
            note_failure(&board->times[build], error);
            stage_leave(stage);
        }
        limit_repeats(board);
    }
    return true;
}

bool race_run(Arena *arena, const Experiment *experiment, Race *race, Error *error)
{
    size_t size = experiment->builds.count * sizeof(RaceTime);
    RaceBoard *board = mmap(NULL, sizeof *board + size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED)
        return fail(error, "cannot share memory with a child process: %s", strerror(errno));
    progress_tell(experiment->progress, "trying %u variant%s", experiment->builds.count,
                  plural(experiment->builds.count));
    board->start = clock_now();
    Bytes unused;
    int failed_build = NO_BUILD;
    bool ok;
    while (!(ok = stage_run(arena, experiment, run_passes, (const void *)&board, &unused, &failed_build, error)) &&
           failed_build != NO_BUILD)
        note_failure(&board->times[failed_build], error);
    *race = (Race){arena_copy(arena, board->times, size), board->first_launch - board->start};
    munmap(board, sizeof *board + size);
    return ok;
}

static int attribute_of(CUdevice device, CUdevice_attribute attribute)
{
    int value = 0;
    return driver.cuDeviceGetAttribute(&value, attribute, device) ? 0 : value;
}

static bool send_sms(void *context, Text *out, Error *error)
{
    CUdevice device = 0;
    if (!driver_start(error))
        return false;
    for (int i = 0; !driver.cuDeviceGet(&device, i); i++) {
        int sm = 10 * attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                 attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
        int sms = attribute_of(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        if ((uint32_t)sm == *(uint32_t *)context)
            text_add_bytes(out, &sms, sizeof sms);
    }
    return true;
}

uint32_t race_count_sms(uint32_t sm)
{
    Arena scratch = {0};
    Bytes sent = {0};
    bool is_sent = child_run(&scratch, send_sms, &sm, 0, &sent, &(Error){0});
    Reader reader = reader_at(is_sent ? sent : (Bytes){0}, 0);
    uint32_t sms = read_u32(&reader);
    arena_free(&scratch);
    return sms;
}
