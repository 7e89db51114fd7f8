// Memory that moves in pieces too small for its full rate.
#include "rules/pieces.h"
#include "rules/rule.h"

// With fewer bytes of loads in flight than this, a thread cannot keep DRAM busy.
enum { ENOUGH_BYTES = 16, ELEMENTS = 4 };

// The warp's lanes cover whole sectors between them, with at most a few bytes each.
static bool streams_narrowly(const Check *check, const Access *access)
{
    return access_is_plain_global(access) && (access->spread == SPREAD_PATTERN || access->spread == SPREAD_STRIDED) &&
           !access->depends_on_data && !access->is_pinned && access->footprint.stride >= (int32_t)access->bytes &&
           access->footprint.stride <= BANK_BYTES && access->stream->accesses.count <= BANK_BYTES / access->bytes &&
           count_at(check, access->index)->executions > 0;
}

// Each thread does four elements' arithmetic, but their loads are in flight together and share an instruction.
static Workload widened(const Check *check, const Group *group)
{
    Workload after = check->estimate->work;
    float waiting = after.warp.cycles[WAIT_MEMORY];
    EACH (const uint32_t, index, group->blamed) {
        Cost cost = cost_at(check, *index);
        after.warp.cycles[RESOURCE_ISSUE] -= cost.cycles[RESOURCE_ISSUE] * (1 - 1.F / ELEMENTS);
    }
    after = workload_spread(after, 1.0 / ELEMENTS);
    after.warp.cycles[WAIT_MEMORY] = waiting;
    after.warp.cycles[WAIT_INSTRUCTIONS] /= 2;
    return after;
}

// Whether it made a finding.
static bool report_streaming(Check *check)
{
    Group *group = group_of(check, CAUSE(0));
    double streamed = 0, sectors = 0;
    unsigned loaded = 0;
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        const Count *count = count_at(check, access->index);
        sectors += count->l2_sectors;
        if (access->space == SPACE_SHARED)
            return false;
        if (!streams_narrowly(check, access))
            continue;
        streamed += count->l2_sectors;
        loaded += access->kind == ACCESS_LOAD ? access->bytes : 0;
        blame(check, group, access->index, cost_at(check, access->index));
    }
    if (!group->blamed.count || loaded >= ENOUGH_BYTES || streamed < 0.9 * sectors)
        return false;

    unsigned bytes = (unsigned)access_at(check, group->worst)->footprint.stride;
    Workload after = widened(check, group);
    if (saving_of(check, &after) < WARNING_SHARE / 2)
        return false;
    Finding *finding = report_change(check, group, &after);
    if (!check->estimate->counts->is_sampled) // what it wins depends on the size of the launch
        finding_set_share(check, finding, MIN(finding->share / 2, WARNING_SHARE / 2));
    finding->message = SAY("a streaming kernel moves only %u byte%s a thread at a time", bytes, plural(bytes));
    finding->evidence = count_mnemonics(check, group);
    finding->why = "the kernel does little but move memory. With so few bytes in flight for each thread, and the index "
                   "arithmetic paid for each element, it may not reach the memory's full rate.";
    finding->fix =
        SAY("let each thread handle %u elements through one 16-byte type, such as float4 or uint4, and measure",
            WIDEST_ACCESS / bytes);
    return true;
}

// How many times fewer waits there are with accesses that much wider. A loop along the array gets that much shorter,
// but one with a barrier still waits for each tile, and the compiler has several of a tile's loads in flight already.
static double fewer_waits(const Access *access, double wider)
{
    const Loop *loop = access->block->loop;
    bool walks = loop && access->moving == loop;
    return walks && !loop->has_barrier ? MIN(wider, loop->iterations) : 2;
}

