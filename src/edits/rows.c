// Gives each thread's loops to a warp, or to a part of one. All these lanes run what is around the loops, with equal
// values, so they stay together; the first of them stores.
#include "edits/passages.h"
#include "edits/spread.h"
#include "tree/effects.h"

enum { WARP = 32, LARGEST_BLOCK = 1024, MOST_VARIANTS = 3, MOST_INNER = 2 };
static const double LEAST_SHARE = 0.1; // of the work, in the loops

static bool depends_on_launch(const Node *node)
{
    Point a = point_at(0), b = point_at(1);
    b.seed = a.seed;
    return node_sample(node, &a) != node_sample(node, &b);
}

static bool has_few_threads(const Proposer *proposer)
{
    return launch_blocks(proposer) < blocks_resident(proposer);
}

static bool choose_for_lanes(Dealing *spread, const StrideLoop *loop)
{
    const Node *step = loop->step;
    if (loop->loop->is_from_macro)
        return false;
    if (step && !(step->has_value && step->value == 1) && (depends_on_launch(step) || depends_on_launch(loop->start)))
        return false; // it has been dealt out already
    Dealing inner = {spread->proposer, .lanes = spread->lanes};
    if (spread->goes_inward)
        dealing_find_parts(&inner, loop->loop->body, choose_for_lanes);
    if (inner.loops.count)
        return false;
    Effects effects = node_effects(spread->proposer->scratch, loop->loop);
    bool walks = false;
    APPEND(spread->proposer->scratch, effects.loads, effects.stores);
    EACH_OF (access, effects.loads)
        walks |= place_follows(access, loop->variable, loop->loop);
    Independence found = iterations_judge(spread->proposer, loop->loop, loop->variable);
    EACH (const LoopCursor, cursor, found.cursors)
        walks |= !cursor->step && effects.loads.count;
    uint64_t iterations = stride_iterations(spread->proposer, loop);
    return found.holds && !found.has_scratch &&
           (walks || (has_few_threads(spread->proposer) && (found.reductions.count || found.stores))) &&
           (!iterations || iterations >= MAX(spread->lanes / 2, 4)) && dealing_take(spread, &found);
}

static bool may_meet(NodeList stores, const Effects *others)
{
    EACH_OF (store, stores) {
        EACH_OF (load, others->loads)
            if (accesses_may_alias(store, load))
                return true;
        EACH_OF (other, others->stores)
            if (accesses_may_alias(store, other))
                return true;
    }
    return false;
}

// Whether other lanes may still be at, or already be at, an access that the part's stores could change.
static bool needs_barrier(const Dealing *spread, const Node *part, NodeList stores, bool is_before)
{
    bool needs = false;
    EACH_OF (other, spread->parts) {
        Effects effects = node_effects(spread->proposer->scratch, other);
        if (other == part || (other < part) != is_before)
            continue;
        needs |= may_meet(stores, &effects);
        EACH (const StrideLoop, loop, spread->loops) // its shuffles have waited for all loads
            if (is_before && loop->loop == other && !effects.stores.count && other->parent == part->parent &&
                iterations_judge(spread->proposer, other, loop->variable).reductions.count)
                needs = false;
    }
    return needs || node_loop(part);
}

// It stores or prints, which only one lane must do.
static bool is_for_one(Proposer *proposer, const Node *part)
{
    NodeList reached = function_reach(proposer->scratch, part);
    EACH_OF (root, reached)
        EACH_NODE (node, root)
            if (node_is_call(node, "printf malloc free clock clock64"))
                return true;
    return node_effects(proposer->scratch, part).stores.count;
}

// Of `y[i] = value` or `atomicAdd(y, value)`, if it can be worked out first.
static const Node *stored_value(Proposer *proposer, const Node *part)
{
    const Node *value = part->kind == NODE_ASSIGN ? part->right : access_is_atomic(part) ? LAST(part->arguments) : NULL;
    return value && !is_for_one(proposer, value) ? value : NULL;
}

static bool is_each_lanes(const Proposer *proposer, const Node *variable, const Node *part)
{
    return node_holds(proposer->kernel, variable) || node_holds(node_function(part), variable);
}

