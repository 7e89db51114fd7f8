// Compiles a kernel twice, for the values that the program passes and for any: its body becomes an inlined function,
// which the kernel calls with constants behind a test. Loops then unroll, arrays become registers, and divisors
// multipliers. A member of a struct, or the block's size, is only tested: the compiler carries its value into the call.
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "edits/numbers.h"

enum { MOST_FIXED = 5, MOST_SMALL = 256, LONGEST_ROW = 4096, ROUND = 32, MOST_VISITED = 256, DEEPEST_RECORD = 6 };
static const double LEAST_GAIN = 0.003;

// What a constant would buy, as a part of the work of the code that uses it.
typedef enum Benefit {
    BENEFIT_BOUND,
    BENEFIT_DIVISOR,
    BENEFIT_SWITCH,
    BENEFIT_STRIDE,
    BENEFIT_BLOCK,
    BENEFIT_COUNT
} Benefit;
static const double WORTH[BENEFIT_COUNT] = {0.2, 0.5, 0.1, 0.1, 0.2};

typedef struct FixedArgument {
    const Node *parameter; // NULL for the block's size
    const char *member;    // of the parameter or of blockDim, or NULL
    const char *literal;   // of its value
    int64_t value;
    uint32_t order;
    double gains[BENEFIT_COUNT], gain;
    bool limits_grid; // an index in the grid is compared with it
} FixedArgument;
typedef LIST(FixedArgument) FixedArgumentList;

static const char *real_literal(Proposer *proposer, Bytes bytes)
{
    float narrow = 0;
    double value = 0;
    bool is_float = bytes.size == sizeof narrow;
    memcpy(is_float ? (void *)&narrow : &value, bytes.data, is_float ? sizeof narrow : sizeof value);
    value = is_float ? narrow : value;
    const char *text = NULL;
    if (!(fabs(value) > 1e-30 && fabs(value) < 1e30)) // a zero equals the other zero
        return NULL;
    for (int digits = 6; !text || (is_float ? strtof(text, NULL) : strtod(text, NULL)) != value; digits++)
        text = SAY("%.*g", digits, value);
    return SAY("%s%s%s", text, strpbrk(text, ".e") ? "" : ".0", is_float ? "f" : "");
}

static const char *enum_literal(Proposer *proposer, const NodeType *type, int64_t value)
{
    const Node *list = type->declaration;
    bool is_global = list && list->parent->kind == NODE_ROOT && !strstr(type->canonical, "::");
    bool is_scoped =
        list && (node_find_word(list, list->range, "class").end || node_find_word(list, list->range, "struct").end);
    EACH_NODE (item, list)
        if (item->kind == NODE_ENUMERATOR && item->value == value)
            return is_global && !is_scoped ? item->name : SAY("%s::%s", type->plain, item->name);
    return SAY("(%s)%" PRId64, type->plain, value);
}

// NULL if the launch does not tell, or the value is not a plain number.
static const char *literal_of(Proposer *proposer, const Node *parameter)
{
    const ArgumentValue *passed = parameter_value(proposer, parameter);
    Numeric type = numeric_of(proposer, parameter);
    int64_t value = passed->value;
    if (!passed->is_known || passed->bytes.size > sizeof value || parameter->type->is_volatile)
        return NULL;
    if (parameter->type->kind == TYPE_ENUM)
        return value < 0 ? NULL : enum_literal(proposer, parameter->type, value);
    if (parameter->type->kind == TYPE_BOOL)
        return value ? "true" : "false";
    if (type.size != passed->bytes.size)
        return NULL;
    if (type.kind == TYPE_FLOAT)
        return real_literal(proposer, passed->bytes);
    return type.kind == TYPE_INTEGER && value > (type.is_signed ? INT32_MIN : -1) ? SAY("%" PRId64, value) : NULL;
}

