// Where the time goes, by line. A sample shows where a warp stood, and is passed on to what it stood there for.
#include "profile/summary.h"

#include "base/map.h"

typedef enum Expense { ON_INSTRUCTIONS, ON_LOADS, ON_TRAFFIC, ON_SHARED, ON_ATOMICS, ON_BARRIERS, EXPENSES } Expense;

static const char *const EXPENSE_NAMES[EXPENSES] = {"arithmetic and control", "waiting for loads", "memory traffic",
                                                    "shared memory",          "atomics",           "synchronising"};

typedef struct Heat {
    double on[EXPENSES];
} Heat;

typedef struct HeatMap {
    Arena *arena;
    const Estimate *estimate;
    const Analysis *analysis;
    Heat *of_instruction;
    bool is_queueing;        // a link to memory is so busy that a load waits for its turn, and not for its way
    uint32_t *visits, visit; // by block
} HeatMap;

static void charge(HeatMap *map, uint32_t index, bool is_wait, double time)
{
    const Access *access = map->analysis->accesses->of_instruction[index];
    is_wait &= !map->is_queueing;
    const OpcodeInfo *info = instruction_info(&map->analysis->kernel->code.items[index]);
    Expense expense =
        info->traits & TRAIT_ORDERS || map->estimate->costs->of_instruction[index].cycles[RESOURCE_LOCK] > 0
            ? ON_BARRIERS
        : access && access->kind == ACCESS_ATOMIC              ? ON_ATOMICS
        : !info->space || info->space == SPACE_CONSTANT        ? ON_INSTRUCTIONS
        : info->space == SPACE_SHARED                          ? ON_SHARED
        : is_wait && !(access && access->kind == ACCESS_STORE) ? ON_LOADS
                                                               : ON_TRAFFIC;
    map->of_instruction[index].on[expense] += time;
}

static bool leaves_sm(const Instruction *in)
{
    Space space = instruction_info(in)->space;
    return space && space != SPACE_SHARED && space != SPACE_CONSTANT;
}

typedef struct OpenPath {
    const Block *block;
    uint32_t end;
    unsigned scoreboards;
} OpenPath;

// The instructions that took these scoreboards since they were last waited for, on any path to `index`.
static IndexList find_holders(HeatMap *map, uint32_t index, bool is_memory)
{
    enum { MOST_BLOCKS = 64 };
    const Instruction *code = map->analysis->kernel->code.items;
    IndexList holders = {0};
    LIST(OpenPath) queue = {0};
    PUSH(map->arena, queue, (OpenPath){map->analysis->cfg->block_of[index], index, code[index].schedule.waits});
    map->visit++;
    for (uint32_t next = 0; next < MIN(queue.count, MOST_BLOCKS); next++) {
        OpenPath it = queue.items[next];
        for (uint32_t i = it.end; it.scoreboards && i-- > it.block->first;) {
            Control control = code[i].schedule;
            unsigned held = 1U << control.write | (is_memory && control.write < SCOREBOARDS ? 0 : 1U << control.read);
            if (held & it.scoreboards && (leaves_sm(&code[i]) || !is_memory))
                PUSH(map->arena, holders, i);
            it.scoreboards &= ~(unsigned)control.waits;
        }
        EACH (Edge *, edge, it.block->in) {
            const Block *from = (*edge)->from;
            if (it.scoreboards && from->frequency > 0 && map->visits[from->index] != map->visit)
                PUSH(map->arena, queue, (OpenPath){from, from->end, it.scoreboards});
            map->visits[from->index] = map->visit;
        }
    }
    return holders;
}

// A load that misses, or takes many passes, is the one that the rest of its batch waits with.
static double holder_weight(const HeatMap *map, uint32_t index)
{
    const Count *count = &map->estimate->counts->of_instruction[index];
    return 1e-9 + count->executions + count->passes + count->l2_sectors + 2 * count->dram_sectors;
}

static void charge_holders(HeatMap *map, uint32_t index, bool is_memory, double samples)
{
    IndexList holders = find_holders(map, index, is_memory);
    if (!holders.count) // a wait for asynchronous work names no scoreboard
        PUSH(map->arena, holders, index - (index > 0));
    double sum = 0;
    EACH (const uint32_t, holder, holders)
        sum += holder_weight(map, *holder);
    EACH (const uint32_t, holder, holders)
        charge(map, *holder, true, samples * holder_weight(map, *holder) / sum);
}

// A warp at a barrier stands at the instruction after it.
static uint32_t barrier_before(const HeatMap *map, uint32_t index)
{
    enum { FARTHEST = 4 };
    for (uint32_t i = index + 1; i-- > 0 && index - i <= FARTHEST;)
        if (i < index && instruction_info(&map->analysis->kernel->code.items[i])->traits & TRAIT_ORDERS)
            return i;
    return index;
}

