// The child is a new process and no fork: it needs a layout of its own where a captured address is taken in this one.
#include "profile/rig.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"

// In seconds: to load a capture; for a launch whose length is unknown; and for any job besides its launches.
static const double OPENING = 120, UNKNOWN_LAUNCH = 10, SLACK = 3;

struct Rig {
    Arena arena;
    bool wants_counters, is_open, is_cold;
    pid_t child; // 0 if none runs
    int socket;
    const char *path;
    ReplayBuild original;
    double deadline, launch_seconds;
};

static bool start_child(Rig *rig, Error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return fail(error, "cannot start a child process: %s", strerror(errno));
    StringList settings = {0};
    PUSH(&rig->arena, settings, rig->wants_counters ? STATION_VARIABLE "=counters" : STATION_VARIABLE "=plain");
    for (char **setting = environ; *setting; setting++)
        PUSH(&rig->arena, settings, *setting);
    PUSH(&rig->arena, settings, NULL);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STATION_SOCKET);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0); // for a kernel's printf
    posix_spawnattr_t attributes; // in a group of its own, so that a Ctrl-C for the user's program spares it
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    process_expect_children();
    int result = posix_spawn(&rig->child, "/proc/self/exe", &files, &attributes, (char *[]){"cuwhy", NULL},
                             (char *const *)settings.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    rig->socket = ends[0];
    if (!result)
        return true;
    close(ends[0]);
    rig->child = 0;
    return fail(error, "cannot start a child process: %s", strerror(result));
}

// The next launch must not share the GPU with a kernel that still runs, so this waits.
static void end_child(Rig *rig)
{
    if (!rig->child)
        return;
    kill(rig->child, SIGKILL);
    while (waitpid(rig->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(rig->socket);
    rig->child = 0;
    rig->is_open = false;
}

Rig *rig_start(bool wants_counters)
{
    Arena arena = {0};
    Rig *rig = NEW(&arena, Rig);
    *rig = (Rig){arena, wants_counters, .is_cold = true, .launch_seconds = UNKNOWN_LAUNCH};
    start_child(rig, &(Error){0}); // else the first job tries again, and says why not
    return rig;
}

// An idle child ends by itself when its socket closes, and nobody need wait for the driver to clear up after it.
void rig_stop(Rig *rig)
{
    if (!rig)
        return;
    if (rig->child)
        close(rig->socket);
    Arena arena = rig->arena;
    arena_free(&arena);
}

void rig_choose(Rig *rig, const char *path, const ReplayBuild *original, double deadline)
{
    rig->path = arena_string(&rig->arena, path);
    rig->original = *original;
    rig->deadline = deadline;
}

static bool receive(Rig *rig, void *into, size_t size, double until, Error *error)
{
    for (size_t at = 0; at < size;) {
        double left = MIN(until, rig->deadline) - clock_now();
        if (left <= 0)
            return fail(error, until < rig->deadline ? "it hung, and was stopped" : "the --budget ran out");
        if (poll(&(struct pollfd){rig->socket, POLLIN, 0}, 1, (int)(1000 * MIN(left, 60)) + 1) <= 0)
            continue;
        ssize_t got = read(rig->socket, (char *)into + at, size - at);
        if (got <= 0)
            return fail(error, "its process died");
        at += (size_t)got;
    }
    return true;
}

static void send_order(const Rig *rig, RigJob *job, const ReplayBuild *build, Bytes request)
{
    const Bytes parts[ORDER_PARTS] = {string_bytes(rig->path), string_bytes(build->mangled_name), build->cubin,
                                      request};
    JobOrder order = {0};
    order.job = job ? (intptr_t)job - (intptr_t)station_prepare : 0;
    order.shared_bytes = build->shared_bytes;
    order.is_cold = rig->is_cold;
    memcpy(order.grid, build->grid, sizeof order.grid);
    memcpy(order.block, build->block, sizeof order.block);
    for (int part = 0; part < ORDER_PARTS; part++)
        order.sizes[part] = parts[part].size;
    station_send(rig->socket, (Bytes){(const uint8_t *)&order, sizeof order}); // a failure shows in the reply
    for (int part = 0; part < ORDER_PARTS; part++)
        station_send(rig->socket, parts[part]);
}

static bool await_reply(Rig *rig, Arena *arena, double seconds, Bytes *reply, Error *error)
{
    double until = clock_now() + seconds;
    JobReport report = {0};
    bool is_whole = receive(rig, &report, sizeof report, until, error);
    uint8_t *said = NEW_ARRAY(arena, uint8_t, (is_whole ? report.size : 0) + 1);
    is_whole = is_whole && receive(rig, said, report.size, until, error);
    if (!is_whole || !report.is_fit)
        end_child(rig);
    *reply = (Bytes){said, report.size};
    return is_whole && (report.is_done || fail(error, "%s", (const char *)said));
}

static bool open_capture(Rig *rig, Error *error)
{
    enum { MOST_TRIES = 2 };
    Bytes unused;
    for (int tries = 0; !rig->is_open && tries < MOST_TRIES; tries++) {
        if (clock_now() >= rig->deadline)
            return fail(error, "the --budget ran out");
        if (!rig->child && !start_child(rig, error))
            return false;
        send_order(rig, NULL, &rig->original, (Bytes){0});
        rig->is_open = await_reply(rig, &rig->arena, OPENING, &unused, error);
    }
    return rig->is_open;
}

bool rig_call(Rig *rig, Arena *arena, RigJob *job, const ReplayBuild *build, Bytes request, double launches,
              Bytes *reply, Error *error)
{
    enum { MARGIN = 4 };
    if (clock_now() >= rig->deadline)
        return fail(error, "the --budget ran out");
    if (!open_capture(rig, error))
        return false;
    send_order(rig, job, build, request);
    return await_reply(rig, arena, SLACK + MARGIN * launches * rig->launch_seconds, reply, error);
}

static bool ask_number(Rig *rig, RigJob *job, const ReplayBuild *build, double given, double *number, Error *error)
{
    enum { LAUNCHES = 4 };
    Bytes reply = {0};
    if (!rig_call(rig, &rig->arena, job, build, (Bytes){(const uint8_t *)&given, sizeof given}, LAUNCHES, &reply,
                  error))
        return false;
    if (reply.size != sizeof *number)
        return fail(error, "its process gave no answer");
    memcpy(number, reply.data, sizeof *number);
    return true;
}

bool rig_calibrate(Rig *rig, double program_us, double *us, bool *is_cold, Error *error)
{
    rig->launch_seconds = program_us > 0 ? program_us / 1e6 : UNKNOWN_LAUNCH;
    if (!ask_number(rig, station_calibrate, &rig->original, program_us, us, error))
        return false;
    rig->is_cold = *is_cold = *us < 0;
    *us = *is_cold ? -*us : *us;
    rig->launch_seconds = *us / 1e6;
    return true;
}

bool rig_time(Rig *rig, const ReplayBuild *build, double *us, Error *error)
{
    return ask_number(rig, station_time, build, 0, us, error);
}

bool rig_halve(Rig *rig, double *ratio, Error *error)
{
    return ask_number(rig, station_halve, &rig->original, 0, ratio, error);
}
