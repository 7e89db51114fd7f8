// Chooses where cheaper maths is worth its rounding. It is offered together, by family and by line, since one shortcut
// alone may spoil the tolerance.
#include "edits/helpers.h"
#include "edits/numbers.h"
#include "edits/shortcuts.h"

enum { LONE_LINES = 2, LONGEST_WAY = 3 };

static const char *const NEEDS[] = {
    "the angles stay within a few turns of zero, as the error grows with them",
    "the base of each power is positive",
    "no divisor is zero, denormal or beyond 2^126",
    "each remainder has a small quotient and a finite divisor, and may land a whole divisor away at the wrap",
    "no other file instantiates the templates for another type",
    "no base of a root is minus infinity",
    "the host, which runs some of them too, can bear the same rounding",
    "a result that is cut to a whole number may be off by one where it was exact",
};

// The reciprocal that an earlier edit or the user has set apart, which the compiler moves out of the loop.
static bool is_hoisted(const Node *node)
{
    double one = 0;
    return node->op == OPERATOR_DIVIDE && real_constant(node->left, &one) && one == 1 && node_loop(node) &&
           node_is_invariant(node, node_loop(node));
}

static bool needs_device(const Shortcut *shortcut)
{
    return starts_with(shortcut->with, "__") || starts_with(shortcut->with, "rsqrt") ||
           !strcmp(shortcut->with, "exp10");
}

// In a function that the host runs too, an intrinsic needs a statement of its own lines, to stand behind #ifdef. That
// is not worth the little that a double gains.
static bool suits_host(Proposer *proposer, Shortcut *shortcut)
{
    const Node *statement = node_statement(shortcut->node);
    if (!node_function(shortcut->node)->is_host)
        return true;
    shortcut->is_guarded = needs_device(shortcut);
    shortcut->needs |=
        shortcut->is_guarded || (shortcut->helper && shortcut->helper != HELPER_FOR_POWERS) ? 0 : NEEDS_HOST;
    bool is_simple =
        node_is_expression(statement) || statement->kind == NODE_DECLARATIONS || statement->kind == NODE_RETURN;
    return !shortcut->is_guarded ||
           (ends_with(shortcut->with, "f") && is_simple && statement->parent->kind == NODE_BLOCK &&
            statement->can_splice && !statement->is_in_argument && !node_has_directive(statement) &&
            !node_above(statement, NODE_LAMBDA) &&
            range_lines(statement->file, statement_range(statement)).end > statement_range(statement).end &&
            offset_starts_line(statement->file, statement->range.begin) &&
            !strchr(node_text(proposer->scratch, statement), '\\'));
}

// The host keeps the statement as it was.
static void guard(Proposer *proposer, const Node *statement)
{
    const TreeFile *file = statement->file;
    TextRange lines = range_lines(file, statement_range(statement));
    splice_range(proposer, file, (TextRange){lines.begin, lines.begin}, "#ifdef __CUDA_ARCH__\n");
    splice_range(proposer, file, (TextRange){lines.end - (uint32_t)strlen(tree_line_end(file)), lines.end},
                 SAY("\n#else\n%s#endif\n", range_text(proposer->scratch, file, lines)));
}

// An earlier edit has put it behind #ifdef, or the user has.
static bool is_device_side(const Node *node)
{
    const Node *statement = node_statement(node);
    const TreeFile *file = statement->file;
    return statement->line > 1 &&
           starts_with((const char *)file->text.data + file->lines.items[statement->line - 2], "#ifdef __CUDA_ARCH__");
}

// As in `(int)log2f(n)`, also after more arithmetic or by way of variables. No small error stays small there.
static bool is_cut_off(Proposer *proposer, const Node *node, int depth)
{
    const Node *user = node->parent;
    const Node *variable = user->kind == NODE_VARIABLE ? user
                           : node->kind == NODE_ASSIGN ? node_variable(node->left)
                                                       : NULL;
    if (node->converted->kind == TYPE_INTEGER || is_math_call(proposer, node, "floor ceil trunc"))
        return true;
    NodeList uses = variable && depth < LONGEST_WAY ? variable->uses : (NodeList){0};
    EACH_OF (use, uses)
        if (use > node && node_touch(use) == TOUCH_READ && is_cut_off(proposer, use, depth + 1))
            return true;
    bool passes_on = user->kind == NODE_CAST || user->kind == NODE_ASSIGN || user->kind == NODE_CONDITIONAL ||
                     (user->kind == NODE_BINARY && user->op <= OPERATOR_SUBTRACT) ||
                     is_math_call(proposer, user, "floor ceil trunc fabs fmin fmax min max");
    return passes_on && is_cut_off(proposer, user, depth);
}

