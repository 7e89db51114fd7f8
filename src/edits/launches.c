// Rewrites `<<<grid, block>>>`, or the declarations that only it uses.
#include "edits/launches.h"

#include "edits/passages.h"
#include "model/gpu.h"

enum { MOST_BLOCKS_Y = 65535 };

static const char HELPER[] = "// As many blocks as are wanted, but at most `per_sm` for each SM of the GPU.\n"
                             "static inline unsigned %s(unsigned per_sm, size_t wanted = ~(size_t)0) {\n"
                             "\tint device = 0, sms = 1;\n"
                             "\tcudaGetDevice(&device);\n"
                             "\tcudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device);\n"
                             "\treturn wanted < per_sm * sms ? (unsigned)wanted : per_sm * sms;\n"
                             "}";

typedef struct HostEdit {
    Proposer *proposer;
    const LaunchChange *change;
    NodeList launches;
    const Node *launch; // the one at hand
    const char *helper; // its name, once it is needed
    StringList taken;
    bool in_declarations, in_macros;
} HostEdit;

// Its name is used for nothing else but to ask about it. A launch that #if skips still suits a kernel that stays.
static bool are_all_launches(const Proposer *proposer, NodeList launches, bool kernel_stays)
{
    const char *name = proposer->kernel->name;
    EACH_NODE (node, proposer->tree->root) {
        if (node->body && node->has_error && node_find_word(node, node->range, name).end)
            return false;
        bool is_use = node->kind == NODE_NAME &&
                      (node->declaration ? node->declaration == proposer->kernel : !strcmp(node->name, name));
        const Node *call = is_use ? node_above(node, NODE_CALL) : NULL;
        if (is_use && !nodes_have(launches, node->parent) &&
            !(call && (starts_with(call->name, "cudaFunc") || starts_with(call->name, "cudaOccupancy"))))
            return false;
    }
    EACH_OF (launch, launches)
        if (!node_function(launch) || node_function(launch)->is_global || node_function(launch)->is_device)
            return false;
    return launches.count && (kernel_stays || !tree_skips_name(proposer->tree, name));
}

bool launches_are_editable(const Proposer *proposer)
{
    NodeList launches = kernel_launches(proposer);
    return are_all_launches(proposer, launches, false) && !have_rivals(proposer, launches);
}

bool launches_take_changes(const Proposer *proposer)
{
    return are_all_launches(proposer, kernel_launches(proposer), false);
}

uint64_t launch_blocks(const Proposer *proposer)
{
    const Launch *launch = proposer->facts->launch;
    return launch->block[0] ? (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2] : 0;
}

uint64_t blocks_resident(const Proposer *proposer)
{
    return (uint64_t)MAX(proposer->facts->occupancy.blocks, 1) * proposer->facts->gpu->sms;
}

static Point host_point(const Node *launch, uint64_t seed)
{
    Point point = point_at(seed);
    point.launch = launch;
    return point;
}

const char *assume_covered(Proposer *proposer, unsigned grid_axis, unsigned axis, const Node *bound)
{
    NodeList launches = kernel_launches(proposer);
    bool is_seen = bound && launches.count;
    EACH_OF (launch, launches)
        for (uint64_t seed = 0; is_seen && seed < HOST_SEEDS; seed++) {
            Point point = host_point(launch, seed);
            uint64_t block = dim_sample(launch->block, axis, &point), size = node_sample(bound, &point);
            uint64_t threads = dim_sample(launch->grid, grid_axis, &point) * block;
            is_seen = threads >= size && threads - size <= block;
        }
    return is_seen ? NULL : SAY("Each launch has a thread for every index that passes the kernel's test of bounds.");
}

const char *assume_multiple(Proposer *proposer, uint32_t blocks)
{
    NodeList launches = kernel_launches(proposer);
    bool is_seen = launches.count;
    EACH_OF (launch, launches)
        is_seen &= dim_constant(launch, launch->grid, 0) && dim_constant(launch, launch->grid, 0) % blocks == 0;
    return is_seen ? NULL
                   : SAY("Every grid is a multiple of %u blocks wide, since the kernel tests no bounds.", blocks);
}

