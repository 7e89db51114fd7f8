#include "analysis/access.h"

const Symbol *access_base(const Access *access)
{
    const Symbol *base = NULL;
    EACH (const Term, term, *access->address.sum) {
        const Symbol *symbol = term->symbol;
        bool is_named = symbol->kind == SYMBOL_CONSTANT || symbol->name;
        bool is_loaded =
            symbol->kind == SYMBOL_OPAQUE && (symbol->origins & ORIGIN_MEMORY || symbol->spread == SPREAD_UNKNOWN);
        bool is_pointer = is_named && (symbol->origins & ORIGIN_GLOBAL ||
                                       (symbol->origins & ORIGIN_PARAMETER && symbol->offset % 8 == 0));
        if (term->scale == 1 && (is_pointer || (is_loaded && !base)))
            base = symbol;
        if (term->scale == 1 && is_pointer)
            break;
    }
    return base;
}

bool access_argument(const Warp *warp, const Access *access, uint32_t *offset)
{
    EACH (const Term, term, *access->address.sum) {
        const Symbol *symbol = term->symbol;
        *offset = symbol->offset - warp->kernel->info->parameter_base;
        if (term->scale == 1 && symbol->kind == SYMBOL_CONSTANT && symbol->origins == ORIGIN_PARAMETER &&
            *offset % sizeof(uint64_t) == 0 && config_memory_at(warp->config, *offset) != MEMORY_NONE)
            return true;
    }
    return false;
}

bool access_reaches_global(const Access *access)
{
    return access->space == SPACE_GLOBAL ||
           (access->space == SPACE_GENERIC && !(access->address.sum->origins & (ORIGIN_SHARED_WINDOW | ORIGIN_STACK)));
}

bool access_is_plain_global(const Access *access)
{
    return (access->space == SPACE_GLOBAL || access->space == SPACE_GENERIC) && access->kind != ACCESS_ATOMIC &&
           !has_modifier(access->in, MOD_STRONG) && !access->block->is_rare &&
           !(access->address.sum->origins & (ORIGIN_SHARED_WINDOW | ORIGIN_STACK));
}

bool reads_library_table(const Access *access)
{
    const Symbol *base = access ? access_base(access) : NULL;
    return base && base->name && starts_with(base->name, "__cudart");
}

ValueId access_value_sent(const Ssa *ssa, const Access *access)
{
    return ssa_use(ssa, access->index, access->in->operands[access->in->operand_count - 1].reg);
}

static int32_t step_in(Linear address, const Loop *loop)
{
    uint32_t step = 0;
    EACH (const Term, term, *address.sum) {
        const Symbol *symbol = term->symbol;
        if (!symbol_changes_in(symbol, loop))
            continue;
        if (symbol->kind != SYMBOL_DRIFT || !symbol->drift->is_steady || !linear_is_constant(symbol->drift->step))
            return 0;
        step += term->scale * symbol->drift->step.constant;
    }
    return (int32_t)step;
}

// Random banks cost about three passes, which no layout avoids. But where each thread has a row of its own, the rows'
// layout decides, and only part of their conflict is spread by the data.
static Footprint guess_banks(const Access *access, Footprint guess, Footprint rows, uint64_t choices, uint64_t reach)
{
    enum { RANDOM_WAYS = 3, ROW_WAYS = 8 };
    bool keeps_bank = true;
    EACH (const Term, term, *access->address.sum)
        keeps_bank &=
            term->symbol->spread != SPREAD_DATA || (term->scale << MIN(term->symbol->alignment, 7)) % LINE_BYTES == 0;
    if (access->address.lanes && (keeps_bank || (rows.ways >= ROW_WAYS && reach <= (uint64_t)llabs(rows.stride)))) {
        guess.ways = (uint8_t)(keeps_bank ? rows.ways : MAX(rows.ways / MAX(choices, 1), RANDOM_WAYS));
        guess.passes = (uint8_t)(guess.least_passes * guess.ways);
        guess.stride = access->space == SPACE_SHARED ? rows.stride : 0;
    } else if (choices > BANKS) {
        guess.passes = guess.least_passes = (uint8_t)(guess.passes * 2);
    }
    return guess;
}

// Random addresses: about half of them differ in their sector.
static Footprint guess_footprint(const Access *access, Footprint best, Footprint rows)
{
    uint64_t choices = 1, reach = 0;
    EACH (const Term, term, *access->address.sum)
        if (term->symbol->spread == SPREAD_DATA) {
            uint64_t count = term->symbol->choices ? term->symbol->choices : UINT16_MAX;
            choices = MIN(choices * count, UINT16_MAX);
            reach += count * (uint64_t)llabs((int32_t)term->scale);
        }
    unsigned lanes = (unsigned)__builtin_popcount(access->lanes), scattered = (lanes + 1) / 2;
    best.addresses = (uint8_t)(access->address.lanes ? lanes : MIN(choices, lanes));
    best.sectors = (uint8_t)MAX(best.sectors, MIN(scattered, MIN(reach / SECTOR_BYTES, choices)));
    best.lines = (uint8_t)MAX(best.lines, MIN(scattered, MIN(reach / LINE_BYTES, choices)));
    best.stride = 0;
    return guess_banks(access, best, rows, choices, reach);
}

