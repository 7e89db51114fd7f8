// The request file is a row of strings, each ended by a zero byte. One walk both reads and writes it.
#include "gpu/request.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/map.h"
#include "base/reader.h"
#include "base/text.h"
#include "binary/globs.h"
#include "binary/names.h"

#define REQUEST_FILE "request"

enum { MOST_CHOSEN = 5 };
static const double CHOSEN_SHARE = 0.8, LEAST_PATIENCE = 2, MOST_PATIENCE = 30;

typedef struct Walk {
    Arena *arena;
    Text *out; // NULL when reading
    Reader reader;
} Walk;

static void walk_string(Walk *walk, const char **string)
{
    const char *text = *string ? *string : "";
    if (walk->out)
        text_add_bytes(walk->out, text, strlen(text) + 1);
    else
        *string = read_string(&walk->reader);
}

static uint64_t walk_number(Walk *walk, uint64_t number)
{
    const char *digits = arena_format(walk->arena, "%" PRIu64, number);
    walk_string(walk, &digits);
    return strtoull(digits, NULL, 10);
}

static double walk_seconds(Walk *walk, double seconds)
{
    return 1e-6 * (double)walk_number(walk, (uint64_t)MIN(1e6 * seconds, 1e18));
}

#define WALK(walk, field) ((field) = walk_number(walk, field))

#define WALK_LIST(walk, list, walk_item)                                                                               \
    do {                                                                                                               \
        WALK(walk, (list).count);                                                                                      \
        if (!(walk)->out) {                                                                                            \
            (list).count = (list).capacity = MIN((list).count, reader_left(&(walk)->reader));                          \
            (list).items = (__typeof__((list).items))arena_alloc((walk)->arena, (list).count, sizeof *(list).items);   \
        }                                                                                                              \
        for (uint32_t i = 0; (list).items && i < (list).count; i++)                                                    \
            walk_item(walk, &(list).items[i]);                                                                         \
    } while (0)

static void walk_target(Walk *walk, CaptureTarget *target)
{
    walk_string(walk, &target->glob);
    walk_string(walk, &target->stable_name);
    walk_string(walk, &target->mangled_name);
    WALK(walk, target->cubin_hash);
    WALK(walk, target->launch.index);
    WALK(walk, target->launch.ns);
    walk_string(walk, &target->path);
    walk_string(walk, &target->answer);
}

static void walk_request(Walk *walk, WatchRequest *request)
{
    request->opens = walk_seconds(walk, request->opens);
    request->closes = walk_seconds(walk, request->closes);
    WALK(walk, request->logs_events);
    WALK(walk, request->gathers);
    WALK(walk, request->takes_all);
    WALK(walk, request->wants_results);
    WALK(walk, request->keeps_others);
    WALK(walk, request->max_bytes);
    WALK_LIST(walk, request->globs, walk_string);
    WALK_LIST(walk, request->targets, walk_target);
}

bool request_store(Arena *arena, const WatchRequest *request, const char *folder, Error *error)
{
    Text out = {.arena = arena};
    WatchRequest copy = *request;
    walk_request(&(Walk){arena, .out = &out}, &copy);
    return file_write(path_join(arena, folder, REQUEST_FILE), text_bytes(&out), error);
}

WatchRequest request_load(Arena *arena, const char *folder)
{
    Walk walk = {.arena = arena};
    WatchRequest request = {0};
    Error absent;
    if (file_read(arena, path_join(arena, folder, REQUEST_FILE), &walk.reader.bytes, &absent))
        walk_request(&walk, &request);
    return walk.reader.failed ? (WatchRequest){0} : request;
}

bool request_matches(const WatchRequest *request, const char *mangled_name)
{
    EACH (const char *, glob, request->globs)
        if (glob_matches_kernel(*glob, mangled_name))
            return true;
    return !request->globs.count;
}

static bool is_given(const char *pattern)
{
    return pattern && *pattern;
}

bool target_names_kernel(const CaptureTarget *target, const char *mangled_name, uint64_t cubin_hash)
{
    Arena scratch = {0};
    bool matches =
        (!target->cubin_hash || target->cubin_hash == cubin_hash) &&
        (!is_given(target->mangled_name) || !strcmp(target->mangled_name, mangled_name)) &&
        (!is_given(target->glob) || glob_matches_kernel(target->glob, mangled_name)) &&
        (!is_given(target->stable_name) || !strcmp(target->stable_name, name_stable(&scratch, mangled_name)));
    arena_free(&scratch);
    return matches;
}

const char *request_other_path(Arena *arena, const char *target_path, uint32_t index)
{
    return arena_format(arena, "%s.other%u", target_path, index);
}

ChosenKernels request_choose(Arena *arena, const WatchRequest *request, TraceKernelList kernels)
{
    ChosenKernels chosen = {0};
    uint64_t total = 0, sum = 0;
    EACH (const TraceKernel, kernel, kernels) {
        if (!request_matches(request, kernel->mangled_name))
            continue;
        PUSH(arena, chosen, kernel);
        total += kernel->total_ns;
    }
    for (uint32_t i = 0, open = 0; i < chosen.count && !request->takes_all; i++) {
        sum += chosen.items[i]->total_ns;
        open += !chosen.items[i]->closed_library;
        if (open == MOST_CHOSEN || (open && (double)sum >= CHOSEN_SHARE * (double)total))
            chosen.count = i + 1;
    }
    return chosen;
}

double request_patience(const WatchRequest *request)
{
    return MIN(MAX(request->closes - request->opens, LEAST_PATIENCE), MOST_PATIENCE);
}

const char *request_stem(Arena *arena, const char *folder, const TraceKernel *kernel)
{
    uint64_t hash = hash_bytes(kernel->mangled_name, strlen(kernel->mangled_name), kernel->cubin_hash);
    return arena_format(arena, "%s/%016" PRIx64, folder, hash);
}

CaptureTarget request_target(Arena *arena, const char *folder, const TraceKernel *kernel, TraceLaunch launch)
{
    const char *stem = request_stem(arena, folder, kernel);
    return (CaptureTarget){.mangled_name = arena_string(arena, kernel->mangled_name),
                           .cubin_hash = kernel->cubin_hash,
                           .launch = launch,
                           .path = arena_format(arena, "%s" CAPTURE_SUFFIX, stem),
                           .answer = arena_format(arena, "%s.answer", stem)};
}