static bool feeds_only_launches(const HostEdit *rewrite, const Node *variable, bool is_grid)
{
    EACH_OF (use, variable->uses)
        if (!nodes_have(rewrite->launches, use->parent) || use != (is_grid ? use->parent->grid : use->parent->block))
            return false;
    return variable->is_local && !variable->is_static && !tree_skips_name(rewrite->proposer->tree, variable->name);
}

// Where the dimension is spelled out: at the launch, or in the declaration of its variable.
static const Node *home_of(const HostEdit *rewrite, const Node *dim, bool is_grid)
{
    const Node *variable = node_variable(dim);
    bool moves = rewrite->in_declarations && variable && variable->type->size != 1 && variable->type->size != 2 &&
                 variable->init && variable_definition(variable) && feeds_only_launches(rewrite, variable, is_grid);
    return moves ? variable->init : dim;
}

static bool is_spelled_out(const Node *dim)
{
    return dim_axes(dim).count;
}

// The node that gives one axis its value, or NULL.
static const Node *axis_node(const Node *dim, unsigned axis)
{
    if (is_spelled_out(dim))
        return axis < dim_axes(dim).count ? dim_axes(dim).items[axis] : NULL;
    return (dim_is_number(dim) || dim->type->kind == TYPE_FLOAT) && !axis ? dim : NULL;
}

// The macro that has this launch in its body, and no other, wherever it is used.
static const Node *macro_of(const HostEdit *rewrite)
{
    const Proposer *proposer = rewrite->proposer;
    const Node *launch = rewrite->launch;
    const Node *macro =
        rewrite->in_macros && launch->is_from_macro ? word_macro(word_at(launch->file, launch->range.begin)) : NULL;
    const char *body = macro ? range_text(proposer->scratch, macro->file, macro->inside) : "",
               *open = strstr(body, "<<<");
    if (!macro || !open || strstr(open + 1, "<<<") || tree_skips_name(proposer->tree, macro->name))
        return NULL;
    EACH_OF (other, proposer->tree->macros)
        if (range_find_word(other->file, other->inside, macro->name).end)
            return NULL;
    EACH_OF (use, macro->uses) {
        uint32_t all = 0, own = 0;
        EACH_OF (other, proposer->tree->launches) {
            bool is_here = other->file == use->file && other->range.begin == use->range.begin;
            all += is_here;
            own += is_here && nodes_have(rewrite->launches, other);
        }
        if (all != 1 || own != 1)
            return NULL;
    }
    return macro;
}

// Where the macro spells out the launch's grid or block. Empty if a comma may belong to a template's arguments.
static TextRange macro_part(const HostEdit *rewrite, const Node *macro, const Node *dim)
{
    const TreeFile *file = macro->file;
    const char *text = (const char *)file->text.data;
    uint32_t at = (uint32_t)(strstr(text + macro->inside.begin, "<<<") - text) + 2;
    TextRange part = {0};
    for (int left = dim == rewrite->launch->grid ? 1 : 2; left > 0; left--) {
        if (text[at] != ',' && part.end)
            return (TextRange){0};
        part.begin = part.end = at = at + 1 + (uint32_t)strspn(text + at + 1, " \t\r\n\\");
        while (text[at] != ',' && !starts_with(text + at, ">>>")) {
            if (at >= macro->inside.end || text[at] == '<' || starts_with(text + at, "__VA_ARGS__"))
                return (TextRange){0};
            part.end =
                strchr("([{", text[at]) ? MAX(tree_closing_bracket(file, at), at) + 1 : tree_skip_token(file, at);
            at = part.end + (uint32_t)strspn(text + part.end, " \t\r\n\\");
        }
    }
    return part;
}

static const char *macro_axis_text(const HostEdit *rewrite, const Node *macro, const Node *dim, unsigned axis)
{
    Proposer *proposer = rewrite->proposer;
    TextRange part = macro_part(rewrite, macro, dim);
    const char *text = range_text(proposer->scratch, macro->file, part);
    TextRange head = {macro->range.begin, macro->inside.begin}; // a parameter `x` would replace the member's name
    proposer->is_spoiled |=
        !part.end || !node_is_pure(dim) || range_find_word(macro->file, head, SAY("%c", 'x' + axis)).end;
    bool is_name = dim->kind == NODE_NAME && !strcmp(text, dim->name) && macro->uses.count == 1;
    if (is_name && dim_is_number(dim))
        return axis ? "1" : text;
    return SAY(is_name && dim->type->kind == TYPE_RECORD ? "%s.%c" : "dim3(%s).%c", text, 'x' + axis);
}

