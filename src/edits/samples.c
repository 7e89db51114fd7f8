// Works out an expression at a point. What is not known gets a value that only an equal expression shares.
#include "edits/indices.h"

enum { MOST_STEPS = 2000, FEWEST_BITS = 4, MOST_BITS = 30 };

typedef struct Sampling {
    const Point *point;
    unsigned steps;
    bool is_open; // it has met something unknown
} Sampling;

static uint64_t sample(Sampling *sampling, const Node *node);

static uint64_t mix(uint64_t a, uint64_t b)
{
    uint64_t bits = (a ^ (a >> 31)) * 0x9e3779b97f4a7c15 + b + 1;
    bits = (bits ^ (bits >> 29)) * 0xbf58476d1ce4e5b9;
    return bits ^ (bits >> 32);
}

Point point_at(uint64_t seed)
{
    Point point = {.seed = seed};
    for (uint64_t axis = 0; axis < 3; axis++) {
        point.thread[axis] = mix(seed, axis);
        point.block[axis] = mix(seed, 3 + axis);
        point.block_size[axis] = mix(seed, 6 + axis);
        point.grid_size[axis] = mix(seed, 9 + axis);
    }
    return point;
}

Point point_pinned(Point point, const Node *variable, const Node *within, uint64_t value)
{
    size_t free = 0;
    while (free + 1 < COUNT_OF(point.pins) && point.pins[free].what)
        free++;
    point.pins[free] = (Pin){variable, within, value};
    return point;
}

const Node *variable_definition(const Node *variable)
{
    if (!node_is(variable, NODE_VARIABLE) || variable->is_shared || variable->type->kind == TYPE_REFERENCE)
        return NULL;
    if (variable->init)
        return variable_changes(variable) ? NULL : variable->init;
    if (!variable->is_local || variable->is_static || variable_escapes(variable) || !variable->uses.count)
        return NULL;
    const Node *first = variable->uses.items[0], *assignment = first->parent;
    EACH_OF (use, variable->uses)
        if (use != first && node_touch(use) & TOUCH_WRITE)
            return NULL;
    bool defines = assignment->kind == NODE_ASSIGN && !assignment->op && assignment->left == first &&
                   assignment->parent == variable->parent->parent && !node_mentions(assignment->right, variable);
    return defines ? assignment->right : NULL;
}

bool variable_narrows(const Node *variable)
{
    const NodeType *type = variable->type;
    return type->size && type->size < 4 && variable_definition(variable)->type->size != type->size;
}

int parameter_index(const Node *parameter)
{
    if (node_is(parameter, NODE_PARAMETER) && parameter->parent->is_global && !variable_changes(parameter))
        for (uint32_t i = 0; i < parameter->parent->arguments.count; i++)
            if (parameter->parent->arguments.items[i] == parameter)
                return (int)i;
    return -1;
}

bool dim_is_number(const Node *dim)
{
    return dim->type->kind == TYPE_INTEGER || dim->type->kind == TYPE_ENUM ||
           (dim->type->kind == TYPE_OTHER && dim->type->is_dependent && dim->kind != NODE_OTHER_EXPRESSION);
}

NodeList dim_axes(const Node *dim)
{
    bool is_open = dim->kind == NODE_OTHER_EXPRESSION && dim->parent->kind == NODE_VARIABLE && // in a template
                   !strcmp(dim->parent->type->canonical, "dim3");
    NodeList axes = is_open ? dim->children : dim->kind == NODE_CONSTRUCT ? dim->arguments : (NodeList){0};
    return axes.count > 1 || (axes.count && dim_is_number(axes.items[0])) ? axes : (NodeList){0};
}

bool node_is_polynomial(const Node *node)
{
    const NodeType *type = node->type;
    if (type->kind == TYPE_FLOAT || node->is_overloaded)
        return false;
    if (node->kind != NODE_CAST)
        return node_is_operator(node, OPERATOR_ADD) || node_is_operator(node, OPERATOR_SUBTRACT) ||
               node_is_operator(node, OPERATOR_MULTIPLY) || node_is_operator(node, OPERATOR_NEGATE) ||
               (node_is_operator(node, OPERATOR_SHIFT_LEFT) && node->right->has_value);
    return node->operand && node->operand->type->kind != TYPE_FLOAT &&
           ((type->kind == TYPE_INTEGER && type->size >= 4) || (type->kind == TYPE_OTHER && type->is_dependent));
}

