// Finds the sums, products, minima and maxima that a loop gathers, and joins the lanes' parts of them with shuffles.
#include "edits/numbers.h"
#include "edits/spread.h"
#include "tree/effects.h"

enum { LONGEST_ARRAY = 32 };

static bool can_shuffle(const NodeType *type)
{
    return type->kind == TYPE_FLOAT || (type->kind == TYPE_INTEGER && type->size >= 4) ||
           (type->kind == TYPE_OTHER && type->is_dependent);
}

static bool is_plain_assignment(const Node *node)
{
    return node_is(node, NODE_ASSIGN) && !node->op && !node->is_overloaded;
}

static unsigned count_of(const Node *root, const Node *place)
{
    unsigned count = 0;
    EACH_NODE (node, root)
        count += place->kind == NODE_SUBSCRIPT ? node_variable(node) == node_root(place) : nodes_are_equal(node, place);
    return count;
}

// The place is a term of the value, or with another operator than `+` an operand at any depth.
static bool is_term(const Node *value, const Node *place, Operator op)
{
    if (nodes_are_equal(value, place))
        return true;
    if (op == OPERATOR_ADD && node_is_call(value, "fma fmaf __fmaf_rn __fma_rn") && value->arguments.count == 3)
        return is_term(LAST(value->arguments), place, op);
    if (op == OPERATOR_ADD && node_is_operator(value, OPERATOR_SUBTRACT))
        return is_term(value->left, place, op);
    return node_is_operator(value, op) && (is_term(value->left, place, op) || is_term(value->right, place, op));
}

// If the test compares the place with something else, this is that. `op` is how it must compare for a true test.
static const Node *rival_in(const Node *test, const Node *place, Operator *op)
{
    if (node_is_operator(test, OPERATOR_AND))
        return rival_in(count_of(test->left, place) ? test->left : test->right, place, op);
    if (test->kind != NODE_BINARY || test->op < OPERATOR_LESS || test->op > OPERATOR_GREATER_EQUAL)
        return NULL;
    bool is_first = nodes_are_equal(test->left, place);
    bool is_less = test->op == OPERATOR_LESS || test->op == OPERATOR_LESS_EQUAL;
    const Node *rival = is_first ? test->right : test->left;
    *op = is_less != is_first ? OPERATOR_LESS : OPERATOR_GREATER;
    bool is_alike = !strcmp(rival->type->canonical, place->type->canonical);
    return (is_first || nodes_are_equal(test->right, place)) && is_alike && node_is_pure(rival) ? rival : NULL;
}

static bool is_strict(const Node *test, const Node *place)
{
    while (test->op == OPERATOR_AND)
        test = count_of(test->left, place) ? test->left : test->right;
    return test->op == OPERATOR_LESS || test->op == OPERATOR_GREATER;
}

static bool is_only_use(const Node *name, const Node *loop)
{
    EACH_OF (use, name->declaration->uses)
        if (use != name && node_holds(loop, use))
            return false;
    return true;
}

// `if (x < least) { least = x; where = i; }`
static bool read_takeover(Arena *arena, const Node *choice, const Node *loop, const Node *index, Reduction *found)
{
    const Node *place = found->place, *rival = rival_in(choice->condition, place, &found->op);
    if (!rival || choice->otherwise || choice->init || place->kind == NODE_SUBSCRIPT || count_of(choice, place) != 2)
        return false;
    NodeList statements = node_statements(arena, choice->then);
    EACH_OF (statement, statements) {
        if (!is_plain_assignment(statement) || !node_is_pure(statement->right))
            return false;
        if (nodes_are_equal(statement->left, place) && nodes_are_equal(statement->right, rival))
            continue;
        const Node *rider = node_variable(statement->left);
        if (!rider || count_of(statement, place) || !variable_is_own(rider) || node_holds(loop, rider) ||
            variable_escapes(rider) || !can_shuffle(rider->type) || !is_only_use(statement->left, loop))
            return false;
        PUSH(arena, found->riders, rider);
        if (node_variable(node_uncast(statement->right)) == index && rider->type->kind == TYPE_INTEGER)
            found->position = rider;
    }
    return found->riders.count + 1 == statements.count &&
           (!found->riders.count || (found->position && is_strict(choice->condition, place)));
}

// `least = x < least ? x : least`
static bool read_selection(const Node *value, Reduction *found)
{
    const Node *rival =
        value->condition->op == OPERATOR_AND ? NULL : rival_in(value->condition, found->place, &found->op);
    bool keeps = nodes_are_equal(value->then, found->place);
    if (!rival || !nodes_are_equal(keeps ? value->otherwise : value->then, rival) ||
        !(keeps || nodes_are_equal(value->otherwise, found->place)))
        return false;
    if (keeps)
        found->op = found->op == OPERATOR_LESS ? OPERATOR_GREATER : OPERATOR_LESS;
    found->takes_nan = keeps && rival->type->kind != TYPE_INTEGER;
    return true;
}

