#include "edits/shortcuts.h"

#include <math.h>

#include "edits/helpers.h"
#include "edits/numbers.h"
#include "edits/passages.h"

enum { LONGEST_BASE = 24, MOST_WRITTEN = 4, MOST_FACTORS = 16 };

static void rename_call(Proposer *proposer, const Shortcut *shortcut)
{
    splice_over(proposer, shortcut->node->callee, shortcut->with);
}

// x * rsqrtf(x) would make a NaN of zero.
static void invert_root(Proposer *proposer, const Shortcut *shortcut)
{
    splice_before(proposer, shortcut->node, "__fdividef(1.0f, ");
    splice_over(proposer, shortcut->node->callee, "rsqrtf");
    splice_after(proposer, shortcut->node, ")");
}

static void divide_fast(Proposer *proposer, const Shortcut *shortcut)
{
    splice_as_call(proposer, shortcut->node, shortcut->with);
}

static void multiply_by_root(Proposer *proposer, const Shortcut *shortcut)
{
    const Node *node = shortcut->node, *root = node->right;
    bool is_one = node->kind == NODE_BINARY && node->left->kind <= NODE_REAL && !node->left->is_from_macro &&
                  (node->left->has_real ? node->left->real == 1 : node->left->value == 1) &&
                  numeric_of(proposer, node).size == numeric_of(proposer, root).size;
    if (is_one)
        splice_range(proposer, node->file, (TextRange){node->range.begin, root->outer.begin}, "");
    else
        splice_operator(proposer, node, node->kind == NODE_ASSIGN ? "*=" : "*");
    splice_over(proposer, root->callee, shortcut->with);
}

// It needs parentheses to become a factor.
static bool is_loose(const Node *node)
{
    return node->outer.begin == node->range.begin && node->kind >= NODE_BINARY && node->kind <= NODE_CONDITIONAL;
}

// The compiler works the reciprocal out once, for all the divisions that share it.
static void multiply_by_reciprocal(Proposer *proposer, const Shortcut *shortcut)
{
    const Node *node = shortcut->node, *right = node->right;
    bool is_bare = node->kind == NODE_ASSIGN && is_loose(right);
    uint32_t sign = tree_skip_blanks(node->file, node->left->outer.end);
    const char *gap = range_text(proposer->scratch, node->file, (TextRange){sign + 1, right->outer.begin});
    splice_range(proposer, node->file, (TextRange){sign, right->outer.begin},
                 SAY("*%s(1.0 / %s", gap, is_bare ? "(" : ""));
    splice_after(proposer, node, is_bare ? "))" : ")");
}

// Drops the call's first or second argument, which is a constant.
static void call_with_one(Proposer *proposer, const Shortcut *shortcut)
{
    const Node *call = shortcut->node, *base = call->arguments.items[0], *exponent = call->arguments.items[1];
    splice_over(proposer, call->callee, shortcut->with);
    splice_range(proposer, call->file,
                 strstr(shortcut->with, "exp") ? (TextRange){base->outer.begin, exponent->outer.begin}
                                               : (TextRange){base->outer.end, exponent->outer.end},
                 "");
}

// Powers of one base then share its logarithm.
static void exponentiate(Proposer *proposer, const Shortcut *shortcut)
{
    const Node *call = shortcut->node, *base = call->arguments.items[0], *exponent = call->arguments.items[1];
    bool is_bare = is_loose(exponent);
    splice_over(proposer, call->callee, "exp(log");
    splice_range(proposer, call->file, (TextRange){base->outer.end, exponent->outer.begin}, is_bare ? ") * (" : ") * ");
    if (is_bare)
        splice_after(proposer, call, ")");
}

static void multiply_out(Proposer *proposer, const Shortcut *shortcut)
{
    const Node *call = shortcut->node;
    const char *base = node_operand_text(proposer->scratch, call->arguments.items[0]), *product = base;
    double exponent = 0;
    real_constant(call->arguments.items[1], &exponent);
    for (int factors = 1; factors < (int)fabs(exponent); factors++)
        product = SAY("%s * %s", product, base);
    if (exponent != rint(exponent))
        product = SAY("%s * sqrt%s(%s)", product, numeric_is_float(numeric_of(proposer, call)) ? "f" : "",
                      node_text(proposer->scratch, call->arguments.items[0]));
    splice_over(proposer, call, SAY(exponent < -1 ? "(1 / (%s))" : exponent < 0 ? "(1 / %s)" : "(%s)", product));
}

