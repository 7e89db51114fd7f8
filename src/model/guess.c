#include "model/guess.h"

#include <math.h>

// Addresses that a block reaches within this many of its own strides are taken to be cached by its neighbours.
enum { NEIGHBOURS = 64, CACHED_TABLE_ENTRIES = 1 << 16 };

// Of the loads whose addresses were not followed, this part is taken to miss L1 although DRAM does not see it.
static const float STRAY_MISSES = 0.2F;

// From the analysis's footprint.
static void guess_count(const Access *access, Count *count)
{
    const Footprint *footprint = &access->footprint;
    bool is_together = access->spread == SPREAD_UNIFORM || access->spread == SPREAD_UNKNOWN;
    float lines = footprint->lines, passes = fmaxf(footprint->passes, lines / LINES_A_PASS),
          sectors = footprint->sectors, executions = count->executions;
    float lanes = executions > 0 ? count->lanes / executions : 0;
    if (access->space == SPACE_SHARED || access->space == SPACE_CONSTANT) {
        passes = access->spread == SPREAD_UNIFORM ? 1
                 : access->space == SPACE_SHARED  ? footprint->passes
                 : is_together                    ? 1
                                                  : footprint->addresses;
        sectors = 0;
    } else if (access->space == SPACE_LOCAL) { // words of the same offset lie side by side for the whole warp
        passes =
            (float)MAX(access->bytes / BANK_BYTES, 1) * (is_together ? 1 : fmaxf((float)footprint->addresses / 4, 1));
        lines = passes;
        sectors = passes * LINE_BYTES / SECTOR_BYTES;
    } else if (reads_library_table(access)) { // a line or two, which stay in L1
        passes = (float)MAX(access->bytes / BANK_BYTES / 2, 1);
        sectors = 0;
    }
    passes += (float)access_copy_conflicts(access);
    float missing = access->kind == ACCESS_LOAD && !has_modifier(access->in, MOD_STRONG) ? STRAY_MISSES : 1;
    *count = (Count){executions,
                     count->lanes,
                     .passes = executions * fminf(passes, fmaxf(lanes, 1) * (float)MAX(access->bytes / BANK_BYTES, 1)),
                     .lines = sectors > 0 ? executions * fminf(lines, lanes) : 0,
                     .sectors = executions * sectors,
                     .least_sectors = executions * (float)footprint->least_sectors,
                     .l2_sectors = executions * sectors * missing,
                     .misses = access->space == SPACE_LOCAL || !(sectors > 0)
                                   ? 0
                                   : executions * (access->spread == SPREAD_DATA ? 1 : missing),
                     .turns = executions * (access->spread == SPREAD_UNIFORM ? lanes
                                            : access->run                    ? lines
                                                                             : 1),
                     .array = count->array};
}

// How far the address moves from one block to the next along x; 0 if not by a known amount.
static double block_stride(const Access *access, const LaunchConfig *config)
{
    EACH (const Term, term, *access->address.sum) {
        const Symbol *symbol = term->symbol;
        double scale = fabs((double)(int32_t)term->scale);
        if (symbol->kind == SYMBOL_BLOCK_INDEX && !symbol->offset)
            return scale;
        if (symbol->kind == SYMBOL_PRODUCT && symbol->origins == (ORIGIN_BLOCK | ORIGIN_BLOCK_SIZE))
            return scale * config->block[0];
    }
    return 0;
}

// How often the access reaches new addresses: not on iterations that leave the address alone, or near the last one.
static double fresh_executions(const Access *access, double reach)
{
    double executions = access->frequency;
    const Loop *moving = access->moving;
    for (const Loop *loop = access->block->loop; loop != moving; loop = loop->parent)
        executions /= loop->iterations;
    double step = fabs((double)access->step);
    return step > 0 && step <= reach ? executions / moving->iterations : executions;
}

// The sectors that the access alone brings from DRAM: none of a table that all blocks share, and only its own bytes
// where something else uses the rest of each sector.
static double dram_sectors(const Access *access)
{
    unsigned origins = 0;
    EACH (const Term, term, *access->address.sum)
        origins |= term->symbol->choices && term->symbol->choices <= CACHED_TABLE_ENTRIES ? 0 : term->symbol->origins;
    if (!(origins & (ORIGIN_BLOCK | ORIGIN_MEMORY | ORIGIN_OTHER)) || access->kind == ACCESS_ATOMIC ||
        reads_library_table(access))
        return 0;
    double own = (double)access->footprint.addresses * access->bytes / SECTOR_BYTES;
    bool walks_on = access->step && llabs(access->step) <= SECTOR_BYTES;
    if (access->spread != SPREAD_PATTERN || walks_on)
        return own;
    return fmax(own, (double)access->footprint.sectors * access->bytes / access->neighbourhood);
}

// A block whose addresses start `stride` bytes after its neighbour's brings only that many new bytes, however often it
// reads around them.
static void guess_dram(Counts *counts, const Stream *stream, const LaunchConfig *config)
{
    const Access *first = stream->accesses.items[0];
    double stride = block_stride(first, config), wanted = 0, passes = 0;
    EACH (Access *, access, stream->accesses) {
        wanted += dram_sectors(*access) * fresh_executions(*access, 0);
        passes = fmax(passes, fresh_executions(*access, NEIGHBOURS * stride));
    }
    double span = (double)(LAST(stream->accesses)->address.constant - first->address.constant);
    double rows = config->has_rows ? config->threads / config->block[0] : 1;
    double most =
        stride > 0 && span <= NEIGHBOURS * stride ? passes * stride * rows / config->warps / SECTOR_BYTES : wanted;
    EACH (Access *, access, stream->accesses) {
        Count *count = &counts->of_instruction[(*access)->index];
        if (!(wanted > 0) || count_is_followed(count))
            continue;
        count->dram_sectors = (float)(dram_sectors(*access) * fresh_executions(*access, 0) * fmin(1, most / wanted));
        count->l2_sectors = fmaxf(count->l2_sectors, count->dram_sectors);
        count->misses = count->dram_sectors > count->executions / 2 ? count->executions : count->misses;
    }
}

void guess_executions(Arena *arena, const Analysis *analysis, Counts *counts)
{
    counts->of_instruction = NEW_ARRAY(arena, Count, analysis->kernel->code.count);
    EACH (Block *, at, analysis->cfg->blocks) {
        const Block *block = *at;
        float lanes = (float)__builtin_popcount(block->lanes);
        counts->of_block[block->index] = (BlockCount){lanes, (float)block->frequency};
        for (uint32_t i = block->first; i < block->end; i++) {
            const Access *access = analysis->accesses->of_instruction[i];
            Count *count = &counts->of_instruction[i];
            count->executions = (float)(access ? access->frequency : block->frequency);
            count->lanes = count->executions * (access ? (float)__builtin_popcount(access->lanes) : lanes);
        }
    }
}

// What the followed executions did stands for all of them.
static void complete_count(Count *count)
{
    float executions = count->executions, lanes = count->lanes;
    count_scale(count, executions / count->followed);
    count->executions = executions;
    count->lanes = lanes;
}

void guess_traffic(const Analysis *analysis, Counts *counts)
{
    EACH (Access *, access, analysis->accesses->all) {
        Count *count = &counts->of_instruction[(*access)->index];
        if (count_is_followed(count))
            complete_count(count);
        else
            guess_count(*access, count);
    }
    EACH (Stream *, stream, analysis->accesses->streams)
        if ((*stream)->accesses.items[0]->run)
            guess_dram(counts, *stream, &analysis->config);
}
