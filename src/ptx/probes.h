// A copy of a PTX program that reports on itself. It only counts and writes down: the host works out what that means.
//  - Each block's executions are counted, with their lanes.
//  - Some executions of each block, at random, leave a sample: the values of its sites in every lane.
//  - Every access to some lines of global or local memory, chosen by a hash, leaves a touch, in the order of time.
//  - Some thread blocks add up the work of each of their warps.
#pragma once

#include "base/bytes.h"
#include "ptx/flow.h"
#include "ptx/sites.h"

#define PROBE_SETTINGS "cuwhy_settings"

// The constant of that name. probes.ptx has these offsets.
typedef struct ProbeSettings {
    uint64_t head, counters, work, touches, samples; // addresses
    uint32_t row_mask, row_bytes;                    // the schedulers of the GPU are spread over rows of counters
    uint32_t touch_below, touch_seed, touch_room;    // a line is chosen if its hash is below the first
    uint32_t sample_room;                            // in units
    uint32_t work_shift, block_warps;                // one thread block in 2 to the first adds up its work
    uint32_t sample_below[];                         // by ProbedBlock.rate: its chance, times 2 to the 32
} ProbeSettings;

typedef struct ProbeHead {
    uint32_t touches, sample_units; // that were asked for, which may be more than there was room for
    uint64_t shared_window, local_window;
} ProbeHead;

// A row has the most work that a thread did, and then each block's executions, with their lanes in the low bits.
enum { PROBE_LANE_BITS = 35 };

typedef struct ProbeTouch {
    uint32_t line; // the low bits of its number
    uint32_t sectors : 4, sm : 8, site : 20;
} ProbeTouch;

// A sample starts with a unit in which each active lane has put the block's number. Lanes that a guard kept out leave
// their place as it was.
enum { PROBE_UNIT_BYTES = 128, PROBE_BLANK = 0xa5 };

typedef struct ProbedBlock {
    uint32_t first_site, end_site;
    uint32_t units; // of a sample; 0 if it takes none
    uint32_t rate;
    uint32_t work; // that an execution adds
    bool is_counted;
} ProbedBlock;

typedef struct ProbedSite {
    uint32_t unit;  // where its values lie in a sample, or 0. Sites share that while their register does not change
    uint32_t width; // of a value: 4 or 8 bytes
} ProbedSite;

typedef struct Probes {
    PtxSiteList sites;
    ProbedBlock *of_block;
    ProbedSite *of_site;
    uint32_t rates;
    Bytes text;
} Probes;

Probes *probes_insert(Arena *arena, const PtxFlow *flow);

extern const char probe_functions[]; // probes.ptx
