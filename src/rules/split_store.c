// One value written in pieces, or bytes written twice.
#include "rules/pieces.h"
#include "rules/rule.h"

// Where we do not know the memory's kind, the rank counts pinned memory for a fifth, and the severity in full.
static const double PINNED_CHANCE = 0.2;

typedef enum Problem { PROBLEM_PIECES, PROBLEM_OVERLAP, PROBLEM_ODD_SIZE } Problem;

// Stores of different widths over the same bytes, with no load between them that could have needed the first.
static bool overlaps(const Run *run)
{
    for (uint32_t i = 1; i < run->accesses.count; i++) {
        const Access *before = run->accesses.items[i - 1], *access = run->accesses.items[i];
        if (access->address.constant - before->address.constant < before->bytes && access->bytes != before->bytes)
            return true;
    }
    const Access *first = run->accesses.items[0], *last = LAST(run->accesses);
    return last->bytes != first->bytes && last->address.constant - first->address.constant < first->bytes;
}

static void examine(Check *check, const Run *run)
{
    Pieces pieces = run_pieces(run);
    const Access *first = run->accesses.items[0];
    Problem problem = overlaps(run)                  ? PROBLEM_OVERLAP
                      : pieces.needed < pieces.count ? PROBLEM_PIECES
                                                     : PROBLEM_ODD_SIZE;
    bool is_dense =
        first->spread != SPREAD_DATA && llabs(first->footprint.stride) == run->bytes && run->bytes < WIDEST_ACCESS;
    if (problem != PROBLEM_OVERLAP &&
        (pieces.count < 2 || !run_is_one_value(check, run) || (problem == PROBLEM_ODD_SIZE && !is_dense)))
        return;
    unsigned count = problem == PROBLEM_OVERLAP ? run->accesses.count : pieces.count,
             needed = problem == PROBLEM_PIECES ? pieces.needed : 1;
    Group *group = group_of(check, CAUSE(problem, run->bytes, first->bytes, (uintptr_t)access_base(first)));
    blame_run(check, group, run, 1 - (double)needed / count / (first->is_pinned ? check->gpu->pcie_partial : 1));
}

// People stream plain results to the host. They do not scatter there, update a few members of each record, or put
// a matrix product there.
static bool may_be_pinned(const Check *check, const Access *store)
{
    EACH (Loop *, loop, check->analysis->cfg->loops)
        if ((*loop)->multiplies_tiles)
            return false;
    return !launch_is_watched(check) && !store->depends_on_data && store->spread != SPREAD_DATA &&
           !uses_tensor_cores(check) && !run_is_members(store->run);
}

// The cycles of L2 that the stores through each pointer take.
static Map sum_stores(const Check *check)
{
    Map sums = {.arena = check->scratch};
    EACH (Access *, access, check->analysis->accesses->all) {
        if ((*access)->kind != ACCESS_STORE)
            continue;
        const Symbol *base = access_base(*access);
        *MAP_SLOT(&sums, &base, sizeof(void *), double) += cost_at(check, (*access)->index).cycles[RESOURCE_L2];
    }
    return sums;
}

static double share_in_pinned_memory(const Check *check, const Group *group, const Map *stores)
{
    const Symbol *base = access_base(access_at(check, group->worst));
    double pcie = *(const double *)map_get(stores, &base, sizeof(void *)), saved = group->saved.cycles[RESOURCE_L2];
    Cost total = check->estimate->costs->total;
    double slower = check->gpu->bandwidth.l2_write / check->gpu->bandwidth.pcie;
    total.cycles[RESOURCE_PCIE] += (float)(pcie * slower);
    return cost_share(total, (Cost){{[RESOURCE_PCIE] = (float)(saved * slower)}});
}

static void describe_pieces(Check *check, const Group *group, const Run *run, Finding *finding)
{
    const Access *first = run->accesses.items[0];
    Pieces pieces = run_pieces(run);
    finding->message = describe_run(check, run);
    if (pieces.needed == pieces.count) {
        finding->evidence = count_mnemonics(check, group);
        finding->why = SAY("no store is %u bytes wide, so a warp writes each sector %u times, a part each time. In "
                           "pinned host memory every partial write crosses PCIe on its own.",
                           run->bytes, pieces.count);
        finding->fix = SAY(may_use_struct(check, first)
                               ? "pad the type to %u bytes (%s), or keep each member in an array of its own"
                               : "give each thread %u bytes and store them as one %s, or write each of its numbers to "
                                 "an array of its own",
                           4 * first->bytes, vector_type(first->bytes, 4 * first->bytes));
        if (first->bytes >= 4 && !first->is_pinned)
            finding_doubt(finding, "in device memory the padding may cost as much as it saves");
        return;
    }
    finding->evidence = describe_wider(check, group, pieces);
    Remedy remedy = run_remedy(check, run);
    finding->why = SAY("%s, so a warp writes each sector several "
                       "times, a part each time. In pinned host memory every partial write crosses PCIe on its own.",
                       remedy.obstacle);
    const char *pack = SAY("pack the parts into a %s and store that", vector_type(first->bytes, pieces.widest));
    finding->fix = !remedy.edit          ? SAY("%s. The address must really be a multiple of %u", pack, pieces.widest)
                   : run_is_members(run) ? remedy.edit
                                         : SAY("%s, or %s", remedy.edit, pack);
}

static void describe_overlap(Check *check, const Group *group, const Run *run, Finding *finding)
{
    finding->message = SAY("one %u-byte value is written by %u stores that overlap", run->bytes, run->accesses.count);
    finding->evidence = count_mnemonics(check, group);
    finding->why = "the value is stored whole and parts of it are stored again. In pinned host memory every partial "
                   "write crosses PCIe on its own.";
    finding->fix = "finish the value in a local variable and assign it once. If the source already does, the compiler "
                   "split it: use a newer one, or pack the parts into one integer with shifts";
}

void rule_split_store(Check *check)
{
    EACH (Run *, run, check->analysis->accesses->runs)
        if ((*run)->accesses.count > 1 && (*run)->accesses.items[0]->kind == ACCESS_STORE && run_is_per_lane(*run))
            examine(check, *run);

    Map stores = check->groups.count ? sum_stores(check) : (Map){0};
    EACH (Group *, group, check->groups) {
        const Run *run = access_at(check, (*group)->worst)->run;
        Finding *finding = report(check, *group);
        double pinned =
            may_be_pinned(check, run->accesses.items[0]) ? share_in_pinned_memory(check, *group, &stores) : 0;
        double in_device = finding->share;
        if (pinned > in_device)
            finding_set_share(check, finding, pinned);
        finding->share = in_device + PINNED_CHANCE * (finding->share - in_device);
        state_run(check, finding, run);
        if (pinned > in_device && !run->accesses.items[0]->is_pinned)
            state_assumption(check, finding, "memory",
                             "the array may be in pinned host memory, where the stores cost most");
        (overlaps(run) ? describe_overlap : describe_pieces)(check, *group, run, finding);
    }
}
