// The text of `cuwhy check`: the kernels, worst first, then the remarks and a count.
#include "report/names.h"
#include "report/text.h"

// In a report of more kernels than this, those with nothing to say are only counted.
enum { FEW_KERNELS = 5 };

typedef struct Section {
    const KernelReport *kernel;
    const char *title;
    uint32_t warnings, notes;
    double share; // of its findings of the highest severity, together
} Section;
typedef LIST(Section) SectionList;

static Section section_of(const KernelReport *kernel, const char *title)
{
    uint32_t counts[SEVERITY_WARNING + 1] = {0};
    double shares[SEVERITY_WARNING + 1] = {0};
    EACH (const Finding, finding, kernel->diagnosis->findings) {
        counts[finding->severity]++;
        shares[finding->severity] += finding->share;
    }
    Severity highest = counts[SEVERITY_WARNING] ? SEVERITY_WARNING : SEVERITY_NOTE;
    return (Section){kernel, title, counts[SEVERITY_WARNING], counts[SEVERITY_NOTE], shares[highest]};
}

static int gravity(const Section *section)
{
    return section->warnings ? 3 : section->notes ? 2 : section->kernel->gaps.count ? 1 : 0;
}

static int compare_worst_first(const void *left, const void *right)
{
    const Section *a = left, *b = right;
    if (gravity(a) != gravity(b))
        return gravity(b) - gravity(a);
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a->kernel, b->kernel);
}

static void print_occupancy(Printer *printer, const Diagnosis *diagnosis)
{
    static const char *const origins[] = {
        [BLOCK_ASSUMED] = " (assumed)", [BLOCK_FROM_BOUNDS] = " (from its launch bounds)", [BLOCK_GIVEN] = ""};
    const uint32_t *block = diagnosis->block;
    print(printer, STYLE_PLAIN, ", %.0f%% occupancy at %u", 100 * diagnosis->occupancy, block[0]);
    if (block[1] > 1 || block[2] > 1)
        print(printer, STYLE_PLAIN, "x%u", block[1]);
    if (block[2] > 1)
        print(printer, STYLE_PLAIN, "x%u", block[2]);
    print(printer, STYLE_PLAIN, " thread%s%s", plural(MAX(block[0], MAX(block[1], block[2]))),
          origins[diagnosis->block_origin]);
}

static void print_section(Printer *printer, const Section *section)
{
    const Diagnosis *diagnosis = section->kernel->diagnosis;
    print_gap(printer);
    print(printer, STYLE_STRONG, "%s", section->title);
    print(printer, STYLE_PLAIN, ": %u register%s, %u instruction%s", diagnosis->registers, plural(diagnosis->registers),
          diagnosis->instructions, plural(diagnosis->instructions));
    if (!diagnosis->is_device_function)
        print_occupancy(printer, diagnosis);
    print(printer, STYLE_PLAIN, "\n");
    gaps_print(printer, section->kernel);
    if (!gravity(section))
        print(printer, STYLE_GOOD, "  no findings\n");
    EACH (const Finding, finding, diagnosis->findings) {
        print_gap(printer);
        finding_print(printer, finding);
    }
}

static void add_count(Text *text, uint32_t count, const char *words)
{
    if (count)
        text_format(text, "%s%u %s", text->size ? ", " : "", count, words);
}

static const char *describe_outcomes(Arena *arena, SectionList sections, uint32_t unread, bool lists_clean)
{
    uint32_t warned = 0, noted = 0, clean = 0, partial = 0;
    EACH (const Section, section, sections) {
        warned += section->warnings > 0;
        noted += section->notes && !section->warnings;
        clean += !gravity(section);
        partial += section->kernel->gaps.count > 0;
    }
    Text text = {.arena = arena};
    add_count(&text, warned, "with warnings");
    add_count(&text, noted, "with notes only");
    add_count(&text, clean, lists_clean ? "with no findings" : "with no findings (--all lists them)");
    add_count(&text, partial, "not fully analysed");
    add_count(&text, unread, "that could not be read");
    return text_string(&text);
}

static void print_count(Printer *printer, const Report *report, SectionList sections, bool lists_clean)
{
    uint32_t functions = 0;
    EACH (const KernelReport, kernel, report->kernels)
        functions += kernel->entry->is_device_function;
    uint32_t kernels = report->kernels.count - functions + report->unread.count;
    print_gap(printer);
    print(printer, STYLE_STRONG, "%u kernel%s", kernels, plural(kernels));
    if (functions)
        print(printer, STYLE_STRONG, " and %u device function%s", functions, plural(functions));
    print(printer, STYLE_PLAIN, ": %s\n",
          describe_outcomes(printer->text.arena, sections, report->unread.count, lists_clean));
}

void check_print(Printer *printer, const Report *report, bool lists_all)
{
    Arena *arena = printer->text.arena;
    const char **titles = name_kernels(arena, report);
    SectionList sections = {0};
    for (uint32_t i = 0; i < report->kernels.count; i++)
        PUSH(arena, sections, section_of(&report->kernels.items[i], titles[i]));
    SORT(sections, compare_worst_first);

    bool lists_clean = lists_all || sections.count <= FEW_KERNELS;
    EACH (const Section, section, sections)
        if (lists_clean || gravity(section))
            print_section(printer, section);
    remarks_print(printer, report);
    if (sections.count + report->unread.count > 1)
        print_count(printer, report, sections, lists_clean);
}