// The variables that an expression is made from, through those that never change and through the callees' parameters.
static void add_origins(Proposer *proposer, const Node *expression, NodeList *origins)
{
    EACH_NODE (node, expression) {
        const Node *variable = node_variable(node);
        if (node->kind == NODE_SUBSCRIPT) { // what is loaded is no constant, whatever its index
            node = node->after - 1;
        } else if (node->kind == NODE_BLOCK_IDX || node->kind == NODE_GRID_DIM || node->kind == NODE_BLOCK_DIM ||
                   node->kind == NODE_MEMBER) {
            PUSH(proposer->scratch, *origins, node);
        } else if (variable && !nodes_have(*origins, variable) && origins->count < MOST_VISITED) {
            PUSH(proposer->scratch, *origins, variable);
            bool is_passed = variable->kind == NODE_PARAMETER;
            NodeList arguments = is_passed ? arguments_for(proposer, variable) : (NodeList){0};
            EACH_OF (argument, arguments)
                add_origins(proposer, argument, origins);
            add_origins(proposer, is_passed ? NULL : variable->init, origins);
        }
    }
}

static NodeList origins_of(Proposer *proposer, const Node *expression)
{
    NodeList origins = {0};
    add_origins(proposer, expression, &origins);
    return origins;
}

static bool depends_on_grid(NodeList origins)
{
    EACH_OF (origin, origins)
        if (origin->kind == NODE_BLOCK_IDX || origin->kind == NODE_GRID_DIM)
            return true;
    return false;
}

static bool is_among(NodeList origins, const FixedArgument *candidate)
{
    bool has_member = !candidate->member;
    EACH_OF (origin, candidate->member ? origins : (NodeList){0})
        has_member |= candidate->parameter
                          ? origin->kind == NODE_MEMBER && !strcmp(origin->name, candidate->member)
                          : origin->kind == NODE_BLOCK_DIM && origin->axis == (unsigned)(*candidate->member - 'x');
    return has_member && (!candidate->parameter || nodes_have(origins, candidate->parameter));
}

// A loop of the host's changes what it passes, so that one launch's value is of no use to the next.
static bool varies_by_launch(Proposer *proposer, uint32_t index)
{
    NodeList launches = function_calls(proposer->scratch, proposer->kernel);
    EACH_OF (launch, launches) {
        const Node *loop = node_loop(launch);
        while (node_loop(loop))
            loop = node_loop(loop);
        NodeList origins =
            origins_of(proposer, loop && index < launch->arguments.count ? launch->arguments.items[index] : NULL);
        EACH_OF (origin, origins)
            EACH_OF (use, origin->uses)
                if (node_holds(loop, use) && node_touch(use) & TOUCH_WRITE)
                    return true;
    }
    return false;
}

// A maintainer would merge a mode, a small number, a power of two or the length of a row, but no mere size of the data.
static bool is_worth_naming(Proposer *proposer, const FixedArgument *candidate, Benefit benefit)
{
    if (!candidate->parameter)
        return benefit == BENEFIT_BOUND || benefit == BENEFIT_DIVISOR || benefit == BENEFIT_BLOCK;
    if (benefit == BENEFIT_BLOCK)
        return false;
    if (numeric_of(proposer, candidate->parameter).kind == TYPE_FLOAT)
        return benefit != BENEFIT_SWITCH;
    int64_t value = candidate->value;
    if (llabs(value) <= MOST_SMALL || candidate->parameter->type->kind == TYPE_ENUM)
        return true;
    if (value < 0 || benefit == BENEFIT_SWITCH)
        return false;
    if (!(value & (value - 1)))
        return value <= LONGEST_ROW || benefit != BENEFIT_BOUND;
    return value <= LONGEST_ROW && (value % ROUND == 0 || (benefit != BENEFIT_BOUND && !candidate->limits_grid));
}

// What depends on the block's place in the grid is a test of the data's size, and stays unknown.
static void credit(Proposer *proposer, FixedArgumentList candidates, const Node *expression, Benefit benefit,
                   const Node *user)
{
    NodeList origins = origins_of(proposer, expression);
    if (depends_on_grid(origins))
        return;
    EACH (FixedArgument, candidate, candidates)
        if (is_among(origins, candidate) && is_worth_naming(proposer, candidate, benefit))
            candidate->gains[candidate->parameter ? benefit : BENEFIT_BLOCK] +=
                WORTH[benefit] * node_heat(proposer, user);
}

