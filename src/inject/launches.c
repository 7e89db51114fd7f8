#include "inject/launches.h"

#include <cupti.h>

#include "gpu/driver.h"
#include "inject/arguments.h"
#include "inject/snapshot.h"

enum { DEEPEST_GRAPH = 16 };

// A launch call in whichever form it came.
typedef struct Request {
    void *handle;
    void **each, **extra;
    WatchedLaunch launch;
} Request;

// Of the call that this thread is in.
static _Thread_local struct {
    Arguments arguments;
    WatchedLaunch launch;
    TalliedKernel *counted;
    bool is_in_snapshot;
} current;

// Four of the driver's structs spell a geometry alike.
#define GEOMETRY_OF(from)                                                                                              \
    ((Geometry){{(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},                                                \
                {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ},                                             \
                (from)->sharedMemBytes})

static Request read_plain(const cuLaunchKernel_params *call)
{
    return (Request){
        call->f, call->kernelParams, call->extra, {.geometry = GEOMETRY_OF(call), .stream = call->hStream}};
}

static Request read_cooperative(const cuLaunchCooperativeKernel_params *call)
{
    WatchedLaunch launch = {.geometry = GEOMETRY_OF(call), .stream = call->hStream, .is_cooperative = true};
    return (Request){call->f, call->kernelParams, NULL, launch};
}

static Request read_extended(const cuLaunchKernelEx_params *call)
{
    const CUlaunchConfig *config = call->config;
    if (!config)
        return (Request){0};
    WatchedLaunch launch = {.geometry = GEOMETRY_OF(config),
                            .stream = config->hStream,
                            .attributes = config->attrs,
                            .attribute_count = config->numAttrs};
    return (Request){call->f, call->kernelParams, call->extra, launch};
}

static Request on_own_stream(Request request)
{
    if (!request.launch.stream)
        request.launch.stream = CU_STREAM_PER_THREAD;
    return request;
}

static Request read_request(CUpti_CallbackId id, const void *call)
{
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel: return read_plain(call);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz: return on_own_stream(read_plain(call));
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx: return read_extended(call);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: return on_own_stream(read_extended(call));
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel: return read_cooperative(call);
    default: return on_own_stream(read_cooperative(call));
    }
}

static bool is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return stream && stream != CU_STREAM_LEGACY && !driver.cuStreamIsCapturing(stream, &status) &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void enter_launch(Request request, const CUpti_CallbackData *call)
{
    WatchedLaunch *launch = &current.launch;
    *launch = request.launch;
    if (!modules_bind(call->context, request.handle, &launch->binding))
        return;
    TraceShape shape =
        arguments_read(&current.arguments, &launch->binding, launch->geometry, request.each, request.extra);
    launch->context = call->context;
    launch->arguments = shape.arguments;
    current.counted = is_capturing(launch->stream) ? NULL : launch->binding.kernel;
    launch->index = current.counted ? tally_launch(current.counted, &shape, call->correlationId) : NO_LAUNCH;
    current.is_in_snapshot = snapshot_before(launch);
}

static void leave_launch(CUresult result)
{
    if (result && current.counted)
        tally_refusal(current.counted);
    if (current.is_in_snapshot)
        snapshot_after(&current.launch, result);
    current.counted = NULL;
    current.is_in_snapshot = false;
}

void launches_on_kernel(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (call_is_entering(call))
        enter_launch(read_request(id, call->functionParams), call);
    else
        leave_launch(call_result(call));
}

static void note_kernel_node(CUcontext context, CUgraphExec graph, CUgraphNode node,
                             const CUDA_KERNEL_NODE_PARAMS *launch)
{
    Binding binding;
    uint64_t number = 0;
    if (!modules_bind(context, launch->func ? (void *)launch->func : (void *)launch->kern, &binding) ||
        cupti.cuptiGetGraphNodeId(node, &number))
        return;
    TraceShape shape =
        arguments_read(&current.arguments, &binding, GEOMETRY_OF(launch), launch->kernelParams, launch->extra);
    tally_graph_node(graph, number, binding.kernel, &shape);
}

static void note_nodes(CUcontext context, CUgraphExec graph, CUgraph source, unsigned depth)
{
    size_t count = 0;
    if (depth > DEEPEST_GRAPH || driver.cuGraphGetNodes(source, NULL, &count) || !count)
        return;
    Arena scratch = {0};
    CUgraphNode *nodes = NEW_ARRAY(&scratch, CUgraphNode, count);
    if (driver.cuGraphGetNodes(source, nodes, &count))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUDA_KERNEL_NODE_PARAMS launch = {0};
        CUgraph child = NULL;
        driver.cuGraphNodeGetType(nodes[i], &type);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL && !driver.cuGraphKernelNodeGetParams(nodes[i], &launch))
            note_kernel_node(context, graph, nodes[i], &launch);
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH && !driver.cuGraphChildGraphNodeGetGraph(nodes[i], &child))
            note_nodes(context, graph, child, depth + 1);
    }
    arena_free(&scratch);
}

// Every version of each call below starts with the parameters that are read here.

void launches_on_graph_made(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphInstantiateWithFlags_params *made = call->functionParams;
    if (call_succeeded(call))
        note_nodes(call->context, *made->phGraphExec, made->hGraph, 0);
}

void launches_on_graph_updated(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphExecUpdate_v2_params *update = call->functionParams;
    if (call_succeeded(call))
        note_nodes(call->context, update->hGraphExec, update->hGraph, 0);
}

void launches_on_node_updated(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphExecKernelNodeSetParams_v2_params *update = call->functionParams;
    if (call_succeeded(call))
        note_kernel_node(call->context, update->hGraphExec, update->hNode, update->nodeParams);
}

void launches_on_graph(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (call_is_entering(call))
        tally_graph_launch(((const cuGraphLaunch_params *)call->functionParams)->hGraph, call->correlationId);
}
