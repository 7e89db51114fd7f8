// Replaces integer division by a run-time value: with a shift behind a test, a multiplier that is worked out once, or a
// quotient and remainder that move along with a loop's counter. Each has a small helper, above the first function to
// use it.
#include "base/text.h"
#include "edits/numbers.h"

enum { DEEPEST = 12, MOST_DIVISIONS = 32 };

typedef struct Quotient {
    const Node *node; // a / or a %, or their assignments
    Numeric type;
    const char *spelling; // of that type, so that no overload or `auto` sees another
    double share;
} Quotient;
typedef LIST(Quotient) QuotientList;

// A helper, or a variable of one, that the draft has declared.
typedef struct Declared {
    const char *key, *name;
    const Node *place, *divisor;
} Declared;

typedef struct Dividing {
    Proposer *proposer;
    LIST(Declared) helpers, variables;
    StringList taken, divisors, counters; // the last: those that could overflow
    const Node *first;
    double saving;
} Dividing;

// Its value in the launch that was watched, where the parameters and the launch's sizes settle it. -1 if they do not.
static int64_t value_of(Proposer *proposer, const Node *node, int depth)
{
    const Launch *launch = proposer->facts->launch;
    node = node_uncast(node_resolve(node_uncast(node)));
    const Node *variable = node_variable(node);
    if (node->has_value || depth > DEEPEST)
        return node->has_value ? node->value : -1;
    if (node->kind == NODE_BLOCK_DIM || node->kind == NODE_GRID_DIM) {
        uint32_t size = (node->kind == NODE_BLOCK_DIM ? launch->block : launch->grid)[node->axis];
        return size ? (int64_t)size : -1;
    }
    if (node_is(variable, NODE_PARAMETER) && !variable_changes(variable)) {
        const ArgumentValue *passed = parameter_value(proposer, variable);
        NodeList arguments = variable->parent->is_global ? (NodeList){0} : arguments_for(proposer, variable);
        return passed->is_known       ? passed->value
               : arguments.count == 1 ? value_of(proposer, *arguments.items, depth + 1)
                                      : -1;
    }
    if (node->kind != NODE_BINARY)
        return -1;
    int64_t a = value_of(proposer, node->left, depth + 1), b = value_of(proposer, node->right, depth + 1);
    if (MIN(a, b) < 0 || MAX(a, b) > INT32_MAX)
        return -1;
    switch (node->op) {
    case OPERATOR_ADD: return a + b;
    case OPERATOR_SUBTRACT: return a - b;
    case OPERATOR_MULTIPLY: return a * b;
    case OPERATOR_DIVIDE: return b ? a / b : -1;
    case OPERATOR_SHIFT_LEFT: return b < 32 ? a << b : -1;
    case OPERATOR_SHIFT_RIGHT: return b < 32 ? a >> b : -1;
    default: return -1;
    }
}

// Also a template's argument.
static bool is_compile_time(const Node *divisor)
{
    EACH_NODE (node, node_resolve(divisor)) {
        const Node *resolved = node_resolve(node);
        if (resolved->has_value || node->kind == NODE_SIZEOF)
            node = node->after - 1;
        else if (node_is_builtin(resolved) || node->kind == NODE_CALL || node->kind == NODE_MEMBER ||
                 (node_variable(node) &&
                  (resolved == node || node_holds(resolved, node) || !is_compile_time(resolved))))
            return false;
    }
    return true;
}

// The helpers' own divisions are left alone when an edited file is looked at again.
static bool is_in_helper(const Node *node)
{
    const Node *function = node_function(node);
    const char *name = node_is(function->parent, NODE_RECORD) ? function->parent->name : function->name;
    return starts_with(name, "div_pow2") || starts_with(name, "mod_pow2") || starts_with(name, "Divisor") ||
           starts_with(name, "RunningDivision");
}