// NULL where the text that changes is a macro's.
static const Node *written_axis(const HostEdit *rewrite, const Node *dim, unsigned axis)
{
    return macro_of(rewrite) ? NULL : axis_node(dim, axis);
}

// Whether it means the same at `home` as where it stands.
static bool can_copy(const Node *node, const Node *home)
{
    if (!node->can_splice || node->is_in_argument || !node_is_pure(node))
        return false;
    if (node_statement(node) == node_statement(home))
        return true;
    EACH_NODE (part, node) {
        const Node *variable = node_variable(part), *scope = variable && variable->is_local ? variable->parent : NULL;
        scope = scope && scope->kind == NODE_DECLARATIONS ? scope->parent : scope;
        if (variable
                ? variable_changes(variable) || variable->after > home || (scope && !node_holds(scope, home))
                : !part->has_value && node_is_expression(part) && part->kind != NODE_BINARY && part->kind != NODE_CAST)
            return false;
    }
    return true;
}

// The old value of an axis, as text that holds at `home`. It spoils the draft if there is none.
static const char *axis_text(const HostEdit *rewrite, const Node *dim, unsigned axis, const Node *home, bool is_operand)
{
    Proposer *proposer = rewrite->proposer;
    if (macro_of(rewrite))
        return macro_axis_text(rewrite, macro_of(rewrite), dim, axis);
    const Node *node = axis_node(dim, axis), *variable = node_variable(dim);
    uint64_t value = dim_constant(rewrite->launch, dim, axis);
    bool is_record = dim->type->kind == TYPE_RECORD,
         is_edited = dim == rewrite->launch->block && rewrite->change->block[axis];
    if (node && (node_holds(home, node) ? node->can_splice : can_copy(node, home)) && !(is_edited && variable))
        return is_operand ? node_operand_text(proposer->scratch, node) : node_text(proposer->scratch, node);
    if (value && (value == 1 || is_edited || !variable || !is_record || !can_copy(dim, home)))
        return SAY("%llu", (unsigned long long)value);
    proposer->is_spoiled |=
        !can_copy(dim, home) || (is_edited && home_of(rewrite, dim, false) != dim) || (!node && !is_record);
    const char *whole = node_operand_text(proposer->scratch, dim);
    return node ? whole : SAY("%s.%c", whole, 'x' + axis);
}

// `(n + 255) / 256` and `(n + size - 1) / size` take the divisor in.
static const char *divided(const HostEdit *rewrite, const Node *dim, unsigned axis, uint32_t by)
{
    Proposer *proposer = rewrite->proposer;
    const Node *node = written_axis(rewrite, dim, axis);
    const Node *sum =
                   node && !node->is_from_macro && node_is_operator(node, OPERATOR_DIVIDE) && !node->left->is_from_macro
                       ? node->left
                       : NULL,
               *size = sum ? node->right : NULL;
    if (node && node->kind == NODE_INTEGER && !node->is_from_macro)
        return SAY("%lld", (long long)(node->value + by - 1) / by);
    if (sum && node_is_operator(sum, OPERATOR_ADD) && sum->left->can_splice && size->kind == NODE_INTEGER &&
        sum->right->has_value && sum->right->value + 1 == size->value && !size->is_from_macro)
        return SAY("(%s + %lld) / %lld", range_text(proposer->scratch, node->file, sum->left->outer),
                   (long long)size->value * by - 1, (long long)size->value * by);
    if (sum && node_is_operator(sum, OPERATOR_SUBTRACT) && sum->right->has_value && sum->right->value == 1 &&
        node_is_operator(sum->left, OPERATOR_ADD) && nodes_are_equal(sum->left->right, size) && size->can_splice &&
        sum->left->left->can_splice) {
        const char *more = SAY("%u * %s", by, node_operand_text(proposer->scratch, size));
        return SAY("(%s + %s - 1) / (%s)", range_text(proposer->scratch, node->file, sum->left->left->outer), more,
                   more);
    }
    bool is_quotient = node_is_operator(node, OPERATOR_DIVIDE) || node_is_operator(node, OPERATOR_MULTIPLY);
    return SAY("(%s + %u) / %u", axis_text(rewrite, dim, axis, dim, !is_quotient), by - 1, by);
}

