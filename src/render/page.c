// Writes the HTML page: the script, the document, and the machine code of its views, which is read on all cores and as
// far as a file to be mailed has room.
#include "render/page.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/safe.h"
#include "gate/ignore.h"
#include "input/lazy_cubin.h"
#include "input/loader.h"
#include "input/schedule.h"
#include "render/assets.h"
#include "render/finding.h"
#include "render/render.h"
#include "rules/diagnose.h"

// About 8 MB in the file.
enum { MOST_INSTRUCTIONS = 1000000 };

typedef LIST(CodeView *) ViewList;

typedef struct ViewJob {
    const CodeView *view; // the first that needs it
    uint32_t index;
    PageCode code;
    Screening *screening; // if the view lacks findings
    const char *failure;
} ViewJob;

typedef struct ViewWork {
    Sources *sources;
    LIST(ViewJob *) jobs;
    Input kernels; // one for each job
    Schedule schedule;
    Arena *arenas; // one a worker
} ViewWork;

// The job of each view, or NULL if there is no room. Kernels that differ in name alone share one.
static ViewJob **plan(Arena *arena, ViewWork *work, ViewList views, uint64_t room)
{
    ViewJob **jobs = NEW_ARRAY(arena, ViewJob *, views.count);
    Map by_code_hash = {.arena = arena};
    for (uint32_t i = 0; i < views.count; i++) {
        const KernelEntry *entry = views.items[i]->entry;
        MapEntry *alike = map_entry(&by_code_hash, &entry->code_hash, sizeof entry->code_hash);
        uint64_t instructions = entry->code_bytes / INSTRUCTION_BYTES;
        jobs[i] = entry->code_hash ? alike->value : NULL;
        if (jobs[i] || (i && instructions > room))
            continue;
        room -= MIN(instructions, room);
        alike->value = jobs[i] = NEW(arena, ViewJob);
        *jobs[i] = (ViewJob){.view = views.items[i], .index = work->jobs.count};
        PUSH(arena, work->jobs, jobs[i]);
        PUSH(arena, work->kernels.kernels, *entry);
    }
    return jobs;
}

static void describe(ViewJob *job, Arena *arena, Arena *scratch, const Kernel *kernel, Sources *sources)
{
    const CodeView *view = job->view;
    const Estimate *estimate = estimate_kernel(scratch, kernel, &view->launch);
    job->code = code_describe(arena, estimate, sources, &view->revision);
    if (view->lacks_findings)
        job->screening =
            screening_new(arena, view->entry, kernel, diagnose_estimate(arena, scratch, estimate, sources));
}

static void run_job(void *context, uint32_t turn, unsigned worker)
{
    ViewWork *work = context;
    ViewJob *job = work->jobs.items[work->schedule.order.items[turn]];
    Arena scratch = {0}, *arena = &work->arenas[worker];
    Error error;
    const Kernel *kernel = kernel_read(&scratch, job->view->entry, READ_QUICKLY_WITH_TEXT, &error);
    if (kernel)
        describe(job, arena, &scratch, kernel, work->sources);
    else
        job->failure = arena_string(arena, error.message);
    arena_free(&scratch);
    lazy_cubin_release(job->view->entry->lazy);
}

// Gives the index of the view's code, or -1.
static int32_t complete_view(Arena *arena, CodeView *view, const ViewJob *job, Sources *sources)
{
    const char *absence = job ? job->failure
                              : "It was left out to keep this file small. Choose the kernel with --kernel, or take "
                                "them all with --all.";
    say(arena, &view->items, STYLE_STRONG, "no machine code", absence);
    Screening *screening = absence ? NULL : job->screening;
    if (screening) {
        ignores_apply(arena, (ScreeningList){&screening, 1, 1}, sources, true);
        EACH (const Finding, finding, screening->diagnosis->findings)
            say_finding(arena, &view->items, finding, view);
        say_each(arena, &view->items, STYLE_WARNING, "not analysed", screening->diagnosis->gaps);
        say_each(arena, &view->items, STYLE_FAINT, "remark", screening->diagnosis->remarks);
    }
    return absence ? -1 : (int32_t)job->index;
}

