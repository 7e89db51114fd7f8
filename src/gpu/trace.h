// What the injected library saw in one process: totals by kernel and launch configuration.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"
#include "base/memory_kind.h"
#include "binary/cubin.h"

// Names the folder in which each process keeps its trace, and all keep their cubins.
#define TRACE_FOLDER_VARIABLE "CUWHY_TRACE_FOLDER"
#define TRACE_SUFFIX ".trace"

enum { LARGEST_ARGUMENTS = 32768 };

// A launch's index counts one process's launches of one kernel outside graphs, from 0. With IN_GRAPH it counts that
// kernel's nodes instead, and stands for the moment before a launch of the node's graph. A graph's first launch finds
// its intermediate results unset, so AFTER_GRAPH is added, and the moment after it is meant.
#define IN_GRAPH (UINT64_C(1) << 62)
#define AFTER_GRAPH (UINT64_C(1) << 61)
#define NO_LAUNCH UINT64_MAX

// The lower this is, the truer a capture of the launch will be.
static inline unsigned launch_remoteness(uint64_t index)
{
    return (unsigned)(index / AFTER_GRAPH);
}

typedef struct Geometry {
    uint32_t grid[3], block[3], shared_bytes;
} Geometry;

static inline double geometry_threads(const Geometry *geometry)
{
    double threads = 1;
    for (int i = 0; i < 3; i++)
        threads *= (double)geometry->grid[i] * geometry->block[i];
    return threads;
}

typedef LIST(Parameter) ParameterList;

typedef struct TraceLaunch {
    uint64_t index, ns;
    Geometry geometry;
} TraceLaunch;

// Whether a launch of this time is as good to study as the costlier one.
static inline bool launch_stands_for(uint64_t ns, uint64_t costlier_ns)
{
    return ns && ns + ns / 4 + 1500 >= costlier_ns;
}

// The launches of one kernel that share a geometry, and the places of their pointers to pinned and managed memory.
typedef struct TraceConfig {
    Geometry geometry;
    uint32_t carveout;           // of the latest: see carveout_preferred
    uint64_t launches, total_ns; // of those that were timed
    uint64_t first_ns;           // of the launch whose arguments are kept; 0 if it was in a graph, or no time came
    uint64_t shortest_ns;
    uint64_t longest_ns;     // of those outside graphs
    uint64_t longest_index;  // that launch's WatchedLaunch.index, or NO_LAUNCH
    Bytes arguments;         // of the first; empty if they were not seen
    Bytes memory_kinds;      // a MemoryKind for each 8 bytes of them, rounded up
    const uint64_t *extents; // likewise: the bytes from a pointer to the end of its allocation, else 0
} TraceConfig;

typedef struct TraceKernel {
    const char *mangled_name;
    const char *closed_library; // NULL, or what shows that it is NVIDIA's closed code
    uint64_t cubin_hash;        // 0 if its cubin was not saved
    uint64_t launches, timed_launches, total_ns;
    TraceLaunch costly; // the longest launch, but for outliers that make up little of the time
    ParameterList parameters;
    LIST(TraceConfig) configs; // a bounded number, so they may not add up to the totals
} TraceKernel;
typedef LIST(TraceKernel) TraceKernelList;

// As the driver gives them. Zeros stand for unknown.
typedef struct DeviceAttributes {
    uint32_t sm; // the compute capability, such as 90
    uint32_t sms, clock_khz, memory_khz, bus_bits, l2_bytes;
} DeviceAttributes;

typedef struct Trace {
    uint32_t process;
    bool is_complete;        // written at exit, or at the window's end
    uint64_t dropped;        // time records that CUPTI had no room for
    const char *device_name; // or ""
    DeviceAttributes device;
    const char *problem; // why watching failed, or ""
    TraceKernelList kernels;
} Trace;

Bytes trace_encode(Arena *arena, const Trace *trace);
bool trace_decode(Arena *arena, Bytes bytes, Trace *trace, Error *error); // the result points into the bytes

const char *trace_cubin_path(Arena *arena, const char *folder, uint64_t hash);

// Adds up the kernels, perhaps of many processes, that have one name and one cubin, and drops those never launched.
// The costliest comes first, and so does the costliest configuration of each.
TraceKernelList trace_merge(Arena *arena, TraceKernelList kernels);

// The percentage of an SM's memory that a kernel prefers as shared memory, plus one; 0 for no preference. `percent` is
// negative if it was not set, and `cache_config` is a CUfunc_cache.
uint32_t carveout_preferred(int percent, unsigned cache_config);

bool geometry_equal(const Geometry *a, const Geometry *b);

// A configuration without arguments matches every one of its geometry.
bool trace_configs_match(const TraceConfig *a, const TraceConfig *b);

static inline size_t words_in(size_t bytes)
{
    return (bytes + 7) / 8;
}
