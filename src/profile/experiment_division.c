// The experiment for slow-division: a float's by a reciprocal, and an integer's as if its divisor were a constant.
#include "profile/experiment.h"
#include "ptx/walk.h"

static PtxNumber number_in(Bytes bytes, uint64_t offset, PtxType type)
{
    uint64_t word = 0;
    uint32_t size = type.bits / 8;
    if (!type.is_integer || !size || size > sizeof word || offset > bytes.size || size > bytes.size - offset)
        return PTX_ANY_NUMBER;
    memcpy(&word, bytes.data + offset, size);
    return word >> (type.bits - 1) ? PTX_ANY_NUMBER : ptx_exactly((int64_t)word);
}

// Of an argument, or of a variable in constant memory.
static PtxNumber loaded_number(const Ablation *trial, uint32_t index, uint32_t reg)
{
    const Capture *capture = trial->bed->it->request->capture;
    const PtxStatement *load = statement_at(trial, index);
    const PtxOperands *operands = &trial->bed->operands[index];
    const char *name = operands->at[1].name, *number = name ? strrchr(name, '_') : NULL;
    uint64_t offset = (uint64_t)operands->at[1].number;
    for (const PtxMention *member = load->mentions.items; member->reg != reg; member++) // of a vector
        offset += operands->type.bits / 8;
    if (load->space == PTX_PARAMETER && !load->function && number && strstr(name, "_param_")) {
        uint64_t position = strtoull(number + 1, NULL, 10);
        if (position < capture->parameters.count)
            return number_in(capture->arguments, capture->parameters.items[position].offset + offset, operands->type);
    }
    EACH (const CapturedGlobal, global, capture->globals)
        if (load->space == PTX_CONSTANT && name && !strcmp(global->name, name))
            return number_in(global->before, offset, operands->type);
    return PTX_ANY_NUMBER;
}

static PtxNumber launch_number(const ReplayBuild *build, const char *name)
{
    const uint32_t *sizes = starts_with(name, "%ntid.")     ? build->block
                            : starts_with(name, "%nctaid.") ? build->grid
                                                            : NULL;
    unsigned axis = sizes ? (unsigned)(strchr(name, '.')[1] - 'x') : 3;
    return axis < 3 ? ptx_exactly(sizes[axis]) : PTX_ANY_NUMBER;
}

// What the operand holds throughout this launch.
static PtxNumber launch_constant(const Ablation *trial, const PtxOperand *operand, unsigned depth)
{
    if (operand->reg == PTX_NONE)
        return operand->is_number ? ptx_exactly(operand->number)
               : operand->name    ? launch_number(&trial->bed->it->build, operand->name)
                                  : PTX_ANY_NUMBER;
    IndexList writers = trial->bed->program->registers.items[operand->reg].writers;
    if (writers.count != 1 || !depth || statement_at(trial, writers.items[0])->is_guarded)
        return PTX_ANY_NUMBER;
    const PtxStatement *writer = statement_at(trial, writers.items[0]);
    const PtxOperands *operands = &trial->bed->operands[writers.items[0]];
    if (ptx_opcode_is(writer, "ld"))
        return loaded_number(trial, writers.items[0], operand->reg);
    unsigned operation = ptx_operation(writer, operands);
    PtxNumber inputs[PTX_MOST_OPERANDS - 1];
    for (uint32_t i = 1; i < PTX_MOST_OPERANDS; i++)
        inputs[i - 1] =
            operation && i < operands->count ? launch_constant(trial, &operands->at[i], depth - 1) : PTX_ANY_NUMBER;
    return operation ? ptx_compute(operation, operands, inputs) : PTX_ANY_NUMBER;
}

// 0 if it is not the same throughout.
static uint64_t divisor_at(const Ablation *trial, uint32_t index)
{
    enum { DEPTH = 8 };
    PtxNumber divisor = launch_constant(trial, &trial->bed->operands[index].at[2], DEPTH);
    return ptx_is_exact(divisor) && divisor.low > 0 && divisor.low <= INT32_MAX ? (uint64_t)divisor.low : 0;
}

static void cheapen_division(const Ablation *trial, Rewrite *rewrite, uint32_t index)
{
    Text *out = replace_statement(rewrite, index);
    const char *const *at = operands_at(trial, index).items, *guard = guard_at(trial, index);
    PtxType type = trial->bed->operands[index].type;
    const char *t = rewrite_temporary(rewrite, type.bits);
    if (!type.is_integer) {
        text_format(out, "rcp.approx.ftz.f%u %s, %s;\n", type.bits, t, at[2]);
        if (type.bits == 64) { // two of Newton's steps, which a shared divisor takes only once
            const char *e = rewrite_temporary(rewrite, 64), *b = rewrite_temporary(rewrite, 64);
            text_format(out, "neg.f64 %s, %s;\n", b, at[2]);
            for (int step = 0; step < 2; step++)
                text_format(out, "fma.rn.f64 %s, %s, %s, 0d3FF0000000000000;\nfma.rn.f64 %s, %s, %s, %s;\n", e, b, t, t,
                            t, e, t);
        }
        text_format(out, "%smul.f%u %s, %s, %s;\n", guard, type.bits, at[0], at[1], t);
        return;
    }
    uint64_t divisor = divisor_at(trial, index);
    text_format(out, "mov.b%u %s, %s;\n", type.bits, t, at[1]);
    const char *quotient = rewrite_divide(rewrite, out, t, divisor, type.bits, type.is_signed);
    if (ptx_opcode_is(statement_at(trial, index), "div"))
        text_format(out, "%smov.b%u %s, %s;\n", guard, type.bits, at[0], quotient);
    else
        text_format(out, "%smad.lo.s%u %s, %s, -%llu, %s;\n", guard, type.bits, at[0], quotient,
                    (unsigned long long)divisor, t);
}

static bool is_division(const Ablation *trial, uint32_t index)
{
    const PtxOperands *operands = &trial->bed->operands[index];
    return ptx_opcode_is(statement_at(trial, index), "div rem") && operands->count == 3 &&
           (operands->type.bits == 32 || operands->type.bits == 64);
}

static bool has_cheap_form(const Ablation *trial, uint32_t index)
{
    return !trial->bed->operands[index].type.is_integer || divisor_at(trial, index);
}

const char *design_cheap_division(Ablation *trial)
{
    const char *refusal = keep_editable(trial, is_division);
    if (refusal || keep_editable(trial, has_cheap_form))
        return refusal ? refusal : "its divisor changes within the launch, and the exact result is needed";
    Rewrite *rewrite = variant_edit(trial, &trial->variant);
    bool is_integer = trial->bed->operands[trial->statements.items[0]].type.is_integer;
    // ptxas makes one division of a quotient and its remainder, which names only one of them.
    for (uint32_t index = 0; index < trial->bed->program->statements.count; index++) {
        bool is_wanted = indices_have(trial->statements, index);
        EACH (const uint32_t, blamed, trial->statements)
            is_wanted |= is_integer && is_division(trial, index) && has_cheap_form(trial, index) &&
                         trial->bed->operands[index].at[2].reg == trial->bed->operands[*blamed].at[2].reg;
        if (is_wanted)
            cheapen_division(trial, rewrite, index);
    }
    trial->is_the_fix = true;
    trial->saving.change = is_integer ? "its divisors made compile-time constants" : "multiplications by reciprocals";
    return NULL;
}
