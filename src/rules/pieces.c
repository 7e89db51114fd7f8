#include "rules/pieces.h"

#include <ctype.h>

enum { FEWEST_LANES = 8 };

// Whether the term takes every multiple of its scale, as against an offset or a pitch that the user may keep aligned.
static bool is_index(const Term *term)
{
    const Symbol *symbol = term->symbol;
    if (symbol->kind == SYMBOL_WARP || symbol->kind == SYMBOL_BLOCK_INDEX)
        return true;
    return symbol->spread != SPREAD_UNIFORM && !(symbol->kind == SYMBOL_STRIDE && term->scale == 1);
}

// How well aligned each lane's address would be if the pointer were.
static unsigned lane_alignment(const Access *access)
{
    uint32_t bits = WIDEST_ACCESS | (uint32_t)access->step;
    for (unsigned lane = 0; access->address.lanes && lane < WARP_SIZE; lane++)
        bits |= (uint32_t)access->address.lanes->lane[lane];
    EACH (const Term, term, *access->address.sum)
        if (term->symbol != access_base(access) && is_index(term))
            bits |= term->scale << MIN(term->symbol->alignment, 4);
    return bits & -bits;
}

Pieces run_pieces(const Run *run)
{
    const Access *first = run->accesses.items[0];
    Pieces pieces = {1, 0, 0, true};
    for (uint32_t i = 1; i < run->accesses.count; i++)
        pieces.count += run->accesses.items[i]->address.constant != run->accesses.items[i - 1]->address.constant;
    unsigned alignment = pieces.count > 1 ? MAX(lane_alignment(first), first->bytes) : first->bytes;
    // A load may take a struct's unused last member along.
    uint32_t padded = (uint32_t)round_up(run->bytes, alignment);
    bool may_pad =
        first->kind == ACCESS_LOAD && first->address.constant % alignment == 0 && 4 * run->bytes >= 3 * padded;
    for (uint32_t done = 0, bytes = may_pad ? padded : run->bytes; done < bytes; pieces.needed++) {
        unsigned width = alignment;
        while (width > bytes - done || (first->address.constant + done) % width)
            width /= 2;
        pieces.are_alike &= !done || width == pieces.widest;
        pieces.widest = MAX(pieces.widest, width);
        done += width;
    }
    pieces.needed = MIN(pieces.needed, pieces.count);
    return pieces;
}

typedef enum PieceWalk { WALK_UNCLEAR, WALK_ALONG, WALK_ACROSS } PieceWalk;

