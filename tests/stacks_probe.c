// Takes the place of the driver and the injected library for tests/test_places.py. Each probe_call is a driver call;
// at exit the sites and ranges are written to the log that PROBE_LOG names.
#include <pthread.h>
#include <stdio.h>

#include "base/file.h"
#include "inject/log.h"
#include "inject/stacks.h"

#define EXPORTED __attribute__((visibility("default"), noinline))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena arena;
static EventLog kept = {.program = "probe"};

bool log_is_open(void)
{
    return true;
}

uint64_t log_now(void)
{
    static _Atomic uint64_t ticks;
    return ++ticks;
}

uint32_t log_add_site(const CallSite *site)
{
    CallSite copy = *site;
    copy.python.items = arena_copy(&arena, site->python.items, site->python.count * sizeof(StackFrame));
    if (!kept.sites.count)
        PUSH(&arena, kept.sites, (CallSite){.call = ""});
    PUSH(&arena, kept.sites, copy);
    return kept.sites.count - 1;
}

uint32_t log_name(const char *name)
{
    pthread_mutex_lock(&lock);
    return printf("range %s", name) > 0;
}

void log_range(uint32_t name, uint64_t start, uint64_t end)
{
    printf(" %s\n", name && start < end ? "ended" : "is empty");
    pthread_mutex_unlock(&lock);
}

EXPORTED uint32_t probe_call(void)
{
    volatile uint32_t site = stacks_site("cuMemcpyDtoH", 1);
    return site;
}

__attribute__((destructor)) static void write_log(void)
{
    Error error;
    ranges_end_all();
    if (getenv("PROBE_LOG"))
        file_write(getenv("PROBE_LOG"), events_encode(&arena, &kept), &error);
}