static bool is_integer(Proposer *proposer, const Node *node)
{
    return numeric_of(proposer, node).kind == TYPE_INTEGER;
}

// Nothing that it is made from changes, or differs among the threads.
static bool is_settled(Proposer *proposer, const Node *condition)
{
    EACH_NODE (node, condition)
        if (node_is_builtin(node) || node->kind == NODE_SUBSCRIPT || node->kind == NODE_CALL)
            return false;
    NodeList origins = origins_of(proposer, condition);
    EACH_OF (origin, origins) {
        if (node_is_builtin(origin) || (origin->kind != NODE_MEMBER && variable_changes(origin)))
            return false;
        EACH_NODE (node, origin->init)
            if (node_is_builtin(node) || node->kind == NODE_SUBSCRIPT)
                return false;
    }
    return true;
}

static void credit_uses(Proposer *proposer, FixedArgumentList candidates, const Node *node)
{
    const Node *loop = node_loop(node);
    bool is_binary = node->kind == NODE_BINARY || node->kind == NODE_ASSIGN;
    bool moves_pointer = is_binary && (node->op == OPERATOR_ADD || node->op == OPERATOR_SUBTRACT) &&
                         node->left->type->kind == TYPE_POINTER;
    if (node_is_loop(node) && node->condition && loop_jump(proposer, node)) {
        if (!depends_on_grid(origins_of(proposer, node->init))) {
            credit(proposer, candidates, node->condition, BENEFIT_BOUND, node);
            credit(proposer, candidates, node->init, BENEFIT_BOUND, node);
            credit(proposer, candidates, node->step, BENEFIT_BLOCK, node);
        }
    } else if (is_binary && (node->op == OPERATOR_DIVIDE || node->op == OPERATOR_REMAINDER)) {
        if (is_integer(proposer, node))
            credit(proposer, candidates, node->right, BENEFIT_DIVISOR, node);
    } else if (node->kind == NODE_IF || node->kind == NODE_SWITCH || node->kind == NODE_CONDITIONAL) {
        if (is_settled(proposer, node->condition))
            credit(proposer, candidates, node->condition, BENEFIT_SWITCH, node);
    } else if (moves_pointer && loop) {
        credit(proposer, candidates, node->right, BENEFIT_STRIDE, loop);
    } else if (node_is_operator(node, OPERATOR_MULTIPLY) && is_integer(proposer, node)) {
        credit(proposer, candidates, node->left, BENEFIT_STRIDE, loop ? loop : node);
        credit(proposer, candidates, node->right, BENEFIT_STRIDE, loop ? loop : node);
    }
}

static bool limits_grid(Proposer *proposer, const FixedArgument *candidate)
{
    EACH_OF (function, proposer->functions)
        EACH_NODE (test, function->body) {
            if (test->kind != NODE_BINARY || test->op < OPERATOR_LESS || test->op > OPERATOR_GREATER_EQUAL)
                continue;
            NodeList left = origins_of(proposer, test->left), right = origins_of(proposer, test->right);
            if (depends_on_grid(left) != depends_on_grid(right) &&
                is_among(depends_on_grid(left) ? right : left, candidate))
                return true;
        }
    return false;
}

static const char *const AXES[] = {"x", "y", "z", "w"};

static void add_member(Proposer *proposer, FixedArgumentList *candidates, const Node *parameter, const char *name,
                       uint64_t offset, uint64_t size)
{
    Bytes bytes = parameter_value(proposer, parameter)->bytes;
    uint64_t value = 0;
    if (size < sizeof(int) || size > sizeof value || offset + size > bytes.size)
        return;
    memcpy(&value, bytes.data + offset, size);
    if (value <= INT32_MAX)
        PUSH(proposer->scratch, *candidates,
             (FixedArgument){parameter, name, SAY("%" PRIu64, value), .value = (int64_t)value});
}

