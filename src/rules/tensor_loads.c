// Loads that starve the tensor cores.
#include "rules/rule.h"
#include "rules/tensor.h"

// A block's tile usually serves so many of its warps.
enum { SHARERS = 4 };

void report_fragment_loads(Check *check)
{
    Group *group = group_of(check, CAUSE(0));
    AccessList loads = fragment_loads(check);
    EACH (Access *, load, loads) {
        // Data that is read once, such as the weights of a matrix-vector product, gains nothing in shared memory.
        double repeats = count_repeats(check->estimate->counts, count_at(check, (*load)->index));
        if ((*load)->spread == SPREAD_DATA || (repeats > 0 && repeats < SHARERS))
            continue;
        Cost cost = cost_at(check, (*load)->index), saved = cost_on_chip(cost, 1 - 1.0 / SHARERS);
        saved.cycles[WAIT_MEMORY] = cost.cycles[WAIT_MEMORY] * (1 - 1.F / SHARERS);
        blame(check, group, (*load)->index, saved);
    }
    if (!group->blamed.count)
        return;
    Finding *finding = report(check, group);
    double repeats = count_repeats(check->estimate->counts, count_at(check, group->worst));
    if (repeats > 0)
        state_number(check, finding, "loads_per_element", repeats);
    if (repeats < SHARERS * SHARERS || check->diagnosis->limit.kind != LIMIT_CACHE)
        finding_doubt(finding, "the gain depends on how many of a block's warps need the same tile");
    finding->message = SAY("the tensor cores' fragments are loaded straight from %s",
                           array_name(check, access_at(check, group->worst), "global memory"));
    finding->evidence = SAY("%s, whose results go to the tensor cores", count_mnemonics(check, group));
    finding->why = "a fragment is spread over a warp in small pieces of many rows, and each warp fetches its own copy "
                   "of what the block shares. The tensor cores use data far faster than that.";
    finding->fix = "copy the block's tiles to shared memory with 16-byte loads or cp.async, and load the fragments "
                   "from there, with ldmatrix or wmma::load_matrix_sync";
}

bool report_exposed_loads(Check *check)
{
    ExposedLoadList loads = exposed_loads(check);
    EACH (ExposedLoad, it, loads) {
        bool is_copy = it->load->in->operation == OP_LDGSTS;
        Group *group = group_of(check, CAUSE((uintptr_t)it->loop, is_copy));
        group->data = it;
        blame(check, group, it->load->index,
              (Cost){{[WAIT_MEMORY] = cost_at(check, it->load->index).cycles[WAIT_MEMORY]}});
    }
    EACH (Group *, group, check->groups) {
        const ExposedLoad *it = (*group)->data;
        bool is_copy = it->load->in->operation == OP_LDGSTS;
        Finding *finding = report(check, *group);
        finding_doubt(finding, "other blocks may fill the wait, and a second buffer may leave room for fewer of them");
        finding->message = "the main loop waits for each tile before it multiplies, so loads and arithmetic take turns";
        finding->evidence = SAY("%s, then a wait and a barrier before the next mma", count_mnemonics(check, *group));
        finding->why = "a tile takes hundreds of cycles to arrive, and meanwhile the block gives the tensor cores "
                       "nothing to do.";
        finding->fix = is_copy
                           ? "give the tiles two or more buffers, start the next tile's cp.async before multiplying "
                             "this one, and wait only for the oldest group"
                           : "load the next tile before multiplying this one: into registers, or with cp.async "
                             "into a second buffer";
    }
    return loads.count;
}