static void splice_for_one(const Dealing *spread, const Node *part, const RowLanes *lanes, TextSwapList rewrites,
                           StringList *taken)
{
    Proposer *proposer = spread->proposer;
    Effects effects = node_effects(proposer->scratch, part);
    const Node *value = stored_value(proposer, part);
    NodeList called = function_reach(proposer->scratch, value);
    const char *first = "";
    EACH (const StrideLoop, loop, spread->loops)
        if (!*first && nodes_have(called, node_function(loop->loop))) { // it takes all lanes
            const char *name = tree_fresh_name(proposer->scratch, part, "result", taken);
            TextSwapList own = {0};
            first = SAY("const auto %s = %s;\n", name, rewritten(proposer, value, rewrites));
            rewrite_node(proposer, &own, value, name);
            EACH (const TextSwap, rewrite, rewrites)
                if (rewrite->range.begin < value->range.begin || rewrite->range.end > value->range.end)
                    PUSH(proposer->scratch, own, *rewrite);
            rewrites = own;
        }
    EACH_OF (store, effects.stores)
        proposer->is_spoiled |= is_each_lanes(proposer, store_own_variable(proposer, store, part), part);
    EACH_OF (variable, effects.writes)
        proposer->is_spoiled |= is_each_lanes(proposer, variable, part);
    proposer->is_spoiled |= !node_is_expression(part) || !node_is_statement(part) || effects.synchronises;
    const char *lines = lines_indented(proposer, SAY("%s;", rewritten(proposer, part, rewrites)));
    splice_statement(proposer, part, SAY("%sif (%s == 0)\n%.*s", first, lanes->lane, (int)strlen(lines) - 1, lines));
}

static const char *barrier_of(Proposer *proposer, const RowLanes *lanes)
{
    return SAY("__syncwarp(%s);", lanes->count == WARP ? "" : lanes->mask);
}

// It says whether its text has taken in the rewrites.
static bool splice_part(Dealing *spread, const Node *part, const RowLanes *lanes, TextSwapList rewrites,
                        StringList *taken)
{
    Proposer *proposer = spread->proposer;
    Effects effects = node_effects(proposer->scratch, part);
    if (!is_for_one(proposer, part)) {
        if (effects.is_opaque && !node_is_loop(part))
            spread->edit.assumption = assumptions_join(proposer, spread->edit.assumption,
                                                       "What the kernel calls outside the loop changes no memory.");
        return false;
    }
    const char *barrier = barrier_of(proposer, lanes);
    bool has_one = spread->synced && spread->synced->after == part && spread->synced->parent == part->parent &&
                   part->parent->kind == NODE_BLOCK;
    if (!has_one && needs_barrier(spread, part, effects.stores, true))
        splice_lines_before(proposer, part, barrier);
    if (!node_is_loop(part))
        splice_for_one(spread, part, lanes, rewrites, taken);
    if (needs_barrier(spread, part, effects.stores, false)) {
        splice_lines_after(proposer, part, barrier);
        spread->synced = part;
    }
    return !node_is_loop(part);
}

static bool is_thread_index(const Proposer *proposer, const Node *node)
{
    Point point = point_at(0);
    uint32_t width = launches_block(proposer, 0);
    point.block_size[0] = width ? width : point.block_size[0];
    EACH_NODE (part, node)
        if (node_variable(part) && !part->has_value)
            return false;
    return (!node->type->is_signed || (node->parent->kind == NODE_VARIABLE && node->parent->type->is_signed &&
                                       !node_find_word(node->parent, node->parent->range, "auto").end)) &&
           node_sample(node, &point) == point.block[0] * point.block_size[0] + point.thread[0];
}

// What stands for an index or size along x, now that the block or else the grid has `lanes` times the threads.
static const char *as_before(Proposer *proposer, const Node *node, uint32_t lanes, bool widens_block)
{
    if (!widens_block && node->kind == NODE_BINARY && node->can_splice && is_thread_index(proposer, node))
        return SAY("%sblockIdx.x * (blockDim.x / %u) + threadIdx.x / %u", node->type->size == 8 ? "(size_t)" : "",
                   lanes, lanes);
    if (!node_is_builtin(node) || node->axis)
        return NULL;
    switch (node->kind) {
    case NODE_THREAD_IDX:
        return widens_block ? SAY("threadIdx.x / %u", lanes)
                            : SAY("(blockIdx.x %% %u * blockDim.x + threadIdx.x) / %u", lanes, lanes);
    case NODE_BLOCK_DIM: return widens_block ? SAY("blockDim.x / %u", lanes) : NULL;
    case NODE_BLOCK_IDX: return widens_block ? NULL : SAY("blockIdx.x / %u", lanes);
    default: return widens_block ? NULL : SAY("gridDim.x / %u", lanes);
    }
}

