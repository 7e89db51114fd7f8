// Reads the driver's calls that make, update and launch a graph. Every version of each starts with the parameters that
// are read.
#include <cupti.h>
#include <pthread.h>

#include "base/map.h"
#include "gpu/driver.h"
#include "inject/arguments.h"
#include "inject/calls.h"
#include "inject/snapshot.h"

enum { DEEPEST_GRAPH = 16 };

typedef LIST(CUgraph) GraphList;

// The driver tells the bodies of a conditional node only when it makes the node.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena memory;
static Map bodies_by_node = {.arena = &memory};

// A kernel node of a graph that can be launched. The program may destroy the graph that it was made from.
typedef struct KernelNode {
    CUgraphNode top; // the node itself, or the one that it is nested in
    WatchedLaunch launch;
    CUlaunchAttribute attributes[3];
    uint8_t arguments[];
} KernelNode;

typedef struct Executable {
    Arena arena;
    LIST(KernelNode *) nodes; // each from malloc; none unless captures are wanted
    bool has_memory_nodes, has_launched;
    uint64_t counted_launches, next_offer;
} Executable;

// The lock is held while launches are offered, and so across driver calls.
static pthread_mutex_t executables_lock = PTHREAD_MUTEX_INITIALIZER;
static Arena executables_memory;
static Map executables = {.arena = &executables_memory};

static Executable *lock_executable(CUgraphExec graph)
{
    pthread_mutex_lock(&executables_lock);
    return MAP_SLOT(&executables, (const void *)&graph, sizeof(void *), Executable);
}

static void unlock_executable(void)
{
    pthread_mutex_unlock(&executables_lock);
}

// All of them if `top` is NULL.
static void forget_nodes(CUgraphExec graph, CUgraphNode top)
{
    Executable *executable = lock_executable(graph);
    uint32_t kept = 0;
    EACH (KernelNode *, node, executable->nodes) {
        if (top && (*node)->top != top)
            executable->nodes.items[kept++] = *node;
        else
            free(*node);
    }
    executable->nodes.count = kept;
    unlock_executable();
}

// The driver gives a cluster of one block for a launch without any.
static void read_attributes(CUgraphNode source, KernelNode *node)
{
    static const CUlaunchAttributeID ids[] = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                              CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE};
    node->launch.attributes = node->attributes;
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        CUlaunchAttribute attribute = {.id = ids[i]};
        const CUlaunchAttributeValue *value = &attribute.value;
        if (!driver.cuGraphKernelNodeGetAttribute(source, ids[i], &attribute.value) &&
            (ids[i] != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ||
             value->clusterDim.x * value->clusterDim.y * value->clusterDim.z > 1))
            node->attributes[node->launch.attribute_count++] = attribute;
    }
}

static void keep_node(CUgraphExec graph, CUgraphNode top, CUgraphNode source, const WatchedLaunch *launch)
{
    KernelNode *node = snapshot_is_wanted() ? malloc(sizeof *node + launch->arguments.size) : NULL;
    if (!node)
        return;
    *node = (KernelNode){top, .launch = *launch};
    node->launch.arguments.data = memcpy(node->arguments, launch->arguments.data, launch->arguments.size);
    read_attributes(source, node);
    Executable *executable = lock_executable(graph);
    PUSH(&executable->arena, executable->nodes, node);
    unlock_executable();
}

static GraphList bodies_of(Arena *arena, CUgraphNode node)
{
    GraphList copy = {0};
    pthread_mutex_lock(&lock);
    EACH (CUgraph, body, *MAP_SLOT(&bodies_by_node, (const void *)&node, sizeof(void *), GraphList))
        PUSH(arena, copy, *body);
    pthread_mutex_unlock(&lock);
    return copy;
}

// The program names a kernel here, and the node later gives only its function, which leads to no PTX.
void graphs_on_kernel_added(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphAddKernelNode_v2_params *added = call->functionParams;
    const CUDA_KERNEL_NODE_PARAMS *launch = added && call_succeeded(call) ? added->nodeParams : NULL;
    if (launch)
        modules_bind(call->context, launch->func ? (void *)launch->func : (void *)launch->kern, &(Binding){0});
}

