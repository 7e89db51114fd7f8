// Writes pow(x, 2) as x * x. The compiler keeps the whole logarithm and exponential, even for powf.
#include "edits/proposer.h"

#include "base/text.h"

enum { LONGEST_BASE = 24, MOST_CALLS = 32 };

// 0 unless it is a literal 2, 3 or 4.
static int small_exponent(Span span)
{
    double value =
        span.end == span.begin + 1 && span.begin->kind == TOKEN_NUMBER ? strtod(span.begin->name->text, NULL) : 0;
    return value == 2 || value == 3 || value == 4 ? (int)value : 0;
}

// It has no call, cast, macro or assignment, so it gives the same each time.
static bool can_repeat(const Code *code, Span base)
{
    EACH_TOKEN (at, base) {
        bool is_name = token_is_identifier(at) && !code_macro(code, at) && !token_in(at + 1, "( {");
        if (!(is_name || at->kind == TOKEN_NUMBER || token_in(at, "( ) [ ] . -> + - * /")) ||
            (token_in(at, ") ]") && (at[1].kind != TOKEN_SYMBOL || token_is(at + 1, "("))))
            return false;
    }
    return base.begin < base.end && base.end - base.begin <= LONGEST_BASE;
}

static bool is_real(const Variable *variable)
{
    return starts_with(variable->outline.type, "float") || starts_with(variable->outline.type, "double");
}

// Whether every member of that name, in the structs that the base leads to, is a float or a double.
static bool is_real_member(const Code *code, Passage base, const Token *name)
{
    bool is_found = false;
    MeaningList trail = code_trail(code, (PassageList){&base, 1, 1});
    EACH (const Meaning *, meaning, trail) {
        if ((*meaning)->is.kind != DEFINES_RECORD)
            continue;
        EACH (Variable *, member, (*meaning)->is.type->members) {
            bool is_named = token_is(name, (*member)->outline.name);
            if (is_named && !is_real(*member))
                return false;
            is_found |= is_named;
        }
    }
    return is_found;
}

// One real operand makes all the arithmetic real.
static bool has_real_operand(const Code *code, Passage base)
{
    for (const Token *at = base.span.begin; at < base.span.end; at = token_next(at)) {
        if (!token_is_identifier(at))
            continue;
        const Meaning *named = code_variable(code, &base, at);
        if (token_in(at - 1, ". ->") ? is_real_member(code, base, at) : named && is_real(named->is.variable))
            return true;
    }
    return false;
}

// A product of integers could overflow, or turn a later division into a whole one, so it starts from 1.0f.
static const char *spell_product(Proposer *proposer, Passage base, int exponent)
{
    bool is_compound = span_find(base.span, "+ - * /") < base.span.end;
    Text text = {.arena = proposer->arena};
    text_add(&text, has_real_operand(proposer->code, base) ? "(" : "(1.0f * ");
    for (int factor = 1; factor <= exponent; factor++)
        text_format(&text, is_compound ? "(%s)%s" : "%s%s", span_text(proposer->scratch, base.span),
                    factor < exponent ? " * " : ")");
    return text_string(&text);
}

static bool multiply(Proposer *proposer, const Passage *passage, const Token *name, bool floats_only)
{
    const Token *first = token_is(name - 1, "::") ? name - 2 : name, *end = name[1].partner;
    const Token *comma = span_find(token_inside(name + 1), ",");
    Span base = {name + 2, comma};
    int exponent = comma < end ? small_exponent((Span){comma + 1, end}) : 0;
    bool is_library = (first == name || token_is(first, "std")) && !token_in(first - 1, ". -> ::") &&
                      !code_globals(proposer->code, name->name->text).count;
    if (!exponent || !is_library || !can_repeat(proposer->code, base) ||
        (floats_only && token_is(name, "pow") && !ends_with(comma[1].name->text, "f")))
        return false;
    token_over(proposer, passage->file, (Span){first, end + 1},
               spell_product(proposer, passage_part(passage, base), exponent));
    return true;
}

bool powers_multiply(Proposer *proposer, PassageList passages, bool floats_only)
{
    unsigned count = 0;
    EACH (const Passage, passage, passages)
        EACH_TOKEN (at, passage->span)
            if (count < MOST_CALLS && token_in(at, "pow powf") && token_opens(at + 1, "("))
                count += multiply(proposer, passage, at, floats_only);
    return count > 0;
}

void propose_powers(Proposer *proposer, const Finding *finding)
{
    if (powers_multiply(proposer, proposer->code->functions, true))
        offer(proposer, finding, POWERS_EDIT);
}
