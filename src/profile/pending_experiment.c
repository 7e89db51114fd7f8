#include "gpu/counters.h"
#include "profile/steps.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
void step_experiment(const Profiling *it, const Diagnosis *d)
{
}
