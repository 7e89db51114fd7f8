// Promises that pointers do not overlap, so that loads can move past stores.
#include "mend/mender.h"

static bool can_restrict(const Variable *variable)
{
    const Token *name = variable->token;
    return variable->outline.is_pointer && !variable->outline.is_restrict && !variable->outline.is_reference &&
           !variable->is_volatile && !variable->rank && !token_in(name + 1, "[ (") && !token_is(name - 2, "(");
}

// A macro may already say it.
static void restrict_one(Mender *mender, const Passage *function, const Variable *variable, StringList *names)
{
    if (!can_restrict(variable) ||
        code_find(mender->code, passage_part(function, variable->declarator), "__restrict__ __restrict").file)
        return;
    const Token *name = variable->token;
    splice_before(mender, function->file, name, "__restrict__ ");
    names_add(mender, names, name->name->text);
}

static void restrict_parameters(Mender *mender, const Passage *function, StringList *names)
{
    if (function->function)
        EACH (Variable *, local, function->function->locals)
            if ((*local)->outline.is_parameter)
                restrict_one(mender, function, *local, names);
}

static void restrict_locals(Mender *mender, const Passage *function, StringList *names)
{
    if (function->function)
        EACH (Variable *, local, function->function->locals)
            if (!(*local)->outline.is_parameter && (*local)->initialiser.begin < (*local)->initialiser.end)
                restrict_one(mender, function, *local, names);
}

static void offer_restricted(Mender *mender, const Finding *finding, StringList names)
{
    const char *list = names_text(mender, names);
    offer(mender, finding,
          (Edit){.kind = "restrict",
                 .title = SAY("declare %s __restrict__", list),
                 .assumption = SAY("Memory that is written is never reached both through %s%s and through another "
                                   "pointer.",
                                   names.count > 1 ? "one of " : "", list),
                 .choice = "restrict"});
}

void mend_restrict(Mender *mender, const Finding *finding)
{
    if (mender->facts->has_equal_pointers || (!finding && !mender->facts->loads_after_store))
        return;
    StringList names = {0};
    restrict_parameters(mender, &mender->code->kernel, &names);
    offer_restricted(mender, finding, names);
    if (!finding)
        return;
    Passage blamed = code_at(mender->code, finding->place);
    restrict_parameters(mender, &mender->code->kernel, &names);
    if (blamed.function != mender->code->kernel.function)
        restrict_parameters(mender, &blamed, &names);
    restrict_locals(mender, &blamed, &names);
    offer_restricted(mender, finding, names);
}