static const char *spell_type(Proposer *proposer, const Node *node, Numeric type)
{
    if (type.size <= sizeof(int))
        return type.is_signed ? "int" : "unsigned";
    const NodeType *written = node->type;
    if (node->kind == NODE_ASSIGN || written->kind != TYPE_INTEGER)
        return type.is_signed ? "long long" : "unsigned long long";
    return strstr(" size_t int64_t uint64_t ", SAY(" %s ", written->plain)) ? written->plain : written->canonical;
}

static QuotientList find_quotients(Proposer *proposer)
{
    QuotientList quotients = {0};
    NodeList nodes = device_expressions(proposer, false);
    EACH_OF (node, nodes) {
        if ((node->op != OPERATOR_DIVIDE && node->op != OPERATOR_REMAINDER) || !operator_is_plain(node) ||
            quotients.count == MOST_DIVISIONS)
            continue;
        Quotient quotient = {node, numeric_of(proposer, node), NULL, node_heat(proposer, node)};
        quotient.spelling = spell_type(proposer, node, quotient.type);
        if (quotient.type.kind == TYPE_INTEGER && !quotient.type.is_presumed && quotient.type.size <= sizeof(int64_t) &&
            quotient.share >= LEAST_HEAT && !is_compile_time(node->right) && !is_in_helper(node))
            PUSH(proposer->scratch, quotients, quotient);
    }
    return quotients;
}

// Fills in a helper's text. @ is its name, $T the division's type and $U that without a sign; $W is "ll" and $M "64"
// for a wide one. What stands in [] is only for a signed type.
static const char *fill_in(Proposer *proposer, const char *pattern, const char *name, const Quotient *quotient)
{
    Numeric type = quotient->type;
    Text text = {.arena = proposer->scratch};
    bool is_wide = type.size > sizeof(int);
    const char *as_is = quotient->spelling;
    const char *as_unsigned = !type.is_signed ? as_is : is_wide ? "unsigned long long" : "unsigned";
    for (const char *at = pattern; *at; at++) {
        if (*at == '[' && !type.is_signed)
            at = strchr(at, ']');
        else if (*at == '@')
            text_add(&text, name);
        else if (*at == '$' && *++at == 'T')
            text_add(&text, as_is);
        else if (at > pattern && at[-1] == '$')
            text_add(&text, *at == 'U' ? as_unsigned : !is_wide ? "" : *at == 'W' ? "ll" : "64");
        else if (*at != '[' && *at != ']')
            text_add_bytes(&text, at, 1);
    }
    return text_string(&text);
}

static const Node *outermost(const Node *node)
{
    while (node->parent->kind != NODE_ROOT)
        node = node->parent;
    return node;
}

// Each file, and each type, has its own. A function further up gets one more.
static const char *need_helper(Dividing *dividing, const Quotient *quotient, const char *wish, const char *pattern)
{
    Proposer *proposer = dividing->proposer;
    const Node *top = outermost(quotient->node);
    Numeric type = quotient->type;
    const char *typed =
        SAY("%s%s%s", wish, type.is_signed ? "" : "_u", type.size > sizeof(int) ? (type.is_signed ? "_64" : "64") : "");
    EACH (const Declared, helper, dividing->helpers)
        if (!strcmp(helper->key, SAY("%s %s", wish, quotient->spelling)) && helper->place->file == top->file &&
            helper->place <= top)
            return helper->name;
    const char *name = tree_fresh_name(proposer->scratch, top, typed, &dividing->taken);
    splice_above(proposer, top, fill_in(proposer, pattern, name, quotient));
    PUSH(proposer->scratch, dividing->helpers, (Declared){SAY("%s %s", wish, quotient->spelling), name, top, NULL});
    return name;
}

static void note(Dividing *dividing, const Quotient *quotient, double part)
{
    Proposer *proposer = dividing->proposer;
    const Node *divisor = quotient->node->right;
    names_add(proposer, &dividing->divisors,
              divisor->line == divisor->last_line ? node_text(proposer->scratch, divisor) : "others");
    dividing->first = dividing->first ? dividing->first : quotient->node;
    dividing->saving += quotient->share * part;
}

