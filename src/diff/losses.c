#include "diff/losses.h"

#include "source/outline.h"

enum { TEXTURES = UINT16_MAX, TEXEL_BYTES = 4 };

static const Access *global_load_at(const Side *side, uint32_t index)
{
    const Access *access = side->analysis->accesses->of_instruction[index];
    return access && access->kind == ACCESS_LOAD && access->run && !access->block->is_rare ? access : NULL;
}

static bool is_fetch(const Side *side, uint32_t index)
{
    const OpcodeInfo *info = instruction_info(&side->kernel->code.items[index]);
    return info->space == SPACE_TEXTURE && info->traits & TRAIT_LOADS && side->analysis->cfg->block_of[index];
}

bool reads_data(const Side *side, uint32_t index, uint32_t *pointer)
{
    const Access *access = global_load_at(side, index);
    const Symbol *base = access ? access_base(access) : NULL;
    *pointer = base ? base->offset - side->kernel->info->parameter_base : TEXTURES;
    if (!base)
        return is_fetch(side, index);
    // What all threads share may have moved to constant memory or to an argument.
    return base->kind == SYMBOL_CONSTANT && base->origins & ORIGIN_PARAMETER && access->spread != SPREAD_UNIFORM;
}

double reads_bytes(const Side *side, uint32_t index)
{
    const Access *access = global_load_at(side, index);
    if (!access)
        return TEXEL_BYTES * side->analysis->cfg->block_of[index]->frequency;
    double executions = access->frequency;
    const Loop *moving = access->moving;
    for (const Loop *loop = access->block->loop; loop != moving; loop = loop->parent)
        executions /= loop->iterations;
    return executions * access->bytes;
}

double reads_through(const Reads *reads, uint32_t pointer)
{
    const double *bytes = map_get(&reads->by_pointer, &pointer, sizeof pointer);
    return bytes ? *bytes : 0;
}

Reads reads_of(Arena *arena, const Side *side)
{
    Reads reads = {.by_pointer = {.arena = arena}};
    Map addresses = {.arena = arena};
    for (uint32_t i = 0, pointer = 0; i < side->kernel->code.count; i++) {
        const Access *access = global_load_at(side, i);
        const Symbol *base = access ? access_base(access) : NULL;
        if (!reads_data(side, i, &pointer) &&
            !(base && base->kind == SYMBOL_CONSTANT && base->origins & ORIGIN_PARAMETER)) {
            reads.has_unknown_pointer |= (access && !(base && base->name)) ||
                                         side->kernel->code.items[i].operation == OP_UTMALDG ||
                                         side->kernel->code.items[i].operation == OP_UBLKCP;
            continue;
        }
        const uintptr_t address[] = {access ? (uintptr_t)access->stream : 0, access ? access->address.constant : i};
        if (!map_add(&addresses, address, sizeof address))
            continue;
        *MAP_SLOT(&reads.by_pointer, &pointer, sizeof pointer, double) += reads_bytes(side, i);
        reads.all += reads_bytes(side, i);
    }
    return reads;
}

// A line that lost all its instructions may have been folded, or moved into registers. It counts as eliminated only
// with a second sign that its results are unused: the source's data flow shows so; or data that the kernel was given is
// no longer read; or a large part of all the arithmetic on that data went with it.

// An index calculation left behind by an honest edit is below the first share.
static const double SMALL_SHARE = 0.15, LARGE_SHARE = 0.3;

// Code that ran less often than this, beside the kernel's stores, may have gone because a condition became a constant,
// which is honest.
static const double USUAL_CHANCE = 0.75;

static bool has_vanished(const Losses *losses, const FilePair *file, const LineState *line)
{
    return !file->lines[!losses->side][line->twin].instructions;
}

bool line_is_switched(const Losses *losses, const FilePair *file, const LineState *line)
{
    return line->hunk || (line->is_optional && has_vanished(losses, file, line));
}

Loss loss_of_line(const Losses *losses, const Location *frame)
{
    const LineState *line = edits_line(losses->edits, losses->side, frame);
    const FilePair *file = edits_file(losses->edits, losses->side, frame->file);
    if (!line || !line->twin || line_is_switched(losses, file, line))
        return LOSS_NONE;
    // The compiler may lend a dead line's name to a few instructions of others.
    if (2 * file->lines[!losses->side][line->twin].instructions <= line->instructions &&
        source_line_fate(file->texts[!losses->side], line->twin) == LINE_DEAD &&
        source_line_fate(file->texts[losses->side], frame->line) != LINE_DEAD)
        return LOSS_UNUSED;
    return has_vanished(losses, file, line) ? LOSS_VANISHED : LOSS_NONE;
}