// A base of another type is converted first, as the call did.
static void raise_by_helper(Proposer *proposer, const Shortcut *shortcut)
{
    const Node *call = shortcut->node, *base = call->arguments.items[0], *second = call->arguments.items[1];
    Numeric type = numeric_of(proposer, call), of_base = numeric_of(proposer, base);
    double exponent = 0;
    real_constant(second, &exponent);
    const char *as = of_base.kind == TYPE_FLOAT && of_base.size <= type.size ? ""
                     : numeric_is_float(type)                                ? ", float"
                     : of_base.kind                                          ? ", double"
                                                                             : "";
    splice_over(proposer, call->callee,
                SAY("%s%s<%d%s>", exponent < 0 ? "(1 / " : "", shortcut->with, (int)fabs(exponent), as));
    splice_range(proposer, call->file, (TextRange){base->outer.end, second->outer.end}, "");
    if (exponent < 0)
        splice_after(proposer, call, ")");
}

// The word for the function in the body of the macro that writes the call. None if code of the host's uses that too.
static Passage word_in_macro(Proposer *proposer, const Node *call)
{
    Passage word = passage_find(proposer, word_at(call->callee->file, call->callee->range.begin), call->name);
    EACH_OF (macro, proposer->tree->macros) {
        if (macro->file != word.file || word.range.begin < macro->inside.begin || macro->inside.end < word.range.end)
            continue;
        EACH_OF (use, macro->uses) {
            const Node *function = tree_function_at(use->file, use->line);
            if (!function || function->is_host || !(function->is_device || function->is_global))
                return (Passage){0};
        }
        return macro->uses.count && word.file->text.data[word.range.begin - 1] != ':' ? word : (Passage){0};
    }
    return (Passage){0};
}

static void rename_in_macro(Proposer *proposer, const Shortcut *shortcut)
{
    splice_passage(proposer, word_in_macro(proposer, shortcut->node), shortcut->with);
}

static void wrap_by_rounding(Proposer *proposer, const Shortcut *shortcut)
{
    const Node *call = shortcut->node;
    const char *x = node_operand_text(proposer->scratch, call->arguments.items[0]);
    const char *y = node_operand_text(proposer->scratch, call->arguments.items[1]);
    const char *f = ends_with(shortcut->with, "f") ? "f" : "";
    splice_over(proposer, call, SAY("fma%s(-%s(%s * (1.0%s / %s)), %s, %s)", f, shortcut->with, x, f, y, y, x));
}

static bool is_root(Proposer *proposer, const Node *node)
{
    return is_math_call(proposer, node, "sqrt") && node->callee->can_splice && !node->callee->is_from_macro &&
           numeric_of(proposer, node).kind == TYPE_FLOAT &&
           numeric_of(proposer, node->arguments.items[0]).kind == TYPE_FLOAT;
}

static bool is_division(const Node *node)
{
    return (node->kind == NODE_BINARY || node->kind == NODE_ASSIGN) && node->op == OPERATOR_DIVIDE &&
           operator_is_plain(node);
}

// It is a constant, or the same through a loop, or another division has it too.
static bool is_divisor_reused(const Node *division)
{
    const Node *divisor = division->right, *loop = node_loop(division);
    if (divisor->has_real || divisor->has_value || (loop && node_is_invariant(divisor, loop)))
        return true;
    EACH_NODE (other, node_above(division, NODE_BLOCK))
        if (other != division && other->op == OPERATOR_DIVIDE && nodes_are_equal(other->right, divisor))
            return true;
    return false;
}

