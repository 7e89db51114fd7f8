// Changes a block's size where its author would: at the macro or constant that the launch is worked out from.
#include "edits/launches.h"

enum { MOST_FEEDERS = 256 };

typedef struct Setting {
    Proposer *proposer;
    const LaunchChange *change;
    NodeList launches;
    NodeList feeders; // the expressions that the launches' configurations are worked out from
    Point pinned;     // the constants, with their new values
} Setting;

// The literal that gives an axis its value, or NULL.
static const Node *literal_of(const Node *node, unsigned axis)
{
    for (int steps = 0; node && node->kind != NODE_INTEGER && steps < MOST_FEEDERS; steps++) {
        if (dim_axes(node).count) {
            node = axis < dim_axes(node).count ? dim_axes(node).items[axis] : NULL;
            axis = 0;
        } else {
            node = variable_definition(node_variable(node));
        }
    }
    return node_is(node, NODE_INTEGER) && node->can_splice && !axis ? node : NULL;
}

// A literal that a macro stands for is set in that macro.
static const Node *holder_of(const Node *literal)
{
    if (!literal || !literal->is_from_macro)
        return literal;
    const Node *macro = node_expansion(literal) ? node_expansion(literal)->declaration : NULL;
    if (!macro || !macro->file || macro->takes_arguments)
        return NULL;
    const char *body = (const char *)macro->file->text.data + macro->inside.begin;
    return strspn(body, "0123456789() ") >= macro->inside.end - macro->inside.begin ? macro : NULL;
}

static void add_feeder(Setting *setting, const Node *expression)
{
    if (!expression || nodes_have(setting->feeders, expression) || setting->feeders.count > MOST_FEEDERS)
        return;
    PUSH(setting->proposer->scratch, setting->feeders, expression);
    EACH_NODE (node, expression)
        add_feeder(setting, variable_definition(node_variable(node)));
}

static bool lies_in(const Node *use, NodeList nodes)
{
    EACH_OF (node, nodes)
        if (use->kind != NODE_EXPANSION ? node_holds(node, use)
                                        : use->file == node->file && use->range.begin >= node->range.begin &&
                                              use->range.end <= node->range.end && !use->operand)
            return true;
    return false;
}

static Point point_for(const Setting *setting, const Node *launch, uint64_t seed, bool is_after)
{
    Point point = is_after ? setting->pinned : point_at(0);
    point.seed = seed;
    point.launch = launch;
    return point;
}

static bool is_moved(const Setting *setting, const Node *value)
{
    Point before = point_for(setting, setting->launches.items[0], 0, false);
    Point after = point_for(setting, setting->launches.items[0], 0, true);
    bool is = false;
    for (unsigned axis = 0; axis < 3; axis++)
        is |= dim_axes(value).count ? dim_sample(value, axis, &before) != dim_sample(value, axis, &after)
                                    : node_sample(value, &before) != node_sample(value, &after);
    return is;
}

// `in_kernel` counts the uses there.
static bool is_kept_in(const Setting *setting, const Node *holder, unsigned *in_kernel)
{
    NodeList kernel = {(const Node **)&setting->proposer->kernel, 1, 1};
    EACH_OF (use, holder->uses) {
        bool is_set = use->kind == NODE_NAME && node_touch(use) == TOUCH_WRITE;
        *in_kernel += lies_in(use, kernel);
        if (!is_set && !lies_in(use, setting->feeders) && !lies_in(use, kernel))
            return false;
    }
    // Other files may use what a header defines.
    return !tree_skips_name(setting->proposer->tree, holder->name) &&
           (holder->is_local || holder->file == setting->proposer->tree->files.items[0]);
}

// Whether the new values reach only the launches' configurations, and the kernel just if that is meant.
static bool is_contained(const Setting *setting, bool feeds_kernel)
{
    unsigned in_kernel = 0;
    bool is = setting->feeders.count <= MOST_FEEDERS;
    for (size_t i = 0; i < COUNT_OF(setting->pinned.pins); i++)
        if (node_is(setting->pinned.pins[i].what, NODE_MACRO))
            is &= is_kept_in(setting, setting->pinned.pins[i].what, &in_kernel);
    EACH_OF (feeder, setting->feeders) {
        const Node *parent = feeder->parent;
        if (parent->kind != NODE_LAUNCH && is_moved(setting, feeder))
            is &= is_kept_in(setting, parent->kind == NODE_ASSIGN ? parent->left->declaration : parent, &in_kernel);
    }
    return is && feeds_kernel == (in_kernel > 0);
}