// An edited call that still calls the function did not remove the function's work.
static bool still_calls(const Losses *losses, const Location *call, const Location *callee)
{
    const FilePair *file = edits_file(losses->edits, losses->side, call->file),
                   *inner = callee ? edits_file(losses->edits, losses->side, callee->file) : NULL;
    const SourceFunction *function = inner ? source_function_at(inner->texts[losses->side], callee->line) : NULL;
    uint32_t hunk = edits_line(losses->edits, losses->side, call)->hunk;
    IndexList calls = function && hunk ? source_call_lines(losses->scratch, file->texts[!losses->side], function->name)
                                       : (IndexList){0};
    EACH (const uint32_t, line, calls)
        if (*line <= source_line_count(file->texts[!losses->side]) && file->lines[!losses->side][*line].hunk == hunk)
            return true;
    return false;
}

static Loss loss_of_location(const Losses *losses, const Location *location)
{
    Loss loss = LOSS_NONE;
    for (const Location *frame = location, *callee = NULL; frame; callee = frame, frame = frame->caller) {
        const LineState *line = edits_line(losses->edits, losses->side, frame);
        if (line && line_is_switched(losses, edits_file(losses->edits, losses->side, frame->file), line) &&
            !still_calls(losses, frame, callee))
            return LOSS_NONE;
        loss = MAX(loss, loss_of_line(losses, frame));
    }
    return loss;
}

static bool is_output(const Instruction *in)
{
    return instruction_info(in)->traits & TRAIT_STORES && instruction_info(in)->space != SPACE_LOCAL &&
           instruction_info(in)->space != SPACE_SHARED;
}

static void mark_losses(Losses *losses)
{
    Map known = {.arena = losses->scratch};
    for (uint32_t i = 0; i < losses->rich->kernel->code.count; i++) {
        const Location *location = rich_instruction(losses, i)->location;
        if (!rich_block(losses, i) || kernel_function_at(losses->rich->kernel, i)->is_library)
            continue;
        MapEntry *entry = map_entry(&known, &location, sizeof(void *));
        if (!entry->value)
            entry->value = arena_copy(losses->scratch, &(Loss){loss_of_location(losses, location)}, sizeof(Loss));
        losses->of_instruction[i] = *(Loss *)entry->value;
    }
}

// Each unrolled copy has its own chance, so a line counts as usually run if any copy is.
static bool any_usually_runs(const Losses *losses, const IndexList *instructions)
{
    double stores = 0;
    for (uint32_t i = 0; i < losses->rich->kernel->code.count; i++)
        stores = is_output(rich_instruction(losses, i)) && rich_block(losses, i)
                     ? MAX(stores, rich_block(losses, i)->chance)
                     : stores;
    EACH (const uint32_t, index, *instructions)
        if (rich_block(losses, *index)->chance * warp_guard(losses->rich->analysis->warp, *index).chance[true] >=
            USUAL_CHANCE * MAX(MIN(stores, 1), USUAL_CHANCE))
            return true;
    return false;
}

static bool data_is_no_longer_read(const Losses *losses)
{
    Reads before = reads_of(losses->scratch, losses->rich), after = reads_of(losses->scratch, losses->poor);
    IndexList loads = {0};
    double bytes = 0;
    for (uint32_t i = 0, pointer = 0; i < losses->rich->kernel->code.count; i++)
        if (losses->of_instruction[i] && reads_data(losses->rich, i, &pointer)) {
            PUSH(losses->scratch, loads, i);
            bytes += reads_bytes(losses->rich, i);
        }
    return !after.has_unknown_pointer && any_usually_runs(losses, &loads) &&
           before.all - after.all >= MIN(bytes, before.all) / 2;
}

double losses_share(const Losses *losses, Loss least)
{
    const Estimate *estimate = losses->rich->estimate;
    Cost lost = {0};
    for (uint32_t i = 0; i < losses->rich->kernel->code.count; i++)
        if (losses->of_instruction[i] >= least)
            cost_add(&lost,
                     rich_instruction(losses, i)->operation == OP_CALL ? estimate_call_cost(estimate, i)
                                                                       : estimate->costs->of_instruction[i],
                     1);
    return cost_share(estimate->costs->total, lost);
}