// The same in every run, as an address is not.
static uint64_t key_of(const Node *node)
{
    uint64_t key = node->file ? (uint64_t)(node - node->file->tree->root) : 0;
    for (const char *at = node->name; *at; at++)
        key = mix(key, (uint64_t)*at);
    return mix(key, 0);
}

// The host's are of all magnitudes, so that quotients differ too, and small enough to be multiplied.
static uint64_t unknown(Sampling *sampling, uint64_t key)
{
    uint64_t value = mix(key, sampling->point->seed), bits = FEWEST_BITS + value % (MOST_BITS - FEWEST_BITS);
    sampling->is_open = true;
    return sampling->point->launch ? (value >> (64 - bits)) + 1 : value;
}

static uint64_t sample_dim(Sampling *sampling, const Node *dim, unsigned axis)
{
    if (dim_is_number(dim))
        return axis ? 1 : sample(sampling, dim);
    NodeList axes = dim_axes(dim);
    if (axes.count)
        return axis < axes.count ? sample(sampling, axes.items[axis]) : 1;
    const Node *definition = variable_definition(node_variable(dim));
    if (definition && ++sampling->steps < MOST_STEPS)
        return sample_dim(sampling, definition, axis);
    return unknown(sampling, key_of(dim) + axis);
}

static uint64_t sample_place(Sampling *sampling, const Node *place)
{
    if (place->kind == NODE_SUBSCRIPT && !place->is_overloaded)
        return sample(sampling, place->left) + sample(sampling, place->right);
    if (place->kind == NODE_MEMBER && place->operand)
        return place->is_arrow ? sample(sampling, place->operand) : sample_place(sampling, place->operand);
    if (node_is_operator(place, OPERATOR_DEREFERENCE))
        return sample(sampling, place->operand);
    if (place->kind == NODE_CALL && place->arguments.count && !(place->declaration && place->declaration->file))
        return sample(sampling, place->arguments.items[0]); // an atomic, or __ldg
    return unknown(sampling, key_of(node_variable(place) ? place->declaration : place));
}

// On the host a variable that changes may differ from one mention to the next.
static uint64_t sample_name(Sampling *sampling, const Node *name)
{
    const Node *variable = name->declaration, *launch = sampling->point->launch;
    const Node *definition = variable_definition(variable);
    int index = launch ? parameter_index(variable) : -1;
    if (definition && !launch && !name->has_value && variable_narrows(variable))
        return unknown(sampling, sample(sampling, definition));
    if (definition && (definition->type->kind != TYPE_FLOAT || variable->type->kind == TYPE_FLOAT))
        return sample(sampling, definition);
    if (name->has_value)
        return (uint64_t)name->value;
    if (index >= 0 && (uint32_t)index < launch->arguments.count)
        return sample(sampling, launch->arguments.items[index]);
    return unknown(sampling, key_of(!variable || (launch && variable_changes(variable)) ? name : variable));
}

static uint64_t sample_operator(Sampling *sampling, const Node *node)
{
    if (node->kind != NODE_BINARY)
        return node->op == OPERATOR_NEGATE ? -sample(sampling, node->operand) : sample(sampling, node->operand);
    uint64_t left = sample(sampling, node->left), right = sample(sampling, node->right);
    switch (node->op) {
    case OPERATOR_ADD: return left + right;
    case OPERATOR_SUBTRACT: return left - right;
    case OPERATOR_MULTIPLY: return left * right;
    case OPERATOR_SHIFT_LEFT: return left << (right % 64);
    case OPERATOR_SHIFT_RIGHT: return left >> (right % 64);
    default: return right ? left / right : 0;
    }
}