static const char *multiplied(const HostEdit *rewrite, const Node *dim, unsigned axis, uint64_t by)
{
    Proposer *proposer = rewrite->proposer;
    const Node *node = written_axis(rewrite, dim, axis);
    if (node && node->kind == NODE_INTEGER && !node->is_from_macro)
        return SAY("%llu", (unsigned long long)node->value * by);
    bool has_fraction = node && node->type->kind == TYPE_FLOAT && !node_is_call(node, "ceil ceilf floor floorf");
    return SAY("%llu * %s%s", (unsigned long long)by, has_fraction ? "(unsigned)" : "",
               axis_text(rewrite, dim, axis, dim, true));
}

static const char *followed(const HostEdit *rewrite, const Node *dim, unsigned axis, unsigned block_axis)
{
    Proposer *proposer = rewrite->proposer;
    const Node *block = rewrite->launch->block;
    uint64_t old = dim_constant(rewrite->launch, block, block_axis);
    uint32_t new = rewrite->change->block[block_axis];
    if (old && old % new == 0)
        return old == new ? NULL : multiplied(rewrite, dim, axis, old / new);
    if (old && new % old == 0 && rewrite->change->grid[axis].must_divide &&
        !node_is(axis_node(dim, axis), NODE_INTEGER))
        return SAY("%s / %llu", axis_text(rewrite, dim, axis, dim, true), (unsigned long long)(new / old));
    if (old && new % old == 0)
        return divided(rewrite, dim, axis, (uint32_t)(new / old));
    return SAY("((size_t)%s * %s + %u) / %u", axis_text(rewrite, dim, axis, dim, true),
               axis_text(rewrite, block, block_axis, dim, true), new - 1, new);
}

static bool is_helper(const Node *function)
{
    if (!function || !function->body || function->arguments.count != 2 || !starts_with(function->name, "gpu_blocks"))
        return false;
    return !strcmp(function->arguments.items[0]->name, "per_sm") &&
           node_find_word(function, function->range, "cudaDevAttrMultiProcessorCount").end;
}

static const char *helper_name(HostEdit *rewrite)
{
    Proposer *proposer = rewrite->proposer;
    const Node *first = rewrite->launches.items[0];
    EACH_OF (function, proposer->tree->functions)
        if (!rewrite->helper && is_helper(function) && function < first)
            rewrite->helper = function->name;
    if (!rewrite->helper) {
        rewrite->helper = tree_fresh_name(proposer->scratch, first, "gpu_blocks", NULL);
        splice_above(proposer, first, SAY(HELPER, rewrite->helper));
    }
    return rewrite->helper;
}

static const char *capped(HostEdit *rewrite, const Node *dim, unsigned axis, uint32_t by)
{
    Proposer *proposer = rewrite->proposer;
    const Node *call = written_axis(rewrite, dim, axis);
    if (!node_is(call, NODE_CALL) || !is_helper(call->declaration) || !call->arguments.items[0]->has_value)
        return SAY("%s(%u, %s)", helper_name(rewrite), by, axis_text(rewrite, dim, axis, dim, false));
    TextRange rest = {call->arguments.items[0]->outer.end, call->range.end};
    return SAY("%s(%u%s", call->name, (uint32_t)MIN(by, call->arguments.items[0]->value),
               range_text(proposer->scratch, call->file, rest));
}

