// Triton writes the loads, the buffers and the barriers around tl.dot itself. It loads ahead unless num_stages forbids
// that, and in 16-byte pieces unless it cannot prove them aligned. So the symptoms of a starved loop have one cause.
#include "rules/triton.h"

#include <math.h>

#include "base/text.h"
#include "rules/pieces.h"
#include "rules/rule.h"

// So many warps can use all the registers of an SM.
enum { FULL_WARPS = 8, GOOD_STAGES = 3 };

typedef struct DotLoop {
    const Loop *loop;
    const Instruction *mma;
    AccessList loads;
    IndexList bulk_loads;   // by TMA
    double bytes, direct;   // of a thread in an iteration: all, and those that go through registers
    double narrow, strided; // those in single elements that lie side by side, or a row apart
} DotLoop;

static bool is_narrow(const Access *load)
{
    return load->bytes <= BANK_BYTES && load->spread < SPREAD_UNKNOWN && load->footprint.stride == (int32_t)load->bytes;
}

// The distance is a run-time stride, or one that the launch has given.
static bool is_strided(const Check *check, const Access *load)
{
    bool is_far = load->spread != SPREAD_DATA && footprint_at(check, load).sectors > WARP_SIZE / 2;
    return load->bytes <= BANK_BYTES && (stride_term(load) || is_far) && !is_narrow(load);
}

static bool is_in(const Check *check, const Loop *loop, uint32_t index)
{
    const Block *block = check->analysis->cfg->block_of[index];
    return block && loop_contains(loop, block->loop);
}

// Around the mma that runs most often.
static DotLoop find_dot_loop(const Check *check)
{
    DotLoop it = {0};
    double most = 0;
    for (uint32_t i = 0; i < check->kernel->code.count; i++) {
        const Block *block = check->analysis->cfg->block_of[i];
        if (block && block->loop && block->frequency > most &&
            instruction_info(instruction_at(check, i))->unit == UNIT_TENSOR) {
            it = (DotLoop){.loop = block->loop, .mma = instruction_at(check, i)};
            most = block->frequency;
        }
    }
    for (uint32_t i = 0; it.loop && i < check->kernel->code.count; i++) {
        const Access *load = access_at(check, i);
        if (!is_in(check, it.loop, i))
            continue;
        if (instruction_at(check, i)->operation == OP_UTMALDG)
            PUSH(check->scratch, it.bulk_loads, i);
        if (!load || load->kind != ACCESS_LOAD || !access_is_plain_global(load))
            continue;
        PUSH(check->scratch, it.loads, (Access *)load);
        it.bytes += load->bytes;
        it.narrow += is_narrow(load) ? load->bytes : 0;
        it.strided += is_strided(check, load) ? load->bytes : 0;
        it.direct += load->in->operation == OP_LDGSTS ? 0 : load->bytes;
    }
    return it;
}

// Blocks that run together share their tiles, and the model cannot tell how much that spares L2 and DRAM. So a fix is
// priced with the work of the SM, and with each array read once.
static Cost with_shared_tiles(const Check *check, Cost cost)
{
    const Estimate *estimate = check->estimate;
    double bytes = 0;
    for (unsigned i = 1; i < MOST_ARRAYS_SAMPLED; i++)
        bytes += isfinite(estimate->counts->arrays[i].span) ? estimate->counts->arrays[i].span : 0;
    double sectors = bytes / SECTOR_BYTES / MAX(estimate->work.blocks * estimate->work.block_warps, 1);
    cost.cycles[RESOURCE_L2] = 0;
    cost.cycles[RESOURCE_DRAM] =
        (float)MIN(cost.cycles[RESOURCE_DRAM], sectors * sector_cycles(check->gpu, check->gpu->bandwidth.dram));
    return cost;
}

// Each stage is another copy of the tiles, but for mma.sync the last one is in registers.
static Demand demand_with(const Check *check, const DotLoop *it, uint32_t stages)
{
    Demand demand = check->estimate->demand;
    double tiles = it->bulk_loads.count ? demand.shared_bytes : it->direct * demand.threads;
    uint32_t copies = it->mma->opcode == OP_HMMA || it->mma->opcode == OP_IMMA ? MAX(stages - 1, 1) : stages;
    demand.shared_bytes = (uint32_t)MIN(MAX(demand.shared_bytes, tiles) + (copies - 1) * tiles, UINT32_MAX);
    return demand;
}

