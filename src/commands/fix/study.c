// Diagnoses a draft, and gathers the edits that its findings call for.
#include "base/file.h"
#include "commands/fix/search.h"
#include "edits/propose.h"
#include "gate/ignore.h"
#include "rules/diagnose.h"
#include "tree/tree.h"

// One look at a draft, with its own text in place of the files.
typedef struct Study {
    const Search *search;
    Draft *draft;
    Sources *sources;
    Arena scratch;
    const Tree *tree;
    bool is_parsed;
} Study;

static const FileChange *change_of(FileChangeList changes, const char *path)
{
    EACH (const FileChange, change, changes)
        if (path && !strcmp(change->path, path))
            return change;
    return NULL;
}

static Study study_open(const Search *search, Draft *draft)
{
    Study study = {search, draft, .sources = sources_new()};
    EACH (const FileChange, file, search->files) {
        const FileChange *change = change_of(draft->changes, file->path);
        sources_substitute(study.sources, file->path, change_text(&study.scratch, change ? change : file));
    }
    return study;
}

static void study_close(Study *study)
{
    sources_free(study->sources);
    arena_free(&study->scratch);
}

// Findings that a comment tells cuwhy to ignore are left out. `estimate` lives in `scratch`.
static Diagnosis *study_kernel(Study *study, const KernelEntry *entry, Arena *scratch, const Estimate **estimate)
{
    const Fix *fix = study->search->fix;
    Draft *draft = study->draft;
    Error error;
    const Kernel *kernel = kernel_load(scratch, entry, &error);
    if (!kernel) {
        draft->failure = arena_string(&draft->arena, error.message);
        return NULL;
    }
    Launch *launch = NEW(scratch, Launch);
    if (search_kernel_index(study->search, entry->mangled_name) >= 0)
        *launch = fix->launch;
    launch->observed = fix->observed;
    *estimate = estimate_kernel(scratch, kernel, launch);
    Diagnosis *diagnosis = diagnose_estimate(&draft->arena, scratch, *estimate, study->sources);
    Screening *screening = screening_new(scratch, entry, kernel, diagnosis);
    ignores_apply(scratch, (ScreeningList){&screening, 1, 1}, study->sources, true);
    return diagnosis;
}

void draft_study(const Search *search, Draft *draft)
{
    if (draft->diagnoses.count || draft->failure || !draft->input)
        return;
    Study study = study_open(search, draft);
    EACH (const KernelEntry, entry, draft->input->kernels) {
        if (search->fix->capture && entry != draft->entry)
            continue;
        Arena scratch = {0};
        const Estimate *unused = NULL;
        const Diagnosis *diagnosis = study_kernel(&study, entry, &scratch, &unused);
        if (diagnosis)
            PUSH(&draft->arena, draft->diagnoses, diagnosis);
        arena_free(&scratch);
    }
    study_close(&study);
}

// From here on the file is read as it is now, whatever happens to it on disk.
static const FileChange *adopt_file(Search *search, const Study *study, const char *path)
{
    const char *real = path_real(search->arena, path);
    if (!real || change_of(search->files, real))
        return change_of(search->files, real);
    const SourceFile *file = sources_open(study->sources, &(FileRecord){.path = path}, NULL);
    if (!file)
        return NULL;
    Bytes text = source_bytes(file);
    PUSH(search->arena, search->files,
         (FileChange){.path = real, .before = {arena_copy(search->arena, text.data, text.size), text.size}});
    return &LAST(search->files);
}

static bool restate_splices(Search *search, const Study *study, SpliceList splices)
{
    FileChangeList changes = study->draft->changes;
    EACH (Splice, splice, splices) {
        const FileChange *file = adopt_file(search, study, splice->path);
        const FileChange *change = file ? change_of(changes, file->path) : NULL;
        if (!file || !change_undo_splice(change ? change : file, splice))
            return false;
        splice->path = file->path;
    }
    return true;
}

// Turns an edit of the draft into one of the user's text. False if it would edit an edit.
static bool restate(Search *search, const Study *study, Edit *edit)
{
    FileChangeList changes = study->draft->changes;
    if (!restate_splices(search, study, edit->splices) || !restate_splices(search, study, edit->trial))
        return false;
    const FileChange *change = edit->place.file ? change_of(changes, path_real(search->arena, edit->place.file)) : NULL;
    if (change)
        edit->place.line = change_undo_line(change, edit->place.line);
    return true;
}

// A parse takes about as long as a build, so it waits until a kind of edit will be asked.
static const Tree *study_tree(Search *search, Study *study, const Diagnosis *diagnosis)
{
    bool is_needed = search->fix->capture;
    EACH (const Finding, finding, diagnosis->findings)
        is_needed |= edits_may_answer(finding);
    if (study->is_parsed || !is_needed)
        return study->tree;
    Error error;
    BuildOptions options = study->draft->build;
    options.deadline = 0;
    study->is_parsed = true;
    study->tree = tree_parse(&study->scratch, search->fix->source, &options, &error);
    if (!study->tree && !study->draft->edits.count)
        PUSH(search->arena, search->fix->remarks,
             arena_format(search->arena, "Only edits of flags were tried, since the source was not parsed: %s.",
                          error.message));
    return study->tree;
}

static EditList propose_for_kernel(Search *search, Study *study, const KernelEntry *entry)
{
    Arena scratch = {0};
    const Estimate *estimate = NULL;
    const Diagnosis *diagnosis = study_kernel(study, entry, &scratch, &estimate);
    EditList edits = {0};
    if (diagnosis) {
        Facts facts = facts_gather(&scratch, estimate, diagnosis);
        edits = edits_propose(search->arena, &facts, diagnosis, study_tree(search, study, diagnosis));
    }
    arena_free(&scratch);
    return edits;
}

IndexList draft_propose(Search *search, Draft *draft)
{
    const Fix *fix = search->fix;
    Study study = study_open(search, draft);
    IndexList fresh = {0};
    EACH (const KernelEntry, entry, draft->input->kernels) {
        int kernel = search_kernel_index(search, entry->mangled_name);
        EditList edits = kernel < 0 ? (EditList){0} : propose_for_kernel(search, &study, entry);
        EACH (Edit, edit, edits)
            if ((edit->rule || fix->capture) && restate(search, &study, edit))
                proposal_add(search, draft, edit, (uint32_t)kernel, &fresh);
    }
    study_close(&study);
    return fresh;
}
