// Neighbouring lanes far apart in global memory.
#include "rules/pieces.h"
#include "rules/rule.h"

// A warp on so few lines loses little.
enum { FEW_LINES = 2 };

typedef enum LaneLayout { LAYOUT_CHUNKS, LAYOUT_SWAPPED, LAYOUT_RECORDS, LAYOUT_COLUMN, LAYOUT_GATHER } LaneLayout;
static const char *const LAYOUT_NAMES[] = {"chunks", "swapped", "records", "column", "gather"};

// Whether another index moves the address by single elements, which is the index that the lanes should have had.
static bool has_dense_index(const Access *access)
{
    enum { MOST_ROWS_A_WARP = 8 };
    EACH (const Term, term, *access->address.sum) {
        long long elements = llabs((int32_t)term->scale) / access->bytes;
        if (term->symbol->kind == SYMBOL_WARP ? term->symbol->offset && elements <= MOST_ROWS_A_WARP
                                              : term->symbol->kind == SYMBOL_BLOCK_INDEX && elements == 1)
            return true;
    }
    return false;
}

static bool is_dense_along_y(const Access *access)
{
    EACH (const Term, term, *access->address.sum)
        if (term->symbol->kind == SYMBOL_WARP && term->symbol->offset == 1)
            return term->scale == access->bytes;
    return false;
}

// What a loop adds to an address has the origins of the whole address.
static bool may_be_row(const Symbol *symbol)
{
    return (symbol->origins & (ORIGIN_WARP | ORIGIN_LOOP)) == ORIGIN_WARP &&
           !(symbol->kind == SYMBOL_WARP && symbol->offset == 0);
}

// The warps of a block that is wider than one also differ along x.
static bool may_move_along_y(const Access *access)
{
    EACH (const Term, term, *access->address.sum) {
        const Symbol *symbol = term->symbol;
        if (symbol->kind == SYMBOL_PRODUCT ? may_be_row(symbol->factors[0]) || may_be_row(symbol->factors[1])
                                           : may_be_row(symbol))
            return true;
    }
    return false;
}

// Whether every access would be dense, or the same for a whole warp, if threadIdx.x and .y changed places.
static bool swap_cures_all(const Check *check)
{
    bool cures = false;
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        if (!access_is_plain_global(access))
            continue;
        if (access->spread >= SPREAD_UNKNOWN || (may_move_along_y(access) && !is_dense_along_y(access)))
            return false;
        cures |= is_dense_along_y(access);
    }
    return cures;
}

// Each lane's index comes from memory, as against a hash or a random number.
static bool is_looked_up(const Access *access)
{
    return access->spread == SPREAD_DATA && access->address.sum->origins & ORIGIN_MEMORY;
}

static LaneLayout layout_of(const Access *access)
{
    int32_t step = access->step;
    if (has_dense_index(access))
        return LAYOUT_SWAPPED;
    if (step ? llabs(step) <= MAX(access->run->bytes, SECTOR_BYTES)
             : access->run->accesses.count > 1 && access->run->bytes > WIDEST_ACCESS)
        return LAYOUT_CHUNKS;
    if (is_looked_up(access))
        return LAYOUT_GATHER;
    return stride_term(access) || access->spread >= SPREAD_UNKNOWN ? LAYOUT_COLUMN : LAYOUT_RECORDS;
}

// Where the lanes' values lie side by side, the scatter is only that of their pieces: split-load and split-store's.
static bool is_scattered(const Check *check, const Access *access)
{
    Footprint footprint = footprint_at(check, access);
    bool is_known = count_at(check, access->index)->followed > 0 || access->spread == SPREAD_PATTERN ||
                    access->spread == SPREAD_STRIDED;
    if (!is_known || footprint.sectors < 2 * footprint.least_sectors || footprint.sectors < 8)
        return false;
    uint32_t used = MAX(access->run->bytes, access->neighbourhood);
    bool is_dense = footprint.sectors * SECTOR_BYTES < 2 * footprint.addresses * used &&
                    (used <= WIDEST_ACCESS || llabs(footprint.stride) < 2 * (int64_t)used);
    if (is_dense && used > access->bytes)
        return used > WIDEST_ACCESS && !run_is_one_value(check, access->run);
    return true;
}

