// The program's threads only add records to a buffer. Whoever writes swaps it for another, and compresses it.
#include "inject/log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/map.h"
#include "gpu/cupti.h"
#include "inject/python.h"

enum {
    FIRST_STRETCH_EVENTS = 1000000,
    STRETCH_EVENTS = 20000,
    GAP_SHARE = 6,         // a gap skips this fraction of all the events so far
    MOST_EVENTS = 2000000, // the later stretches reach this after some billions
    READY_BYTES = 3 << 20, // of each buffer: what launches without a pause bring between two writes
    MOST_WAITING_BYTES = 8 << 20,
    MOST_SITE_BYTES = 24 << 20,
    MOST_LIST_BYTES = 8 << 20, // of each other list
    MOST_ITEMS = 1 << 16,
    LONGEST_NAME = 256,
    MOST_LATE_RECORDS = 1 << 18,
    RECENT_ITEMS = 512,
};

// What CUPTI adds to a call that gives the GPU work, as bench/watch_cost.py measures it on a slow host. To find it anew
// would take launches of our own in the program's context.
enum { UNMEASURED_NS = 2300 };

#define STILL_OPEN UINT64_MAX

typedef struct LoggedList {
    Map indices;
    uint32_t count;
    size_t bytes;
} LoggedList;

// Each thread's latest answers, which spare it the lock.
typedef struct RecentItem {
    uint64_t key;
    uint32_t index;
} RecentItem;

static _Thread_local RecentItem recent_kernels[RECENT_ITEMS], recent_forms[RECENT_ITEMS];

// CUPTI's thread takes the lock for each record of work. To spin that long costs a launch less than to sleep.
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, writing = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_open, is_in_stretch;
static Arena memory;
static const char *file_path;
static uint64_t opened, window_opens, window_closes;

static EventLog summary;
static Text waiting = {.arena = &memory}, spare = {.arena = &memory};
static LoggedList sites = {.count = 1}, forms = {{.arena = &memory}, .count = 1};
static LoggedList names = {.indices.arena = &memory}, kernels = {.indices.arena = &memory};
static uint64_t kept, written_end, late_records;
static uint64_t stretch_ends = FIRST_STRETCH_EVENTS, gap_ends; // by the events kept, and by those seen

bool log_is_open(void)
{
    return atomic_load_explicit(&is_open, memory_order_acquire);
}

// A forked child may find the lock held for ever, so it must not even try.
static bool enter(void)
{
    return log_is_open() && !pthread_mutex_lock(&lock);
}

static void leave(void)
{
    pthread_mutex_unlock(&lock);
}

uint64_t log_now(void)
{
    uint64_t now = 0;
    if (log_is_open())
        cupti.cuptiGetTimestamp(&now);
    return now;
}

uint32_t log_lane(void)
{
    static atomic_uint lanes;
    static _Thread_local uint32_t lane; // plus one
    if (!lane)
        lane = ++lanes;
    return lane - 1;
}

// Past the limit on a file's size, the system would end the program. It is opened each time, since a program may close
// descriptors that it does not know.
static bool append(Bytes frame)
{
    struct rlimit limit;
    int file = open(file_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    off_t size = lseek(file, 0, SEEK_END);
    bool is_written = !getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)size + frame.size <= limit.rlim_cur &&
                      write(file, frame.data, frame.size) == (ssize_t)frame.size;
    close(file);
    return is_written;
}

static void put_summary(Arena *scratch)
{
    EventLog now = summary;
    now.stretches = (__typeof__(now.stretches)){0};
    EACH (const EventStretch, stretch, summary.stretches)
        if (summary.end && stretch->start <= now.end)
            PUSH(scratch, now.stretches, (EventStretch){MAX(stretch->start, now.start), MIN(stretch->end, now.end)});
    events_put_summary(&waiting, &now);
    written_end = summary.end;
}