// The whole numbers in a struct of the user's, or in a dim3 or its kin.
static void add_members(Proposer *proposer, FixedArgumentList *candidates, const Node *parameter)
{
    const NodeType *type = parameter->type;
    bool is_vector = strstr(" dim3 int2 int3 int4 uint2 uint3 uint4 ", SAY(" %s ", type->canonical));
    for (uint64_t axis = 0; is_vector && axis < MIN(type->size / sizeof(int), COUNT_OF(AXES)); axis++)
        add_member(proposer, candidates, parameter, AXES[axis], axis * sizeof(int), sizeof(int));
    EACH_OF (field, type->declaration ? type->declaration->children : (NodeList){0})
        if (field->kind == NODE_FIELD && field->has_value && !field->is_bit_field && field->type->kind == TYPE_INTEGER)
            add_member(proposer, candidates, parameter, field->name, (uint64_t)field->value, field->type->size);
}

static FixedArgumentList find_candidates(Proposer *proposer)
{
    FixedArgumentList candidates = {0};
    NodeList parameters = proposer->kernel->arguments;
    for (uint32_t i = 0; i < parameters.count; i++) {
        const Node *parameter = parameters.items[i];
        const char *literal = literal_of(proposer, parameter);
        if (literal && !varies_by_launch(proposer, i))
            PUSH(proposer->scratch, candidates,
                 (FixedArgument){parameter, NULL, literal, .value = parameter_value(proposer, parameter)->value});
        else if (parameter->type->kind == TYPE_RECORD && !varies_by_launch(proposer, i))
            add_members(proposer, &candidates, parameter);
    }
    for (unsigned axis = 0; axis < 3 && proposer->facts->knows_block; axis++)
        PUSH(proposer->scratch, candidates,
             (FixedArgument){.member = AXES[axis], .literal = SAY("%u", proposer->facts->launch->block[axis])});
    EACH (FixedArgument, candidate, candidates)
        candidate->limits_grid = candidate->parameter && limits_grid(proposer, candidate);
    EACH_OF (function, proposer->functions)
        EACH_NODE (node, candidates.count ? function->body : NULL)
            if (!node->has_value)
                credit_uses(proposer, candidates, node);
    return candidates;
}

// It only chooses between two calls of one function.
static bool is_specialised(const Node *kernel)
{
    const Node *first = kernel->body->children.count == 1 ? kernel->body->children.items[0] : NULL;
    return node_is(first, NODE_IF) && node_is(first->then, NODE_CALL) && node_is(first->otherwise, NODE_CALL) &&
           !strcmp(first->then->name, first->otherwise->name);
}

// Where its header starts, with an `extern "C"` of its own.
static uint32_t start_of_header(const Node *kernel)
{
    const char *text = (const char *)kernel->file->text.data;
    uint32_t start = kernel->range.begin, at = start;
    for (const char *const *word = (const char *const[]){"\"C\"", "extern", NULL}; *word; word++) {
        uint32_t size = (uint32_t)strlen(*word);
        while (at && isspace((unsigned char)text[at - 1]))
            at--;
        if (at < size || !starts_with(text + at - size, *word))
            return start;
        at -= size;
    }
    return at;
}

static bool is_copy_code(const Node *member)
{
    if (member->kind != NODE_FUNCTION || member->parent->kind != NODE_RECORD)
        return false;
    return *member->name == '~' || (member->arguments.count == 1 && starts_with(member->name, member->parent->name) &&
                                    member->arguments.items[0]->type->kind == TYPE_REFERENCE);
}

// A launch copies its bytes, but a call would run its copy constructor and its destructor. A T or a base class may be
// any struct of the program's.
static bool has_copy_code(Proposer *proposer, const Node *holder, int depth)
{
    const Node *record = type_innermost(holder->type)->declaration;
    if (holder->type->kind == TYPE_POINTER || numeric_of(proposer, holder).kind)
        return false;
    bool is_open =
        type_innermost(holder->type)->is_dependent ||
        (node_is(record, NODE_RECORD) &&
         record->file->text.data[tree_skip_blanks(record->file, record->name_at + (uint32_t)strlen(record->name))] ==
             ':');
    EACH_NODE (member, is_open ? proposer->tree->root : NULL)
        if (is_copy_code(member) && member->is_device)
            return true;
    NodeList members = record ? record->children : (NodeList){0};
    EACH_OF (member, members)
        if (member->kind == NODE_FIELD ? depth > DEEPEST_RECORD || has_copy_code(proposer, member, depth + 1)
                                       : is_copy_code(member))
            return true;
    return false;
}

