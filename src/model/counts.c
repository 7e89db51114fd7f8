#include "model/counts.h"

#include <math.h>

void count_scale(Count *count, float factor)
{
    float *const parts[] = {
        &count->executions,  &count->lanes,         &count->followed,         &count->passes,       &count->lines,
        &count->sectors,     &count->least_sectors, &count->l2_sectors,       &count->dram_sectors, &count->misses,
        &count->far_sectors, &count->cold_sectors,  &count->thrashed_sectors, &count->turns};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        *parts[i] *= factor;
}

void counts_set_chances(const Cfg *cfg)
{
    EACH (Block *, block, cfg->blocks) {
        (*block)->chance = (*block)->frequency;
        for (const Loop *loop = (*block)->loop; loop; loop = loop->parent)
            (*block)->chance /= loop->iterations;
    }
}

// From the choices of its index.
static double guess_targets(const Access *access)
{
    enum { MOST_BINS = 1024 };
    uint64_t targets = access->spread == SPREAD_DATA ? 1 : access->footprint.addresses;
    EACH (const Term, term, *access->address.sum) {
        const Symbol *symbol = term->symbol;
        bool is_fixed = symbol->spread == SPREAD_UNIFORM &&
                        !(symbol->origins & (ORIGIN_WARP | ORIGIN_BLOCK | ORIGIN_MEMORY | ORIGIN_TYPICAL));
        targets *= is_fixed ? 1 : symbol->spread == SPREAD_UNKNOWN ? 0 : symbol->choices;
        targets = targets > MOST_BINS ? 0 : targets;
    }
    return (double)targets;
}

double counts_targets(const Counts *counts, const Access *atomic)
{
    const Count *count = &counts->of_instruction[atomic->index];
    if (count->targets > 0)
        return count->targets;
    if (count_is_followed(count))
        return (double)(count->highest - count->lowest) / atomic->bytes;
    double guess = guess_targets(atomic), room = (double)counts->arrays[count->array].allocated / atomic->bytes;
    return guess > 0 && room > 0 ? fmin(guess, room) : fmax(guess, room);
}

// Moving data, or arithmetic beyond the additions that combine the lanes' results.
static bool is_work(const Instruction *in)
{
    Unit unit = instruction_info(in)->unit;
    return (unit == UNIT_MEMORY && instruction_info(in)->space) || unit == UNIT_TENSOR || in->operation == OP_FMUL ||
           in->operation == OP_DMUL || is_fma(in);
}

// How many times more lanes the accesses use together than any one does, as when each half of a warp has its own job.
static double lane_groups(const Analysis *analysis)
{
    uint32_t all = 0;
    int most = 1;
    EACH (Access *, access, analysis->accesses->all) {
        uint32_t lanes = (*access)->frequency > 0 && (*access)->space != SPACE_CONSTANT ? (*access)->lanes : 0;
        all |= lanes;
        most = MAX(most, __builtin_popcount(lanes));
    }
    return fmax((double)__builtin_popcount(all) / most, 1);
}

// What lanes exchange before any has loaded, all of them have worked out. And a tcgen05.mma needs no more than one.
static bool all_contribute(const Analysis *analysis)
{
    EACH (const Instruction, in, analysis->kernel->code)
        if (is_tcgen05_mma(in))
            return true;
    for (uint32_t i = 0; i < analysis->kernel->code.count; i++) {
        const Access *access = analysis->accesses->of_instruction[i];
        Opcode operation = analysis->kernel->code.items[i].operation;
        if (access && access->kind == ACCESS_LOAD && access->spread != SPREAD_UNIFORM)
            return false;
        if (operation == OP_SHFL || operation == OP_VOTE || operation == OP_REDUX)
            return true;
    }
    return false;
}

// A loop is work too, unless it only combines what the lanes have; and so is more code than any index takes.
void counts_measure_lane_use(const Analysis *analysis, Counts *counts)
{
    enum { LONGEST_INDEX = 256 };
    double widest = counts->lane_use = 0, working = counts->idle_blocks < 1 ? 1 - counts->idle_blocks : 1;
    EACH (Block *, at, analysis->cfg->blocks) {
        const Block *block = *at;
        bool shuffles = false;
        for (uint32_t i = block->first; block->frequency > 0 && i < block->end; i++) {
            const Instruction *in = &analysis->kernel->code.items[i];
            const Access *access = analysis->accesses->of_instruction[i];
            shuffles |= in->operation == OP_SHFL;
            bool is_long = (block->loop && block->loop->latch == block) || block->end - block->first > LONGEST_INDEX;
            if (!is_work(in) && !(is_long && i + 1 == block->end && !shuffles))
                continue;
            // Data may let in all the lanes that come to its test.
            const Block *sure = block;
            while (sure->depends_on_data && sure->dominator)
                sure = sure->dominator;
            bool is_counted = sure == block && is_work(in) && !(access && access->depends_on_data);
            double lanes =
                is_counted ? counts->of_instruction[i].lanes / block->frequency : counts->of_block[sure->index].lanes;
            double used = lanes / WARP_SIZE * fmin(sure->chance / working, 1);
            counts->lane_use = fmax(counts->lane_use, used);
            counts->widest = access && used > widest ? access : counts->widest;
            widest = access ? fmax(widest, used) : widest;
        }
    }
    counts->lane_use =
        counts->lane_use > 0 && !all_contribute(analysis) ? fmin(counts->lane_use * lane_groups(analysis), 1) : 1;
}