static bool is_on_host(const Node *use)
{
    const Node *function = node_function(use);
    return function && !function->is_device && !function->is_global && !node_above(use, NODE_LAMBDA) &&
           !node_find_word(function, (TextRange){function->range.begin, function->name_at}, "constexpr").end;
}

// On the device nothing but the kernel runs it, as far as this file shows.
static bool is_exclusive(const Proposer *proposer, const Node *function, int depth)
{
    if (function == proposer->kernel)
        return true;
    bool is = depth < LONGEST_CHAIN && function->is_device && function->file == proposer->kernel->file &&
              function_is_only_called(function);
    EACH_OF (use, function->uses)
        is = is && node_function(use) && (is_on_host(use) || is_exclusive(proposer, node_function(use), depth + 1));
    return is;
}

// A grid-stride loop that a macro writes is written out. Its text is NULL for any other node.
static TextSwap written_out(Proposer *proposer, const Node *loop, uint32_t lanes)
{
    StrideLoop stride;
    Point point = point_at(0);
    if (loop->kind != NODE_FOR || !loop->is_from_macro || !loop->can_splice || loop->body->is_from_macro ||
        !stride_read(loop, &stride) || !stride.bound || !stride.bound->can_splice || !stride.step ||
        !node_holds(loop, stride.variable) || depends_on_launch(stride.bound) ||
        node_sample(stride.start, &point) != point.block[0] * point.block_size[0] + point.thread[0] ||
        node_sample(stride.step, &point) != point.grid_size[0] * point.block_size[0])
        return (TextSwap){0};
    const char *name = stride.variable->name, *cast = stride.start->type->size == 8 ? "(size_t)" : "";
    TextRange head = {loop->range.begin, loop->body->outer.begin};
    while (strchr(" \t\r\n", loop->file->text.data[head.end - 1]))
        head.end--;
    return (TextSwap){head, SAY("for (%s %s = %sblockIdx.x * (blockDim.x / %u) + threadIdx.x / %u; %s < %s; "
                                "%s += %sgridDim.x / %u * blockDim.x)",
                                stride.variable->type->plain, name, cast, lanes, lanes, name,
                                node_operand_text(proposer->scratch, stride.bound), name, cast, lanes)};
}

static TextSwapList rewrite_indices(const Indices *indices, uint32_t lanes, bool widens_block)
{
    Proposer *proposer = indices->proposer;
    TextSwapList rewrites = {0};
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function) {
            TextSwap head =
                widens_block || function != proposer->kernel ? (TextSwap){0} : written_out(proposer, node, lanes);
            if (head.text) {
                PUSH(proposer->scratch, rewrites, head);
                node = node->body - 1;
                continue;
            }
            const char *text = as_before(proposer, node, lanes, widens_block);
            if (!text)
                continue;
            const Node *parent = node->parent;
            bool is_bare = node->outer.begin != node->range.begin || parent->kind == NODE_VARIABLE ||
                           parent->kind == NODE_ASSIGN || parent->kind == NODE_SUBSCRIPT ||
                           node_is_operator(parent, OPERATOR_ADD);
            proposer->is_spoiled |= !is_exclusive(proposer, function, 0);
            rewrite_node(proposer, &rewrites, node, is_bare && !node->is_in_argument ? text : SAY("(%s)", text));
            node = node->after - 1;
        }
    return rewrites;
}

