// Keeps float arithmetic in float: suffixes for literals, float functions, and casts for constants that others share.
// Also writes pow(x, 2) as x * x, since the compiler keeps the whole logarithm and exponential, even for powf.
#include <ctype.h>
#include <float.h>
#include <math.h>

#include "edits/numbers.h"
#include "edits/passages.h"

enum { LARGEST_BASE = 24, MOST_POWERS = 32 };

static const char double_functions[] =
    "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sinpi cospi exp exp2 exp10 expm1 log log2 log10 "
    "log1p pow sqrt rsqrt cbrt rcbrt hypot erf erfc erfinv normcdf tgamma lgamma fabs fmin fmax fma fmod remainder "
    "floor ceil trunc round rint copysign";
static const char double_constants[] = "M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_E M_LOG2E M_LOG10E M_LN2 M_LN10 "
                                       "M_SQRT2 M_SQRT1_2 CUDART_PI DBL_EPSILON";

static bool is_real(const NodeType *type, uint64_t size)
{
    return type->kind == TYPE_FLOAT && type->size == size;
}

static bool is_library_call(const Node *call, const char *names)
{
    return node_is_call(call, names) && call->declaration && !call->declaration->file &&
           call->callee->kind == NODE_NAME;
}

// 0 unless it is a literal 2, 3 or 4.
static int small_exponent(const Node *node)
{
    double value = node->is_from_macro          ? 0
                   : node->kind == NODE_REAL    ? node->real
                   : node->kind == NODE_INTEGER ? (double)node->value
                                                : 0;
    return value == 2 || value == 3 || value == 4 ? (int)value : 0;
}

static bool can_repeat(const Node *base)
{
    EACH_NODE (node, base)
        if (node->kind == NODE_CALL)
            return false;
    return base->can_splice && base->after - base <= LARGEST_BASE && node_is_pure(base);
}

// With `floats_only`, it leaves a call that works in double precision.
static bool multiply(Proposer *proposer, const Node *call, bool floats_only)
{
    if (!is_library_call(call, "pow powf") || call->arguments.count != 2 || !call->can_splice || call->is_from_macro)
        return false;
    const Node *base = call->arguments.items[0], *power = call->arguments.items[1];
    int exponent = small_exponent(power);
    if (!exponent || !can_repeat(base) ||
        (floats_only && node_is_call(call, "pow") &&
         (!is_real(power->type, sizeof(float)) || is_real(base->type, sizeof(double)))))
        return false;
    // A product of integers could overflow, or turn a later division into a whole one, so it starts from 1.0f.
    Text text = {.arena = proposer->scratch};
    text_add(&text, base->type->kind == TYPE_FLOAT ? "(" : "(1.0f * ");
    for (int factor = 1; factor <= exponent; factor++)
        text_format(&text, "%s%s", node_operand_text(proposer->scratch, base), factor < exponent ? " * " : ")");
    splice_over(proposer, call, text.data);
    return true;
}

static void offer_products(Proposer *proposer, const Finding *finding)
{
    offer(proposer, finding,
          (Edit){.kind = "multiply-power", .title = "multiply instead of calling pow", .grade = GRADE_ROUNDING});
}

void propose_powers(Proposer *proposer, const Finding *finding)
{
    unsigned count = 0;
    EACH_OF (function, proposer->functions)
        EACH_NODE (node, function->has_error ? NULL : function)
            count += count < MOST_POWERS && multiply(proposer, node, true);
    offer_products(proposer, finding);
}

typedef struct Narrowing {
    Proposer *proposer;
    NodeList nodes;  // that are blamed
    NodeList macros; // whose bodies are narrowed
} Narrowing;

static bool fits_float(double value)
{
    return value <= FLT_MAX && (value >= FLT_MIN || fpclassify(value) == FP_ZERO);
}

// Whether a function that is no part of the kernel names it.
static bool is_shared(const Proposer *proposer, const Node *declaration)
{
    EACH_OF (use, declaration->uses) {
        const Node *function = tree_function_at(use->file, use->line);
        if (function && !nodes_have(proposer->functions, function))
            return true;
    }
    return false;
}

