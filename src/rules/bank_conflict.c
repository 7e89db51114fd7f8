// Lanes that want different words of one bank of shared memory.
#include "analysis/paths.h"
#include "rules/tile_advice.h"

// The lanes of a warp that choose banks at random seldom queue longer.
enum { CHANCE_WAYS = 5 };

static const char WHY[] =
    "shared memory has 32 banks, each 4 bytes wide, and a bank gives one word a cycle. Words that "
    "are a multiple of 128 bytes apart share a bank, and are served one after another.";

static bool has_factor(Linear value, const Symbol *symbol)
{
    EACH (const Term, term, *value.sum) {
        const Symbol *other = term->symbol;
        bool is_product = other->kind == SYMBOL_PRODUCT || other->kind == SYMBOL_STRIDE;
        if (other == symbol || (is_product && (other->factors[0] == symbol || other->factors[1] == symbol)))
            return true;
    }
    return false;
}

// A stride that also lays out global memory is a dimension of the data, which nobody has padded.
static bool is_dimension(const Check *check, const Symbol *stride, Map *known)
{
    MapEntry *entry = map_entry(known, &stride, sizeof(void *));
    if (!entry->value) {
        bool *is_used = entry->value = NEW(known->arena, bool);
        EACH (Stream *, stream, check->analysis->accesses->streams)
            *is_used |= (*stream)->accesses.items[0]->run && has_factor((*stream)->accesses.items[0]->address, stride);
    }
    return *(const bool *)entry->value;
}

static bool is_certain(const Check *check, const Access *access, Map *dimensions)
{
    const Term *term = stride_term(access);
    if (count_at(check, access->index)->followed > 0 || access->spread == SPREAD_PATTERN ||
        access->spread == SPREAD_DATA || (term && stride_growth(term->symbol->factors[0])))
        return true;
    return term && symbol_parameter(check, term->symbol->factors[0]) &&
           is_dimension(check, term->symbol->factors[0], dimensions);
}

// An atomic on a generic pointer comes with code for the case that it points to shared memory.
static bool follows_test_of_space(const Check *check, const Block *block)
{
    enum { NEAR_BLOCKS = 3 };
    const Ssa *ssa = check->analysis->ssa;
    for (int step = 0; step < NEAR_BLOCKS && block->dominator; step++) {
        block = block->dominator;
        const Instruction *test = ssa_producer(ssa, branch_predicate(ssa, block));
        if (test && test->operation == OP_QSPC)
            return true;
    }
    return false;
}

// Whether the kernel's main work is a loop of unknown length over global memory that never touches shared memory, as
// in a reduction. Then what comes after it happens once for a great many elements.
static bool has_main_loop_elsewhere(const Check *check)
{
    bool *uses_shared = NEW_ARRAY(check->scratch, bool, check->analysis->cfg->loops.count);
    EACH (Access *, access, check->analysis->accesses->all)
        if ((*access)->space == SPACE_SHARED && (*access)->block->loop)
            uses_shared[outermost_loop((*access)->block)->index] = true;
    EACH (Access *, access, check->analysis->accesses->all) {
        const Loop *loop = outermost_loop((*access)->block);
        if ((*access)->kind == ACCESS_LOAD && access_is_plain_global(*access) && loop && !loop->has_known_iterations &&
            !uses_shared[loop->index])
            return true;
    }
    return false;
}

static bool conflicts(const Check *check, const Access *access)
{
    if (access->space != SPACE_SHARED || access->block->is_rare)
        return false;
    Footprint footprint = footprint_at(check, access);
    if (footprint.passes <= footprint.least_passes || follows_test_of_space(check, access->block))
        return false;
    if (count_at(check, access->index)->followed > 0) // padding does nothing for the chance meetings of a hash
        return access->spread != SPREAD_DATA || access->footprint.passes > footprint.least_passes ||
               footprint.ways > CHANCE_WAYS;
    const Term *term = stride_term(access);
    return access->spread == SPREAD_PATTERN || (access->spread == SPREAD_DATA && !term) ||
           (access->spread == SPREAD_STRIDED && term &&
            (stride_growth(term->symbol->factors[0]) || symbol_name(check, term->symbol->factors[0])));
}

