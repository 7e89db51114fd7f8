// Neighbouring lanes far apart in global memory.
#include "rules/pieces.h"
#include "rules/rule.h"

// The cache serves a thread's next elements better than the model has it, and a warp on so few lines loses little.
static const double SURE_SHARE = 0.25;
enum { FEW_LINES = 2 };

typedef enum Layout { LAYOUT_CHUNKS, LAYOUT_SWAPPED, LAYOUT_RECORDS, LAYOUT_COLUMN } Layout;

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

static Layout layout_of(const Access *access)
{
    int32_t step = access_step(access);
    if (has_dense_index(access))
        return LAYOUT_SWAPPED;
    if (step ? llabs(step) <= MAX(access->run->bytes, SECTOR_BYTES)
             : access->run->accesses.count > 1 && access->run->bytes > WIDEST_ACCESS)
        return LAYOUT_CHUNKS;
    return stride_term(access) ? LAYOUT_COLUMN : LAYOUT_RECORDS;
}

// Where the lanes' values lie side by side, the scatter is only that of their pieces: split-load and split-store's.
static bool is_scattered(const Check *check, const Access *access)
{
    const Footprint *footprint = &access->footprint;
    if ((access->spread != SPREAD_PATTERN && access->spread != SPREAD_STRIDED) ||
        footprint->sectors < 2 * footprint->least_sectors || footprint->sectors < 8)
        return false;
    uint32_t used = MAX(access->run->bytes, access->neighbourhood);
    bool is_dense = footprint->sectors * SECTOR_BYTES < 2 * footprint->addresses * used &&
                    llabs(footprint->stride) < 2 * (int64_t)used;
    if (is_dense && used > access->bytes)
        return used > WIDEST_ACCESS && !run_is_one_value(check, access->run);
    return true;
}

static Cost waste_of(const Check *check, const Access *access)
{
    const Footprint *footprint = &access->footprint;
    Cost cost = cost_at(check, access->index), waste = {0};
    float least_lines = (float)MAX(footprint->least_sectors * SECTOR_BYTES / LINE_BYTES, 1);
    float unused = 1 - (float)footprint->least_sectors / (float)footprint->sectors;
    waste.cycles[RESOURCE_L1] = cost.cycles[RESOURCE_L1] * (1 - least_lines / (float)footprint->lines);
    waste.cycles[RESOURCE_L2] = cost.cycles[RESOURCE_L2] * unused;
    waste.cycles[RESOURCE_BUS] = cost.cycles[RESOURCE_BUS] * unused;
    float needed =
        (float)(footprint->least_sectors * (access->is_pinned ? BUS_CYCLES : DRAM_CYCLES) * access->frequency);
    waste.cycles[RESOURCE_DRAM] = MAX(cost.cycles[RESOURCE_DRAM] - needed, 0);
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
    return layout_of(access) == LAYOUT_CHUNKS && !access_step(access) && unit == access->run->bytes;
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

static bool is_certain(const Check *check, const Access *access)
{
    const Term *term = stride_term(access);
    // After a division we cannot see that the thread's other accesses fill gaps of a few bytes.
    bool may_fill_gaps =
        access->address.sum->origins & ORIGIN_QUOTIENT && llabs(access->footprint.stride) <= SECTOR_BYTES;
    // A thread that takes every other word of its own few sectors needs them all, and the cache serves the repeats.
    bool uses_half = access->neighbourhood > access->run->bytes &&
                     2LL * access->neighbourhood >= llabs(access->footprint.stride) && access->kind == ACCESS_LOAD;
    if (!term)
        return !may_fill_gaps && !uses_half && access->footprint.lines > FEW_LINES;
    const Symbol *factor = term->symbol->factors[0];
    return !may_be_dense(access) || (symbol_parameter(check, factor) && is_dimension(check, factor));
}

static const char *advise(Layout layout)
{
    switch (layout) {
    case LAYOUT_SWAPPED:
        return "let threadIdx.x run along the index that is next to itself in memory (the column of a row-major "
               "array). If one array needs each order, as in a transpose, turn a tile round in shared memory";
    case LAYOUT_CHUNKS:
        return "interleave the threads' work: on step k, thread t takes element k * blockDim.x + t, not t * length + "
               "k. If a thread must own a row, give the row a whole warp, or store the array transposed";
    case LAYOUT_RECORDS:
        return "keep the members that this kernel uses in arrays of their own, so that neighbouring threads use "
               "neighbouring elements";
    default:
        return "index so that neighbouring threads use neighbouring elements: swap the roles of the two indices, or "
               "store the array transposed";
    }
}

void rule_uncoalesced(Check *check)
{
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        if (!access_is_plain_global(access) || !is_scattered(check, access))
            continue;
        const Term *term = stride_term(access);
        Cause cause = CAUSE(term ? (uintptr_t)term->symbol : (uint32_t)access->footprint.stride, may_be_dense(access));
        blame(check, group_of(check, cause), access->index, waste_of(check, access));
    }

    EACH (Group *, group, check->groups) {
        const Access *access = access_at(check, (*group)->worst);
        const char *stride = describe_stride(check, access), *verb = access->kind == ACCESS_LOAD ? "read" : "write";
        const char *array = array_name(check, access, "global memory");
        Finding *finding = report(check, *group);
        if ((finding->share < SURE_SHARE && !launch_is_watched(check)) || !is_certain(check, access))
            finding->severity = SEVERITY_NOTE;
        finding->message =
            SAY("neighbouring threads %s %s at addresses %s apart", verb, array, stride ? stride : "far");
        finding->evidence = SAY("%s; a warp touches %u sectors where %u would do%s", count_mnemonics(check, *group),
                                access->footprint.sectors, access->footprint.least_sectors,
                                stride_term(access) ? ", unless the stride is small" : "");
        finding->why = "memory moves in 32-byte sectors, and the cache serves one 128-byte line a cycle. A warp's "
                       "access takes as long as all the lines that it touches, however little of each it uses.";
        finding->fix = advise(layout_of(access));
    }
}
