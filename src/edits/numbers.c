// Types, values and splices of arithmetic, also in templates.
#include "edits/numbers.h"

#include <ctype.h>

#include "base/text.h"

enum { DEEPEST = 32, MOST_STEPS = 4096 };

typedef struct Typing {
    Proposer *proposer;
    int depth, steps;
} Typing;

static Numeric type_expression(Typing *typing, const Node *node);
static Numeric type_in(Typing *typing, const NodeType *type, const Node *function);

static Numeric promote(Numeric a)
{
    return a.kind == TYPE_INTEGER && a.size < sizeof(int) ? (Numeric){a.kind, sizeof(int), true, a.is_presumed} : a;
}

// The usual arithmetic conversions.
static Numeric join(Numeric a, Numeric b)
{
    if (!a.kind || !b.kind)
        return (Numeric){0};
    a = promote(a), b = promote(b);
    bool is_first = a.kind != b.kind ? a.kind == TYPE_FLOAT : a.size != b.size ? a.size > b.size : !a.is_signed;
    Numeric joined = is_first ? a : b;
    joined.is_presumed = a.is_presumed || b.is_presumed;
    return joined;
}

// `template void f<double>(...);` has no node, and a macro may write it.
static bool is_instantiated_by_name(const Node *function)
{
    EACH (const TreeFile *const, at, function->file->tree->files) {
        const TreeFile *file = *at;
        const char *text = (const char *)file->text.data;
        TextRange rest = {0, (uint32_t)file->text.size}, word;
        for (; (word = range_find_word(file, rest, "template")).end; rest.begin = word.end) {
            TextRange statement = {word.end, word.end + (uint32_t)strcspn(text + word.end, ";")};
            if (text[tree_skip_blanks(file, word.end)] != '<' && range_find_word(file, statement, function->name).end)
                return true;
        }
    }
    return false;
}

// The type that `f<A, B>` names for a T, where `written` starts at its `<`. NULL unless that is a plain name.
static const NodeType *written_type(const Node *call, const char *written, const NodeType *type)
{
    EACH_OF (parameter, call->declaration->children) {
        if (parameter->kind != NODE_TEMPLATE_PARAMETER)
            continue;
        written += 1 + strspn(written + 1, " ");
        size_t size = strcspn(written, ",<>(");
        EACH_OF (given, call->callee->children)
            if (!strcmp(parameter->type->canonical, type->canonical) && given->kind == NODE_TYPE_NAME &&
                strlen(given->name) == size && starts_with(written, given->name) && written[size] != '<')
                return given->type;
        written += size;
        if (*written != ',')
            break;
    }
    return NULL;
}

// What a call gives for a T. Inside another template it has no instance, and the arguments tell.
static Numeric type_at_call(Typing *typing, const NodeType *type, const Node *call)
{
    const Node *caller = node_function(call), *function = call->declaration, *callee = call->callee;
    const NodeType *given = instance_type(call, type);
    if (given != type)
        return type_in(typing, given, caller);
    const char *written = strchr(node_text(typing->proposer->scratch, callee), '<');
    if (!callee || !callee->can_splice)
        return (Numeric){0};
    given = written ? written_type(call, written, type) : NULL;
    if (written)
        return given ? type_in(typing, given, caller) : (Numeric){0};
    for (uint32_t i = 0; i < MIN(function->arguments.count, call->arguments.count); i++) {
        const NodeType *wanted = function->arguments.items[i]->type, *passed = call->arguments.items[i]->type;
        wanted = wanted->kind == TYPE_REFERENCE ? wanted->target : wanted;
        if (!strcmp(wanted->canonical, type->canonical))
            return type_expression(typing, call->arguments.items[i]);
        if (wanted->kind == TYPE_POINTER && passed->target && !strcmp(wanted->target->canonical, type->canonical))
            return type_in(typing, passed->target, caller);
    }
    return (Numeric){0};
}

static Numeric type_in(Typing *typing, const NodeType *type, const Node *function)
{
    if (type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT || type->kind == TYPE_BOOL)
        return (Numeric){type->kind == TYPE_FLOAT ? TYPE_FLOAT : TYPE_INTEGER, type->size, type->is_signed, false};
    if (!type->is_dependent || type->kind != TYPE_OTHER || !function || !function->is_template ||
        typing->depth > DEEPEST || ++typing->steps > MOST_STEPS || !function_is_only_called(function) ||
        is_instantiated_by_name(function))
        return (Numeric){0};
    NodeList calls = function_calls(typing->proposer->scratch, function);
    Numeric all = {0};
    bool is_presumed = function->file != function->file->tree->files.items[0];
    EACH_OF (call, calls) {
        typing->depth++;
        Numeric one = type_at_call(typing, type, call);
        typing->depth--;
        if (!one.kind || (all.kind && (one.kind != all.kind || one.size != all.size || one.is_signed != all.is_signed)))
            return (Numeric){0};
        is_presumed |= one.is_presumed;
        all = one;
    }
    all.is_presumed = is_presumed;
    return all;
}

