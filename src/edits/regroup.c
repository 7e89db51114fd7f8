// Deals the same threads out to other blocks, by changing what the kernel takes for its indices.
#include <ctype.h>

#include "edits/coarsen.h"
#include "model/gpu.h"

enum { WARP = 32, MOST_BLOCK_Z = 64, MOST_BLOCKS_Y = 65535, USUAL_BLOCK = 256, STATIC_SHARED_BYTES = 48 * 1024 };

static const Launch *launch_of(const Indices *indices)
{
    return indices->proposer->facts->launch;
}

static uint32_t threads_of(const Indices *indices)
{
    const uint32_t *block = launch_of(indices)->block;
    return block[0] * block[1] * block[2];
}

// Other kernels may call the same functions, so only the kernel's own text may name the axis.
static bool only_kernel_reads(const Indices *indices, NodeKind index, NodeKind size, unsigned axis)
{
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function)
            if ((node->kind == index || node->kind == size) && node->axis == axis &&
                !node_holds(indices->proposer->kernel, node))
                return false;
    return true;
}

static bool reads(const Indices *indices, NodeKind kind, unsigned axis)
{
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function)
            if (node->kind == kind && node->axis == axis)
                return true;
    return false;
}

static void splice_builtins(Proposer *proposer, NodeKind kind, unsigned axis, const char *text)
{
    EACH_NODE (node, proposer->kernel->body) {
        if (node->kind != kind || node->axis != axis)
            continue;
        NodeKind around = node->parent->kind;
        bool binds = around == NODE_CAST || around == NODE_UNARY || node->is_in_argument ||
                     (around == NODE_BINARY && node->parent->op != OPERATOR_ADD);
        bool is_bare = !strchr(text, ' ') || !binds || (node->outer.begin < node->range.begin && !node->is_in_argument);
        splice_over(proposer, node, is_bare ? text : SAY("(%s)", text));
    }
}

// The kernel's parameter, or the number, that every launch takes for an axis of its grid. Or NULL.
static const char *grid_as_known(Proposer *proposer, unsigned axis)
{
    NodeList launches = kernel_launches(proposer);
    uint32_t size = proposer->facts->launch->grid[axis];
    EACH_OF (parameter, proposer->kernel->arguments) {
        bool is = launches.count && parameter_index(parameter) >= 0 && parameter->type->kind == TYPE_INTEGER &&
                  parameter->type->size >= 4 && *parameter->name;
        EACH_NODE (node, proposer->kernel->body)
            is &= node->kind != NODE_VARIABLE || strcmp(node->name, parameter->name) != 0;
        EACH_OF (launch, launches)
            for (uint64_t seed = 0; is && seed < HOST_SEEDS; seed++) {
                Point point = point_at(seed);
                point.launch = launch;
                uint32_t index = (uint32_t)parameter_index(parameter);
                is = index < launch->arguments.count &&
                     node_sample(launch->arguments.items[index], &point) == dim_sample(launch->grid, axis, &point);
            }
        if (is)
            return parameter->name;
    }
    EACH_OF (launch, launches)
        if (dim_constant(launch, launch->grid, axis) != size)
            return NULL;
    return launches.count ? SAY("%u", size) : NULL;
}

// What keeps out the blocks that are added when the grid is rounded up to a multiple.
typedef struct Tail {
    const char *count; // of the former blocks, if the kernel is to test for that
    const char *assumption;
    bool must_divide; // nothing does
    bool is_passed;   // the count is a new parameter
} Tail;

// The name for a new last parameter. NULL if it has one already, or if some other text would have to follow.
static const char *count_parameter(Proposer *proposer, unsigned axis)
{
    const Node *kernel = proposer->kernel, *last = kernel->arguments.count ? LAST(kernel->arguments) : NULL;
    if (!last || last->init || last->is_from_macro || starts_with(last->name, "num_blocks_") ||
        kernel->file->text.data[tree_skip_blanks(kernel->file, last->range.end)] != ')' ||
        strstr(node_text(proposer->scratch, last), "...") || declarations_of(proposer, kernel).count > 1 ||
        tree_functions_named(proposer->scratch, proposer->tree, kernel->name).count > 1)
        return NULL;
    return tree_fresh_name(proposer->scratch, kernel->body->children.items[0], SAY("num_blocks_%c", 'x' + axis), NULL);
}

