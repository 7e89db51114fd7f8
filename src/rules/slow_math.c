// Calls of the maths library that take tens of instructions, where a few would do.
#include <math.h>

#include "rules/rule.h"

typedef struct MathFunction {
    const char *name, *overload;
    float mark;    // a constant that each call of the accurate routine uses once; 0 if it has none
    uint8_t saved; // instructions of a call that the cheaper form does without
    const char *cheaper;
} MathFunction;

#define TWO_OVER_PI 0.63661975F
#define NEAR_ZERO ", if the angle is between -pi and pi and an error of 1e-6 will do. The error grows with the angle"
#define WRAPPED                                                                                                        \
    ", with the reciprocal worked out once. It loses digits as x / y grows, and may land a whole y away near the wrap"

// The library's code has no line information of its own, so a call is found by its name on the user's line. The mark
// counts the calls, and is missing from the forms for doubles and for fast math. Costliest first.
static const MathFunction FUNCTIONS[] = {
    {"remainderf", "remainder", 0, 0, "use x - y * rintf(x * (1 / y))" WRAPPED},
    {"fmodf", "fmod", 0, 0, "use x - y * truncf(x * (1 / y))" WRAPPED},
    {"powf", "pow", 0.055503588F, 70,
     "multiply where the exponent is a small whole number, or keep a running product where it is the loop's counter; "
     "else use __powf, if the base is positive and a relative error of 1e-5 or so will do"},
    {"sincosf", "sincos", TWO_OVER_PI, 24, "use __sincosf" NEAR_ZERO},
    {"tanf", "tan", TWO_OVER_PI, 20, "use __tanf, if the angle is well within pi / 2 and an error of 1e-5 will do"},
    {"sinf", "sin", TWO_OVER_PI, 20, "use __sinf and __cosf" NEAR_ZERO},
    {"cosf", "cos", TWO_OVER_PI, 20, "use __cosf and __sinf" NEAR_ZERO},
    {"log2f", "log2", 0.48089820F, 22, "use __log2f, if an error of 1e-6 will do, even where the result is near 0"},
    {"logf", "log", 0.33333182F, 20, "use __logf, if an error of 1e-6 will do, even where the result is near 0"},
    {"log10f", "log10", 0.33333182F, 20, "use __log10f, if an error of 1e-6 will do, even where the result is near 0"},
    {"expf", "exp", 12582913.F, 4, "use __expf, if a relative error of 1e-6 will do, or 1e-5 for large arguments"},
};

// The rest of the line, and the cheaper form, keep at least this part of its instructions.
static const double KEPT = 0.15;

typedef struct MathLine {
    const Location *location;
    IndexList instructions; // that run, and touch no memory
    double executed;
    bool is_double;
    const MathFunction *function; // that costs most
    const char *name;             // as it is written
} MathLine;
typedef LIST(MathLine *) MathLines;

static double frequency_at(const Check *check, uint32_t index)
{
    return check->analysis->cfg->block_of[index]->frequency;
}

static MathLines collect_lines(const Check *check)
{
    Map known = {.arena = check->scratch};
    MathLines lines = {0};
    EACH (Block *, block, check->analysis->cfg->blocks)
        for (uint32_t i = (*block)->first; !(*block)->is_rare && (*block)->frequency > 0 && i < (*block)->end; i++) {
            const Location *location = location_at(check, i);
            const OpcodeInfo *info = instruction_info(instruction_at(check, i));
            if (!location || location->file->is_toolkit || (info->space && info->space != SPACE_CONSTANT))
                continue;
            MathLine *line = MAP_SLOT(&known, &(uint64_t){line_key(location)}, sizeof(uint64_t), MathLine);
            if (!line->location)
                PUSH(check->scratch, lines, line);
            line->location = location;
            line->executed += (*block)->frequency;
            line->is_double |= info->unit == UNIT_DOUBLE;
            PUSH(check->scratch, line->instructions, i);
        }
    return lines;
}

// In executed instructions.
static double saving_on(const Check *check, const MathLine *line, const MathFunction *function)
{
    if (!function->saved)
        return line->is_double ? 0 : line->executed;
    double calls = 0;
    EACH (const uint32_t, index, line->instructions) {
        const Operand *constant = instruction_find(instruction_at(check, *index), OPERAND_FLOAT);
        calls += constant && constant->real == function->mark ? frequency_at(check, *index) : 0;
    }
    return calls * function->saved;
}

// The part of the line's instructions that the cheaper form of its costliest function saves.
static double choose_function(const Check *check, MathLine *line)
{
    const SourceFile *file = source_of(check, line->location);
    double most = 0;
    for (const MathFunction *function = FUNCTIONS; function < FUNCTIONS + COUNT_OF(FUNCTIONS); function++) {
        const char *name = source_calls_library(file, line->location->line, function->name)       ? function->name
                           : source_calls_library(file, line->location->line, function->overload) ? function->overload
                                                                                                  : NULL;
        double saving = name ? saving_on(check, line, function) : 0;
        if (saving > most) {
            most = saving;
            line->function = function;
            line->name = name;
        }
    }
    return fmin(most / line->executed, 1 - KEPT);
}

void rule_slow_math(Check *check)
{
    Group *group = group_of(check, CAUSE(0));
    MathLines lines = collect_lines(check);
    EACH (MathLine *, line, lines) {
        double part = choose_function(check, *line);
        EACH (const uint32_t, index, (*line)->instructions) {
            if (!(part > 0) || instruction_at(check, *index)->operation == OP_MUFU) // the cheaper forms need it too
                continue;
            blame(check, group, *index, cost_on_chip(cost_at(check, *index), part));
            group->data = group->worst == *index ? *line : group->data;
        }
    }
    const MathLine *worst = group->data;
    if (!worst)
        return;
    Finding *finding = report(check, group);
    finding->message =
        SAY("%s takes many instructions, and runs %s", worst->name,
            check->analysis->cfg->block_of[group->worst]->loop ? "on every iteration of a loop" : "for every element");
    finding->evidence = SAY("%u instructions on this line", worst->instructions.count);
    state_text(check, finding, "callee", worst->name);
    state_number(check, finding, "instructions", worst->instructions.count);
    finding->why = "the library's functions are right to the last bit or two for every argument, however large or odd. "
                   "The hardware's approximations are one to three instructions.";
    finding->fix = worst->function->cheaper;
}