// `sum += x`, `sum++`, `sum = a * b + sum` or `top = fmaxf(top, x)`, and the same with `*`, `|`, `&` and `^`.
static bool read_update(const Node *statement, Reduction *found)
{
    static const Operator joins[] = {OPERATOR_ADD, OPERATOR_MULTIPLY, OPERATOR_BIT_OR, OPERATOR_BIT_AND,
                                     OPERATOR_BIT_XOR};
    const Node *place = found->place, *value = statement->right;
    const NodeType *type = place->type;
    found->op = OPERATOR_ADD;
    if (node_is_operator(statement, OPERATOR_INCREMENT) || node_is_operator(statement, OPERATOR_DECREMENT))
        return statement->operand == place;
    if (statement->kind != NODE_ASSIGN || statement->is_overloaded)
        return false;
    if (type->kind == TYPE_INTEGER && value->type->kind != TYPE_INTEGER && value->type->kind != TYPE_BOOL)
        return false; // it would be cut off at each step
    if (value->kind == NODE_CONDITIONAL && !statement->op)
        return count_of(value, place) == 2 && read_selection(value, found);
    if (count_of(value, place) != !statement->op)
        return false;
    for (size_t i = 0; i < COUNT_OF(joins); i++) {
        found->op = joins[i];
        if (statement->op ? statement->op == joins[i] || statement->op == OPERATOR_SUBTRACT
                          : is_term(value, place, joins[i]))
            return true;
    }
    found->op = OPERATOR_NONE;
    found->function = value->name;
    bool converts =
        type->kind == TYPE_INTEGER && (value->type->size != type->size || value->type->is_signed != type->is_signed);
    return !statement->op && node_is_call(value, "min max fmin fmax fminf fmaxf") && value->arguments.count == 2 &&
           !converts && !(value->declaration && value->declaration->file) &&
           (nodes_are_equal(value->arguments.items[0], place) || nodes_are_equal(value->arguments.items[1], place));
}

// Of `next = sum + x; sum = next;`, where the loop has no other use for `next`: the first, given either.
static const Node *relayed(const Node *statement, const Node *place, const Node *loop)
{
    if (!is_plain_assignment(statement) || statement->parent->kind != NODE_BLOCK)
        return NULL;
    const Node *relay = node_variable(nodes_are_equal(statement->left, place) ? statement->right : statement->left);
    const Node *uses[3] = {0};
    size_t count = 0;
    if (!relay || strcmp(relay->type->canonical, place->type->canonical) != 0)
        return NULL;
    EACH_OF (use, relay->uses)
        if (node_holds(loop, use) && count < COUNT_OF(uses))
            uses[count++] = use;
    const Node *first = count == 2 ? uses[0]->parent : NULL, *second = count == 2 ? uses[1]->parent : NULL;
    if (!is_plain_assignment(first) || !is_plain_assignment(second) || first->parent != statement->parent ||
        second->parent != first->parent || first->left != uses[0] || !nodes_are_equal(second->left, place))
        return NULL;
    for (const Node *between = first->after; between < second; between = between->after)
        if (between->kind != NODE_ASSIGN || count_of(between, place) ||
            (place->kind != NODE_NAME && !node_variable(between->left) && !fields_differ(between->left, place)))
            return NULL;
    return variable_is_own(relay) && second->right == uses[1] ? first : NULL;
}

static bool read_use(Arena *arena, const Node *loop, const Node *index, Reduction *found)
{
    const Node *place = found->place, *statement = node_statement(place), *relay = relayed(statement, place, loop);
    const Node *around = node_is(statement->parent, NODE_BLOCK) ? statement->parent->parent : statement->parent;
    const Node *choice = statement->kind == NODE_IF ? statement : around;
    if (choice->kind == NODE_IF && node_holds(loop, choice) && count_of(choice->condition, place))
        return read_takeover(arena, choice, loop, index, found);
    if (relay)
        return read_update(relay, found);
    return (statement->kind != NODE_ASSIGN || nodes_are_equal(statement->left, place)) && read_update(statement, found);
}

// The variable itself, a member at any depth, or an element of a short array.
static bool is_followed(const Node *place)
{
    if (place->kind == NODE_SUBSCRIPT)
        return node_variable(place->left) && place->left->type->count && place->left->type->count <= LONGEST_ARRAY;
    for (; place->kind == NODE_MEMBER; place = place->operand)
        if (!place->operand || place->is_arrow ||
            (place->operand->type->declaration && place->operand->type->declaration->is_union))
            return false;
    return place->kind == NODE_NAME;
}