static void splice_count_parameter(Proposer *proposer, Tail tail)
{
    if (!tail.is_passed)
        return;
    const Node *last = LAST(proposer->kernel->arguments);
    splice_range(proposer, last->file, (TextRange){last->range.end, last->range.end}, SAY(", unsigned %s", tail.count));
}

static bool read_tail(const Indices *indices, unsigned axis, uint32_t by, Tail *tail)
{
    Proposer *proposer = indices->proposer;
    const char *count = grid_as_known(proposer, axis);
    bool divides = launch_of(indices)->grid[axis] % by == 0, reads_grid = reads(indices, NODE_GRID_DIM, axis);
    const Node *bound, *guard = reads_grid ? NULL : indices_guard(indices, axis, axis, &bound);
    *tail = (Tail){.assumption = guard ? assume_covered(proposer, axis, axis, bound) : NULL};
    if (guard && !tail->assumption)
        return true;
    bool is_number = count && isdigit((unsigned char)*count);
    if (count && (divides || !is_number))
        *tail = (Tail){.count = is_number ? NULL : count};
    else if (!guard && !divides && !reads_grid && indices_may_guard(indices, axis))
        tail->assumption = ASSUME_GUARDED;
    else if (!guard && count)
        *tail = (Tail){count, .assumption = SAY("The grid stays at %s blocks along %c.", count, 'x' + axis)};
    else if (!guard && !divides && (count = count_parameter(proposer, axis)))
        *tail = (Tail){count, .is_passed = true};
    else
        tail->must_divide = !guard;
    return divides || !tail->must_divide;
}

static const char *former_grid(Proposer *proposer, Tail tail, unsigned axis, const char *factor)
{
    return tail.is_passed ? tail.count
           : tail.count   ? SAY("(unsigned)%s", tail.count)
                          : SAY("(gridDim.%c * %s)", 'x' + axis, factor);
}

static bool is_thread_bound(const Node *jump)
{
    Point point = point_at(0), other = point;
    for (unsigned axis = 0; axis < 3; axis++)
        other.thread[axis]++;
    for (const Node *around = jump->parent; around; around = around->parent)
        if (around->condition && node_sample(around->condition, &point) != node_sample(around->condition, &other))
            return true;
    return false;
}

// A thread that has ended is not waited for, but one that has gone on to the next block is.
static bool returns_may_go_on(const Indices *indices, Edit *edit)
{
    Proposer *proposer = indices->proposer;
    bool has_return = false, some_leave = false;
    EACH_OF (statement, proposer->kernel->body->children) {
        EACH_NODE (node, statement)
            if (node->kind == NODE_RETURN && !node_above(node, NODE_LAMBDA)) {
                has_return = true;
                some_leave |= is_thread_bound(node);
            }
        if (!has_return || !node_effects(proposer->scratch, statement).synchronises)
            continue;
        if (some_leave && indices->has_barrier)
            return false;
        edit->assumption = "Threads that wait for each other return together.";
    }
    return true;
}

static bool uses_shared(const Indices *indices)
{
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function)
            if ((node_variable(node) && node->declaration->is_shared) || node_is_opaque_asm(node))
                return true;
    return indices->has_barrier;
}

// A lambda gives each round fresh parameters, and ends it from any depth.
static const char *lambda_for(const Node *kernel)
{
    EACH_OF (parameter, kernel->arguments)
        if (variable_changes(parameter))
            return "[=]() mutable";
    EACH_NODE (node, kernel->body)
        if (node->kind == NODE_RETURN && !node_above(node, NODE_LAMBDA) &&
            (node_loop(node) || node->operand || !node->can_splice || node->is_from_macro || node->is_in_argument))
            return "[&]";
    EACH (const TextRange, range, kernel->file->skipped)
        if (range->begin > kernel->range.begin && range->end < kernel->range.end &&
            node_find_word(kernel, *range, "return").end)
            return "[&]";
    return NULL;
}

