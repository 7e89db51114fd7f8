#include "inject/tally.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/map.h"
#include "inject/histogram.h"
#include "inject/recent.h"

enum { MOST_CONFIGS = 32, NO_SLOT = MOST_CONFIGS, MOST_TIMED_NODES = 4096 };

// What emptying L2 can add to a launch, or filling it take away: this, and half as much again.
enum { DISTURBANCE_NS = 10000 };

typedef struct Disturbed {
    LaunchOwner owner;
    Geometry geometry;
    uint64_t ns;
    bool is_held; // its time has come, and waits for that of the next launch
    bool moves_pages;
} Disturbed;

struct TalliedKernel {
    TraceKernel totals;
    uint64_t next_index;
    uint64_t unlaunched; // a bit for each slot whose arguments are a graph node's, which may be updated before it runs
    uint64_t first_index[MOST_CONFIGS]; // of the launch whose arguments each slot holds
    Histogram histogram;
    LIST(Disturbed) disturbed;
    uint64_t next_node;
    LIST(uint64_t) node_ns;  // the latest time of each node, by its index
    TalliedKernel *namesake; // the one before it of the same name, from another cubin
};

static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; // launches and their times contend for it
static atomic_bool has_news, has_new_kernel, is_stopped;
static Arena memory;
static Trace header;
static Map by_name = {.arena = &memory};
static LIST(TalliedKernel *) kernels;
static Recent calls, graph_nodes;
static uint64_t window_opens, window_closes; // 0 without a window. With one, a launch counts when its time comes

static void enter(void)
{
    pthread_mutex_lock(&lock);
    atomic_store_explicit(&has_news, true, memory_order_relaxed);
}

static void leave(void)
{
    pthread_mutex_unlock(&lock);
}

static TalliedKernel *add_kernel(const TraceKernel *identity)
{
    TalliedKernel *kernel = NEW(&memory, TalliedKernel);
    MapEntry *entry = map_entry(&by_name, identity->mangled_name, strlen(identity->mangled_name));
    kernel->namesake = entry->value;
    entry->value = kernel;
    kernel->totals.mangled_name = entry->key;
    kernel->totals.closed_library = identity->closed_library ? arena_string(&memory, identity->closed_library) : NULL;
    kernel->totals.cubin_hash = identity->cubin_hash;
    EACH (const Parameter, parameter, identity->parameters)
        PUSH(&memory, kernel->totals.parameters, *parameter);
    PUSH(&memory, kernels, kernel);
    return kernel;
}

// Two closed kernels of one name have no hash to tell them apart, yet each must keep its own parameters.
static bool is_same_kernel(const TraceKernel *a, const TraceKernel *b)
{
    return a->cubin_hash == b->cubin_hash && !a->closed_library == !b->closed_library &&
           a->parameters.count == b->parameters.count &&
           (!a->parameters.count ||
            !memcmp(a->parameters.items, b->parameters.items, a->parameters.count * sizeof(Parameter)));
}

TalliedKernel *tally_kernel(TraceKernel *identity)
{
    enter();
    TalliedKernel *kernel = map_get(&by_name, identity->mangled_name, strlen(identity->mangled_name));
    while (kernel && !is_same_kernel(&kernel->totals, identity))
        kernel = kernel->namesake;
    if (!kernel)
        kernel = add_kernel(identity);
    *identity = kernel->totals;
    leave();
    return kernel;
}

// A slot keeps its buffers when it goes to another configuration, since all the arguments of a kernel have one size.
static void keep_bytes(Bytes *kept, Bytes bytes)
{
    if (kept->data)
        memcpy((uint8_t *)kept->data, bytes.data, bytes.size);
    else
        kept->data = arena_copy(&memory, bytes.data, bytes.size);
    kept->size = bytes.size;
}

static void keep_arguments(TraceConfig *kept, const TraceConfig *config)
{
    Bytes extents = {(const uint8_t *)kept->extents, 0};
    keep_bytes(&kept->arguments, config->arguments);
    keep_bytes(&kept->memory_kinds, config->memory_kinds);
    keep_bytes(&extents, (Bytes){(const uint8_t *)config->extents, config->memory_kinds.size * sizeof(uint64_t)});
    kept->extents = (const uint64_t *)extents.data;
    kept->first_ns = 0;
}

static uint32_t find_slot(const TraceKernel *kernel, const TraceConfig *config)
{
    for (uint32_t slot = 0; slot < kernel->configs.count; slot++)
        if (trace_configs_match(&kernel->configs.items[slot], config))
            return slot;
    return NO_SLOT;
}

