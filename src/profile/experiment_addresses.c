// Ablations that keep every access, and change where it goes or when its data is asked for.
#include "profile/experiment.h"
#include "toolchain/ptx_text.h"

// Accesses through one register that lie so close share the work on their address.
enum { NEAR_BYTES = 128 };

static const char *low_word(Rewrite *rewrite, Text *out, const PtxRegister *reg)
{
    const char *low = rewrite_temporary(rewrite, 32);
    text_format(out, "cvt.u32.u%u %s, %s;\n", reg->bits, low, reg->name);
    return low;
}

// Leaves the access's place in its array, moved by `offset`, in a new 32-bit register.
static const char *place_in(Rewrite *rewrite, Text *out, const PtxRegister *reg, int64_t offset, SavedArray array)
{
    const char *place = low_word(rewrite, out, reg);
    text_format(out, "add.u32 %s, %s, %u;\n", place, place, (uint32_t)((uint64_t)offset - array.start));
    return place;
}

static const char *address_in(Rewrite *rewrite, Text *out, const char *place, SavedArray array)
{
    const char *address = rewrite_temporary(rewrite, 64);
    text_format(out, "cvt.u64.u32 %s, %s;\nadd.u64 %s, %s, %llu;\n", address, place, address, address,
                (unsigned long long)array.start);
    return address;
}

static bool is_in_saved_array(const Ablation *trial, uint32_t index)
{
    const Access *access = access_blamed_for(trial, index);
    if (!access || !address_at(trial, index) || address_register(trial, index)->bits != 64)
        return false;
    SavedArray array = array_of(trial, access);
    return array.size > NEAR_BYTES && array.size <= INT32_MAX && array.start % trial->bed->operands[index].bytes == 0;
}

// Transposing: the array is taken as rows of one stride, and each 32 rows are stored column by column. That moves
// every byte to a place of its own, so all the traffic and all the reuse stay.

static uint32_t stride_at(const Ablation *trial, uint32_t index)
{
    return (uint32_t)llabs(access_blamed_for(trial, index)->footprint.stride);
}

// Whether the lanes lie in rows of one length, so that transposing brings them together.
static bool has_rows(const Ablation *trial, uint32_t index)
{
    const Access *access = access_blamed_for(trial, index);
    int64_t stride = stride_at(trial, index), bytes = trial->bed->operands[index].bytes, lowest = 0;
    if (access->spread != SPREAD_PATTERN || stride <= bytes || stride % bytes ||
        array_of(trial, access).size < WARP_SIZE * (uint64_t)stride)
        return false;
    int32_t offsets[WARP_SIZE];
    footprint_offsets(access->address, offsets);
    for (int lane = 0; lane < WARP_SIZE; lane++)
        lowest = MIN(lowest, offsets[lane]);
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        int64_t row = (offsets[lane] - lowest) / stride, column = (offsets[lane] - lowest) % stride;
        offsets[lane] = (int32_t)(WARP_SIZE * (row / WARP_SIZE * stride + column) + row % WARP_SIZE * bytes);
    }
    Footprint footprint = footprint_of(offsets, access->lanes, (unsigned)bytes);
    return footprint.sectors < 2 * footprint.least_sectors;
}

// The access goes to `moved` in its array, plus the offset. A control's waits for that, and goes where it did.
static void redirect(Ablation *trial, EditedBuild *variant, uint32_t index, const char *moved, int64_t offset)
{
    Rewrite *rewrite = variant->rewrite;
    Text *out = &rewrite->edits[index].instead;
    SavedArray array = array_of(trial, access_blamed_for(trial, index));
    bool is_control = variant == &trial->control;
    if (is_control)
        text_format(out, "and.b32 %s, %s, %s;\n", moved, moved, PTX_ZERO);
    const char *address = address_in(rewrite, out, moved, is_control ? (SavedArray){0} : array);
    if (is_control)
        text_format(out, "add.u64 %s, %s, %s;\n", address, address, address_register(trial, index)->name);
    offset = is_control ? address_at(trial, index)->number : offset;
    write_with_address(trial, out, index, arena_format(trial->arena, "%s+%lld", address, (long long)offset));
}

