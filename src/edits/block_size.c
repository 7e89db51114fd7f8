// Gives the block another size or shape, and the grid what then covers the same work.
#include "edits/launches.h"

enum { WARP = 32, MOST_THREADS = 1024 };

typedef struct Shape {
    uint32_t x, y, z; // the last is 0 to keep it
} Shape;

static const uint32_t *block_of(const Indices *indices)
{
    return indices->proposer->facts->launch->block;
}

static bool fits(const Proposer *proposer, Shape shape, bool moves_bounds)
{
    const Facts *facts = proposer->facts;
    Demand demand = facts->demand;
    demand.threads = shape.x * shape.y * (shape.z ? shape.z : facts->launch->block[2]);
    return demand.threads >= WARP && demand.threads <= MOST_THREADS && shape.x && shape.y &&
           (shape.x != facts->launch->block[0] || shape.y != facts->launch->block[1] ||
            (shape.z && shape.z != facts->launch->block[2])) &&
           (moves_bounds || !facts->bound_threads || demand.threads <= facts->bound_threads) &&
           occupancy_of(facts->arch, demand).blocks;
}

static Edit edit_for(Proposer *proposer, Shape shape)
{
    bool is_line = shape.y == 1 && proposer->facts->launch->block[1] == 1;
    return (Edit){.kind = "block-size",
                  .title = shape.z   ? SAY("blocks of %u by %u by %u threads", shape.x, shape.y, shape.z)
                           : is_line ? SAY("blocks of %u threads", shape.x)
                                     : SAY("blocks of %u by %u threads", shape.x, shape.y)};
}

// Makes the grid follow one axis of the block. False if that could add threads which nothing keeps out.
static bool follow(const Indices *indices, unsigned grid_axis, unsigned axis, uint32_t size, LaunchChange *change,
                   Edit *edit)
{
    Proposer *proposer = indices->proposer;
    if (size == block_of(indices)[axis])
        return true;
    const Node *bound, *guard = indices_guard(indices, grid_axis, axis, &bound);
    uint32_t old = launches_block(proposer, axis);
    bool reads_total = indices_read_size(indices, LEVEL_BLOCKS, grid_axis), strides_only;
    change->block[axis] = size;
    change->grid[grid_axis] = (AxisChange){GRID_FOLLOW, axis, .size = reads_total ? NULL : node_variable(bound)};
    if (old && old % size == 0)
        return true;
    StrideLoopList strides = indices_strides(indices, LEVEL_BLOCKS, grid_axis, &strides_only);
    if (strides_only)
        return strides_may_move(indices, strides, edit);
    bool is_guarded = guard && !reads_total;
    if (!is_guarded && (uint64_t)proposer->facts->launch->grid[grid_axis] * block_of(indices)[axis] % size == 0)
        return change->grid[grid_axis].must_divide = true;
    edit->assumption = assumptions_join(proposer, edit->assumption,
                                        guard ? assume_covered(proposer, grid_axis, axis, bound) : ASSUME_GUARDED);
    return is_guarded || (!reads_total && indices_may_guard(indices, grid_axis));
}

// blockIdx only ever stands in blockIdx * blockDim, so that no array has an entry for each block.
static bool is_only_in_products(const Indices *indices, unsigned grid_axis, unsigned axis, unsigned *count)
{
    Point point = point_at(0);
    bool is = true;
    *count = 0;
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function)
            if (node->kind == NODE_BLOCK_IDX && node->axis == grid_axis) {
                const Node *product = node->parent->kind == NODE_CAST ? node->parent->parent : node->parent;
                bool is_product = node_sample(product, &point) == point.block[grid_axis] * point.block_size[axis] ||
                                  (node_is_call(product, "__mul24 __umul24") &&
                                   node_sample(product->arguments.items[0], &point) *
                                           node_sample(product->arguments.items[1], &point) ==
                                       point.block[grid_axis] * point.block_size[axis]);
                *count += is_product;
                is &= is_product;
            }
    return is && *count;
}

static bool is_free(const Indices *indices, unsigned axis)
{
    return !indices->cooperates && indices_are_flat(indices, axis, axis);
}

// One with an entry for each thread would be too small for a larger block, unlike one for each warp.
static bool has_array_per_thread(const Indices *indices)
{
    EACH_OF (function, indices->functions)
        EACH_NODE (node, function)
            if (node_variable(node) && node->declaration->is_shared && node->type->kind != TYPE_INTEGER &&
                node->type->kind != TYPE_FLOAT && (node->type->count != WARP || node->type->target->kind == TYPE_ARRAY))
                return true;
    return false;
}