static void splice_block_loop(const Indices *indices, unsigned axis, uint32_t by, Tail tail)
{
    Proposer *proposer = indices->proposer;
    const Node *body = proposer->kernel->body, *first = body->children.items[0];
    const char *part = tree_fresh_name(proposer->scratch, first, "part", NULL);
    const char *block = tree_fresh_name(proposer->scratch, first, SAY("block_%c", 'x' + axis), NULL);
    const char *lambda = lambda_for(proposer->kernel), *text = (const char *)body->file->text.data;
    NodeSwapList swaps = {0};
    EACH_NODE (node, body) {
        bool is_read = (node->kind == NODE_BLOCK_IDX || node->kind == NODE_GRID_DIM) && node->axis == axis;
        proposer->is_spoiled |= is_read && node_above(node, NODE_LAMBDA); // which may capture nothing
        if (is_read)
            PUSH(proposer->scratch, swaps,
                 (NodeSwap){node,
                            node->kind == NODE_BLOCK_IDX ? block : former_grid(proposer, tail, axis, SAY("%u", by))});
        else if (node->kind == NODE_RETURN && !lambda && !node_above(node, NODE_LAMBDA))
            PUSH(proposer->scratch, swaps, (NodeSwap){node, "continue"});
    }
    TextRange range = {body->inside.begin + (uint32_t)strspn(text + body->inside.begin, " \t\r\n"), body->inside.end};
    while (strchr(" \t\r\n", text[range.end - 1]))
        range.end--;
    const char *work = swapped_lines(proposer, first, range, swaps, lambda ? 2 : 1);
    if (range.begin < statement_range(first).begin)
        splice_range(proposer, body->file, (TextRange){range.begin, statement_range(first).begin}, "");
    splice_through(proposer, first, range.end,
                   SAY("for (int %s = 0; %s < %u; %s++) {\n\tconst unsigned %s = blockIdx.%c * %u + %s;\n%s%s%s\n}",
                       part, part, by, part, block, 'x' + axis, by, part,
                       tail.count ? SAY("\tif (%s >= %s)\n\t\tbreak;\n", block, tail.count) : "",
                       uses_shared(indices) ? SAY("\tif (%s > 0)\n\t\t__syncthreads();\n", part) : "",
                       lambda ? SAY("\t%s {\n%s\n\t}();", lambda, work) : work));
}

// It has a loop over blocks already: a grid-stride one, or one of these.
static bool loops_over_blocks(const Indices *indices, unsigned axis)
{
    const Node *body = indices->proposer->kernel->body, *loop = body->children.items[0];
    bool are_all;
    indices_strides(indices, LEVEL_BLOCKS, axis, &are_all);
    const Node *first = loop->kind == NODE_FOR && loop->body->children.count ? loop->body->children.items[0] : NULL;
    return are_all || (node_is(first, NODE_DECLARATIONS) && starts_with(first[1].name, "block_"));
}

static bool offer_looped(const Indices *indices, unsigned axis, uint32_t by)
{
    Proposer *proposer = indices->proposer;
    Edit edit = {.kind = "block-loop",
                 .title = SAY("a block does the work of %u along %c, in a loop", by, 'x' + axis),
                 .place = node_place(proposer->kernel),
                 .then = by > 2 ? "register-atomics shared-atomics" : NULL};
    uint32_t blocks = launch_of(indices)->grid[axis];
    Tail tail;
    if (blocks < (blocks % by ? 4 * by : by) || launch_blocks(proposer) < by * blocks_resident(proposer) ||
        loops_over_blocks(indices, axis) || !read_tail(indices, axis, by, &tail) || !returns_may_go_on(indices, &edit))
        return false;
    if (tail.must_divide)
        tail.assumption =
            SAY("Every grid is a multiple of %u blocks along %c, or further blocks would do nothing.", by, 'x' + axis);
    edit.assumption = assumptions_join(proposer, edit.assumption, tail.assumption);
    if (indices_may_wait(indices))
        edit.assumption = assumptions_join(proposer, edit.assumption, "No block waits for a later one.");
    edit.moves_accesses = indices->cooperates;
    splice_block_loop(indices, axis, by, tail);
    splice_count_parameter(proposer, tail);
    LaunchChange change = {0};
    change.grid[axis] = (AxisChange){GRID_OVER, .by = by, .is_passed = tail.is_passed};
    return offer_launch(proposer, &change, edit);
}

