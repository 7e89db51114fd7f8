// What a rule works with. A rule blames instructions, grouped by cause, and then reports each group as one finding:
//
//     blame(check, group_of(check, CAUSE(kind)), index, saved);
//     ...
//     EACH (Group *, group, check->groups) {
//         Finding *finding = report(check, *group);
//         finding->message = SAY(...);
//     }
#pragma once

#include "analysis/analysis.h"
#include "rules/finding.h"
#include "source/outline.h"

// A finding that saves this part of the time is a warning; one below the least is not worth a word.
#define WARNING_SHARE 0.10
#define LEAST_SHARE 0.005

// Where loop counts, strides and branches are guessed, the model must find this much to be sure of WARNING_SHARE.
#define GUESSED_SHARE 0.20

typedef struct Group {
    IndexList blamed; // instructions
    Cost saved;       // by the fix
    double stall;     // cycles lost that the cost model does not count, and that the fix wins back
    uint32_t worst;   // the instruction that weighs most
    float worst_weight;
    const void *data; // the rule's own
} Group;

typedef struct Check {
    Arena *arena;   // for what a finding keeps
    Arena *scratch; // freed with the analysis
    const Kernel *kernel;
    const Analysis *analysis;
    Sources *sources;
    Diagnosis *diagnosis;
    const char *rule;
    LIST(Group *) groups; // of this rule, in order of first blame
    Map causes;
} Check;

#define RULE(id, name) void rule_##name(Check *check);
#include "rules/rules.def"

#define SAY(...) arena_format(check->arena, __VA_ARGS__)

// Up to four numbers or pointers that tell one cause from another.
typedef struct Cause {
    uint64_t parts[4];
} Cause;
#define CAUSE(...) ((Cause){{__VA_ARGS__}})

Group *group_of(Check *check, Cause cause);
void blame(Check *check, Group *group, uint32_t index, Cost saved);
void blame_stall(Check *check, Group *group, uint32_t index, double cycles);
double group_share(const Check *check, const Group *group);

// Adds a finding at the line of the group's worst instruction, with its share and the severity that follows from it.
// The rule fills in the words. Findings below LEAST_SHARE are dropped afterwards.
Finding *report(Check *check, const Group *group);

// Adds a finding about the whole kernel, or one at a line that has no instructions.
Finding *report_at(Check *check, const Location *location, Severity severity, double share);
void finding_set_share(const Check *check, Finding *finding, double share);

// Whether the launch is a real one, with its arguments and the kinds of its memory.
bool launch_is_watched(const Check *check);

// Such kernels give each warp a large tile on purpose, and keep their data on the device.
bool uses_tensor_cores(const Check *check);

const Instruction *instruction_at(const Check *check, uint32_t index);
const Access *access_at(const Check *check, uint32_t index);
Cost cost_at(const Check *check, uint32_t index);
const Loop *outermost_loop(const Block *block); // NULL outside loops

// The user's line for an instruction, or NULL.
const Location *location_at(const Check *check, uint32_t index);

// NULL where the source is not at hand.
const SourceFile *source_of(const Check *check, const Location *location);
const SourceFunction *function_of(const Check *check, const Location *location);