static uint32_t find_or_add_slot(TalliedKernel *tallied, const TraceConfig *config)
{
    TraceKernel *kernel = &tallied->totals;
    uint32_t slot = find_slot(kernel, config);
    if (slot == NO_SLOT && kernel->configs.count < MOST_CONFIGS) {
        slot = kernel->configs.count;
        PUSH(&memory, kernel->configs, (TraceConfig){.geometry = config->geometry, .longest_index = NO_LAUNCH});
        tallied->first_index[slot] = NO_LAUNCH;
    }
    if (slot != NO_SLOT && config->arguments.size &&
        (!kernel->configs.items[slot].arguments.size || tallied->unlaunched >> slot & 1)) {
        keep_arguments(&kernel->configs.items[slot], config);
        tallied->first_index[slot] = NO_LAUNCH;
        tallied->unlaunched |= UINT64_C(1) << slot;
    }
    return slot;
}

uint64_t tally_launch(TalliedKernel *kernel, const TraceConfig *config, uint32_t correlation)
{
    enter();
    LaunchOwner launch = {.kernel = kernel, .index = kernel->next_index++};
    launch.slot = find_or_add_slot(kernel, config);
    bool is_first = kernel->unlaunched >> launch.slot & 1 || !config->arguments.size;
    if (launch.slot != NO_SLOT && is_first && kernel->first_index[launch.slot] == NO_LAUNCH)
        kernel->first_index[launch.slot] = launch.index;
    kernel->unlaunched &= ~(UINT64_C(1) << launch.slot);
    kernel->totals.launches += !window_closes;
    if (!launch.index)
        has_new_kernel = true;
    recent_put(&calls, correlation, launch);
    leave();
    return launch.index;
}

void tally_refusal(TalliedKernel *kernel)
{
    enter();
    kernel->totals.launches -= !window_closes;
    leave();
}

// The number of a node in a time record matches that in the program's graph only in its low half.
static uint64_t node_key(const void *graph, uint64_t node)
{
    return hash_bytes((const void *)&graph, sizeof graph, (uint32_t)node);
}

// What is known of a nested node when its time comes.
static uint64_t nested_key(const char *name, Geometry geometry)
{
    geometry.shared_bytes = 0; // the driver may round it
    return hash_bytes(name, strlen(name), hash_bytes(&geometry, sizeof geometry, 0));
}

uint64_t tally_graph_node(const void *graph, uint64_t node, TalliedKernel *kernel, const TraceConfig *config)
{
    enter();
    LaunchOwner owner = {
        .kernel = kernel, .index = IN_GRAPH | kernel->next_node++, .slot = find_or_add_slot(kernel, config)};
    if (kernel->node_ns.count < MOST_TIMED_NODES)
        PUSH(&memory, kernel->node_ns, 0);
    recent_put(&graph_nodes,
               node == NESTED_NODE ? nested_key(kernel->totals.mangled_name, config->geometry) : node_key(graph, node),
               owner);
    leave();
    return owner.index;
}

void tally_graph_launch(const void *graph, uint32_t correlation, bool is_first)
{
    enter();
    recent_put(&calls, correlation, (LaunchOwner){.graph = graph, .index = graph_nodes.count, .is_first = is_first});
    leave();
}

// For a launch that was never seen, or is forgotten.
static LaunchOwner guess_owner(const char *name, const TraceConfig *config)
{
    TalliedKernel *latest = map_get(&by_name, name, strlen(name)), *kernel = latest;
    while (kernel && find_slot(&kernel->totals, config) == NO_SLOT)
        kernel = kernel->namesake;
    if (!kernel)
        kernel = latest ? latest : add_kernel(&(TraceKernel){.mangled_name = name});
    return (LaunchOwner){.kernel = kernel, .index = NO_LAUNCH, .slot = NO_SLOT};
}

static bool is_named(LaunchOwner owner, const char *name)
{
    return owner.kernel && !strcmp(owner.kernel->totals.mangled_name, name);
}

static LaunchOwner find_owner(const KernelActivity *record, const TraceConfig *config)
{
    const char *name = record->name ? record->name : "(unnamed)";
    LaunchOwner owner = recent_get(&calls, record->correlationId, calls.count);
    uint64_t then = owner.graph ? owner.index : graph_nodes.count;
    bool is_first = owner.is_first;
    if (owner.graph)
        owner = recent_get(&graph_nodes, node_key(owner.graph, record->graphNodeId), then);
    if (!is_named(owner, name) && record->graphNodeId)
        owner = recent_get(&graph_nodes, nested_key(name, config->geometry), then);
    owner.index |= is_first ? AFTER_GRAPH : 0;
    return is_named(owner, name) ? owner : guess_owner(name, config);
}