static ShortcutList find_shortcuts(Proposer *proposer)
{
    ShortcutList shortcuts = {0};
    NodeList nodes = device_expressions(proposer, true);
    EACH_OF (function, proposer->functions)
        EACH_NODE (call, function->has_error || function->is_host ? NULL : function->body)
            if (call->kind == NODE_CALL && call->is_from_macro && !call->has_real &&
                is_math_call(proposer, call, SHORTCUT_FUNCTIONS) && call->callee->is_from_macro)
                PUSH(proposer->scratch, nodes, call);
    EACH_OF (node, nodes) {
        Shortcut shortcut = shortcut_of(proposer, node);
        shortcut.needs |= shortcut.node && is_cut_off(proposer, node, 0) ? NEEDS_WHOLE : 0;
        shortcut.share = shortcut.node ? node_heat(proposer, node) : 0;
        double least = shortcut.saving > 0.5 ? LEAST_HEAT / 8 : LEAST_HEAT; // a long routine's work is on no line
        if (shortcut.node && shortcut.share >= least && !shortcuts_cover(shortcuts, node) && !is_hoisted(node) &&
            (is_device_side(node) || suits_host(proposer, &shortcut) || shortcut_into_helper(proposer, &shortcut)))
            PUSH(proposer->scratch, shortcuts, shortcut);
    }
    return shortcuts;
}

static const char *assumption_of(Proposer *proposer, unsigned needs)
{
    Text text = {.arena = proposer->arena};
    for (size_t i = 0; i < COUNT_OF(NEEDS); i++)
        if (needs >> i & 1)
            text_format(&text, "%s%s", needs & ((1U << i) - 1) ? "; " : "On the edited lines, ", NEEDS[i]);
    return needs ? SAY("%s.", text_string(&text)) : NULL;
}

static bool share_a_line(const Node *a, const Node *b)
{
    return a->file == b->file && a->line == b->line;
}

// Those of some families, and with `line` only those on its line.
static void offer_shortcuts(Proposer *proposer, const Finding *finding, ShortcutList shortcuts, unsigned families,
                            const Node *line)
{
    StringList names = {0};
    unsigned needs = 0;
    double saving = 0, kept = 1; // the second: of the line's work
    const Node *last = NULL;
    ShortcutList chosen = {0};
    HelperUseList uses = {0};
    EACH (const Shortcut, shortcut, shortcuts) {
        if (!(families >> shortcut->family & 1) || (line && !share_a_line(line, shortcut->node)))
            continue;
        PUSH(proposer->scratch, chosen, *shortcut);
        if (shortcut->helper)
            PUSH(proposer->scratch, uses, (HelperUse){shortcut->node, shortcut->with, shortcut->helper});
    }
    splice_helpers(proposer, uses);
    const HelperUse *use = uses.items;
    EACH (Shortcut, shortcut, chosen) {
        shortcut->with = shortcut->helper ? use++->name : shortcut->with;
        shortcut->splice(proposer, shortcut);
        if (shortcut->is_guarded)
            guard(proposer, node_statement(shortcut->node));
        names_add(proposer, &names, shortcut->with);
        needs |= shortcut->needs;
        kept = last && share_a_line(last, shortcut->node) ? kept : 1;
        saving += shortcut->share * kept * shortcut->saving;
        kept *= 1 - shortcut->saving;
        last = shortcut->node;
    }
    offer(proposer, finding,
          (Edit){.kind = "fast-math",
                 .title = SAY("use %s%s", names_text(proposer, names), line ? SAY(" on line %u", line->line) : ""),
                 .place = node_place(last),
                 .grade = GRADE_ROUNDING,
                 .assumption = assumption_of(proposer, needs),
                 .choice = "fast math",
                 .saving = MIN(saving, 0.95),
                 .limits = ARITHMETIC_LIMITS});
}

static int by_gain(const void *a, const void *b)
{
    const Shortcut *x = a, *y = b;
    int order = COMPARE(y->share * y->saving, x->share * x->saving);
    return order ? order : COMPARE(x->node, y->node);
}

void propose_fast_math(Proposer *proposer, const Finding *finding)
{
    ShortcutList shortcuts = find_shortcuts(proposer), ranked = {0};
    const unsigned all = (1U << FAMILY_TANH) - 1;
    offer_shortcuts(proposer, finding, shortcuts, all, NULL);
    for (Family family = 0; family < FAMILY_COUNT; family++)
        offer_shortcuts(proposer, finding, shortcuts, 1U << family, NULL);
    APPEND(proposer->scratch, ranked, shortcuts);
    SORT(ranked, by_gain);
    for (uint32_t i = 0; i < MIN(ranked.count, LONE_LINES); i++)
        offer_shortcuts(proposer, finding, shortcuts, all, ranked.items[i].node);
}

