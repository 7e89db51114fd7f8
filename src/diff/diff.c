#include "diff/diff.h"

#include "base/parallel.h"
#include "diff/changes.h"
#include "diff/equivalence.h"
#include "diff/lost_work.h"
#include "diff/pairing.h"
#include "rules/diagnose.h"

static uint64_t data_hash(const Cubin *cubin)
{
    Arena scratch = {0};
    Fingerprinter fingerprinter = fingerprinter_new(&scratch, cubin);
    uint64_t hash = fingerprint_shared_data(&fingerprinter);
    arena_free(&scratch);
    return hash;
}

// Which of the cubin's data a kernel uses shows only when it is decoded, so the short cut needs all of it to be equal.
static bool hashes_agree(const KernelEntry *const entries[2], bool has_same_data)
{
    Arena scratch = {0};
    uint64_t hashes[2] = {0};
    for (int side = 0; side < 2 && has_same_data; side++) {
        Fingerprinter fingerprinter = fingerprinter_new(&scratch, entries[side]->cubin);
        hashes[side] = fingerprint_symbol(&fingerprinter, entries[side]->function->symbol);
    }
    arena_free(&scratch);
    return has_same_data && hashes[0] == hashes[1] && entries[0]->cubin->arch.sm == entries[1]->cubin->arch.sm;
}

bool diff_is_identical(const KernelEntry *before, const KernelEntry *after)
{
    return hashes_agree((const KernelEntry *[]){before, after}, data_hash(before->cubin) == data_hash(after->cubin));
}

static void remark_on_blindness(Arena *arena, const Edits *edits, Comparison *comparison)
{
    const char *cause = !comparison->diagnoses[0]->has_lines || !comparison->diagnoses[1]->has_lines
                            ? "A build has no line information"
                        : edits->is_edited_in_place ? "The source was edited in place between the builds"
                                                    : "The source of a build is not at hand";
    const char *told =
        comparison->verdict == VERDICT_CHANGED
            ? "No input is left wholly unread, but the machine code alone cannot show that no work was dropped"
            : "The machine code shows work whose inputs are no longer read or whose outputs are gone, but not whether "
              "you removed it or the compiler did";
    PUSH(arena, comparison->remarks,
         arena_format(arena,
                      "%s, so your edit cannot be told from its effects. %s. Compare two source files, or use --git.",
                      cause, told));
}

static void judge_work(Arena *arena, const Side sides[2], const Edits *edits, Comparison *comparison)
{
    for (int rich = 0; rich < 2; rich++) {
        LostWork work;
        if (lost_work_find(arena, sides, rich, edits, &work) &&
            (comparison->verdict == VERDICT_CHANGED || work.share > comparison->work.share)) {
            comparison->verdict = rich ? VERDICT_WORK_ADDED : VERDICT_WORK_REMOVED;
            comparison->work = work;
        }
    }
    if (!edits_are_known(edits))
        remark_on_blindness(arena, edits, comparison);
}

static void compare_sides(Arena *arena, Arena *scratch, const Side sides[2], const DiffOptions *options,
                          Sources *sources, Comparison *comparison)
{
    comparison->verdict = equivalence_of(arena, scratch, sides, &comparison->reasons);
    if (comparison->verdict == VERDICT_IDENTICAL)
        return;
    for (int side = 0; side < 2; side++)
        comparison->diagnoses[side] = diagnose_analysis(arena, scratch, sides[side].analysis, sources);
    const Edits *edits = edits_find(scratch, sides, sources);
    changes_count_memory(arena, sides, comparison);
    changes_match_findings(arena, edits, comparison);
    if (comparison->verdict == VERDICT_CHANGED) {
        if (!sides[0].kernel->undecoded && !sides[1].kernel->undecoded)
            judge_work(arena, sides, edits, comparison);
        changes_rank_lines(arena, sides, edits, comparison);
    }
    if (options->wants_sass)
        changes_align_code(arena, scratch, sides, comparison);
}

