#include "inject/journal.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "inject/calls.h"
#include "inject/log.h"
#include "inject/recorder.h"
#include "inject/stacks.h"
#include "inject/tally.h"

enum {
    BUFFER_BYTES = 256 * 1024,
    MOST_BUFFERS = 1024, // beyond these, CUPTI drops records and counts them
};

static const double PERIOD_SECONDS = 0.1;

// However large the trace, writing it takes a fiftieth of the time at most. Unused time is saved up for bursts.
static const double REST_PER_WRITE = 50, SAVED_REST_SECONDS = 5;

static struct {
    pthread_mutex_t lock, quieting;
    char path[4096];
    pid_t process;
    void (*on_window_end)(void);
    int busy; // the file that is locked until the last write
    double next_write, closes;
    bool is_closed, is_exiting;
} journal = {.lock = PTHREAD_MUTEX_INITIALIZER, .quieting = PTHREAD_MUTEX_INITIALIZER};

static atomic_int lent_buffers;

// A trace that cannot be written has no way to say so; cuwhy then reports the process as silent or cut short.
static void write_trace(bool is_complete)
{
    Arena arena = {0};
    Error ignored;
    file_write(journal.path, tally_encode(&arena, is_complete), &ignored);
    arena_free(&arena);
}

static void set_busy(short type)
{
    fcntl(journal.busy, F_SETLK, &(struct flock){.l_type = type});
}

// Process numbers come round again, and repeat across containers.
void journal_open(const char *folder)
{
    journal.process = getpid();
    snprintf(journal.path, sizeof journal.path, "%s/" BUSY_FILE, folder);
    journal.busy = open(journal.path, O_RDONLY | O_CLOEXEC);
    set_busy(F_RDLCK);
    snprintf(journal.path, sizeof journal.path, "%s/%d-%llx" TRACE_SUFFIX, folder, (int)journal.process,
             (unsigned long long)(1e9 * clock_now()));
    write_trace(false);
}

void journal_give_up(const char *problem)
{
    tally_note_problem(problem);
    write_trace(true);
    set_busy(F_UNLCK);
}

static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = lent_buffers < MOST_BUFFERS ? malloc(BUFFER_BYTES) : NULL;
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
    lent_buffers += *buffer != NULL;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)size;
    CUpti_Activity *record = NULL;
    while (used && !cupti.cuptiActivityGetNextRecord(buffer, used, &record))
        recorder_take_activity(record, record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
                                           ? tally_time((const KernelActivity *)record)
                                           : NULL);
    size_t dropped = 0;
    if (!cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped) && dropped)
        tally_note_dropped(dropped);
    lent_buffers -= buffer != NULL;
    free(buffer);
}

static void update(void)
{
    cupti.cuptiActivityFlushAll(0);
    log_write();
    double start = clock_now();
    if (start < journal.next_write || !tally_has_news())
        return;
    write_trace(false);
    journal.next_write = MAX(journal.next_write, start - SAVED_REST_SECONDS) + REST_PER_WRITE * (clock_now() - start);
}

static bool update_if_open(void)
{
    pthread_mutex_lock(&journal.lock);
    bool is_open = !journal.is_closed;
    if (is_open)
        update();
    pthread_mutex_unlock(&journal.lock);
    return is_open;
}

void journal_note_wait(void)
{
    if (tally_take_new_kernel())
        update_if_open();
}

static void flush(bool is_last)
{
    cupti.cuptiActivityFlushAll(0);
    if (is_last)
        cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void journal_flush(bool is_last)
{
    pthread_mutex_lock(&journal.lock);
    if (!journal.is_closed)
        flush(is_last);
    pthread_mutex_unlock(&journal.lock);
}

// Whether it was still open.
static bool close_journal(void)
{
    pthread_mutex_lock(&journal.lock);
    bool was_open = !journal.is_closed;
    journal.is_closed = true;
    if (was_open) {
        flush(true);
        tally_stop();
        write_trace(true);
        ranges_end_all();
        log_close();
    }
    pthread_mutex_unlock(&journal.lock);
    return was_open;
}

// The program must not end, and take the driver with it, while the window is being closed.
static void close_at_exit(void)
{
    if (getpid() != journal.process) // a forked child inherits this handler, but not the GPU
        return;
    close_journal();
    pthread_mutex_lock(&journal.quieting);
    journal.is_exiting = true;
    pthread_mutex_unlock(&journal.quieting);
}

static void close_window(void)
{
    calls_are_own = true;
    if (!close_journal())
        return;
    journal.on_window_end();
    set_busy(F_UNLCK);
    pthread_mutex_lock(&journal.quieting);
    if (!journal.is_exiting) {
        calls_ignore_all();
        cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
        recorder_stop();
    }
    pthread_mutex_unlock(&journal.quieting);
}

static void *keep_updating(void *unused)
{
    do {
        double left = journal.closes ? journal.closes - clock_now() : PERIOD_SECONDS;
        if (left <= 0)
            close_window();
        else
            nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * MIN(left, PERIOD_SECONDS))}, NULL);
    } while (update_if_open());
    return unused;
}

static void open_log(uint64_t opens, uint64_t closes)
{
    char path[sizeof journal.path + sizeof EVENTS_SUFFIX];
    snprintf(path, sizeof path, "%.*s" EVENTS_SUFFIX, (int)(strlen(journal.path) - strlen(TRACE_SUFFIX)), journal.path);
    log_open(path, opens, closes);
}

static bool set_window(const WatchRequest *request, Error *error)
{
    uint64_t now = 0;
    if (!cupti_check(cupti.cuptiGetTimestamp(&now), "tell the time", error))
        return false;
    double start = clock_now();
    uint64_t opens = now + (uint64_t)(1e9 * MAX(request->opens - start, 0));
    uint64_t closes = request->closes ? now + (uint64_t)(1e9 * MAX(request->closes - start, 0)) : UINT64_MAX;
    if (request->opens || request->closes)
        tally_set_window(opens, closes);
    if (request->logs_events)
        open_log(request->opens > start ? opens : 0, closes);
    journal.closes = request->closes;
    return true;
}

bool journal_start(const WatchRequest *request, void (*on_window_end)(void), Error *error)
{
    journal.on_window_end = on_window_end;
    if (!cupti_check(cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer), "collect GPU times", error) ||
        !cupti_check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), "time kernels", error) ||
        !set_window(request, error))
        return false;
    atexit(close_at_exit);
    pthread_t thread;
    return thread_start_deaf(&thread, keep_updating, NULL, error) && !pthread_detach(thread);
}