// The lowest offset of the statements that can share its work.
static int64_t anchor_of(const Ablation *trial, uint32_t index, int64_t reach)
{
    const PtxOperand *own = address_at(trial, index);
    int64_t lowest = own->number;
    EACH (const uint32_t, other, trial->statements)
        if (address_at(trial, *other)->reg == own->reg &&
            trial->bed->operands[*other].bytes == trial->bed->operands[index].bytes)
            lowest = MIN(lowest, address_at(trial, *other)->number);
    return own->number - (own->number - lowest) % reach;
}

static void transpose(Ablation *trial, EditedBuild *variant, uint32_t index)
{
    Rewrite *rewrite = variant_edit(trial, variant);
    Text *out = replace_statement(rewrite, index);
    SavedArray array = array_of(trial, access_blamed_for(trial, index));
    const PtxRegister *reg = address_register(trial, index);
    uint32_t stride = stride_at(trial, index), bytes = trial->bed->operands[index].bytes;
    uint32_t reach = MIN(stride, NEAR_BYTES), shift = 31 - (uint32_t)__builtin_clz(stride - 1);
    int64_t offset = address_at(trial, index)->number, anchor = anchor_of(trial, index, reach);
    const char *place = place_in(rewrite, out, reg, anchor, array), *row = rewrite_temporary(rewrite, 32),
               *moved = rewrite_temporary(rewrite, 32);
    if (stride & (stride - 1)) // exact for any place below 2 GiB
        text_format(out, "mul.hi.u32 %s, %s, %llu;\nshr.u32 %s, %s, %u;\n", row, place,
                    (1ULL << (32 + shift)) / stride + 1, row, row, shift);
    else
        text_format(out, "shr.u32 %s, %s, %u;\n", row, place, shift + 1);
    // 32 * (place - row * stride) + row / 32 * 32 * stride + row % 32 * bytes
    text_format(out, "mul.lo.u32 %s, %s, %u;\nmad.lo.u32 %s, %s, %u, %s;\n", moved, place, WARP_SIZE, moved, row,
                bytes - WARP_SIZE * stride, moved);
    text_format(out, "shr.u32 %s, %s, 5;\nmad.lo.u32 %s, %s, %u, %s;\n", row, row, moved, row,
                WARP_SIZE * (stride - bytes), moved);
    uint64_t last = (array.size - WARP_SIZE * (reach - bytes)) / bytes * bytes - bytes;
    text_format(out, "min.u32 %s, %s, %u;\n", moved, moved, (uint32_t)last);
    redirect(trial, variant, index, moved, (offset - anchor) * WARP_SIZE);
}

// Without a fixed stride, the lanes share out the 32 elements around one lane's address. Which lane that is turns with
// the place in those elements, so that lanes which walk along rows of their own still cover them all.
static void gather_densely(Ablation *trial, EditedBuild *variant, uint32_t index)
{
    Rewrite *rewrite = variant_edit(trial, variant);
    Text *out = replace_statement(rewrite, index);
    SavedArray array = array_of(trial, access_blamed_for(trial, index));
    uint32_t bytes = trial->bed->operands[index].bytes;
    const char *place = place_in(rewrite, out, address_register(trial, index), address_at(trial, index)->number, array);
    const char *moved = rewrite_temporary(rewrite, 32);
    text_format(out,
                "{ .reg .b32 active, last, turn, bit; .reg .pred is_active;\n"
                "activemask.b32 active; bfind.u32 last, active;\n"
                "shfl.sync.idx.b32 turn, %s, last, 31, active; bfe.u32 turn, turn, %d, 5;\n"
                "bfe.u32 bit, active, turn, 1; setp.ne.u32 is_active, bit, 0; selp.b32 turn, turn, last, is_active;\n"
                "shfl.sync.idx.b32 turn, %s, turn, 31, active; and.b32 turn, turn, %d;\n"
                "mov.u32 bit, %%laneid; mad.lo.u32 turn, bit, %u, turn; min.u32 %s, turn, %u; }\n",
                place, __builtin_ctz(bytes), place, -(int)(WARP_SIZE * bytes), bytes, moved,
                (uint32_t)(array.size / bytes - 1) * bytes);
    redirect(trial, variant, index, moved, 0);
}