// 1 if there is no room for more.
static uint32_t stages_that_fit(const Check *check, const DotLoop *it)
{
    uint32_t stages = GOOD_STAGES;
    while (stages > 1 && !occupancy_of(check->estimate->arch, demand_with(check, it, stages)).blocks)
        stages--;
    return stages;
}

// An asynchronous copy is not waited for, and does without the store to shared memory.
static Cost saved_by_copies(const Check *check, const DotLoop *it)
{
    Cost saved = {0};
    EACH (Access *, access, check->analysis->accesses->all) {
        Cost cost = cost_at(check, (*access)->index);
        if (!is_in(check, it->loop, (*access)->index))
            continue;
        if ((*access)->in->operation == OP_STS)
            cost_add(&saved, cost_on_chip(cost, 1), 1);
        else if ((*access)->kind == ACCESS_LOAD && access_is_plain_global(*access))
            saved.cycles[WAIT_MEMORY] += cost.cycles[WAIT_MEMORY];
    }
    return saved;
}

// The model's warp waits only for its own loads. At the barrier it also waits until the whole block's have come through
// L1 and gone to shared memory; and with TMA, for each tile in turn.
static double wait_for_tiles(const Check *check, const DotLoop *it)
{
    double cycles = 0;
    bool is_new_tile = true;
    for (uint32_t i = 0; i < check->kernel->code.count; i++) {
        if (!is_in(check, it->loop, i))
            continue;
        Opcode operation = instruction_at(check, i)->operation;
        Cost cost = cost_at(check, i);
        if (operation == OP_LDG || operation == OP_STS)
            cycles += (cost.cycles[RESOURCE_L1] + cost.cycles[RESOURCE_PORT]) * check->estimate->work.block_warps;
        if (operation == OP_UTMALDG && is_new_tile)
            cycles += it->loop->header->frequency * check->gpu->latency.dram; // even from L2, TMA takes that long
        is_new_tile = operation == OP_SYNCS || (is_new_tile && operation != OP_UTMALDG);
    }
    return cycles;
}

static void drop_findings(Check *check, const char *rule)
{
    EACH (Finding, finding, check->diagnosis->findings)
        if (!strcmp(finding->rule, rule))
            finding->share = 0;
}

// `wait` is what the model's warp leaves out.
static Finding *report_loop(Check *check, const DotLoop *it, const char *rule, Group *group, double wait)
{
    drop_findings(check, "serial-loads");
    drop_findings(check, rule);
    Estimate estimate = *check->estimate;
    estimate.work.warp = with_shared_tiles(check, estimate.work.warp);
    Workload after = estimate.work;
    cost_add(&after.warp, group->saved, -1);
    estimate.work.warp.cycles[WAIT_MEMORY] += (float)wait;
    Demand demand = demand_with(check, it, stages_that_fit(check, it));
    after.resident = MAX(occupancy_of(estimate.arch, demand).blocks, 1);

    Check shared = *check;
    shared.rule = rule;
    shared.estimate = &estimate;
    shared.guesses.cost = with_shared_tiles(check, shared.guesses.cost);
    shared.guesses.cost.cycles[WAIT_MEMORY] += check->guesses.of_block[it->loop->header->index] ? (float)wait : 0;
    Finding *finding = report_change(&shared, group, &after);
    finding->is_for_triton = true;
    state_assumption(check, finding, "tiles", "blocks that run together share their tiles through L2");
    if (check->analysis->launch->triton)
        state_number(check, finding, "num_stages", check->analysis->launch->triton->stages);
    return finding;
}

static const char *stages_fix(const Check *check, const DotLoop *it)
{
    const TritonBuild *build = check->analysis->launch->triton;
    const char *plain = "loop with `for` over range or tl.range, with no num_stages=1 of its own, and keep tl.load and "
                        "tl.dot out of any `if`";
    uint32_t stages = stages_that_fit(check, it);
    if (build && build->stages > 1)
        return SAY("num_stages is %u already, but Triton loads ahead only in a plain loop: %s", build->stages, plain);
    const char *room = stages > 1 ? "" : "halve the block size along the loop, to make room for a second tile, and ";
    const char *launch = SAY("%slaunch with num_stages=%u", room, MAX(stages, 2));
    return build ? SAY("%s in place of 1, so that Triton loads the next tiles while tl.dot runs", launch)
                 : SAY("%s. If it is set already, %s", launch, plain);
}

