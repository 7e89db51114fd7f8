#include "rules/tile_advice.h"

#include "analysis/layout.h"

const Access *shared_side(const Check *check, uint32_t index)
{
    const Access *access = access_at(check, index);
    return access->destination ? access->destination : access;
}

unsigned lanes_in_row(const Check *check, const Access *destination)
{
    int32_t offsets[WARP_SIZE];
    footprint_offsets(access_at(check, destination->index)->address, offsets);
    unsigned lanes = 1;
    while (lanes < WARP_SIZE && offsets[lanes] == (int32_t)(lanes * destination->bytes))
        lanes++;
    return lanes;
}

// One tile, and what is known of how it is used.
typedef struct TileStudy {
    const Check *check;
    const Access *access; // that conflicts
    Tile tile;
    bool has_matrix, has_copy;
    bool is_described; // the hardware fills or reads it through a descriptor
    bool is_cute;
    TileLayout padded, swizzled;
    bool is_loop_only; // they suit only the accesses in the conflict's loop
} TileStudy;

// A tile that no instruction writes is filled by TMA, and one that none reads is read by wgmma or TMA. Inside a loop
// only the second can be told, as the tile may have been written before.
static bool is_described(const Check *check, unsigned kinds, const Loop *loop)
{
    EACH (Block *, block, check->analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; loop_contains(loop, (*block)->loop) && i < (*block)->end; i++) {
            const Instruction *in = instruction_at(check, i);
            bool fills = in->operation == OP_UTMALDG;
            if (fills ? kinds == ACCESS_LOAD && !loop
                      : kinds == ACCESS_STORE && (instruction_has_tensor_map(in) || instruction_multiplies_shared(in)))
                return true;
        }
    return false;
}

static bool is_in_cute(const Check *check, const Access *access)
{
    for (const Location *location = access->in->location; location; location = location->caller)
        if (location->file->is_library && strstr(location->file->path, "cute/"))
            return true;
    return strstr(check->diagnosis->mangled_name, "4cute");
}

// A copy shows the rows of its source, whatever the layout has made of them.
static TileLayout layout_for_hardware(const TileStudy *study)
{
    const Access *access = study->access;
    unsigned row = access->in->operation == OP_LDGSTS ? lanes_in_row(study->check, access) * access->bytes : 0;
    TileLayout layout = layout_of_descriptor(row);
    if (layout.pitch)
        return layout;
    layout = layout_of_descriptor(study->tile.present.pitch);
    return layout_suits_strips(&study->tile, layout) ? layout : (TileLayout){0};
}

static TileStudy study_within(const Check *check, const Access *access, const Loop *loop)
{
    TileStudy study = {check,
                       access,
                       tile_of(check->scratch, check->analysis->accesses, access, loop),
                       .has_matrix = is_matrix_move(access),
                       .is_cute = is_in_cute(check, access),
                       .is_loop_only = loop};
    unsigned kinds = 0;
    study.has_copy = access->in->operation == OP_LDGSTS;
    EACH (const TileAccess, at, study.tile.accesses) {
        study.has_matrix |= is_matrix_move(at->access);
        study.has_copy |= at->access->in->operation == OP_LDGSTS;
        kinds |= at->access->kind;
    }
    bool is_tile = study.has_matrix || study.has_copy;
    study.is_described = (is_tile || !study.tile.unfollowed) && is_described(check, kinds, loop);
    if (study.is_described) {
        study.swizzled = layout_for_hardware(&study);
    } else if (is_tile) {
        study.padded = study.tile.present.bits ? (TileLayout){0} : layout_padded(&study.tile);
        study.swizzled = layout_swizzled(&study.tile);
    }
    return study;
}

static bool is_solved(const TileStudy *study)
{
    return study->padded.pitch || study->swizzled.pitch;
}