static bool is_written_in(const Node *place, const Node *variable, const Node *loop)
{
    EACH_OF (use, variable->uses)
        if (node_holds(loop, use) && node_touch(use) & TOUCH_WRITE &&
            (place->kind != NODE_MEMBER || nodes_are_equal(node_whole_place(use), place)))
            return true;
    return false;
}

static bool join_alike(const Reduction *a, const Reduction *b)
{
    return a->op == b->op && (!a->function || !strcmp(a->function, b->function)) &&
           (!(a->riders.count + b->riders.count) || (a->position == b->position && a->riders.count == b->riders.count));
}

// In a template, an integer is given a float.
static bool is_cut(Proposer *proposer, const Node *place)
{
    const Node *value = node_statement(place)->right;
    return value && numeric_of(proposer, place).kind == TYPE_INTEGER && numeric_of(proposer, value).kind == TYPE_FLOAT;
}

ReductionList variable_reductions(Proposer *proposer, const Node *variable, const Node *loop, const Node *index)
{
    Arena *arena = proposer->scratch;
    ReductionList all = {0};
    EACH_OF (use, variable->uses) {
        Reduction found = {.place = node_whole_place(use)}, *known = NULL;
        if (!node_holds(loop, use))
            continue;
        if (!can_shuffle(found.place->type) || !is_followed(found.place) || node_touch(use) & TOUCH_ESCAPE)
            return (ReductionList){0};
        if (!is_written_in(found.place, variable, loop))
            continue;
        EACH (Reduction, other, all)
            known = found.place->kind != NODE_MEMBER || nodes_are_equal(other->place, found.place) ? other : known;
        if (is_cut(proposer, found.place) || !read_use(arena, loop, index, &found) ||
            (known && !join_alike(known, &found)))
            return (ReductionList){0};
        if (known)
            known->takes_nan |= found.takes_nan;
        else
            PUSH(arena, all, found);
    }
    return all;
}

static bool is_added_to(Proposer *proposer, const Node *place, const Node *loop, const Effects *effects,
                        Premises *premises)
{
    Reduction found = {.place = place};
    const Node *statement = node_statement(place), *relay = relayed(statement, place, loop);
    return node_holds(loop->body, place) && place->can_splice && place->kind != NODE_CALL && can_shuffle(place->type) &&
           (relay || statement->kind != NODE_ASSIGN || nodes_are_equal(statement->left, place)) &&
           read_update(relay ? relay : statement, &found) && found.op == OPERATOR_ADD && !is_cut(proposer, place) &&
           !access_own_variable(proposer, place) && address_is_steady(proposer, place, true, loop, effects, premises);
}

bool store_is_sum(Proposer *proposer, const Node *store, const Node *loop, const Effects *effects, Premises *premises)
{
    Premises more = *premises;
    if (!is_added_to(proposer, store, loop, effects, &more))
        return false;
    const NodeList accesses[] = {effects->loads, effects->stores};
    for (size_t i = 0; i < COUNT_OF(accesses); i++)
        EACH_OF (access, accesses[i]) {
            bool commutes = !strcmp(access->type->canonical, store->type->canonical) &&
                            is_added_to(proposer, access, loop, effects, &more);
            if (!commutes && !fields_differ(access, store) && !accesses_are_apart(proposer, access, store, &more))
                return false;
        }
    *premises = more;
    return true;
}

// Of two zeros, a comparison may keep the other.
bool reduction_rounds(const Reduction *reduction)
{
    return !reduction->function && !reduction->position && reduction->place->type->kind != TYPE_INTEGER;
}

static bool starts_at_zero(const Node *variable, const Node *loop)
{
    if (!variable)
        return false;
    const Node *init = node_uncast(variable->init);
    EACH_OF (use, variable->uses)
        if (use < loop && node_touch(use) & TOUCH_WRITE)
            return false;
    return init && variable->kind == NODE_VARIABLE && node_loop(variable) == node_loop(loop) &&
           ((init->has_value && !init->value) || (init->has_real && init->real == 0));
}

static const char *place_text(Proposer *proposer, const Node *place, const char *element)
{
    if (place->kind == NODE_SUBSCRIPT)
        return SAY("%s[%s]", place->left->name, element);
    return place->kind == NODE_MEMBER ? SAY("%s.%s", place_text(proposer, place->operand, element), place->name)
                                      : place->name;
}

typedef struct Shuffle {
    const char *mask, *offset;
} Shuffle;

static const char *shuffled(Proposer *proposer, Shuffle shuffle, const char *name)
{
    return SAY("__shfl_xor_sync(%s, %s, %s)", shuffle.mask, name, shuffle.offset);
}

// The lines as the body of an `if` or a loop, if there is one.
static const char *headed(Proposer *proposer, const char *head, const char *lines)
{
    if (!head)
        return lines;
    return strchr(lines, '\n') ? SAY("%s {\n%s}", head, lines_indented(proposer, lines)) : SAY("%s\n\t%s", head, lines);
}