static Cost waste_of(const Check *check, const Access *access, bool swaps)
{
    Footprint footprint = footprint_at(check, access);
    Cost cost = cost_at(check, access->index), waste = {0};
    float least_passes = (float)MAX(footprint.least_sectors * SECTOR_BYTES / LINE_BYTES, 1);
    float unused = 1 - (float)footprint.least_sectors / (float)footprint.sectors;
    waste.cycles[RESOURCE_L1] = MAX(cost.cycles[RESOURCE_L1] - least_passes * (float)access->frequency, 0);
    // Sectors that L1 keeps for the thread's next elements are fetched only once as it is.
    const Count *count = count_at(check, access->index);
    float needed = count->executions * (float)footprint.least_sectors;
    if (swaps && !is_dense_along_y(access) && access->step) // the whole warp would walk along one row
        needed =
            count->executions * MIN((float)llabs(access->step) / (float)access->run->accesses.count / SECTOR_BYTES, 1);
    float refetched = count->l2_sectors > needed ? 1 - needed / count->l2_sectors : 0;
    waste.cycles[RESOURCE_L2] = cost.cycles[RESOURCE_L2] * refetched;
    waste.cycles[RESOURCE_PORT] = cost.cycles[RESOURCE_PORT] * refetched;
    waste.cycles[RESOURCE_PCIE] = cost.cycles[RESOURCE_PCIE] * unused;
    waste.cycles[RESOURCE_DRAM] =
        count->dram_sectors > needed ? cost.cycles[RESOURCE_DRAM] * (1 - needed / count->dram_sectors) : 0;
    waste.cycles[WAIT_MEMORY] = MIN(waste.cycles[RESOURCE_L1], cost.cycles[WAIT_MEMORY]);
    return waste;
}

// A stride that nothing shows to be a row's length may well be 1, as in a routine for any layout.
static bool may_be_dense(const Access *access)
{
    const Term *term = stride_term(access);
    if (!term)
        return false;
    const Symbol *factor = term->symbol->factors[0];
    if (factor->origins & (ORIGIN_BLOCK_SIZE | ORIGIN_GRID_SIZE))
        return factor->origins & ORIGIN_BLOCK_SIZE;
    long long unit = stride_unit(term);
    if (layout_of(access) == LAYOUT_COLUMN)
        return unit <= MAX(SECTOR_BYTES, access->run->bytes);
    return layout_of(access) == LAYOUT_CHUNKS && !access->step && unit == access->run->bytes;
}

static bool is_just(Linear value, const Symbol *symbol)
{
    return value.sum->count == 1 && value.sum->items[0].symbol == symbol;
}

// A number that an index is tested against is a dimension of the data, and no element's size or step.
static bool is_dimension(const Check *check, const Symbol *factor)
{
    EACH (Block *, block, check->analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; i < (*block)->end; i++) {
            if (instruction_at(check, i)->operation != OP_ISETP)
                continue;
            Linear a = warp_source(check->analysis->warp, i, 0), b = warp_source(check->analysis->warp, i, 1);
            if ((is_just(a, factor) && !linear_is_constant(b)) || (is_just(b, factor) && !linear_is_constant(a)))
                return true;
        }
    return false;
}

// Whether the comparison holds a loop's counter against a share of the work such as `length`: a size, worked out with
// the number of threads. Unrolling rewrites the bound, so only what went into it can be compared.
static bool counts_to(const Check *check, uint32_t index, const Loop *loop, const Symbol *length)
{
    const unsigned share = ORIGIN_PARAMETER | ORIGIN_BLOCK_SIZE;
    Warp *warp = check->analysis->warp;
    Linear gap = linear_subtract(&warp->algebra, warp_source(warp, index, 0), warp_source(warp, index, 1));
    bool has_counter = false, has_share = false;
    EACH (const Term, term, *gap.sum) {
        const Symbol *symbol = term->symbol;
        has_counter |= symbol->kind == SYMBOL_DRIFT && symbol->loop == loop;
        has_share |= symbol->kind == SYMBOL_OPAQUE && (symbol->origins & length->origins & share) == share;
    }
    return has_counter && has_share;
}

// A thread walks as far as its neighbour is away. A small stride would make the loop short too, so either the access
// is scattered or it hardly runs.
static bool walks_whole_stride(const Check *check, const Group *group, const Symbol *factor)
{
    const Loop *tried = NULL;
    EACH (const uint32_t, index, group->blamed) {
        const Access *access = access_at(check, *index);
        const Loop *loop = access->moving;
        if (!loop || loop == tried || !access->step || layout_of(access) != LAYOUT_CHUNKS)
            continue;
        tried = loop;
        for (uint32_t i = loop->latch->first; i < loop->latch->end; i++)
            if (instruction_at(check, i)->operation == OP_ISETP && counts_to(check, i, loop, factor))
                return true;
    }
    return false;
}

// NULL if there is none.
static const char *doubt_about(const Check *check, const Group *group)
{
    const Access *access = access_at(check, group->worst);
    const Term *term = stride_term(access);
    if (access->spread == SPREAD_DATA && !(check->estimate->counts->is_observed && is_looked_up(access)))
        return "the index is scrambled, so there may be no order that brings neighbours together";
    bool is_followed = count_at(check, access->index)->followed > 0;
    // After a division we cannot see that the thread's other accesses fill gaps of a few bytes.
    Footprint footprint = footprint_at(check, access);
    bool may_fill_gaps = access->address.sum->origins & ORIGIN_QUOTIENT && llabs(footprint.stride) <= SECTOR_BYTES &&
                         footprint.sectors > 2 * footprint.lines;
    // A thread that takes every other word of its own few sectors needs them all, and the cache serves the repeats.
    bool uses_half = access->neighbourhood > access->run->bytes &&
                     2LL * access->neighbourhood >= llabs(access->footprint.stride) && access->kind == ACCESS_LOAD;
    if (!term || is_followed)
        return may_fill_gaps || uses_half     ? "the thread's other accesses may use the bytes in between"
               : footprint.lines <= FEW_LINES ? "a warp still touches only a line or two"
                                              : NULL;
    const Symbol *factor = term->symbol->factors[0];
    bool is_large = !may_be_dense(access) || (symbol_parameter(check, factor) && is_dimension(check, factor)) ||
                    walks_whole_stride(check, group, factor);
    return is_large
               ? NULL
               : "the stride is known only at run time: the share takes it to be large, and it may be a single element";
}