// The first axis of the block that is one thread long and unread. Warps that work together must stay whole. 3 if none.
static unsigned free_thread_axis(const Indices *indices)
{
    unsigned axis = 0;
    for (uint32_t below = 1; axis < 3; below *= launch_of(indices)->block[axis++])
        if (launch_of(indices)->block[axis] == 1 && !reads(indices, NODE_THREAD_IDX, axis) &&
            !reads(indices, NODE_BLOCK_DIM, axis) && (!indices->cooperates || below % WARP == 0))
            break;
    return axis;
}

// z if that is free, so that each former block's threads stay neighbours. 3 if not.
static unsigned last_thread_axis(const Indices *indices)
{
    return launch_of(indices)->block[2] == 1 && indices_ignore(indices, LEVEL_THREADS, 2) ? 2 : 3;
}

// Blocks that lie side by side in a warp must pass their barriers in step, so no test around one may tell them apart.
static bool is_passed_by_all_blocks(Proposer *proposer, const Node *barrier)
{
    Point point = point_at(0), other = point;
    for (unsigned axis = 0; axis < 3; axis++)
        other.block[axis]++;
    for (const Node *around = barrier->parent; around != proposer->kernel; around = around->parent)
        EACH_OF (part, around->children) {
            if (part != around->init && part != around->condition && part != around->step)
                continue;
            EACH_NODE (node, part)
                if (node_is_expression(node) && (node_sample(node, &point) != node_sample(node, &other) ||
                                                 node_effects(proposer->scratch, node_resolve(node)).loads.count))
                    return false;
        }
    return true;
}

// Its threads work together only through __syncthreads and shared variables of a fixed size, all in its own text.
static bool can_copy_shared(const Indices *indices)
{
    Proposer *proposer = indices->proposer;
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function) {
            const Node *variable = node_variable(node);
            if (variable && variable->is_shared &&
                (variable->is_extern || !node_holds(proposer->kernel, variable) ||
                 strstr(node_text(proposer->scratch, variable->parent), "align")))
                return false;
            bool is_library_call = node->kind == NODE_CALL && !(node->declaration && node->declaration->file);
            if (node_is_call(node, "__syncthreads")
                    ? function != proposer->kernel || !is_passed_by_all_blocks(proposer, node)
                    : node_is_opaque_asm(node) || node->type->is_volatile ||
                          (is_library_call && node_effects(proposer->scratch, node).synchronises))
                return false;
        }
    return !node_has_directive(proposer->kernel->body);
}

// Each former block gets its own copy of every shared variable.
static void splice_shared_copies(Proposer *proposer, unsigned along, uint32_t by)
{
    EACH_NODE (variable, proposer->kernel->body) {
        if (variable->kind != NODE_VARIABLE || !variable->is_shared)
            continue;
        TextRange name = node_find_word(variable, variable->range, variable->name);
        proposer->is_spoiled |= !name.end || variable->is_from_macro;
        splice_range(proposer, variable->file, (TextRange){name.end, name.end}, SAY("[%u]", by));
        EACH_OF (use, variable->uses) {
            proposer->is_spoiled |= use->is_from_macro;
            splice_over(proposer, use, SAY("%s[threadIdx.%c]", variable->name, 'x' + along));
        }
    }
}