static void offer_division(Dividing *dividing, const Finding *finding, const char *kind, const char *way)
{
    Proposer *proposer = dividing->proposer;
    offer(proposer, finding,
          (Edit){.kind = kind,
                 .title = SAY("divide by %s %s", names_text(proposer, dividing->divisors), way),
                 .place = node_place(dividing->first),
                 .assumption = dividing->counters.count
                                   ? SAY("The loop over %s starts at zero or more, and rises without overflow.",
                                         names_text(proposer, dividing->counters))
                                   : NULL,
                 .choice = "integer division",
                 .saving = MIN(dividing->saving, 0.8),
                 .limits = ARITHMETIC_LIMITS});
}

static const char SHIFT[] = "// a / b, with a shift where b is a power of two.\n"
                            "static __device__ __forceinline__ $T @($T a, $T b) {\n"
                            "\treturn [a >= 0 && b > 0 && ](b & (b - 1)) == 0 ? a >> __popc$W(b - 1) : a / b;\n}";
static const char MASK[] = "// a % b, with a mask where b is a power of two.\n"
                           "static __device__ __forceinline__ $T @($T a, $T b) {\n"
                           "\treturn [a >= 0 && b > 0 && ](b & (b - 1)) == 0 ? a & (b - 1) : a % b;\n}";

// With `guesses`, also where the launch does not show the divisor.
static void offer_shifts(Proposer *proposer, const Finding *finding, QuotientList quotients, bool guesses)
{
    Dividing dividing = {.proposer = proposer};
    EACH (const Quotient, quotient, quotients) {
        int64_t value = value_of(proposer, quotient->node->right, 0);
        bool divides = quotient->node->op == OPERATOR_DIVIDE;
        if (value < 0 ? !guesses : !value || value & (value - 1))
            continue;
        splice_as_call(proposer, quotient->node,
                       need_helper(&dividing, quotient, divides ? "div_pow2" : "mod_pow2", divides ? SHIFT : MASK));
        note(&dividing, quotient, value < 0 ? 0.1 : 0.6);
    }
    offer_division(&dividing, finding, "shift-division", "with a shift, if a power of two");
}

// The name of a helper's variable before the loop, and whether this call has declared it.
static bool need_variable(Dividing *dividing, const Quotient *quotient, const Node *loop, const char *helper,
                          const char **name)
{
    Proposer *proposer = dividing->proposer;
    const Node *divisor = quotient->node->right;
    EACH (const Declared, variable, dividing->variables)
        if (variable->key == helper && variable->place == loop && nodes_are_equal(variable->divisor, divisor)) {
            *name = variable->name;
            return false;
        }
    *name = name_after(proposer, divisor, "by_%s", "divisor", &dividing->taken);
    PUSH(proposer->scratch, dividing->variables, (Declared){helper, *name, loop, divisor});
    return true;
}

// The estimate is short by one at most, since `inverse` is short of 2^N / size by one at most.
static const char MULTIPLIER[] = "// Divides exactly with a multiplication, for a divisor that is used many times.\n"
                                 "struct @ {\n"
                                 "\t$U size, inverse;\n"
                                 "[\tbool is_negative;\n]"
                                 "\t__device__ explicit @($T d) : size([d < 0 ? 0 - ($U)d : ]d), inverse(size ? ~($U)0 "
                                 "/ size : 0)[, is_negative(d < 0)] {}\n"
                                 "\tfriend __device__ $T operator/($T a, const @ &d) {\n"
                                 "\t\t$U n = [a < 0 ? 0 - ($U)a : ]a, q = __umul$Mhi(n, d.inverse);\n"
                                 "\t\tq += n - q * d.size >= d.size;\n"
                                 "\t\treturn [(a < 0) != d.is_negative ? 0 - q : ]q;\n"
                                 "\t}\n"
                                 "\tfriend __device__ $T operator%($T a, const @ &d) {\n"
                                 "\t\t$U n = [a < 0 ? 0 - ($U)a : ]a, r = n - __umul$Mhi(n, d.inverse) * d.size;\n"
                                 "\t\tr -= r >= d.size ? d.size : 0;\n"
                                 "\t\treturn [a < 0 ? 0 - r : ]r;\n"
                                 "\t}\n"
                                 "};";

