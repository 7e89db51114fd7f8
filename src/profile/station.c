#include "profile/station.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/map.h"
#include "gpu/counters.h"
#include "gpu/driver.h"
#include "replay/outputs.h"
#include "replay/statistics.h"

// Launches are repeated up to so often, and for about so long.
enum { MOST_LAUNCHES = 7, ENOUGH_US = 4000 };

// Where a launch changes more than this, L2 cannot hold its data anyway.
enum { LARGEST_ROLLBACK = 64 << 20, PIECE_BYTES = 8 << 20 };

static struct {
    Arena arena;
    Station station;
    Timer *timer;
    ReplayKernel *original;
    Map builds;
    bool knows_changes, has_rollback;
    LIST(Rollback) changes; // of the original, as they were before
} here;

// In pieces, through one pinned buffer: fresh memory for a whole range would cost more than the copy.
static bool note_changes(const CapturedRange *range, uint8_t *piece, uint64_t *bytes, Error *error)
{
    for (size_t at = 0; at < range->before.size && *bytes <= LARGEST_ROLLBACK; at += PIECE_BYTES) {
        Bytes before = {range->before.data + at, MIN(range->before.size - at, PIECE_BYTES)};
        if (!driver_check(driver.cuMemcpyDtoH(piece, range->address + at, before.size), "read the results", error))
            return false;
        uint64_t unused = 0;
        ExtentList extents = outputs_find_changes(&here.arena, before, piece, &unused);
        EACH (const Extent, extent, extents) {
            *bytes += extent->size;
            PUSH(&here.arena, here.changes,
                 (Rollback){range->address + at + extent->offset, {before.data + extent->offset, extent->size}});
        }
    }
    return true;
}

static bool pin_changes(uint64_t bytes, Error *error)
{
    uint8_t *pinned = NULL;
    if (!driver_check(driver.cuMemHostAlloc((void **)&pinned, bytes, 0), "pin memory", error))
        return false;
    EACH (Rollback, rollback, here.changes) {
        rollback->bytes.data = memcpy(pinned, rollback->bytes.data, rollback->bytes.size);
        pinned += rollback->bytes.size;
    }
    return true;
}

static bool find_changes(const Station *station, Error *error)
{
    uint64_t bytes = 0;
    void *piece = NULL;
    if (!driver_check(driver.cuMemHostAlloc(&piece, PIECE_BYTES, 0), "pin memory", error))
        return false;
    EACH (const CapturedRange, range, station->capture->ranges)
        if (!note_changes(range, piece, &bytes, error))
            return false;
    here.knows_changes = true;
    here.has_rollback = bytes <= LARGEST_ROLLBACK;
    return !here.has_rollback || !bytes || pin_changes(bytes, error);
}

// Restoring all memory evicts the kernel's data. So a launch brings it back in, and only what that changed is undone.
static bool warm_cache(const Station *station, Error *error)
{
    double unused = 0;
    if (!replay_restore(station->replay, here.original, error) ||
        !timer_launch(here.timer, station->replay, here.original, &unused, error) ||
        (!here.knows_changes && !find_changes(station, error)))
        return false;
    if (!here.has_rollback)
        return replay_restore(station->replay, here.original, error);
    EACH (const Rollback, rollback, here.changes)
        if (!rollback_apply(rollback, error))
            return false;
    return replay_restore_others(station->replay, here.original, error);
}

bool station_prepare(const Station *station, Error *error)
{
    return replay_restore(station->replay, station->kernel, error) &&
           (station->is_cold ? timer_flush_cache(here.timer, error) : warm_cache(station, error));
}

static bool median_time(const Station *station, double *us, Error *error)
{
    double times[MOST_LAUNCHES], total = 0;
    uint32_t count = 0;
    for (int tries = 0; tries < MOST_LAUNCHES && total < ENOUGH_US; tries++) {
        if (!station_prepare(station, error) ||
            !timer_launch(here.timer, station->replay, station->kernel, &times[count], error))
            return false;
        total += times[count];
        count += times[count] > 0; // on a busy GPU, CUPTI now and then loses a record
    }
    *us = count ? median_of(times, count) : 0;
    return count || fail(error, "CUPTI gave no time for the launch; close any other profiler");
}

static bool reply_with(Text *reply, double value)
{
    text_add_bytes(reply, &value, sizeof value);
    return true;
}

bool station_time(const Station *station, Bytes request, Text *reply, Error *error)
{
    (void)request;
    double us = 0;
    return median_time(station, &us, error) && reply_with(reply, us);
}

