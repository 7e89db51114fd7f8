// What a compilation is asked for, and what it gives.
#pragma once

#include "base/bytes.h"
#include "base/list.h"
#include "binary/arch.h"
#include "toolchain/cache.h"
#include "toolchain/git.h"
#include "toolchain/overlay.h"

// A zeroed value asks for the defaults.
typedef struct BuildOptions {
    const char *nvcc;         // --nvcc
    Arch arch;                // --arch: see arch_parse and arch_name
    StringList includes;      // each -I, without the "-I"
    StringList defines;       // each -D, without the "-D"
    StringList flags;         // --nvcc-flags, after words_split
    const char *build_dir;    // -p: the folder of compile_commands.json, or that file
    const char *flags_lender; // the file whose entry there is used in place of the source's own, or NULL
    uint32_t build_index;     // which of the source's distinct builds there: see compile_count_builds
    Checkout checkout;        // --git: where the source and the headers of a repository are read
    CacheOptions cache;

    OverlayList overlays;     // the compiler sees these texts in place of the files, under the files' own names
    StringList flags_removed; // from all of the above, such as "-G"; "-maxrregcount" stands for any value
    StringList flags_added;   // after that
    bool assembles_with_nvcc; // so that nvcc's flags apply to PTX as they do to source
    double deadline;          // by clock_now: the compiler is stopped then. 0 for none
} BuildOptions;

typedef struct Build {
    Bytes cubin; // in the arena
    Arch arch;
    const char *arch_reason; // such as "this machine's GPU"; NULL if --arch chose it
    bool is_unlinked;        // it needs code from other files, so it was built as -rdc=true builds it
    StringList notes;        // sentences on where it departs from what its flags asked for; in the arena
    StringList notices;      // ptxas's own on performance, each of which names a function; in the arena
    StringList
        tile_files; // all that it read from outside the toolkit's folder, if that includes cuda_tile.h; in the arena
} Build;
