// Keeps in registers what a loop loads and stores at one address in every iteration.
#include "edits/lookahead.h"
#include "tree/effects.h"

enum { MOST_PLACES = 32, MOST_ACCESSES = 256, MOST_LOOPS = 3 };

typedef struct Promotion {
    const Node *loop;
    Effects effects;
    NodeList accesses, kept;
    const char *entry; // the test that the loop runs at all: "" if it always does, NULL if that cannot be written
    Premises premises;
    StringList taken, names;
    TextSwapList rewrites;
    Text before, after;
    bool rounds, needs_entry;
} Promotion;

// Each of its uses lies in a loop that starts by setting it.
static bool is_only_counter(const Node *variable)
{
    EACH_OF (use, variable->uses) {
        CountedLoop counted;
        const Node *loop = node_loop(use);
        while (loop &&
               !(loop_is_counted(loop, &counted) && counted.variable == variable && !node_holds(counted.start, use)))
            loop = node_loop(loop);
        if (!loop)
            return false;
    }
    return true;
}

// Pure, but for the variables of a GNU statement expression, as in a macro for the minimum.
static bool is_repeatable(Proposer *proposer, const Node *part, const Node *counter)
{
    Effects effects = node_effects(proposer->scratch, part);
    EACH_OF (variable, effects.writes)
        if (variable != counter && !node_holds(part, variable))
            return false;
    EACH_NODE (node, effects.is_opaque ? part : NULL)
        if (node->kind == NODE_CALL || node->kind == NODE_ASM || node->kind == NODE_OTHER_STATEMENT ||
            node->is_overloaded ||
            (node->kind == NODE_OTHER_EXPRESSION && !(node->children.count == 1 && node[1].kind == NODE_BLOCK)))
            return false;
    return !effects.stores.count && !effects.synchronises && !effects.leaves;
}

static bool is_opaque(Proposer *proposer, const Node *loop)
{
    CountedLoop counted;
    EACH_OF (part, loop->children)
        if (node_effects(proposer->scratch, part).is_opaque &&
            (part == loop->body || !loop_is_counted(loop, &counted) ||
             !is_repeatable(proposer, part, counted.variable)))
            return true;
    return false;
}

// Also a statement expression that is all of a macro, since the operator before it is not.
static bool has_own_text(const Node *operand)
{
    const Node *parent = operand->parent;
    return operand->can_splice ||
           (operand->kind == NODE_OTHER_EXPRESSION && parent->can_splice && !parent->is_from_macro &&
            operand->range.begin > parent->range.begin && operand->range.end == parent->range.end);
}

static const char *entry_test(Proposer *proposer, const Node *loop)
{
    CountedLoop counted;
    if (!loop->init)
        return node_is_pure(loop->condition) ? rewritten(proposer, loop->condition, (TextSwapList){0}) : NULL;
    if (!loop_is_counted(loop, &counted) || !is_repeatable(proposer, counted.start, NULL) ||
        !is_repeatable(proposer, counted.bound, NULL) || !has_own_text(counted.start) || !has_own_text(counted.bound) ||
        !copy_type(counted.variable) || node_mentions(counted.start, counted.variable))
        return NULL;
    EACH_NODE (node, counted.bound)
        if (node_variable(node) && !node_holds(counted.bound, node->declaration) &&
            (node_holds(loop, node->declaration) || node->declaration == counted.variable))
            return NULL;
    if (counted.iterations > 0)
        return "";
    if (!is_only_counter(counted.variable)) // the variable must get its first value even so
        return SAY("(%s) %s %s", node_text(proposer->scratch, loop->init), operator_text(counted.comparison),
                   node_operand_text(proposer->scratch, counted.bound));
    const NodeType *type = counted.variable->type;
    bool is_as_is =
        !strcmp(counted.start->type->canonical, type->canonical) ||
        (counted.start->has_value && !counted.start->value && (type->is_signed || !counted.bound->type->is_signed));
    return SAY("%s%s %s %s", is_as_is ? "" : SAY("(%s)", type->plain),
               node_operand_text(proposer->scratch, counted.start), operator_text(counted.comparison),
               node_operand_text(proposer->scratch, counted.bound));
}

