// What source lines really cost: each is taken out of the kernel's PTX, or done twice, with all else kept as it was.
#pragma once

#include "analysis/launch.h"
#include "commands/settings.h"
#include "input/input.h"
#include "profile/profile.h"
#include "render/document.h"
#include "replay/readings.h"
#include "rules/finding.h"
#include "source/source.h"

typedef struct LineSpan {
    const char *file;
    uint32_t first, last;
} LineSpan;
typedef LIST(LineSpan) LineSpanList;

// The builds that are made for one span.
typedef enum Probe {
    PROBE_WITHOUT,         // its instructions are gone, their inputs kept alive, and their results have stand-ins
    PROBE_WITHOUT_CONTROL, // the same keep-alives and stand-ins, with the line left in
    PROBE_TWICE,           // what decides addresses, loops or branches, and so must stay, is done twice
    PROBE_TWICE_CONTROL,   // the instructions that join the two copies, without the second
    PROBE_DELETED,         // commented out, and the compiler left to delete what it can
    PROBE_COUNT
} Probe;

typedef struct ProbeResult {
    bool is_built;
    uint32_t instructions, registers; // read from its machine code
    double us;                        // measured; 0 if it was not timed
    const char *failure;              // why it could not be built or timed, or NULL
} ProbeResult;

typedef struct LineCost {
    LineSpan span;         // with the file as the line table names it
    uint32_t instructions; // in the original's machine code
    const char *refusal;   // a sentence on why there is no figure, and what to try; or NULL
    StringList remarks;    // sentences that qualify the figure

    // The method is removal, doubling or both, as PROBE_WITHOUT and PROBE_TWICE are built. A refused span has neither.
    ProbeResult probes[PROBE_COUNT];
    LineSpanList vanishing; // other lines whose work goes in PROBE_DELETED

    // Measured, unless it is refused or a dry run. Shares are parts of the original's time, and noise can take them
    // below zero.
    double without_us;                   // the original's time less the line's, with the controls' overhead taken out
    double share, share_low, share_high; // the range covers noise, and that overhead counted or not
} LineCost;

typedef struct Costing {
    // Given.
    const char *source; // the .cu or .ptx file that `entry` was built from
    const InputOptions *options;
    const KernelEntry *entry;
    const Capture *capture; // NULL for a dry run
    Launch launch;          // as far as it is known
    LineSpanList spans;     // with files as the user named them; none for the kernel's costliest lines
    const Profile *guide;   // which tells those; NULL to leave it to the model
    Method method;
    Progress *progress; // may be NULL

    ProbeResult original;
    LIST(LineCost) lines; // in the order of `spans`, or else of the source
    Conditions conditions;
    bool failed_to_replay; // the error was the capture's, so that a new process may fare better
} Costing;

// Measures the lines. Fails on a span that has no code in the kernel, and says which lines near it have.
bool costing_run(Arena *arena, Costing *costing, Error *error);

// The operands of `cuwhy cost`: which lines, and which file to build.
typedef struct CostRequest {
    const char *source;
    LineSpanList spans; // none for the costliest lines
    const char *remark; // on how the source was found; or NULL
} CostRequest;

bool request_read(const Settings *settings, CostRequest *request, Error *error);

// A kernel that holds lines that were asked about.
typedef struct Holder {
    const KernelEntry *entry;
    LineSpanList spans;
    bool is_only_near; // no kernel has machine code for one of the spans, and this one has the closest
} Holder;
typedef LIST(Holder) HolderList;

// Every span goes to one kernel or more. Without spans, every kernel is a holder.
bool holders_find(Arena *arena, const CostRequest *request, KernelEntryList kernels, HolderList *holders, Error *error);

typedef struct CostReport {
    LIST(Costing) kernels; // one, unless it is a dry run
    bool is_survey;        // no line was named, so the costliest were taken
    StringList remarks;
    Sources *sources;
} CostReport;

Document *cost_describe(Arena *arena, const CostReport *report);
void cost_write_json(Text *out, const CostReport *report, StringList problems);

// What the formats say alike

typedef enum CostMethod { COST_REFUSED, COST_REMOVAL, COST_DOUBLING, COST_BOTH } CostMethod;

CostMethod cost_method(const LineCost *line);
bool cost_is_timed(const Costing *costing, const LineCost *line);
bool cost_is_vague(const LineCost *line); // its range is wide, or lies below zero

// What commenting the line out seems to save, as a part of the original's time. False if that was not timed.
bool cost_deleted_share(const Costing *costing, const LineCost *line, double *share);

// The one sentence on a line. It starts with "this line" or "these lines".
const char *cost_sentence(Arena *arena, const Costing *costing, const LineCost *line);

void say_cost_details(Arena *arena, ItemList *items, const LineCost *line); // what follows that sentence
const char *cost_conditions(Arena *arena, const Costing *costing);          // the original's time, and how it was taken
const char **cost_titles(Arena *arena, const CostReport *report);
const char *probe_label(Probe probe);
const char *cost_percent(Arena *arena, double share);
const char *cost_span_name(Arena *arena, LineSpan span); // "k.cu:14-15"
StringList cost_remarks(Arena *arena, const CostReport *report);
