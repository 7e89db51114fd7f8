// Spares every thread its copy of a struct argument. The compiler makes one if the argument's address is taken, unless
// told that it may use the original.
#include "mend/mender.h"

enum { MOST_PARAMETERS = 64 };

static bool is_assigned(const Function *function, const Variable *parameter)
{
    EACH_TOKEN (at, function->body)
        if (at->name == parameter->token->name && !token_in(at - 1, ". ->") && token_is_assigned(at))
            return true;
    return false;
}

void mend_arguments(Mender *mender, const Finding *finding)
{
    const Passage *kernel = &mender->code->kernel;
    StringList names = {0};
    if (!kernel->function || !finding->fix || !strstr(finding->fix, "__grid_constant__"))
        return;
    EACH (Variable *, local, kernel->function->locals) {
        const SourceVariable *outline = &(*local)->outline;
        Span words = (*local)->specifiers;
        if (!outline->is_parameter || (*local)->number >= MOST_PARAMETERS || !outline->is_aggregate ||
            outline->is_pointer || (*local)->type->is_vector || is_assigned(kernel->function, *local) ||
            span_find(words, "__grid_constant__") < words.end)
            continue;
        bool is_const = span_find(words, "const") < words.end;
        splice_before(mender, kernel->file, words.begin, is_const ? "__grid_constant__ " : "const __grid_constant__ ");
        names_add(mender, &names, outline->name);
    }
    offer(mender, finding,
          (Edit){.kind = "grid-constant", .title = SAY("declare %s __grid_constant__", names_text(mender, names))});
}