static Shortcut shortcut_of_division(Proposer *proposer, const Node *node, Numeric type)
{
    double constant = 0, dividend = 0;
    bool is_constant = real_constant(node->right, &constant);
    if (is_constant && (fabs(frexp(constant, &(int){0})) == 0.5 || !(fabs(constant) > 1e-30 && fabs(constant) < 1e30)))
        return (Shortcut){0};
    unsigned needs = is_constant ? 0 : NEEDS_DIVISOR;
    if (is_root(proposer, node->right)) {
        bool is_float = numeric_is_float(numeric_of(proposer, node->right));
        return (Shortcut){node, multiply_by_root, is_float ? "rsqrtf" : "rsqrt", FAMILY_QUOTIENTS, .saving = 0.5};
    }
    if (numeric_is_float(type))
        return (Shortcut){node, divide_fast, "__fdividef", FAMILY_QUOTIENTS, needs, .saving = 0.4};
    if ((real_constant(node->left, &dividend) && dividend == 1) || !is_divisor_reused(node))
        return (Shortcut){0};
    return (Shortcut){node, multiply_by_reciprocal, "reciprocals", FAMILY_QUOTIENTS, needs, .saving = 0.4};
}

// For a small whole exponent, whatever the base.
static Shortcut shortcut_of_product(const Node *call)
{
    const Node *first = call->arguments.items[0], *second = call->arguments.items[1];
    double exponent = 0;
    if (!first->can_splice || !second->can_splice || call->is_in_argument || real_constant(first, &(double){0}) ||
        !real_constant(second, &exponent) || exponent != rint(exponent) || fabs(exponent) < 2 ||
        fabs(exponent) > MOST_FACTORS)
        return (Shortcut){0};
    return (Shortcut){call, raise_by_helper, "raised", FAMILY_POWERS, .saving = 0.8, .helper = HELPER_FOR_POWERS};
}

// A small whole exponent often has a negative base.
static Shortcut shortcut_of_power(Proposer *proposer, const Node *call, bool is_float)
{
    double base = 0, exponent = 0;
    const Node *first = call->arguments.items[0], *second = call->arguments.items[1];
    bool knows_base = real_constant(first, &base), knows_exponent = real_constant(second, &exponent);
    bool can_drop = first->can_splice && second->can_splice && !call->is_in_argument;
    Shortcut shortcut = {call, call_with_one, .family = FAMILY_POWERS, .saving = 0.7};
    if (can_drop && knows_exponent && fabs(exponent) == 0.5) {
        shortcut.with = SAY("%ssqrt%s", exponent < 0 ? "r" : "", is_float ? "f" : "");
        shortcut.needs = NEEDS_ROOT;
        return is_float || numeric_of(proposer, first).size == sizeof(double) ? shortcut : (Shortcut){0};
    }
    if (can_drop && knows_base && (base == 2 || base == 10)) {
        shortcut.with = base == 2 ? (is_float ? "exp2f" : "exp2") : is_float ? "__exp10f" : "exp10";
        return is_float || second->type->size == sizeof(double) ? shortcut : (Shortcut){0};
    }
    Numeric of_base = numeric_of(proposer, first);
    bool is_alike = can_drop && of_base.kind == TYPE_FLOAT && numeric_is_float(of_base) == is_float;
    bool can_repeat =
        is_alike && !knows_base && node_is_pure(first) && first->range.end - first->range.begin <= LONGEST_BASE;
    bool is_whole = exponent == rint(exponent);
    if (knows_exponent && can_repeat && 2 * exponent == rint(2 * exponent) && fabs(exponent) <= MOST_WRITTEN &&
        exponent != 0 && exponent != 1)
        return (Shortcut){call, multiply_out, "products", FAMILY_POWERS, is_whole ? 0 : NEEDS_ROOT, .saving = 0.8};
    if (knows_exponent && is_whole && fabs(exponent) <= MOST_FACTORS)
        return shortcut_of_product(call);
    if ((knows_base && (base <= 0 || knows_exponent)) || !(is_float || is_alike))
        return (Shortcut){0};
    if (!is_float)
        return (Shortcut){call, exponentiate, "exp of log", FAMILY_POWERS, knows_base ? 0 : NEEDS_BASE, .saving = 0.6};
    return (Shortcut){call, rename_call, "__powf", FAMILY_POWERS, knows_base ? 0 : NEEDS_BASE, .saving = 0.8};
}