// A tree's strides double from step to step; an array's stay.
static bool strides_vary(const Check *check, const Group *group)
{
    const Access *worst = access_at(check, group->worst);
    if (stride_term(worst))
        return stride_growth(stride_term(worst)->symbol->factors[0]);
    EACH (const uint32_t, index, group->blamed)
        if (access_at(check, *index)->footprint.stride == 2LL * worst->footprint.stride ||
            2LL * access_at(check, *index)->footprint.stride == worst->footprint.stride)
            return worst->footprint.stride != 0;
    return false;
}

// Where a warp spans several rows of its block, the least padding of the array's rows, in elements, that leaves no
// conflict. 0 if its lanes form no such grid, or none does.
static unsigned padding_for_rows(const Access *access)
{
    int32_t offsets[WARP_SIZE];
    footprint_offsets(access->address, offsets);
    int64_t along = (int64_t)offsets[1] - offsets[0];
    unsigned width = 2;
    while (width < WARP_SIZE && offsets[width] - (int64_t)offsets[0] == width * along)
        width++;
    if (width == WARP_SIZE || access->spread != SPREAD_PATTERN)
        return 0;
    int64_t down = (int64_t)offsets[width] - offsets[0], *pitch = along > down ? &along : &down;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        if (offsets[lane] != offsets[0] + lane % width * along + lane / width * down || *pitch < LINE_BYTES / 2)
            return 0;
    for (unsigned padding = 1; padding * access->bytes < LINE_BYTES; padding++) {
        *pitch += access->bytes;
        for (unsigned lane = 0; lane < WARP_SIZE; lane++)
            offsets[lane] = (int32_t)(lane % width * along + lane / width * down);
        Footprint padded = footprint_of(offsets, access->lanes, access->bytes);
        if (padded.passes == padded.least_passes)
            return padding;
    }
    return 0;
}

static const char *advise(const Check *check, Finding *finding, const Group *group, const Access *access)
{
    const char *for_tile = advise_on_tiles(check, finding, group);
    if (for_tile)
        return for_tile;
    if (strides_vary(check, group))
        return "let neighbouring threads use neighbouring elements at every step: in a reduction, add a[t + half] to "
               "a[t] and halve `half`; in a scan, pad the index to i + i / 32";
    unsigned padding = padding_for_rows(access);
    if (padding) {
        state_number(check, finding, "padding_bytes", padding * access->bytes);
        return SAY("make each row %u bytes longer. A warp spans several rows of the block, and no smaller padding "
                   "gives them banks of their own",
                   padding * access->bytes);
    }
    long long stride = llabs(access->footprint.stride);
    if (!stride_term(access) && stride > access->bytes && stride <= 8LL * access->bytes && stride < LINE_BYTES)
        return SAY("let neighbouring threads use neighbouring elements: %sput the thread's index last, as in "
                   "a[k][threadIdx.x]",
                   may_use_struct(check, access) ? "keep each member in an array of its own, or " : "");
    if (access->bytes > BANK_BYTES)
        return SAY("pad each row by %u bytes, the width of one access, so that a column falls in different banks and "
                   "stays aligned; or put the thread's index last",
                   access->bytes);
    return "pad each row by one element, as in tile[32][33], so that a column falls in different banks; or put the "
           "thread's index last";
}

static void state_passes(const Check *check, Finding *finding, const Access *access, Footprint footprint)
{
    state_stride(check, finding, access);
    state_number(check, finding, "ways", footprint.ways);
    state_number(check, finding, "passes", footprint.passes);
    state_number(check, finding, "ideal_passes", footprint.least_passes);
}

