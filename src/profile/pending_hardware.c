#include "gpu/counters.h"
#include "profile/steps.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
bool step_read_totals(const Profiling *it, Error *error)
{
    return fail(error, "not built yet");
}
bool step_sample(const Profiling *it, Error *error)
{
    return fail(error, "not built yet");
}
bool step_read_counts(const Profiling *it, Error *error)
{
    return fail(error, "not built yet");
}
void counters_warm_up(void);
void counters_warm_up(void)
{
}