static Shortcut shortcut_of_wrap(Proposer *proposer, const Node *call, bool is_float)
{
    EACH_OF (argument, call->arguments) {
        Numeric type = numeric_of(proposer, argument);
        if (!argument->can_splice || !node_is_pure(argument) || type.kind != TYPE_FLOAT ||
            numeric_is_float(type) != is_float)
            return (Shortcut){0};
    }
    const char *with = SAY("%s%s", starts_with(call->name, "fmod") ? "trunc" : "rint", is_float ? "f" : "");
    return (Shortcut){call, wrap_by_rounding, with, FAMILY_WRAPS, NEEDS_WRAP, .saving = 0.8};
}

static Shortcut shortcut_of_call(Proposer *proposer, const Node *call)
{
    // sincos has no result to tell its type by.
    bool is_pair = is_math_call(proposer, call, "sincos"), has_suffix = ends_with(call->name, "f");
    Numeric type = is_pair && has_suffix ? (Numeric){TYPE_FLOAT, sizeof(float), true, false}
                                         : numeric_of(proposer, is_pair ? call->arguments.items[0] : call);
    bool is_float = numeric_is_float(type), has_two = call->arguments.count == 2;
    const char *fast = SAY("__%s%s", call->name, has_suffix ? "" : "f");
    Shortcut shortcut = {0};
    if (type.kind != TYPE_FLOAT)
        return shortcut;
    if (has_two && is_math_call(proposer, call, "pow"))
        shortcut = shortcut_of_power(proposer, call, is_float);
    else if (has_two && is_math_call(proposer, call, "fmod remainder"))
        shortcut = shortcut_of_wrap(proposer, call, is_float);
    else if (is_float && is_math_call(proposer, call, "sin cos tan sincos"))
        shortcut = (Shortcut){call, rename_call, fast, FAMILY_ANGLES, NEEDS_ANGLE, .saving = 0.7};
    else if (is_float && is_math_call(proposer, call, "exp exp10 log log2 log10"))
        shortcut = (Shortcut){call, rename_call, fast, FAMILY_POWERS, .saving = *call->name == 'e' ? 0.3 : 0.6};
    else if (is_float && is_math_call(proposer, call, "tanh"))
        shortcut = (Shortcut){call, rename_call, fast, FAMILY_TANH, .saving = 0.6};
    else if (is_float && is_root(proposer, call))
        shortcut = (Shortcut){call, invert_root, "rsqrtf", FAMILY_QUOTIENTS, .saving = 0.3};
    if (!call->callee->can_splice || call->callee->is_from_macro) {
        if (shortcut.splice != rename_call || !has_suffix || !word_in_macro(proposer, call).file)
            return (Shortcut){0};
        shortcut.splice = rename_in_macro;
    }
    shortcut.needs |= type.is_presumed ? NEEDS_FLOAT : 0;
    return shortcut;
}

bool statement_has_mark(Proposer *proposer, const Node *node, Mark mark)
{
    const Node *statement = node_statement(node);
    EACH (CodeLine *, line, proposer->facts->lines)
        if ((*line)->marks & mark && statement->line <= (*line)->line && (*line)->line <= node->last_line &&
            function_at(proposer, line_place(*line)) == node_function(node))
            return true;
    return false;
}

