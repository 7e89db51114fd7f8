// What a rule works with. A rule blames instructions, grouped by cause, and then reports each group as one finding:
//
//     blame(check, group_of(check, CAUSE(kind)), index, saved);
//     ...
//     EACH (Group *, group, check->groups) {
//         Finding *finding = report(check, *group);
//         finding->message = SAY(...);
//     }
#pragma once

#include "rules/check.h"

#define RULE(id, name) void rule_##name(Check *check);
#include "rules/rules.def"

// Up to four numbers or pointers that tell one cause from another.
typedef struct Cause {
    uint64_t parts[4];
} Cause;
#define CAUSE(...) ((Cause){{__VA_ARGS__}})

Group *group_of(Check *check, Cause cause);
void blame(Check *check, Group *group, uint32_t index, Cost saved);
void blame_stall(Check *check, Group *group, uint32_t index, double cycles);

// Adds a finding at the line of the group's worst instruction, with its share and the severity that follows from it.
// The rule fills in the words. Findings below LEAST_SHARE are dropped afterwards.
Finding *report(Check *check, const Group *group);

// The same for a fix that does more than save the group's costs. `after` starts as a copy of the estimate's workload.
Finding *report_change(Check *check, const Group *group, const Workload *after);
double saving_of(const Check *check, const Workload *after);

// Adds a finding about the whole kernel, or one at a line that has no instructions.
Finding *report_at(Check *check, const Location *location, double share);

// A fact is a field of the finding in JSON. `name` is a literal that docs/facts.md lists, and a second statement
// replaces the first. Texts are copied, and NULL states nothing.
void state_number(const Check *check, Finding *finding, const char *name, double number);
void state_text(const Check *check, Finding *finding, const char *name, const char *text);
void state_array(const Check *check, Finding *finding, const char *name, const Access *access); // if it has a name
void state_access(const Check *check, Finding *finding, const Access *access); // `report` does, for the worst one
void state_stride(const Check *check, Finding *finding, const Access *access); // between neighbouring lanes
void state_assumption(const Check *check, Finding *finding, const char *name, const char *sentence);

// Only these two and finding_doubt decide a severity.
void finding_set_share(const Check *check, Finding *finding, double share);
void finding_take_saving(const Check *check, Finding *finding, const MeasuredSaving *saving);

// Makes a warning a note, and tells the user why: `reason` follows "It is only a note because". NULL does nothing.
void finding_doubt(Finding *finding, const char *reason);
#define BESIDE_MAIN_LOOP "a loop elsewhere in the kernel may run far longer than the model assumes"
