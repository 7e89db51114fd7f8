#include "analysis/cfg.h"

enum { MOST_CALLEES_AN_INSTRUCTION = 8 };

const Instruction *block_last(const Cfg *cfg, const Block *block)
{
    return &cfg->kernel->code.items[block->end - 1];
}

bool block_dominates(const Block *a, const Block *b)
{
    return b->preorder - a->preorder < a->reign;
}

bool block_has_one_entry(const Block *block)
{
    uint32_t entries = 0;
    EACH (Edge *, edge, block->in)
        entries += !(*edge)->is_back;
    return entries == 1;
}

static bool ends_block(const Instruction *in)
{
    return in->operation == OP_BRA || in->operation == OP_BRX || in->operation == OP_CALL || in->operation == OP_RET ||
           in->operation == OP_EXIT || in->operation == OP_BPT;
}

// The kernel's size if it has none.
static uint32_t target_of(const Kernel *kernel, const Instruction *in)
{
    const Operand *target =
        in->operation == OP_BRA || in->operation == OP_CALL ? instruction_find(in, OPERAND_TARGET) : NULL;
    return target && (uint64_t)target->value < kernel->code.count ? (uint32_t)target->value : kernel->code.count;
}

static Block **cut_blocks(Arena *arena, const Kernel *kernel)
{
    uint32_t count = kernel->code.count;
    bool *starts = NEW_ARRAY(arena, bool, count + 1);
    EACH (const Function, function, kernel->functions)
        starts[function->first] = true;
    EACH (const Jump, jump, kernel->jumps)
        starts[MIN(jump->to, count)] = true;
    for (uint32_t i = 0; i < count; i++)
        if (ends_block(&kernel->code.items[i]))
            starts[i + 1] = starts[target_of(kernel, &kernel->code.items[i])] = true;

    Block **block_of = NEW_ARRAY(arena, Block *, count + 1), *block = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (starts[i] || !block) {
            block = NEW(arena, Block);
            block->first = i;
        }
        block->end = i + 1;
        block_of[i] = block;
    }
    return block_of;
}

static void add_edge(Arena *arena, Block *from, Block *to, EdgeKind kind)
{
    if (!to)
        return;
    Edge *edge = NEW(arena, Edge);
    *edge = (Edge){.from = from, .to = to, .kind = kind};
    PUSH(arena, from->out, edge);
}

// A call through a register may reach any of the user's functions in the caller's own section.
static void add_indirect_calls(Arena *arena, Cfg *cfg, Block *block, uint64_t *tried)
{
    uint64_t most = MOST_CALLEES_AN_INSTRUCTION * (uint64_t)cfg->kernel->code.count;
    if (*tried > most)
        return;
    *tried += cfg->kernel->functions.count;
    if (*tried > most)
        PUSH(arena, cfg->gaps, "It has so many calls through pointers that the later ones were not followed.");
    const Function *caller = kernel_function_at(cfg->kernel, block->first);
    for (uint32_t i = 1; i < cfg->kernel->functions.count; i++) {
        const Function *callee = &cfg->kernel->functions.items[i];
        if (callee != caller && callee->holder == caller->holder && !callee->is_library)
            add_edge(arena, block, cfg->block_of[callee->first], EDGE_CALL);
    }
}

static void add_edges(Arena *arena, Cfg *cfg)
{
    const Kernel *kernel = cfg->kernel;
    uint32_t jump = 0;
    uint64_t tried = 0;
    for (Block *block = cfg->block_of[0]; block; block = cfg->block_of[block->end]) {
        const Instruction *last = block_last(cfg, block);
        bool is_call = last->operation == OP_CALL;
        if (!ends_block(last) || is_call || instruction_is_conditional(last))
            add_edge(arena, block, cfg->block_of[block->end], EDGE_NEXT);
        add_edge(arena, block, cfg->block_of[target_of(kernel, last)], is_call ? EDGE_CALL : EDGE_TAKEN);
        if (is_call && instruction_find(last, OPERAND_REGISTER) && !has_modifier(last, MOD_ABS))
            add_indirect_calls(arena, cfg, block, &tried);
        for (; jump < kernel->jumps.count && kernel->jumps.items[jump].from < block->end; jump++)
            add_edge(arena, block, cfg->block_of[MIN(kernel->jumps.items[jump].to, kernel->code.count)], EDGE_TAKEN);
    }
}

// Reverse postorder. Following jumps before fall-throughs keeps it close to the order of the code.
static void order_blocks(Arena *arena, Cfg *cfg)
{
    typedef struct {
        Block *block;
        uint32_t edges_left;
    } Visit;
    LIST(Visit) stack = {0};
    bool *seen = NEW_ARRAY(arena, bool, cfg->kernel->code.count);
    seen[0] = true;
    PUSH(arena, stack, (Visit){cfg->block_of[0], cfg->block_of[0]->out.count});
    while (stack.count) {
        Visit *top = &LAST(stack);
        if (!top->edges_left) {
            PUSH(arena, cfg->blocks, top->block);
            stack.count--;
            continue;
        }
        Block *next = top->block->out.items[--top->edges_left]->to;
        if (!seen[next->first])
            PUSH(arena, stack, (Visit){next, next->out.count});
        seen[next->first] = true;
    }
    for (uint32_t i = 0, j = cfg->blocks.count - 1; i < j; i++, j--) {
        Block *block = cfg->blocks.items[i];
        cfg->blocks.items[i] = cfg->blocks.items[j];
        cfg->blocks.items[j] = block;
    }
    for (uint32_t i = cfg->kernel->code.count; i-- > 0;)
        if (!seen[cfg->block_of[i]->first])
            cfg->block_of[i] = NULL;
}

