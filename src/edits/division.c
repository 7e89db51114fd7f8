// Replaces divisions: floats by a reciprocal or a faster sequence, and remainders by a power of two by a mask.
#include "edits/passages.h"

enum { DEEPEST_POWER = 8 };

// Of a binary operator or an assignment. None unless it is written between its operands.
static Passage sign_of(const Node *node, Operator op)
{
    if (!node->left || node->op != op || node->is_overloaded || node->is_from_macro || !node->left->can_splice ||
        !node->right->can_splice)
        return (Passage){0};
    Passage sign = word_at(node->file, node->left->outer.end);
    return word_is(sign, operator_text(op)) ? sign : (Passage){0};
}

static bool is_float(const Node *node)
{
    return node->type->kind == TYPE_FLOAT && node->type->size == sizeof(float);
}

static bool is_power_of_two(const Node *node)
{
    return node->has_value && node->value > 0 && !(node->value & (node->value - 1));
}

// Whether it divides in single precision, and is no reciprocal already.
static bool wants_reciprocal(const Node *division)
{
    const Node *left = division->left, *right = division->right;
    if (left->has_value ? left->value == 1 : left->has_real && left->real == 1)
        return false;
    return is_float(right) ? is_float(division) || division->type->is_dependent
                           : is_float(division) && right->type->kind == TYPE_INTEGER && !is_power_of_two(right);
}

static bool offer_reciprocals(Proposer *proposer, const Finding *finding, NodeList nodes, bool is_fast)
{
    EACH_OF (division, nodes) {
        Passage sign = sign_of(division, OPERATOR_DIVIDE);
        if (!sign.file || !wants_reciprocal(division))
            continue;
        const Node *divisor = division->right;
        bool is_loose =
            !is_fast && divisor->outer.begin == divisor->range.begin && division->kind == NODE_ASSIGN &&
            strcmp(node_operand_text(proposer->scratch, divisor), node_text(proposer->scratch, divisor)) != 0;
        splice_passage(proposer, sign, "*");
        splice_at(proposer, sign.file, divisor->outer.begin,
                  is_fast    ? "__fdividef(1.0f, "
                  : is_loose ? "(1.0f / ("
                             : "(1.0f / ");
        splice_at(proposer, sign.file, divisor->outer.end, is_loose ? "))" : ")");
    }
    bool is_written = proposer->draft.count && !proposer->is_spoiled;
    offer(proposer, finding,
          (Edit){.kind = "reciprocal",
                 .title = is_fast ? "multiply by a fast reciprocal" : "multiply by the reciprocal",
                 .grade = GRADE_ROUNDING,
                 .choice = "float division"});
    return is_written;
}

// Such as a reciprocal, or one in a template: fast-math edits it at its line.
static bool has_plain_division(NodeList nodes)
{
    EACH_OF (node, nodes)
        if (sign_of(node, OPERATOR_DIVIDE).file && (is_float(node) || node->type->is_dependent))
            return true;
    return false;
}

static bool is_power(const Node *node, int depth);

// A local that starts at a power of two, and is only ever doubled or halved.
static bool stays_power(const Node *variable, int depth)
{
    if (variable->kind != NODE_VARIABLE || !variable->is_local || !variable->init || variable_escapes(variable) ||
        !is_power(variable->init, depth))
        return false;
    EACH_OF (use, variable->uses) {
        const Node *step = use->parent;
        if (!(node_touch(use) & TOUCH_WRITE))
            continue;
        bool shifts = step->op == OPERATOR_SHIFT_LEFT || step->op == OPERATOR_SHIFT_RIGHT;
        bool scales = step->op == OPERATOR_MULTIPLY || step->op == OPERATOR_DIVIDE;
        if (step->kind != NODE_ASSIGN || !(shifts || (scales && is_power(step->right, depth))))
            return false;
    }
    return true;
}

// A template's parameter is left to the proof, which sees each instance.
static bool is_power(const Node *node, int depth)
{
    if (node->has_value || depth == DEEPEST_POWER)
        return is_power_of_two(node);
    if (node_is_operator(node, OPERATOR_MULTIPLY))
        return is_power(node->left, depth + 1) && is_power(node->right, depth + 1);
    if (node_is_operator(node, OPERATOR_SHIFT_LEFT))
        return is_power(node->left, depth + 1);
    return node_variable(node) ? stays_power(node->declaration, depth + 1)
                               : node->kind == NODE_NAME && node_is(node->declaration, NODE_TEMPLATE_PARAMETER);
}

// Only in a test for zero, which holds for negative numbers too. The compiler deals with a constant divisor.
static void mask_remainder(Proposer *proposer, const Node *remainder)
{
    Passage sign = sign_of(remainder, OPERATOR_REMAINDER);
    const Node *test = remainder->parent, *divisor = remainder->right;
    if (!sign.file || remainder->kind != NODE_BINARY || !remainder->can_splice ||
        !(node_is_operator(test, OPERATOR_EQUAL) || node_is_operator(test, OPERATOR_NOT_EQUAL)) ||
        !test->right->has_value || test->right->value || divisor->has_value || !is_power(divisor, 0))
        return;
    bool is_bracketed = remainder->outer.begin < remainder->range.begin;
    const char *power =
        (node_is_operator(divisor, OPERATOR_MULTIPLY) ? node_text : node_operand_text)(proposer->scratch, divisor);
    splice_trial(proposer, sign.file, divisor->outer,
                 SAY(TRIAL_POWER "<%u>(%s, %s - 1)", sign.range.begin, node_text(proposer->scratch, divisor), power));
    if (!is_bracketed)
        splice_before(proposer, remainder, "(");
    splice_range(proposer, sign.file, (TextRange){sign.range.begin, divisor->outer.end},
                 SAY("& (%s - 1)%s", power, is_bracketed ? "" : ")"));
}

static void offer_masks(Proposer *proposer, const Finding *finding, NodeList nodes)
{
    EACH_OF (node, nodes)
        mask_remainder(proposer, node);
    offer(proposer, finding,
          (Edit){.kind = "mask-remainder", .title = "test a remainder by a power of two with a mask"});
}

void propose_division(Proposer *proposer, const Finding *finding)
{
    NodeList nodes = nodes_blamed(proposer, finding, false);
    if (!finding->evidence || !strstr(finding->evidence, "FCHK")) { // which only a float division has
        offer_masks(proposer, finding, nodes);
        return;
    }
    offer_reciprocals(proposer, finding, nodes, false);
    if (offer_reciprocals(proposer, finding, nodes, true) || has_plain_division(nodes))
        return; // a flag for the whole file is only for what a macro or a library divides
    Edit edit = {.kind = "fast-division",
                 .title = "build with -prec-div=false",
                 .grade = GRADE_ROUNDING,
                 .choice = "float division"};
    PUSH(proposer->arena, edit.flags_added, "-prec-div=false");
    offer(proposer, finding, edit);
}
