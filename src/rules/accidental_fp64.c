// Floats that are widened to double, worked on, and narrowed again.
#include "analysis/paths.h"
#include "analysis/ssa.h"
#include "rules/rule.h"

// What feeds a result that leaves double precision.
typedef struct DoubleChain {
    const Check *check;
    IndexList instructions;
    bool widens_float, has_constant;
    bool is_deliberate; // it starts from a double in memory, or carries one round a loop
} DoubleChain;

static bool is_double_work(const Instruction *in)
{
    return instruction_info(in)->unit == UNIT_DOUBLE ||
           (instruction_info(in)->unit == UNIT_SPECIAL && has_modifier(in, MOD_F64));
}

static bool leaves_double(const Instruction *in)
{
    return in->operation == OP_DSETP || (has_modifier(in, MOD_F64) && has_modifier(in, MOD_FROM64) &&
                                         (in->operation == OP_F2I || in->operation == OP_F2F));
}

static void note_constants(DoubleChain *trace, const Instruction *in)
{
    const Operand *constant = instruction_find(in, OPERAND_CONSTANT);
    trace->has_constant |= constant || instruction_find(in, OPERAND_FLOAT) || instruction_find(in, OPERAND_INTEGER);
}

static void trace_call(DoubleChain *trace, const Value *value)
{
    const Analysis *analysis = trace->check->analysis;
    trace->is_deliberate |= !starts_with(call_name(analysis->ssa, value->instruction), "__");
    trace->has_constant = true;
    // The routine's arguments are the doubles made just before it.
    const Block *block = value->block->is_rare || !value->block->dominator ? value->block : value->block->dominator;
    for (uint32_t i = block->first; i < value->instruction && block->first <= value->block->first; i++)
        trace->widens_float |= instruction_at(trace->check, i)->operation == OP_F2F &&
                               has_modifier(instruction_at(trace->check, i), MOD_TO64);
}

static bool visit(void *context, const Value *value)
{
    DoubleChain *trace = context;
    if (value->block->is_rare)
        return false;
    if (value->kind != VALUE_RESULT) {
        trace->is_deliberate |= value->kind == VALUE_ARGUMENT || (value->kind == VALUE_PHI && value->block->loop &&
                                                                  value->block->loop->header == value->block);
        return !trace->is_deliberate;
    }
    const Instruction *in = instruction_at(trace->check, value->instruction);
    if (is_double_work(in) || in->operation == OP_CALL)
        PUSH(trace->check->scratch, trace->instructions, value->instruction);
    if (in->operation == OP_CALL) {
        trace_call(trace, value);
        return false;
    }
    if (has_modifier(in, MOD_TO64) && !has_modifier(in, MOD_FROM64)) {
        trace->widens_float |= in->operation == OP_F2F;
        return false;
    }
    note_constants(trace, in);
    if (instruction_info(in)->traits & TRAIT_LOADS) {
        trace->is_deliberate |=
            in->operation != OP_LDC && !reads_library_table(access_at(trace->check, value->instruction));
        return false;
    }
    return in->operation != OP_S2R;
}

// Whether `double` is spelt out on a line of the trace. `is_known` says whether the source is at hand.
static bool source_intends_double(const Check *check, uint32_t index, const DoubleChain *trace, bool *is_known)
{
    const Location *location = location_at(check, index);
    const SourceFile *file = source_of(check, location);
    const SourceFunction *function = function_of(check, location);
    *is_known = function != NULL;
    if (!function || !source_function_mentions(file, function, "double"))
        return false;
    EACH (const uint32_t, other, trace->instructions) {
        const Location *place = location_at(check, *other);
        if (place && source_mentions(source_of(check, place), place->line, "double"))
            return true;
    }
    return source_mentions(file, location->line, "double");
}