static void link_predecessors(Arena *arena, Cfg *cfg)
{
    for (uint32_t i = 0; i < cfg->blocks.count; i++)
        cfg->blocks.items[i]->index = i;
    EACH (Block *, block, cfg->blocks)
        EACH (Edge *, edge, (*block)->out) {
            (*edge)->is_back = (*edge)->to->index <= (*block)->index;
            (*edge)->place = (*edge)->to->in.count;
            PUSH(arena, (*edge)->to->in, *edge);
        }
}

static Block *common_dominator(Block *a, Block *b)
{
    while (a != b) {
        if (a->index > b->index)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

// One pass over the forward edges: exact unless a loop has two entries, which the compiler all but never makes.
static void find_dominators(Arena *arena, Cfg *cfg)
{
    EACH (Block *, at, cfg->blocks) {
        Block *block = *at;
        for (uint32_t i = block->in.count; i-- > 0;) {
            Edge *edge = block->in.items[i];
            if (!edge->is_back)
                block->dominator = block->dominator ? common_dominator(block->dominator, edge->from) : edge->from;
        }
    }
    for (uint32_t i = cfg->blocks.count; i-- > 0;) {
        Block *block = cfg->blocks.items[i];
        block->reign++;
        if (block->dominator)
            block->dominator->reign += block->reign;
    }
    uint32_t *numbered = NEW_ARRAY(arena, uint32_t, cfg->blocks.count);
    for (uint32_t i = 1; i < cfg->blocks.count; i++) {
        Block *block = cfg->blocks.items[i];
        block->preorder = block->dominator->preorder + 1 + numbered[block->dominator->index];
        numbered[block->dominator->index] += block->reign;
    }
}

// `around` leads from each loop to one that contains it, or to itself, and is shortened on the way.
static Loop *outermost(Loop **around, Loop *loop)
{
    while (loop && around[loop->index] != loop)
        loop = around[loop->index] = around[around[loop->index]->index];
    return loop;
}

// Walks back from the latches to the header, stepping over inner loops, which are already found.
static void fill_loop(Arena *arena, Loop *loop, Loop **around, EdgeList *work)
{
    around[loop->index] = loop->header->loop = loop;
    while (work->count) {
        Block *block = work->items[--work->count]->from;
        Loop *inner = outermost(around, block->loop);
        if (inner == loop || !block_dominates(loop->header, block))
            continue;
        if (inner) {
            around[inner->index] = inner->parent = loop;
            block = inner->header;
        } else {
            block->loop = loop;
        }
        EACH (Edge *, edge, block->in)
            PUSH(arena, *work, *edge);
    }
}

static void find_loops(Arena *arena, Cfg *cfg)
{
    EdgeList work = {0};
    Loop **around = NEW_ARRAY(arena, Loop *, cfg->blocks.count);
    for (uint32_t i = cfg->blocks.count; i-- > 0;) {
        Block *header = cfg->blocks.items[i];
        EACH (Edge *, edge, header->in)
            if ((*edge)->is_back && (*edge)->kind != EDGE_CALL && block_dominates(header, (*edge)->from))
                PUSH(arena, work, *edge);
        if (!work.count)
            continue;
        Loop *loop = NEW(arena, Loop);
        *loop = (Loop){.header = header, .latch = LAST(work)->from, .index = cfg->loops.count};
        PUSH(arena, cfg->loops, loop);
        fill_loop(arena, loop, around, &work);
    }
}

static void measure_loops(Cfg *cfg)
{
    for (uint32_t i = cfg->loops.count; i-- > 0;) {
        Loop *loop = cfg->loops.items[i];
        loop->depth = loop->parent ? loop->parent->depth + 1 : 1;
    }
    EACH (Block *, block, cfg->blocks)
        if ((*block)->loop)
            (*block)->loop->instructions += (*block)->end - (*block)->first;
    EACH (Loop *, loop, cfg->loops)
        if ((*loop)->parent)
            (*loop)->parent->instructions += (*loop)->instructions;
}

// Much work is done once for each loop around an instruction.
static void flatten_deep_loops(Arena *arena, Cfg *cfg)
{
    for (uint32_t i = cfg->loops.count; i-- > 0;)
        if (cfg->loops.items[i]->depth > DEEPEST_LOOP + 1) // its parent is done, and so lies in a loop that stays
            cfg->loops.items[i]->parent = cfg->loops.items[i]->parent->parent;
    EACH (Block *, block, cfg->blocks)
        if ((*block)->loop && (*block)->loop->depth > DEEPEST_LOOP)
            (*block)->loop = (*block)->loop->parent;
    uint32_t kept = 0;
    EACH (Loop *, loop, cfg->loops)
        if ((*loop)->depth <= DEEPEST_LOOP) {
            (*loop)->index = kept;
            cfg->loops.items[kept++] = *loop;
        }
    cfg->is_flattened = kept < cfg->loops.count;
    if (cfg->is_flattened)
        PUSH(arena, cfg->gaps,
             arena_format(arena, "Loops nested more than %d deep are taken to run once.", DEEPEST_LOOP));
    cfg->loops.count = kept;
}

Cfg *cfg_build(Arena *arena, const Kernel *kernel)
{
    Cfg *cfg = NEW(arena, Cfg);
    cfg->kernel = kernel;
    cfg->block_of = cut_blocks(arena, kernel);
    if (!cfg->block_of[0])
        return cfg;
    add_edges(arena, cfg);
    order_blocks(arena, cfg);
    link_predecessors(arena, cfg);
    find_dominators(arena, cfg);
    find_loops(arena, cfg);
    measure_loops(cfg);
    flatten_deep_loops(arena, cfg);
    return cfg;
}