// Its header is plainly written, and everything in it has a name to pass on.
static bool can_wrap(Proposer *proposer, const Node *kernel)
{
    if (!kernel->is_global || !kernel->can_splice || kernel->is_from_macro || kernel->is_in_argument ||
        kernel->has_error || kernel->parent->kind != NODE_ROOT || !kernel->body->can_splice || is_specialised(kernel))
        return false;
    const TreeFile *file = kernel->file;
    const char *header =
        range_text(proposer->scratch, file, (TextRange){kernel->range.begin, kernel->body->range.begin});
    uint32_t after_name = kernel->name_at + (uint32_t)strlen(kernel->name);
    if (strchr(header, '#') || strstr(header, "...") || strchr(header, '\\') ||
        file->text.data[kernel->name_at - 1] == ':' || file->text.data[tree_skip_blanks(file, after_name)] != '(' ||
        (strstr(header, "template") && !kernel->is_template))
        return false;
    EACH_OF (child, kernel->children)
        if ((child->kind == NODE_PARAMETER || child->kind == NODE_TEMPLATE_PARAMETER) &&
            (!*child->name || child->is_grid_constant ||
             (child->kind == NODE_PARAMETER && has_copy_code(proposer, child, 0))))
            return false;
    EACH_NODE (node, kernel->body) // __func__ would change
        if (node->kind == NODE_STRING && node->can_splice && starts_with(node_text(proposer->scratch, node), "__"))
            return false;
    return node_find_word(kernel, (TextRange){kernel->range.begin, kernel->name_at}, "void").end;
}

static const FixedArgument *candidate_for(FixedArgumentList fixed, const Node *parameter)
{
    EACH (const FixedArgument, candidate, fixed)
        if (candidate->parameter == parameter && !candidate->member)
            return candidate;
    return NULL;
}

static const char *call_text(Proposer *proposer, const char *name, FixedArgumentList fixed)
{
    Text text = {.arena = proposer->scratch};
    const char *separator = "<";
    text_add(&text, name);
    EACH_OF (child, proposer->kernel->children)
        if (child->kind == NODE_TEMPLATE_PARAMETER) {
            text_format(&text, "%s%s", separator, child->name);
            separator = ", ";
        }
    text_add(&text, *separator == '<' ? "(" : ">(");
    separator = "";
    EACH_OF (parameter, proposer->kernel->arguments) {
        const FixedArgument *candidate = candidate_for(fixed, parameter);
        text_format(&text, "%s%s", separator, candidate ? candidate->literal : parameter->name);
        separator = ", ";
    }
    return SAY("%s);", text_string(&text));
}

// `template <...>` and the blanks after it, or "".
static const char *template_header(Proposer *proposer, const Node *kernel)
{
    uint32_t end = kernel->range.begin;
    EACH_OF (child, kernel->children)
        end = child->kind == NODE_TEMPLATE_PARAMETER ? child->range.end : end;
    if (end > kernel->range.begin)
        end = tree_skip_blanks(kernel->file, tree_skip_blanks(kernel->file, end) + 1);
    return range_text(proposer->scratch, kernel->file, (TextRange){kernel->range.begin, end});
}