// The statement after which the first lane goes on alone, if what follows in its block is more than one plain store.
static const Node *last_for_all(const Dealing *spread, const Node *function)
{
    Proposer *proposer = spread->proposer;
    const Node *last = LAST(spread->loops).loop;
    if (node_function(last) != function || node_function(spread->loops.items[0].loop) != function ||
        function->type->target->kind != TYPE_VOID || node_effects(proposer->scratch, proposer->kernel).synchronises)
        return NULL;
    while (node_loop(last) || last->parent->kind != NODE_BLOCK)
        last = last->parent;
    unsigned weight = 0;
    EACH_OF (part, spread->parts)
        if (part >= last->after && node_holds(last->parent, part) && is_for_one(proposer, part))
            weight += 1 + (part->kind != NODE_ASSIGN && !access_is_atomic(part)) +
                      (node_effects(proposer->scratch, part).writes.count > 0);
    bool is_rest = true; // no barrier that follows can wait for the lanes that have left
    EACH_OF (part, spread->parts)
        is_rest &= part < last->parent->after || !is_for_one(proposer, part);
    return weight > 1 && is_rest && !node_above(last, NODE_SWITCH) ? last : NULL;
}

// They shuffle there, or wait for each other.
static bool lanes_meet(const Dealing *spread, const Node *function)
{
    Proposer *proposer = spread->proposer;
    bool meet = last_for_all(spread, function);
    EACH (const StrideLoop, loop, spread->loops)
        meet |= node_function(loop->loop) == function &&
                iterations_judge(proposer, loop->loop, loop->variable).reductions.count;
    EACH_OF (part, spread->parts)
        if (!meet && node_function(part) == function && is_for_one(proposer, part)) {
            NodeList stores = node_effects(proposer->scratch, part).stores;
            meet = needs_barrier(spread, part, stores, true) || needs_barrier(spread, part, stores, false);
        }
    return meet;
}

// Before the function's first statement that needs them, if any does.
static RowLanes splice_lanes(const Dealing *spread, const Node *function, bool has_whole_warps)
{
    Proposer *proposer = spread->proposer;
    const Node *first = function->after;
    uint32_t count = spread->lanes;
    EACH (const StrideLoop, loop, spread->loops)
        if (node_function(loop->loop) == function)
            first = MIN(first, loop->start);
    EACH_OF (part, spread->parts)
        if (part < first && node_function(part) == function && is_for_one(proposer, part))
            first = part;
    if (first == function->after)
        return (RowLanes){0};
    while (first->parent != function->body)
        first = first->parent;
    RowLanes lanes = {count, tree_fresh_name(proposer->scratch, first, "lane", NULL), "0xffffffff", SAY("%u", count)};
    const char *lines = SAY("const int %s = threadIdx.x %% %u;", lanes.lane, count);
    if (count != WARP && lanes_meet(spread, function)) {
        lanes.mask = tree_fresh_name(proposer->scratch, first, "row_lanes", NULL);
        lines = SAY("%s\nconst unsigned %s = 0x%xu << (%s & %u);", lines, lanes.mask, (1U << count) - 1,
                    has_whole_warps ? "threadIdx.x"
                                    : "(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z))",
                    WARP - count);
    }
    if (function->is_host) {
        lanes.size = tree_fresh_name(proposer->scratch, first, "lanes", NULL);
        lines = SAY("#ifdef __CUDA_ARCH__\n%s\nconst int %s = %u;\n#else\nconst int %s = 0, %s = 1;\n#endif", lines,
                    lanes.size, count, lanes.lane, lanes.size);
    }
    splice_lines_before(proposer, first, lines);
    return lanes;
}

// Warps get other threads, so only a block's barriers may join them.
static bool relies_on_warps(const Indices *indices)
{
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function) {
            bool is_library = node->kind == NODE_CALL && !(node->declaration && node->declaration->file);
            if (node->kind == NODE_ASM || node->type->is_volatile ||
                (is_library && !node_is_call(node, "__syncthreads") &&
                 node_effects(indices->proposer->scratch, node).synchronises))
                return true;
        }
    return false;
}

// Each call of it is made by all lanes, with equal arguments.
static bool is_called_by_all(const Dealing *spread, const Node *function)
{
    EACH_OF (use, function->uses) {
        bool is_shared = is_on_host(use);
        EACH_OF (part, spread->parts)
            is_shared |=
                !node_is_loop(part) &&
                node_holds(is_for_one(spread->proposer, part) ? stored_value(spread->proposer, part) : part, use);
        if (!is_shared || node_above(use, NODE_LAMBDA))
            return false;
    }
    return function->uses.count;
}