static const char *fitted(HostEdit *rewrite, const Node *dim, unsigned axis, AxisChange change)
{
    Proposer *proposer = rewrite->proposer;
    uint32_t index = (uint32_t)parameter_index(change.size);
    const Node *size = index < rewrite->launch->arguments.count ? rewrite->launch->arguments.items[index] : NULL;
    proposer->is_spoiled |= !size || !can_copy(size, dim) || size->type->kind == TYPE_FLOAT;
    const char *blocks = SAY("%s / %s + 1", size ? node_operand_text(proposer->scratch, size) : "",
                             axis_text(rewrite, rewrite->launch->block, axis, dim, true));
    return change.how == GRID_COVER ? blocks : SAY("%s(%u, %s)", helper_name(rewrite), change.by, blocks);
}

// NULL if it stays.
static const char *new_grid_text(HostEdit *rewrite, const Node *dim, unsigned axis)
{
    Proposer *proposer = rewrite->proposer;
    AxisChange change = rewrite->change->grid[axis];
    switch (change.how) {
    case GRID_SET: return SAY("%u", change.by);
    case GRID_TIMES: return multiplied(rewrite, dim, axis, change.by);
    case GRID_OVER: return divided(rewrite, dim, axis, change.by);
    case GRID_FOLLOW: return followed(rewrite, dim, axis, change.by);
    case GRID_FILL: return SAY("%s(%u)", helper_name(rewrite), change.by);
    case GRID_CAP: return capped(rewrite, dim, axis, change.by);
    case GRID_FIT:
    case GRID_COVER: return fitted(rewrite, dim, axis, change);
    default: return NULL;
    }
}

bool text_serves_others(const Node *node, NodeList launches)
{
    bool is_grid = node_above(node, NODE_LAUNCH) && node_holds(node_above(node, NODE_LAUNCH)->grid, node);
    EACH_NODE (other, node->is_in_argument ? node_function(node) : NULL) {
        const Node *launch = node_above(other, NODE_LAUNCH);
        bool is_alike = nodes_have(launches, launch) && node_holds(is_grid ? launch->grid : launch->block, other);
        if (other != node && other->kind == node->kind && other->range.begin == node->range.begin &&
            other->range.end == node->range.end && !is_alike)
            return true;
    }
    return false;
}

// A function's own static variable is taken for a cache.
static bool has_side_effect(Proposer *proposer, const Node *dim)
{
    Effects effects = node_effects(proposer->scratch, dim);
    EACH_OF (store, effects.stores)
        if (!node_root(store) || !node_root(store)->is_static || !node_root(store)->is_local)
            return true;
    EACH_NODE (node, dim)
        if (node->kind == NODE_ASSIGN || node->op == OPERATOR_INCREMENT || node->op == OPERATOR_DECREMENT ||
            node_is_operator(node, OPERATOR_ADDRESS))
            return true;
    return false;
}

// Launches that share a declaration must want the same of it.
static bool is_contested(const Proposer *proposer, const TreeFile *file, uint32_t offset, const char *text)
{
    EACH (const DraftSplice, piece, proposer->draft)
        if (piece->side == SIDE_OVER && piece->splice.offset == offset && !strcmp(piece->splice.path, file->path) &&
            strcmp(piece->splice.text, text) != 0)
            return true;
    return false;
}

static void splice_once(const HostEdit *rewrite, const Node *node, const char *text)
{
    Proposer *proposer = rewrite->proposer;
    proposer->is_spoiled |=
        text_serves_others(node, rewrite->launches) || is_contested(proposer, node->file, node->range.begin, text);
    splice_over(proposer, node, text);
}

static void splice_in_macro(HostEdit *rewrite, const Node *macro, const Node *dim, const char *texts[3])
{
    Proposer *proposer = rewrite->proposer;
    Text axes = {.arena = proposer->scratch};
    unsigned count = 1;
    for (unsigned axis = 1; axis < 3; axis++)
        count = texts[axis] || dim_constant(rewrite->launch, dim, axis) != 1 ? axis + 1 : count;
    for (unsigned axis = 0; axis < count; axis++)
        text_format(&axes, "%s%s", axis ? ", " : "",
                    texts[axis] ? texts[axis] : axis_text(rewrite, dim, axis, dim, false));
    TextRange part = macro_part(rewrite, macro, dim);
    const char *text = SAY(count > 1 ? "dim3(%s)" : "%s", axes.data);
    proposer->is_spoiled |= !part.end || is_contested(proposer, macro->file, part.begin, text);
    splice_range(proposer, macro->file, part, text);
}