// On a tie the earlier iteration wins, as it did.
static const char *takeover_lines(Proposer *proposer, const Reduction *reduction, const char *name, Shuffle shuffle,
                                  StringList *taken)
{
    const Node *place = reduction->place;
    const char *rival = tree_fresh_name(proposer->scratch, place, SAY("other_%s", node_root(place)->name), taken);
    const char *copies = SAY("const auto %s = %s;", rival, shuffled(proposer, shuffle, name));
    const char *test = SAY("%s %s %s", rival, operator_text(reduction->op), name), *sets = SAY("%s = %s;", name, rival);
    EACH_OF (rider, reduction->riders) {
        const char *other = tree_fresh_name(proposer->scratch, place, SAY("other_%s", rider->name), taken);
        copies = SAY("%s\nconst auto %s = %s;", copies, other, shuffled(proposer, shuffle, rider->name));
        sets = SAY("%s\n%s = %s;", sets, rider->name, other);
        if (rider == reduction->position)
            test = SAY("%s || (%s == %s && %s < %s)", test, rival, name, other, rider->name);
    }
    return SAY("%s\n%s", copies, headed(proposer, SAY("if (%s)", test), sets));
}

// A variable stands in for the place during the loop. It adds to `stores` the line that hands the sum in.
static const char *splice_stand_in(Proposer *proposer, const Node *place, const Node *loop, TextSwapList *rewrites,
                                   StringList *taken, const char **stores)
{
    const char *name = tree_fresh_name(proposer->scratch, loop, SAY("%s_sum", access_name(proposer, place)), taken);
    splice_lines_before(proposer, loop, SAY("%s %s = 0;", place->type->plain, name));
    *stores = SAY("%s\nif (%s != 0)\n\t%s += %s;", *stores, name, rewritten(proposer, place, *rewrites), name);
    EACH_NODE (node, loop->body)
        if (nodes_are_equal(node, place)) {
            rewrites_drop(rewrites, node);
            splice_over(proposer, node, name);
        }
    return name;
}

void splice_reductions(Proposer *proposer, ReductionList reductions, const Node *loop, const RowLanes *lanes,
                       TextSwapList *rewrites, StringList *lasting)
{
    StringList taken = {0};
    const char *offset = tree_fresh_name(proposer->scratch, loop, "offset", &taken), *starts = "", *joins = "",
               *stores = "";
    const char *element = tree_fresh_name(proposer->scratch, loop, "element", &taken);
    Shuffle shuffle = {lanes->mask, offset};
    EACH (const Reduction, reduction, reductions) {
        const Node *place = reduction->place;
        if (!is_followed(place) || !variable_is_own(node_root(place)) ||
            node_root(place)->type->kind == TYPE_REFERENCE) {
            const char *sum = splice_stand_in(proposer, place, loop, rewrites, lasting, &stores);
            joins = SAY("%s%s%s += %s;", joins, *joins ? "\n" : "", sum, shuffled(proposer, shuffle, sum));
            continue;
        }
        const char *name = place_text(proposer, place, element), *other = shuffled(proposer, shuffle, name);
        const char *each = place->kind != NODE_SUBSCRIPT ? NULL
                                                         : SAY("for (int %s = 0; %s < %u; %s++)", element, element,
                                                               (unsigned)place->left->type->count, element);
        Operator op = reduction->op;
        bool compares = op == OPERATOR_LESS || op == OPERATOR_GREATER;
        const char *join = reduction->function ? SAY("%s = %s(%s, %s);", name, reduction->function, name, other)
                           : compares          ? takeover_lines(proposer, reduction, name, shuffle, &taken)
                                               : SAY("%s %s= %s;", name, operator_text(op), other);
        joins = SAY("%s%s%s", joins, *joins ? "\n" : "", headed(proposer, each, join));
        if (op == OPERATOR_MULTIPLY ||
            ((op == OPERATOR_ADD || op == OPERATOR_BIT_XOR) && !starts_at_zero(node_variable(place), loop)))
            starts = SAY("%s%s%s", starts, *starts ? "\n" : "",
                         headed(proposer, each, SAY("%s = %d;", name, op == OPERATOR_MULTIPLY)));
    }
    if (*starts)
        splice_lines_before(proposer, loop, headed(proposer, SAY("if (%s != 0)", lanes->lane), starts));
    const char *steps = SAY("for (int %s = %u; %s > 0; %s /= 2)", offset, lanes->count / 2, offset, offset);
    if (*joins)
        splice_lines_after(proposer, loop, headed(proposer, steps, joins));
    if (*stores)
        splice_lines_after(proposer, loop, headed(proposer, SAY("if (%s == 0)", lanes->lane), stores + 1));
}
