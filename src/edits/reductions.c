// Finds the sums, products, minima and maxima that a loop gathers, and joins the lanes' parts of them with shuffles.
#include "edits/numbers.h"
#include "edits/spread.h"
#include "tree/effects.h"

enum { LONGEST_ARRAY = 32, MOST_MEMBERS = 8 };

static bool can_shuffle(const NodeType *type)
{
    return type->kind == TYPE_FLOAT || (type->kind == TYPE_INTEGER && type->size >= 4) ||
           (type->kind == TYPE_OTHER && type->is_dependent);
}

static bool is_plain_assignment(const Node *node)
{
    return node && node->kind == NODE_ASSIGN && !node->op && !node->is_overloaded;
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
    if (!rival || choice->otherwise || choice->init || (place->kind == NODE_SUBSCRIPT && node_is_array(place->left)) ||
        count_of(choice, place) != 2)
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

// Of a small struct of numbers, or of a vector such as float3. Else empty.
static StringList members_of(Arena *arena, const NodeType *type)
{
    static const char *const axes[] = {"x", "y", "z", "w"}, *const elements[] = {"float", "double", "int", "uint"};
    StringList members = {0};
    const Node *record = type->declaration;
    for (size_t i = 0; i < COUNT_OF(elements) && !(record && record->file); i++)
        for (int count = 2; count <= 4; count++)
            if (!strcmp(type->canonical, arena_format(arena, "%s%d", elements[i], count)))
                for (int axis = 0; axis < count; axis++)
                    PUSH(arena, members, axes[axis]);
    if (type->kind != TYPE_RECORD || !record || !record->file)
        return members;
    uint64_t size = 0; // it tells of a base class
    EACH_OF (field, record->children)
        if (field->kind == NODE_FIELD && can_shuffle(field->type) && !field->is_bit_field) {
            PUSH(arena, members, field->name);
            size += field->type->size;
        }
    bool is_open =
        !node_find_word(record, record->range, "class").end && !node_find_word(record, record->range, "private").end;
    return size == type->size && is_open && !record->is_union && members.count <= MOST_MEMBERS ? members
                                                                                               : (StringList){0};
}

// `sum += v`, `sum = sum + v` or `sum = cuCadd(sum, v)`, of a whole struct.
static bool adds_whole(const Node *use)
{
    const Node *statement = node_statement(use), *value = statement->right;
    if (statement->kind != NODE_ASSIGN || !nodes_are_equal(statement->left, use) ||
        count_of(value, use) != !statement->op)
        return false;
    if (statement->op)
        return statement->op == OPERATOR_ADD || statement->op == OPERATOR_SUBTRACT;
    if (node_is_call(value, "cuCadd cuCaddf cuCfma cuCfmaf") && value->arguments.count)
        return nodes_are_equal(LAST(value->arguments), use) ||
               (value->arguments.count == 2 && nodes_are_equal(value->arguments.items[0], use));
    return is_term(value, use, OPERATOR_ADD);
}

static ReductionList struct_sum(Arena *arena, const Node *variable, const Node *loop)
{
    ReductionList all = {0};
    EACH_OF (use, variable->uses) {
        if (node_holds(loop, use) && !adds_whole(use))
            return (ReductionList){0};
        if (node_holds(loop, use) && !all.count && members_of(arena, use->type).count)
            PUSH(arena, all, (Reduction){use, .op = OPERATOR_ADD});
    }
    return all;
}

// The `sum = 0` in `for (sum = 0, i = 0; ...`, which all lanes may do.
static bool is_cleared_first(const Node *use, const Node *loop)
{
    const Node *setting = use->parent, *value = setting->right;
    return node_holds(loop->init, use) && use->type->kind != TYPE_RECORD && is_plain_assignment(setting) &&
           setting->left == use && ((value->has_value && !value->value) || (value->has_real && value->real == 0));
}

ReductionList variable_reductions(Proposer *proposer, const Node *variable, const Node *loop, const Node *index)
{
    Arena *arena = proposer->scratch;
    ReductionList all = struct_sum(arena, variable, loop);
    if (all.count)
        return all;
    EACH_OF (use, variable->uses) {
        Reduction found = {.place = node_whole_place(use)}, *known = NULL;
        if (!node_holds(loop, use) || is_cleared_first(use, loop))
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

static bool is_extreme(const Reduction *reduction)
{
    return reduction->function || reduction->op == OPERATOR_LESS || reduction->op == OPERATOR_GREATER;
}

static bool gathers_in_memory(Proposer *proposer, Reduction *found, const Node *loop, const Effects *effects,
                              Premises *premises)
{
    const Node *place = found->place;
    return node_holds(loop->body, place) && place->can_splice && place->kind != NODE_CALL && can_shuffle(place->type) &&
           read_use(proposer->scratch, loop, NULL, found) && !found->riders.count &&
           (found->op == OPERATOR_ADD || is_extreme(found)) && !is_cut(proposer, place) &&
           !access_own_variable(proposer, place) && address_is_steady(proposer, place, true, loop, effects, premises);
}

bool store_reduces(Proposer *proposer, Reduction *found, const Node *loop, const Effects *effects, Premises *premises)
{
    const Node *store = found->place;
    Premises more = *premises;
    if (!gathers_in_memory(proposer, found, loop, effects, &more))
        return false;
    const NodeList accesses[] = {effects->loads, effects->stores};
    for (size_t i = 0; i < COUNT_OF(accesses); i++)
        EACH_OF (access, accesses[i]) {
            Reduction other = {.place = access};
            bool commutes = !strcmp(access->type->canonical, store->type->canonical) &&
                            gathers_in_memory(proposer, &other, loop, effects, &more) && join_alike(found, &other) &&
                            (!is_extreme(found) || nodes_are_equal(access, store));
            found->takes_nan |= commutes && other.takes_nan;
            if (!commutes && !fields_differ(access, store) && !accesses_are_apart(proposer, access, store, &more))
                return false;
        }
    *premises = more;
    return true;
}

// Of two zeros, a comparison may keep the other.
bool reduction_rounds(const Reduction *reduction)
{
    return !reduction->is_flag && !reduction->function && !reduction->position &&
           reduction->place->type->kind != TYPE_INTEGER;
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
    const char *earlier; // how the index of an earlier iteration compares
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
    const char *op = reduction->is_search ? shuffle.earlier : operator_text(reduction->op);
    const Node *place = reduction->place;
    const char *rival = tree_fresh_name(proposer->scratch, place,
                                        SAY("other_%s", strpbrk(name, ".[") ? node_root(place)->name : name), taken);
    const char *copies = SAY("const auto %s = %s;", rival, shuffled(proposer, shuffle, name));
    const char *test = SAY("%s %s %s", rival, op, name), *sets = SAY("%s = %s;", name, rival);
    EACH_OF (rider, reduction->riders) {
        const char *other = tree_fresh_name(proposer->scratch, place, SAY("other_%s", rider->name), taken);
        copies = SAY("%s\nconst auto %s = %s;", copies, other, shuffled(proposer, shuffle, rider->name));
        sets = SAY("%s\n%s = %s;", sets, rider->name, other);
        if (rider == reduction->position)
            test = SAY("%s || (%s == %s && %s %s %s)", test, rival, name, other, shuffle.earlier, rider->name);
    }
    return SAY("%s\n%s", copies, headed(proposer, SAY("if (%s)", test), sets));
}

// A variable stands in for the place during the loop. It adds to `stores` the line that hands the result in.
static const char *splice_stand_in(Proposer *proposer, const Reduction *reduction, const Node *loop,
                                   TextSwapList *rewrites, StringList *taken, const char **stores)
{
    const Node *place = reduction->place;
    bool is_sum = !is_extreme(reduction);
    const char *name = tree_fresh_name(proposer->scratch, loop,
                                       SAY("%s_%s", access_name(proposer, place), is_sum ? "sum" : "best"), taken);
    const char *text = rewritten(proposer, place, *rewrites), *start = is_sum ? "0" : text;
    splice_lines_before(proposer, loop, SAY("%s %s = %s;", place->type->plain, name, start));
    *stores = SAY("%s\nif (%s != %s)\n\t%s %s %s;", *stores, name, start, text, is_sum ? "+=" : "=", name);
    EACH_NODE (node, loop->body)
        if (nodes_are_equal(node, place)) {
            rewrites_drop(rewrites, node);
            splice_over(proposer, node, name);
        }
    return name;
}

static const char *flag_lines(Proposer *proposer, const Reduction *flag, const char *mask)
{
    const char *name = flag->place->name;
    if (flag->place->type->kind == TYPE_BOOL)
        return SAY("%s = __%s_sync(%s, %s);", name, flag->raised ? "any" : "all", mask, name);
    return SAY("if (__any_sync(%s, %s == %d))\n\t%s = %d;", mask, name, (int)flag->raised, name, (int)flag->raised);
}

static const char *lines_joined(Proposer *proposer, const char *first, const char *second)
{
    return *first ? SAY("%s\n%s", first, second) : second;
}

void splice_reductions(Proposer *proposer, ReductionList reductions, const StrideLoop *stride, const RowLanes *lanes,
                       TextSwapList *rewrites, StringList *lasting)
{
    StringList taken = {0};
    const Node *loop = stride->loop;
    const char *offset = tree_fresh_name(proposer->scratch, loop, "offset", &taken), *starts = "", *joins = "",
               *stores = "", *after = "";
    const char *element = tree_fresh_name(proposer->scratch, loop, "element", &taken);
    Shuffle shuffle = {lanes->mask, offset, stride->counts_down ? ">" : "<"};
    EACH (const Reduction, reduction, reductions) {
        const Node *place = reduction->place;
        if (reduction->is_flag) {
            after = lines_joined(proposer, after, flag_lines(proposer, reduction, lanes->mask));
            continue;
        }
        if (place->type->kind == TYPE_RECORD) {
            StringList members = members_of(proposer->scratch, place->type);
            for (uint32_t i = 0; i < members.count; i++) {
                const char *name = SAY("%s.%s", place->name, members.items[i]);
                starts = lines_joined(proposer, starts, SAY("%s = 0;", name));
                joins = lines_joined(proposer, joins, SAY("%s += %s;", name, shuffled(proposer, shuffle, name)));
            }
            continue;
        }
        bool is_own = is_followed(place) && variable_is_own(node_root(place));
        const char *name = !is_own ? splice_stand_in(proposer, reduction, loop, rewrites, lasting, &stores)
                           : reduction->is_search ? splice_search(proposer, stride, lasting)
                                                  : place_text(proposer, place, element);
        const char *other = shuffled(proposer, shuffle, name);
        const char *each =
            !is_own || place->kind != NODE_SUBSCRIPT
                ? NULL
                : SAY("for (int %s = 0; %s < %u; %s++)", element, element, (unsigned)place->left->type->count, element);
        Operator op = reduction->op;
        bool compares = op == OPERATOR_LESS || op == OPERATOR_GREATER;
        const char *join = reduction->function ? SAY("%s = %s(%s, %s);", name, reduction->function, name, other)
                           : compares          ? takeover_lines(proposer, reduction, name, shuffle, &taken)
                                               : SAY("%s %s= %s;", name, operator_text(op), other);
        joins = lines_joined(proposer, joins, headed(proposer, each, join));
        if (op == OPERATOR_MULTIPLY ||
            ((op == OPERATOR_ADD || op == OPERATOR_BIT_XOR) && is_own && !starts_at_zero(node_variable(place), loop)))
            starts =
                lines_joined(proposer, starts, headed(proposer, each, SAY("%s = %d;", name, op == OPERATOR_MULTIPLY)));
    }
    if (*starts)
        splice_lines_before(proposer, loop, headed(proposer, SAY("if (%s != 0)", lanes->lane), starts));
    const char *steps = SAY("for (int %s = %u; %s > 0; %s /= 2)", offset, lanes->count / 2, offset, offset);
    if (*joins)
        after = lines_joined(proposer, after, headed(proposer, steps, joins));
    if (*after)
        splice_lines_after(proposer, loop,
                           node_function(loop)->is_host ? SAY("#ifdef __CUDA_ARCH__\n%s\n#endif", after) : after);
    if (*stores)
        splice_lines_after(proposer, loop, headed(proposer, SAY("if (%s == 0)", lanes->lane), stores + 1));
}
