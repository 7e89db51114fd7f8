// A launch of a kernel, as it is seen during the driver's call.
#pragma once

#include "inject/modules.h"

typedef struct WatchedLaunch {
    CUcontext context;
    Binding binding;

    // Among this process's launches of this kernel (one name in one cubin), from 0. NO_LAUNCH if the stream is being
    // recorded into a graph, so that nothing runs now. See IN_GRAPH for a graph's node.
    uint64_t index;

    Geometry geometry;
    const CUlaunchAttribute *attributes; // of cuLaunchKernelEx
    uint32_t attribute_count;
    bool is_cooperative;   // through cuLaunchCooperativeKernel
    CUstream stream;       // CU_STREAM_PER_THREAD where the call meant that by NULL
    bool has_graph_memory; // it is a node of a graph that allocates or frees
    Bytes arguments;       // the packed parameter block
} WatchedLaunch;

// Its arguments as one block, and the kinds of memory that they point to.
typedef struct Arguments {
    _Alignas(8) uint8_t block[LARGEST_ARGUMENTS];
    uint8_t kinds[LARGEST_ARGUMENTS / 8];
    uint64_t extents[LARGEST_ARGUMENTS / 8];
} Arguments;

// Several of the driver's structs spell a geometry alike.
#define GEOMETRY_OF(from)                                                                                              \
    ((Geometry){{(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                                                \
                {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                                             \
                (from)->sharedMemBytes})

// `each` and `extra` are the two ways that the driver takes arguments. The result points into `room`.
TraceConfig arguments_read(Arguments *room, const Binding *binding, Geometry geometry, void **each, void **extra);

// To be called when memory was allocated, registered or freed.
void arguments_forget_pointers(void);
