#include "diff/comparison.h"

const char *verdict_name(Verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {"identical",  "equivalent", "changed", "work-removed",
                                                     "work-added", "added",      "removed"};
    return names[verdict];
}

bool comparison_differs(const Comparison *comparison)
{
    return comparison->verdict != VERDICT_IDENTICAL && comparison->verdict != VERDICT_EQUIVALENT;
}

bool comparison_moves_work(const Comparison *comparison)
{
    return comparison->verdict == VERDICT_WORK_REMOVED || comparison->verdict == VERDICT_WORK_ADDED;
}

int comparison_side_with_work(const Comparison *comparison)
{
    return comparison->verdict == VERDICT_WORK_ADDED;
}

SourcePlace comparison_edit(const Comparison *comparison)
{
    if (comparison->work.edits[1].count)
        return comparison->work.edits[1].items[0];
    return (SourcePlace){comparison->diagnoses[1] ? comparison->diagnoses[1]->place : (Place){0}, NULL};
}