// A global, a constant or a parameter. Any other double was chosen to hold a result.
static bool reads_double_constant(const Node *name)
{
    const Node *variable = node_variable(name);
    return variable && variable->file && is_real(variable->type, sizeof(double)) && node_touch(name) == TOUCH_READ &&
           (!variable->is_local || variable->type->is_const || variable->kind == NODE_PARAMETER);
}

static bool is_declared_alone(const Node *variable)
{
    EACH_OF (other, variable->parent->children)
        if (other != variable && other->file == variable->file && other->range.begin == variable->range.begin &&
            other->kind == variable->kind)
            return false;
    return true;
}

// A constant is made float where it is defined, unless other code would change with it; then its use is cast.
static void narrow_variable(Proposer *proposer, const Node *variable, Passage use)
{
    Passage head = declaration_head(variable), word = {head.file, range_find_word(head.file, head.range, "double")};
    if (variable->kind != NODE_VARIABLE || !variable->type->is_const || !word.range.end ||
        !is_declared_alone(variable) || passage_find(proposer, head, "__constant__ __device__").file ||
        is_shared(proposer, variable)) {
        splice_at(proposer, use.file, use.range.begin, "(float)");
        return;
    }
    const Node *init = variable->init;
    splice_passage(proposer, word, "float");
    if (node_is(init, NODE_REAL) && !init->is_from_macro && is_real(init->type, sizeof(double)) &&
        fits_float(init->real))
        splice_at(proposer, init->file, init->range.end, "f");
}

// Where the literal of type double that starts with this word ends, or 0. `value` is the literal's.
static uint32_t double_end(Passage word, double *value)
{
    const char *text = (const char *)word.file->text.data + word.range.begin;
    char *end = NULL;
    if (!isdigit((unsigned char)text[*text == '.']))
        return 0;
    *value = strtod(text, &end);
    size_t size = (size_t)(end - text);
    bool is_whole = strcspn(text, tolower((unsigned char)text[1]) == 'x' ? "pP" : ".eE") >= size;
    return is_whole || isalnum((unsigned char)*end) || *end == '_' || *end == '\'' ? 0
                                                                                   : word.range.begin + (uint32_t)size;
}

// Whether a cast before its name applies to all of it.
static bool is_one_operand(const Node *macro)
{
    Passage first = word_at(macro->file, macro->inside.begin);
    first = word_is(first, "- +") ? word_after(first) : first;
    uint32_t end =
        word_is(first, "(") ? tree_closing_bracket(first.file, first.range.begin) + 1 : double_end(first, &(double){0});
    return !macro->takes_arguments && MAX(end, first.range.end) >= macro->inside.end;
}

static bool holds_double(const Proposer *proposer, const Node *macro)
{
    PassageList parts = passage_expand(proposer, macro_text(macro));
    EACH (const Passage, part, parts)
        EACH_WORD (word, *part)
            if (double_end(word, &(double){0}) || word_is(word, double_constants))
                return true;
    return false;
}

// Likewise for the use of a macro.
static void narrow_macro(Narrowing *narrowing, Passage use)
{
    Proposer *proposer = narrowing->proposer;
    const Node *macro = word_macro(use);
    if (macro ? is_one_operand(macro) && holds_double(proposer, macro) && is_shared(proposer, macro)
              : word_is(use, double_constants))
        splice_at(proposer, use.file, use.range.begin, "(float)");
    else if (macro && !nodes_have(narrowing->macros, macro))
        PUSH(proposer->scratch, narrowing->macros, macro);
}

// Its nodes have no text of their own, so they are matched to its words by name.
static void narrow_word(Narrowing *narrowing, Passage word)
{
    narrow_macro(narrowing, word);
    EACH_OF (node, narrowing->nodes) {
        if (node->kind != NODE_NAME || !node->is_from_macro || !word_is(word, node->name))
            continue;
        if (is_library_call(node->parent, double_functions) && node->parent->callee == node)
            splice_at(narrowing->proposer, word.file, word.range.end, "f");
        else if (reads_double_constant(node))
            narrow_variable(narrowing->proposer, node->declaration, word);
    }
}