static void multiply(Dividing *dividing, const Quotient *quotient)
{
    Proposer *proposer = dividing->proposer;
    const Node *node = quotient->node, *divisor = node->right, *loop = NULL;
    for (const Node *outer = node_loop(node); outer && can_precede(proposer, divisor, outer); outer = node_loop(outer))
        loop = outer;
    if (!loop || node_holds(loop->init, node) || node_is_invariant(node->left, node_loop(node)))
        return;
    const char *name, *helper = need_helper(dividing, quotient, "Divisor", MULTIPLIER);
    if (need_variable(dividing, quotient, loop, helper, &name))
        splice_lines_before(proposer, loop,
                            SAY(divisor->kind == NODE_CAST ? "const %s %s((%s));" : "const %s %s(%s);", helper, name,
                                node_text(proposer->scratch, divisor)));
    if (node->kind == NODE_ASSIGN)
        splice_operator(proposer, node,
                        SAY("= %s %s", node_operand_text(proposer->scratch, node->left), operator_text(node->op)));
    splice_range(proposer, node->file, divisor->outer, name);
    note(dividing, quotient,
         quotient->type.size > sizeof(int) ? 0.3 : 0.15); // the compiler has a short way for small operands
}

static const char RUNNING[] =
    "// The quotient and remainder of a counter that rises from zero or more, kept up as it steps.\n"
    "struct @ {\n"
    "\t$T quotient, remainder, whole, part, room[, sign];\n"
    "\t__device__ @($T start, $T step, $T d) {\n"
    "\t\td = d ? d : 1;\n"
    "\t\tquotient = start / d, remainder = start % d;\n"
    "\t\twhole = step / d, part = step % d;\n"
    "\t\troom = [d < 0 ? -(d + 1) - part : ]d - 1 - part[, sign = d < 0 ? -1 : 1];\n"
    "\t}\n"
    "\t__device__ void advance() {\n"
    "\t\tbool carries = remainder > room;\n"
    "\t\tremainder = carries ? remainder - room - 1 : remainder + part;\n"
    "\t\tquotient += whole + carries[ * sign];\n"
    "\t}\n"
    "};";

// As `threadIdx.x - 3` does, which has no sign, but lies below zero in an int.
static bool subtracts(const Node *node, int depth)
{
    node = node_uncast(node_resolve(node_uncast(node)));
    if (node->has_value)
        return node->value < 0;
    if (node_is_operator(node, OPERATOR_ADD) || node_is_operator(node, OPERATOR_MULTIPLY))
        return depth > DEEPEST || subtracts(node->left, depth + 1) || subtracts(node->right, depth + 1);
    return node_is_operator(node, OPERATOR_SUBTRACT) || node_is_operator(node, OPERATOR_NEGATE);
}

// Short of an overflow. With `is_small`, it must be below 2^32 for certain.
static bool is_never_negative(Proposer *proposer, const Node *node, bool is_small)
{
    Numeric type = numeric_of(proposer, node);
    if (type.kind != TYPE_INTEGER)
        return false;
    if (node->has_value)
        return node->value >= 0 && (!is_small || node->value <= UINT32_MAX);
    if (!type.is_signed && (!is_small || type.size <= sizeof(int)))
        return true;
    const Node *inner = node->kind == NODE_CAST ? node->operand : node_resolve(node);
    if (inner != node)
        return type.size >= (is_small ? sizeof(int64_t) : sizeof(int)) && !node_holds(inner, node) &&
               is_never_negative(proposer, inner, is_small);
    return !is_small && (node_is_operator(node, OPERATOR_ADD) || node_is_operator(node, OPERATOR_MULTIPLY)) &&
           is_never_negative(proposer, node->left, false) && is_never_negative(proposer, node->right, false);
}

