// What `cuwhy run` and `cuwhy profile` found: where the program's time went, its kernels by GPU time, and the findings.
#pragma once

#include "analysis/launch.h"
#include "base/arena.h"
#include "commands/command.h"
#include "profile/profile.h"
#include "render/document.h"
#include "replay/program.h"
#include "report/report.h"
#include "timeline/timeline.h"

typedef struct RunKernel {
    const TraceKernel *trace;
    const char *name, *bare_name, *short_name;
    KernelReport result;    // of its costliest launch configuration; without a diagnosis if it was not analysed
    const char *unanalysed; // then why, in a few words
    bool launches_from_device;
    Launch launch;                  // that it was analysed with
    LIST(const LaunchSite *) sites; // costliest first

    // Of `profile`
    const Kernel *code;       // while it waits for its replay
    const char *capture_path; // of the launch to replay; or NULL
    const Profile *profile;   // NULL unless it was replayed
    uint64_t launch_number;   // as in its capture
    const char *unprofiled;   // then why
    bool is_chosen;           // it was to be
} RunKernel;
typedef LIST(RunKernel) RunKernelList;

typedef struct RunReport {
    ProgramRun *run;
    RunKernelList kernels; // those asked for, costliest first
    Report analysed;       // the remarks and problems of the whole run too
    bool is_profile;
    uint32_t runs;        // of the program; 0 for a launch from a file
    const Capture *saved; // that launch, or NULL

    Timeline *timeline;  // NULL if no process left a log
    uint32_t suppressed; // findings that ignore comments took out of it
    Sources *sources;
    bool asks_for_kernels; // by --kernel or a gate
} RunReport;

typedef struct RankedFinding {
    uint32_t kernel, position; // among the report's kernels, and among that one's findings
    const Finding *finding;
    double saving_ns;
} RankedFinding;
typedef LIST(RankedFinding) RankedFindingList;

// The finding's share of the kernel's measured time.
double run_saving_ns(const RunKernel *kernel, const Finding *finding);
RankedFindingList run_rank_findings(Arena *arena, const RunReport *report);

uint64_t run_total_ns(const ProgramRun *run);

// Of the memory that a parameter points to. In a struct of several pointers, pinned comes before managed and device.
MemoryKind run_parameter_kind(const TraceConfig *config, Parameter parameter);

typedef struct RunStudy RunStudy;

// The steps, in order. The first fills in the report, which then points into the study.
RunStudy *run_study_new(const Settings *settings, RunReport *report);
void run_study_read(RunStudy *study); // analyses the kernels that matter, but for those with a capture
// For each of those that has `code`: replays it, stops the rig, and analyses it. Without a rig, only the last.
void run_study_profile(RunStudy *study, RunKernel *kernel, Rig *rig, ProfileRequest request);
void run_study_gather(RunStudy *study);
void run_study_free(RunStudy *study);

// The program as a whole. The first reads its timeline, and needs the kernels' analyses.
void host_study(Arena *arena, RunReport *report, const Gpu *gpu);
const char *host_source(const RunReport *report, const HostPlace *where); // the line's text, or NULL
uint32_t host_warnings(const RunReport *report);
bool host_used_gpu(const RunReport *report);

// Its part of the document: what comes before the kernels, what comes after them, and where one is launched.
void host_say_opening(Document *document, const RunReport *report, bool lists_all);
void host_say_closing(Document *document, const RunReport *report, bool lists_all);
void host_say_launches(Arena *arena, ItemList *items, const RunReport *report, const RunKernel *kernel);
const char *host_launch_words(Arena *arena, const RunKernel *kernel); // for its row; or NULL

Document *run_describe(Arena *arena, const RunReport *report, bool lists_all);
void run_write_json(Text *out, const RunReport *report);
void run_print_short(Printer *printer, const RunReport *report);

// A profiled kernel's part of those.
void profile_say_limit(Arena *arena, ItemList *items, const RunKernel *kernel);
const char *profile_lines_basis(const Profile *profile); // "counted" is the model's price of measured counts
void profile_say_details(Arena *arena, Section *section, const RunKernel *kernel, bool lists_all);

// Keeps the ranks of mpirun, srun or torchrun from writing one file. %r becomes the rank, %p our process number and %%
// a percent sign. With neither %r nor %p, one rank of several adds ".rankN" before the extension.
const char *rank_output_path(Arena *arena, const char *pattern);

// Checks the options that the two commands share, and gives -o its rank.
bool run_prepare(Settings *settings, Error *error);

// Gathers the study, writes the report, frees the study, and waits for a program that is still running.
Status run_finish(const Settings *settings, RunStudy *study, RunReport *report);
