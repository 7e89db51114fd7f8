// ptxas unrolls, predicates, hoists and merges. A statement that becomes one instruction in each copy still says how
// often the copies run together. Where statements disagree on a block, those that ptxas moves least win.
#include "profile/counting.h"

#include <math.h>

#include "base/map.h"
#include "ptx/opcodes.h"

enum { GUESS_WEIGHT = 0, INTEGER_WEIGHT = 1, FLOAT_WEIGHT = 2, BRANCH_WEIGHT = 3, JOINED_WEIGHT = 4, SURE_WEIGHT = 16 };

typedef struct StatementCopies {
    IndexList blocks;
    uint32_t weight, depth; // the most of any; the latter in loops
    bool has_plain;         // one that is not predicated, as the last of an unrolled loop may be
    bool is_retried;
} StatementCopies;

typedef struct Anchoring {
    Arena *arena;
    const Analysis *analysis;
    const PtxFlow *flow;
    const PtxSite **site_of; // by statement, if it is one access
    StatementCopies *copies; // by statement
} Anchoring;

bool counting_is_copy(const Access *access, const PtxSite *site)
{
    static const Space spaces[] = {[PTX_GLOBAL] = SPACE_GLOBAL,
                                   [PTX_SHARED] = SPACE_SHARED,
                                   [PTX_LOCAL] = SPACE_LOCAL,
                                   [PTX_CONSTANT] = SPACE_CONSTANT,
                                   [PTX_PARAMETER] = SPACE_NONE};
    AccessKind kind = site->kind == PTX_LOAD ? ACCESS_LOAD : site->kind == PTX_STORE ? ACCESS_STORE : ACCESS_ATOMIC;
    bool is_generic = site->space == PTX_GENERIC && access->space != SPACE_CONSTANT;
    return site->kind != PTX_ARITHMETIC && !access->in->is_spill && access->kind == kind &&
           (is_generic || access->space == spaces[site->space]);
}

static bool is_move(const Instruction *in)
{
    const Operand *first = instruction_source(in, 0);
    return in->operation == OP_MOV || ((in->operation == OP_IMAD || in->operation == OP_HFMA2) &&
                                       first->kind == OPERAND_REGISTER && register_is_fixed(first->reg));
}

static uint32_t arithmetic_weight(const PtxStatement *statement, const Instruction *in)
{
    Unit unit = opcode_table[in->operation].unit;
    if (is_move(in) || (unit != UNIT_INTEGER && unit != UNIT_FLOAT && unit != UNIT_DOUBLE))
        return 0;
    if (ptx_opcode_has(statement, "f32 f64 f16 f16x2 bf16x2"))
        return ptx_opcode_is(statement, "add sub mul fma setp") && in->operation != OP_IMAD ? FLOAT_WEIGHT : 0;
    bool is_single = ptx_opcode_is(statement, "add sub mul mad and or xor shl shr shf lop3 prmt min max setp selp");
    return is_single && ptx_opcode_has(statement, "b32 s32 u32") && !ptx_opcode_has(statement, "wide hi")
               ? INTEGER_WEIGHT
               : 0;
}

// 0 unless the instruction stands for one execution of the statement.
static uint32_t weight_of(const Anchoring *it, uint32_t index, uint32_t statement_index)
{
    const PtxStatement *statement = &it->flow->program->statements.items[statement_index];
    const Instruction *in = &it->analysis->kernel->code.items[index];
    const Access *access = it->analysis->accesses->of_instruction[index];
    const PtxSite *site = it->site_of[statement_index];
    if (site)
        return !access || !counting_is_copy(access, site) || access->bytes < site->bytes ? 0
               : access->bytes > site->bytes && in->operation != OP_LDGSTS               ? JOINED_WEIGHT
                                                                                         : SURE_WEIGHT;
    switch (statement->kind) {
    case PTX_ARITHMETIC: return statement->is_scope ? 0 : arithmetic_weight(statement, in);
    case PTX_EXCHANGE: return in->operation == OP_SHFL ? SURE_WEIGHT : 0;
    case PTX_SYNC: return in->operation == OP_BAR ? SURE_WEIGHT : 0;
    case PTX_CALL: return in->operation == OP_CALL ? SURE_WEIGHT : 0;
    case PTX_LOAD: return instruction_info(in)->space == SPACE_TEXTURE ? JOINED_WEIGHT : 0;
    case PTX_BRANCH:
        return !ptx_is_conditional(statement) || !instruction_is_conditional(in) ||
                       (in->operation != OP_BRA && in->operation != OP_EXIT) || has_modifier(in, MOD_DIV)
                   ? 0
               : ptx_block_of(it->flow, statement_index)->leaves_loop ? INTEGER_WEIGHT
                                                                      : BRANCH_WEIGHT;
    default: return 0;
    }
}