typedef enum GridForm { FORM_SAME, FORM_FOLLOWS, FORM_COVERS, FORM_DIVIDES } GridForm;

// Whether an axis of the grid comes out as the form says, at every launch.
static bool has_form(const Setting *setting, unsigned axis, GridForm form, uint32_t argument)
{
    unsigned block_axis = setting->change->grid[axis].by;
    uint64_t size = MAX(setting->change->block[block_axis], 1);
    EACH_OF (launch, setting->launches)
        for (uint64_t seed = 0; seed < HOST_SEEDS; seed++) {
            Point before = point_for(setting, launch, seed, false), after = point_for(setting, launch, seed, true);
            uint64_t grid = dim_sample(launch->grid, axis, &before);
            uint64_t count = form == FORM_FOLLOWS ? grid * dim_sample(launch->block, block_axis, &before)
                             : argument < launch->arguments.count
                                 ? node_sample(launch->arguments.items[argument], &before)
                                 : 0;
            uint64_t expected = form == FORM_SAME ? grid : (count + (form == FORM_DIVIDES ? 0 : size - 1)) / size;
            if (dim_sample(launch->grid, axis, &after) != expected)
                return false;
        }
    return true;
}

// A small grid of a constant size may come out right by chance.
static bool feeds_grid(const Setting *setting, unsigned axis)
{
    EACH_OF (launch, setting->launches) {
        bool is_moved = false;
        for (uint64_t seed = 0; seed < HOST_SEEDS; seed++) {
            Point before = point_for(setting, launch, seed, false), least = point_for(setting, launch, seed, true);
            for (size_t i = 0; i < COUNT_OF(least.pins); i++)
                least.pins[i].value = 1;
            is_moved |= dim_sample(launch->grid, axis, &before) != dim_sample(launch->grid, axis, &least);
        }
        if (!is_moved)
            return false;
    }
    return true;
}

// "" if it stays; NULL if it changes in no way that was asked for.
static const char *grid_rule(const Setting *setting, unsigned axis, bool feeds_kernel)
{
    Proposer *proposer = setting->proposer;
    AxisChange change = setting->change->grid[axis];
    uint32_t size = setting->change->block[change.by];
    if (change.how != GRID_FOLLOW || feeds_kernel)
        if (has_form(setting, axis, FORM_SAME, 0))
            return "";
    if (change.how != GRID_FOLLOW || !feeds_grid(setting, axis))
        return NULL;
    int name = 'x' + (int)axis;
    if (has_form(setting, axis, FORM_FOLLOWS, 0))
        return SAY("; grid.%c = ceil(grid.%c * block.%c, %u)", name, name, 'x' + change.by, size);
    for (uint32_t i = 0; i < proposer->kernel->arguments.count; i++) {
        if (!feeds_kernel && proposer->kernel->arguments.items[i] != change.size)
            continue;
        if (has_form(setting, axis, FORM_COVERS, i))
            return SAY("; grid.%c = ceil(arg(%u), %u)", name, i, size);
        if (feeds_kernel && size < proposer->facts->launch->block[change.by] &&
            has_form(setting, axis, FORM_DIVIDES, i))
            return SAY("; grid.%c = arg(%u) / %u", name, i, size);
    }
    return NULL;
}

static bool gives_block(const Setting *setting)
{
    EACH_OF (launch, setting->launches) {
        Point before = point_for(setting, launch, 0, false), after = point_for(setting, launch, 0, true);
        for (unsigned axis = 0; axis < 3; axis++) {
            uint32_t wanted = setting->change->block[axis];
            if (dim_sample(launch->block, axis, &after) != (wanted ? wanted : dim_sample(launch->block, axis, &before)))
                return false;
        }
        if (launch->shared && node_sample(launch->shared, &before) != node_sample(launch->shared, &after))
            return false;
    }
    return true;
}

static void splice_constant(Proposer *proposer, const Pin *pin)
{
    const Node *holder = pin->what;
    const char *text = SAY("%u", (unsigned)pin->value);
    if (holder->kind == NODE_MACRO)
        splice_range(proposer, holder->file, holder->inside, text);
    else
        splice_over(proposer, holder, text);
}