static const char REAL_FUNCTIONS[] = "sin cos tan exp exp2 exp10 log log2 log10 pow sqrt rsqrt fabs fmin fmax fmod "
                                     "remainder tanh floor ceil atan atan2 acos asin";

static Numeric type_call(Typing *typing, const Node *call)
{
    if (!is_math_call(typing->proposer, call, REAL_FUNCTIONS))
        return (Numeric){0};
    Numeric all = {TYPE_FLOAT, sizeof(float), true, false};
    if (!node_is_call(call, REAL_FUNCTIONS))
        return all;
    EACH_OF (argument, call->arguments) {
        Numeric one = type_expression(typing, argument);
        all = one.kind == TYPE_FLOAT ? join(all, one) : (Numeric){0};
    }
    return all;
}

static Numeric type_expression(Typing *typing, const Node *node)
{
    bool is_arithmetic = (node->kind == NODE_BINARY || (node->kind == NODE_ASSIGN && node->op)) &&
                         node->op <= OPERATOR_SUBTRACT && !node->is_overloaded;
    if (++typing->steps > MOST_STEPS)
        return (Numeric){0};
    if (is_arithmetic && (node->type->is_dependent || node->kind == NODE_ASSIGN))
        return join(type_expression(typing, node->left), type_expression(typing, node->right));
    if (node->type->is_dependent && node_is_operator(node, OPERATOR_NEGATE))
        return promote(type_expression(typing, node->operand));
    if (node->type->is_dependent && node->kind == NODE_CALL)
        return type_call(typing, node);
    return type_in(typing, node->type, node_function(node));
}

// That of `a /= b` is the one that it divides in.
Numeric numeric_of(Proposer *proposer, const Node *node)
{
    return type_expression(&(Typing){.proposer = proposer}, node);
}

bool is_math_call(Proposer *proposer, const Node *node, const char *names)
{
    if (!node_is(node, NODE_CALL) || !node_is(node->callee, NODE_NAME) || !node->arguments.count ||
        (node->declaration && node->declaration->file))
        return false;
    Node plain = *node;
    plain.name = arena_copy(proposer->scratch, node->name, strlen(node->name) - ends_with(node->name, "f"));
    return node_is_call(&plain, names) &&
           !(node->type->is_dependent && tree_functions_named(proposer->scratch, proposer->tree, node->name).count);
}

bool real_constant(const Node *node, double *value)
{
    if (node->kind == NODE_CAST && node->type->is_dependent && node->operand)
        node = node->operand;
    *value = node->has_real ? node->real : (double)node->value;
    return (node->has_real || node->has_value) && node_is_pure(node);
}

NodeList device_expressions(Proposer *proposer, bool with_host)
{
    NodeList nodes = {0};
    EACH_OF (function, proposer->functions) {
        if (function->has_error || (function->is_host && !with_host) || !(function->is_global || function->is_device))
            continue;
        EACH_NODE (node, function->body) {
            if (node->kind == NODE_SIZEOF || node->has_value || node->has_real)
                node = node->after - 1;
            else if (node_is_expression(node) && node->can_splice && !node->is_from_macro)
                PUSH(proposer->scratch, nodes, node);
        }
    }
    return nodes;
}

// How often its busiest line runs, as a part of the kernel's busiest; -1 if none has code.
static double frequency_of(Proposer *proposer, const Node *node)
{
    double own = -1, most = 1;
    EACH (CodeLine *, at, proposer->facts->lines) {
        const CodeLine *line = *at;
        most = MAX(most, line->executions);
        if (node->line <= line->line && line->line <= node->last_line &&
            function_at(proposer, line_place(line)) == node_function(node))
            own = MAX(own, line->executions);
    }
    return own < 0 ? -1 : own / most;
}

double node_heat(Proposer *proposer, const Node *node)
{
    double frequency = frequency_of(proposer, node);
    if (frequency < 0 && node_above(node, NODE_BLOCK))
        frequency = frequency_of(proposer, node_above(node, NODE_BLOCK));
    double share = node_share(proposer, node);
    return MAX(share, frequency * 4 * LEAST_HEAT);
}

bool can_speculate(Proposer *proposer, const Node *expression)
{
    EACH_NODE (node, expression) {
        bool divides = node_is_operator(node, OPERATOR_DIVIDE) || node_is_operator(node, OPERATOR_REMAINDER);
        bool shifts = node_is_operator(node, OPERATOR_SHIFT_LEFT) || node_is_operator(node, OPERATOR_SHIFT_RIGHT);
        if (node->has_value || node->has_real)
            node = node->after - 1;
        else if (node->kind == NODE_CALL || node->kind == NODE_SUBSCRIPT ||
                 ((divides || shifts) && node->type->kind != TYPE_FLOAT && node->right->value <= 0))
            return false;
    }
    return expression->can_splice && node_is_pure(expression) &&
           !node_effects(proposer->scratch, expression).loads.count;
}

bool has_jumps_in(const Node *statement)
{
    EACH_NODE (node, statement)
        if (node->kind == NODE_LABEL && !(*node->name == 0 && node_holds(statement, node_above(node, NODE_SWITCH))))
            return true;
    return false;
}

