// The driver's calls, as CUPTI tells of them.
#pragma once

#include "gpu/cupti.h"

typedef void CallHandler(CUpti_CallbackId id, const CUpti_CallbackData *call);

// While this is set, the thread's driver calls are ours, and are not watched.
extern _Thread_local bool calls_are_own;

static inline void calls_watch(CUpti_SubscriberHandle subscriber, const CUpti_CallbackId *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, ids[i]);
}

static inline bool call_is_entering(const CUpti_CallbackData *call)
{
    return call->callbackSite == CUPTI_API_ENTER;
}

static inline CUresult call_result(const CUpti_CallbackData *call) // only on leaving
{
    return *(const CUresult *)call->functionReturnValue;
}

static inline bool call_succeeded(const CUpti_CallbackData *call)
{
    return !call_is_entering(call) && call_result(call) == CUDA_SUCCESS;
}

// Each is called on entering and on leaving: the calls that launch a kernel, and that make, update and launch a graph.
CallHandler launches_on_kernel;
CallHandler graphs_on_kernel_added, graphs_on_node_added, graphs_on_instantiate, graphs_on_update,
    graphs_on_node_update, graphs_on_kernel_update, graphs_on_child_update, graphs_on_launch, graphs_on_destroy;

bool stream_is_capturing(CUstream stream); // into a graph, so that nothing runs now

// After the window: no more calls are watched.
void calls_ignore_all(void);