// Single elements a row apart may also be a few scales beside the tiles.
static bool lacks_stride(const DotLoop *it)
{
    return it->strided >= WIDEST_ACCESS && it->strided >= it->bytes / 2;
}

static void report_alignment(Check *check, const DotLoop *it)
{
    Group *group = NEW(check->scratch, Group);
    bool strided = false;
    EACH (Access *, load, it->loads) {
        Cost saved = cost_on_chip(cost_at(check, (*load)->index), 1 - (double)(*load)->bytes / WIDEST_ACCESS);
        saved.cycles[RESOURCE_L2] = 0;
        if (is_narrow(*load))
            saved.cycles[RESOURCE_PORT] = 0; // the same sectors are needed
        else if (lacks_stride(it) && is_strided(check, *load))
            strided = true;
        else
            continue;
        blame(check, group, (*load)->index, saved);
    }
    // An address for each element is what fills the registers.
    AccessList spills = local_uses(check).spills;
    EACH (Access *, spill, spills)
        if (is_in(check, it->loop, (*spill)->index))
            cost_add(&group->saved, cost_at(check, (*spill)->index), 1);
    if (strided)
        drop_findings(check, "uncoalesced");
    bool waits = it->direct > it->bytes / 2;
    if (waits)
        cost_add(&group->saved, saved_by_copies(check, it), 1);
    const Access *worst = access_at(check, group->worst);
    const TritonBuild *build = check->analysis->launch->triton;
    Finding *finding = report_loop(check, it, "narrow-access", group, waits ? wait_for_tiles(check, it) : 0);
    finding->message = SAY("Triton cannot prove %s %saligned, so it loads the tiles %u byte%s at a time%s",
                           array_name(check, worst, "the tensors"), strided ? "contiguous and " : "", worst->bytes,
                           plural(worst->bytes), waits ? ", and not ahead of tl.dot" : "");
    finding->evidence = SAY("%s, where 16-byte copies would do", count_mnemonics(check, group));
    finding->why =
        "Triton joins neighbouring elements only if it knows that each row, and each edge of a mask, falls on "
        "16 bytes. Else each takes a load and an address of its own, and below 4 bytes cannot be loaded "
        "ahead, whatever num_stages is.";
    finding->fix = triton_alignment_fix(check);
    if (strided)
        finding->fix = SAY("%s. Each tensor also needs a stride of 1 along one axis of its tile, which Triton must "
                           "see: make that stride a tl.constexpr",
                           finding->fix);
    if (build && build->stages == 1)
        finding->fix = SAY("%s. Then %s", finding->fix, stages_fix(check, it));
}

static void report_stages(Check *check, const DotLoop *it)
{
    Group *group = NEW(check->scratch, Group);
    EACH (Access *, load, it->loads)
        if ((*load)->in->operation != OP_LDGSTS)
            blame(check, group, (*load)->index, (Cost){0});
    EACH (const uint32_t, index, it->bulk_loads)
        blame(check, group, *index, (Cost){0});
    group->saved = saved_by_copies(check, it);
    Finding *finding = report_loop(check, it, "serial-loads", group, wait_for_tiles(check, it));
    finding_doubt(finding, stages_that_fit(check, it) > 1 ? NULL : "shared memory has no room for a second stage");
    finding->message = "the loop waits for each tile before tl.dot, so loads and arithmetic take turns";
    finding->evidence = SAY("%s, with no tile on its way meanwhile", count_mnemonics(check, group));
    finding->why =
        "a tile takes hundreds of cycles to arrive, and meanwhile the program gives the tensor cores nothing "
        "to do.";
    finding->fix = stages_fix(check, it);
}

