// The edits that were kept, those left out, and the patch. That comes last in text, so the report can be piped into
// `patch`.
#include "base/path.h"
#include "base/words.h"
#include "commands/fix/fix.h"
#include "render/names.h"

static const char *outcome_words(Arena *arena, const Fix *fix)
{
    if (!fix->edits.count)
        return fix->capture ? arena_format(arena, "no edit to offer; it takes %s", name_time(arena, fix->original_us))
                            : "no edit to offer";
    if (!fix->capture)
        return arena_format(arena, "%u edit%s, not timed", fix->edits.count, plural(fix->edits.count));
    return arena_format(arena, "%.2f times faster, from %s to %s", fix->speedup.ratio,
                        name_time(arena, fix->original_us), name_time(arena, fix->patched_us));
}

static const char *measurement_words(Arena *arena, const Fix *fix)
{
    if (!fix->capture)
        return NULL;
    if (!fix->edits.count)
        return arena_format(arena, "measured on %s", fix->conditions.device_name);
    bool is_close = fix->difference.match == OUTPUTS_CLOSE;
    return arena_format(arena, "measured on %s: 99%% interval %.2f to %.2f, outputs %s", fix->conditions.device_name,
                        fix->speedup.low, fix->speedup.high,
                        is_close ? arena_format(arena, "within %.2g", fix->difference.worst_error) : "identical");
}

static const char *edit_caveat(Arena *arena, const Edit *edit)
{
    if (edit->grade == GRADE_SAFE)
        return NULL;
    static const char rounding[] = "Results may differ in their last digits.";
    if (!edit->assumption)
        return rounding;
    return edit->changes_rounding ? arena_format(arena, "%s %s", edit->assumption, rounding) : edit->assumption;
}

static const char *axes_words(Arena *arena, const uint32_t axes[3])
{
    return arena_format(arena, axes[2] > 1 ? "%u,%u,%u" : axes[1] > 1 ? "%u,%u" : "%u", axes[0], axes[1], axes[2]);
}

const char *fix_launch_words(Arena *arena, const Launch *launch)
{
    return arena_format(arena, launch->shared_bytes ? "grid %s, block %s, %u shared bytes" : "grid %s, block %s",
                        axes_words(arena, launch->grid), axes_words(arena, launch->block), launch->shared_bytes);
}

static const char *launch_change_words(Arena *arena, const Fix *fix)
{
    if (!fix->capture || launches_are_alike(&fix->launch, &fix->patched_launch))
        return NULL;
    return arena_format(arena, "%s, in place of %s", fix_launch_words(arena, &fix->patched_launch),
                        fix_launch_words(arena, &fix->launch));
}

static const char *suggestion_words(Arena *arena, const Fix *fix)
{
    const LaunchAdvice *suggestion = &fix->suggestion;
    Text text = {.arena = arena};
    if (!suggestion->edits.count)
        return NULL;
    text_format(&text,
                "with %s it is %.2f times faster than the original (%.2f to %.2f, measured), but cuwhy could not "
                "edit the launch. That was timed with:",
                fix_launch_words(arena, &suggestion->launch), suggestion->speedup.ratio, suggestion->speedup.low,
                suggestion->speedup.high);
    EACH (const Attempt, attempt, suggestion->edits) {
        const Edit *edit = &attempt->edit;
        text_format(&text, "%s %s", attempt == suggestion->edits.items ? "" : ";", edit->title);
        if (edit->launch)
            text_format(&text, " (%s)", edit->launch);
    }
    text_add(&text, ".");
    EACH (const Attempt, attempt, suggestion->edits)
        if (attempt->edit.assumption)
            text_format(&text, " It assumes: %s", attempt->edit.assumption);
    if (!bytes_equal(suggestion->patch, fix->patch) && suggestion->patch.size)
        text_add(&text, " --format json has their patch, which is right only with that launch.");
    return text.data;
}

const char *fix_flag_words(Arena *arena, const Fix *fix)
{
    Text text = {.arena = arena};
    EACH (const char *const, flag, fix->flags_removed)
        text_format(&text, "%s %s", text.size ? "" : "remove", *flag);
    if (fix->flags_added.count)
        text_add(&text, text.size ? "; add" : "add");
    EACH (const char *const, flag, fix->flags_added)
        text_format(&text, " %s", *flag);
    return text.data;
}

static uint32_t count_of(AttemptList attempts, uint32_t kernel)
{
    uint32_t count = 0;
    EACH (const Attempt, attempt, attempts)
        count += attempt->kernel == kernel;
    return count;
}

