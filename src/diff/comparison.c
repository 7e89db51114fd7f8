#include "diff/comparison.h"

const char *verdict_name(Verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {"identical",  "equivalent", "changed", "work-removed",
                                                     "work-added", "added",      "removed"};
    return names[verdict];
}