// Small blocks lie side by side in a larger one. With shared memory that pays only if they fill no warp.
static bool offer_stacked(const Indices *indices, unsigned axis, uint32_t threads)
{
    Proposer *proposer = indices->proposer;
    bool copies = uses_shared(indices);
    unsigned along = copies ? last_thread_axis(indices) : free_thread_axis(indices);
    uint32_t by = MIN(threads / threads_of(indices), along == 2 ? MOST_BLOCK_Z : threads);
    while (by * proposer->facts->demand.shared_bytes > STATIC_SHARED_BYTES)
        by /= 2;
    Tail tail;
    if (along == 3 || by < 2 || launch_of(indices)->grid[axis] < by || indices->is_hidden ||
        (copies && (threads_of(indices) >= WARP || !can_copy_shared(indices))) ||
        (!indices->cooperates && indices_are_flat(indices, axis, axis)) ||
        (proposer->facts->bound_threads && proposer->facts->bound_threads < threads) ||
        !read_tail(indices, axis, by, &tail))
        return false;
    const char *index = SAY("blockIdx.%c * blockDim.%c + threadIdx.%c", 'x' + axis, 'x' + along, 'x' + along);
    if (tail.count)
        splice_lines_before(proposer, proposer->kernel->body->children.items[0],
                            SAY("if (%s >= %s)\n\treturn;", index, tail.count));
    proposer->is_spoiled |= tail.count && node_has_directive(proposer->kernel->body);
    splice_builtins(proposer, NODE_BLOCK_IDX, axis, index);
    splice_builtins(proposer, NODE_GRID_DIM, axis, former_grid(proposer, tail, axis, SAY("blockDim.%c", 'x' + along)));
    if (!launches_block(proposer, along) || indices->cooperates)
        tail.assumption = assumptions_join(proposer, tail.assumption, "Every launch has blocks of this one's shape.");
    if (copies) {
        splice_shared_copies(proposer, along, by);
        tail.assumption =
            assumptions_join(proposer, tail.assumption,
                             "All blocks pass the same barriers, and only those order their shared accesses.");
    }
    splice_count_parameter(proposer, tail);
    LaunchChange change = {0};
    change.block[along] = by;
    change.grid[axis] =
        (AxisChange){GRID_FOLLOW, .by = along, .must_divide = tail.must_divide, .is_passed = tail.is_passed};
    return offer_launch(proposer, &change,
                        (Edit){.kind = "stack-blocks",
                               .title = SAY("%u blocks along %c side by side in one", by, 'x' + axis),
                               .place = node_place(proposer->kernel),
                               .assumption = tail.assumption,
                               .moves_accesses = copies,
                               .saving = threads_of(indices) < WARP ? 0.7 : 0});
}

// Too few blocks for the SMs: each becomes several, along an axis of the grid that is free.
static void offer_split(const Indices *indices)
{
    Proposer *proposer = indices->proposer;
    const Launch *launch = launch_of(indices);
    unsigned axis = 0;
    while (axis < 3 &&
           (launch->grid[axis] > 1 || reads(indices, NODE_BLOCK_IDX, axis) || reads(indices, NODE_GRID_DIM, axis)))
        axis++;
    if (axis == 3 || indices->cooperates || indices->is_hidden || launch->block[0] % WARP || launch->block[0] == WARP ||
        launch_blocks(proposer) >= proposer->facts->gpu->sms || !reads(indices, NODE_THREAD_IDX, 0) ||
        indices_are_flat(indices, 0, 0) || !only_kernel_reads(indices, NODE_THREAD_IDX, NODE_BLOCK_DIM, 0))
        return;
    splice_builtins(proposer, NODE_THREAD_IDX, 0, SAY("blockIdx.%c * blockDim.x + threadIdx.x", 'x' + axis));
    splice_builtins(proposer, NODE_BLOCK_DIM, 0, SAY("gridDim.%c * blockDim.x", 'x' + axis));
    bool is_seen = launches_block(proposer, 0);
    EACH_OF (other, kernel_launches(proposer))
        is_seen &= dim_constant(other, other->grid, axis) == 1;
    LaunchChange change = {.block = {WARP}};
    change.grid[axis] = (AxisChange){GRID_FOLLOW, .by = 0};
    offer_launch(
        proposer, &change,
        (Edit){.kind = "split-blocks",
               .title = "a block for each warp",
               .place = node_place(proposer->kernel),
               .assumption =
                   is_seen ? NULL : SAY("Every launch has whole warps along x, and one block along %c.", 'x' + axis),
               .then = "grid-size"});
}

