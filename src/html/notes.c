#include "html/notes.h"

#include "report/check_words.h"
#include "report/json.h"

// The picture that explains a rule's findings, or NULL.
static const char *drawing_for(const char *rule)
{
    static const struct {
        const char *rule, *drawing;
    } drawings[] = {
        {"atomic-contention", "lanes"},  {"bank-conflict", "lanes"}, {"divergent-constant", "lanes"},
        {"narrow-access", "lanes"},      {"split-load", "lanes"},    {"split-store", "lanes"},
        {"uncoalesced", "lanes"},        {"uniform-load", "lanes"},  {"low-occupancy", "occupancy"},
        {"register-spill", "occupancy"},
    };
    for (size_t i = 0; i < COUNT_OF(drawings); i++)
        if (!strcmp(drawings[i].rule, rule))
            return drawings[i].drawing;
    return NULL;
}

json_t *notes_add(json_t *notes, Style style, const char *label, const char *message, Place place)
{
    json_t *note = json_pack("{so so so s[]}", "tone", html_tone(style), "label", html_text(label), "message",
                             html_text(message), "blocks");
    json_array_append_new(notes, html_with_place(note, place));
    return note;
}

json_t *note_blocks(json_t *note)
{
    return json_object_get(note, "blocks");
}

json_t *notes_add_finding(json_t *notes, const char *prefix, const Finding *finding, const KernelEntry *entry)
{
    Arena scratch = {0};
    const char *label = arena_format(&scratch, "%s%s[%s]", prefix, severity_name(finding->severity), finding->rule);
    json_t *note = notes_add(notes, severity_style(finding->severity), label, finding->message, finding->place);
    if (!finding->place.file)
        blocks_say(note_blocks(note), STYLE_STRONG, "where", words_place(&scratch, finding));
    blocks_say(note_blocks(note), STYLE_STRONG, "code", finding->evidence);
    blocks_say_details(note_blocks(note), words_details(&scratch, finding));
    json_object_set_new(note, "worstOffset", json_integer(finding->worst_offset));
    json_object_set_new(note, "share",
                        json_real(finding->is_nominal ? 0 : finding->share * (1 - finding->behind_share)));
    json_t *offsets = json_numbers(finding->offsets.items, finding->offsets.count);
    bool is_own = !finding->function || !strcmp(finding->function, entry->mangled_name);
    json_object_update_new(note, json_pack("{ss ss? so so so}", "rule", finding->rule, "drawing",
                                           drawing_for(finding->rule), "source", html_text(finding->source), "section",
                                           html_text(is_own ? "" : finding->function), "offsets", offsets));
    arena_free(&scratch);
    return note;
}