// Once the slots are full, a launch that outweighs a whole configuration takes its place. The next launch like it fills
// in the arguments.
static TraceConfig *displace_cheapest(TraceKernel *kernel, const Geometry *geometry, uint64_t ns)
{
    TraceConfig *cheapest = kernel->configs.items;
    EACH (TraceConfig, config, kernel->configs)
        if (config->total_ns < cheapest->total_ns)
            cheapest = config;
    if (!cheapest || ns <= cheapest->total_ns)
        return NULL;
    *cheapest = (TraceConfig){.geometry = *geometry,
                              .longest_index = NO_LAUNCH,
                              .arguments.data = cheapest->arguments.data,
                              .memory_kinds.data = cheapest->memory_kinds.data,
                              .extents = cheapest->extents};
    return cheapest;
}

// The driver may round the shared memory that a launch asked for.
static bool has_dimensions(const TraceConfig *config, Geometry geometry)
{
    geometry.shared_bytes = config->geometry.shared_bytes;
    return geometry_equal(&config->geometry, &geometry);
}

static TraceConfig *find_config(const LaunchOwner *owner, const TraceConfig *seen, uint64_t ns)
{
    TraceKernel *kernel = &owner->kernel->totals;
    uint32_t slot = owner->slot;
    if (slot == NO_SLOT || !has_dimensions(&kernel->configs.items[slot], seen->geometry))
        slot = find_or_add_slot(owner->kernel, seen);
    return slot == NO_SLOT ? displace_cheapest(kernel, &seen->geometry, ns) : &kernel->configs.items[slot];
}

// `kernel` and `config` are the owner's, or copies of them. A launch may have found no slot for its configuration.
static void count_time(TraceKernel *kernel, TraceConfig *config, const LaunchOwner *owner, uint64_t ns)
{
    kernel->timed_launches++;
    kernel->total_ns += ns;
    kernel->launches = MAX(kernel->launches, kernel->timed_launches);
    if (!config)
        return;
    if (owner->index < IN_GRAPH && owner->index == owner->kernel->first_index[config - kernel->configs.items])
        config->first_ns = ns;
    config->shortest_ns = config->launches ? MIN(config->shortest_ns, ns) : ns;
    config->launches++;
    config->total_ns += ns;
    if (owner->index < IN_GRAPH && ns > config->longest_ns) {
        config->longest_ns = ns;
        config->longest_index = owner->index;
    }
}

static uint64_t *node_time(TalliedKernel *kernel, uint64_t index)
{
    uint64_t node = index & ~(IN_GRAPH | AFTER_GRAPH);
    return index >= IN_GRAPH && node < kernel->node_ns.count ? &kernel->node_ns.items[node] : NULL;
}

static void settle_disturbed(TalliedKernel *kernel, TraceConfig *config, uint64_t next_ns)
{
    EACH (Disturbed, launch, kernel->disturbed) {
        if (!launch->is_held || &kernel->totals.configs.items[launch->owner.slot] != config)
            continue;
        launch->is_held = false;
        bool is_alike = has_dimensions(config, launch->geometry); // else the slot has gone to another
        if (is_alike && launch->ns <= next_ns * 3 / 2 + DISTURBANCE_NS &&
            (launch->moves_pages || next_ns <= launch->ns * 3 / 2))
            launch->ns = next_ns;
        count_time(&kernel->totals, is_alike ? config : NULL, &launch->owner, launch->ns);
        histogram_add(&kernel->histogram, (TraceLaunch){launch->owner.index, launch->ns, launch->geometry});
    }
}

static Disturbed *find_disturbed(TalliedKernel *kernel, uint64_t index)
{
    EACH (Disturbed, launch, kernel->disturbed)
        if (launch->owner.index == index)
            return launch;
    return NULL;
}

static void add_time(LaunchOwner owner, const TraceConfig *seen, uint64_t ns)
{
    TalliedKernel *kernel = owner.kernel;
    TraceConfig *config = find_config(&owner, seen, ns);
    Geometry geometry = config ? config->geometry : seen->geometry;
    if (config) {
        owner.slot = (uint32_t)(config - kernel->totals.configs.items);
        kernel->unlaunched &= ~(UINT64_C(1) << owner.slot);
        config->carveout = seen->carveout;
    }
    if (node_time(kernel, owner.index))
        *node_time(kernel, owner.index) = ns;
    Disturbed *disturbed = find_disturbed(kernel, owner.index);
    if (disturbed)
        *disturbed = (Disturbed){owner, geometry, ns, config != NULL, disturbed->moves_pages};
    if (disturbed && config)
        return;
    settle_disturbed(kernel, config, ns);
    count_time(&kernel->totals, config, &owner, ns);
    histogram_add(&kernel->histogram, (TraceLaunch){owner.index, ns, geometry});
}