bool is_matrix_move(const Access *access)
{
    return access->in->operation == OP_LDSM || access->in->operation == OP_STSM;
}

uint32_t access_addressing_lanes(const Access *access)
{
    if (!is_matrix_move(access))
        return access->lanes;
    return has_modifier(access->in, MOD_4) ? UINT32_MAX : has_modifier(access->in, MOD_2) ? 0xffff : 0xff;
}

unsigned access_copy_conflicts(const Access *source)
{
    const Access *destination = source->destination;
    return destination && destination->spread == SPREAD_PATTERN
               ? destination->footprint.passes - destination->footprint.least_passes
               : 0;
}

// All that a footprint depends on, where the address has no run-time stride.
typedef struct FootprintKey {
    const LanePattern *pattern; // &SIDE_BY_SIDE where the lanes' addresses are not known
    uint32_t lanes, bytes;
} FootprintKey;

static const LanePattern SIDE_BY_SIDE;

static Footprint measure_lanes(const Access *access, const LanePattern *pattern, uint32_t lanes)
{
    int32_t offsets[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        offsets[lane] = (int32_t)(lane * access->bytes);
    if (pattern != &SIDE_BY_SIDE)
        footprint_offsets(access->address, offsets);
    return footprint_of(offsets, lanes, access->bytes);
}

// A kernel has many accesses, and few patterns.
static Footprint recall_lanes(Map *known, const Access *access, const LanePattern *pattern, uint32_t lanes)
{
    bool has_stride = false;
    EACH (const Term, term, *access->address.sum)
        has_stride |= term->symbol->kind == SYMBOL_STRIDE;
    if (has_stride && pattern != &SIDE_BY_SIDE)
        return measure_lanes(access, pattern, lanes);
    MapEntry *entry = map_entry(known, &(FootprintKey){pattern, lanes, access->bytes}, sizeof(FootprintKey));
    if (!entry->value) {
        Footprint *footprint = entry->value = NEW(known->arena, Footprint);
        *footprint = measure_lanes(access, pattern, lanes);
    }
    return *(const Footprint *)entry->value;
}

static Footprint measure(Map *known, const Access *access)
{
    const LanePattern *pattern = access->spread < SPREAD_UNKNOWN ? access->address.lanes : &SIDE_BY_SIDE;
    Footprint footprint = recall_lanes(known, access, pattern, access_addressing_lanes(access));
    if (access->spread != SPREAD_DATA)
        return footprint;
    return guess_footprint(access, footprint, recall_lanes(known, access, access->address.lanes, access->lanes));
}

typedef struct Collector {
    Arena *arena;
    Warp *warp;
    Accesses *accesses;
    Map streams, footprints;
    uint32_t barriers;
} Collector;

static void join_stream(Collector *collector, Access *access)
{
    const uintptr_t key[] = {access->space, access->kind, (uintptr_t)access->address.sum,
                             (uintptr_t)access->address.lanes};
    MapEntry *entry = map_entry(&collector->streams, key, sizeof key);
    if (!entry->value) {
        entry->value = NEW(collector->arena, Stream);
        PUSH(collector->arena, collector->accesses->streams, entry->value);
    }
    access->stream = entry->value;
    const Access *twin = access->stream->accesses.count ? LAST(access->stream->accesses) : NULL;
    bool is_alike = twin && twin->lanes == access->lanes && twin->in->modifiers == access->in->modifiers;
    access->footprint = is_alike ? twin->footprint : measure(&collector->footprints, access);
    PUSH(collector->arena, access->stream->accesses, access);
}

static void add_access(Collector *collector, uint32_t index, Space space, AccessKind kind, Linear address)
{
    Warp *warp = collector->warp;
    const Instruction *in = &warp->kernel->code.items[index];
    const Block *block = warp->ssa->cfg->block_of[index];
    Condition guard = warp_guard(warp, index);
    if (!guard.lanes[true])
        return;
    uint32_t lanes = block->lanes & guard.lanes[true];
    Access *access = NEW(collector->arena, Access);
    *access = (Access){.index = index,
                       .in = in,
                       .block = block,
                       .space = space,
                       .kind = kind,
                       .bytes = instruction_bytes(in),
                       .address = address,
                       .spread = linear_spread(address),
                       .lanes = lanes ? lanes : block->lanes,
                       .barriers_before = collector->barriers,
                       .frequency = block->frequency * guard.chance[true],
                       .depends_on_data = block->depends_on_data || guard.divergence >= DIVERGENCE_UNKNOWN};
    access->moving = linear_changes_in(address, block->loop);
    access->step = access->moving ? step_in(address, access->moving) : 0;
    const Symbol *base = warp->config->launch->memory_kinds ? access_base(access) : NULL;
    access->is_pinned =
        base && base->origins == ORIGIN_PARAMETER && base->kind == SYMBOL_CONSTANT &&
        config_memory_at(warp->config, base->offset - warp->kernel->info->parameter_base) == MEMORY_PINNED;
    join_stream(collector, access);
    PUSH(collector->arena, collector->accesses->all, access);
    collector->accesses->of_instruction[index] = access;
}

static void collect_instruction(Collector *collector, uint32_t index)
{
    Warp *warp = collector->warp;
    const Instruction *in = &warp->kernel->code.items[index];
    const OpcodeInfo *info = instruction_info(in);
    collector->barriers += (info->traits & TRAIT_ORDERS) != 0;
    if (info->space == SPACE_NONE || info->space == SPACE_TEXTURE)
        return;
    const Operand *memory = instruction_find(in, OPERAND_MEMORY), *constant = instruction_find(in, OPERAND_CONSTANT);
    if (in->operation == OP_LDGSTS && memory && in->operands[0].kind == OPERAND_MEMORY)
        add_access(collector, index, SPACE_SHARED, ACCESS_STORE, warp_operand(warp, index, &in->operands[0], 0));
    Access *destination = collector->accesses->of_instruction[index];
    if (memory)
        add_access(collector, index, info->space, info->traits & TRAIT_ATOMIC, warp_operand(warp, index, memory, 0));
    else if (constant && !register_is_fixed(constant->reg))
        add_access(collector, index, SPACE_CONSTANT, ACCESS_LOAD, warp_constant_address(warp, index, constant));
    if (destination)
        collector->accesses->of_instruction[index]->destination = destination;
}

static int by_address(const void *a, const void *b)
{
    const Access *x = *(Access *const *)a, *y = *(Access *const *)b;
    int order = COMPARE((int32_t)x->address.constant, (int32_t)y->address.constant);
    return order ? order : COMPARE(x->index, y->index);
}

static bool is_in_order(const Stream *stream)
{
    for (uint32_t i = 1; i < stream->accesses.count; i++)
        if (by_address(&stream->accesses.items[i - 1], &stream->accesses.items[i]) > 0)
            return false;
    return true;
}

// In order of address, each access extends the latest run of those that happen together with it, or starts one.
static void find_runs(Collector *collector, const Stream *stream, Map *latest)
{
    EACH (Access *, at, stream->accesses) {
        Access *access = *at;
        const uintptr_t key[] = {(uintptr_t)stream,
                                 (uintptr_t)access->block->region,
                                 (uintptr_t)access->block->loop,
                                 access->barriers_before,
                                 ssa_use(collector->warp->ssa, access->index, access->in->guard),
                                 access->in->guard_inverted};
        MapEntry *entry = map_entry(latest, key, sizeof key);
        Run *run = entry->value;
        if (!run || access->address.constant - run->accesses.items[0]->address.constant > run->bytes) {
            entry->value = run = NEW(collector->arena, Run);
            PUSH(collector->arena, collector->accesses->runs, run);
        }
        PUSH(collector->arena, run->accesses, access);
        run->bytes =
            MAX(run->bytes, access->address.constant - run->accesses.items[0]->address.constant + access->bytes);
        access->run = run;
    }
}

// Counts the bytes of each cluster of accesses that starts less than a sector after the one before.
static void measure_neighbourhoods(const Stream *stream)
{
    Access *const *items = stream->accesses.items;
    for (uint32_t first = 0, end = 0; first < stream->accesses.count; first = end) {
        uint32_t bytes = items[first]->bytes;
        for (end = first + 1; end < stream->accesses.count &&
                              items[end]->address.constant - items[end - 1]->address.constant < SECTOR_BYTES;
             end++)
            bytes += items[end]->address.constant != items[end - 1]->address.constant ? items[end]->bytes : 0;
        for (uint32_t i = first; i < end; i++)
            items[i]->neighbourhood = bytes;
    }
}

Accesses *accesses_collect(Arena *arena, Warp *warp)
{
    Accesses *accesses = NEW(arena, Accesses);
    accesses->of_instruction = NEW_ARRAY(arena, Access *, warp->kernel->code.count);
    Collector collector = {arena, warp, accesses, {.arena = arena}, {.arena = arena}, 0};
    EACH (Block *, block, warp->ssa->cfg->blocks)
        for (uint32_t i = (*block)->first; i < (*block)->end; i++)
            collect_instruction(&collector, i);

    Map latest = {.arena = arena};
    EACH (Stream *, stream, accesses->streams) {
        if (!is_in_order(*stream))
            SORT((*stream)->accesses, by_address);
        measure_neighbourhoods(*stream);
        Space space = (*stream)->accesses.items[0]->space;
        if (space == SPACE_GLOBAL || space == SPACE_GENERIC)
            find_runs(&collector, *stream, &latest);
    }
    return accesses;
}