// With wgmma the tile in use keeps its buffer until the product is done, so of two stages only one is on its way.
static void report_two_stages(Check *check, const DotLoop *it)
{
    const TritonBuild *build = check->analysis->launch->triton;
    Demand demand = check->estimate->demand;
    demand.shared_bytes += demand.shared_bytes / 2;
    if (!build || build->stages != 2 || !is_wgmma(it->mma) || !occupancy_of(check->estimate->arch, demand).blocks)
        return;
    Check own = *check;
    own.rule = "serial-loads";
    Finding *finding =
        report_at(&own, location_at(check, (uint32_t)(it->mma - check->kernel->code.items)), WARNING_SHARE / 2);
    finding->is_nominal = finding->is_for_triton = true;
    state_number(check, finding, "num_stages", build->stages);
    finding->message = "only one tile is on its way while tl.dot runs";
    finding->why =
        "a tile often takes longer to arrive than the last one takes to multiply, and then the tensor cores wait.";
    finding->fix = "try num_stages=3 in place of 2; shared memory has room for it";
}

// Triton has no arrays of a thread's own. ptxas makes one of a block that is far too large for the registers.
static void join_spills(Check *check)
{
    Finding *array = NULL, *spill = NULL;
    EACH (Finding, finding, check->diagnosis->findings) {
        array = !strcmp(finding->rule, "local-array") && (!array || finding->share > array->share) ? finding : array;
        spill = !strcmp(finding->rule, "register-spill") ? finding : spill;
    }
    if (!array || !spill || array->share < spill->share)
        return;
    spill->severity = MAX(spill->severity, array->severity);
    spill->share = MIN(spill->share + array->share, 0.99);
    spill->message = "registers spill to local memory, because the blocks are far too large for them";
    drop_findings(check, "local-array");
}

void triton_join_causes(Check *check)
{
    join_spills(check);
    const TritonBuild *build = check->analysis->launch->triton;
    DotLoop it = find_dot_loop(check);
    if (!it.loop || it.loop->iterations < 2)
        return;
    if (it.bulk_loads.count) {
        // Beside TMA, plain loads fetch only scales and the like. A pipeline starts with loads before the loop.
        uint32_t before = 0;
        for (uint32_t i = 0; i < it.loop->header->first; i++)
            before += instruction_at(check, i)->operation == OP_UTMALDG;
        if (build ? build->stages == 1 && before <= it.bulk_loads.count : before < it.bulk_loads.count)
            report_stages(check, &it);
        else
            report_two_stages(check, &it);
    } else if ((it.narrow >= WIDEST_ACCESS && it.narrow > it.bytes / 4) || lacks_stride(&it)) {
        report_alignment(check, &it);
    } else if (it.direct > it.bytes / 2 && it.direct >= (double)WIDEST_ACCESS / 2 * it.loads.count) {
        report_stages(check, &it);
    } else if (it.bytes > it.direct) {
        report_two_stages(check, &it);
    }
}

// tl.multiple_of marks the operation that made a value, so on an argument it does nothing.
const char *triton_alignment_fix(const Check *check)
{
    const TritonBuild *build = check->analysis->launch->triton;
    StringList unaligned = build ? build->unaligned : (StringList){0};
    Text names = {.arena = check->scratch};
    for (uint32_t i = 0; i < unaligned.count; i++)
        text_format(&names, "%s%s", list_separator(i, unaligned.count), unaligned.items[i]);
    return SAY("%spass sizes and strides that are multiples of 16, and tensors that start on 16 bytes, none of them in "
               "do_not_specialize. Or, where it is true, promise it: `n = n // 16 * 16` for each size and stride, and "
               "`tl.load(tl.multiple_of(pointers, [16, 16]))`, with a 16 for each axis, likewise in tl.store. On an "
               "argument itself, tl.multiple_of does nothing",
               names.size ? SAY("Triton knows of no alignment for %s. So ", names.data) : "");
}

static const char *spill_fix(const Check *check)
{
    uint32_t warps = check->analysis->config.warps;
    if (check->kernel->info->register_cap && check->kernel->info->register_cap < MAX_REGISTERS && warps <= FULL_WARPS)
        return "raise or remove maxnreg in the launch";
    return warps < FULL_WARPS
               ? SAY("give each thread less to hold: raise num_warps from %u to %d, or halve a block size", warps,
                     FULL_WARPS)
               : SAY("halve a block size, and loop over the rest. More warps will not help: %u can already use all the "
                     "registers of an SM",
                     warps);
}

const char *triton_fix(const Check *check, const Finding *finding)
{
    if (finding->is_for_triton)
        return finding->fix;
    if (!strcmp(finding->rule, "register-spill") && !strstr(finding->message, "not inlined"))
        return spill_fix(check);
    return NULL;
}