// Some access goes to neighbouring elements along this axis of the block, but not along x.
static bool coalesces_along(const Indices *indices, unsigned axis)
{
    enum { NEAR = 4 };
    Effects effects = node_effects(indices->proposer->scratch, indices->proposer->kernel);
    Point point = point_at(0), next_x = point, next = point;
    next_x.thread[0]++;
    next.thread[axis]++;
    for (int stores = 0; stores < 2; stores++)
        EACH_OF (place, stores ? effects.stores : effects.loads) {
            uint64_t address = place_sample(place, &point);
            if (place_sample(place, &next) - address - 1 < NEAR &&
                place_sample(place, &next_x) - address + NEAR > 2 * NEAR && !place_is_shared(place))
                return true;
        }
    return false;
}

static void offer_swapped(const Indices *indices, unsigned axis)
{
    static const NodeKind kinds[] = {NODE_THREAD_IDX, NODE_BLOCK_IDX, NODE_BLOCK_DIM, NODE_GRID_DIM};
    static const char *const names[] = {"threadIdx", "blockIdx", "blockDim", "gridDim"};
    Proposer *proposer = indices->proposer;
    const Launch *launch = launch_of(indices);
    if (indices->is_hidden || launch->grid[0] > MOST_BLOCKS_Y || (axis == 2 && launch->block[0] > MOST_BLOCK_Z) ||
        !coalesces_along(indices, axis))
        return;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        proposer->is_spoiled |=
            !only_kernel_reads(indices, kinds[i], kinds[i], 0) || !only_kernel_reads(indices, kinds[i], kinds[i], axis);
        splice_builtins(proposer, kinds[i], 0, SAY("%s.%c", names[i], 'x' + axis));
        splice_builtins(proposer, kinds[i], axis, SAY("%s.x", names[i]));
    }
    const char *fits =
        SAY("The launch stays within the limits along %c, such as %d blocks.", 'x' + axis, MOST_BLOCKS_Y);
    const char *warps = indices->cooperates ? "It does not matter which threads share a warp." : NULL;
    LaunchChange change = {.grid = {{GRID_SWAP, .by = axis}}};
    change.grid[axis].how = GRID_SWAP;
    offer_launch(proposer, &change,
                 (Edit){.kind = "swap-axes",
                        .title = SAY("swap the axes x and %c", 'x' + axis),
                        .place = node_place(proposer->kernel),
                        .assumption = assumptions_join(proposer, fits, warps),
                        .saving = 0.4,
                        .then = "block-size"});
}

// merge-blocks does better where it applies, but it hides the atomics in unrolled code.
static bool wants_loop(const Indices *indices, uint32_t by)
{
    bool is_merged = false;
    EACH (const Edit, edit, indices->proposer->edits)
        is_merged |= !strcmp(edit->kind, "merge-blocks");
    return indices_have_atomics(indices) ? by > 2 || !is_merged : by <= 4 && !is_merged;
}

void offer_reindexed(const Indices *indices)
{
    static const uint32_t factors[] = {4, 2, 16};
    Proposer *proposer = indices->proposer;
    const Node *body = proposer->kernel->body;
    if (!body || !body->can_splice || !body->children.count || !launches_are_editable(proposer))
        return;
    offer_swapped(indices, 1);
    offer_swapped(indices, 2);
    offer_split(indices);
    bool is_open[3], is_few = launch_blocks(proposer) * threads_of(indices) < USUAL_BLOCK * proposer->facts->gpu->sms;
    for (unsigned axis = 0; axis < 3; axis++)
        is_open[axis] = !indices->hides_blocks && only_kernel_reads(indices, NODE_BLOCK_IDX, NODE_GRID_DIM, axis);
    for (unsigned axis = 0; axis < 3; axis++)
        if (is_open[axis] && offer_stacked(indices, axis, is_few ? WARP : USUAL_BLOCK))
            break;
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        for (unsigned axis = 0; axis < 3 && wants_loop(indices, factors[i]); axis++)
            if (is_open[axis] && offer_looped(indices, axis, factors[i]))
                break;
}