// Beyond its plain products with blockIdx, as when a thread takes elements that lie a block apart.
static bool asks_block_size(const Indices *indices, unsigned products)
{
    unsigned count = 0;
    EACH_NODE (node, indices->proposer->kernel)
        count += node->kind == NODE_BLOCK_DIM || node_is_call(node, "__mul24 __umul24");
    return count > products;
}

static bool may_suit(const Indices *indices, Shape shape, unsigned products)
{
    const uint32_t *block = block_of(indices);
    if (block[1] > 1 || shape.y > 1)
        return block[1] > 1 && !shape.z && !indices->is_hidden && !indices->has_dynamic_shared &&
               (shape.x * shape.y == block[0] * block[1] || !indices->cooperates);
    return (indices->cooperates || indices->is_hidden || asks_block_size(indices, products)) &&
           !indices->hides_blocks && block[0] % WARP == 0 && !indices_have_entry_per_block(indices) &&
           (shape.x < block[0] || !has_array_per_thread(indices));
}

// Threads that work alone may be grouped in any way. Those that work together may, if the kernel asks blockDim how.
static void offer_regrouped(const Indices *indices, Shape shape)
{
    Proposer *proposer = indices->proposer;
    const uint32_t *block = block_of(indices), sizes[] = {shape.x, shape.y, shape.z ? shape.z : block[2]};
    LaunchChange change = {0};
    Edit edit = edit_for(proposer, shape);
    for (unsigned axis = 0, products; axis < 3; axis++) {
        if (sizes[axis] != block[axis] && !is_free(indices, axis)) {
            if (!is_only_in_products(indices, axis, axis, &products) || !may_suit(indices, shape, products))
                return;
            edit.assumption =
                assumptions_join(proposer, edit.assumption, "The kernel is right for any size and shape of block.");
            edit.grade = indices->cooperates && block[1] == 1 ? GRADE_ROUNDING : edit.grade;
        }
        if (!follow(indices, axis, axis, sizes[axis], &change, &edit))
            return;
    }
    bool is_few = launch_blocks(proposer) < blocks_resident(proposer) / 4;
    edit.saving = is_few && shape.x * shape.y < block[0] * block[1] ? 0.1 : 0;
    if (fits(proposer, shape, false))
        offer_launch(proposer, &change, edit);
}

// The block's threads share out its work in loops, so more or fewer will do, in the same grid.
static void offer_restaffed(const Indices *indices, unsigned axis)
{
    Proposer *proposer = indices->proposer;
    const uint32_t *block = block_of(indices);
    bool are_all;
    unsigned products;
    StrideLoopList strides = indices_strides(indices, LEVEL_THREADS, axis, &are_all);
    is_only_in_products(indices, axis, axis, &products);
    Edit proven = {0};
    if (!strides.count || products || indices->is_hidden || (are_all && !strides_may_move(indices, strides, &proven)))
        return;
    if (!are_all || indices->cooperates)
        proven = (Edit){.assumption = "The kernel is right for any block of a power of two of threads.",
                        .grade = indices->has_barrier ? GRADE_ROUNDING : proven.grade};
    bool may_grow = !has_array_per_thread(indices);
    for (uint32_t size = 1; size <= MOST_THREADS; size *= 2) {
        Shape shape = {axis ? block[0] : size, axis ? size : block[1], 0};
        if (size * 4 < block[axis] || size > (may_grow ? 8 : 1) * block[axis] || !fits(proposer, shape, false) ||
            (!axis && size < WARP) || (!axis && block[1] > 1 && indices->cooperates))
            continue;
        Edit edit = edit_for(proposer, shape);
        edit.assumption = proven.assumption;
        edit.grade = proven.grade;
        LaunchChange change = {0};
        change.block[axis] = size;
        offer_launch(proposer, &change, edit);
    }
}

