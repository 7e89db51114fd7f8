// What the watcher tells the snapshot of the program's calls. Hooks run on the program's own threads, many at once,
// with no lock held. The driver table is loaded, and calls that a hook makes are not watched.
#pragma once

#include "gpu/cupti.h"
#include "gpu/driver.h"
#include "gpu/trace.h"

// Valid only during the hook.
typedef struct WatchedLaunch {
    CUcontext context;
    CUfunction function; // a true CUfunction, even if the program passed a CUkernel
    CUmodule module;
    const char *mangled_name;
    const char *closed_library; // NULL, or what shows that the kernel is NVIDIA's closed code
    Bytes cubin;                // empty if it is closed or was not seen
    uint64_t cubin_hash;        // as in the trace

    // Among this process's launches of this kernel (one name in one cubin), from 0, without those into graphs.
    uint64_t index;

    Geometry geometry;
    const CUlaunchAttribute *attributes; // of cuLaunchKernelEx
    uint32_t attribute_count;
    bool is_cooperative; // through cuLaunchCooperativeKernel
    CUstream stream;     // CU_STREAM_PER_THREAD where the call meant that by NULL
    bool is_into_graph;  // the stream is being captured, so nothing runs now

    Bytes arguments; // the packed parameter block
    ParameterList parameters;
} WatchedLaunch;

// Called once. Unless it returns true, which the environment decides, no other hook is called. It may ask for
// snapshot_call with `cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id)`.
bool snapshot_start(CUpti_SubscriberHandle subscriber);

// On entering and on leaving one launch call, on one thread. snapshot_after is called only if snapshot_before
// returned true.
bool snapshot_before(const WatchedLaunch *launch);
void snapshot_after(const WatchedLaunch *launch, CUresult result);

// On entering and on leaving (see `call->callbackSite`) each other driver call whose callback is enabled.
void snapshot_call(CUpti_CallbackId id, const CUpti_CallbackData *call);
