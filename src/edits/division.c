// Replaces divisions: floats by a reciprocal or a faster sequence, and remainders by a power of two by a mask.
#include "base/text.h"
#include "edits/proposer.h"

enum { LONGEST_OPERAND = 32, MOST_WRITERS = 32 };

// A number, a name with its members and subscripts, or anything in parentheses. Empty for all else.
static Span divisor_after(const Token *sign)
{
    const Token *first = sign + 1, *end = token_next(first);
    if (first->kind != TOKEN_NUMBER && !token_is_identifier(first) && !token_opens(first, "("))
        return (Span){0};
    while (end - first < LONGEST_OPERAND && (token_in(end, ". ->") || token_opens(end, "[")))
        end = token_in(end, ". ->") ? end + 2 : token_next(end);
    bool goes_on = end->kind != TOKEN_SYMBOL || token_in(end, "( :: [ . -> ++ --");
    return goes_on || end - first >= LONGEST_OPERAND ? (Span){0} : (Span){first, end};
}

// Whether it holds a float for certain, and no call, cast or macro that could change the type.
static bool is_float(const Code *code, Passage divisor)
{
    bool has_float = false;
    for (const Token *at = divisor.span.begin; at < divisor.span.end;
         at = token_is(at, "[") ? token_next(at) : at + 1) {
        const Meaning *named = code_variable(code, &divisor, at);
        const char *type = named ? named->is.variable->outline.type : "", *text = at->name->text;
        bool is_plain =
            named || at->kind == TOKEN_NUMBER || token_in(at - 1, ". ->") || token_in(at, "( ) [ + - * / . -> float");
        if (!is_plain || token_is_double(at) || starts_with(type, "double"))
            return false;
        has_float |=
            starts_with(type, "float") || (at->kind == TOKEN_NUMBER && strchr(text, '.') && strpbrk(text, "fF"));
    }
    return has_float;
}

static void offer_reciprocals(Proposer *proposer, const Finding *finding, PassageList lines, bool is_fast)
{
    EACH (const Passage, line, lines)
        EACH_TOKEN (at, line->span) {
            Span divisor = token_in(at, "/ /=") ? divisor_after(at) : (Span){0};
            bool is_reciprocal = token_in(at - 1, "1 1.f 1.0f") && !token_in(at - 2, "* /");
            if (!divisor.begin || is_reciprocal || !is_float(proposer->code, passage_part(line, divisor)) ||
                (token_is(at, "/=") && !token_is(divisor.end, ";")))
                continue;
            token_over(proposer, line->file, span_of(at), token_is(at, "/") ? "*" : "*=");
            token_before(proposer, line->file, divisor.begin, is_fast ? "__fdividef(1.0f, " : "(1.0f / ");
            token_after(proposer, line->file, divisor.end - 1, ")");
        }
    offer(proposer, finding,
          (Edit){.kind = "reciprocal",
                 .title = is_fast ? "multiply by a fast reciprocal" : "multiply by the reciprocal",
                 .grade = GRADE_ROUNDING,
                 .choice = "float division"});
}

static bool is_power_of_two(const Code *code, Passage passage)
{
    int64_t value = 0;
    return code_evaluate(code, passage, &value) && value > 0 && !(value & (value - 1));
}

// A local that starts at a power of two, and is only ever doubled or halved.
static bool stays_power_of_two(const Code *code, const Meaning *local)
{
    const Variable *variable = local->is.variable;
    Passage home = {local->file, local->function, variable->initialiser};
    if (!local->function || variable->outline.is_parameter || !is_power_of_two(code, home) ||
        variable->writers.count > MOST_WRITERS)
        return false;
    EACH (const uint32_t, index, variable->writers) {
        Span step = local->function->steps.items[*index].span;
        bool scales =
            step.end == step.begin + 3 &&
            (token_in(step.begin + 1, "<<= >>=") ||
             (token_in(step.begin + 1, "*= /=") && is_power_of_two(code, passage_part(&home, span_of(step.end - 1)))));
        if (!scales && !span_holds(step, variable->token))
            return false;
    }
    return true;
}

// A product of powers of two, of which one at least is a variable: the compiler deals with the others.
static bool is_varying_power(const Code *code, Passage divisor)
{
    bool varies = false;
    EACH_TOKEN (at, divisor.span) {
        if (token_in(at, "( ) * <<") || is_power_of_two(code, passage_part(&divisor, span_of(at))))
            continue;
        const Meaning *named = code_variable(code, &divisor, at);
        if (!named || !stays_power_of_two(code, named))
            return false;
        varies = true;
    }
    return varies;
}

// Only in a test for zero, which holds for negative numbers too.
static void mask_remainder(Proposer *proposer, const Passage *line, const Token *sign)
{
    Span divisor = divisor_after(sign);
    const Token *dividend = operand_begin(line->span.begin, sign);
    if (!divisor.begin || dividend == sign || !token_in(dividend - 1, "( && || = return") ||
        !is_varying_power(proposer->code, passage_part(line, divisor)))
        return;
    bool is_bracketed = divisor.end->partner == dividend - 1;
    const Token *test = divisor.end + is_bracketed;
    if (!token_in(test, "== !=") || !token_in(test + 1, "0 0u") || !token_in(test + 2, ") && || ; ?"))
        return;
    Span inside = token_is(divisor.begin, "(") ? token_inside(divisor.begin) : divisor;
    const char *power = span_text(proposer->scratch, span_find(inside, "<<") < inside.end ? divisor : inside);
    const char *whole = span_text(proposer->scratch, divisor);
    token_trial(proposer, line->file, divisor, SAY(TRIAL_POWER "<%u>(%s, %s - 1)", sign->offset, whole, power));
    if (!is_bracketed)
        token_before(proposer, line->file, dividend, "(");
    token_over(proposer, line->file, (Span){sign, divisor.end}, SAY("& (%s - 1)%s", power, is_bracketed ? "" : ")"));
}

static void offer_masks(Proposer *proposer, const Finding *finding, PassageList lines)
{
    EACH (const Passage, line, lines)
        EACH_TOKEN (at, line->span)
            if (token_is(at, "%"))
                mask_remainder(proposer, line, at);
    offer(proposer, finding,
          (Edit){.kind = "mask-remainder", .title = "test a remainder by a power of two with a mask"});
}

void propose_division(Proposer *proposer, const Finding *finding)
{
    PassageList lines = code_blamed(proposer->code, finding, false);
    if (!finding->evidence || !strstr(finding->evidence, "FCHK")) { // which only a float division has
        offer_masks(proposer, finding, lines);
        return;
    }
    offer_reciprocals(proposer, finding, lines, false);
    offer_reciprocals(proposer, finding, lines, true);
    Edit edit = {.kind = "fast-division",
                 .title = "build with -prec-div=false",
                 .grade = GRADE_ROUNDING,
                 .choice = "float division"};
    PUSH(proposer->arena, edit.flags_added, "-prec-div=false");
    offer(proposer, finding, edit);
}
