// Shares work between calls of the maths library: one sincos for a sine and a cosine, and a running product for the
// powers of a loop's counter.
#include "base/text.h"
#include "edits/numbers.h"

enum { SHORT_LOOP = 256 };

// How to write a call's type; NULL if it is no real, or may differ among a template's instances.
static const char *real_type(Proposer *proposer, const Node *call)
{
    Numeric type = numeric_of(proposer, call);
    const NodeType *first = call->arguments.items[0]->type;
    if (type.kind != TYPE_FLOAT || type.is_presumed || call->is_in_argument)
        return NULL;
    if (!ends_with(call->name, "f") && first->kind == TYPE_FLOAT && first->size == type.size)
        return first->plain;
    return numeric_is_float(type) ? "float" : "double";
}

// It is worked out whenever its statement is, and before that changes anything.
static bool is_unconditional(const Node *node, const Node *statement)
{
    for (; node != statement; node = node->parent)
        if (node->parent->kind == NODE_CONDITIONAL || node->parent->op >= OPERATOR_AND)
            if (node->parent->kind != NODE_UNARY)
                return false;
    return node_is_expression(statement) || statement->kind == NODE_DECLARATIONS || statement->kind == NODE_RETURN;
}

// An assignment stores only once its right side is known.
static bool reaches(const Node *angle, const Node *statement, const Node *call)
{
    bool is_last =
        statement->kind == NODE_ASSIGN && node_holds(statement->right, call) && place_is_plain(statement->left);
    return !has_jumps_in(statement) && !node_has_directive(statement) &&
           node_is_invariant(angle, is_last ? statement->right : statement) &&
           (statement->kind != NODE_FOR || !statement->init || node_is_invariant(angle, statement->init));
}

static bool is_same_angle(Proposer *proposer, const Node *first, const Node *call)
{
    return is_math_call(proposer, call, "sin cos") && call->can_splice && !call->is_from_macro &&
           nodes_are_equal(first->arguments.items[0], call->arguments.items[0]) && real_type(proposer, call) &&
           numeric_of(proposer, call).size == numeric_of(proposer, first).size &&
           node_above(call, NODE_LAMBDA) == node_above(first, NODE_LAMBDA);
}

// The sines and cosines of its angle, from its statement on, for as long as that angle stays the same.
static NodeList find_same_angle(Proposer *proposer, const Node *first)
{
    const Node *start = node_statement(first), *angle = first->arguments.items[0];
    NodeList calls = {0},
             statements = start->parent->kind == NODE_BLOCK ? start->parent->children : (NodeList){&start, 1, 1};
    EACH_OF (statement, statements) {
        if (statement < start)
            continue;
        EACH_NODE (call, statement)
            if (is_same_angle(proposer, first, call) && reaches(angle, statement, call))
                PUSH(proposer->scratch, calls, call);
        if (!reaches(angle, statement, NULL))
            break;
    }
    return calls;
}

static bool holds_any(NodeList outers, const Node *node)
{
    EACH_OF (outer, outers)
        if (node_holds(outer, node) || node_holds(node, outer))
            return true;
    return false;
}

// Gives the share of the work that its lines have.
static double fuse(Proposer *proposer, const Node *first, NodeList *done, StringList *taken)
{
    const Node *statement = node_statement(first), *angle = first->arguments.items[0], *parent = statement->parent;
    const char *type = real_type(proposer, first);
    if (!type || !angle->can_splice || !is_unconditional(first, statement) || !statement->can_splice ||
        statement->is_in_argument || parent->is_from_macro || parent->init == statement || parent->step == statement ||
        parent->kind == NODE_LABEL || numeric_of(proposer, angle).size != numeric_of(proposer, first).size ||
        numeric_of(proposer, angle).kind != TYPE_FLOAT)
        return 0;
    NodeList calls = find_same_angle(proposer, first);
    uint32_t sines = 0;
    double share = 0;
    EACH_OF (call, calls) {
        sines += *call->name == 's';
        share += node_heat(proposer, call);
        if (holds_any(*done, call))
            return 0;
    }
    if (!sines || sines == calls.count || share < LEAST_HEAT || !nodes_have(calls, first))
        return 0;
    const char *sine = name_after(proposer, angle, "sin_%s", "angle", taken);
    const char *cosine = name_after(proposer, angle, "cos_%s", "angle", taken);
    splice_lines_before(proposer, statement,
                        SAY("%s %s, %s;\nsincos%s(%s, &%s, &%s);", type, sine, cosine, strcmp(type, "float") ? "" : "f",
                            node_text(proposer->scratch, angle), sine, cosine));
    EACH_OF (call, calls)
        splice_over(proposer, call, *call->name == 's' ? sine : cosine);
    APPEND(proposer->scratch, *done, calls);
    return share;
}