// An epilogue often takes the main loop's memory for a tile of another shape.
static TileStudy study_tile(const Check *check, const Access *access)
{
    TileStudy whole = study_within(check, access, NULL);
    if (!access->block->loop)
        return whole;
    TileStudy part = study_within(check, access, outermost_loop(access->block));
    return is_solved(&part) && (part.is_described || !is_solved(&whole)) ? part : whole;
}

// CuTe counts in elements, of 1 << `size_bits` bytes.
static const char *swizzle_name(const Check *check, TileLayout swizzle, unsigned size_bits)
{
    return SAY("Swizzle<%u,%u,%u>", swizzle.bits, swizzle.onto - size_bits, swizzle.from - swizzle.onto);
}

static const char *describe_xor(const Check *check, TileLayout swizzle)
{
    unsigned rows = (1U << swizzle.from) / swizzle.pitch;
    return SAY("XOR the number of each %u-byte piece of a row with row%s %% %u", 1U << swizzle.onto,
               rows > 1 ? SAY(" / %u", rows) : "", 1U << swizzle.bits);
}

static const char *describe_swizzle(const TileStudy *study)
{
    const Check *check = study->check;
    TileLayout swizzle = study->swizzled, present = study->tile.present;
    const char *first = swizzle.pitch < present.pitch ? SAY("cut the rows to %u bytes, and ", swizzle.pitch)
                        : present.bits                ? "in place of the present swizzle, "
                                                      : "";
    if (study->is_cute)
        return SAY("%smake the tile's layout from composition(%s{}, atom), if its elements have 2 bytes (%s for 1 "
                   "byte, %s for 4)",
                   first, swizzle_name(check, swizzle, 1), swizzle_name(check, swizzle, 0),
                   swizzle_name(check, swizzle, 2));
    return SAY("swizzle: %s%s (%s on byte offsets%s)", first, describe_xor(check, swizzle),
               swizzle_name(check, swizzle, 0), study->has_matrix ? "; wmma cannot read a swizzle" : "");
}

static const char *describe_padding(const TileStudy *study, TileLayout padded)
{
    const Check *check = study->check;
    unsigned pitch = study->tile.present.pitch, bytes = padded.pitch - pitch;
    return study->has_matrix ? SAY("pad each row by %u bytes (%u halves), and pass the padded length as the leading "
                                   "dimension: %u halves for %u",
                                   bytes, bytes / 2, padded.pitch / 2, pitch / 2)
                             : SAY("pad each row by %u bytes, from %u to %u, which keeps the copies aligned", bytes,
                                   pitch, padded.pitch);
}

// The layout that wmma can read, where none suits the tile's other accesses too. NULL if there is none.
static const char *describe_partial_padding(const TileStudy *study)
{
    const Check *check = study->check;
    Tile matrices = {.present = study->tile.present, .widest = study->tile.widest};
    EACH (const TileAccess, at, study->tile.accesses)
        if (is_matrix_move(at->access))
            PUSH(check->scratch, matrices.accesses, *at);
    TileLayout padded = is_matrix_move(study->access) && !matrices.present.bits && !study->is_cute
                            ? layout_padded(&matrices)
                            : (TileLayout){0};
    return padded.pitch
               ? SAY("%s, which leaves conflicts only outside ldmatrix and stmatrix", describe_padding(study, padded))
               : NULL;
}

static const char *describe_hardware_swizzle(const TileStudy *study)
{
    const Check *check = study->check;
    unsigned bytes = study->swizzled.pitch;
    if (study->is_cute)
        return SAY("make the tile's layout from GMMA::Layout_K_SW%u_Atom, or Layout_MN_SW%u_Atom if M or N runs along "
                   "its rows. That is %s on byte offsets; TMA and wgmma take no padding",
                   bytes, bytes, swizzle_name(check, study->swizzled, 0));
    return SAY("keep the tile in strips of %u-byte rows, and %s (%s on byte offsets). Set the %u-byte swizzle mode in "
               "its TMA or wgmma descriptor, which takes no padding",
               bytes, describe_xor(check, study->swizzled), swizzle_name(check, study->swizzled, 0), bytes);
}

