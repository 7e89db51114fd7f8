// What a finding states as fields, for programs that should not have to read its words.
#include "rules/rule.h"

static void put(Arena *arena, FactList *facts, Fact fact)
{
    EACH (Fact, old, *facts)
        if (!strcmp(old->name, fact.name)) {
            *old = fact;
            return;
        }
    PUSH(arena, *facts, fact);
}

void state_number(const Check *check, Finding *finding, const char *name, double number)
{
    put(check->arena, &finding->facts, (Fact){name, NULL, number});
}

void state_text(const Check *check, Finding *finding, const char *name, const char *text)
{
    if (text)
        put(check->arena, &finding->facts, (Fact){name, arena_string(check->arena, text), 0});
}

void state_assumption(const Check *check, Finding *finding, const char *name, const char *sentence)
{
    put(check->arena, &finding->assumptions, (Fact){name, arena_string(check->arena, sentence), 0});
}

// Only a name as the source has it, and no phrase such as "a member of argument 2".
void state_array(const Check *check, Finding *finding, const char *name, const Access *access)
{
    const char *quoted = array_name(check, access, "");
    if (*quoted == '`')
        state_text(check, finding, name, arena_copy(check->scratch, quoted + 1, strlen(quoted) - 2));
}

void state_access(const Check *check, Finding *finding, const Access *access)
{
    static const char *const spaces[] = {
        [SPACE_GLOBAL] = "global",     [SPACE_SHARED] = "shared",   [SPACE_LOCAL] = "local",
        [SPACE_CONSTANT] = "constant", [SPACE_GENERIC] = "generic", [SPACE_TEXTURE] = "texture"};
    if (access->space != SPACE_LOCAL) // a spill is to none of its line's arrays
        state_array(check, finding, "array", access);
    state_text(check, finding, "space", spaces[access->space]);
    state_text(check, finding, "access",
               access->kind == ACCESS_LOAD    ? "load"
               : access->kind == ACCESS_STORE ? "store"
                                              : "atomic");
    state_number(check, finding, "access_bytes", access->bytes);
}

void state_stride(const Check *check, Finding *finding, const Access *access)
{
    const Term *term = stride_term(access);
    if (access->spread >= SPREAD_UNKNOWN)
        return;
    if (!term) {
        if (access->footprint.stride)
            state_number(check, finding, "stride_bytes", (double)llabs(access->footprint.stride));
        return;
    }
    if (stride_growth(term->symbol->factors[0]))
        return;
    state_number(check, finding, "stride_unit_bytes", (double)stride_unit(term));
    state_text(check, finding, "stride_factor", symbol_name(check, term->symbol->factors[0]));
    if (!(count_at(check, access->index)->followed > 0))
        state_assumption(check, finding, "stride", "the run-time stride is a large multiple of 32");
}
