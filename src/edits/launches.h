// Changes every launch of the kernel: as a rule for the replay, and in the host code.
#pragma once

#include "edits/indices.h"

typedef enum GridChange {
    GRID_KEEP,
    GRID_SET,    // to `by`
    GRID_TIMES,  // by `by`
    GRID_OVER,   // by `by`, rounded up
    GRID_FOLLOW, // so that the changed axis `by` of the block covers as many threads
    GRID_SWAP,   // with the axis `by`, which says so too; likewise in the block
    GRID_FILL,   // `by` blocks for each SM
    GRID_CAP,    // the same, but no more than there were
    GRID_FIT,    // the same, but no more than give each element of `size` a thread
    GRID_COVER,  // as many as give each element of `size` a thread
} GridChange;

typedef struct AxisChange {
    GridChange how;
    uint32_t by;
    const Node *size; // the kernel's parameter that counts the elements; may be NULL but for the last two
    bool must_divide; // with GRID_FOLLOW: a launch whose threads do not fill the new blocks stays as it is
    bool is_passed;   // the former size becomes the last argument, for a parameter that the draft adds
} AxisChange;

typedef struct LaunchChange {
    AxisChange grid[3];
    uint32_t block[3]; // 0 to keep it
} LaunchChange;

// launches.c

uint64_t launch_blocks(const Proposer *proposer);   // of the launch at hand; 0 if it is unknown
uint64_t blocks_resident(const Proposer *proposer); // that the whole GPU holds at once

// NULL if all launches are seen to give each index below `bound` a thread. Else that, as an assumption.
const char *assume_covered(Proposer *proposer, unsigned grid_axis, unsigned axis, const Node *bound);
const char *assume_multiple(Proposer *proposer, uint32_t blocks); // likewise, that they divide every grid along x

bool launches_are_editable(const Proposer *proposer); // all are in the tree, and start only this kernel
bool launches_take_changes(const Proposer *proposer); // or its specialisations too, for which offer_launch keeps them

// Offers the draft together with the change. It fills in the edit's launch, choice, is_host_only and lacks_host.
bool offer_launch(Proposer *proposer, const LaunchChange *change, Edit edit);

// rivals.c

bool have_rivals(const Proposer *proposer, NodeList launches); // one may start a specialisation or overload instead

// Declares a flag that is true where the launch does so, and gives its name. NULL if it has no rivals.
const char *rivals_test(Proposer *proposer, const Node *launch, StringList *taken);

// unused.c

void splice_unused_out(Proposer *proposer, const Node *function); // its integers and dim3s whose uses the draft removes

// constants.c

// Gives the block another size through the constants that set it, if they feed nothing but the kernel's launches, or
// with `feeds_kernel` the kernel too. It returns the rule, or NULL with nothing spliced.
const char *splice_block_constants(Proposer *proposer, const LaunchChange *change, bool feeds_kernel);

// It lies in a macro's argument, which is also used otherwise than as the same part of one of these launches.
bool text_serves_others(const Node *node, NodeList launches);

// Gives the kernel constants of its own, with the new size, in place of those that it shares with its launches and with
// other code. Axes of the grid that are not worked out from them are set to stay.
bool splice_own_constants(Proposer *proposer, LaunchChange *change);

// regroup.c

void offer_reindexed(const Indices *indices); // the changes of the launch that the kernel's indices must follow
