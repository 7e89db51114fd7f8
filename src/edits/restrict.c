// Promises that pointers do not overlap, so that loads can move past stores.
#include "edits/proposer.h"

static bool can_restrict(const Variable *variable)
{
    const Token *name = variable->token;
    return variable->outline.is_pointer && !variable->outline.is_restrict && !variable->outline.is_reference &&
           !variable->is_volatile && !variable->rank && !token_in(name + 1, "[ (") && !token_is(name - 2, "(");
}

// A macro may already say it.
static void restrict_one(Proposer *proposer, const Passage *function, const Variable *variable, StringList *names)
{
    if (!can_restrict(variable) ||
        code_find(proposer->code, passage_part(function, variable->declarator), "__restrict__ __restrict").file)
        return;
    const Token *name = variable->token;
    token_before(proposer, function->file, name, "__restrict__ ");
    names_add(proposer, names, name->name->text);
    name_for_proof(proposer, function->function->name);
}

static void restrict_parameters(Proposer *proposer, const Passage *function, StringList *names)
{
    if (function->function)
        EACH (Variable *, local, function->function->locals)
            if ((*local)->outline.is_parameter)
                restrict_one(proposer, function, *local, names);
}

static void restrict_locals(Proposer *proposer, const Passage *function, StringList *names)
{
    if (function->function)
        EACH (Variable *, local, function->function->locals)
            if (!(*local)->outline.is_parameter && (*local)->initialiser.begin < (*local)->initialiser.end)
                restrict_one(proposer, function, *local, names);
}

static void offer_restricted(Proposer *proposer, const Finding *finding, StringList names)
{
    const char *list = names_text(proposer, names);
    offer(proposer, finding,
          (Edit){.kind = "restrict",
                 .title = SAY("declare %s __restrict__", list),
                 .assumption = SAY("Memory that is written is never reached both through %s%s and through another "
                                   "pointer.",
                                   names.count > 1 ? "one of " : "", list),
                 .choice = "restrict"});
}

// As in `job.in[i]`: whether a member is subscripted here, to be read whole.
static bool reads_member(const Token *at)
{
    if (!token_in(at - 1, ". ->") || !token_opens(at + 1, "["))
        return false;
    const Token *after = token_next(at + 1);
    return after->name->role != ROLE_ASSIGNMENT && after->name->role != ROLE_STEP && !token_in(after, ". -> [ (");
}

static bool is_only_read(const Passage *line, const Name *member)
{
    EACH_TOKEN (at, line->function->body)
        if (at->name == member && token_in(at - 1, ". ->") && !reads_member(at))
            return false;
    return true;
}

// The compiler ignores __restrict__ on a member, so there the load itself makes the promise.
static void offer_read_only(Proposer *proposer, const Finding *finding, const Passage *line)
{
    enum { MOST_LOADS = 16 };
    StringList names = {0};
    unsigned loads = 0;
    EACH_TOKEN (at, line->span) {
        if (!line->function || !reads_member(at) || ++loads > MOST_LOADS || !is_only_read(line, at->name))
            continue;
        const Token *first = operand_begin(line->span.begin, at + 1);
        if (token_in(first - 1, "& ++ --"))
            continue;
        token_before(proposer, line->file, first, "__ldg(&");
        token_after(proposer, line->file, at[1].partner, ")");
        names_add(proposer, &names, at->name->text);
    }
    if (proposer->code->kernel.function)
        name_for_proof(proposer, proposer->code->kernel.function->name);
    const char *list = names_text(proposer, names);
    offer(proposer, finding,
          (Edit){.kind = "read-only-load",
                 .title = SAY("read %s with __ldg", list),
                 .assumption =
                     SAY("What is read through %s is global memory that does not change while the kernel runs.", list),
                 .choice = "restrict"});
}

void propose_restrict(Proposer *proposer, const Finding *finding)
{
    if (proposer->facts->has_equal_pointers || (!finding && !proposer->facts->loads_after_store))
        return;
    StringList names = {0};
    restrict_parameters(proposer, &proposer->code->kernel, &names);
    offer_restricted(proposer, finding, names);
    if (!finding)
        return;
    Passage blamed = code_at(proposer->code, finding->place);
    restrict_parameters(proposer, &proposer->code->kernel, &names);
    if (blamed.function != proposer->code->kernel.function)
        restrict_parameters(proposer, &blamed, &names);
    restrict_locals(proposer, &blamed, &names);
    offer_restricted(proposer, finding, names);
    offer_read_only(proposer, finding, &blamed);
}
