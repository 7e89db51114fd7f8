// Turns the best draft into what the user gets: a patch, the fate of every edit, and what to mind.
#include "base/file.h"
#include "commands/fix/search.h"
#include "replay/fit.h"

enum { MOST_NAMED = 5 };

static const char *reason_for_loser(const Search *search, const Draft *best, uint32_t edit)
{
    Arena *arena = search->arena;
    Speedup gain = search->proposals.items[edit].attempt.gain;
    const Edit *rival = proposal_rival(search, best->edits, edit);
    const char *alone = gain.ratio ? arena_format(arena, "%.2f times faster", gain.ratio) : "helps";
    if (rival && !search->proposals.items[edit].restructures)
        return arena_format(arena, "%s, but \"%s\" takes its place", alone, rival->title);
    return arena_format(arena, "%s when first tried, but not in the final patch", alone);
}

// The same edit may have been made for several texts. The patch's own speaks for all, or else the last with a time.
static bool is_repeated(const Search *search, const Draft *best, uint32_t edit)
{
    const Attempt *own = attempt_at(search, edit);
    for (uint32_t i = 0; i < search->proposals.count; i++) {
        const Proposal *other = &search->proposals.items[i];
        bool is_restated = other->needs.count || search->proposals.items[edit].needs.count;
        if (i == edit || !other->was_tried || !is_restated || other->attempt.kernel != own->kernel ||
            !edits_are_namesakes(&own->edit, &other->attempt.edit))
            continue;
        bool has_time = other->attempt.gain.ratio;
        if (indices_have(best->edits, i) || (has_time == !own->gain.ratio ? has_time : i > edit))
            return true;
    }
    return false;
}

// An edit that had no turn, because one in the patch left it no room, was not tried.
static void sort_attempts(Search *search, const Draft *best)
{
    Fix *fix = search->fix;
    for (uint32_t i = 0; i < search->proposals.count; i++) {
        Attempt attempt = search->proposals.items[i].attempt;
        if (indices_have(best->edits, i)) {
            attempt.reason = NULL;
            PUSH(search->arena, fix->edits, attempt);
        } else if (search->proposals.items[i].was_tried && !is_repeated(search, best, i)) {
            attempt.reason =
                attempt.reason ? arena_string(search->arena, attempt.reason) : reason_for_loser(search, best, i);
            PUSH(search->arena, fix->rejects, attempt);
        }
    }
}

// An edit that later ones need is judged without them.
static void note_gains(Search *search, Draft *best)
{
    Fix *fix = search->fix;
    const Draft *original = original_of(search);
    fix->original_us = original->measurement.us;
    fix->conditions = search->conditions;
    if (!fix->capture || !best->edits.count)
        return;
    EACH (const uint32_t, edit, best->edits) {
        Speedup gain = judge(search, draft_without(search, best, *edit), draft_up_to(search, best, *edit)).speedup;
        if (gain.ratio)
            attempt_at(search, *edit)->gain = gain;
    }
    fix->patched_us = best->measurement.us;
    fix->speedup = judge(search, original, best).speedup;
    fix->difference = best->verdict.compared ? best->verdict.difference : best->measurement.trial.difference;
}

static StringList copy_strings(Arena *arena, StringList strings)
{
    StringList copy = {0};
    EACH (const char *, string, strings)
        PUSH(arena, copy, arena_string(arena, *string));
    return copy;
}

static Bytes patch_of(Arena *arena, FileChangeList changes, const char *root)
{
    Text patch = {.arena = arena};
    patch_write(&patch, changes, root);
    return text_bytes(&patch);
}

static void make_suggestion(Search *search, const Draft *draft)
{
    LaunchAdvice *suggestion = &search->fix->suggestion;
    const char *root = patch_choose_root(search->arena, draft->changes, search->files.items[0].path);
    *suggestion = (LaunchAdvice){.launch = draft->launch,
                                 patch_of(search->arena, draft->changes, root),
                                 judge(search, original_of(search), draft).speedup};
    EACH (const uint32_t, edit, draft->edits)
        PUSH(search->arena, suggestion->edits, (Attempt){.edit = attempt_at(search, *edit)->edit});
}

static void make_patch(Search *search, const Draft *best)
{
    Arena *arena = search->arena;
    Fix *fix = search->fix;
    EACH (const FileChange, change, best->changes) {
        PUSH(arena, fix->changes, *change);
        LAST(fix->changes).splices.items =
            arena_copy(arena, change->splices.items, change->splices.count * sizeof(Splice));
        LAST(fix->changes).splices.capacity = change->splices.count;
    }
    fix->flags_added = copy_strings(arena, best->build.flags_added);
    fix->flags_removed = copy_strings(arena, best->build.flags_removed);
    fix->root = patch_choose_root(arena, fix->changes, search->files.items[0].path);
    fix->patch = patch_of(arena, fix->changes, fix->root);
    fix->patched_launch = best->launch;
}