// A wide counter with small steps would take 2^31 iterations to, and one that counts by one stops at its bound.
static bool may_overflow(Proposer *proposer, const CountedLoop *counted)
{
    Numeric counter = numeric_of(proposer, counted->variable), bound = numeric_of(proposer, counted->bound);
    if (counter.size > sizeof(int))
        return !is_never_negative(proposer, counted->start, true) ||
               (counted->step && !is_never_negative(proposer, counted->step, true));
    return !(counted->start->has_value && counted->start->value <= INT32_MAX && counted->stride == 1 &&
             counted->comparison == OPERATOR_LESS && bound.kind == TYPE_INTEGER && bound.size == counter.size &&
             bound.is_signed == counter.is_signed);
}

static const Node *loop_of_dividend(Proposer *proposer, const Node *node, CountedLoop *counted)
{
    const Node *counter = node->kind == NODE_BINARY ? node_variable(node->left) : NULL, *loop = node_loop(node);
    while (loop && !(loop_is_counted(loop, counted) && counted->variable == counter))
        loop = node_loop(loop);
    if (!loop || !counter || counted->counts_down || counter->type->size < sizeof(int) ||
        !node_holds(loop->body, node) || !loop->step->can_splice || !can_precede(proposer, node->right, loop) ||
        !counted->start->can_splice || !node_is_pure(counted->start) ||
        !is_never_negative(proposer, counted->start, false) ||
        (counted->declares && (loop->init->children.items[0] != counter || variable_changes_in(counter, loop->init))))
        return NULL;
    bool steps_up = !counted->step ||
                    (can_precede(proposer, counted->step, loop) && is_never_negative(proposer, counted->step, false));
    return steps_up && !(counter->type->is_signed && subtracts(counted->start, 0)) ? loop : NULL;
}

static void carry(Dividing *dividing, const Quotient *quotient)
{
    Proposer *proposer = dividing->proposer;
    Arena *scratch = proposer->scratch;
    CountedLoop counted;
    const Node *node = quotient->node, *loop = loop_of_dividend(proposer, node, &counted);
    if (!loop)
        return;
    const char *name, *helper = need_helper(dividing, quotient, "RunningDivision", RUNNING);
    if (need_variable(dividing, quotient, loop, helper, &name)) {
        splice_lines_before(proposer, loop,
                            SAY("%s %s(%s, %s, %s);", helper, name, node_text(scratch, counted.start),
                                counted.step ? node_text(scratch, counted.step) : "1",
                                node_text(scratch, node->right)));
        splice_after(proposer, loop->step, SAY(", %s.advance()", name));
    }
    splice_over(proposer, node, SAY("%s.%s", name, node->op == OPERATOR_DIVIDE ? "quotient" : "remainder"));
    if (may_overflow(proposer, &counted))
        names_add(proposer, &dividing->counters, counted.variable->name);
    note(dividing, quotient, 0.55);
}

void propose_divisors(Proposer *proposer, const Finding *finding)
{
    if (finding && finding->evidence && strstr(finding->evidence, "FCHK")) // which only a float division has
        return;
    QuotientList quotients = find_quotients(proposer);
    Dividing carried = {.proposer = proposer}, multiplied = carried;
    offer_shifts(proposer, finding, quotients, false);
    EACH (const Quotient, quotient, quotients)
        carry(&carried, quotient);
    offer_division(&carried, finding, "carry-index", "once, and carry the result along the loop");
    EACH (const Quotient, quotient, quotients)
        multiply(&multiplied, quotient);
    offer_division(&multiplied, finding, "multiply-division", "with a multiplier, worked out before the loop");
    if (finding)
        offer_shifts(proposer, finding, quotients, true);
}