// A copy writes a cache line when it arrives, so only lanes that read the same one surely write together.
static bool conflicts_within_line(const Check *check, const Access *destination)
{
    int32_t offsets[WARP_SIZE];
    footprint_offsets(destination->address, offsets);
    uint32_t lanes = (uint32_t)((1ULL << lanes_in_row(check, destination)) - 1);
    return footprint_of(offsets, lanes & destination->lanes, destination->bytes).ways > 1;
}

// The sample follows only the source of an asynchronous copy, so the lane analysis alone judges its destination.
static void blame_copy(Check *check, const Access *source)
{
    enum { CAUSE_DOUBTFUL_COPY = 2 };
    unsigned wasted = access_copy_conflicts(source);
    if (!wasted || source->block->is_rare)
        return;
    Cause cause = CAUSE(conflicts_within_line(check, source->destination) ? true : CAUSE_DOUBTFUL_COPY);
    Cost waste = {{[RESOURCE_L1] = count_at(check, source->index)->executions * (float)wasted}};
    blame(check, group_of(check, cause), source->index, waste);
}

static void report_copy(Check *check, const Group *group, const Access *destination)
{
    Footprint footprint = destination->footprint;
    Finding *finding = report(check, group);
    if (!conflicts_within_line(check, destination))
        finding_doubt(finding, "the threads copy from different cache lines, which may be written at different times");
    finding->message =
        SAY("%u threads of a warp copy asynchronously to the same bank of shared memory", footprint.ways);
    finding->evidence = SAY("%s; the destination takes %u passes where %u would do", count_mnemonics(check, group),
                            footprint.passes, footprint.least_passes);
    finding->why = WHY;
    finding->fix = advise_on_tiles(check, finding, group);
    state_access(check, finding, destination);
    state_passes(check, finding, destination, footprint);
}

static void report_access(Check *check, const Group *group, const Access *access, bool is_sure)
{
    const Term *term = stride_term(access);
    const char *stride =
                   term || llabs(access->footprint.stride) > access->bytes ? describe_stride(check, access) : NULL,
               *name = term ? symbol_name(check, term->symbol->factors[0]) : NULL;
    Footprint footprint = footprint_at(check, access);
    Finding *finding = report(check, group);
    if (!is_sure)
        finding_doubt(finding, "the stride is known only at run time, and may spread the threads over the banks");
    else if (has_main_loop_elsewhere(check))
        finding_doubt(finding, BESIDE_MAIN_LOOP);
    finding->message =
        SAY("%u threads of a warp queue for the same bank of shared memory%s", footprint.ways,
            name && !(count_at(check, access->index)->followed > 0) ? SAY(" when %s is a multiple of 32", name) : "");
    finding->evidence =
        SAY("%s; %s%u passes where %u would do", count_mnemonics(check, group),
            stride ? SAY("lanes are %s apart, which takes ", stride) : "", footprint.passes, footprint.least_passes);
    finding->why = WHY;
    finding->fix = advise(check, finding, group, access);
    state_passes(check, finding, access, footprint);
}

void rule_bank_conflict(Check *check)
{
    Map dimensions = {.arena = check->scratch};
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        blame_copy(check, access);
        if (access->in->operation == OP_LDGSTS || !conflicts(check, access))
            continue;
        const Count *count = count_at(check, access->index);
        float passes = count->followed > 0 ? count->passes / count->executions : (float)access->footprint.passes;
        Cost waste = {{[RESOURCE_L1] = (float)access->frequency * (passes - (float)access->footprint.least_passes)}};
        blame(check, group_of(check, CAUSE(is_certain(check, access, &dimensions))), access->index, waste);
    }

    EACH (Group *, group, check->groups) {
        const Access *access = access_at(check, (*group)->worst);
        if (access->destination)
            report_copy(check, *group, access->destination);
        else
            report_access(check, *group, access, is_certain(check, access, &dimensions));
    }
}