// A guard may hide an address that leads nowhere.
static bool can_be_dense(const Ablation *trial, uint32_t index)
{
    return is_in_saved_array(trial, index) && (has_rows(trial, index) || !statement_at(trial, index)->is_guarded);
}

const char *design_dense(Ablation *trial)
{
    const char *refusal = keep_editable(trial, can_be_dense);
    if (refusal || (refusal = keep_harmless(trial)))
        return refusal;
    EACH (const uint32_t, index, trial->statements) {
        void (*edit)(Ablation *, EditedBuild *, uint32_t) = has_rows(trial, *index) ? transpose : gather_densely;
        edit(trial, &trial->variant, *index);
        edit(trial, &trial->control, *index);
    }
    trial->only_adds = true;
    trial->saving.change = "neighbouring threads on neighbouring elements, and as many bytes used";
    return NULL;
}

// Bank conflicts: each access stays in its row of the banks, and each lane takes a bank of its own there.

static bool has_address(const Ablation *trial, uint32_t index)
{
    return address_at(trial, index);
}

static bool is_blamed_access(const Ablation *trial, uint32_t index)
{
    return address_at(trial, index) && access_blamed_for(trial, index);
}

static void spread_over_banks(Ablation *trial, uint32_t index, const char *lane)
{
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    Text *out = replace_statement(rewrite, index);
    const PtxRegister *reg = address_register(trial, index);
    uint32_t own = trial->bed->operands[index].bytes, bits = reg->bits;
    const char *bank = rewrite_temporary(rewrite, bits), *address = rewrite_temporary(rewrite, bits);
    text_format(out, "cvt.u%u.u32 %s, %s;\nmul.lo.u%u %s, %s, %u;\nand.b%u %s, %s, %d;\n", bits, bank, lane, bits, bank,
                bank, MAX(access_blamed_for(trial, index)->bytes, own), bits, bank, bank, LINE_BYTES - 1);
    text_format(out, "and.b%u %s, %s, %d;\nor.b%u %s, %s, %s;\n", bits, address, reg->name, -LINE_BYTES, bits, address,
                address, bank);
    int64_t offset = address_at(trial, index)->number;
    write_with_address(trial, out, index,
                       arena_format(trial->arena, "%s+%lld", address, (long long)(offset & -(int64_t)own)));
}

#define NO_ROOM "it needs a little more shared memory, with which fewer blocks fit on an SM"

static bool has_room_for_a_line(const Ablation *trial)
{
    const Estimate *estimate = trial->bed->it->estimate;
    Demand demand = estimate->demand;
    demand.shared_bytes += LINE_BYTES;
    return occupancy_of(estimate->arch, demand).blocks == estimate->occupancy.blocks;
}

const char *design_conflict_free(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_blamed_access);
    if (refusal)
        return refusal;
    add_joined(trial, has_address);
    if ((refusal = keep_harmless(trial)))
        return refusal;
    bool stores = false;
    EACH (const uint32_t, index, trial->statements)
        stores |= statement_at(trial, *index)->kind != PTX_LOAD;
    if (stores && (refusal = steering_words(trial, loads_steer(trial, PTX_SHARED, NULL))))
        return refusal;
    if (!has_room_for_a_line(trial)) // an access may pass the end by less than that
        return NO_ROOM;
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    const char *lane = rewrite_temporary(rewrite, 32);
    text_format(&rewrite->prologue, "mov.u32 %s, %%laneid;\n", lane);
    EACH (const uint32_t, index, trial->statements)
        spread_over_banks(trial, *index, lane);
    trial->variant.build.shared_bytes += LINE_BYTES;
    trial->saving.change = "each lane of those accesses in a bank of its own";
    return NULL;
}

static bool reads_constant_table(const Ablation *trial, uint32_t index)
{
    return address_at(trial, index) && statement_at(trial, index)->space == PTX_CONSTANT;
}