static void narrow_body(Narrowing *narrowing, Passage body)
{
    Passage previous = {0}, before = {0};
    uint32_t done = 0;
    EACH_WORD (word, body) {
        double value = 0;
        bool is_left = (word_is(before, "float") && word_is(previous, "( )")) || word_is(previous, ". : #") ||
                       (word_is(before, "-") && word_is(previous, ">")) || word_is(word_after(word), "#");
        uint32_t end = double_end(word, &value);
        if (word.range.begin >= done && !is_left && end && fits_float(value))
            splice_at(narrowing->proposer, word.file, end, "f");
        else if (word.range.begin >= done && !is_left)
            narrow_word(narrowing, word);
        done = MAX(done, end);
        before = previous;
        previous = word;
    }
}

// An unqualified call that does not have floats alone for its arguments.
static bool calls_double_function(const Node *callee)
{
    const Node *call = callee->parent;
    bool has_other = false;
    EACH_OF (argument, call->arguments)
        has_other |= !is_real(argument->type, sizeof(float));
    return call->callee == callee && is_library_call(call, double_functions) && has_other &&
           (callee->is_from_macro || callee->name_at == callee->range.begin);
}

static void narrow_node(Narrowing *narrowing, const Node *node)
{
    Proposer *proposer = narrowing->proposer;
    bool is_literal = node->kind == NODE_REAL && is_real(node->type, sizeof(double)) && fits_float(node->real);
    bool is_function = node->kind == NODE_NAME && calls_double_function(node);
    if (!(is_literal || is_function || reads_double_constant(node)) || !node->file ||
        (node->parent->kind == NODE_CAST && is_real(node->parent->type, sizeof(float))))
        return;
    Passage first = word_at(node->file, node->range.begin);
    if (node->is_from_macro)
        narrow_macro(narrowing, first);
    else if (is_literal || is_function)
        splice_at(proposer, node->file, node->range.end, "f");
    else
        narrow_variable(proposer, node->declaration, first);
}

static void narrow(Proposer *proposer, NodeList nodes)
{
    Narrowing narrowing = {proposer, .nodes = nodes};
    EACH_OF (node, nodes)
        narrow_node(&narrowing, node);
    for (uint32_t i = 0; i < narrowing.macros.count; i++)
        narrow_body(&narrowing, macro_text(narrowing.macros.items[i]));
}

// It keeps a double, or a type that may be one, so its double literals are meant.
static bool holds_wide_value(Proposer *proposer, NodeList nodes)
{
    EACH_OF (node, nodes) {
        bool is_value = node->kind == NODE_VARIABLE || node->kind == NODE_SUBSCRIPT || node->kind == NODE_MEMBER ||
                        node->kind == NODE_CAST || node_is_operator(node, OPERATOR_DEREFERENCE) ||
                        (node_variable(node) && !reads_double_constant(node));
        if (is_real(node->kind == NODE_RETURN ? node_function(node)->type->target : node->type, sizeof(double))
                ? is_value || node->kind == NODE_RETURN
                : is_value && node->type->is_dependent && node->type->kind == TYPE_OTHER &&
                      !numeric_is_float(numeric_of(proposer, node)))
            return true;
    }
    return false;
}

// Those of each line that converts between float and double, though it keeps floats alone.
static NodeList nodes_converting(Proposer *proposer)
{
    NodeList all = {0};
    EACH (CodeLine *, line, proposer->facts->lines) {
        NodeList nodes = (*line)->marks & MARK_CONVERTS ? nodes_at(proposer, line_place(*line)) : (NodeList){0};
        if (nodes.count && !nodes_have(all, nodes.items[0]) && !holds_wide_value(proposer, nodes))
            APPEND(proposer->scratch, all, nodes);
    }
    return all;
}

void propose_floats(Proposer *proposer, const Finding *finding)
{
    NodeList nodes = finding ? nodes_blamed(proposer, finding, false) : nodes_converting(proposer), others = {0};
    const Node *product = NULL;
    EACH_OF (node, nodes) {
        if (multiply(proposer, node, false))
            product = node;
        else if (!node_holds(product, node))
            PUSH(proposer->scratch, others, node);
    }
    if (product) {
        narrow(proposer, others);
        offer_products(proposer, finding);
    }
    narrow(proposer, nodes);
    offer(proposer, finding,
          (Edit){.kind = "float-math",
                 .title = finding ? "use float literals and functions" : "use float literals and functions throughout",
                 .grade = GRADE_ROUNDING,
                 .then = "fast-math"});
}