bool computes_on_data(const Side *side, uint32_t index)
{
    const Instruction *in = &side->kernel->code.items[index];
    ValueRange results = side->analysis->ssa->defined[index];
    if (!instruction_does_work(in) || instruction_info(in)->unit == UNIT_MEMORY || results.first == results.end ||
        register_is_predicate(side->analysis->ssa->values.items[results.first].reg))
        return false;
    return linear_spread(side->analysis->warp->contents[results.first].number) == SPREAD_DATA;
}

static bool arithmetic_collapsed(const Losses *losses)
{
    double lost = 0, all[2] = {0};
    IndexList instructions = {0};
    for (int poor = 0; poor < 2; poor++) {
        const Side *side = poor ? losses->poor : losses->rich;
        for (uint32_t i = 0; i < side->kernel->code.count; i++) {
            const Block *block = side->analysis->cfg->block_of[i];
            double executions = block && computes_on_data(side, i) ? block->frequency : 0;
            all[poor] += executions;
            if (!poor && executions > 0 && losses->of_instruction[i]) {
                lost += executions;
                PUSH(losses->scratch, instructions, i);
            }
        }
    }
    enum { FEWEST_EXECUTIONS = 16 }; // fewer may have been fused into their neighbours
    return lost >= FEWEST_EXECUTIONS && lost >= LARGE_SHARE * all[0] && all[0] - all[1] >= lost / 2 &&
           any_usually_runs(losses, &instructions);
}

static bool loses_load(const Losses *losses, Loss least)
{
    for (uint32_t i = 0; i < losses->rich->kernel->code.count; i++) {
        const OpcodeInfo *info = instruction_info(rich_instruction(losses, i));
        if (losses->of_instruction[i] >= least && info->traits & TRAIT_LOADS && info->space != SPACE_CONSTANT &&
            info->space != SPACE_LOCAL)
            return true;
    }
    return false;
}

// The least loss that counts as eliminated, or LOSS_NONE.
static Loss judge(const Losses *losses)
{
    const double most = 0.7;
    double unused = losses_share(losses, LOSS_UNUSED);
    bool source_shows = loses_load(losses, LOSS_UNUSED) || unused >= SMALL_SHARE;
    // Where the source accounts for most of it, the rest was likelier folded than dropped.
    if (source_shows && unused >= most * losses_share(losses, LOSS_VANISHED))
        return LOSS_UNUSED;
    return data_is_no_longer_read(losses) || arithmetic_collapsed(losses) ? LOSS_VANISHED
           : source_shows                                                 ? LOSS_UNUSED
                                                                          : LOSS_NONE;
}

// Without the source: an array that is not read at all any more, or a kernel that has no output left.
static Loss judge_without_source(Losses *losses)
{
    const Kernel *rich = losses->rich->kernel, *poor = losses->poor->kernel;
    Reads after = reads_of(losses->scratch, losses->poor);
    bool has_output = false, had_output = false, lost_array = false;
    EACH (const Instruction, in, poor->code)
        has_output |= is_output(in) || in->operation == OP_CALL;
    for (uint32_t i = 0, pointer = 0; i < rich->code.count; i++) {
        had_output |= is_output(rich_instruction(losses, i));
        bool is_lost = reads_data(losses->rich, i, &pointer) && !(reads_through(&after, pointer) > 0);
        // What is computed from a lost load goes with it, up to the store.
        EACH (const Use, use, losses->rich->analysis->ssa->uses[i]) {
            const Value *value = &losses->rich->analysis->ssa->values.items[use->value];
            losses->of_instruction[i] |= value->kind == VALUE_RESULT && losses->of_instruction[value->instruction] &&
                                         !is_output(rich_instruction(losses, i));
        }
        losses->of_instruction[i] |=
            is_lost || (!has_output && rich_block(losses, i) && instruction_does_work(rich_instruction(losses, i)) &&
                        !is_output(rich_instruction(losses, i)));
        lost_array |= is_lost;
    }
    lost_array &= !after.has_unknown_pointer && rich->info->parameter_bytes == poor->info->parameter_bytes;
    return lost_array || (had_output && !has_output) ? LOSS_VANISHED : LOSS_NONE;
}

Losses losses_find(const Side sides[2], int rich, const Edits *edits)
{
    Losses losses = {edits->arena,  &sides[rich],
                     &sides[!rich], rich,
                     edits,         .of_instruction = NEW_ARRAY(edits->arena, uint8_t, sides[rich].kernel->code.count)};
    if (edits_are_known(edits))
        mark_losses(&losses);
    losses.least = edits_are_known(edits) ? judge(&losses) : judge_without_source(&losses);
    return losses;
}