// In the kernel, or in the one function that it hands all its work to; and in what these call for a value.
static void find_rows(Dealing *spread, const Indices *indices)
{
    Proposer *proposer = spread->proposer;
    const Node *body = proposer->kernel->body, *call = body->children.count == 1 ? body->children.items[0] : NULL;
    const Node *worker = node_is(call, NODE_CALL) ? call->declaration : NULL;
    bool hands_on =
        worker && worker->body && !worker->is_host && worker->uses.count == 1 && is_exclusive(proposer, worker, 0);
    if (hands_on)
        EACH_OF (argument, call->arguments)
            hands_on &= node_is_pure(argument);
    dealing_find_parts(spread, hands_on ? worker->body : body, choose_for_lanes);
    EACH_OF (function, indices->functions)
        if (function != proposer->kernel && is_exclusive(proposer, function, 0) &&
            !is_for_one(proposer, function->body) && is_called_by_all(spread, function))
            dealing_find_parts(spread, function->body, choose_for_lanes);
}

static void splice_function(Dealing *spread, const Node *function, bool has_whole_warps, TextSwapList *rewrites)
{
    Proposer *proposer = spread->proposer;
    StringList taken = {0};
    RowLanes lanes = splice_lanes(spread, function, has_whole_warps);
    EACH (const StrideLoop, loop, spread->loops)
        if (node_function(loop->loop) == function) {
            splice_dealt(proposer, loop, lanes.lane, lanes.size, rewrites);
            splice_reductions(proposer, iterations_judge(proposer, loop->loop, loop->variable).reductions, loop, &lanes,
                              rewrites, &taken);
        }
    const Node *last = last_for_all(spread, function);
    bool must_wait = false;
    EACH_OF (part, spread->parts)
        if (last && part >= last->after && node_holds(last->parent, part))
            must_wait |= needs_barrier(spread, part, node_effects(proposer->scratch, part).stores, true);
        else if (node_function(part) == function && splice_part(spread, part, &lanes, *rewrites, &taken))
            rewrites_drop(rewrites, part);
    if (last && must_wait && spread->synced != last)
        splice_lines_after(proposer, last, barrier_of(proposer, &lanes));
    if (last)
        splice_lines_after(proposer, last, SAY("if (%s != 0)\n\treturn;", lanes.lane));
    EACH (const TextRange, range, function->file->skipped) // another build may store there
        proposer->is_spoiled |= (lanes.lane || function == proposer->kernel) && range->begin > function->range.begin &&
                                range->end < function->range.end;
    if (lanes.lane && function != proposer->kernel && function->file != proposer->tree->files.items[0])
        spread->edit.assumption =
            assumptions_join(proposer, spread->edit.assumption, SAY("No other file calls %s.", function->name));
}

// The stores whose memory another part reaches too, and so maybe another lane.
static NodeList shared_stores(const Dealing *spread)
{
    Arena *arena = spread->proposer->scratch;
    NodeList shared = {0};
    EACH_OF (part, spread->parts) {
        NodeList stores = node_effects(arena, part).stores;
        EACH_OF (other, stores.count ? spread->parts : (NodeList){0}) {
            Effects effects = node_effects(arena, other);
            bool repeats = other == part && node_loop(part) && node_is_loop(part);
            for (uint32_t i = 0; i < stores.count && (other != part || repeats); i++)
                if (!nodes_have(shared, stores.items[i]) && may_meet((NodeList){stores.items + i, 1, 1}, &effects))
                    PUSH(arena, shared, stores.items[i]);
        }
    }
    return shared;
}

