// NVTX's ranges. Each copy of NVTX in the program loads this library, because NVTX_INJECTION64_PATH names it, and lets
// it fill in a table of functions. That may be long before the driver starts. The few types are those of NVTX's ABI.
#include <pthread.h>
#include <stdatomic.h>
#include <wchar.h>

#include "base/map.h"
#include "inject/log.h"
#include "inject/python.h"
#include "inject/stacks.h"

enum { MOST_NAMES = 16384, MOST_OPEN = 1024, LONGEST_NAME = 200 };
enum { NAME_OF_NONE, NAME_OF_REST, FIRST_NAME };
enum { MESSAGE_ASCII = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };

// Ranges that NVIDIA's libraries put around their own functions say nothing of the program's parts.
static const char *const LIBRARY_DOMAINS[] = {"CCCL",  "CUB",   "NCCL",     "cuBLAS",
                                              "cuDNN", "cuFFT", "cuSOLVER", "cuSPARSE"};
#define LIBRARY_DOMAIN UINTPTR_MAX

typedef struct NvtxAttributes {
    uint16_t version, size;
    uint32_t category, color_type, color, payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
} NvtxAttributes;

typedef void (*NvtxFunction)(void);

typedef struct NvtxCallbacks {
    size_t size;
    int (*get_table)(int module, NvtxFunction ***table, unsigned *count);
} NvtxCallbacks;

typedef struct OpenRange {
    uint64_t owner; // the thread that pushed it, or the number that it was started with
    uintptr_t domain;
    uint64_t start; // 0 before the log opens
    uint32_t name;
} OpenRange;

static const char *names[MOST_NAMES] = {"(unnamed)", "(other ranges)"};
static _Atomic uint32_t name_count = FIRST_NAME;
static _Thread_local int depth, lost; // pushes that are open, and the latest of them that found no room

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // for all that follows, and to add a name
static Arena memory;
static Map numbers = {.arena = &memory};
static OpenRange open_ranges[MOST_OPEN];
static uint32_t open_count;
static uint64_t last_id;

static void enter(void)
{
    pthread_mutex_lock(&lock);
}

static void leave(void)
{
    pthread_mutex_unlock(&lock);
}

static uint32_t name_of(const char *text)
{
    size_t size = text ? strnlen(text, LONGEST_NAME) : 0;
    if (!size)
        return NAME_OF_NONE;
    enter();
    const uint32_t *known = map_get(&numbers, text, size);
    uint32_t name = known ? *known : name_count < MOST_NAMES ? name_count : NAME_OF_REST;
    if (name == name_count) {
        *MAP_SLOT(&numbers, text, size, uint32_t) = name;
        names[name] = arena_copy(&memory, text, size);
        name_count++;
    }
    leave();
    return name;
}

static uint32_t name_of_wide(const wchar_t *wide)
{
    Arena scratch = {0};
    Text text = {.arena = &scratch};
    for (; wide && *wide && text.size < LONGEST_NAME; wide++)
        character_add(&text, (uint32_t)*wide);
    uint32_t name = name_of(text.data);
    arena_free(&scratch);
    return name;
}

static uint32_t name_in(const NvtxAttributes *attributes)
{
    int type = attributes && attributes->size >= sizeof *attributes ? attributes->message_type : 0;
    if (type == MESSAGE_REGISTERED)
        return (uintptr_t)attributes->message < name_count ? (uint32_t)(uintptr_t)attributes->message : NAME_OF_NONE;
    return type == MESSAGE_ASCII  ? name_of(attributes->message)
           : type == MESSAGE_WIDE ? name_of_wide(attributes->message)
                                  : NAME_OF_NONE;
}

// Gives the owner, which is a new number if it was 0; or 0 if there is no room. The numbers are odd, as no thread is.
static uint64_t begin(uint64_t owner, uintptr_t domain, uint32_t name)
{
    uint64_t now = log_now();
    enter();
    owner = open_count == MOST_OPEN ? 0 : owner ? owner : 2 * ++last_id + 1;
    if (owner)
        open_ranges[open_count++] = (OpenRange){owner, domain, now, name};
    leave();
    return owner;
}

static void report(OpenRange range)
{
    if (log_is_open())
        log_range(log_name(names[range.name]), range.start, log_now());
}

static bool finish(uint64_t owner, uintptr_t domain)
{
    enter();
    uint32_t at = open_count;
    while (at && (open_ranges[at - 1].owner != owner || open_ranges[at - 1].domain != domain))
        at--;
    OpenRange range = at ? open_ranges[at - 1] : (OpenRange){0};
    if (at)
        memmove(&open_ranges[at - 1], &open_ranges[at], (open_count-- - at) * sizeof range);
    leave();
    if (at)
        report(range);
    return at;
}