static void find_copies(Anchoring *it, const KernelPtx *ptx)
{
    EACH (Block *, at, it->analysis->cfg->blocks)
        for (uint32_t i = (*at)->first; i < (*at)->end; i++) {
            uint32_t statement = ptx->statement_of[i], weight = statement == PTX_NONE ? 0 : weight_of(it, i, statement);
            if (!weight)
                continue;
            const Instruction *in = &ptx->kernel->code.items[i];
            StatementCopies *copies = &it->copies[statement];
            PUSH(it->arena, copies->blocks, (*at)->index);
            copies->weight = MAX(copies->weight, weight);
            copies->depth = MAX(copies->depth, (*at)->loop ? (*at)->loop->depth : 0);
            copies->has_plain |=
                !instruction_is_guarded(in) || it->flow->program->statements.items[statement].kind == PTX_BRANCH;
            copies->is_retried |= has_modifier(in, MOD_CAST) || (has_modifier(in, MOD_CAS) && it->site_of[statement] &&
                                                                 !ptx_opcode_has(it->site_of[statement]->in, "cas"));
        }
}

// Other arithmetic takes several instructions. If they all lie in one block, that is taken to hold one copy.
static void find_lone_copies(Anchoring *it, const KernelPtx *ptx)
{
    const PtxProgram *program = it->flow->program;
    const Block **home = NEW_ARRAY(it->arena, const Block *, program->statements.count);
    bool *is_spread = NEW_ARRAY(it->arena, bool, program->statements.count);
    for (uint32_t i = 0; i < ptx->kernel->code.count; i++) {
        uint32_t statement = ptx->statement_of[i];
        const Block *block = it->analysis->cfg->block_of[i];
        if (statement == PTX_NONE || !block)
            continue;
        is_spread[statement] |=
            (home[statement] && home[statement] != block) || instruction_is_guarded(&ptx->kernel->code.items[i]);
        home[statement] = block;
    }
    for (uint32_t index = 0; index < program->statements.count; index++) {
        StatementCopies *copies = &it->copies[index];
        if (!home[index] || is_spread[index] || copies->blocks.count ||
            program->statements.items[index].kind != PTX_ARITHMETIC)
            continue;
        uint32_t depth = home[index]->loop ? home[index]->loop->depth : 0;
        if (depth != ptx_block_of(it->flow, index)->depth)
            continue;
        *copies = (StatementCopies){.weight = GUESS_WEIGHT, depth, .has_plain = true};
        PUSH(it->arena, copies->blocks, home[index]->index);
    }
}

// The branch to it is gone, so it runs whenever the code before it does.
static bool is_speculated(const Anchoring *it, const PtxBlock *block)
{
    const PtxBlock *before = block->in.count == 1 ? &it->flow->blocks.items[block->in.items[0]] : NULL;
    return before && before->region && !before->leaves_loop && !it->copies[before->end - 1].blocks.count;
}

// How deep in loops most of its instructions lie. Those further out were hoisted.
static uint32_t usual_depth(const Anchoring *it, const PtxBlock *block)
{
    uint32_t weights[DEEPEST_LOOP + 2] = {0}, best = 0;
    for (const StatementCopies *copies = it->copies + block->first; copies < it->copies + block->end; copies++) {
        uint32_t depth = MIN(copies->depth, DEEPEST_LOOP + 1);
        weights[depth] += copies->is_retried ? 0 : copies->weight;
        best = weights[depth] > weights[best] ? depth : best;
    }
    const StatementCopies *last = &it->copies[block->end - 1];
    return block->leaves_loop && last->blocks.count ? MAX(last->depth, best) : best;
}