// The first iteration comes to it, whatever the data.
static bool is_always_reached(const Node *loop, const Node *access)
{
    CountedLoop counted;
    if (!node_holds(loop->body, access))
        return false;
    for (const Node *node = loop->body; node < access; node++)
        if (node->kind == NODE_BREAK || node->kind == NODE_CONTINUE)
            return false;
    for (const Node *node = access; node != loop->body; node = node->parent) {
        const Node *parent = node->parent;
        if (guard_of(node) || parent->kind == NODE_SWITCH || parent->kind == NODE_LAMBDA ||
            (node_is_loop(parent) && !(loop_is_counted(parent, &counted) && counted.iterations > 0)))
            return false;
    }
    return true;
}

static const Node *split_offset(const Node *index, int64_t *offset)
{
    bool has_offset = node_is_operator(index, OPERATOR_ADD) && index->right->has_value;
    *offset = index->has_value ? index->value : has_offset ? index->right->value : 0;
    return index->has_value ? NULL : has_offset ? index->left : index;
}

// As p[3 * i] and p[3 * i + 1].
static bool are_neighbours(const Node *a, const Node *b)
{
    int64_t first, second;
    return a->kind == NODE_SUBSCRIPT && b->kind == NODE_SUBSCRIPT && nodes_are_equal(a->left, b->left) &&
           nodes_are_equal(split_offset(a->right, &first), split_offset(b->right, &second)) && first != second;
}

static bool is_plain_use(const Node *loop, const Node *access)
{
    const Node *parent = access->parent;
    return node_holds(loop->body, access) && access->can_splice && !node_is_operator(parent, OPERATOR_ADDRESS) &&
           !(node_touch(access) & TOUCH_ESCAPE) && parent->type->kind != TYPE_REFERENCE;
}

// The accesses to the same place, or none if another may reach it too.
static NodeList find_uses(Proposer *proposer, Promotion *promotion, const Node *place, Premises *premises)
{
    NodeList uses = {0};
    bool is_stored = false;
    EACH_OF (store, promotion->effects.stores)
        is_stored |= nodes_are_equal(store, place);
    EACH_OF (access, promotion->accesses) {
        bool is_store = nodes_have(promotion->effects.stores, access);
        if (nodes_are_equal(access, place) && is_plain_use(promotion->loop, access))
            PUSH(proposer->scratch, uses, access);
        else if ((is_stored || is_store) && !fields_differ(access, place) && !are_neighbours(access, place) &&
                 !accesses_are_apart(proposer, is_stored ? access : place, is_stored ? place : access, premises))
            return (NodeList){0};
    }
    return uses;
}

static bool only_adds(NodeList uses)
{
    EACH_OF (use, uses) {
        const Node *update = use->parent;
        bool adds = update->kind == NODE_ASSIGN
                        ? update->left == use && (update->op == OPERATOR_ADD || update->op == OPERATOR_SUBTRACT) &&
                              update->right->type->kind == use->type->kind
                        : node_is_operator(update, OPERATOR_INCREMENT);
        if (!adds || !node_is_statement(update) || (use->type->kind != TYPE_INTEGER && use->type->kind != TYPE_FLOAT))
            return false;
    }
    return true;
}

static bool only_assigns(NodeList uses)
{
    EACH_OF (use, uses)
        if (node_touch(use) & TOUCH_WRITE && (use->parent->kind != NODE_ASSIGN || use->parent->is_from_macro ||
                                              use->is_in_argument || use->outer.begin != use->range.begin))
            return false;
    return true;
}

