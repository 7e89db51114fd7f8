// One piece of GPU code as it was found, and the cubin that is made of it.
#pragma once

#include "binary/fatbin.h"
#include "input/kernel_entry.h"
#include "toolchain/build.h"

typedef enum UnitKind { UNIT_OF_SOURCE, UNIT_OF_PTX, UNIT_OF_CUBIN, UNIT_OF_FATBIN } UnitKind;

typedef struct CodeUnit {
    UnitKind kind;
    const char *origin;
    const char *source;       // a source's path, which starts its origin
    const char *flags_lender; // in place of that of the options, or NULL
    uint32_t build_index;
    Bytes bytes; // of PTX or a cubin
    Fatbin images;

    // Set by unit_build. With no cubin and no problem, the unit simply holds no code.
    Arena arena;
    const Cubin *cubin;
    const char *problem;
    bool lacks_arch;                // the problem is only that --arch asked for another
    StringList other_archs_kernels; // then: their mangled names, unless it holds only PTX
    const char *arch_reason;        // NULL where there is nothing to explain
    bool is_assembled, is_unlinked;
    StringList notes, tile_files; // see Build
    struct Disassembly *disassembly;
    const Image *image; // that holds the cubin; NULL if that was compiled

    // Set by entries_prepare.
    KernelEntryList entries;
    uint64_t *name_hashes; // for each function of the cubin
} CodeUnit;
typedef LIST(CodeUnit) CodeUnitList;

// Compiles it, or unpacks the best of its images. Many threads may each build a unit.
void unit_build(CodeUnit *unit, const BuildOptions *options);
BuildOptions unit_options(const CodeUnit *unit, const BuildOptions *options); // of a source
void unit_free(CodeUnit *unit);

// Needs no build. nvcc links a cubin without any code into every program, for its own default architecture.
bool unit_holds_no_code(const CodeUnit *unit);

// Of a unit with a cubin: whether it has machine code for that generation, and whether code for it could be built. The
// PTX beside a binary's machine code does not count, as it is not what was built.
bool unit_holds(const CodeUnit *unit, Arch arch);
bool unit_builds_for(const CodeUnit *unit, Arch arch);