bool can_precede(Proposer *proposer, const Node *expression, const Node *loop)
{
    EACH_NODE (node, expression) {
        const Node *variable = node_variable(node);
        if ((node->kind == NODE_NAME || node->kind == NODE_TYPE_NAME) && node_holds(loop, node->declaration))
            return false;
        if (variable && variable_changes_in(variable, loop))
            return false;
    }
    EACH_OF (macro, proposer->tree->macros)
        if (macro->file == loop->file && loop->range.begin < macro->range.begin && macro->range.begin < loop->range.end)
            return false;
    return loop->can_splice && !loop->is_from_macro && can_speculate(proposer, expression) && !has_jumps_in(loop) &&
           node_above(expression, NODE_LAMBDA) == node_above(loop, NODE_LAMBDA);
}

NodeList arguments_for(Proposer *proposer, const Node *parameter)
{
    NodeList arguments = {0}, calls = function_calls(proposer->scratch, parameter->parent);
    NodeList parameters = parameter->parent->arguments;
    EACH_OF (call, calls)
        for (uint32_t i = 0; i < MIN(parameters.count, call->arguments.count); i++)
            if (parameters.items[i] == parameter && nodes_have(proposer->functions, node_function(call)))
                PUSH(proposer->scratch, arguments, call->arguments.items[i]);
    return arguments;
}

const char *name_after(Proposer *proposer, const Node *expression, const char *format, const char *otherwise,
                       StringList *taken)
{
    const Node *named = node_uncast(expression);
    const char *name = named->kind == NODE_NAME || named->kind == NODE_MEMBER ? named->name : otherwise;
    const char *hole = strstr(format, "%s");
    return tree_fresh_name(proposer->scratch, expression, SAY("%.*s%s%s", (int)(hole - format), format, name, hole + 2),
                           taken);
}

bool place_is_plain(const Node *place)
{
    EACH_NODE (node, place)
        if (node->kind == NODE_ASSIGN || node->kind >= NODE_CALL || node->is_overloaded || node->type->is_volatile ||
            node->op == OPERATOR_INCREMENT || node->op == OPERATOR_DECREMENT)
            return false;
    return true;
}

static TextRange sign_of(const Node *node)
{
    uint32_t begin = tree_skip_blanks(node->file, node->left->outer.end);
    return (TextRange){begin, begin + 1 + (node->kind == NODE_ASSIGN)};
}

// Compilers differ on how `/=` promotes one.
static bool is_bit_field(const Node *node)
{
    return node->kind == NODE_MEMBER && node->declaration && node->declaration->is_bit_field;
}

// Whether `a /= b` may be written `a = a / b`, or with a call, in which `a` may be read before `b`.
static bool can_spell_out(const Node *node)
{
    return place_is_plain(node->left) && !is_bit_field(node->left) && !is_bit_field(node->right) &&
           (node_is_pure(node->right) || node_is_invariant(node->left, node->right));
}

// Only blanks and parentheses lie between its operands, apart from its sign.
bool operator_is_plain(const Node *node)
{
    if (node->is_in_argument || node->is_overloaded || !node->left->can_splice || !node->right->can_splice ||
        node->left->op == OPERATOR_COMMA || node->right->op == OPERATOR_COMMA)
        return false;
    const char *text = (const char *)node->file->text.data, *blanks = " \t\r\n()";
    TextRange sign = sign_of(node);
    return node->left->range.end + strspn(text + node->left->range.end, blanks) == sign.begin &&
           text[sign.begin] == *operator_text(node->op) &&
           sign.end + strspn(text + sign.end, blanks) >= node->right->range.begin &&
           (node->kind == NODE_BINARY || can_spell_out(node));
}

void splice_operator(Proposer *proposer, const Node *node, const char *text)
{
    splice_range(proposer, node->file, sign_of(node), text);
}

void splice_as_call(Proposer *proposer, const Node *node, const char *function)
{
    const TreeFile *file = node->file;
    TextRange head = {node->range.begin, node->left->range.begin}, tail = {node->right->range.end, node->range.end};
    TextRange gap = {node->left->range.end, node->right->range.begin};
    const char *broken = strrchr(range_text(proposer->scratch, file, gap), '\n');
    const char *space = broken ? SAY("%.*s", 1 + (int)strspn(broken + 1, " \t"), broken) : " ";
    const char *opening = SAY("%s%s(", isalnum(file->text.data[head.begin - 1]) ? " " : "", function);
    if (node->kind == NODE_ASSIGN) {
        gap.begin = node->left->outer.end;
        splice_range(proposer, file, gap,
                     SAY(" = %s(%s,%s", function, node_text(proposer->scratch, node->left), space));
    } else {
        head.begin < head.end ? splice_range(proposer, file, head, opening) : splice_before(proposer, node, opening);
        splice_range(proposer, file, gap, SAY(",%s", space));
    }
    tail.begin < tail.end ? splice_range(proposer, file, tail, ")") : splice_after(proposer, node, ")");
}