static void splice_dim(HostEdit *rewrite, const Node *dim, const char *texts[3])
{
    Proposer *proposer = rewrite->proposer;
    proposer->is_spoiled |= has_side_effect(proposer, dim); // it may be dropped, or repeated
    unsigned count = is_spelled_out(dim) ? dim_axes(dim).count : 1, wanted = 0;
    for (unsigned axis = 0; axis < 3; axis++)
        wanted = texts[axis] ? axis + 1 : wanted;
    if (wanted && macro_of(rewrite)) {
        splice_in_macro(rewrite, macro_of(rewrite), dim, texts);
        return;
    }
    if (wanted && !axis_node(dim, 0))
        for (unsigned axis = 0; axis < 3; axis++)
            wanted = dim_constant(rewrite->launch, dim, axis) != 1 ? MAX(wanted, axis + 1) : wanted;
    Text tail = {.arena = proposer->scratch}; // the last argument, and those that are added
    for (unsigned axis = 0; axis < wanted; axis++)
        if (axis + 1 < count && texts[axis])
            splice_once(rewrite, axis_node(dim, axis), texts[axis]);
        else if (axis + 1 >= count)
            text_format(&tail, "%s%s", tail.size ? ", " : "",
                        texts[axis] ? texts[axis] : axis_text(rewrite, dim, axis, dim, false));
    if (!tail.size)
        return;
    const Node *last = is_spelled_out(dim) ? LAST(dim_axes(dim)) : dim;
    bool is_bare = wanted == 1 || is_spelled_out(dim);
    proposer->is_spoiled |=
        is_spelled_out(dim) ? wanted > count && last->outer.begin != last->range.begin
                            : !is_bare && dim->parent->kind == NODE_VARIABLE && dim->parent->type->kind != TYPE_RECORD;
    splice_once(rewrite, last, is_bare ? text_string(&tail) : SAY("dim3(%s)", text_string(&tail)));
}

// True where the launch must stay as it is. NULL if that is never so.
static const char *remainder_text(HostEdit *rewrite)
{
    Proposer *proposer = rewrite->proposer;
    const Node *grid = rewrite->launch->grid, *block = rewrite->launch->block;
    const char *test = rivals_test(proposer, rewrite->launch, &rewrite->taken);
    proposer->is_spoiled |= test && rewrite->in_declarations;
    for (unsigned axis = 0; axis < 3; axis++) {
        AxisChange change = rewrite->change->grid[axis];
        if (!change.must_divide)
            continue;
        uint64_t blocks = dim_constant(rewrite->launch, grid, axis),
                 old = dim_constant(rewrite->launch, block, change.by);
        uint32_t new = rewrite->change->block[change.by];
        if (blocks && old && blocks * old % new == 0)
            continue;
        bool is_real = axis_node(grid, axis) && !dim_is_number(axis_node(grid, axis));
        const char *count = SAY("%s%s", is_real ? "(unsigned)" : "", axis_text(rewrite, grid, axis, grid, true));
        const char *rest = old && new % old == 0 ? SAY("%s %% %u", count, (unsigned)(new / old))
                                                 : SAY("(size_t)%s * %s %% %u", count,
                                                       axis_text(rewrite, block, change.by, grid, true), new);
        test = test ? SAY("%s || %s", test, rest) : rest;
        proposer->is_spoiled |= rewrite->in_declarations || !node_is_pure(grid) || !node_is_pure(block);
    }
    return test;
}

static void splice_axes(HostEdit *rewrite, const Node *dim, const char *texts[3], const char *stays)
{
    Proposer *proposer = rewrite->proposer;
    const AxisChange *grid = rewrite->change->grid;
    for (unsigned axis = 0; axis < 3; axis++) {
        if (grid[axis].how == GRID_SWAP)
            texts[axis] = axis_text(rewrite, dim, grid[axis].by, dim, false);
        if (stays && texts[axis])
            texts[axis] = SAY("%s ? %s : %s", stays, axis_text(rewrite, dim, axis, dim, false), texts[axis]);
    }
    splice_dim(rewrite, dim, texts);
}

