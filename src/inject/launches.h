// Reads the driver's calls that launch a kernel, or make and launch a graph of them.
#pragma once

#include "gpu/cupti.h"

typedef void CallHandler(CUpti_CallbackId id, const CUpti_CallbackData *call);

void launches_enable_snapshots(void);

// Each is called on entering and on leaving.
CallHandler launches_on_kernel, launches_on_graph_made, launches_on_graph_updated, launches_on_node_updated,
    launches_on_graph;

static inline bool call_is_entering(const CUpti_CallbackData *call)
{
    return call->callbackSite == CUPTI_API_ENTER;
}

static inline bool call_succeeded(const CUpti_CallbackData *call)
{
    return !call_is_entering(call) && *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS;
}
