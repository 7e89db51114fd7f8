#include "gpu/counters.h"
#include "profile/steps.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
CountingBuild *counting_build(Arena *a, const KernelPtx *p, const Estimate *e, Error *error)
{
    fail(error, "not built yet");
    return NULL;
}
bool step_count(const Profiling *it, const CountingBuild *b, Error *error)
{
    return fail(error, "not built yet");
}
