#include "report/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/map.h"
#include "base/safe.h"
#include "base/text.h"
#include "model/estimate.h"
#include "render/names.h"
#include "render/printer.h"

void kernel_report_fill(Arena *arena, KernelReport *report, const Kernel *kernel, Diagnosis *diagnosis)
{
    report->diagnosis = diagnosis;
    report->screening = screening_new(arena, report->entry, kernel, diagnosis);
    report->has_lines = diagnosis->has_lines;
    report->lines_advice = diagnosis->lines_advice;
    report->is_undecoded = diagnosis->is_undecoded;
    report->remarks = diagnosis->remarks;
    report->gaps = diagnosis->gaps;
}

void kernel_report_debug(Arena *arena, KernelReport *report, const Kernel *kernel, const Launch *launch)
{
    Arena scratch = {0};
    Text analyses = {.arena = &scratch};
    estimate_print(&analyses, estimate_kernel(&scratch, kernel, launch));
    report->analyses = arena_string(arena, safe_lines(&scratch, text_string(&analyses)));
    arena_free(&scratch);
}

void report_print_debug(Arena *arena, const Report *report)
{
    EACH (const KernelReport, kernel, report->kernels) {
        Printer title = {.text.arena = arena};
        print(&title, STYLE_PLAIN, "== %s (%s)\n", kernel->entry->name, arch_name(arena, kernel->entry->cubin->arch));
        fprintf(stderr, "%s%s", title.text.data, kernel->analyses);
    }
}

// A missing tool fails every kernel with the same words.
static void add_problem(Report *report, Map *seen, const char *problem)
{
    if (map_add(seen, problem, strlen(problem)))
        PUSH(seen->arena, report->problems, problem);
}

void report_add_unread(Arena *arena, Report *report, const char *name, const char *short_name)
{
    PUSH(arena, report->unread, name);
    PUSH(arena, report->short_unread, short_name);
}

Report report_gather(Arena *arena, const Input *input, const KernelReport *results)
{
    Report report = {.skipped = input->skipped, .remarks = input->remarks};
    Map seen = {.arena = arena};
    EACH (const char *, problem, input->problems)
        add_problem(&report, &seen, *problem);
    for (const KernelReport *result = results; result < results + input->kernels.count; result++) {
        if (result->failure) {
            add_problem(&report, &seen, result->failure);
            report_add_unread(arena, &report, result->entry->name, result->entry->short_name);
        } else {
            PUSH(arena, report.kernels, *result);
        }
    }
    report.input_problems = report.problems.count;
    return report;
}

const char **report_titles(Arena *arena, const Report *report)
{
    KernelEntryList entries = {0};
    EACH (const KernelReport, kernel, report->kernels)
        PUSH(arena, entries, *kernel->entry);
    return name_kernels(arena, entries);
}

enum { MOST_NAMED = 8, MOST_PLACES = 3, FEW_KERNELS = 5 };

static const char *list_names(Arena *arena, StringList names, uint32_t most)
{
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < MIN(names.count, most); i++)
        text_format(&text, "%s%s", names.count > most && i ? ", " : list_separator(i, names.count), names.items[i]);
    if (names.count > most)
        text_format(&text, " and %u more", names.count - most);
    return text_string(&text);
}

static const char *describe_undecoded(Arena *arena, const Report *report)
{
    StringList names = {0};
    EACH (const KernelReport, kernel, report->kernels)
        if (kernel->is_undecoded)
            PUSH(arena, names, kernel->entry->short_name);
    if (!names.count)
        return NULL;
    return arena_format(arena, "No rule was run on %s, whose code could not all be decoded.",
                        list_names(arena, names, MOST_NAMED));
}

static void add_omissions(Arena *arena, const Report *report, StringList *sentences)
{
    EACH (const char *const, part, report->skipped)
        PUSH(arena, *sentences, *part);
    StringList unread = report->short_unread;
    if (unread.count)
        PUSH(arena, *sentences,
             arena_format(arena, "The code of %s could not be read.", list_names(arena, unread, MOST_NAMED)));
    const char *undecoded = report->kernels.count > FEW_KERNELS ? describe_undecoded(arena, report) : NULL;
    if (undecoded)
        PUSH(arena, *sentences, undecoded);
}

StringList omissions_of(Arena *arena, const Report *report)
{
    StringList sentences = {0};
    add_omissions(arena, report, &sentences);
    return sentences;
}

StringList omissions_with_problems(Arena *arena, const Report *report)
{
    StringList sentences = {0};
    for (uint32_t i = 0; i < report->input_problems; i++)
        PUSH(arena, sentences, arena_copy(arena, report->problems.items[i], strcspn(report->problems.items[i], "\n")));
    add_omissions(arena, report, &sentences);
    return sentences;
}

const char *omissions_objection(Arena *arena, const Report *report)
{
    const char *undecoded = describe_undecoded(arena, report);
    const char *first = report->skipped.count ? report->skipped.items[0] : undecoded;
    uint32_t count = report->skipped.count + (undecoded != NULL);
    if (!count)
        return NULL;
    return arena_format(arena, "part of the input was not analysed. %s%s", first,
                        count > 1 ? arena_format(arena, " The report names %u more.", count - 1) : "");
}

static const char *describe_addresses(Arena *arena, uint64_t unfollowed, uint64_t all, const char *where)
{
    if (!unfollowed)
        return NULL;
    return arena_format(arena, "the address%s of %" PRIu64 " of %" PRIu64 " memory access%s%s",
                        unfollowed == 1 ? "" : "es", unfollowed, all, all == 1 ? "" : "es", where);
}

const char *omissions_kernel_addresses(Arena *arena, const Diagnosis *diagnosis)
{
    StringList places = {0};
    EACH (const BlindSpot, spot, diagnosis->blind_spots)
        if (!strings_have(places, name_place(arena, spot->place)))
            PUSH(arena, places, name_place(arena, spot->place));
    return describe_addresses(arena, diagnosis->unfollowed_accesses, diagnosis->accesses,
                              places.count ? arena_format(arena, ", at %s", list_names(arena, places, MOST_PLACES))
                                           : "");
}

const char *omissions_addresses(Arena *arena, const Report *report)
{
    uint64_t unfollowed = 0, all = 0;
    uint32_t kernels = 0;
    EACH (const KernelReport, kernel, report->kernels) {
        unfollowed += kernel->diagnosis->unfollowed_accesses;
        all += kernel->diagnosis->accesses;
        kernels += kernel->diagnosis->unfollowed_accesses > 0;
    }
    return describe_addresses(arena, unfollowed, all,
                              arena_format(arena, ", in %u kernel%s", kernels, plural(kernels)));
}

void omissions_refuse_gate(Arena *arena, Report *report)
{
    const char *objection = omissions_objection(arena, report);
    if (objection)
        PUSH(arena, report->problems, arena_format(arena, "the gate cannot pass, as %s", objection));
}