// A row that is shorter than the block is wide leaves lanes idle: the block gets as narrow as the row, and taller.
static void offer_narrowed(const Indices *indices)
{
    Proposer *proposer = indices->proposer;
    const uint32_t *block = block_of(indices);
    bool unused;
    StrideLoopList strides = indices_strides(indices, LEVEL_THREADS, 0, &unused);
    int64_t longest = 0;
    EACH (const StrideLoop, stride, strides) {
        const Node *bound = stride->bound, *parameter = node_variable(bound);
        bool is_given = parameter_index(parameter) >= 0 && parameter_value(proposer, parameter)->is_known;
        longest = MAX(longest, is_given                    ? parameter_value(proposer, parameter)->value
                               : bound && bound->has_value ? bound->value
                                                           : INT32_MAX);
    }
    uint32_t width = 1;
    while (width < longest && width < block[0])
        width *= 2;
    for (unsigned grid_axis = 0; grid_axis < 2 && longest > 0 && width < block[0]; grid_axis++)
        for (uint32_t x = width; x && x * 4 >= width && indices_are_flat(indices, grid_axis, 1); x /= 2) {
            Shape shape = {x, block[0] * block[1] / x, 0};
            LaunchChange change = {.block = {x}};
            Edit edit = edit_for(proposer, shape);
            edit.assumption = "The kernel is right for a block of any width that is a power of two.";
            edit.grade = indices->cooperates ? GRADE_ROUNDING : GRADE_SAFE;
            edit.saving = 1 - (double)width / MIN(block[0], MAX(width, WARP));
            if (!indices->has_shared_array && !indices->has_dynamic_shared && fits(proposer, shape, false) &&
                follow(indices, grid_axis, 1, shape.y, &change, &edit))
                offer_launch(proposer, &change, edit);
        }
}

// A constant that sizes both the block and the kernel's tiles.
static void offer_retiled(const Indices *indices, Shape shape)
{
    Proposer *proposer = indices->proposer;
    const uint32_t *block = block_of(indices);
    LaunchChange change = {{{.how = GRID_FOLLOW}}, .block = {shape.x}};
    if (shape.y != block[1]) {
        change.block[1] = shape.y;
        change.grid[1] = (AxisChange){GRID_FOLLOW, .by = 1};
    }
    Edit edit = edit_for(proposer, shape);
    edit.assumption =
        "The kernel, and the sizes that it is given, suit the new value of its constant as they did the old.";
    edit.grade = indices->cooperates ? GRADE_ROUNDING : GRADE_SAFE;
    bool takes = launches_take_changes(proposer), has_rivals = have_rivals(proposer, kernel_launches(proposer));
    edit.launch = fits(proposer, shape, true) && !has_rivals ? splice_block_constants(proposer, &change, true) : NULL;
    bool is_spliced = edit.launch, moves_grid = is_spliced && strstr(edit.launch, "grid.");
    if (!is_spliced && fits(proposer, shape, true) && takes) {
        is_spliced = splice_own_constants(proposer, &change);
        moves_grid = change.grid[0].how || change.grid[1].how;
    }
    if (is_spliced && (!moves_grid || !indices_have_entry_per_block(indices)))
        offer_launch(proposer, &change, edit);
    discard(proposer);
}

void propose_block_size(Proposer *proposer, const Finding *finding)
{
    static const Shape lines[] = {{128, 1, 0}, {256, 1, 0}, {512, 1, 0}, {1024, 1, 0}, {64, 1, 0}};
    static const Shape planes[] = {{32, 8, 0}, {32, 4, 0}, {64, 4, 0}, {32, 16, 0}, {128, 2, 0}, {256, 1, 0}};
    static const Shape boxes[] = {{32, 8, 1}, {32, 4, 2}, {32, 2, 4}, {64, 4, 1}, {128, 1, 1}, {16, 4, 4}};
    (void)finding;
    if (!launch_blocks(proposer))
        return;
    Indices indices = indices_read(proposer);
    const uint32_t *block = block_of(&indices);
    bool is_plane = block[1] > 1 || (proposer->facts->launch->grid[1] > 1 && is_free(&indices, 1));
    offer_reindexed(&indices);
    offer_narrowed(&indices);
    for (size_t i = 0; i < (is_plane ? COUNT_OF(planes) : COUNT_OF(lines)); i++)
        offer_regrouped(&indices, is_plane ? planes[i] : lines[i]);
    for (size_t i = 0; i < COUNT_OF(boxes) && block[2] > 1; i++)
        offer_regrouped(&indices, boxes[i]);
    if (!is_plane && launch_blocks(proposer) < blocks_resident(proposer) / 4)
        offer_regrouped(&indices, (Shape){WARP, 1, 0});
    offer_restaffed(&indices, 0);
    offer_restaffed(&indices, 1);
    bool is_square = block[1] == block[0];
    offer_retiled(&indices, (Shape){block[0] * 2, block[1] * (is_square ? 2 : 1), 0});
    if (block[1] == 1 && block[0] * 4 < WARP)
        offer_retiled(&indices, (Shape){WARP, 1, 0});
    else if (block[0] * block[1] <= 2 * WARP || launch_blocks(proposer) < blocks_resident(proposer) / 4)
        offer_retiled(&indices, (Shape){block[0] * 4, block[1] * (is_square ? 4 : 1), 0});
    offer_retiled(&indices, (Shape){block[0] / 2, block[1] / (is_square ? 2 : 1), 0});
}
