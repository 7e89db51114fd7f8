// A launch of a kernel, as it is seen during the driver's call.
#pragma once

#include "inject/modules.h"

typedef struct WatchedLaunch {
    CUcontext context;
    Binding binding;

    // Among this process's launches of this kernel (one name in one cubin), from 0. NO_LAUNCH if the stream is being
    // recorded into a graph, so that nothing runs now.
    uint64_t index;

    Geometry geometry;
    const CUlaunchAttribute *attributes; // of cuLaunchKernelEx
    uint32_t attribute_count;
    bool is_cooperative; // through cuLaunchCooperativeKernel
    CUstream stream;     // CU_STREAM_PER_THREAD where the call meant that by NULL
    Bytes arguments;     // the packed parameter block
} WatchedLaunch;
