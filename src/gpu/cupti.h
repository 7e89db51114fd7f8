// CUPTI, NVIDIA's profiling library, loaded at run time: `cupti.cuptiActivityFlushAll(0)`.
#pragma once

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_driver_cbid.h>
#include <cupti_pcsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include "base/error.h"
#include "gpu/cupti_ranges.h"

// Later versions of these records only add to the fields that cuwhy reads.
typedef CUpti_ActivityKernel9 KernelActivity;
typedef CUpti_ActivityMemcpy5 CopyActivity;
typedef CUpti_ActivityMemcpyPtoP4 PeerCopyActivity;
typedef CUpti_ActivityMemset4 SetActivity;
typedef CUpti_ActivityJit JitActivity;

// A function that this copy lacks returns CUPTI_ERROR_NOT_SUPPORTED.
typedef struct Cupti {
#define FUNCTION(name) __typeof__(name) *name; // NOLINT(*-macro-parentheses)
#include "gpu/cupti.def"
#undef FUNCTION
} Cupti;

extern Cupti cupti;

// The order is: a copy that the process already holds, $CUWHY_CUPTI, the toolkit of the nvcc on PATH,
// places_of_toolkits, the environment of the python3 on PATH, and the loader's own path. A copy that
// is too new for the driver is passed over.
bool cupti_load(Error *error);

bool cupti_lacks(const void *function); // of the table

// True on success. Else fails with "cannot ACTION: CUPTI_ERROR_NAME".
bool cupti_check(CUptiResult result, const char *action, Error *error);