bool station_calibrate(const Station *station, Bytes request, Text *reply, Error *error)
{
    // Filling L2 takes some tens of microseconds, which a longer launch hardly notices.
    const double long_us = 2000, alike = 1.04;
    double program_us = 0, cold = 0, warm = 0;
    memcpy(&program_us, request.data, sizeof program_us);
    Station it = *station;
    it.is_cold = true;
    if (!median_time(&it, &cold, error))
        return false;
    if (cold > long_us || cold < alike * program_us)
        return reply_with(reply, -cold);
    it.is_cold = false;
    if (!median_time(&it, &warm, error))
        return false;
    // Warm can be the slower, where undoing the launch's changes fills much of L2.
    bool is_cold_closer = program_us > 0 && fabs(log(cold / program_us)) < fabs(log(warm / program_us));
    return reply_with(reply, is_cold_closer ? -cold : warm);
}

bool station_halve(const Station *station, Bytes request, Text *reply, Error *error)
{
    (void)request;
    double all = 0, some = 0, part = 0;
    if (!median_time(station, &all, error) || !sms_confine(&part, error))
        return false;
    bool is_timed = median_time(station, &some, error);
    return sms_release(error) && is_timed && reply_with(reply, 1 + (some / all - 1) / (1 / part - 1));
}

bool station_send(int socket, Bytes bytes)
{
    for (size_t at = 0; at < bytes.size;) {
        ssize_t sent = send(socket, bytes.data + at, bytes.size - at, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        at += (size_t)MAX(sent, 0);
    }
    return true;
}

// Ends the process once the rig has gone.
static Bytes receive(size_t size)
{
    uint8_t *data = NEW_ARRAY(&here.arena, uint8_t, size + 1);
    for (size_t at = 0; at < size;) {
        ssize_t got = read(STATION_SOCKET, data + at, size - at);
        if (got <= 0) {
            counters_release();
            _exit(0);
        }
        at += (size_t)got;
    }
    return (Bytes){data, size};
}

static bool open_capture(const char *path, Error *error)
{
    Station *station = &here.station;
    return (station->capture = capture_read(&here.arena, path, error)) &&
           (station->replay = replay_open(station->capture, error)) && (here.timer = timer_open(&here.arena, error));
}

static bool load_build(const JobOrder *order, const Bytes parts[ORDER_PARTS], Error *error)
{
    ReplayBuild build = {parts[PART_CUBIN], (const char *)parts[PART_NAME].data, .shared_bytes = order->shared_bytes};
    memcpy(build.grid, order->grid, sizeof build.grid);
    memcpy(build.block, order->block, sizeof build.block);
    const uint64_t key[] = {hash_bytes(build.cubin.data, build.cubin.size, build.shared_bytes),
                            hash_bytes(build.grid, sizeof build.grid, 0),
                            hash_bytes(build.block, sizeof build.block, 0)};
    MapEntry *entry = map_entry(&here.builds, key, sizeof key);
    here.station.kernel = entry->value = entry->value ? entry->value : replay_load(here.station.replay, &build, error);
    here.original = here.original ? here.original : here.station.kernel;
    return here.station.kernel;
}

static void serve_one(void)
{
    JobOrder order;
    memcpy(&order, receive(sizeof order).data, sizeof order);
    Bytes parts[ORDER_PARTS];
    for (int part = 0; part < ORDER_PARTS; part++)
        parts[part] = receive(order.sizes[part]);
    RigJob *job = (RigJob *)((intptr_t)station_prepare + order.job); // NOLINT(performance-no-int-to-ptr)
    Text reply = {.arena = &here.arena};
    Error error = {""}, ignored;
    here.station.is_cold = order.is_cold;
    JobReport report = {0};
    report.is_done = (here.timer || open_capture((const char *)parts[PART_PATH].data, &error)) &&
                     load_build(&order, parts, &error) &&
                     (!order.job || job(&here.station, parts[PART_REQUEST], &reply, &error));
    report.is_fit = here.original && (report.is_done || replay_wait(&ignored));
    Bytes said = report.is_done ? text_bytes(&reply) : string_bytes(error.message);
    report.size = said.size;
    station_send(STATION_SOCKET, (Bytes){(const uint8_t *)&report, sizeof report});
    station_send(STATION_SOCKET, said);
}

void station_serve(void)
{
    const char *wish = getenv(STATION_VARIABLE);
    if (!wish)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    here.station.arena = here.builds.arena = &here.arena;
    Error later; // the first job meets it again
    if (driver_start(&later) && !strcmp(wish, "counters"))
        counters_warm_up();
    for (;;)
        serve_one();
}