static void say_edit(Arena *arena, ItemList *items, const Attempt *attempt, const CodeView *view)
{
    const Edit *edit = &attempt->edit;
    Speedup gain = attempt->gain;
    const char *caveat = edit_caveat(arena, edit);
    Card *card = &say_card(arena, items, STYLE_GOOD, "edit", edit->title, edit->place)->card;
    card->where = edit->place.file ? name_place(arena, edit->place) : NULL;
    card->view = view;
    say(arena, &card->items, STYLE_STRONG, "for", edit->rule ? edit->rule : "a sweep");
    say(arena, &card->items, STYLE_STRONG, "gain",
        gain.high    ? arena_format(arena, "%.2fx (%.2f to %.2f, measured)", gain.ratio, gain.low, gain.high)
        : gain.ratio ? arena_format(arena, "%.2fx (roughly measured)", gain.ratio)
                     : "not timed");
    say(arena, &card->items, caveat ? STYLE_WARNING : STYLE_GOOD, grade_name(edit->grade),
        caveat ? caveat : "It assumes nothing and keeps the rounding.");
}

static void add_kernel(Document *document, const Fix *fix, uint32_t kernel)
{
    Arena *arena = document->arena;
    const KernelEntry *entry = &fix->kernels.items[kernel];
    Section *section = document_add_section(document, entry->short_name, entry->name);
    uint32_t edits = count_of(fix->edits, kernel);
    ADD_CELLS(arena, section->row, cell_count(arena, edits), cell_count(arena, count_of(fix->rejects, kernel)),
              cell_count(arena, entry->function->registers));
    section->subtitle = arena_format(arena, "%u edit%s", edits, plural(edits));
    CodeView *view = section_add_view(arena, section, fix->patch.size ? "before the patch" : NULL, entry, &fix->launch);
    view->launch.observed = fix->observed;
    view->lacks_findings = true;
    EACH (const Attempt, attempt, fix->edits)
        if (attempt->kernel == kernel)
            say_edit(arena, &section->items, attempt, view);
    EACH (const Attempt, attempt, fix->rejects) {
        const Edit *edit = &attempt->edit;
        const char *where = edit->place.file ? arena_format(arena, " (%s)", name_place(arena, edit->place)) : "";
        if (attempt->kernel == kernel)
            say(arena, &section->items, STYLE_STRONG, "left out",
                arena_format(arena, "%s%s: %s", edit->title, where, attempt->reason));
    }
    section->is_untitled = fix->kernels.count == 1;
    section->hidden = section->items.count ? 0 : IN_PRINT;
}

// The options that write this very patch.
static const char *apply_words(Arena *arena, const Fix *fix)
{
    Text text = {.arena = arena};
    StringList kinds = {0};
    text_add(&text, "--apply");
    EACH (const Attempt, attempt, fix->edits)
        if (attempt->edit.assumption && !strings_have(kinds, attempt->edit.kind)) {
            PUSH(arena, kinds, attempt->edit.kind);
            text_format(&text, " --accept %s", attempt->edit.kind);
        }
    return text.data;
}

static const char *patch_advice(Arena *arena, const Fix *fix, const Text *shown, bool is_applied)
{
    if (is_applied)
        return arena_format(arena, "applied to %u file%s", fix->changes.count, plural(fix->changes.count));
    const char *here = path_real(arena, ".");
    const char *folder =
        here && !strcmp(here, fix->root) ? "" : arena_format(arena, " in %s", word_quote(arena, fix->root));
    if (shown->size != fix->patch.size)
        return arena_format(arena,
                            "some characters are shown as escapes, so use %s, or give what --format patch "
                            "writes to `patch -p1`%s",
                            apply_words(arena, fix), folder);
    return arena_format(arena, "use %s, or give this to `patch -p1`%s", apply_words(arena, fix), folder);
}

Document *fix_describe(Arena *arena, const Fix *fix, bool is_applied)
{
    Document *document = document_new(arena, "fix", "Kernel|Edits|Left out|Registers");
    const KernelEntry *first = fix->kernels.items;
    const char *name = fix->kernels.count == 1 ? first->short_name : name_path(fix->source);
    say_headline(arena, &document->opening, fix->capture && fix->edits.count ? STYLE_GOOD : STYLE_STRONG,
                 arena_format(arena, "%s (%s)", name, arch_name(arena, first->cubin->arch)), outcome_words(arena, fix));
    say_headline(arena, &document->opening, STYLE_PLAIN, NULL, measurement_words(arena, fix));
    for (uint32_t kernel = 0; kernel < fix->kernels.count; kernel++)
        add_kernel(document, fix, kernel);
    EACH (const FileChange, change, fix->changes)
        PUSH(arena, document->texts, (Overlay){change->path, change->before});
    ItemList *items = &document->summary;
    const char *flags = fix_flag_words(arena, fix);
    say_each(arena, items, STYLE_STRONG, "remark", fix->remarks);
    say_gap(arena, items);
    say(arena, items, STYLE_STRONG, "launch", launch_change_words(arena, fix));
    say(arena, items, STYLE_STRONG, "by hand", suggestion_words(arena, fix));
    say(arena, items, STYLE_STRONG, "flags", flags ? arena_format(arena, "in your build, %s", flags) : NULL);
    Printer shown = {.text.arena = arena};
    print_patch(&shown, fix->patch);
    say_patch(arena, items, patch_advice(arena, fix, &shown.text, is_applied), text_string(&shown.text))->file =
        fix->patch;
    return document;
}