const char *splice_block_constants(Proposer *proposer, const LaunchChange *change, bool feeds_kernel)
{
    Setting setting = {proposer, change, kernel_launches(proposer), .pinned = point_at(0)};
    Text rule = {.arena = proposer->arena};
    for (unsigned axis = 0; axis < 3 && setting.launches.count; axis++) {
        const Node *holder = holder_of(literal_of(setting.launches.items[0]->block, axis));
        if (!change->block[axis])
            continue;
        if (!holder || (holder->kind != NODE_MACRO && node_function(holder) && node_function(holder)->has_error))
            return NULL;
        if (text_serves_others(holder, (NodeList){0}))
            return NULL;
        setting.pinned = point_pinned(setting.pinned, holder, NULL, change->block[axis]);
        text_format(&rule, "%sblock.%c = %u", rule.size ? "; " : "", 'x' + axis, change->block[axis]);
    }
    EACH_OF (launch, setting.launches) {
        add_feeder(&setting, launch->grid);
        add_feeder(&setting, launch->block);
    }
    if (!rule.size || !gives_block(&setting) || !is_contained(&setting, feeds_kernel))
        return NULL;
    for (unsigned axis = 0; axis < 3; axis++) {
        const char *grid = grid_rule(&setting, axis, feeds_kernel);
        if (!grid)
            return NULL;
        text_add(&rule, grid);
    }
    for (size_t i = 0; i < COUNT_OF(setting.pinned.pins) && setting.pinned.pins[i].what; i++)
        splice_constant(proposer, &setting.pinned.pins[i]);
    return text_string(&rule);
}

// The macro or the global constant, or NULL.
static const Node *named_constant(const Node *holder)
{
    bool is_global =
        node_is(holder, NODE_INTEGER) && holder->parent->kind == NODE_VARIABLE && !holder->parent->is_local;
    return is_global ? holder->parent : node_is(holder, NODE_MACRO) ? holder : NULL;
}

// A macro that is defined by it is used there, or by yet another.
static bool is_behind_macro(const Tree *tree, const Node *constant, NodeList functions)
{
    EACH_OF (macro, tree->macros) {
        if (!macro->file || !range_find_word(macro->file, macro->inside, constant->name).end)
            continue;
        EACH_OF (use, macro->uses)
            if (lies_in(use, functions))
                return true;
        EACH_OF (other, tree->macros)
            if (other->file && range_find_word(other->file, other->inside, macro->name).end)
                return true;
    }
    return false;
}

// False if the kernel does not name it, or also gets it in other ways: through a macro, a constant or a function.
static bool splice_uses(Proposer *proposer, const Node *constant, const char *name)
{
    NodeList reach = function_reach(proposer->scratch, proposer->kernel), named = {0};
    EACH_OF (function, reach)
        EACH_NODE (node, function)
            if (node->kind == NODE_NAME || node->kind == NODE_TYPE_NAME)
                PUSH(proposer->scratch, named, node);
    NodeList behind = declarations_behind(proposer, named);
    APPEND(proposer->scratch, reach, behind);
    bool is_used = false;
    EACH_OF (use, constant->uses) {
        bool is_inside = use->file == proposer->kernel->file && use->range.begin >= proposer->kernel->range.begin &&
                         use->range.end <= proposer->kernel->range.end;
        if (is_inside ? strcmp(node_text(proposer->scratch, use), constant->name) != 0 : lies_in(use, reach))
            return false;
        if (is_inside)
            splice_range(proposer, use->file, use->range, name);
        is_used |= is_inside;
    }
    return is_used && !is_behind_macro(proposer->tree, constant, reach);
}

bool splice_own_constants(Proposer *proposer, LaunchChange *change)
{
    Setting setting = {proposer, change, kernel_launches(proposer), .pinned = point_at(0)};
    Text lines = {.arena = proposer->scratch};
    NodeList done = {0};
    for (unsigned axis = 0; axis < 3 && setting.launches.count; axis++) {
        const Node *holder = holder_of(literal_of(setting.launches.items[0]->block, axis));
        const Node *constant = named_constant(holder);
        if (!change->block[axis] || nodes_have(done, constant))
            continue;
        if (!constant)
            return false;
        const char *name = tree_fresh_name(proposer->scratch, proposer->kernel,
                                           SAY("%s_%s", proposer->kernel->name, constant->name), NULL);
        if (!splice_uses(proposer, constant, name))
            return false;
        PUSH(proposer->scratch, done, constant);
        setting.pinned = point_pinned(setting.pinned, holder, NULL, change->block[axis]);
        text_format(&lines, "%sconstexpr %s %s = %u;", lines.size ? "\n" : "",
                    constant == holder ? "int" : constant->type->plain, name, change->block[axis]);
    }
    if (!done.count || !gives_block(&setting))
        return false;
    for (unsigned axis = 0; axis < 3; axis++)
        change->grid[axis].how = feeds_grid(&setting, axis) ? change->grid[axis].how : GRID_KEEP;
    splice_above(proposer, proposer->kernel, text_string(&lines));
    return true;
}