// After a write that failed, as on a full disk, the log ends with the one before it.
static void write_waiting(void)
{
    if (!enter())
        return;
    Arena scratch = {0};
    if (waiting.size || summary.end != written_end)
        put_summary(&scratch);
    Text full = waiting;
    waiting = spare;
    waiting.size = 0;
    spare = full;
    leave();
    if (full.size && !append(events_compress(&scratch, text_bytes(&full))))
        is_open = false;
    arena_free(&scratch);
}

void log_write(void)
{
    if (!log_is_open())
        return;
    pthread_mutex_lock(&writing);
    write_waiting();
    pthread_mutex_unlock(&writing);
}

static void stop(void)
{
    is_open = false;
}

void log_close(void)
{
    log_write();
    stop();
}

// A fresh page in the middle of a launch may cost more than the launch.
static void make_ready(Text *buffer)
{
    char *pages = mmap(NULL, READY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (pages != MAP_FAILED)
        *buffer = (Text){&memory, pages, .capacity = READY_BYTES};
}

void log_open(const char *path, uint64_t opens, uint64_t closes)
{
    file_path = arena_string(&memory, path);
    window_opens = opens;
    window_closes = closes;
    summary = (EventLog){(uint32_t)getpid(), arena_string(&memory, program_invocation_short_name),
                         .unmeasured_ns = UNMEASURED_NS};
    PUSH(&memory, summary.stretches, (EventStretch){opens, STILL_OPEN});
    make_ready(&waiting);
    make_ready(&spare);
    text_add(&waiting, EVENTS_MAGIC);
    events_put_name(&waiting, "(other ranges)");
    events_put_kernel(&waiting, (EventKernel){"(unknown)", 0});
    names.count = kernels.count = 1;
    cupti.cuptiGetTimestamp(&opened);
    pthread_atfork(NULL, NULL, stop);
    is_open = is_in_stretch = true;
    log_write();
}

bool log_keeps(uint64_t now)
{
    return now >= window_opens && atomic_load_explicit(&is_in_stretch, memory_order_relaxed);
}

static bool touches_stretch(const Event *event)
{
    for (uint32_t i = summary.stretches.count; i-- && event->start < summary.stretches.items[i].end;)
        if (event->end >= summary.stretches.items[i].start)
            return true;
    return false;
}

// Work comes late, and a graph's in floods. So the stretch in which the room runs out is cut back, and is the last.
static void end_stretches(uint64_t end)
{
    while (summary.stretches.count > 1 && LAST(summary.stretches).start >= end)
        summary.stretches.count--;
    LAST(summary.stretches).end = MIN(LAST(summary.stretches).end, end);
    is_in_stretch = false;
    gap_ends = UINT64_MAX;
}

// The bounds lie past all that has been seen, since work may be told of long after its time.
static void move_on(void)
{
    uint64_t seen = kept + summary.dropped;
    if (is_in_stretch && kept >= stretch_ends) {
        LAST(summary.stretches).end = summary.end;
        gap_ends = seen + seen / GAP_SHARE;
        is_in_stretch = false;
    } else if (!is_in_stretch && seen >= gap_ends) {
        is_in_stretch = true;
        PUSH(&memory, summary.stretches, (EventStretch){summary.end + 1, STILL_OPEN});
        stretch_ends = kept + STRETCH_EVENTS;
    }
}

static void offer(const Event *event, bool is_whole)
{
    if (!enter())
        return;
    if (event->end >= window_opens && event->start < window_closes) {
        if (event->kind < RANGE_NVTX) {
            uint64_t start = MAX(event->start, window_opens);
            summary.start = summary.end ? MIN(summary.start, start) : start;
            summary.end = MAX(summary.end, MIN(event->end, window_closes));
        }
        bool is_kept = is_whole && kept < MOST_EVENTS && touches_stretch(event);
        if (is_kept)
            events_put_event(&waiting, event);
        if (is_kept && ++kept == MOST_EVENTS)
            end_stretches(event->end);
        summary.dropped += !is_kept;
        move_on();
    }
    bool is_full = waiting.size > MOST_WAITING_BYTES;
    leave();
    if (is_full)
        log_write();
}

void log_add(const Event *event)
{
    offer(event, true);
}

void log_skip(uint64_t start, uint64_t end)
{
    offer(&(Event){start, MAX(start, end), .kind = CALL_START}, false);
}

void log_range(uint32_t name, uint64_t start, uint64_t end)
{
    start = MAX(start, opened);
    log_add(
        &(Event){start, MAX(start, end), .lane = log_lane(), .stream = NO_STREAM, .site = name, .kind = RANGE_NVTX});
}

void log_add_hash(uint32_t correlation, uint64_t hash)
{
    if (!enter())
        return;
    if (late_records++ < MOST_LATE_RECORDS)
        events_put_hash(&waiting, correlation, hash);
    leave();
}

void log_add_compilation(uint64_t start, uint64_t end)
{
    if (!enter())
        return;
    if (late_records++ < MOST_LATE_RECORDS)
        events_put_compilation(&waiting, (EventStretch){start, end});
    leave();
}

static uint32_t find_item(const LoggedList *list, uint64_t key)
{
    const uint32_t *index = map_get(&list->indices, &key, sizeof key);
    return index ? *index : 0;
}

static bool has_room(const LoggedList *list, size_t most_bytes)
{
    return list->count < MOST_ITEMS && list->bytes < most_bytes;
}

// Of the record that was just put, from `start` on.
static uint32_t count_item(LoggedList *list, uint64_t key, size_t start)
{
    list->bytes += waiting.size - start;
    if (list->indices.arena)
        *MAP_SLOT(&list->indices, &key, sizeof key, uint32_t) = list->count;
    return list->count++;
}

uint32_t log_add_site(const CallSite *site)
{
    if (!enter())
        return 0;
    uint32_t index = 0;
    size_t start = waiting.size;
    if (has_room(&sites, MOST_SITE_BYTES)) {
        events_put_site(&waiting, site);
        index = count_item(&sites, 0, start);
    }
    leave();
    return index;
}

uint32_t log_name(const char *name)
{
    if (!enter())
        return 0;
    size_t length = strnlen(name, LONGEST_NAME), start = waiting.size;
    uint64_t key = hash_bytes(name, length, 0);
    uint32_t index = find_item(&names, key);
    if (!index && has_room(&names, MOST_LIST_BYTES)) {
        char cut[LONGEST_NAME + 1] = "";
        events_put_name(&waiting, memcpy(cut, name, length));
        index = count_item(&names, key, start);
    }
    leave();
    return index;
}

uint32_t log_kernel(EventKernel kernel)
{
    uint64_t key = key_mix(key_mix(1, (uintptr_t)kernel.mangled_name), kernel.cubin_hash);
    RecentItem *recent = &recent_kernels[key % RECENT_ITEMS];
    if (recent->key == key)
        return recent->index;
    if (!enter())
        return 0;
    uint32_t index = find_item(&kernels, key);
    size_t start = waiting.size;
    if (!index && has_room(&kernels, MOST_LIST_BYTES)) {
        events_put_kernel(&waiting, kernel);
        index = count_item(&kernels, key, start);
    }
    leave();
    *recent = (RecentItem){key, index};
    return index;
}

uint32_t log_form(const LaunchForm *form)
{
    uint64_t key = hash_bytes(&form->geometry, sizeof form->geometry, 0);
    EACH (const PointerArgument, pointer, form->pointers)
        key = key_mix(key_mix(key_mix(key, pointer->offset), pointer->address), pointer->extent);
    RecentItem *recent = &recent_forms[key % RECENT_ITEMS];
    if (recent->key == key)
        return recent->index;
    if (!enter())
        return 0;
    uint32_t index = find_item(&forms, key);
    size_t start = waiting.size;
    if (!index && has_room(&forms, MOST_LIST_BYTES)) {
        events_put_form(&waiting, form);
        index = count_item(&forms, key, start);
    }
    leave();
    *recent = (RecentItem){key, index};
    return index;
}
