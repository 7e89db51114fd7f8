// Diagnoses a draft, and gathers the edits that its findings call for.
#include "base/file.h"
#include "commands/fix/search.h"
#include "edits/propose.h"
#include "gate/ignore.h"
#include "rules/diagnose.h"

// One look at a draft, with its own text in place of the files.
typedef struct Study {
    const Search *search;
    Draft *draft;
    Sources *sources;
    Arena scratch;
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
        *launch = draft->launch;
    launch->observed = launches_are_alike(&draft->launch, &fix->launch) ? fix->observed : NULL;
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

static bool adopt_files(Search *search, const Study *study, SpliceList splices)
{
    EACH (Splice, splice, splices) {
        const FileChange *file = adopt_file(search, study, splice->path);
        if (!file)
            return false;
        splice->path = file->path;
    }
    return true;
}

// An edit's words count the lines of the draft.
static const char *restate_lines(Arena *arena, const FileChange *change, const char *words)
{
    Text text = {.arena = arena};
    for (const char *at; words && (at = strstr(words, "line "));) {
        at += strlen("line ");
        text_add_bytes(&text, words, (size_t)(at - words));
        words = at + strspn(at, "0123456789");
        if (words > at)
            text_format(&text, "%u", change_undo_line(change, (uint32_t)strtoul(at, NULL, 10)));
    }
    return text.data ? arena_format(arena, "%s%s", text.data, words) : words;
}

// Only a timing can justify a sweep, or another launch configuration.
static void take_edit(Search *search, const Study *study, Edit edit, uint32_t kernel, IndexList *fresh)
{
    if ((!search->fix->capture && (!edit.rule || edit.launch)) || !adopt_files(search, study, edit.splices) ||
        !adopt_files(search, study, edit.trial))
        return;
    const char *real = edit.place.file ? path_real(search->arena, edit.place.file) : NULL;
    const FileChange *change = change_of(study->draft->changes, real);
    if (change) {
        edit.place.line = change_undo_line(change, edit.place.line);
        edit.title = restate_lines(search->arena, change, edit.title);
        edit.assumption = restate_lines(search->arena, change, edit.assumption);
    }
    proposal_add(search, study->draft, edit, kernel, fresh);
}

// A parse takes about as long as a build, so it waits until a kind of edit will be asked.
static const Tree *study_tree(Search *search, Draft *draft, const Diagnosis *diagnosis)
{
    bool is_needed = search->fix->capture;
    EACH (const Finding, finding, diagnosis->findings)
        is_needed |= edits_may_answer(finding);
    if (is_needed)
        errands_run(search, (DraftList){&draft, 1, 1}, ERRAND_PARSE);
    return draft->tree;
}

static void propose_for_kernel(Search *search, Study *study, const KernelEntry *entry, IndexList *fresh)
{
    int kernel = search_kernel_index(search, entry->mangled_name);
    Arena scratch = {0};
    const Estimate *estimate = NULL;
    const Diagnosis *diagnosis = kernel < 0 ? NULL : study_kernel(study, entry, &scratch, &estimate);
    if (diagnosis) {
        Facts facts = facts_gather(&scratch, estimate, diagnosis);
        EditList edits = edits_propose(search->arena, &facts, diagnosis, study_tree(search, study->draft, diagnosis));
        EACH (const Edit, edit, edits)
            take_edit(search, study, *edit, (uint32_t)kernel, fresh);
        EACH (const uint32_t, edit, *fresh) {
            unsigned limits = attempt_at(search, *edit)->edit.limits;
            search->proposals.items[*edit].is_off_limit = limits && !(limits >> diagnosis->limit.kind & 1);
        }
    }
    arena_free(&scratch);
}

IndexList draft_propose(Search *search, Draft *draft)
{
    Study study = study_open(search, draft);
    IndexList fresh = {0};
    EACH (const KernelEntry, entry, draft->input->kernels)
        propose_for_kernel(search, &study, entry, &fresh);
    study_close(&study);
    arena_free(&draft->tree_arena);
    draft->tree = NULL;
    if (draft->parse_failure && !draft->edits.count)
        PUSH(search->arena, search->fix->remarks,
             arena_format(search->arena, "Only edits of flags were tried, since the source was not parsed: %s.",
                          draft->parse_failure));
    return fresh;
}