void tally_set_window(uint64_t opens_ns, uint64_t closes_ns)
{
    window_opens = opens_ns;
    window_closes = closes_ns;
}

void tally_stop(void)
{
    is_stopped = true;
}

const TraceKernel *tally_time(const KernelActivity *record)
{
    TraceConfig seen = {.geometry = {{record->gridX, record->gridY, record->gridZ},
                                     {record->blockX, record->blockY, record->blockZ},
                                     record->dynamicSharedMemory},
                        .carveout = carveout_preferred(
                            record->isSharedMemoryCarveoutRequested ? record->sharedMemoryCarveoutRequested : -1,
                            record->cacheConfig.config.requested)};
    bool has_ended = record->start && record->end >= record->start;
    if (is_stopped || (window_closes && (!has_ended || record->start < window_opens || record->start >= window_closes)))
        return NULL;
    enter();
    LaunchOwner owner = find_owner(record, &seen);
    owner.kernel->totals.launches += record->graphNodeId || window_closes; // else it was counted when it was made
    if (has_ended)
        add_time(owner, &seen, record->end - record->start);
    leave();
    return &owner.kernel->totals;
}

void tally_note_disturbed(TalliedKernel *kernel, uint64_t index, bool moves_pages)
{
    enter();
    PUSH(&memory, kernel->disturbed, (Disturbed){.owner.index = index, .moves_pages = moves_pages});
    leave();
}

uint64_t tally_time_of(TalliedKernel *kernel, TraceLaunch launch)
{
    enter();
    const Disturbed *disturbed = find_disturbed(kernel, launch.index);
    const uint64_t *node = node_time(kernel, launch.index);
    uint64_t ns = disturbed ? disturbed->ns : node ? *node : 0;
    // Nested nodes of one configuration cannot be told apart.
    EACH (const TraceConfig, config, kernel->totals.configs)
        if (!ns && !disturbed && config->launches && geometry_equal(&config->geometry, &launch.geometry))
            ns = config->total_ns / config->launches;
    leave();
    return ns;
}

// With the times that are held back, as they came.
static TraceKernel sum_up(Arena *arena, const TalliedKernel *kernel)
{
    TraceKernel sum = kernel->totals;
    Histogram histogram = kernel->histogram;
    if (kernel->disturbed.count)
        sum.configs.items = arena_copy(arena, sum.configs.items, sum.configs.count * sizeof(TraceConfig));
    EACH (const Disturbed, launch, kernel->disturbed) {
        if (!launch->is_held)
            continue;
        TraceConfig *config = &sum.configs.items[launch->owner.slot];
        count_time(&sum, has_dimensions(config, launch->geometry) ? config : NULL, &launch->owner, launch->ns);
        histogram_add(&histogram, (TraceLaunch){launch->owner.index, launch->ns, launch->geometry});
    }
    sum.costly = histogram_costly(&histogram);
    return sum;
}

TraceLaunch tally_costly(TalliedKernel *kernel, uint64_t *timed_launches)
{
    Arena scratch = {0};
    enter();
    TraceKernel sum = sum_up(&scratch, kernel);
    leave();
    arena_free(&scratch);
    *timed_launches = sum.timed_launches;
    return sum.costly;
}

void tally_note_device(const char *name, DeviceAttributes attributes)
{
    enter();
    if (!header.device_name) {
        header.device_name = arena_string(&memory, name);
        header.device = attributes;
    }
    leave();
}

void tally_note_problem(const char *message)
{
    enter();
    if (!header.problem)
        header.problem = arena_string(&memory, message);
    leave();
}

void tally_note_dropped(uint64_t records)
{
    enter();
    header.dropped += records;
    leave();
}

bool tally_take_new_kernel(void)
{
    return atomic_exchange(&has_new_kernel, false);
}

bool tally_has_news(void)
{
    return has_news;
}

Bytes tally_encode(Arena *arena, bool is_complete)
{
    enter();
    Trace trace = header;
    trace.process = (uint32_t)getpid();
    trace.is_complete = is_complete;
    EACH (TalliedKernel *, kernel, kernels)
        PUSH(arena, trace.kernels, sum_up(arena, *kernel));
    Bytes bytes = trace_encode(arena, &trace);
    has_news = false;
    leave();
    return bytes;
}