static uint64_t sample_other(Sampling *sampling, const Node *node)
{
    uint64_t key = mix(node->kind, node->op);
    for (const char *at = node->name; *at; at++)
        key = mix(key, (uint64_t)*at);
    EACH_OF (child, node->children)
        key = mix(key, child != node->callee && (node_is_expression(child) || node_above(child, NODE_LAMBDA))
                           ? sample(sampling, child)
                           : 0);
    bool may_differ = node->kind == NODE_REAL || (sampling->point->launch && node->kind != NODE_BINARY);
    return unknown(sampling, may_differ ? mix(key, key_of(node)) : key);
}

static uint64_t digest(const Point *point)
{
    uint64_t all = 0;
    for (unsigned i = 0; i < 3; i++)
        all = mix(mix(mix(all, point->thread[i]), mix(point->block[i], point->block_size[i])),
                  mix(point->grid_size[i], point->pins[i].value));
    return all;
}

static const Pin *pin_of(const Point *point, const Node *node)
{
    const Node *expansion = point->launch && node->is_from_macro ? node_expansion(node) : NULL;
    const Node *named = expansion ? expansion->declaration : node_variable(node);
    for (const Pin *pin = point->pins; pin < point->pins + COUNT_OF(point->pins) && pin->what; pin++)
        if ((pin->what == node || pin->what == named) && (!pin->within || node_holds(pin->within, node)))
            return pin;
    return NULL;
}

static uint64_t sample(Sampling *sampling, const Node *node)
{
    const Point *point = sampling->point;
    const Pin *pin = pin_of(point, node);
    if (pin)
        return pin->value;
    if (++sampling->steps > MOST_STEPS) // then it is taken to depend on everything
        return unknown(sampling, digest(point));
    switch (node->kind) {
    case NODE_THREAD_IDX: return point->thread[node->axis];
    case NODE_BLOCK_IDX: return point->block[node->axis];
    case NODE_BLOCK_DIM: return point->block_size[node->axis];
    case NODE_GRID_DIM: return point->grid_size[node->axis];
    case NODE_NAME: return sample_name(sampling, node);
    default: break;
    }
    bool divides = node_is_operator(node, OPERATOR_DIVIDE) || node_is_operator(node, OPERATOR_SHIFT_RIGHT);
    if (node_is_polynomial(node) || (divides && (point->launch || node->has_value) && dim_is_number(node)))
        return sample_operator(sampling, node);
    if (node->has_value)
        return (uint64_t)node->value;
    if (node_is_operator(node, OPERATOR_ADDRESS))
        return sample_place(sampling, node->operand);
    if (node->kind == NODE_MEMBER && node->operand && !strcmp(node->operand->type->canonical, "dim3"))
        return sample_dim(sampling, node->operand, (unsigned)(node->name[0] - 'x') % 3);
    return sample_other(sampling, node);
}

uint64_t node_sample(const Node *expression, const Point *point)
{
    return sample(&(Sampling){.point = point}, expression);
}

uint64_t place_sample(const Node *place, const Point *point)
{
    return sample_place(&(Sampling){.point = point}, place);
}

uint64_t dim_sample(const Node *dim, unsigned axis, const Point *point)
{
    return sample_dim(&(Sampling){.point = point}, dim, axis);
}

uint64_t dim_constant(const Node *launch, const Node *dim, unsigned axis)
{
    Sampling sampling = {.point = &(Point){.launch = launch}};
    uint64_t value = sample_dim(&sampling, dim, axis);
    return sampling.is_open ? 0 : value;
}

bool launch_is_open(const Node *launch)
{
    return !launch->declaration || launch->type->is_dependent;
}

NodeList kernel_launches(const Proposer *proposer)
{
    NodeList launches = {0};
    const Node *kernel = proposer->kernel;
    EACH_OF (launch, proposer->tree->launches)
        if (launch->declaration == kernel ||
            (launch_is_open(launch) && !strcmp(launch->name, kernel->name) &&
             (!launch->declaration || launch->arguments.count == kernel->arguments.count)))
            PUSH(proposer->scratch, launches, launch);
    return launches;
}

uint32_t launches_block(const Proposer *proposer, unsigned axis)
{
    uint32_t size = proposer->facts->launch->block[axis];
    NodeList launches = kernel_launches(proposer);
    EACH_OF (launch, launches)
        if (dim_constant(launch, launch->block, axis) != size)
            return 0;
    return launches.count ? size : 0;
}
