// Adds up the traces of many processes.
#include "gpu/trace.h"

#include <inttypes.h>

#include "base/map.h"

uint32_t carveout_preferred(int percent, unsigned cache_config)
{
    static const int of_config[] = {-1, 100, 0, 50}; // none, shared, L1, equal
    if (percent < 0 || percent > 100)
        percent = cache_config < COUNT_OF(of_config) ? of_config[cache_config] : -1;
    return (uint32_t)(percent + 1);
}

bool geometry_equal(const Geometry *a, const Geometry *b)
{
    return !memcmp(a, b, sizeof *a);
}

static bool is_off_device(uint8_t kind)
{
    return kind == MEMORY_PINNED || kind == MEMORY_MANAGED;
}

bool trace_configs_match(const TraceConfig *a, const TraceConfig *b)
{
    if (!geometry_equal(&a->geometry, &b->geometry))
        return false;
    for (size_t i = 0; i < MIN(a->memory_kinds.size, b->memory_kinds.size); i++) {
        uint8_t first = a->memory_kinds.data[i], second = b->memory_kinds.data[i];
        if (first != second && (is_off_device(first) || is_off_device(second)))
            return false;
    }
    return true;
}

static void add_config(Arena *arena, TraceKernel *kernel, const TraceConfig *more)
{
    EACH (TraceConfig, config, kernel->configs) {
        if (!trace_configs_match(config, more))
            continue;
        if (more->launches && (!config->launches || more->shortest_ns < config->shortest_ns))
            config->shortest_ns = more->shortest_ns;
        config->launches += more->launches;
        config->total_ns += more->total_ns;
        if (more->longest_ns > config->longest_ns) {
            config->longest_ns = more->longest_ns;
            config->longest_index = more->longest_index;
        }
        if (!config->arguments.size && more->arguments.size) {
            config->arguments = more->arguments;
            config->memory_kinds = more->memory_kinds;
            config->extents = more->extents;
            config->first_ns = more->first_ns;
        }
        return;
    }
    PUSH(arena, kernel->configs, *more);
}

static void add_kernel(Arena *arena, TraceKernel *sum, const TraceKernel *more)
{
    sum->launches += more->launches;
    sum->timed_launches += more->timed_launches;
    sum->total_ns += more->total_ns;
    if (more->costly.ns > sum->costly.ns)
        sum->costly = more->costly;
    EACH (const TraceConfig, config, more->configs)
        add_config(arena, sum, config);
}

static int compare_configs(const void *left, const void *right)
{
    const TraceConfig *a = left, *b = right;
    return a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns)
                                      : memcmp(&a->geometry, &b->geometry, sizeof a->geometry);
}

static int compare_kernels(const void *left, const void *right)
{
    const TraceKernel *a = left, *b = right;
    int order =
        a->total_ns != b->total_ns ? COMPARE(b->total_ns, a->total_ns) : strcmp(a->mangled_name, b->mangled_name);
    return order ? order : COMPARE(a->cubin_hash, b->cubin_hash);
}

TraceKernelList trace_merge(Arena *arena, TraceKernelList kernels)
{
    TraceKernelList merged = {NEW_ARRAY(arena, TraceKernel, kernels.count), 0, kernels.count};
    Map sums = {.arena = arena};
    EACH (const TraceKernel, kernel, kernels) {
        if (!kernel->launches)
            continue;
        const char *key = arena_format(arena, "%" PRIx64 " %s", kernel->cubin_hash, kernel->mangled_name);
        MapEntry *sum = map_entry(&sums, key, strlen(key));
        if (!sum->value) {
            merged.items[merged.count] = (TraceKernel){.mangled_name = kernel->mangled_name,
                                                       .closed_library = kernel->closed_library,
                                                       .cubin_hash = kernel->cubin_hash,
                                                       .parameters = kernel->parameters};
            sum->value = &merged.items[merged.count++];
        }
        add_kernel(arena, sum->value, kernel);
    }
    EACH (TraceKernel, kernel, merged)
        SORT(kernel->configs, compare_configs);
    SORT(merged, compare_kernels);
    return merged;
}
