// The kernel that the rules are looking at, and short ways to the facts about it.
#pragma once

#include "model/estimate.h"
#include "rules/finding.h"
#include "source/outline.h"

// A finding that saves this part of the time is a warning; one below the least is not worth a word.
#define WARNING_SHARE 0.10
#define LEAST_SHARE 0.005

// The model must find more than WARNING_SHARE to be sure of it, and more still where loop counts, strides and branches
// are guessed.
#define KNOWN_SHARE 0.15
#define GUESSED_SHARE 0.20

// A time within this factor of the prediction bears it out.
#define MODEL_ERROR 1.4

typedef struct Group {
    IndexList blamed;    // instructions
    LIST(float) weights; // of each
    Cost saved;          // by the fix
    double stall;        // cycles lost that the cost model does not count, and that the fix wins back
    uint32_t worst;      // the instruction that weighs most
    float worst_weight;
    const struct Group *causes; // the instructions whose lines have the problem, if the rest only pay for it; or NULL
    const void *data;           // the rule's own
} Group;

// The part of the kernel that runs as often as a guessed loop does.
typedef struct Guesses {
    const Loop **of_block; // by Block.index: that loop, which may be a caller's; or NULL
    const Loop *costliest;
    Cost cost;
} Guesses;

typedef struct Check {
    Arena *arena;   // for what a finding keeps
    Arena *scratch; // freed with the analysis
    const Kernel *kernel;
    const Analysis *analysis;
    const Estimate *estimate;
    const Gpu *gpu;
    bool rests_on_guesses; // the time depends much on a guess: of the launch, or of a loop's length
    Guesses guesses;       // empty where a measured time has fitted the loops
    Sources *sources;
    Diagnosis *diagnosis;
    const char *rule;
    LIST(Group *) groups; // of this rule, in order of first blame
    Map causes;
    Map *paths; // their copies in `arena`, by file
} Check;

#define SAY(...) arena_format(check->arena, __VA_ARGS__)

// Whether the launch is a real one, with its arguments and the kinds of its memory.
bool launch_is_watched(const Check *check);

// Such kernels give each warp a large tile on purpose, and keep their data on the device.
bool uses_tensor_cores(const Check *check);

const Instruction *instruction_at(const Check *check, uint32_t index);
const Access *access_at(const Check *check, uint32_t index);
Cost cost_at(const Check *check, uint32_t index);
const Count *count_at(const Check *check, uint32_t index);
Footprint footprint_at(const Check *check, const Access *access); // the sample's average, if it followed the access
Cost cost_of_loop(const Check *check, const Loop *loop);          // with the functions that it calls
const Loop *outermost_loop(const Block *block);                   // NULL outside loops
bool is_in_callee(const Check *check, uint32_t index);

// The term that makes a run-time stride, or NULL.
const Term *stride_term(const Access *access);
long long stride_unit(const Term *term); // neighbouring lanes are this many bytes apart, times the run-time factor

// The parameter that a symbol is read from, or NULL.
const Parameter *symbol_parameter(const Check *check, const Symbol *symbol);

// The user's line for an instruction, or NULL.
const Location *location_at(const Check *check, uint32_t index);
Place place_of(const Check *check, const Location *location); // a copy that a finding can keep

// NULL, or empty, where the source is not at hand.
const SourceFile *source_of(const Check *check, const Location *location);
const char *line_of(const Check *check, const Location *location); // its text, as a copy that a finding can keep
const SourceFunction *function_of(const Check *check, const Location *location);
SubscriptList subscripts_at(const Check *check, const Location *location);

// Phrases that several rules need, in the user's own names where the source is at hand.

// Such as "16 x STG.E.U8, 2 x STG.E", for a group's instructions.
const char *count_mnemonics(const Check *check, const Group *group);

// Such as "n", "blockDim.x" or "argument 3". NULL if it has no name.
const char *symbol_name(const Check *check, const Symbol *symbol);

// Such as "`out`", for the pointer or array that an access goes through, or else `otherwise`.
const char *array_name(const Check *check, const Access *access, const char *otherwise);

// Such as "128 bytes" or "4 * n bytes", for the distance between neighbouring lanes.
const char *describe_stride(const Check *check, const Access *access);

// Such as "300 bytes" or "47 KB".
const char *describe_bytes(const Check *check, uint64_t bytes);

// Whether the access may be to a struct's members, as against plain numbers. Without the source, it may.
bool may_use_struct(const Check *check, const Access *access);

bool time_rests_on_guesses(const Check *check);
Guesses guesses_find(const Check *check);

Limit limit_describe(const Check *check);

// What a diagnosis had to assume, or do without.

bool has_unknown_shared_memory(const Check *check); // dynamic, and its size was not given
void remark_on_launch(Check *check);
void remark_on_sources(Check *check); // sets `has_lines` too

// Counts the accesses, and records those whose addresses could not be followed.
void remark_on_addresses(Check *check);

// Tells apart the three uses of local memory. Shared by local-array and register-spill.

typedef struct LocalUses {
    AccessList spills, arrays; // the third use, the arguments of printf and other calls, is in neither
} LocalUses;

LocalUses local_uses(const Check *check);

// Whether the address is a fixed place in the stack frame.
bool is_fixed_slot(const Access *access);

// A call that is handed an address in the stack frame, other than printf's; or UINT32_MAX.
uint32_t call_taking_address(const Check *check);