static bool charge_samples(HeatMap *map, const Observed *observed)
{
    enum { FEWEST_SAMPLES = 200 };
    uint32_t count = map->analysis->kernel->code.count;
    double total = 0;
    for (uint32_t i = 0; i < count; i++)
        for (int stall = 0; stall < STALL_KINDS; stall++)
            total += observed->of_instruction[i].samples[stall];
    for (uint32_t i = 0; total >= FEWEST_SAMPLES && i < count; i++) {
        const double *samples = observed->of_instruction[i].samples;
        if (!map->analysis->cfg->block_of[i])
            continue;
        if (samples[STALL_MEMORY] > 0)
            charge_holders(map, i, true, samples[STALL_MEMORY]);
        if (samples[STALL_RESULT] > 0)
            charge_holders(map, i, false, samples[STALL_RESULT]);
        charge(map, barrier_before(map, i), true, samples[STALL_BARRIER]);
        charge(map, i - (i > map->analysis->cfg->block_of[i]->first), false, samples[STALL_DELAY]);
        charge(map, i, false, samples[STALL_NONE] + samples[STALL_QUEUE] + samples[STALL_PIPE] + samples[STALL_OTHER]);
    }
    return total >= FEWEST_SAMPLES;
}

// Work on the units and the warps' waits count as they do in the predicted time: by their squares.
static void charge_costs(HeatMap *map)
{
    const Prediction *prediction = &map->estimate->prediction;
    Cost total = map->estimate->costs->total;
    double busy = prediction->busy_us[prediction->busiest], waiting = prediction->latency_us;
    double for_work = busy * busy / MAX(cost_time(total), 1e-9),
           for_waits = waiting * waiting / MAX(cost_latency(total), 1e-9);
    for (uint32_t i = 0; i < map->analysis->kernel->code.count; i++) {
        Cost cost = map->estimate->costs->of_instruction[i];
        charge(map, i, false, for_work * cost_part(total, cost));
        charge(map, i, true, for_waits * cost_latency(cost));
    }
}

// The compiler's own routines, such as division, have no lines: their time goes to their calls.
static void pass_to_callers(HeatMap *map)
{
    const Kernel *kernel = map->analysis->kernel;
    for (const Function *callee = kernel->functions.items + kernel->functions.count;
         --callee > kernel->functions.items;) {
        const Block *entry = map->analysis->cfg->block_of[callee->first];
        double calls = 0, time = 0;
        if (!callee->is_library || !entry)
            continue;
        EACH (Edge *, edge, entry->in)
            calls += (*edge)->kind == EDGE_CALL ? (*edge)->from->frequency : 0;
        for (uint32_t i = callee->first; calls > 0 && i < callee->end; i++) {
            for (int expense = 0; expense < EXPENSES; expense++)
                time += map->of_instruction[i].on[expense];
            map->of_instruction[i] = (Heat){0};
        }
        EACH (Edge *, edge, entry->in)
            if ((*edge)->kind == EDGE_CALL && calls > 0)
                charge(map, (*edge)->from->end - 1, false, time * (*edge)->from->frequency / calls);
    }
}

static int by_share(const void *left, const void *right)
{
    const HotLine *a = left, *b = right;
    return a->share != b->share ? COMPARE(b->share, a->share) : place_compare(&a->place, &b->place);
}

static HotLine describe_line(Arena *arena, Sources *sources, const Location *location, const Heat *heat, double total)
{
    const SourceFile *file = sources_open(sources, location->file, NULL);
    const char *text = file ? source_line(file, location->line) : NULL;
    HotLine line = {{arena_string(arena, location->file->path), location->line},
                    .source = text ? arena_string(arena, text) : NULL};
    Expense most = 0;
    for (Expense expense = 0; expense < EXPENSES; expense++) {
        line.share += heat->on[expense] / total;
        most = heat->on[expense] > heat->on[most] ? expense : most;
    }
    line.cause = EXPENSE_NAMES[most];
    return line;
}

void profile_find_heat(Arena *arena, Arena *scratch, const Estimate *estimate, Sources *sources, Profile *profile)
{
    const double least_share = 0.001, busy = 0.7;
    const InstructionList code = estimate->analysis->kernel->code;
    HeatMap map = {scratch, estimate, estimate->analysis, NEW_ARRAY(scratch, Heat, code.count),
                   .visits = NEW_ARRAY(scratch, uint32_t, estimate->analysis->cfg->blocks.count)};
    const Prediction *prediction = &estimate->prediction;
    map.is_queueing =
        prediction->busiest >= RESOURCE_L1 && prediction->busy_us[prediction->busiest] > busy * estimate->measured_us;
    profile->used_samples = charge_samples(&map, &profile->observed);
    if (!profile->used_samples)
        charge_costs(&map);
    pass_to_callers(&map);
    Map lines = {.arena = scratch};
    LIST(const Location *) places = {0};
    double total = 0;
    for (uint32_t i = 0; i < code.count; i++) {
        const Location *location = location_in_user_code(code.items[i].location);
        uint64_t key = line_key(location);
        if (location && !map_get(&lines, &key, sizeof key))
            PUSH(scratch, places, location);
        Heat *line = MAP_SLOT(&lines, &key, sizeof key, Heat);
        for (int expense = 0; expense < EXPENSES; expense++) {
            line->on[expense] += map.of_instruction[i].on[expense];
            total += map.of_instruction[i].on[expense];
        }
    }
    EACH (const Location *, place, places) {
        uint64_t key = line_key(*place);
        HotLine line = describe_line(arena, sources, *place, map_get(&lines, &key, sizeof key), total);
        if (line.share >= least_share)
            PUSH(arena, profile->lines, line);
    }
    SORT(profile->lines, by_share);
}
