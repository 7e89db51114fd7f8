// Builds the source with a set of edits. The user's files stay as they are.
#include "base/clock.h"
#include "base/file.h"
#include "base/parallel.h"
#include "commands/fix/search.h"
#include "diff/fingerprint.h"
#include "replay/fit.h"
#include "tree/tree.h"

uint64_t kernel_code_hash(const KernelEntry *entry)
{
    Arena scratch = {0};
    Fingerprinter fingerprinter = fingerprinter_new(&scratch, entry->cubin);
    uint64_t hash = fingerprint_symbol(&fingerprinter, entry->function->symbol);
    arena_free(&scratch);
    return hash;
}

static bool appends_argument(const Search *search, const Draft *draft)
{
    EACH (const uint32_t, edit, draft->edits) {
        const char *rule = attempt_at(search, *edit)->edit.launch;
        if (rule && strstr(rule, "append ="))
            return true;
    }
    return false;
}

static bool find_kernels(const Search *search, Draft *draft, Error *error)
{
    const Fix *fix = search->fix;
    Fingerprinter fingerprinter = fingerprinter_new(&draft->arena, draft->input->kernels.items[0].cubin);
    draft->code_hash = fingerprint_shared_data(&fingerprinter);
    EACH (const KernelEntry, wanted, fix->kernels) {
        draft->entry = fit_edited(&draft->arena, draft->input, wanted->mangled_name);
        if (!draft->entry && wanted->is_device_function) // it may have been inlined
            continue;
        if (!draft->entry)
            return fail(error, "changes the name or the parameters of %s", wanted->bare_name);
        uint64_t own[] = {kernel_code_hash(draft->entry), draft->entry->function->shared_bytes};
        draft->code_hash = hash_bytes(own, sizeof own, draft->code_hash);
    }
    if (!fix->capture || !draft->entry)
        return true;
    kernel_expect(draft->entry);
    CubinFunction function = *draft->entry->function;
    function.parameters.count -= appends_argument(search, draft) && function.parameters.count;
    const char *misfit = fit_parameters(&draft->arena, &function, fix->capture);
    return !misfit || fail(error, "changes how the arguments are passed, so it cannot be timed: %s", misfit);
}

static bool take_cubin(const Search *search, Draft *draft, Bytes cubin, Error *error)
{
    const Fix *fix = search->fix;
    draft->is_borrowed = false;
    draft->input = input_open_cubin(cubin, fix->source, fix->options, error);
    if (!draft->input || !find_kernels(search, draft, error))
        return false;
    draft_settle_launch(search, draft);
    return true;
}

bool draft_open_original(Search *search)
{
    const Fix *fix = search->fix;
    const char *real = path_real(search->arena, fix->source);
    if (!real)
        return fail(search->error, "%s: it is no longer there; put it back, and run the command again", fix->source);
    PUSH(search->arena, search->files, (FileChange){.path = real, .before = fix->text});
    return take_cubin(search, draft_of(search, (IndexList){0}), fix->kernels.items[0].cubin->bytes, search->error);
}

// The compiler's first error, without its place, which is one in the edited text.
static const char *first_complaint(Arena *arena, const char *message)
{
    const char *said = strchr(message, '\n'), *start = said ? strstr(said, "error") : NULL;
    const char *colon = start ? start + strcspn(start, ":\n") : NULL;
    start = colon && *colon == ':' ? colon + 1 : said ? said + 1 : message;
    start += strspn(start, " ");
    return arena_copy(arena, start, MIN(strcspn(start, "\n"), 200));
}

// What came of running the compiler. With neither, the deadline came first.
typedef struct Compilation {
    Bytes output;
    const char *failure;
} Compilation;

static Compilation compile_draft(Arena *arena, const Fix *fix, const Draft *draft, double deadline)
{
    BuildOptions options = draft->build;
    options.deadline = deadline;
    Build build;
    Error error;
    if (compile_source(arena, fix->source, &options, &build, &error))
        return (Compilation){build.cubin, NULL};
    if (deadline && clock_now() >= deadline)
        return (Compilation){0};
    return (Compilation){.failure = arena_format(arena, "does not compile: %s", first_complaint(arena, error.message))};
}

static void take_build(const Search *search, Draft *draft, Compilation built)
{
    Error error;
    if (built.output.data && !take_cubin(search, draft, built.output, &error))
        built.failure = error.message;
    if (built.failure)
        draft->failure = arena_string(&draft->arena, built.failure);
}

typedef struct DraftBatch {
    const Search *search;
    DraftList drafts;
    double last_start, deadline;
    double *seconds; // by draft
} DraftBatch;

static void build_one(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    const DraftBatch *batch = context;
    Draft *draft = batch->drafts.items[index];
    double start = clock_now();
    if (start >= batch->last_start)
        return;
    Arena scratch = {0};
    take_build(batch->search, draft, compile_draft(&scratch, batch->search->fix, draft, batch->deadline));
    batch->seconds[index] = clock_now() - start;
    if (!batch->search->fix->capture)
        draft_study(batch->search, draft);
    arena_free(&scratch);
}

static void borrow_build(const Search *search, Draft *draft, const Draft *lender)
{
    draft->is_borrowed = true;
    draft->input = lender->input;
    draft->entry = lender->entry;
    draft->code_hash = lender->code_hash;
    if (lender->input && lender->entry)
        draft_settle_launch(search, draft);
    else
        draft->failure = lender->failure;
}