static int push(uintptr_t domain, uint32_t name)
{
    lost += lost || !begin((uintptr_t)&depth, domain, name);
    return depth++;
}

static int pop_in(uintptr_t domain)
{
    if (domain == LIBRARY_DOMAIN)
        return 0;
    if (lost)
        lost--;
    else if (!finish((uintptr_t)&depth, domain))
        return -1;
    return --depth;
}

static int push_in(uintptr_t domain, const NvtxAttributes *attributes)
{
    return domain == LIBRARY_DOMAIN ? 0 : push(domain, name_in(attributes));
}

static uint64_t start_in(uintptr_t domain, const NvtxAttributes *attributes)
{
    return domain == LIBRARY_DOMAIN ? 0 : begin(0, 0, name_in(attributes));
}

static uintptr_t domain_named(uint32_t name)
{
    for (size_t i = 0; i < COUNT_OF(LIBRARY_DOMAINS); i++)
        if (!strcasecmp(names[name], LIBRARY_DOMAINS[i]))
            return LIBRARY_DOMAIN;
    return name + 1;
}

// clang-format off
static int push_full(const NvtxAttributes *attributes) { return push_in(0, attributes); }
static int push_ascii(const char *text) { return push(0, name_of(text)); }
static int push_wide(const wchar_t *text) { return push(0, name_of_wide(text)); }
static int pop(void) { return pop_in(0); }
static uint64_t start_full(const NvtxAttributes *attributes) { return start_in(0, attributes); }
static uint64_t start_ascii(const char *text) { return begin(0, 0, name_of(text)); }
static uint64_t start_wide(const wchar_t *text) { return begin(0, 0, name_of_wide(text)); }
static void end(uint64_t id) { finish(id, 0); }
static void end_in(uintptr_t domain, uint64_t id) { (void)domain, finish(id, 0); }
static uintptr_t register_ascii(uintptr_t domain, const char *text) { return (void)domain, name_of(text); }
static uintptr_t register_wide(uintptr_t domain, const wchar_t *text) { return (void)domain, name_of_wide(text); }
static uintptr_t domain_ascii(const char *text) { return domain_named(name_of(text)); }
static uintptr_t domain_wide(const wchar_t *text) { return domain_named(name_of_wide(text)); }
// clang-format on

enum { CALLBACKS_TABLE = 1, CORE = 1, DOMAINS = 5 };
#define ENTRY(module, index, function)                                                                                 \
    {                                                                                                                  \
        module, index, (NvtxFunction)(function)                                                                        \
    }

// NVTX makes the others do nothing.
static const struct {
    int module;
    unsigned index;
    NvtxFunction function;
} ENTRIES[] = {
    ENTRY(CORE, 4, start_full),         ENTRY(CORE, 5, start_ascii),
    ENTRY(CORE, 6, start_wide),         ENTRY(CORE, 7, end),
    ENTRY(CORE, 8, push_full),          ENTRY(CORE, 9, push_ascii),
    ENTRY(CORE, 10, push_wide),         ENTRY(CORE, 11, pop),
    ENTRY(DOMAINS, 2, start_in),        ENTRY(DOMAINS, 3, end_in),
    ENTRY(DOMAINS, 4, push_in),         ENTRY(DOMAINS, 5, pop_in),
    ENTRY(DOMAINS, 10, register_ascii), ENTRY(DOMAINS, 11, register_wide),
    ENTRY(DOMAINS, 12, domain_ascii),   ENTRY(DOMAINS, 13, domain_wide),
};

static void guard_forks(void)
{
    pthread_atfork(enter, leave, leave);
}

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const NvtxCallbacks *callbacks = get_export(CALLBACKS_TABLE);
    if (!callbacks || !getenv(TRACE_FOLDER_VARIABLE))
        return 0;
    pthread_once(&once, guard_forks);
    for (size_t i = 0; i < COUNT_OF(ENTRIES); i++) {
        NvtxFunction **table = NULL;
        unsigned count = 0;
        if (callbacks->get_table(ENTRIES[i].module, &table, &count) && ENTRIES[i].index < count &&
            table[ENTRIES[i].index])
            *table[ENTRIES[i].index] = ENTRIES[i].function;
    }
    return 1;
}

void ranges_end_all(void)
{
    enter();
    while (open_count)
        report(open_ranges[--open_count]);
    leave();
}
