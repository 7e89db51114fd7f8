// What the steps of costing_run share.
#pragma once

#include "commands/cost/cost.h"
#include "model/estimate.h"
#include "ptx/plan.h"

// The modelled cost of each source line of one build, to choose lines by and to see whose work an edit took away.

enum { LOOP_DEPTHS = 4 };

typedef struct LineWork {
    const char *file;
    uint32_t line;
    bool does_work; // more than copying and jumping
    Cost cost;
    double share;                 // of the time, by a profile; 0 without one
    double executed;              // modelled instructions
    uint32_t within[LOOP_DEPTHS]; // instructions in that many loops or more
} LineWork;

typedef struct LineProfile {
    LIST(LineWork) lines; // by file and line
    Cost total;
    uint32_t left_out; // instructions
    Cost misbooked;    // left out, but no keep-alive: once the span is removed, that is other lines' work
    uint32_t fetches;  // from textures. ptxas books them to whatever line is near, so they are in no line here
} LineProfile;

// Leaves out the instructions of `except`, which may be NULL. Points into no argument.
LineProfile line_profile(Arena *arena, const Estimate *estimate, const LineSpan *except);

// By the guide, which may be NULL, and then by the model.
LineSpanList line_profile_costliest(Arena *arena, const LineProfile *profile, const Profile *guide, uint32_t most);

// The modelled part of the time of `before` that the work missing from `after` took.
double line_profile_loss(const LineProfile *before, const LineProfile *after);

// The lines that mattered in `before`, and lost at least that part of their instructions.
LineSpanList line_profile_vanished(Arena *arena, const LineProfile *before, const LineProfile *after, double part);

// Builds the variants of a kernel that `cost` compares.

// What all variants start from.
typedef struct ProbeBase {
    const Costing *costing;
    const Estimate *estimate; // of the kernel as it is
    const PtxValues *values;
    const char *name; // the kernel's, in the PTX
    BuildOptions for_ptx;
} ProbeBase;

typedef struct ProbeBuild {
    Arena arena; // for all below
    Bytes cubin;
    const char *name;
    const char *failure;
    bool is_commented_out;                    // in the source; else the PTX was edited
    uint32_t instructions, registers, blocks; // the last: resident on an SM
    uint32_t spills;                          // instructions that spill or refill
    LineProfile profile;                      // without the span's own instructions
} ProbeBuild;

bool probe_base_open(Arena *arena, const Costing *costing, ProbeBase *base, Error *error);

// Many threads may call these at once, each with its own build, which starts zeroed.
void probe_build(const ProbeBase *base, const Plan *plan, const LineSpan *span, Probe probe, ProbeBuild *build);
void probe_build_block_counts(const ProbeBase *base, const Plan *plan, ProbeBuild *build); // NULL: the original

bool probe_spills_more(const ProbeBase *base, const ProbeBuild *build); // than the original, and notably

// Runs builds that count their own blocks, each once.

typedef struct CountedRun {
    BlockCounts counts;
    const char *failure; // it did not build, crashed or hung; or NULL
} CountedRun;

// One result for each plan, where NULL stands for the unedited kernel. False only if the capture cannot be replayed.
bool block_counts_run(Arena *arena, const ProbeBase *base, const Plan *const *plans, uint32_t count,
                      CountedRun *results, Error *error);

// Which lines `cost` measures: those that the user named, or else the costliest.

typedef struct LineTarget {
    LineSpan span; // with the file as the line table names it
    PtxSpan in_ptx;
    uint32_t instructions;
    LineProfile others;
} LineTarget;
typedef LIST(LineTarget) LineTargetList;

bool targets_choose(Arena *arena, const ProbeBase *base, LineTargetList *targets, Error *error);

// The spans and the lines of their files that fetch from textures, but for `except`, in order and joined.
LineSpanList spans_with_fetch_lines(Arena *arena, const PtxProgram *program, LineSpanList spans,
                                    const LineSpan *except);

// One span on its way through `cost`, and the checks that refuse it rather than give a false figure.

typedef struct Case {
    LineCost *cost;
    PtxSpan span;
    const Plan *plan;
    bool is_counted;
    LineProfile others; // of the original
    ProbeBuild builds[PROBE_COUNT];
    uint32_t timed_at[PROBE_COUNT]; // places among the timed builds; 0 for none
} Case;

bool case_calls_for(const Case *own, Probe probe);

// Sees in the machine code whether the other lines' work survived, and records the builds.
void case_check_builds(Arena *arena, const ProbeBase *base, Case *own);

void case_take_times(Arena *arena, const Readings *readings, Case *own);

// Puts a plan for measuring a line into words.

const char *plan_refusal(Arena *arena, const Plan *plan, const LineSpan *span); // NULL if it has no obstacle
StringList plan_remarks(Arena *arena, const Plan *plan, const LineSpan *span, bool is_dry_run);

// Such as "lines 10-13 and 15", with the file's name where that is not `home`.
const char *line_spans_words(Arena *arena, LineSpanList spans, const char *home);

// Turns the times of a line's builds into its share of the kernel's time.

typedef struct LineTimes {
    const double *original;            // one a round
    const double *probes[PROBE_COUNT]; // likewise; NULL for those not timed
    uint32_t rounds;
    Allowance allowance;
} LineTimes;

// Sets `without_us` and the shares.
void line_share_estimate(const LineTimes *times, LineCost *cost);