void propose_sincos(Proposer *proposer, const Finding *finding)
{
    NodeList nodes = device_expressions(proposer, false), done = {0};
    StringList taken = {0};
    double share = 0;
    EACH_OF (node, nodes)
        if (is_math_call(proposer, node, "sin cos") && !holds_any(done, node))
            share += fuse(proposer, node, &done, &taken);
    offer(proposer, finding,
          (Edit){.kind = "fuse-sincos",
                 .title = "take the sine and cosine of an angle with one call",
                 .place = node_place(done.count ? done.items[0] : NULL),
                 .grade = GRADE_ROUNDING,
                 .saving = MIN(share, 1) * 0.3,
                 .limits = ARITHMETIC_LIMITS,
                 .then = "fast-math"});
}

// The loop that counts the exponent up by one from a constant, which is the first exponent. `k + 1` counts too.
static const Node *loop_of_exponent(const Node *call, CountedLoop *counted, int64_t *first)
{
    const Node *exponent = call->arguments.items[1];
    if (exponent->kind == NODE_CAST && exponent->type->kind == TYPE_FLOAT)
        exponent = exponent->operand;
    bool is_sum = node_is_operator(exponent, OPERATOR_ADD) && exponent->right->has_value;
    int64_t offset = is_sum ? exponent->right->value : 0;
    const Node *counter = node_variable(is_sum ? exponent->left : exponent);
    for (const Node *loop = node_loop(call); loop && counter; loop = node_loop(loop)) {
        if (!loop_is_counted(loop, counted) || counted->variable != counter)
            continue;
        int64_t start = counted->start->value;
        bool fits = counted->start->has_value && MIN(start, offset) >= 0 && MAX(start, offset) <= SHORT_LOOP &&
                    counted->stride == 1 && counter->type->size >= sizeof(int) && node_holds(loop->body, call) &&
                    loop->step->can_splice;
        *first = fits ? start + offset : 0;
        return fits ? loop : NULL;
    }
    return NULL;
}

// It is multiplied in the loop's header, so that a `continue` does not skip that.
static bool run_product(Proposer *proposer, const Node *call, StringList *taken, bool *is_long)
{
    CountedLoop counted;
    int64_t first;
    const Node *loop = loop_of_exponent(call, &counted, &first), *base = call->arguments.items[0];
    const char *type = loop ? real_type(proposer, call) : NULL;
    if (!type || !can_precede(proposer, base, loop))
        return false;
    Numeric of_base = numeric_of(proposer, base);
    bool is_wider = of_base.kind == TYPE_FLOAT && of_base.size > numeric_of(proposer, call).size;
    const char *factor =
        is_wider ? SAY("(%s)%s", type, node_operand_text(proposer->scratch, base)) : node_text(proposer->scratch, base);
    const char *name = name_after(proposer, base, "%s_power", "base", taken);
    const char *start = first > 1 ? SAY("%s((%s)%s, (%s)%d)", call->name, type,
                                        node_operand_text(proposer->scratch, base), type, (int)first)
                        : first   ? factor
                                  : "1";
    splice_lines_before(proposer, loop, SAY("%s %s = %s;", type, name, start));
    splice_after(proposer, loop->step, SAY(", %s *= %s", name, factor));
    splice_over(proposer, call, name);
    *is_long |= counted.iterations < 0 || counted.iterations > SHORT_LOOP;
    return true;
}

void propose_products(Proposer *proposer, const Finding *finding)
{
    NodeList nodes = device_expressions(proposer, false);
    StringList taken = {0};
    const Node *last = NULL;
    bool is_long = false;
    double share = 0;
    EACH_OF (node, nodes)
        if (is_math_call(proposer, node, "pow") && node->arguments.count == 2 &&
            node_heat(proposer, node) >= LEAST_HEAT && run_product(proposer, node, &taken, &is_long)) {
            share += node_heat(proposer, node);
            last = node;
        }
    offer(proposer, finding,
          (Edit){.kind = "running-product",
                 .title = "keep a running product instead of calling pow",
                 .place = node_place(last),
                 .grade = GRADE_ROUNDING,
                 .assumption = is_long ? "The loop is short enough for an error that grows by up to half a last digit "
                                         "with each iteration."
                                       : NULL,
                 .saving = MIN(share, 1) * 0.85,
                 .limits = ARITHMETIC_LIMITS,
                 .then = "fast-math"});
}
