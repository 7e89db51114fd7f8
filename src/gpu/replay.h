// Runs a captured launch again in this process, at the same addresses, with any build of its kernel. A crash poisons
// the process, so callers do this in a child.
#pragma once

#include "gpu/capture.h"

enum { REPLAY_PAGE_BYTES = 2 << 20 }; // each such page that a captured range touches is mapped whole

typedef struct Replay Replay;
typedef struct ReplayKernel ReplayKernel;

typedef struct ReplayBuild {
    Bytes cubin;
    const char *mangled_name;
    uint32_t grid[3], block[3], shared_bytes;
    const char *counter; // an output that only hands out work, and ends otherwise in this build; or NULL
    uint32_t appended;   // an argument that it takes after those of the capture; 0 for none
} ReplayBuild;

// Starts the driver, makes a context current, and maps and fills the memory. One Replay at a time in a process.
Replay *replay_open(const Capture *capture, Error *error);

bool replay_is_on_own_arch(const Replay *replay); // that the capture was saved on

// Loads the cubin anew, with the capture's globals and textures.
ReplayKernel *replay_load(Replay *replay, const ReplayBuild *build, Error *error);

ReplayKernel *replay_load_again(Replay *replay, const ReplayKernel *kernel, Error *error); // as a module of its own

// Where a variable of the build lies, such as one that an edit added. It is never restored.
bool replay_find_global(const ReplayKernel *kernel, const char *name, uint64_t *address, size_t *size, Error *error);

// These only enqueue work on the default stream. Restoring copies from a pristine copy on the GPU, with no kernel of
// ours. It skips each output that replay_output has shown the latest kernel to leave alone.
bool replay_restore(Replay *replay, ReplayKernel *kernel, Error *error);
bool replay_restore_others(Replay *replay, ReplayKernel *kernel, Error *error); // all but the ranges
bool replay_launch(Replay *replay, ReplayKernel *kernel, Error *error);

bool replay_wait(Error *error); // fails with the error's name

bool replay_reset(Replay *replay, ReplayKernel *kernel, Error *error); // restores every output, spared or not

// Until the next restoring. Does nothing to a global that this build lacks, or that is too small, or to an array.
bool replay_overwrite(ReplayKernel *kernel, uint32_t output, uint64_t offset, Bytes bytes, Error *error);

bool replay_copy(uint64_t to, uint64_t from, size_t size, Error *error); // between the host and mapped pages

// What the latest launch left. Outputs are numbered: the capture's ranges, then its globals, then its arrays.
typedef struct ReplayOutput {
    const char *name;
    Bytes before, after; // `after` is empty for a global that this build lacks
    Bytes start;         // `before`, or the build's own initialiser of a global; as large as `after`
    bool is_spared;      // the launch is known to have left it as it was
} ReplayOutput;

uint32_t replay_output_count(const Replay *replay);

// `after` holds only until the next call, since fresh memory for each output would cost more than the copy.
bool replay_output(Replay *replay, ReplayKernel *kernel, uint32_t index, Arena *arena, ReplayOutput *output,
                   Error *error);

// These save reading a large output. The second is true only if it is known to hold what it held at the first, or
// without that, at the start.
bool replay_keep(Replay *replay, uint32_t index, Error *error);
bool replay_is_as_kept(const Replay *replay, uint32_t index);
