// Asks each kind of edit about each finding, costliest first, and then for its sweeps.
#include "edits/propose.h"

#include "base/text.h"
#include "binary/names.h"
#include "edits/proposer.h"

enum { MOST_FINDINGS = 32 };

static const struct Kind {
    void (*propose)(Proposer *proposer, const Finding *finding);
    const char *rules, *name;
} kinds[] = {
#define KIND(name, rules) {propose_##name, rules, " " #name " "},
#include "edits/kinds.def"
};

// No rule's id is a part of another's. Of what device-printf finds, only an assert can be dropped.
static bool is_asked(const struct Kind *kind, const Finding *finding)
{
    if (finding && finding_is(finding, "device-printf") &&
        !(finding->evidence && ends_with(finding->evidence, "__assertfail")))
        return false;
    return strstr(kind->rules, finding ? finding->rule : "sweep");
}

bool edits_may_answer(const Finding *finding)
{
    if (finding_is(finding, "bank-conflict") && finding_lead(finding).is_call)
        return false; // the library lays the tile out
    bool may = false;
    for (size_t i = 0; i < COUNT_OF(kinds) && !finding->is_python; i++)
        may |= is_asked(&kinds[i], finding);
    return may;
}

// A library's kernel has no node, though the user's functions in it do.
static bool has_what_it_needs(const Proposer *proposer, const struct Kind *kind)
{
    return proposer->kernel || strstr(" flags registers division ", kind->name) ||
           (proposer->tree &&
            strstr(" align pointers restrict tables padding floats powers fast_math denormals arrays unroll inline ",
                   kind->name));
}

// A kernel that a macro writes, or one that shares its line, is told by its name.
static const Node *find_kernel(const Proposer *proposer)
{
    const Diagnosis *diagnosis = proposer->diagnosis;
    const char *name = name_bare(proposer->scratch, diagnosis->name), *scope = strrchr(name, ':');
    NodeList named = tree_functions_named(proposer->scratch, proposer->tree, scope ? scope + 1 : name);
    const TreeFile *file = tree_file(proposer->tree, diagnosis->place.file);
    EACH_OF (function, named)
        if (function->file == file && function->line <= diagnosis->place.line &&
            diagnosis->place.line <= function->last_line)
            return function;
    return named.count == 1 ? named.items[0] : function_at(proposer, diagnosis->place);
}

static void find_functions(Proposer *proposer)
{
    proposer->kernel = proposer->tree ? find_kernel(proposer) : NULL;
    if (proposer->kernel)
        PUSH(proposer->scratch, proposer->functions, proposer->kernel);
    EACH (CodeLine *, line, proposer->facts->lines) {
        const Node *function = function_at(proposer, line_place(*line));
        if (function && !nodes_have(proposer->functions, function))
            PUSH(proposer->scratch, proposer->functions, function);
    }
}

static void ask_kinds(Proposer *proposer, const Finding *finding)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_asked(&kinds[i], finding) && has_what_it_needs(proposer, &kinds[i])) {
            kinds[i].propose(proposer, finding);
            discard(proposer);
        }
}

EditList edits_propose(Arena *arena, const Facts *facts, const Diagnosis *diagnosis, const Tree *tree)
{
    Arena scratch = {0};
    Proposer proposer = {arena, &scratch, diagnosis, facts, tree, .files = &(Map){.arena = &scratch}};
    find_functions(&proposer);
    for (uint32_t i = 0; i < MIN(diagnosis->findings.count, MOST_FINDINGS); i++)
        ask_kinds(&proposer, &diagnosis->findings.items[i]);
    if (!diagnosis->findings.count || !finding_is(diagnosis->findings.items, "debug-build"))
        ask_kinds(&proposer, NULL);
    arena_free(&scratch);
    return proposer.edits;
}
