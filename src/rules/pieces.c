#include "rules/pieces.h"

enum { FEWEST_LANES = 8 };

// How well aligned each lane's address would be if the pointer were.
static unsigned lane_alignment(const Access *access)
{
    uint32_t bits = WIDEST_ACCESS;
    for (unsigned lane = 0; access->address.lanes && lane < WARP_SIZE; lane++)
        bits |= (uint32_t)access->address.lanes->lane[lane];
    EACH (const Term, term, *access->address.sum)
        if (term->symbol->spread != SPREAD_UNIFORM && term->symbol != access_base(access) &&
            !(term->symbol->kind == SYMBOL_STRIDE && term->scale == 1))
            bits |= term->scale << MIN(term->symbol->alignment, 4);
    return bits & -bits;
}

Pieces run_pieces(const Run *run)
{
    const Access *first = run->accesses.items[0];
    Pieces pieces = {1, 0, 0};
    for (uint32_t i = 1; i < run->accesses.count; i++)
        pieces.count += run->accesses.items[i]->address.constant != run->accesses.items[i - 1]->address.constant;
    unsigned alignment = pieces.count > 1 ? MAX(lane_alignment(first), first->bytes) : first->bytes;
    for (uint32_t done = 0; done < run->bytes; pieces.needed++) {
        unsigned width = alignment;
        while (width > run->bytes - done || (first->address.constant + done) % width)
            width /= 2;
        pieces.widest = MAX(pieces.widest, width);
        done += width;
    }
    pieces.needed = MIN(pieces.needed, pieces.count);
    return pieces;
}

bool run_is_one_value(const Check *check, const Run *run)
{
    if (run->bytes <= WIDEST_ACCESS)
        return true;
    const Location *location = location_at(check, run->accesses.items[0]->index);
    const SourceFile *file = location && !location->file->is_toolkit ? source_of(check, location) : NULL;
    if (!file)
        return run->bytes <= 2 * WIDEST_ACCESS;
    // A loop that is still there in the machine code did not make this run, unless it moves on by just its length.
    const SourceLoop *loop = source_loop_at(file, location->line);
    const Access *first = run->accesses.items[0];
    return !loop || !loop->steps_by_one || (first->block->loop && llabs(access_step(first)) > run->bytes) ||
           (first->block->loop && !access_step(first));
}

bool run_is_per_lane(const Run *run)
{
    const Access *first = run->accesses.items[0];
    if (!access_is_plain_global(first) || __builtin_popcount(first->lanes) < FEWEST_LANES ||
        first->spread == SPREAD_UNKNOWN)
        return false;
    if (first->spread == SPREAD_DATA)
        return true;
    return first->footprint.addresses >= FEWEST_LANES && llabs(first->footprint.stride) >= run->bytes &&
           (first->address.lanes && llabs(first->address.lanes->lane[1]) >= run->bytes);
}

void blame_run(Check *check, Group *group, const Run *run, double part)
{
    EACH (Access *, access, run->accesses)
        blame(check, group, (*access)->index, cost_on_chip(cost_at(check, (*access)->index), part));
}

const char *vector_type(unsigned piece_bytes, unsigned bytes)
{
    switch (bytes) {
    case 2: return "uchar2";
    case 4: return piece_bytes == 1 ? "uchar4" : "ushort2 or half2";
    case 8: return piece_bytes == 2 ? "ushort4" : "float2 or int2";
    default: return piece_bytes == 8 ? "double2 or ulonglong2" : "float4 or int4";
    }
}