// With __restrict__ the compiler takes the memory for one thread's alone, and moves its accesses across barriers.
static void splice_restricts_out(const Dealing *spread, const Indices *indices)
{
    Proposer *proposer = spread->proposer;
    NodeList stores = shared_stores(spread);
    EACH_OF (function, indices->functions)
        EACH_NODE (pointer, function) {
            if (!node_is_declaration(pointer) || pointer->type->kind != TYPE_POINTER || !pointer->type->is_restrict ||
                pointer->type->target->is_const)
                continue;
            bool is_shared = false;
            EACH_OF (store, stores) {
                NodeList arrays = access_arrays(proposer, store);
                is_shared |= pointer->parent != proposer->kernel || !arrays.count || nodes_have(arrays, pointer);
            }
            if (!is_shared)
                continue;
            Passage found = {0}, head = {pointer->file, {pointer->range.begin, pointer->name_at}};
            EACH_WORD (word, head)
                if (word_is(word, "*") || strcasestr(passage_text(proposer, word), "restrict"))
                    found = word;
            proposer->is_spoiled |= !found.file || word_is(found, "*") || !pointer->can_splice;
            if (!proposer->is_spoiled)
                splice_range(proposer, found.file,
                             (TextRange){found.range.begin, tree_skip_blanks(found.file, found.range.end)}, "");
        }
}

static bool offer_rows(const Indices *indices, uint32_t count, bool goes_inward)
{
    Proposer *proposer = indices->proposer;
    const uint32_t *block = proposer->facts->launch->block;
    bool widens_block = indices->cooperates || block[0] % count, is_fixed = launches_block(proposer, 0);
    bool is_launched_elsewhere = !kernel_launches(proposer).count;
    if (widens_block && (!(is_fixed || is_launched_elsewhere) ||
                         block[0] * block[1] * block[2] * count > LARGEST_BLOCK || proposer->kernel->has_launch_bounds))
        return false;
    const char *title = count == WARP ? "a warp for each row" : SAY("%u lanes for each row", count);
    Dealing outer = {proposer, .edit = {.kind = "warp-per-row", .title = title}, .lanes = count}, spread = outer;
    spread.goes_inward = goes_inward;
    find_rows(&spread, indices);
    if (goes_inward) {
        find_rows(&outer, indices);
        if (outer.parts.count == spread.parts.count)
            return false;
        spread.edit.title = SAY("%s, in the inner loops", title);
    }
    double share = 0;
    EACH (const StrideLoop, loop, spread.loops)
        share += node_share(proposer, loop->loop);
    if (share < LEAST_SHARE)
        return false;
    TextSwapList rewrites = rewrite_indices(indices, count, widens_block);
    EACH_OF (function, indices->functions)
        splice_function(&spread, function, (is_fixed || block[1] * block[2] == 1) && block[0] % WARP == 0, &rewrites);
    splice_rewrites(proposer, proposer->kernel->file, rewrites);
    splice_restricts_out(&spread, indices);
    if (!is_fixed && widens_block)
        spread.edit.assumption = assumptions_join(
            proposer, spread.edit.assumption, SAY("Every launch has blocks of this shape, %u threads wide.", block[0]));
    else if (!is_fixed)
        spread.edit.assumption =
            assumptions_join(proposer, spread.edit.assumption,
                             SAY("Every block is a multiple of %u threads wide.", block[0] % WARP ? count : WARP));
    if (indices->has_shared_array || indices->has_dynamic_shared)
        spread.edit.assumption =
            assumptions_join(proposer, spread.edit.assumption, "Only barriers order the accesses of shared memory.");
    spread.edit.place = node_place(spread.loops.items[0].loop);
    spread.edit.saving = has_few_threads(proposer) ? 0.6 : 0.2;
    LaunchChange wider = {.block = {block[0] * count}}, longer = {{{GRID_TIMES, .by = count}}, {0}};
    return offer_launch(proposer, widens_block ? &wider : &longer, dealing_edit(&spread, count));
}

void propose_rows(Proposer *proposer, const Finding *finding)
{
    (void)finding;
    static const uint32_t counts[] = {WARP, 8, 4, 2};
    Indices indices = indices_read(proposer);
    const Node *body = proposer->kernel->body;
    if (!launch_blocks(proposer) || indices.is_hidden || relies_on_warps(&indices) || !body->can_splice)
        return;
    for (size_t i = 0, offered = 0; i < COUNT_OF(counts) && offered < MOST_VARIANTS; i++) {
        bool has_outer = offer_rows(&indices, counts[i], false);
        offered += (offered < MOST_INNER && offer_rows(&indices, counts[i], true)) || has_outer;
    }
}