static void add_anchors(const Anchoring *it, uint32_t number, BlockTally total, const StatementTally *of_statement,
                        AnchorList *anchors)
{
    const PtxBlock *block = &it->flow->blocks.items[number];
    uint32_t depth = usual_depth(it, block);
    Map known = {.arena = it->arena};
    for (uint32_t index = block->first; index < block->end; index++) {
        const StatementCopies *copies = &it->copies[index];
        const PtxStatement *statement = &it->flow->program->statements.items[index];
        const StatementTally *tally = &of_statement[index];
        bool is_guarded = it->site_of[index] ? it->site_of[index]->guard.text != NULL
                                             : statement->is_guarded && statement->kind != PTX_BRANCH;
        if (!copies->has_plain || (block->depth && copies->depth < depth) ||
            (copies->weight < SURE_WEIGHT && is_speculated(it, block)))
            continue;
        if (copies->is_retried || is_guarded) {
            double retries = copies->is_retried ? fmax(tally->retries, 1) : 1;
            BlockTally own = {tally->admitted.executions * retries, tally->admitted.lanes * (1 + (retries - 1) / 4)};
            if (tally->is_sampled)
                PUSH(it->arena, *anchors, (Anchor){copies->blocks, own, JOINED_WEIGHT, copies->is_retried});
            continue;
        }
        uint32_t *place = MAP_SLOT(&known, copies->blocks.items, copies->blocks.count * sizeof(uint32_t), uint32_t);
        if (!*place || !anchors->count) {
            PUSH(it->arena, *anchors, (Anchor){copies->blocks, .total = total});
            *place = anchors->count;
        }
        Anchor *anchor = &anchors->items[*place - 1];
        anchor->weight += copies->weight;
        anchor->is_sure = anchor->weight >= SURE_WEIGHT / 2.0;
    }
}

static int compare_anchors(const void *left, const void *right)
{
    const Anchor *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(b->total.lanes, a->total.lanes);
}

// The heavier take their blocks first. A sure one may share some with others.
static AnchorList choose_anchors(Arena *arena, const Cfg *cfg, AnchorList all)
{
    AnchorList chosen = {0};
    bool *is_taken = NEW_ARRAY(arena, bool, cfg->blocks.count);
    SORT(all, compare_anchors);
    EACH (const Anchor, anchor, all) {
        uint32_t taken = 0;
        EACH (const uint32_t, block, anchor->blocks)
            taken += is_taken[*block];
        if (taken == anchor->blocks.count || (taken && !anchor->is_sure))
            continue;
        EACH (const uint32_t, block, anchor->blocks)
            is_taken[*block] = true;
        PUSH(arena, chosen, *anchor);
    }
    return chosen;
}

AnchorList counting_find_anchors(Arena *arena, const CountingBuild *build, const BlockTally *of_ptx_block,
                                 const StatementTally *of_statement)
{
    const PtxFlow *flow = build->ptx->flow;
    uint32_t statements = flow->program->statements.count;
    Anchoring it = {arena, build->estimate->analysis, flow, NEW_ARRAY(arena, const PtxSite *, statements),
                    NEW_ARRAY(arena, StatementCopies, statements)};
    PtxSiteList sites = build->probes->sites;
    EACH (const PtxSite, site, sites)
        if (site->kind != PTX_ARITHMETIC && !site->rows)
            it.site_of[site->statement] = site > sites.items && site[-1].statement == site->statement ? NULL : site;
    find_copies(&it, build->ptx);
    find_lone_copies(&it, build->ptx);
    AnchorList all = {0};
    for (uint32_t block = 0; block < flow->blocks.count; block++)
        if (build->probes->of_block[block].is_counted)
            add_anchors(&it, block, of_ptx_block[block], of_statement, &all);
    if (!flow->blocks.items[0].in.count) {
        Anchor start = {.total = of_ptx_block[0], .weight = INFINITY, .is_sure = true};
        PUSH(arena, start.blocks, 0);
        PUSH(arena, all, start);
    }
    return choose_anchors(arena, it.analysis->cfg, all);
}