static const char *describe_unsolved(const TileStudy *study)
{
    const Check *check = study->check;
    const char *partial = describe_partial_padding(study);
    if (partial)
        return partial;
    return SAY("%s. cuwhy found no aligned padding and no swizzle that it could check against all the tile's accesses",
               is_matrix_move(study->access)
                   ? "make each row an odd multiple of 16 bytes long, such as 72 halves for "
                     "64, and pass that as the leading dimension; or swizzle its 16-byte pieces"
                   : "let neighbouring threads use neighbouring addresses");
}

// CuTe pads by a stride, and which of a layout's strides is the row's does not show.
static const char *describe_layouts(const TileStudy *study)
{
    const Check *check = study->check;
    if (!is_solved(study))
        return describe_unsolved(study);
    if (study->is_described)
        return describe_hardware_swizzle(study);
    if (!study->swizzled.pitch)
        return describe_padding(study, study->padded);
    if (!study->padded.pitch || study->is_cute)
        return describe_swizzle(study);
    return SAY("%s; or %s", describe_padding(study, study->padded), describe_swizzle(study));
}

static const char *describe_proof(const TileStudy *study)
{
    const Check *check = study->check;
    if (!is_solved(study) || study->is_described)
        return "";
    const char *partial = study->padded.pitch ? NULL : describe_partial_padding(study);
    unsigned unfollowed = study->tile.unfollowed;
    return SAY(". That leaves no conflict in the tile's accesses%s (%u checked%s)%s%s",
               study->is_loop_only ? " in this loop" : "", study->tile.accesses.count,
               unfollowed ? SAY("; %u more to shared memory could not be followed", unfollowed) : "",
               partial ? ". Or " : "", partial ? partial : "");
}

static void state_layouts(const TileStudy *study, Finding *finding)
{
    const Check *check = study->check;
    if (study->padded.pitch)
        state_number(check, finding, "padding_bytes", study->padded.pitch - study->tile.present.pitch);
    if (study->swizzled.pitch) {
        state_text(check, finding, "swizzle", swizzle_name(check, study->swizzled, 0));
        state_number(check, finding, "swizzle_row_bytes", study->swizzled.pitch);
    }
}

static void mark_tile(const TileStudy *study, bool *is_studied)
{
    EACH (const TileAccess, at, study->tile.accesses)
        is_studied[at->access->index] = true;
}

// The two operands of a product often have rows of different lengths.
static const char *advise_on_others(const TileStudy *worst, const Group *group)
{
    enum { MOST_OTHERS = 3 };
    const Check *check = worst->check;
    const char *said = describe_layouts(worst), *more = "";
    bool *is_studied = NEW_ARRAY(check->scratch, bool, check->kernel->code.count);
    unsigned others = 0;
    mark_tile(worst, is_studied);
    EACH (const uint32_t, index, group->blamed) {
        if (is_studied[*index] || others++ >= MOST_OTHERS)
            continue;
        TileStudy study = study_tile(check, shared_side(check, *index));
        mark_tile(&study, is_studied);
        const char *layouts = describe_layouts(&study);
        const Location *location = location_at(check, *index);
        while (location && location->file->is_library && location->caller)
            location = location->caller;
        if (is_solved(&study) && !strstr(said, layouts) && !strstr(more, layouts))
            more = SAY("%s. For the tile%s with rows of %u bytes, %s", more,
                       location ? SAY(" at line %u", location->line) : "",
                       study.is_described ? study.swizzled.pitch : study.tile.present.pitch, layouts);
    }
    return more;
}

const char *advise_on_tiles(const Check *check, Finding *finding, const Group *group)
{
    TileStudy study = study_tile(check, shared_side(check, group->worst));
    if (!study.has_matrix && !study.has_copy && !is_solved(&study))
        return NULL;
    state_layouts(&study, finding);
    return SAY("%s%s%s", describe_layouts(&study), describe_proof(&study), advise_on_others(&study, group));
}