// One line for the document, then one for each view's code, and one for a timeline's events.
static void add_lines(Text *out, const Document *document, const ViewWork *work, const int32_t *codes)
{
    json_t *model = page_model(document, codes), *files = json_object();
    Map copied = {.arena = out->arena};
    EACH (ViewJob *const, job, work->jobs)
        excerpts_copy(files, &copied, (*job)->code.excerpts);
    json_object_set_new(model, "files", files);
    const char *events = NULL;
    EACH (Item *, item, document->opening)
        if ((*item)->kind == ITEM_TIMELINE)
            json_object_set_new(model, "timeline", page_timeline(out->arena, (*item)->timeline, &events));
    text_add(out, pack_json(out->arena, model));
    EACH (ViewJob *const, job, work->jobs)
        text_format(out, "\n%s", (*job)->failure ? "" : (*job)->code.packed);
    if (events)
        text_format(out, "\n%s", events);
}

// Earlier views are served first.
static void add_data(Text *out, const Document *document, const PageOptions *options)
{
    Arena *arena = out->arena;
    ViewList views = {0};
    EACH (Section *, section, document->sections)
        EACH (CodeView *, view, (*section)->views)
            PUSH(arena, views, *view);
    ViewWork work = {.sources = sources_new(), .arenas = NEW_ARRAY(arena, Arena, options->jobs)};
    EACH (const Overlay, text, document->texts)
        sources_substitute(work.sources, text->path, text->text);
    ViewJob **jobs = plan(arena, &work, views, options->holds_all_code ? UINT64_MAX : MOST_INSTRUCTIONS);
    work.schedule = schedule_make(arena, &work.kernels);
    parallel_for(work.schedule.order.count, options->jobs, run_job, &work);
    int32_t *codes = NEW_ARRAY(arena, int32_t, views.count);
    for (uint32_t i = 0; i < views.count; i++)
        codes[i] = complete_view(arena, views.items[i], jobs[i], work.sources);
    add_lines(out, document, &work, codes);
    for (unsigned worker = 0; worker < options->jobs; worker++)
        arena_free(&work.arenas[worker]);
    sources_free(work.sources);
}

static void add_escaped(Text *out, const char *words)
{
    for (const char *at = safe_lines(out->arena, words); *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&')
            text_format(out, "&#%d;", *at);
        else
            text_add_bytes(out, at, 1);
    }
}

// The policy lets the page fetch nothing, and lets its script turn no string into markup.
static void add_head(Text *out, const char *title)
{
    text_add(out,
             "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
             "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; "
             "script-src 'unsafe-inline'; require-trusted-types-for 'script'\">\n"
             "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
             "<meta name=\"generator\" content=\"cuwhy " CUWHY_VERSION "\">\n<title>");
    add_escaped(out, title);
    text_format(out, "</title>\n<style>\n%s</style>\n</head>\n", html_style);
}

// For a viewer that runs no scripts.
static void add_plain(Text *out, const char *report)
{
    enum { MOST_BYTES = 200000 };
    size_t size = safe_prefix(report, MOST_BYTES);
    text_add(out, "<pre id=\"plain\">\n");
    add_escaped(out, arena_copy(out->arena, report, size));
    text_add(out,
             report[size] ? "...\n\nThe rest shows in a browser that runs this page's script.</pre>\n" : "</pre>\n");
}

void render_page(Text *out, const Document *document, const PageOptions *options)
{
    Printer plain = {.text.arena = out->arena};
    render_text(&plain, document);
    add_head(out, arena_format(out->arena, "cuwhy %s: %s", document->command, options->subject));
    text_add(out, "<body>\n");
    add_plain(out, text_string(&plain.text));
    text_add(out, "<script type=\"text/plain\" id=\"data\">");
    add_data(out, document, options);
    text_format(out, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", html_script);
}