static void splice_former_size(const HostEdit *rewrite, unsigned axis)
{
    Proposer *proposer = rewrite->proposer;
    const Node *launch = rewrite->launch;
    uint32_t end = launch->range.end - 1;
    proposer->is_spoiled |= rewrite->in_declarations || launch->is_from_macro || launch->is_in_argument ||
                            launch->file->text.data[end] != ')' || !node_is_pure(launch->grid) ||
                            launch->arguments.count != proposer->kernel->arguments.count;
    EACH_OF (argument, launch->arguments)
        proposer->is_spoiled |= node_effects(proposer->scratch, argument).writes.count > 0;
    if (!proposer->is_spoiled)
        splice_range(proposer, launch->file, (TextRange){end, end},
                     SAY(", %s", axis_text(rewrite, launch->grid, axis, launch->grid, false)));
}

// It leaves the draft as it was if it fails.
static bool splice_launches(HostEdit rewrite)
{
    Proposer *proposer = rewrite.proposer;
    uint32_t before = proposer->draft.count;
    EACH_OF (launch, rewrite.launches) {
        rewrite.launch = launch;
        const Node *grid = home_of(&rewrite, launch->grid, true), *block = home_of(&rewrite, launch->block, false);
        const char *grids[3], *blocks[3];
        for (unsigned axis = 0; axis < 3; axis++) {
            grids[axis] = new_grid_text(&rewrite, grid, axis);
            blocks[axis] = rewrite.change->block[axis] ? SAY("%u", rewrite.change->block[axis]) : NULL;
            if (rewrite.change->grid[axis].is_passed)
                splice_former_size(&rewrite, axis);
        }
        const char *stays = remainder_text(&rewrite);
        splice_axes(&rewrite, grid, grids, stays);
        splice_axes(&rewrite, block, blocks, stays);
    }
    EACH_OF (function, proposer->tree->functions) {
        bool has_launch = false;
        EACH_OF (launch, rewrite.launches)
            has_launch |= node_function(launch) == function;
        if (has_launch)
            splice_unused_out(proposer, function);
    }
    bool has_failed = proposer->is_spoiled;
    proposer->draft.count = has_failed ? before : proposer->draft.count;
    proposer->is_spoiled = false;
    return !has_failed;
}

static const char *axis_rule(Proposer *proposer, const LaunchChange *whole, unsigned axis)
{
    AxisChange change = whole->grid[axis];
    int name = 'x' + (int)axis;
    switch (change.how) {
    case GRID_SET: return SAY("%u", change.by);
    case GRID_TIMES: return SAY("grid.%c * %u", name, change.by);
    case GRID_OVER: return SAY("ceil(grid.%c, %u)", name, change.by);
    case GRID_FOLLOW: return SAY("ceil(grid.%c * block.%c, %u)", name, 'x' + change.by, whole->block[change.by]);
    case GRID_SWAP: return SAY("grid.%c", 'x' + change.by);
    case GRID_FILL: return SAY("%u * sms", change.by);
    case GRID_CAP: return SAY("min(grid.%c, %u * sms)", name, change.by);
    case GRID_COVER: return SAY("arg(%d) / block.%c + 1", parameter_index(change.size), name);
    default: return SAY("min(arg(%d) / block.%c + 1, %u * sms)", parameter_index(change.size), name, change.by);
    }
}

static const char *remainder_rule(Proposer *proposer, const LaunchChange *change)
{
    Text sum = {.arena = proposer->scratch};
    for (unsigned axis = 0; axis < 3; axis++)
        if (change->grid[axis].must_divide)
            text_format(&sum, "%sgrid.%c * block.%c %% %u", sum.size ? " + " : "", 'x' + axis,
                        'x' + change->grid[axis].by, change->block[change->grid[axis].by]);
    return text_string(&sum);
}

static void add_setting(Text *rule, const char *name, unsigned axis, const char *stays, const char *value)
{
    text_format(rule, "%s%s.%c = ", rule->size ? "; " : "", name, 'x' + axis);
    if (*stays)
        text_format(rule, "if(%s, %s.%c, %s)", stays, name, 'x' + axis, value);
    else
        text_add(rule, value);
}