#define PTX(operation, from) "\tasm(\"" operation ".approx.ftz.f32 %0, %1;\" : \"=f\"(result) : \"f\"(" from "));\n"
static const struct Flushed {
    const char *name, *with, *parameters, *steps, *result;
} FLUSHED[] = {
    {"__fdividef", "divide_ftz", "float x, float y", PTX("rcp", "y"), "x * result"},
    {"sqrtf", "sqrt_ftz", "float x", PTX("sqrt", "x"), "result"},
    {"rsqrtf", "rsqrt_ftz", "float x", PTX("rsqrt", "x"), "result"},
    {"exp2f", "exp2_ftz", "float x", PTX("ex2", "x"), "result"},
    {"__expf", "exp_ftz", "float x", PTX("ex2", "x * 1.44269504f"), "result"},
    {"__exp10f", "exp10_ftz", "float x", PTX("ex2", "x * 3.32192809f"), "result"},
    {"__log2f", "log2_ftz", "float x", PTX("lg2", "x"), "result"},
    {"__logf", "log_ftz", "float x", PTX("lg2", "x"), "result * 0.693147181f"},
    {"__log10f", "log10_ftz", "float x", PTX("lg2", "x"), "result * 0.301029996f"},
    {"__powf", "pow_ftz", "float x, float y", PTX("lg2", "x") PTX("ex2", "y * result"), "result"},
};

// It is `__fdividef(1.0f, rsqrtf(x))`, as a shortcut writes a root, for which PTX has one instruction.
static bool is_inverted_root(const Node *call)
{
    double one = 0;
    return node_is_call(call, "__fdividef") && call->arguments.count == 2 && !call->is_in_argument &&
           real_constant(call->arguments.items[0], &one) && one == 1 && node_is_call(LAST(call->arguments), "rsqrtf") &&
           LAST(call->arguments)->can_splice && !LAST(call->arguments)->is_from_macro;
}

// The compiler can no longer work out a constant operand, and the host cannot run PTX.
static const struct Flushed *flushed_form(Proposer *proposer, const Node *call)
{
    if (call->kind != NODE_CALL || !call->arguments.count || (call->declaration && call->declaration->file) ||
        !call->callee->can_splice || call->callee->is_from_macro)
        return NULL;
    bool is_rsqrt = is_math_call(proposer, call, "rsqrt") && numeric_is_float(numeric_of(proposer, call));
    const char *name = is_inverted_root(call) ? "sqrtf" : is_rsqrt ? "rsqrtf" : call->name;
    if (is_inverted_root(call->parent) || node_is_call(call, "sqrtf"))
        return NULL;
    for (const struct Flushed *form = FLUSHED; form < FLUSHED + COUNT_OF(FLUSHED); form++)
        if (!strcmp(name, form->name) &&
            (!strcmp(form->name, "__powf") || !real_constant(LAST(call->arguments), &(double){0})) &&
            (!node_function(call)->is_host || is_device_side(call)))
            return form;
    return NULL;
}

static void splice_root(Proposer *proposer, const Node *call, const char *name)
{
    const Node *root = LAST(call->arguments);
    splice_range(proposer, call->file, (TextRange){call->range.begin, root->callee->range.end}, name);
    splice_range(proposer, call->file, (TextRange){root->range.end, call->range.end}, "");
}

// Even an intrinsic tests for a denormal operand or result, to scale it, which doubles its cost. Only -ftz=true for the
// whole file leaves that out, or the instruction itself.
void propose_denormals(Proposer *proposer, const Finding *finding)
{
    static const double LEAST_SHARE = 0.15;
    NodeList nodes = device_expressions(proposer, true);
    HelperUseList uses = {0};
    StringList names = {0};
    double share = 0;
    EACH_OF (call, nodes) {
        const struct Flushed *form = flushed_form(proposer, call);
        if (!form || !statement_has_mark(proposer, call, MARK_SCALES) || node_heat(proposer, call) < LEAST_HEAT)
            continue;
        share += uses.count && share_a_line(LAST(uses).node, call) ? 0 : node_heat(proposer, call);
        names_add(proposer, &names, form->name);
        PUSH(proposer->scratch, uses,
             (HelperUse){call, form->with,
                         SAY("// %s, but denormals count as zero, which saves a test.\n"
                             "inline __device__ float @(%s) {\n\tfloat result;\n%s\treturn %s;\n}",
                             form->name, form->parameters, form->steps, form->result)});
    }
    if (!uses.count || share < LEAST_SHARE)
        return;
    splice_helpers(proposer, uses);
    EACH (const HelperUse, use, uses)
        if (is_inverted_root(use->node))
            splice_root(proposer, use->node, use->name);
        else
            splice_over(proposer, use->node->callee, use->name);
    offer(proposer, finding,
          (Edit){.kind = "flush-denormals",
                 .title = SAY("flush denormals in %s", names_text(proposer, names)),
                 .place = node_place(uses.items[0].node),
                 .grade = GRADE_ROUNDING,
                 .assumption = "In the edited calls, floats below 1.2e-38 may count as zero.",
                 .limits = ARITHMETIC_LIMITS});
}