static void wrap(Proposer *proposer, FixedArgumentList fixed, const char *test)
{
    const Node *kernel = proposer->kernel;
    const TreeFile *file = kernel->file;
    Arena *scratch = proposer->scratch;
    const char *name = tree_fresh_name(scratch, kernel, SAY("%s_body", kernel->name), NULL);
    const char *margin = node_indent(scratch, kernel), *unit = tree_indent_unit(scratch, file);
    uint32_t start = start_of_header(kernel);
    splice_range(proposer, file, (TextRange){start, kernel->name_at + (uint32_t)strlen(kernel->name)},
                 SAY("%sstatic __device__ __forceinline__ void %s", template_header(proposer, kernel), name));
    const char *in = SAY("\n%s%s", margin, unit);
    splice_after(proposer, kernel->body,
                 SAY("\n\n%s// The usual case gets code of its own, in which the compiler knows these values.\n"
                     "%s%s{%sif (%s)%s%s%s%selse%s%s%s\n%s}",
                     margin, margin, range_text(scratch, file, (TextRange){start, kernel->body->range.begin}), in, test,
                     in, unit, call_text(proposer, name, fixed), in, in, unit,
                     call_text(proposer, name, (FixedArgumentList){0}), margin));
}

static int by_order(const void *a, const void *b)
{
    return COMPARE(((const FixedArgument *)a)->order, ((const FixedArgument *)b)->order);
}

static int by_gain(const void *a, const void *b)
{
    const FixedArgument *x = a, *y = b;
    return x->gain != y->gain ? COMPARE(y->gain, x->gain) : by_order(a, b);
}

// The `most` parameters that gain most in some benefits.
static void offer_fixed(Proposer *proposer, const Finding *finding, FixedArgumentList candidates, unsigned benefits,
                        uint32_t most)
{
    FixedArgumentList fixed = {0};
    EACH (FixedArgument, candidate, candidates) {
        candidate->gain = 0;
        candidate->order = fixed.count;
        for (Benefit benefit = 0; benefit < BENEFIT_COUNT; benefit++)
            candidate->gain += benefits >> benefit & 1 ? MIN(candidate->gains[benefit], WORTH[benefit]) : 0;
        if (candidate->gain >= LEAST_GAIN)
            PUSH(proposer->scratch, fixed, *candidate);
    }
    SORT(fixed, by_gain);
    fixed.count = MIN(fixed.count, most);
    Text test = {.arena = proposer->scratch};
    double kept = 1;
    SORT(fixed, by_order);
    EACH (const FixedArgument, candidate, fixed) {
        const Node *parameter = candidate->parameter;
        text_add(&test, *text_string(&test) ? " && " : "");
        if (candidate->member || !parameter)
            text_format(&test, "%s.%s == %s", parameter ? parameter->name : "blockDim", candidate->member,
                        candidate->literal);
        else if (parameter->type->kind == TYPE_BOOL)
            text_format(&test, "%s%s", *candidate->literal == 't' ? "" : "!", parameter->name);
        else
            text_format(&test, "%s == %s", parameter->name, candidate->literal);
        kept *= 1 - candidate->gain / 2;
    }
    if (!fixed.count)
        return;
    wrap(proposer, fixed, text_string(&test));
    offer(proposer, finding,
          (Edit){.kind = "specialise-argument",
                 .title = SAY("specialise the kernel for %s", text_string(&test)),
                 .choice = "specialise",
                 .saving = 1 - kept,
                 .limits = ARITHMETIC_LIMITS | 1U << LIMIT_CACHE,
                 .then = "unroll-nest unroll"});
}

void propose_specialise(Proposer *proposer, const Finding *finding)
{
    const unsigned all = (1U << BENEFIT_BLOCK) - 1; // of the arguments
    if (!can_wrap(proposer, proposer->kernel))
        return;
    FixedArgumentList candidates = find_candidates(proposer);
    offer_fixed(proposer, finding, candidates, all, MOST_FIXED);
    offer_fixed(proposer, finding, candidates, all | 1U << BENEFIT_BLOCK, MOST_FIXED + 1);
    offer_fixed(proposer, finding, candidates, all & ~(1U << BENEFIT_STRIDE), MOST_FIXED);
    offer_fixed(proposer, finding, candidates, 1U << BENEFIT_STRIDE | 1U << BENEFIT_DIVISOR, MOST_FIXED);
    offer_fixed(proposer, finding, candidates, all, 1);
}