static const char *rule_of(Proposer *proposer, const LaunchChange *change)
{
    Text rule = {.arena = proposer->arena};
    const char *stays = remainder_rule(proposer, change);
    for (unsigned axis = 0; axis < 3; axis++) {
        if (change->block[axis])
            add_setting(&rule, "block", axis, stays, SAY("%u", change->block[axis]));
        if (change->grid[axis].how)
            add_setting(&rule, "grid", axis, stays, axis_rule(proposer, change, axis));
        if (change->grid[axis].how == GRID_SWAP)
            add_setting(&rule, "block", axis, stays, SAY("block.%c", 'x' + change->grid[axis].by));
        if (change->grid[axis].is_passed)
            text_format(&rule, "; append = grid.%c", 'x' + axis);
    }
    return text_string(&rule);
}

static bool is_seen_to_fit(const Proposer *proposer, unsigned axis, uint32_t times)
{
    NodeList launches = kernel_launches(proposer);
    bool is_seen = launches.count;
    EACH_OF (launch, launches) {
        uint64_t blocks = dim_constant(launch, launch->grid, axis);
        is_seen &= blocks && blocks <= MOST_BLOCKS_Y / times;
    }
    return is_seen;
}

static const char *assume_fits(Proposer *proposer, const LaunchChange *change)
{
    for (unsigned axis = 1; axis < 3; axis++) {
        AxisChange grid = change->grid[axis];
        if ((grid.how == GRID_FOLLOW && change->block[grid.by] < proposer->facts->launch->block[grid.by]) ||
            (grid.how == GRID_TIMES && !is_seen_to_fit(proposer, axis, grid.by)))
            return SAY("The grid stays within %d blocks along %c.", MOST_BLOCKS_Y, 'x' + axis);
    }
    return NULL;
}

// Another launch may be larger along an axis that stays, so that its new block would be too large.
static const char *assume_alike(const HostEdit *rewrite)
{
    Proposer *proposer = rewrite->proposer;
    const uint32_t *sizes = rewrite->change->block;
    for (unsigned axis = 0; axis < 3 && rewrite->launches.count && (sizes[0] || sizes[1]); axis++)
        if (!sizes[axis] && !launches_block(proposer, axis))
            return SAY("No launch has a larger block along the axes that keep their size.");
    return NULL;
}

static const char *assume_alone(Proposer *proposer)
{
    EACH_OF (node, proposer->tree->root->children)
        if (node->declaration == proposer->kernel && node->file != proposer->tree->files.items[0])
            return SAY("No other file launches the kernel.");
    return NULL;
}

bool offer_launch(Proposer *proposer, const LaunchChange *change, Edit edit)
{
    HostEdit rewrite = {proposer, change, .launches = kernel_launches(proposer)}, declared = rewrite, defined = rewrite;
    declared.in_declarations = defined.in_macros = true;
    bool is_alone = !have_rivals(proposer, rewrite.launches);
    if (proposer->is_spoiled)
        return offer(proposer, NULL, edit);
    edit.is_host_only = !proposer->draft.count;
    bool are_all = are_all_launches(proposer, rewrite.launches, edit.is_host_only);
    if (edit.launch) // the caller has spliced the host too
        edit.lacks_host = !are_all || !is_alone;
    else if (are_all && is_alone && edit.is_host_only && !*remainder_rule(proposer, change))
        edit.launch = splice_block_constants(proposer, change, false);
    if (!edit.launch) {
        edit.launch = rule_of(proposer, change);
        edit.lacks_host =
            !are_all || !(splice_launches(declared) || splice_launches(rewrite) || splice_launches(defined));
        for (unsigned axis = 0; axis < 3; axis++) // the launches would lack an argument
            proposer->is_spoiled |= edit.lacks_host && change->grid[axis].is_passed;
    }
    edit.assumption = assumptions_join(proposer, edit.assumption, assume_fits(proposer, change));
    edit.assumption = assumptions_join(proposer, edit.assumption, assume_alike(&rewrite));
    edit.assumption = assumptions_join(proposer, edit.assumption, edit.is_host_only ? NULL : assume_alone(proposer));
    edit.choice = "launch";
    return offer(proposer, NULL, edit);
}