void graphs_on_node_added(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const cuGraphAddNode_v2_params *added = call->functionParams;
    // The first version lacks one parameter before this.
    const CUgraphNodeParams *node = id == CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode
                                        ? ((const CUgraphNodeParams *const *)call->functionParams)[4]
                                        : added->nodeParams;
    if (!call_succeeded(call) || node->type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return;
    pthread_mutex_lock(&lock);
    GraphList *bodies = MAP_SLOT(&bodies_by_node, (const void *)added->phGraphNode, sizeof(void *), GraphList);
    bodies->count = 0;
    for (unsigned i = 0; i < node->conditional.size; i++)
        PUSH(&memory, *bodies, node->conditional.phGraph_out[i]);
    pthread_mutex_unlock(&lock);
}

// Unless `node` is `top`, it lies in a child graph or a conditional node, whose nodes are numbered anew when they run.
static void note_kernel(CUcontext context, CUgraphExec graph, CUgraphNode top, CUgraphNode node,
                        const CUDA_KERNEL_NODE_PARAMS *launch)
{
    static _Thread_local Arguments arguments;
    Binding binding;
    uint64_t number = NESTED_NODE;
    if (!modules_bind(context, launch->func ? (void *)launch->func : (void *)launch->kern, &binding) ||
        (node == top && cupti.cuptiGetGraphNodeId(node, &number)))
        return;
    TraceConfig config = arguments_read(&arguments, &binding, GEOMETRY_OF(launch), launch->kernelParams, launch->extra);
    uint64_t index = tally_graph_node(graph, number, binding.kernel, &config);
    keep_node(graph, top, node,
              &(WatchedLaunch){context, binding, index, config.geometry, .arguments = config.arguments});
}

static void note_nodes(CUcontext context, CUgraphExec graph, CUgraph source, CUgraphNode top, unsigned depth)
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
        GraphList inner = type == CU_GRAPH_NODE_TYPE_CONDITIONAL ? bodies_of(&scratch, nodes[i]) : (GraphList){0};
        if (type == CU_GRAPH_NODE_TYPE_KERNEL && !driver.cuGraphKernelNodeGetParams(nodes[i], &launch))
            note_kernel(context, graph, top ? top : nodes[i], nodes[i], &launch);
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH && !driver.cuGraphChildGraphNodeGetGraph(nodes[i], &child))
            PUSH(&scratch, inner, child);
        if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
            lock_executable(graph)->has_memory_nodes = true;
            unlock_executable();
        }
        EACH (CUgraph, body, inner)
            note_nodes(context, graph, *body, top ? top : nodes[i], depth + 1);
    }
    arena_free(&scratch);
}

static void forget_executable(CUgraphExec graph)
{
    forget_nodes(graph, NULL);
    Executable *executable = lock_executable(graph);
    arena_free(&executable->arena);
    *executable = (Executable){0};
    unlock_executable();
}

void graphs_on_instantiate(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphInstantiateWithFlags_params *made = call->functionParams;
    if (!call_succeeded(call))
        return;
    forget_executable(*made->phGraphExec); // one that went with its context
    note_nodes(call->context, *made->phGraphExec, made->hGraph, NULL, 0);
}

void graphs_on_destroy(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (call_is_entering(call) && call->functionParams)
        forget_executable(((const cuGraphExecDestroy_params *)call->functionParams)->hGraphExec);
}

void graphs_on_update(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphExecUpdate_v2_params *update = call->functionParams;
    if (!call_succeeded(call))
        return;
    forget_nodes(update->hGraphExec, NULL);
    note_nodes(call->context, update->hGraphExec, update->hGraph, NULL, 0);
}

// With one of a kernel's launch and a child graph.
static void update_node(const CUpti_CallbackData *call, const CUDA_KERNEL_NODE_PARAMS *launch, CUgraph child)
{
    const cuGraphExecNodeSetParams_params *update = call->functionParams;
    forget_nodes(update->hGraphExec, update->hNode);
    if (launch)
        note_kernel(call->context, update->hGraphExec, update->hNode, update->hNode, launch);
    else
        note_nodes(call->context, update->hGraphExec, child, update->hNode, 1);
}

void graphs_on_node_update(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuGraphExecNodeSetParams_params *update = call->functionParams;
    const CUgraphNodeParams *node = call_succeeded(call) ? update->nodeParams : NULL;
    if (node && node->type == CU_GRAPH_NODE_TYPE_KERNEL) // whose parameters are laid out as a kernel node's own
        update_node(call, (const CUDA_KERNEL_NODE_PARAMS *)&node->kernel, NULL);
    else if (node && node->type == CU_GRAPH_NODE_TYPE_GRAPH)
        update_node(call, NULL, node->graph.graph);
}

void graphs_on_kernel_update(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (call_succeeded(call))
        update_node(call, ((const cuGraphExecKernelNodeSetParams_v2_params *)call->functionParams)->nodeParams, NULL);
}

void graphs_on_child_update(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (call_succeeded(call))
        update_node(call, NULL, ((const cuGraphExecChildGraphNodeSetParams_params *)call->functionParams)->childGraph);
}

static void offer_nodes(const Executable *executable, CUstream stream, uint64_t moment)
{
    EACH (KernelNode *const, node, executable->nodes) {
        WatchedLaunch launch = (*node)->launch;
        launch.index |= moment;
        launch.stream = stream;
        launch.has_graph_memory = executable->has_memory_nodes;
        snapshot_before(&launch);
    }
}

// Offering takes time for each node, so it is done ever more rarely, unless some launch is awaited.
static bool is_due(Executable *executable)
{
    if (!snapshot_is_counting())
        return false;
    if (++executable->counted_launches < executable->next_offer)
        return snapshot_has_targets();
    executable->next_offer = 2 * executable->counted_launches;
    return true;
}

void graphs_on_launch(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    static _Thread_local bool is_first;
    const cuGraphLaunch_params *launch = call->functionParams;
    CUstream stream =
        launch->hStream || id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch ? launch->hStream : CU_STREAM_PER_THREAD;
    if (!call_is_entering(call) && !(is_first && call_succeeded(call)))
        return;
    Executable *executable = lock_executable(launch->hGraph);
    if (call_is_entering(call)) {
        is_first = !executable->has_launched;
        executable->has_launched = true;
        tally_graph_launch(launch->hGraph, call->correlationId, is_first);
    }
    if (call_is_entering(call) != is_first && executable->nodes.count && is_due(executable) &&
        !stream_is_capturing(stream))
        offer_nodes(executable, stream, is_first ? AFTER_GRAPH : 0);
    unlock_executable();
}