static void examine(Check *check, Slicer *slicer, uint32_t index, bool *is_blamed)
{
    DoubleChain trace = {.check = check};
    slicer_start(slicer);
    EACH (const Use, use, check->analysis->ssa->uses[index])
        if (!register_is_predicate(use->reg))
            slicer_walk(slicer, use->value, visit, &trace);
    note_constants(&trace, instruction_at(check, index));
    bool has_source = false;
    if (trace.is_deliberate || !trace.has_constant || source_intends_double(check, index, &trace, &has_source))
        return;
    // Integers scaled by a double literal and kept as floats are the same slip.
    if (!trace.widens_float && !(has_source && instruction_at(check, index)->operation == OP_F2F))
        return;
    PUSH(check->scratch, trace.instructions, index);
    EACH (const uint32_t, other, trace.instructions) {
        if (is_blamed[*other])
            continue;
        is_blamed[*other] = true;
        bool is_call = instruction_at(check, *other)->operation == OP_CALL;
        blame(check, group_of(check, CAUSE(0)), *other,
              is_call ? estimate_call_cost(check->estimate, *other) : cost_at(check, *other));
    }
}

// Points the finding at the costliest line that shows a double literal, if any does.
static const char *find_literal(const Check *check, Group *group)
{
    const char *found = NULL;
    double most = -1;
    EACH (const uint32_t, index, group->blamed) {
        const Location *location = location_at(check, *index);
        double cost = cost_time(cost_at(check, *index));
        const char *literal =
            location && cost > most ? source_double_literal(source_of(check, location), location->line) : NULL;
        if (literal) {
            found = literal;
            most = cost;
            group->worst = *index;
        }
    }
    return found;
}

// Whether the arguments after this opening bracket end in a literal 2, 3 or 4.
static bool has_small_exponent(const char *at)
{
    int depth = 1;
    while (depth && *++at && (depth > 1 || *at != ','))
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    if (*at != ',')
        return false;
    char *end = NULL;
    double exponent = strtod(at + 1, &end);
    return (exponent == 2 || exponent == 3 || exponent == 4) && end[strspn(end, "f ")] == ')';
}

static bool takes_small_power(const Check *check, const Group *group)
{
    EACH (const uint32_t, index, group->blamed) {
        const Location *location = location_at(check, *index);
        const SourceFile *file = source_of(check, location);
        const char *line =
            file && source_mentions(file, location->line, "pow") ? source_line(file, location->line) : NULL;
        const char *call = line ? strstr(line, "pow(") : NULL;
        if (call && has_small_exponent(strchr(call, '(')))
            return true;
    }
    return false;
}

void rule_accidental_fp64(Check *check)
{
    // Each result is traced on its own, so a budget keeps a kernel full of real doubles from taking quadratic time.
    enum { MOST_TRACES = 2000 };
    Slicer slicer = {.ssa = check->analysis->ssa, .arena = check->scratch};
    bool *is_blamed = NULL;
    EACH (Block *, block, check->analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; !(*block)->is_rare && i < (*block)->end && slicer.round < MOST_TRACES; i++)
            if (leaves_double(instruction_at(check, i)) && !kernel_function_at(check->kernel, i)->is_library) {
                is_blamed = is_blamed ? is_blamed : NEW_ARRAY(check->scratch, bool, check->kernel->code.count);
                examine(check, &slicer, i, is_blamed);
            }

    EACH (Group *, group, check->groups) {
        const char *literal = find_literal(check, *group);
        Finding *finding = report(check, *group);
        finding->message = literal
                               ? SAY("float arithmetic is done in double precision, because `%s` is a double", literal)
                               : "floats are converted to double, worked on, and converted back";
        state_text(check, finding, "literal", literal);
        finding->evidence = count_mnemonics(check, *group);
        finding->why =
            check->estimate->arch->double_lanes < WARP_SIZE
                ? "one double in an expression makes all of it double, and this GPU does doubles and their conversions "
                  "at a thirty-second of the float rate or less."
                : "one double in an expression makes all of it double. Each conversion runs at an eighth of the float "
                  "rate, double functions are several times longer, and most other GPUs do doubles 64 times slower.";
        finding->fix = "give literals an f suffix (0.5f), make constants and arguments float, and call the float "
                       "functions (expf, sqrtf, powf)";
        if (takes_small_power(check, *group))
            finding->fix = "write a small whole power as a product, x * x for pow(x, 2): even powf takes some 70 "
                           "instructions. Give any other literals an f suffix (0.5f)";
    }
}
