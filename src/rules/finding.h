// What `check` says about one kernel. It holds no pointer into the kernel's code or analysis, which are freed first.
#pragma once

#include "base/list.h"
#include "binary/cubin.h"
#include "model/predict.h"

typedef enum Severity { SEVERITY_NOTE, SEVERITY_WARNING } Severity;

typedef struct Place {
    const char *file; // NULL without line information
    uint32_t line;
} Place;
typedef LIST(Place) PlaceList;

// Orders two Places that have files, as qsort wants.
int place_compare(const void *a, const void *b);

// For a line in a library's header: the innermost of its callers that is the user's own.
typedef struct OwnCall {
    uint32_t depth; // its position in `inlined_at`, counted from 1; 0 if there is none
    const char *source;
} OwnCall;

// One line's part in a finding. A line that is inlined in several places has one for each.
typedef struct FindingLine {
    uintptr_t id; // equal for the same line and callers, within one kernel
    Place place;
    const char *source;
    PlaceList inlined_at;
    OwnCall own_call;
    IndexList offsets;
    double weight; // beside that of the finding's other lines
} FindingLine;

// One field of a finding's "facts" or "assumptions" in JSON. docs/facts.md lists the names.
typedef struct Fact {
    const char *name;
    const char *text; // NULL for a number
    double number;
} Fact;
typedef LIST(Fact) FactList;

typedef struct Finding {
    const char *rule;
    Severity severity;
    Place place;
    const char *source;      // the text of that line, or NULL if it is not at hand
    PlaceList inlined_at;    // innermost first
    PlaceList other_lines;   // merged into this finding
    LIST(FindingLine) lines; // that each have the problem, its own first; never empty
    const char *function;    // mangled name of the section's owner, which `offsets` are counted in
    IndexList offsets;       // of the instructions to blame, ascending; empty for a whole kernel
    uint32_t worst_offset;   // the one among them that the words describe
    const char *message;     // the cause, in one line
    const char *evidence;    // read from the machine code
    const char *why, *fix;
    FactList facts, assumptions; // of the line that the words were written for
    const char *first_doubt;     // even if it was a note already: no share makes it a warning. Or NULL

    const char *doubt;   // what keeps it from being a warning, which `why` ends with; or NULL
    const char *guess;   // what its share assumes, which `why` tells too; or NULL
    const char *pinned;  // the argument to blame that a watched launch had in pinned host memory, or NULL
    double share;        // modelled: the part of the kernel's time that the fix would save, 0 to 1
    double cycles;       // modelled: the work that the fix would save, whatever else the kernel does; 0 if unknown
    bool is_wait;        // mostly time that the model of the other findings leaves out, such as an atomic's queue
    const char *behind;  // the rule of such a finding that takes most of the kernel's time, or NULL
    double share_left;   // `share`, were there no queue of atomics; 0 if unknown
    double behind_share; // its share, or 0: `share` is a part of what that leaves
    bool is_nominal;     // the share only ranks it: there is no optimised code to model
    bool is_python;      // its kernel is not CUDA C++ in a file, so `fix` cannot edit it
    bool is_for_triton;  // its fix is in Triton's terms already
    bool is_partial;     // ignore comments cover some of the lines that it had
    bool has_moved;      // it lost the line that its words were written for
    bool is_past_fast_division; // an address of it was followed through one

    // Where an experiment has removed its cause, `share` is measured.
    const char *experiment; // what that changed, to follow "with"; or NULL
    const char *unmeasured; // why an experiment gave no figure; or NULL
    double modelled_share;  // what the model had said
} Finding;

// The line that reports lead with: the finding's place, or the user's call if that lies in a library's header.
typedef struct LeadLine {
    Place place;
    const char *source;
    PlaceList callers; // of that line, innermost first
    bool is_call;
} LeadLine;
LeadLine finding_lead(const Finding *finding);
PlaceList finding_other_leads(Arena *arena, const Finding *finding); // its other lines, likewise

// A copy with only the chosen ones of its `lines`, at least one, and their part of its cost.
Finding finding_narrow(Arena *arena, const Finding *finding, const bool *is_chosen);
double finding_part(const Finding *finding, const bool *is_chosen); // that part, 0 to 1

// Adds the lines of another finding of the same cause.
void finding_absorb(Arena *arena, Finding *finding, const Finding *other);

// The accesses whose addresses the rules judge.
typedef enum Traffic { TRAFFIC_GLOBAL, TRAFFIC_SHARED, TRAFFIC_CONSTANT, TRAFFIC_ATOMIC, TRAFFIC_KINDS } Traffic;

// A line with an access whose address could not be followed from lane to lane.
typedef struct BlindSpot {
    Traffic traffic;
    Place place;
    const char *source;
} BlindSpot;

typedef enum BlockOrigin { BLOCK_ASSUMED, BLOCK_FROM_BOUNDS, BLOCK_GIVEN } BlockOrigin;

// What bounds a kernel's time.
typedef struct Limit {
    LimitKind kind;      // LIMIT_NONE for a device function, or code that could not be read
    const char *message; // such as "too few threads", and the figures behind it
    const char *gpu;
    bool is_measured;              // the uses are parts of a measured time
    double predicted_us, floor_us; // 0 unless the launch is known
    float uses[RESOURCE_COUNT];    // of each unit's peak over the whole GPU, 0 to 1
    uint32_t sms, busy_sms;
    double waves; // 0 unless the grid is known
} Limit;

typedef struct Diagnosis {
    const char *name, *mangled_name;
    Arch arch;
    bool is_device_function;
    Place place; // of the kernel itself

    // Read from the binary
    uint32_t registers, stack_bytes, shared_bytes, spill_bytes;
    uint32_t instructions, code_bytes; // with its callees, without NOPs

    // Modelled
    uint32_t block[3];
    BlockOrigin block_origin;
    uint32_t dynamic_shared_bytes;
    double cycles;                 // for one warp
    double occupancy;              // 0 to 1
    const char *occupancy_limiter; // "warps", "registers", "shared memory" or "blocks"
    Limit limit;
    LIST(Finding) findings; // costliest first

    bool is_undecoded;                      // so no rule ran on its code
    bool ran_rules;                         // all of them: not so in a debug build either
    uint32_t accesses, unfollowed_accesses; // instructions of any Traffic
    uint32_t unfollowed[TRAFFIC_KINDS];     // lines; an access without a line counts as one
    LIST(BlindSpot) blind_spots;            // those that have a line

    bool has_lines;
    const char *lines_advice; // how to get them, where that is not by nvcc; or NULL
    StringList remarks;       // sentences: assumptions made, source that is missing or edited
    StringList gaps;          // sentences: what could not be analysed
} Diagnosis;
