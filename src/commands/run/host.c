// Reads the timeline of a run, and joins it to the user's source and to the report's kernels.
#include "base/path.h"
#include "base/user_files.h"
#include "commands/run/run.h"
#include "gate/ignore.h"

// The host's debug information does not tell whether a file has been edited since, but a kernel's does.
static const FileRecord *recorded_file(const RunReport *report, const char *path)
{
    EACH (Screening *const, kernel, report->analysed.gate.kernels)
        if ((*kernel)->lines.count && !strcmp((*kernel)->lines.items->file->path, path))
            return (*kernel)->lines.items->file;
    return NULL;
}

static const SourceFile *open_source(const RunReport *report, const HostPlace *where, Place place)
{
    if (!place.file)
        return NULL;
    if (where->is_python && path_has_extension(place.file, ".py"))
        user_files_add(place.file); // the interpreter ran it, so it may be quoted
    const FileRecord *record = where->is_python ? NULL : recorded_file(report, place.file);
    return sources_open(report->sources, record ? record : &(FileRecord){.path = place.file}, NULL);
}

const char *host_source(const RunReport *report, const HostPlace *where)
{
    const SourceFile *file = open_source(report, where, where->place);
    return file ? source_line(file, where->place.line) : NULL;
}

static bool is_ignored(Arena *arena, const RunReport *report, const ProgramFinding *finding)
{
    const HostPlace *where = &finding->where;
    bool is_covered = ignores_cover(arena, open_source(report, where, where->place), where->place, finding->rule);
    EACH (const Place, caller, where->callers)
        is_covered |= ignores_cover(arena, open_source(report, where, *caller), *caller, finding->rule);
    return is_covered;
}

static void apply_ignores(Arena *arena, RunReport *report)
{
    ProgramFindingList *findings = &report->timeline->findings;
    uint32_t kept = 0;
    EACH (const ProgramFinding, finding, *findings)
        if (!is_ignored(arena, report, finding))
            findings->items[kept++] = *finding;
    report->suppressed = findings->count - kept;
    findings->count = kept;
}

static void find_sites(Arena *arena, const Timeline *timeline, RunKernel *kernel)
{
    EACH (const LaunchSite, site, timeline->launch_sites)
        if (site->kernel.cubin_hash == kernel->trace->cubin_hash &&
            !strcmp(site->kernel.mangled_name, kernel->trace->mangled_name))
            PUSH(arena, kernel->sites, site);
}

void host_study(Arena *arena, RunReport *report, const Gpu *gpu)
{
    const ProgramRun *run = report->run;
    Timeline *timeline = timeline_read(arena, run->folder);
    if (timeline->processes.count) {
        timeline->gpu = *gpu;
        timeline_find_places(arena, timeline);
        timeline_find_uses(arena, timeline, run->folder, run->kernels);
        timeline_split(arena, timeline);
        timeline_diagnose(arena, timeline);
        report->timeline = timeline;
        apply_ignores(arena, report);
        EACH (RunKernel, kernel, report->kernels)
            find_sites(arena, timeline, kernel);
    } else if (run->kernels.count && !timeline->remarks.count) {
        PUSH(arena, timeline->remarks, "No process left a timeline, so the time outside the kernels is not explained.");
    }
    APPEND(arena, report->analysed.remarks, timeline->remarks);
}

uint32_t host_warnings(const RunReport *report)
{
    uint32_t count = 0;
    for (uint32_t i = 0; report->timeline && i < report->timeline->findings.count; i++)
        count += report->timeline->findings.items[i].severity == SEVERITY_WARNING;
    return count;
}

bool host_used_gpu(const RunReport *report)
{
    return report->timeline && report->timeline->split.ns[TIME_KERNELS] + report->timeline->split.ns[TIME_COPIES] > 0;
}
