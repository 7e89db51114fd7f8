// An experiment is a variant of the launch that lacks the cause of one finding, and keeps all its other work.
#pragma once

#include "profile/steps.h"
#include "ptx/opcodes.h"
#include "ptx/operands.h"
#include "ptx/plan.h"

// What the experiments on one launch share. Without PTX, it has only the first two.
typedef struct Testbed {
    const Profiling *it;
    const Analysis *analysis;
    const PtxProgram *program;
    const PtxFlow *flow;
    const PtxValues *values;
    const PtxOperands *operands; // by statement
    const bool *decides_much;    // by statement: a branch on whose way much of the work depends
} Testbed;

typedef struct EditedBuild {
    Arena arena; // for its thread
    Rewrite *rewrite;
    ReplayBuild build;                  // the original's cubin, until a rewrite is assembled
    uint32_t registers, blocks, spills; // as assembled; the second are resident on an SM
    bool has_own_code;                  // that differs from the original's
    bool is_shorter;                    // than the original's
    const char *failure;
    struct EditedBuild *twin; // the same with launch bounds, which may take its place; or NULL
} EditedBuild;

// What an experiment does about the kernel's registers.
typedef enum RegisterAim { REGISTERS_KEPT, REGISTERS_FREE, REGISTERS_MORE, REGISTERS_FEWER } RegisterAim;

typedef struct Ablation {
    Arena *arena;
    const Testbed *bed;
    const Finding *finding;
    IndexList instructions; // to blame, in Kernel.code
    IndexList statements;   // that those came from, ascending
    uint32_t *blamed_for;   // by statement: one such instruction
    double *executions;     // by statement: of all of them

    // Its design fills in the rest.
    MeasuredSaving saving;
    EditedBuild variant;
    EditedBuild control; // with all that the edit adds, and the cause too; unused unless it has a rewrite
    RegisterAim aim;
    bool only_adds;     // instructions, so that shorter code was unrolled less
    bool is_the_fix;    // so that a slower variant is an answer too
    bool drops_traffic; // of DRAM, which a fix would have to keep
    double copies;      // of the launch's work that the variant does; 0 for one
    double repeated;    // the part of that work which a fix would have each copy repeat
} Ablation;

typedef struct Ablations {
    LIST(Ablation) all;
    EditedBuild unedited; // the PTX assembled again
} Ablations;

// The two halves of step_experiment. The first needs no GPU, and the caller frees its result.
Ablations *experiments_build(const Profiling *it, const Diagnosis *diagnosis);
typedef bool BuildTimer(Rig *rig, const ReplayBuild *build, double *us, Error *error);
void experiments_time(const Profiling *it, Ablations *experiments, BuildTimer *timer);
void experiments_free(Ablations *experiments);

// A design edits the variant and gives NULL, or else says why no experiment would be sound.
typedef const char *Design(Ablation *trial);

// experiment_addresses.c
Design design_dense, design_conflict_free, design_uniform_index, design_prefetch;
// experiment_accesses.c
Design design_joined, design_kept_in_register, design_constant_table;
// experiment_tile.c and experiment_division.c
Design design_tiled, design_cheap_division;
// experiment_arithmetic.c
Design design_single_precision, design_without_math, design_without_local;
// experiment_waits.c
Design design_one_sender, design_native_atomic, design_without_waits, design_without_calls;
// experiment_launch.c
Design design_more_blocks, design_more_registers, design_more_occupancy;

// experiment_site.c: what designs need to know of the places that they edit.

#define NO_PTX "its binary holds no PTX that can be edited"
#define NOT_EDITABLE "the instructions to blame are not of a form that can be edited"

Testbed *testbed_open(Arena *arena, const Profiling *it);
void experiment_find_blame(Ablation *trial);

const Loop *outer_loop_at(const Analysis *analysis, uint32_t instruction); // the outermost, or NULL

const PtxStatement *statement_at(const Ablation *trial, uint32_t index);
const Access *access_blamed_for(const Ablation *trial, uint32_t index); // or NULL
StringList operands_at(const Ablation *trial, uint32_t index);          // as ptx_operand_texts

// Of a plain load, store or atomic through a register; else NULL.
const PtxOperand *address_at(const Ablation *trial, uint32_t index);
const PtxRegister *address_register(const Ablation *trial, uint32_t index);

// Drops the blamed statements that fail the test. It and the next refuse if that leaves too much of the cause.
typedef bool StatementTest(const Ablation *trial, uint32_t index);
const char *keep_editable(Ablation *trial, StatementTest *is_editable);

// Drops those whose results, or what they store, steer addresses, loops or much of the work.
const char *keep_harmless(Ablation *trial);

// ptxas joins neighbouring accesses into one instruction, which names only one of them. This blames the others too.
void add_joined(Ablation *trial, StatementTest *is_editable);

// By statement. Those that `is_gone` marks, which may be NULL, ask nothing of their inputs.
const ControlUse *find_steering(const Ablation *trial, const bool *is_gone);
const char *steering_words(const Ablation *trial, ControlKind kind);

// Whether any load of that space steers, such as one that a race or a stray store could change.
ControlKind loads_steer(const Ablation *trial, PtxSpace space, const bool *is_gone);

// The saved memory that an access goes to, as far as the arguments tell arrays apart. Empty if unknown.
typedef struct SavedArray {
    uint64_t start, size;
} SavedArray;
SavedArray array_of(const Ablation *trial, const Access *access);

Rewrite *variant_edit(Ablation *trial, EditedBuild *variant); // the same one on each call
Text *replace_statement(Rewrite *rewrite, uint32_t index);    // gives the text that takes its place
const char *guard_at(const Ablation *trial, uint32_t index);  // such as "@!%p1 ", or ""

// The statement, with another text between its brackets.
void write_with_address(const Ablation *trial, Text *out, uint32_t index, const char *address);

// Sets the launch bounds to the variant's block, and so many on an SM. With 0, ptxas chooses.
void bound_blocks(Ablation *trial, EditedBuild *variant, uint32_t blocks);
