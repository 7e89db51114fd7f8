// Adds up launches and their GPU times by kernel and launch configuration, in memory that does not grow with their
// number. Any thread may call these, and none of them calls the driver.
#pragma once

#include "gpu/cupti.h"
#include "gpu/trace.h"

typedef struct TalliedKernel TalliedKernel;

// Finds or adds the kernel of this name and cubin, and makes `identity` point to copies that last.
TalliedKernel *tally_kernel(TraceKernel *identity);

// Returns the launch's index. `correlation` is CUPTI's number for the call, which its time will carry too.
uint64_t tally_launch(TalliedKernel *kernel, const TraceConfig *config, uint32_t correlation);
void tally_refusal(TalliedKernel *kernel); // of the launch just counted

#define NESTED_NODE UINT64_MAX // for a node whose time will not carry its number

// Returns the node's index, with IN_GRAPH.
uint64_t tally_graph_node(const void *graph, uint64_t node, TalliedKernel *kernel, const TraceConfig *config);
void tally_graph_launch(const void *graph, uint32_t correlation, bool is_first);

// From now on only launches count that start between these two of CUPTI's timestamps.
void tally_set_window(uint64_t opens_ns, uint64_t closes_ns);

void tally_stop(void); // times that come later are ignored

// Gives the kernel that it counted for, whose name and cubin hash last; or NULL.
const TraceKernel *tally_time(const KernelActivity *record);

// Memory is being copied ahead of this launch, which changes what it finds in L2. If the next launch of its
// configuration takes about as long, that time counts in place of its own. If the copy moves pages, it does anyway.
void tally_note_disturbed(TalliedKernel *kernel, uint64_t index, bool moves_pages);

// Of a disturbed launch, or of a node's latest launch. 0 if none has come.
uint64_t tally_time_of(TalliedKernel *kernel, TraceLaunch launch);

// As TraceKernel.costly, among the launches whose times have come.
TraceLaunch tally_costly(TalliedKernel *kernel, uint64_t *timed_launches);

void tally_note_device(const char *name, DeviceAttributes attributes);
void tally_note_problem(const char *message); // the first is kept
void tally_note_dropped(uint64_t records);

bool tally_take_new_kernel(void); // whether one had its first launch since this was last asked
bool tally_has_news(void);        // since it was last encoded
Bytes tally_encode(Arena *arena, bool is_complete);
