// What the proofs of an edit's grade work with. The tokens that an edit is guessed from can mislead, so each proof asks
// the compiler. A proof can only lower a grade.
#pragma once

#include "analysis/launch.h"
#include "base/map.h"
#include "edits/host.h"
#include "edits/patch.h"
#include "input/kernel_entry.h"
#include "ptx/read.h"
#include "ptx/walk.h"
#include "toolchain/compile.h"

typedef struct Proof {
    const char *flaw;       // why the edit must not be offered, as a phrase; or NULL
    StringList assumptions; // sentences on what could not be proven
    bool changes_rounding;
} Proof;

typedef struct Prover {
    Arena *arena;
    const char *source;
    KernelEntryList original;    // all of the unedited file
    const FileChangeList *files; // without splices, the source first
    BuildOptions build;          // its overlays are not used
    Launch launch;               // of the kernels being fixed
    KernelEntryList kernels;     // those
    Sources *sources;
    const HostCode *host; // NULL until prover_host is called
    Map unedited;         // what prover_compile made without splices
    bool allows_moves;    // as Edit.moves_accesses, of an edit between the two builds that are compared
} Prover;

// One trial build of the user's text, as far as PTX or the preprocessor.
typedef struct TrialBuild {
    SpliceList splices;
    const char *prelude; // goes before the source
    const char *flag;    // one more
    bool only_preprocesses;
} TrialBuild;

Bytes prover_compile(Prover *prover, TrialBuild trial); // with NULL data if it does not compile
const HostCode *prover_host(Prover *prover);

// The blocks that the user named or the file gives. Those of a namesake, such as another instance of a template,
// count only if `may_be_others`.
BlockSizes prover_blocks(Prover *prover, const KernelEntry *kernel, bool may_be_others);

// A kernel of a trial build, with the functions that it calls.
typedef struct TrialKernel {
    const PtxProgram *program;
    const PtxOperands *operands;
} TrialKernel;
typedef LIST(TrialKernel) TrialKernelList;

// Those that can reach a variable or an opcode of that name. False if one cannot be read.
bool prover_read(Arena *arena, Bytes ptx, const char *name, TrialKernelList *kernels);

// All that the kernels do with a variable. It escapes if they cannot be read.
PtxReach prover_reach(Bytes ptx, const char *variable);

void proof_assume(Prover *prover, Proof *proof, const char *sentence);

#define PROVER_SAY(...) arena_format(prover->arena, __VA_ARGS__)

// The proofs of an edit's grade, and the search for what contradicts its assumption. See docs/edits.md.

// Those of an edit's own kind.
Proof prove_edit(Prover *prover, const Edit *edit);

void prove_mask(Prover *prover, const Edit *edit, Proof *proof);
void prove_rows(Prover *prover, const Edit *edit, Proof *proof);
void prove_links(Prover *prover, const Edit *edit, Proof *proof);
void prove_table(Prover *prover, const Edit *edit, Proof *proof);
void prove_uploads_count(Prover *prover, const Edit *edit, Proof *proof);

void refute_aliasing(Prover *prover, const Edit *edit, Proof *proof);
void refute_alignment(Prover *prover, const Edit *edit, Proof *proof);
void refute_asserts(Prover *prover, const Edit *edit, Proof *proof);

// One side of a comparison of machine code.
typedef struct BuiltKernel {
    const KernelEntry *entry;
    const Launch *launch;
    FileChangeList changes; // that it was built with
} BuiltKernel;

// For edits of any kind. The second is about whether the kernel can still be launched.
void prove_machine_code(Prover *prover, BuiltKernel before, BuiltKernel after, Proof *proof);
void prove_launches(Prover *prover, const KernelEntry *before, const KernelEntry *after, Proof *proof);
