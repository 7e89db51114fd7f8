// Any paths in, kernels out: source, PTX, binaries, and folders of them.
#pragma once

#include "input/loader.h"
#include "input/options.h"
#include "toolchain/compile.h"

typedef struct InputSource {
    const char *path, *origin; // the second is the very pointer that its kernels have
    uint32_t build_index;
    BuildOptions options; // that build it again, while the lists in the caller's options last
} InputSource;

typedef struct Input {
    KernelEntryList kernels;   // in the order of the paths, then of a folder's files, then by name
    LIST(InputSource) sources; // that were compiled, with or without kernels
    StringList problems;       // one message for each bad member of an archive or folder, which was left out
    StringList skipped;        // one sentence for each sound part that may hold kernels but was not read, and why
    StringList remarks;        // sentences: which architecture was chosen and why, and which others exist
    const char *no_match;      // the message for it, if `kernels` is empty; only input_open_side allows that
} Input;

// Fails if a path is bad, or if no kernel is found or matches. Only `sources` points into the arguments.
Input *input_open(StringList paths, const InputOptions *options, Error *error);

// The same for one side of a comparison, which may lack the kernels asked for.
Input *input_open_side(StringList paths, const InputOptions *options, Error *error);

// With `takes_every_build`, a side lists a kernel for each build. This drops those that repeat an earlier build's code,
// unless in `other`, which may be NULL, that build has code of its own to compare them with.
void input_drop_repeats(Input *input, const Input *other);

// Gives the kernels of both sides short names that tell them from those of either. They last as long as `input`.
void input_name_together(Input *input, Input *other);

// The same as input_open for a cubin in memory, which it copies. Messages call it `origin`.
Input *input_open_cubin(Bytes cubin, const char *origin, const InputOptions *options, Error *error);

void input_close(Input *input); // NULL is allowed

bool input_is_source(const Input *input);
bool input_holds(const Input *input, Arch arch);  // some part has machine code for it
bool input_offers(const Input *input, Arch arch); // every part has, or is source or PTX that can be built for it