static void decode_and_compare(Arena *arena, Arena *scratch, const DiffOptions *options, Sources *sources,
                               Comparison *comparison)
{
    Side sides[2] = {0};
    Fingerprinter fingerprinters[2];
    for (int side = !comparison->entries[0]; side < 2; side++) {
        Error error;
        const Kernel *kernel = kernel_read(scratch, comparison->entries[side],
                                           options->wants_sass ? READ_WITH_TEXT : READ_QUICKLY, &error);
        if (!kernel) {
            comparison->failure = arena_string(arena, error.message);
            return;
        }
        fingerprinters[side] = fingerprinter_new(scratch, kernel->cubin);
        sides[side] = (Side){kernel, analyse(scratch, kernel, &options->launches[side]), &fingerprinters[side]};
    }
    if (sides[0].kernel) {
        compare_sides(arena, scratch, sides, options, sources, comparison);
        return;
    }
    comparison->diagnoses[1] = diagnose_analysis(arena, scratch, sides[1].analysis, sources);
    EACH (const Finding, finding, comparison->diagnoses[1]->findings)
        PUSH(arena, comparison->gained, finding);
}

// The verdict that needs no decoding: CHANGED stands for "not known to be the same".
static Comparison compare_hashes(Pair pair, bool has_same_data)
{
    Comparison comparison = {.entries = {pair.entries[0], pair.entries[1]},
                             .verdict = !pair.entries[1]   ? VERDICT_REMOVED
                                        : !pair.entries[0] ? VERDICT_ADDED
                                                           : VERDICT_CHANGED};
    if (comparison.verdict == VERDICT_CHANGED && hashes_agree(pair.entries, has_same_data))
        comparison.verdict = VERDICT_IDENTICAL;
    return comparison;
}

static bool needs_decoding(const Comparison *comparison)
{
    return comparison->verdict == VERDICT_CHANGED || comparison->verdict == VERDICT_ADDED;
}

static void compare_code(Arena *arena, const DiffOptions *options, Sources *sources, Comparison *comparison)
{
    Arena scratch = {0};
    if (needs_decoding(comparison))
        decode_and_compare(arena, &scratch, options, sources, comparison);
    arena_free(&scratch);
}

Comparison diff_kernels(Arena *arena, const KernelEntry *before, const KernelEntry *after, const DiffOptions *options,
                        Sources *sources)
{
    Comparison comparison =
        compare_hashes((Pair){{before, after}}, data_hash(before->cubin) == data_hash(after->cubin));
    compare_code(arena, options, sources, &comparison);
    return comparison;
}

typedef struct Work {
    Diff diff;            // first, so that diff_free can find the rest
    Arena arena, *arenas; // the latter one a worker
    unsigned jobs;
    const DiffOptions *options;
    Sources *sources;
    Map data_hashes; // by cubin
} Work;

static uint64_t known_data_hash(const Work *work, const KernelEntry *entry)
{
    return entry ? *(const uint64_t *)map_get(&work->data_hashes, &entry->cubin, sizeof(void *)) : 0;
}

static void compare_pair(void *context, uint32_t index, unsigned worker)
{
    Work *work = context;
    compare_code(&work->arenas[worker], work->options, work->sources, &work->diff.kernels.items[index]);
}

static void hash_data(Work *work, const Input *input)
{
    EACH (const KernelEntry, kernel, input->kernels) {
        MapEntry *entry = map_entry(&work->data_hashes, &kernel->cubin, sizeof(void *));
        if (!entry->value)
            entry->value = arena_copy(&work->arena, &(uint64_t){data_hash(kernel->cubin)}, sizeof(uint64_t));
    }
}

Diff *diff_inputs(const Input *before, const Input *after, const DiffOptions *options)
{
    Arena arena = {0};
    Work *work = NEW(&arena, Work);
    *work = (Work){.arena = arena,
                   .jobs = MAX(options->jobs, 1),
                   .options = options,
                   .sources = sources_new(),
                   .data_hashes = {.arena = &work->arena}};
    work->arenas = NEW_ARRAY(&work->arena, Arena, work->jobs);
    hash_data(work, before);
    hash_data(work, after);
    PairList pairs = pair_kernels(&work->arena, before, after);
    EACH (const Pair, pair, pairs) {
        bool has_same_data = known_data_hash(work, pair->entries[0]) == known_data_hash(work, pair->entries[1]);
        PUSH(&work->arena, work->diff.kernels, compare_hashes(*pair, has_same_data));
        for (int side = 0; side < 2; side++)
            if (pair->entries[side] && needs_decoding(&LAST(work->diff.kernels)))
                kernel_expect(pair->entries[side]);
    }
    parallel_for(pairs.count, work->jobs, compare_pair, work);
    sources_free(work->sources);
    return &work->diff;
}

void diff_free(Diff *diff)
{
    Work *work = (Work *)diff;
    if (!work)
        return;
    for (unsigned worker = 0; worker < work->jobs; worker++)
        arena_free(&work->arenas[worker]);
    Arena arena = work->arena;
    arena_free(&arena);
}