static bool is_word_part(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

// Whether an index such as "base + k" moves by single elements with the counter, or by multiples as "k * n" does.
static PieceWalk walk_of(const char *index, const char *counter)
{
    for (const char *at = strstr(index, counter); at; at = strstr(at + 1, counter)) {
        const char *before = at, *after = at + strlen(counter);
        if ((at > index && is_word_part(at[-1])) || is_word_part(*after))
            continue;
        while (before > index && before[-1] == ' ')
            before--;
        after += strspn(after, " )");
        return (before > index && before[-1] == '*') || (*after && strchr("*<]", *after)) ? WALK_ACROSS : WALK_ALONG;
    }
    return WALK_UNCLEAR;
}

// The pieces are the steps of an unrolled loop along a row, far from the next thread's.
static bool walks_row(const Check *check, const Run *run)
{
    const Access *first = run->accesses.items[0];
    return first->spread == SPREAD_PATTERN && llabs(first->step) == run->bytes &&
           llabs(first->footprint.stride) >= 2LL * run->bytes && !may_use_struct(check, first);
}

bool run_is_one_value(const Check *check, const Run *run)
{
    bool is_short = run->bytes <= 2 * WIDEST_ACCESS;
    if (run->bytes <= WIDEST_ACCESS)
        return !walks_row(check, run);
    const Location *frame = run->accesses.items[0]->in->location;
    if (!source_of(check, location_in_user_code(frame)))
        return is_short;
    for (; frame; frame = frame->caller) {
        const SourceFile *file = source_of(check, frame);
        const SourceLoop *loop = source_loop_at(file, frame->line);
        if (!loop || !loop->steps_by_one || !loop->counter)
            continue;
        PieceWalk walk = WALK_UNCLEAR;
        SubscriptList subscripts = subscripts_at(check, frame);
        // A plain a[k] may well be the thread's own array; only if nothing else moves is it the one in memory.
        EACH (const Subscript, subscript, subscripts)
            if (!walk || strcmp(subscript->index, loop->counter) != 0)
                walk = walk_of(subscript->index, loop->counter) ? walk_of(subscript->index, loop->counter) : walk;
        for (uint32_t line = frame->line - 1; !walk && line > loop->line; line--) // the index may be worked out above
            walk = walk_of(source_line(file, line), loop->counter);
        return walk == WALK_UNCLEAR ? is_short : walk == WALK_ACROSS;
    }
    return true;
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

const char *describe_wider(const Check *check, const Group *group, Pieces pieces)
{
    const char *width = pieces.widest == 2 ? ".U16" : pieces.widest == 4 ? "" : pieces.widest == 8 ? ".64" : ".128";
    unsigned needed = MAX(group->blamed.count * pieces.needed / pieces.count, 1);
    if (!pieces.are_alike)
        return SAY("%s, where %u would do", count_mnemonics(check, group), needed);
    return SAY("%s, where %u x %s.E%s would do", count_mnemonics(check, group), needed,
               instruction_info(instruction_at(check, group->worst))->name, width);
}

bool run_is_members(const Run *run)
{
    const Access *first = run->accesses.items[0];
    return first->spread == SPREAD_PATTERN && llabs(first->footprint.stride) > run->bytes && !run_pieces(run).are_alike;
}

const char *describe_run(const Check *check, const Run *run)
{
    const Access *first = run->accesses.items[0];
    bool is_load = first->kind == ACCESS_LOAD;
    const char *subject =
        run_is_members(run) && !may_use_struct(check, first) ? SAY("%u adjacent bytes are", run->bytes)
        : run_is_members(run)
            ? SAY("%u adjacent bytes of a %lld-byte record are", run->bytes, llabs(first->footprint.stride))
            : SAY("one %u-byte value is", run->bytes);
    return SAY("%s %s as %u separate %u-byte %s", subject, is_load ? "read" : "written", run_pieces(run).count,
               first->bytes, is_load ? "loads" : "stores");
}

void state_run(const Check *check, Finding *finding, const Run *run)
{
    Pieces pieces = run_pieces(run);
    state_number(check, finding, "value_bytes", run->bytes);
    state_number(check, finding, "pieces", pieces.count);
    state_number(check, finding, "ideal_pieces", pieces.needed);
    state_number(check, finding, "ideal_access_bytes", pieces.widest);
}

// A wide access to the same record shows that the compiler knows its alignment.
static bool is_known_aligned(const Check *check, const Access *piece, unsigned alignment)
{
    EACH (Access *, at, check->analysis->accesses->all) {
        const Access *other = *at;
        if (other->bytes >= alignment && other->space == piece->space && other->address.sum == piece->address.sum &&
            other->address.lanes == piece->address.lanes)
            return true;
    }
    return false;
}

static bool spans_branches(const Run *run)
{
    EACH (Access *, access, run->accesses)
        if ((*access)->block != run->accesses.items[0]->block)
            return true;
    return false;
}

Remedy run_remedy(const Check *check, const Run *run)
{
    const Access *first = run->accesses.items[0];
    // All the runs of one record must ask for the same alignment.
    unsigned alignment = MAX(run_pieces(run).widest, run_is_members(run) ? lane_alignment(first) : 0);
    const char *whole = first->kind == ACCESS_LOAD ? "copy it whole into a local variable" : "assign it whole";
    Remedy remedy = {SAY("the compiler can assume only %u-byte alignment here", first->bytes),
                     SAY("declare the struct alignas(%u) and %s", alignment, whole)};
    if (is_known_aligned(check, first, alignment))
        remedy = (Remedy){"the compiler did not join the pieces, though the address is aligned",
                          SAY("leave the struct as it is and %s", whole)};
    else if (spans_branches(run))
        remedy =
            (Remedy){"branches lie between the pieces, and the compiler joins none across a branch",
                     SAY("%s the struct whole, in one statement (if it is aligned to %u bytes, that joins the pieces)",
                         first->kind == ACCESS_LOAD ? "copy" : "assign", alignment)};
    return (Remedy){remedy.obstacle, may_use_struct(check, first) ? remedy.edit : NULL};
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