const char *design_uniform_index(Ablation *trial)
{
    const char *refusal = keep_editable(trial, reads_constant_table);
    if (refusal || (refusal = keep_harmless(trial)))
        return refusal;
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    EACH (const uint32_t, index, trial->statements) {
        Text *out = replace_statement(rewrite, *index);
        const char *address = low_word(rewrite, out, address_register(trial, *index));
        text_format(out, "and.b32 %s, %s, %" PTX_ZERO ";\n", address, address);
        int64_t offset = llabs(address_at(trial, *index)->number) & -(int64_t)trial->bed->operands[*index].bytes;
        write_with_address(trial, out, *index, arena_format(trial->arena, "%s+%lld", address, (long long)offset));
    }
    trial->saving.change = "all lanes reading one entry";
    trial->saving.is_bound = true; // other memory serves different entries quickly, but not for free
    return NULL;
}

// Serial loads: each also asks for the address that it will have some iterations later. No value changes. It does so by
// a copy to shared memory, which nothing waits for and which fills L1. A prefetch instruction wins only half as much.

static bool is_load_in_loop(const Ablation *trial, uint32_t index)
{
    return is_in_saved_array(trial, index) && ptx_block_of(trial->bed->flow, index)->depth;
}

static uint32_t unrolled_copies(const Ablation *trial, uint32_t index)
{
    const Testbed *bed = trial->bed;
    uint32_t copies = 0;
    EACH (const uint32_t, other, trial->statements)
        copies += ptx_block_of(bed->flow, *other)->loop == ptx_block_of(bed->flow, index)->loop &&
                  bed->values->address_roots[*other] == bed->values->address_roots[index];
    return MAX(copies, 1);
}

static void fetch_ahead(const Ablation *trial, Rewrite *rewrite, uint32_t index, const char *sink)
{
    enum { IN_FLIGHT = 8 };
    Text *out = &rewrite->edits[index].before;
    SavedArray array = array_of(trial, access_blamed_for(trial, index));
    const char *last = rewrite_temporary(rewrite, 32), *ahead = rewrite_temporary(rewrite, 32),
               *is_inside = rewrite_temporary(rewrite, 1);
    const char *place = place_in(rewrite, out, address_register(trial, index), address_at(trial, index)->number, array);
    text_format(&rewrite->prologue, "mov.u32 %s, 0;\n", last);
    text_format(out, "sub.u32 %s, %s, %s;\nmov.u32 %s, %s;\n", ahead, place, last, last, place);
    text_format(out, "mad.lo.u32 %s, %s, %u, %s;\n", ahead, ahead, MAX(IN_FLIGHT / unrolled_copies(trial, index), 1),
                place);
    text_format(out, "setp.lt.u32 %s, %s, %u;\n", is_inside, ahead, (uint32_t)array.size - 4);
    const char *address = address_in(rewrite, out, ahead, array);
    if (trial->bed->operands[index].bytes < 4)
        text_format(out, "and.b64 %s, %s, -4;\n", address, address);
    text_format(out, "@%s cp.async.ca.shared.global [%s], [%s], 4;\n", is_inside, sink, address);
}

const char *design_prefetch(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_load_in_loop);
    if (refusal)
        return refusal;
    PtxTarget target;
    if (!ptx_read_target(string_bytes(trial->bed->program->text), &target) || target.arch.sm < 80)
        return "PTX for a GPU before sm_80 has no way to start a load without waiting for it";
    if (!has_room_for_a_line(trial))
        return NO_ROOM;
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    const char *sink = rewrite_temporary(rewrite, 32), *lane = rewrite_temporary(rewrite, 32);
    text_format(&rewrite->declarations, ".shared .align %d .b8 cuwhy_line[%d];\n", LINE_BYTES, LINE_BYTES);
    text_format(&rewrite->prologue, "mov.u32 %s, cuwhy_line;\nmov.u32 %s, %%laneid;\nmad.lo.u32 %s, %s, 4, %s;\n", sink,
                lane, sink, lane, sink);
    EACH (const uint32_t, index, trial->statements)
        fetch_ahead(trial, rewrite, *index, sink);
    trial->only_adds = true;
    trial->saving.change = "those loads started 8 iterations early";
    return NULL;
}
