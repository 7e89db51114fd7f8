// Asks each kind of edit about each finding, costliest first, and then for its sweeps.
#include "mend/propose.h"

#include "mend/mender.h"

enum { MOST_FINDINGS = 32 };

static const struct Kind {
    void (*mend)(Mender *mender, const Finding *finding);
    const char *rules;
} kinds[] = {
#define KIND(name, rules) {mend_##name, rules},
#include "mend/kinds.def"
};

// No rule's id is a part of another's.
static void ask_kinds(Mender *mender, const Finding *finding)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(kinds[i].rules, finding ? finding->rule : "sweep"))
            kinds[i].mend(mender, finding);
}

EditList mend_propose(Arena *arena, const Facts *facts, const Diagnosis *diagnosis, Sources *sources)
{
    Arena scratch = {0};
    Code code = code_read(&scratch, sources, facts, diagnosis->place);
    Mender mender = {arena, &scratch, diagnosis, facts, .code = &code};
    for (uint32_t i = 0; i < MIN(diagnosis->findings.count, MOST_FINDINGS); i++)
        ask_kinds(&mender, &diagnosis->findings.items[i]);
    if (!diagnosis->findings.count || !finding_is(diagnosis->findings.items, "debug-build"))
        ask_kinds(&mender, NULL);
    arena_free(&scratch);
    return mender.edits;
}