// Neighbouring lanes take neighbouring halves, so an instruction moves an eighth of what it could.
static void report_halves(Check *check)
{
    enum { HALF = 2, FEWEST = WIDEST_ACCESS / HALF };
    Group *group = group_of(check, CAUSE(1));
    double made = 0;
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *access = *at;
        if (access->bytes != HALF || !access_is_plain_global(access) || access->depends_on_data ||
            (access->spread != SPREAD_PATTERN && access->spread != SPREAD_STRIDED) ||
            access->footprint.stride != HALF || (access->run && access->run->accesses.count > 1) ||
            !(count_at(check, access->index)->executions > 0))
            continue;
        Cost cost = cost_at(check, access->index), saved = cost_on_chip(cost, 1 - 1.0 / FEWEST);
        saved.cycles[RESOURCE_PORT] = saved.cycles[RESOURCE_L2] = 0; // the same sectors are needed
        saved.cycles[WAIT_MEMORY] = cost.cycles[WAIT_MEMORY] * (float)(1 - 1 / fewer_waits(access, FEWEST));
        made += count_at(check, access->index)->executions;
        blame(check, group, access->index, saved);
    }
    Workload after = check->estimate->work;
    cost_add(&after.warp, group->saved, -1);
    if (made < FEWEST || saving_of(check, &after) < WARNING_SHARE / 2)
        return;
    Finding *finding = report_change(check, group, &after);
    finding_doubt(finding, "wider accesses need aligned rows, and another division of the work among the threads");
    finding->message = SAY("each thread moves %s in steps of 2 bytes, again and again",
                           array_name(check, access_at(check, group->worst), "global memory"));
    finding->evidence = count_mnemonics(check, group);
    finding->why =
        "the accesses are coalesced, but each moves 64 bytes for a warp where it could move 512. So they take "
        "eight times the instructions, and keep few bytes in flight.";
    finding->fix = "let each thread move 8 neighbouring elements through one 16-byte type, such as uint4, and measure";
}

static void report_narrow_tiles(Check *check)
{
    unsigned bytes = check->estimate->costs->tma_row_bytes;
    if (!bytes || bytes == LINE_BYTES)
        return;
    Group *group = group_of(check, CAUSE(OP_UTMALDG));
    float fewer = 1 - (float)bytes / LINE_BYTES; // rows, each of which is a request to L2
    for (uint32_t i = 0; i < check->kernel->code.count; i++) {
        const Block *block = check->analysis->cfg->block_of[i];
        if (block && block->loop && instruction_at(check, i)->opcode == OP_UTMALDG)
            blame(check, group, i, cost_on_chip(cost_at(check, i), fewer));
    }
    group->saved.cycles[RESOURCE_TMA] = check->estimate->work.warp.cycles[RESOURCE_TMA] * fewer;
    Finding *finding = report(check, group);
    finding_doubt(finding, bytes <= SECTOR_BYTES ? NULL : "TMA keeps up with such rows if a tile is used often enough");
    state_number(check, finding, "row_bytes", bytes);
    state_assumption(check, finding, "tile_size", "a block's tile is as large as its registers allow");
    finding->message = SAY("TMA copies the tiles in rows of only %u bytes, since their layout has %s", bytes,
                           bytes == WIDEST_ACCESS ? "no swizzle" : "a narrow swizzle");
    finding->evidence = SAY("%s, for wgmma descriptors with that layout", count_mnemonics(check, group));
    finding->why = "a row of TMA's box is as wide as the tile's swizzle, and TMA takes as long for a narrow row as for "
                   "one of 128 bytes. So it cannot bring the tiles as fast as the tensor cores use them.";
    finding->fix =
        "give the tiles rows of 128 bytes, with the 128-byte swizzle: GMMA::Layout_K_SW128_Atom or "
        "Layout_MN_SW128_Atom in CuTe, or CU_TENSOR_MAP_SWIZZLE_128B and the same mode in wgmma's descriptors";
}

void rule_narrow_access(Check *check)
{
    if (!report_streaming(check))
        report_halves(check);
    report_narrow_tiles(check);
}
