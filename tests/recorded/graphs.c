// The stand-in's graphs: kernel nodes alone, which run in the order that they were added.
#include <stdlib.h>

#include "gpu/cupti.h"
#include "stand_in.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MOST_NODES = 8 };

struct CUgraphNode_st {
    CUDA_KERNEL_NODE_PARAMS launch; // its arguments stay the program's
    uint64_t number;
};

struct CUgraph_st {
    struct CUgraphNode_st nodes[MOST_NODES];
    size_t count;
};

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    return (*graph = calloc(1, sizeof **graph)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *earlier, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS *launch)
{
    if (graph->count == MOST_NODES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *node = &graph->nodes[graph->count++];
    **node = (struct CUgraphNode_st){*launch, graph->count};
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    *count = graph->count;
    for (size_t i = 0; nodes && i < graph->count; i++)
        nodes[i] = &graph->nodes[i];
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type = CU_GRAPH_NODE_TYPE_KERNEL;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *launch)
{
    *launch = node->launch;
    return CUDA_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *number)
{
    *number = node->number;
    return CUPTI_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
    WATCHED(cuGraphInstantiateWithFlags, (*executable = (CUgraphExec)graph, CUDA_SUCCESS), executable, graph, flags);
}

static CUresult play_nodes(CUgraph graph)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < graph->count; i++) {
        tell_node(graph->nodes[i].number);
        result = play_launch(&graph->nodes[i].launch);
    }
    tell_node(0);
    return result;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    WATCHED(cuGraphLaunch, play_nodes((CUgraph)executable), executable, stream);
}