// A place that the loop may never come to is not touched before it: what is added there is summed from zero. One that
// it always reads but may never write keeps its stores.
static void keep_place(Proposer *proposer, Promotion *promotion, const Node *place)
{
    const Node *loop = promotion->loop;
    Premises premises = promotion->premises;
    if (!copy_type(place) || place->kind == NODE_CALL || place->is_overloaded || !is_plain_use(loop, place) ||
        !address_is_steady(proposer, place, true, loop, &promotion->effects, &premises))
        return;
    if (access_meets_variables(proposer, place, promotion->effects.reads) ||
        access_meets_variables(proposer, place, promotion->effects.writes))
        return;
    NodeList uses = find_uses(proposer, promotion, place, &premises);
    bool is_stored = false, is_reached = false, is_always_stored = false;
    EACH_OF (use, uses) {
        bool stores = node_touch(use) & TOUCH_WRITE, always = promotion->entry && is_always_reached(loop, use);
        is_stored |= stores;
        is_reached |= always;
        is_always_stored |= stores && always;
    }
    bool is_whole = is_stored ? is_always_stored : is_reached, is_hindered = is_stored;
    EACH_OF (store, promotion->effects.stores)
        is_hindered |= accesses_may_alias(place, store);
    bool writes_through = !is_whole && is_reached && only_assigns(uses);
    is_whole |= writes_through;
    if (!uses.count || !is_hindered || !(is_whole || only_adds(uses)))
        return;
    const char *array = access_name(proposer, place), *text = node_text(proposer->scratch, place);
    const char *wish = SAY("%s_%s", array, place->kind == NODE_MEMBER ? place->name : is_whole ? "value" : "sum");
    const char *name = tree_fresh_name(proposer->scratch, loop, wish, &promotion->taken);
    text_format(&promotion->before, "%s %s = %s;\n", copy_type(place), name, is_whole ? text : "0");
    if (is_stored && !writes_through)
        text_add(&promotion->after,
                 is_whole ? SAY("%s = %s;\n", text, name) : SAY("if (%s != 0)\n\t%s += %s;\n", name, text, name));
    EACH_OF (use, uses)
        rewrite_node(proposer, &promotion->rewrites, use,
                     writes_through && node_touch(use) & TOUCH_WRITE ? SAY("%s = %s", text, name) : name);
    APPEND(proposer->scratch, promotion->kept, uses);
    names_add(proposer, &promotion->names, array);
    promotion->premises = premises;
    promotion->rounds |= !is_whole && place->type->kind != TYPE_INTEGER;
    promotion->needs_entry |= is_whole && *promotion->entry;
}

static void splice_promotion(Proposer *proposer, const Promotion *promotion)
{
    const Node *loop = promotion->loop;
    const char *before = text_string(&promotion->before), *after = text_string(&promotion->after);
    if (promotion->needs_entry) {
        const char *pragmas = range_as_lines(proposer, loop->file, (TextRange){loop->outer.begin, loop->range.begin},
                                             node_indent(proposer->scratch, loop), 0);
        const char *text = rewritten(proposer, loop, promotion->rewrites);
        const char *lines =
            SAY("%s%s%s%s\n%s", before, pragmas, text, statement_range(loop).end > loop->range.end ? ";" : "", after);
        splice_statement(proposer, loop, SAY("if (%s) {\n%s}", promotion->entry, lines_indented(proposer, lines)));
        return;
    }
    splice_lines_before(proposer, loop, before);
    splice_rewrites(proposer, loop->file, promotion->rewrites);
    if (*after)
        splice_lines_after(proposer, loop, after);
}

static bool promote(Proposer *proposer, const Finding *finding, const Node *loop)
{
    Promotion promotion = {loop, loop_effects(proposer, loop), .before.arena = proposer->scratch,
                           .after.arena = proposer->scratch};
    const Effects *effects = &promotion.effects;
    if (effects->synchronises || (effects->is_opaque && is_opaque(proposer, loop)) || effects->leaves ||
        !effects->stores.count || effects->loads.count + effects->stores.count > MOST_ACCESSES)
        return false;
    APPEND(proposer->scratch, promotion.accesses, effects->stores);
    EACH_OF (load, effects->loads)
        if (!nodes_have(effects->stores, load))
            PUSH(proposer->scratch, promotion.accesses, load);
    promotion.entry = entry_test(proposer, loop);
    EACH_OF (place, promotion.accesses)
        if (promotion.taken.count < MOST_PLACES && !nodes_have(promotion.kept, place))
            keep_place(proposer, &promotion, place);
    // With nothing assumed, the compiler has mostly done the same.
    const char *assumption = premises_text(proposer, &promotion.premises);
    bool may_store = promotion.after.size && proposer->facts->loads_after_store;
    if (promotion.kept.count && (assumption || promotion.rounds || may_store || finding))
        splice_promotion(proposer, &promotion);
    return offer(proposer, finding,
                 (Edit){"keep-in-register",
                        SAY("keep %s in registers over the loop", names_text(proposer, promotion.names)),
                        .place = node_place(loop), .grade = promotion.rounds ? GRADE_ROUNDING : GRADE_SAFE,
                        .assumption = assumption, .saving = finding ? finding->share : 0});
}

void propose_promote(Proposer *proposer, const Finding *finding)
{
    NodeList loops = hot_loops(proposer, finding);
    uint32_t offered = 0;
    for (uint32_t i = loops.count; i-- && offered < MOST_LOOPS;)
        offered += promote(proposer, finding, loops.items[i]);
}