// Its type differs among a template's instances, or with a macro such as SQRT, or is unknown. Overloads then leave all
// but floats as they are.
static Shortcut shortcut_by_overload(Proposer *proposer, const Node *node)
{
    static const struct {
        const char *names, *fast;
        Family family;
        unsigned needs;
    } forms[] = {
        {"sin cos tan", "__%sf(x)", FAMILY_ANGLES, NEEDS_ANGLE},
        {"exp exp10 log log2 log10", "__%sf(x)", FAMILY_POWERS, 0},
        {"pow", "__%sf(x, y)", FAMILY_POWERS, NEEDS_BASE},
        {"sqrt", "__fdividef(1.0f, r%sf(x))", FAMILY_QUOTIENTS, 0},
        {"tanh", "__%sf(x)", FAMILY_TANH, 0},
    };
    const char *instance = proposer->diagnosis->name;
    bool has_floats = strstr(instance, "float") || strstr(instance, "half") || !strstr(instance, "double") ||
                      numeric_is_float(numeric_of(proposer, node));
    if (node->kind != NODE_CALL) {
        double one = 0;
        bool divides = statement_has_mark(proposer, node, MARK_DIVIDES) ||
                       (has_floats && real_constant(node->left, &one) && one == 1);
        return divides && !node_above(node, NODE_SUBSCRIPT) && !starts_with(node_function(node)->name, "fast_divide")
                   ? (Shortcut){node,
                                divide_fast,
                                "fast_divide",
                                FAMILY_QUOTIENTS,
                                NEEDS_DIVISOR,
                                .saving = 0.4,
                                .helper = helper_for_floats(proposer, node, "__fdividef(x, y)")}
                   : (Shortcut){0};
    }
    bool has_two = node->arguments.count == 2;
    Shortcut product = has_two && node_is_call(node, "pow") ? shortcut_of_product(node) : (Shortcut){0};
    const char *name = SAY("%.*s", (int)strlen(node->name) - ends_with(node->name, "f"), node->name);
    const char *with = SAY("fast_%s", name);
    for (size_t i = 0; i < COUNT_OF(forms) && has_floats && !product.node; i++) {
        const char *hole = strstr(forms[i].fast, "%s");
        const char *fast = SAY("%.*s%s%s", (int)(hole - forms[i].fast), forms[i].fast, name, hole + 2);
        if (is_math_call(proposer, node, forms[i].names) && !starts_with(node_function(node)->name, with))
            return (Shortcut){node,
                              rename_call,
                              with,
                              forms[i].family,
                              forms[i].needs,
                              .saving = 0.5,
                              .helper = helper_for_floats(proposer, node, fast)};
    }
    return product;
}

const char SHORTCUT_FUNCTIONS[] = "sin cos tan sincos exp exp10 log log2 log10 pow sqrt fmod remainder tanh";

Shortcut shortcut_of(Proposer *proposer, const Node *node)
{
    bool is_call = is_math_call(proposer, node, SHORTCUT_FUNCTIONS);
    if ((is_call ? node->callee->can_splice && !node->callee->is_from_macro : is_division(node)) &&
        (node->type->is_dependent || (!is_call && node->right->type->is_dependent)) &&
        !numeric_of(proposer, node).kind && !is_math_call(proposer, node, "sincos"))
        return shortcut_by_overload(proposer, node);
    if (is_call) {
        Shortcut direct = shortcut_of_call(proposer, node);
        bool is_alias = node->callee->can_splice && node->callee->is_from_macro && node_expansion(node->callee);
        return !direct.node && is_alias && numeric_is_float(numeric_of(proposer, node))
                   ? shortcut_by_overload(proposer, node)
                   : direct;
    }
    Numeric type = is_division(node) ? numeric_of(proposer, node) : (Numeric){0};
    Shortcut shortcut = type.kind == TYPE_FLOAT ? shortcut_of_division(proposer, node, type) : (Shortcut){0};
    shortcut.needs |= type.is_presumed ? NEEDS_FLOAT : 0;
    return shortcut;
}

bool shortcuts_cover(ShortcutList shortcuts, const Node *node)
{
    EACH (const Shortcut, outer, shortcuts)
        if (((outer->splice == wrap_by_rounding || outer->splice == multiply_out) && node_holds(outer->node, node)) ||
            (outer->splice == raise_by_helper && node_holds(outer->node->arguments.items[1], node)) ||
            (outer->splice == multiply_by_root && outer->node->right == node))
            return true;
    return false;
}

bool shortcut_into_helper(Proposer *proposer, Shortcut *shortcut)
{
    const Node *node = shortcut->node;
    bool is_call = shortcut->splice == rename_call && !is_math_call(proposer, node, "sincos");
    if (!(is_call || shortcut->splice == divide_fast) || starts_with(node_function(node)->name, "fast_"))
        return false;
    const char *fast = SAY("%s(%s)", shortcut->with, is_call && node->arguments.count == 1 ? "x" : "x, y");
    shortcut->helper = helper_for_floats(proposer, node, fast);
    shortcut->with = SAY("fast_%s", is_call ? node->name : "divide");
    shortcut->is_guarded = false;
    return true;
}
