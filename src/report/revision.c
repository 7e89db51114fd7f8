// Replaces the scratch paths of an exported revision in the records themselves, so that no format can show one.
#include "report/comparison.h"

typedef struct Labeller {
    Arena *arena;
    const Revision *revision;
} Labeller;

static void label(const Labeller *labeller, const char **text)
{
    *text = revision_label(labeller->arena, labeller->revision, *text);
}

static void label_strings(const Labeller *labeller, StringList strings)
{
    EACH (const char *, string, strings)
        label(labeller, string);
}

static void label_places(const Labeller *labeller, PlaceList places)
{
    EACH (Place, place, places)
        label(labeller, &place->file);
}

static void label_lines(const Labeller *labeller, SourcePlaceList lines)
{
    EACH (SourcePlace, line, lines)
        label(labeller, &line->place.file);
}

static void label_finding(const Labeller *labeller, Finding *finding)
{
    const char **texts[] = {&finding->place.file, &finding->message, &finding->evidence, &finding->why, &finding->fix};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        label(labeller, texts[i]);
    label_places(labeller, finding->inlined_at);
    label_places(labeller, finding->other_lines);
    EACH (FindingLine, line, finding->lines) {
        label(labeller, &line->place.file);
        label_places(labeller, line->inlined_at);
    }
}

static void label_diagnosis(const Labeller *labeller, Diagnosis *diagnosis)
{
    label(labeller, &diagnosis->place.file);
    label_strings(labeller, diagnosis->remarks);
    label_strings(labeller, diagnosis->gaps);
    EACH (Finding, finding, diagnosis->findings)
        label_finding(labeller, finding);
}

static void label_comparison(const Labeller *labeller, Comparison *comparison)
{
    label(labeller, &comparison->failure);
    label_strings(labeller, comparison->reasons);
    label_strings(labeller, comparison->remarks);
    label_lines(labeller, comparison->work.lines);
    label_lines(labeller, comparison->work.edits[0]);
    EACH (LineChange, line, comparison->lines)
        label(labeller, &line->lines[0].place.file);
    EACH (const Finding *, finding, comparison->lost)
        label_finding(labeller, (Finding *)*finding);
    if (comparison->diagnoses[0])
        label_diagnosis(labeller, (Diagnosis *)comparison->diagnoses[0]);
}

void comparison_label_revision(Arena *arena, const Revision *revision, Comparison *comparison)
{
    label_comparison(&(Labeller){arena, revision}, comparison);
}

void diff_label_revision(Arena *arena, const Revision *revision, Input *before, Diff *diff)
{
    Labeller labeller = {arena, revision};
    label_strings(&labeller, before->problems);
    label_strings(&labeller, before->skipped);
    label_strings(&labeller, before->remarks);
    EACH (KernelEntry, entry, before->kernels)
        label(&labeller, &entry->origin);
    EACH (Comparison, comparison, diff->kernels)
        label_comparison(&labeller, comparison);
}
