// Reads the driver's calls that launch a kernel, or make and launch a graph of them.
#pragma once

#include "inject/calls.h"

// Each is called on entering and on leaving.
CallHandler launches_on_kernel, launches_on_graph_made, launches_on_graph_updated, launches_on_node_updated,
    launches_on_graph;
