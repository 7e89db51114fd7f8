// Keeps float arithmetic in float: suffixes for literals, float functions, and casts for constants that others share.
#include <float.h>
#include <math.h>

#include "edits/proposer.h"

enum { MOST_SHARED_CHECKS = 64 };

static const char double_functions[] =
    "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sinpi cospi exp exp2 exp10 expm1 log log2 log10 "
    "log1p pow sqrt rsqrt cbrt rcbrt hypot erf erfc erfinv normcdf tgamma lgamma fabs fmin fmax fma fmod remainder "
    "floor ceil trunc round rint copysign";

typedef struct Narrowing {
    Proposer *proposer;
    Map seen; // from each definition that was looked at to a bool: whether it was narrowed itself
    PassageList queue;
} Narrowing;

static bool fits_float(const Token *literal)
{
    double value = strtod(literal->name->text, NULL);
    return value <= FLT_MAX && (value >= FLT_MIN || fpclassify(value) == FP_ZERO);
}

static bool is_in_kernel(const Code *code, const Passage *mention)
{
    EACH (const Passage, function, code->functions)
        if (function->function == mention->function)
            return true;
    return !mention->function;
}

// Whether a function that is no part of the kernel names it.
static bool is_shared(const Code *code, const Meaning *meaning)
{
    PassageList mentions = meaning->function ? (PassageList){0} : code_mentions(code, meaning->is.name->name->text);
    EACH (const Passage, mention, mentions)
        if (!is_in_kernel(code, mention))
            return true;
    return false;
}

static bool holds_double(const Code *code, const Meaning *macro)
{
    PassageList parts = code_expand(code, (Passage){macro->file, NULL, macro->is.span});
    EACH (const Passage, part, parts)
        EACH_TOKEN (at, part->span)
            if (token_is_double(at))
                return true;
    return false;
}

// Whether a cast before its name applies to all of it.
static bool is_one_operand(const Meaning *macro)
{
    Span body = macro->is.span;
    return !macro_takes_arguments(macro->file->syntax, macro->is.name->name) &&
           (body.end - body.begin <= 2 || (token_is(body.begin, "(") && token_is(body.end - 1, ")")));
}

// A global, a constant or a parameter. Any other double was chosen to hold a result.
static bool reads_double_constant(const Meaning *meaning, const Token *at)
{
    const Variable *variable = meaning->is.variable;
    const SourceVariable *outline = &variable->outline;
    return !strcmp(outline->type, "double") && !outline->is_pointer && !outline->is_array && at != variable->token &&
           (!meaning->function || variable->is_constant || outline->is_parameter) &&
           at[1].name->role != ROLE_ASSIGNMENT;
}

// A constant is made float where it is defined, unless other code would change with it; then its use is cast.
static bool narrow_definition(Narrowing *narrowing, const Meaning *meaning, const ParsedFunction *user)
{
    Proposer *proposer = narrowing->proposer;
    const Variable *variable = meaning->is.variable;
    if (variable) {
        bool is_alone =
            variable->declarator.begin == variable->specifiers.end && token_is(variable->declarator.end, ";");
        const Token *word = span_find(variable->specifiers, "double");
        if (!variable->is_constant || !is_alone || span_find(variable->specifiers, "__constant__ __device__") < word ||
            is_shared(proposer->code, meaning))
            return false;
        token_over(proposer, meaning->file, span_of(word), "float");
        if (variable->initialiser.end == variable->initialiser.begin + 1)
            PUSH(proposer->scratch, narrowing->queue,
                 (Passage){meaning->file, meaning->function, variable->initialiser});
        return true;
    }
    if (is_one_operand(meaning) && holds_double(proposer->code, meaning) && is_shared(proposer->code, meaning))
        return false;
    PUSH(proposer->scratch, narrowing->queue, (Passage){meaning->file, user, meaning->is.span});
    return true;
}

static bool needs_cast(Narrowing *narrowing, const Passage *passage, const Token *at)
{
    const Code *code = narrowing->proposer->code;
    const Meaning *meaning = code_macro(code, at);
    meaning = meaning ? meaning : code_variable(code, passage, at);
    if (!meaning)
        return token_is_double(at);
    if (meaning->is.variable && !reads_double_constant(meaning, at))
        return false;
    MapEntry *entry = map_entry(&narrowing->seen, (const void *)&meaning, sizeof(void *));
    if (!entry->value && narrowing->seen.count <= MOST_SHARED_CHECKS)
        entry->value =
            arena_copy(code->arena, &(bool){narrow_definition(narrowing, meaning, passage->function)}, sizeof(bool));
    return entry->value && !*(const bool *)entry->value;
}

static void narrow(Narrowing *narrowing, const Passage *passage)
{
    Proposer *proposer = narrowing->proposer;
    EACH_TOKEN (at, passage->span) {
        if (token_is_cast_to_float(at) || token_in(at - 1, ". -> :: ##") || token_is(at + 1, "##"))
            continue;
        if (at->kind == TOKEN_NUMBER ? token_is_double(at) && fits_float(at)
                                     : token_is(at + 1, "(") && token_in(at, double_functions) &&
                                           !code_globals(proposer->code, at->name->text).count)
            token_after(proposer, passage->file, at, "f");
        else if (at->kind == TOKEN_WORD && !token_in(at, "DBL_MAX DBL_MIN") && needs_cast(narrowing, passage, at))
            token_before(proposer, passage->file, at, "(float)");
    }
}

static void narrow_blamed(Proposer *proposer, const Finding *finding)
{
    Narrowing narrowing = {proposer, {.arena = proposer->scratch}, code_blamed(proposer->code, finding, false)};
    for (uint32_t i = 0; i < narrowing.queue.count; i++) {
        Passage passage = narrowing.queue.items[i];
        narrow(&narrowing, &passage);
    }
}

void propose_floats(Proposer *proposer, const Finding *finding)
{
    if (powers_multiply(proposer, code_blamed(proposer->code, finding, false), false)) {
        narrow_blamed(proposer, finding);
        offer(proposer, finding, POWERS_EDIT);
    }
    narrow_blamed(proposer, finding);
    offer(proposer, finding,
          (Edit){.kind = "float-math", .title = "use float literals and functions", .grade = GRADE_ROUNDING});
}