static const char *list_words(Arena *arena, StringList words)
{
    Text text = {.arena = arena};
    for (uint32_t i = 0; i < MIN(words.count, MOST_NAMED); i++)
        text_format(&text, "%s%s", list_separator(i, words.count), words.items[i]);
    if (words.count > MOST_NAMED)
        text_format(&text, " and %u more", words.count - MOST_NAMED);
    return text_string(&text);
}

#define REMARK(search, ...) PUSH((search)->arena, (search)->fix->remarks, arena_format((search)->arena, __VA_ARGS__))

static void remark_on_reach(Search *search, const Draft *best)
{
    Arena *arena = search->arena;
    const Fix *fix = search->fix;
    StringList kernels = {0}, headers = {0};
    EACH (const KernelEntry, before, original_of(search)->input->kernels) {
        const KernelEntry *after = fit_edited(arena, best->input, before->mangled_name);
        if (!before->is_device_function && search_kernel_index(search, before->mangled_name) < 0 &&
            (!after || kernel_code_hash(before) != kernel_code_hash(after)))
            PUSH(arena, kernels, arena_copy(arena, before->name, strcspn(before->name + 1, "(") + 1));
    }
    EACH (const FileChange, change, fix->changes)
        if (strcmp(change->path, search->files.items[0].path) != 0)
            PUSH(arena, headers, path_base(change->path));
    if (kernels.count)
        REMARK(search, "This also changes the machine code of %s, which %s.", list_words(arena, kernels),
               fix->capture ? (kernels.count > 1 ? "were not timed or checked" : "was not timed or checked")
                            : (kernels.count > 1 ? "gain no warning by it" : "gains no warning by it"));
    if (headers.count)
        REMARK(search, "Other files that include %s change too, in their host code as well. Only %s was compiled.",
               list_words(arena, headers), path_base(fix->source));
    if (fix->flags_added.count || fix->flags_removed.count)
        REMARK(search, "A flag applies to all that is built with it: every kernel, and for a macro the host code too.");
}

static void remark_on_outputs(Search *search, const Draft *best)
{
    Fix *fix = search->fix;
    bool had_junk = search->compared && search->compared->junk_bytes;
    if (fix->capture && best->edits.count && !had_junk && !original_of(search)->measurement.trial.changed_bytes)
        REMARK(search, "This launch changes no memory, so equal outputs prove little. Choose another with --index.");
    StringList strict = search->compared && best->edits.count
                            ? strict_remarks(search->arena, fix->launches, search->compared)
                            : (StringList){0};
    APPEND(search->arena, fix->remarks, strict);
    if (fix->end_to_end == END_TO_END_PROVEN)
        REMARK(search, "The patched program was built out of place and run. It made the launch that was timed, which "
                       "left the same results, and it ended with the same status.");
    if (search->repeat.match == OUTPUTS_DIFFERENT && !strict.count)
        REMARK(search,
               "Even unedited, the kernel's outputs differ from launch to launch, as with atomic sums of floats "
               "or a race, so edits were judged by that spread.");
}

static void remark_on_findings(Search *search, Draft *best)
{
    StringList rules = {0};
    draft_study(search, best);
    EACH (const Diagnosis *, diagnosis, best->diagnoses) {
        if (search_kernel_index(search, (*diagnosis)->mangled_name) < 0)
            continue;
        EACH (const Finding, finding, (*diagnosis)->findings)
            if (finding->severity == SEVERITY_WARNING && !strings_have(rules, finding->rule))
                PUSH(search->arena, rules, arena_string(search->arena, finding->rule));
    }
    if (rules.count)
        REMARK(search, "Warnings of %s remain. `cuwhy check` says how to fix them by hand.",
               list_words(search->arena, rules));
}

void search_conclude(Search *search, Draft *best, Draft *suggested)
{
    Fix *fix = search->fix;
    note_gains(search, best);
    sort_attempts(search, best);
    make_patch(search, best);
    if (suggested)
        make_suggestion(search, suggested);
    remark_on_reach(search, best);
    remark_on_outputs(search, best);
    remark_on_findings(search, best);
    if (search->ran_late)
        REMARK(search, "The search was cut short by --budget %g; more time may find more.", fix->method.budget);
}