void drafts_build(Search *search, DraftList drafts, double last_start, double deadline)
{
    DraftBatch batch = {search, .last_start = last_start, deadline, NEW_ARRAY(search->arena, double, drafts.count)};
    EACH (Draft *, draft, drafts) {
        Draft *built = (*draft)->input || (*draft)->failure ? NULL : draft_for_device(search, *draft);
        if (built && !built->input && !built->failure)
            draft_list_add(search->arena, &batch.drafts, built);
    }
    if (batch.drafts.count)
        progress_tell(search->fix->progress, "building %u variant%s", batch.drafts.count, plural(batch.drafts.count));
    parallel_for(batch.drafts.count, search->fix->options->jobs, build_one, &batch);
    if (batch.drafts.count && batch.seconds[0])
        search->seconds.build = batch.seconds[0];
    EACH (Draft *, draft, drafts) {
        if (!(*draft)->input && !(*draft)->failure)
            borrow_build(search, *draft, draft_for_device(search, *draft));
        (*draft)->is_late = !(*draft)->input && !(*draft)->failure;
        search->ran_late |= (*draft)->is_late;
    }
}

void draft_free(Draft *draft)
{
    if (!draft->is_borrowed)
        input_close(draft->input);
    arena_free(&draft->tree_arena);
    arena_free(&draft->program_arena);
    arena_free(&draft->arena);
}

// Errands run on a thread of their own. They read only a draft's options, which never change.

typedef struct Errand {
    Draft *draft;
    unsigned kind;
    Arena arena;
    Compilation result;
    const Tree *tree;
} Errand;

struct Errands {
    const Search *search;
    const Draft *original;
    double deadline;
    LIST(Errand) all;
    pthread_t thread;
    bool has_thread;
};

static const char *check_whole(Arena *arena, const Errands *errands, const Draft *draft)
{
    const char *source = errands->search->fix->source;
    Error error, ignored;
    if (compile_whole(source, &draft->build, &error) || !compile_whole(source, &errands->original->build, &ignored))
        return NULL;
    return arena_format(arena, "the host code no longer compiles: %s", first_complaint(arena, error.message));
}

static Compilation link_program(Arena *arena, const char *source, const BuildOptions *options)
{
    Compilation result = {0};
    Error error;
    if (!compile_program(arena, source, options, &result.output, &error))
        result.failure = strstr(error.message, "undefined reference") ? "it needs other files or libraries"
                                                                      : first_complaint(arena, error.message);
    return result;
}

static void run_errand(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    const Errands *errands = context;
    const Fix *fix = errands->search->fix;
    Errand *errand = &errands->all.items[index];
    Arena *arena = &errand->arena;
    BuildOptions options = errand->draft->build;
    Error error;
    switch (errand->kind) {
    case ERRAND_BUILD: errand->result = compile_draft(arena, fix, errand->draft, errands->deadline); break;
    case ERRAND_WHOLE: errand->result.failure = check_whole(arena, errands, errand->draft); break;
    case ERRAND_LINK: errand->result = link_program(arena, fix->source, &options); break;
    default:
        options.deadline = errands->deadline;
        errand->tree = tree_parse(arena, fix->source, &options, &error);
        errand->result.failure = errand->tree ? NULL : arena_string(arena, error.message);
    }
}

static void *run_errands(void *context)
{
    const Errands *errands = context;
    parallel_for(errands->all.count, errands->search->fix->options->jobs, run_errand, context);
    return NULL;
}

static unsigned errands_left(const Draft *draft)
{
    bool is_edited = draft->changes.count + draft->build.flags_added.count;
    return (!draft->input || draft->is_borrowed ? ERRAND_BUILD : 0) |
           (!draft->tree && !draft->parse_failure && !draft->is_expanded ? ERRAND_PARSE : 0) |
           (!draft->is_checked_whole && is_edited ? ERRAND_WHOLE : 0) |
           (!draft->program.data && !draft->link_failure ? ERRAND_LINK : 0);
}

Errands *errands_start(Search *search, DraftList drafts, unsigned kinds, double deadline)
{
    Errands *errands = NEW(search->arena, Errands);
    *errands = (Errands){search, original_of(search), .deadline = deadline};
    EACH (Draft *, draft, drafts)
        for (unsigned kind = ERRAND_LINK; kind && !(*draft)->failure; kind /= 2)
            if (kind & kinds & errands_left(*draft))
                PUSH(search->arena, errands->all, (Errand){*draft, .kind = kind});
#ifndef __SANITIZE_ADDRESS__ // callers fork meanwhile, and unlike glibc's, its allocator may stay locked in the child
    errands->has_thread = errands->all.count && thread_start_deaf(&errands->thread, run_errands, errands, &(Error){0});
#endif
    return errands;
}

static void take_errand(const Search *search, Errand *errand)
{
    Draft *draft = errand->draft;
    const char *failure = errand->result.failure;
    if (errand->kind == ERRAND_PARSE) {
        draft->tree_arena = errand->arena;
        draft->tree = errand->tree;
        draft->parse_failure = failure ? arena_string(&draft->arena, failure) : NULL;
    } else if (errand->kind == ERRAND_LINK) {
        draft->program_arena = errand->arena;
        draft->program = errand->result.output;
        draft->link_failure = failure;
        draft->is_checked_whole |= !failure;
    } else {
        draft->is_checked_whole |= errand->kind == ERRAND_WHOLE;
        take_build(search, draft, errand->result);
        arena_free(&errand->arena);
    }
}

void errands_finish(Errands *errands)
{
    if (errands->has_thread)
        pthread_join(errands->thread, NULL);
    else
        run_errands(errands);
    EACH (Errand, errand, errands->all)
        take_errand(errands->search, errand);
}
