// The parts of step_count: the job on the GPU, and what is worked out from its reply.
#pragma once

#include "profile/steps.h"
#include "ptx/probes.h"

struct CountingBuild {
    const KernelPtx *ptx;
    const Estimate *estimate; // of the model alone
    const Probes *probes;
    Bytes cubin;
};

typedef struct BlockTally {
    double executions, lanes;
} BlockTally;

// What the probes wrote in one launch.
typedef struct Probed {
    const BlockTally *of_block; // by PtxBlock
    double touch_rate;          // the part of all lines that was chosen; 0 if their touches are not whole
    double most_work;           // of any thread
    uint64_t shared_window, local_window;
    uint32_t work_shift, block_warps;
    struct {
        const ProbeTouch *items;
        uint32_t count;
    } touches;
    struct {
        const uint32_t *items;
        uint32_t count;
    } work, sample_words;
} Probed;

// Runs the counting build. The result points into the arena.
bool counting_run(Arena *arena, const Profiling *it, const CountingBuild *build, Probed *probed, Error *error);

// Adds what the probes found to what was observed.
void counting_interpret(const Profiling *profiling, const CountingBuild *build, const Probed *probed);

// Sectors of one site, in the whole launch.
typedef struct SiteMisses {
    double l2, cold, warm;
    double merged; // of a store: those that L1 sent on together with an earlier store's
} SiteMisses;

typedef struct CacheSizes {
    double l1_bytes, l2_bytes, sms; // the first of one SM
} CacheSizes;

// Plays the touches through the caches. `fills` has for each site the part of a sector that one of its stores covers.
SiteMisses *counting_simulate(Arena *arena, PtxSiteList sites, const double *fills, const Probed *probed,
                              CacheSizes sizes);

// What the samples tell of each statement. All is 0 for one that has none.
typedef struct StatementTally {
    bool is_sampled;
    BlockTally admitted; // by its guard
    BlockTally slow;     // the part of its executions, and of their lanes, that take a slow path
    double retries;      // of an atomic that ptxas makes a loop of: its iterations
} StatementTally;

typedef struct Samples Samples;
Samples *counting_sort_samples(Arena *arena, const CountingBuild *build, const Probed *probed);
StatementTally *counting_tally_statements(Arena *arena, const Samples *samples);

// What one request of a site costs on average, if each lane moves `bytes`.
typedef struct SiteCost {
    Count count;    // `executions` is 0 if no sample has a request, and else 1
    double global;  // the part of its requests that go to global memory
    double targets; // as in ObservedInstruction
} SiteCost;
SiteCost counting_site_cost(Samples *samples, uint32_t number, const Access *instruction);

// The executions of each Block of the machine code.
BlockTally *counting_fit(Arena *arena, const CountingBuild *build, const BlockTally *of_ptx_block,
                         const StatementTally *of_statement);

// For the fit: these blocks together run as often as a statement does. A block is there once for each copy in it.
typedef struct Anchor {
    IndexList blocks;
    BlockTally total;
    double weight; // of the instructions that say so
    bool is_sure;
} Anchor;
typedef LIST(Anchor) AnchorList;
AnchorList counting_find_anchors(Arena *arena, const CountingBuild *build, const BlockTally *of_ptx_block,
                                 const StatementTally *of_statement);

// Whether the instruction does what the site says. ptxas gives some a neighbour's line.
bool counting_is_copy(const Access *access, const PtxSite *site);
