#include "gpu/counters.h"
#include "profile/steps.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
const KernelPtx *kernel_ptx_find(Arena *a, const Kernel *k, Bytes m, Error *error)
{
    fail(error, "not built yet");
    return NULL;
}