// The many loads of an unrolled loop may each weigh less than one store beside it, and together far more.
static void lead_with_costliest_line(const Check *check, Group *group, bool swaps)
{
    enum { CLEAR_LEAD = 2 };
    typedef struct {
        double sum, most;
        uint32_t worst;
    } Tally;
    Map lines = {.arena = check->scratch};
    const Tally *first = NULL, *best = NULL;
    EACH (const uint32_t, index, group->blamed) {
        uint64_t key = line_key(location_at(check, *index));
        Tally *line = MAP_SLOT(&lines, &key, sizeof key, Tally);
        double weight = cost_time(waste_of(check, access_at(check, *index), swaps));
        line->sum += weight;
        line->worst = weight > line->most ? *index : line->worst;
        line->most = MAX(line->most, weight);
        first = *index == group->worst ? line : first;
        best = !best || line->sum > best->sum ? line : best;
    }
    if (first && best->sum > CLEAR_LEAD * first->sum)
        group->worst = best->worst;
}

static const char *advise(const Check *check, const Access *access, LaneLayout layout)
{
    switch (layout) {
    case LAYOUT_SWAPPED:
        return "let threadIdx.x run along the index that is next to itself in memory (the column of a row-major "
               "array). If one array needs each order, as in a transpose, turn a tile round in shared memory";
    case LAYOUT_CHUNKS:
        return SAY(
            "interleave the threads' work: on step k, thread t takes element k * blockDim.x + t, not t * length + "
            "k. If a thread must own a row, give the row a whole warp, or store the array transposed%s",
            access->bytes < WIDEST_ACCESS ? ". Moving 16 aligned bytes at a time (float4 or uint4) wins a part of it"
                                          : "");
    case LAYOUT_GATHER:
        return "sort or renumber the data so that neighbouring threads get neighbouring indices; and keep what one "
               "index selects together, in one aligned struct";
    case LAYOUT_RECORDS:
        if (may_use_struct(check, access))
            return "keep the members that this kernel uses in arrays of their own, so that neighbouring threads use "
                   "neighbouring elements";
        break;
    default: break;
    }
    return "index so that neighbouring threads use neighbouring elements: swap the roles of the two indices, or "
           "store the array transposed";
}

void rule_uncoalesced(Check *check)
{
    bool swaps = swap_cures_all(check);
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        if (!access_is_plain_global(access) || !is_scattered(check, access))
            continue;
        const Term *term = stride_term(access);
        Cause cause = CAUSE(term ? (uintptr_t)term->symbol : (uint32_t)access->footprint.stride, may_be_dense(access));
        blame(check, group_of(check, cause), access->index, waste_of(check, access, swaps));
    }

    EACH (Group *, group, check->groups) {
        const char *doubt = doubt_about(check, *group);
        lead_with_costliest_line(check, *group, swaps);
        const Access *access = access_at(check, (*group)->worst);
        Footprint footprint = footprint_at(check, access);
        LaneLayout layout = swaps ? LAYOUT_SWAPPED : layout_of(access);
        const char *stride = access->spread < SPREAD_UNKNOWN ? describe_stride(check, access) : NULL,
                   *verb = access->kind == ACCESS_LOAD ? "read" : "write";
        const char *array = array_name(check, access, "global memory");
        Finding *finding = report(check, *group);
        finding_doubt(finding, doubt);
        finding->message =
            SAY("neighbouring threads %s %s at addresses %s apart", verb, array, stride ? stride : "far");
        finding->evidence =
            SAY("%s; a warp touches %u sectors where %u would do%s", count_mnemonics(check, *group), footprint.sectors,
                footprint.least_sectors,
                stride_term(access) && !(count_at(check, access->index)->followed > 0) ? ", unless the stride is small"
                                                                                       : "");
        state_stride(check, finding, access);
        state_number(check, finding, "sectors", footprint.sectors);
        state_number(check, finding, "ideal_sectors", footprint.least_sectors);
        state_number(check, finding, "cache_lines", footprint.lines);
        state_text(check, finding, "layout", LAYOUT_NAMES[layout]);
        finding->why = "memory moves in 32-byte sectors, and the cache serves one 128-byte line a cycle. A warp's "
                       "access takes as long as all the lines that it touches, however little of each it uses.";
        finding->fix = advise(check, access, layout);
    }
}
