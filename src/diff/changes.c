#include "diff/changes.h"

#include "diff/align.h"
#include "diff/equivalence.h"
#include "rules/regression.h"

enum { WIDTHS = 6, MOST_LINES = 50 };

void changes_count_memory(Arena *arena, const Side sides[2], Comparison *comparison)
{
    static const char *const spaces[] = {[SPACE_GLOBAL] = "global",   [SPACE_SHARED] = "shared",
                                         [SPACE_LOCAL] = "local",     [SPACE_CONSTANT] = "indexed constant",
                                         [SPACE_GENERIC] = "generic", [SPACE_TEXTURE] = "texture"};
    static const char *const kinds[] = {[ACCESS_LOAD] = "load", [ACCESS_STORE] = "store", [ACCESS_ATOMIC] = "atomic"};
    uint32_t counts[COUNT_OF(spaces)][COUNT_OF(kinds)][WIDTHS][2] = {0};
    for (int side = 0; side < 2; side++)
        EACH (const Instruction, in, sides[side].kernel->code) {
            const OpcodeInfo *info = instruction_info(in);
            const Operand *constant = info->space == SPACE_CONSTANT ? instruction_find(in, OPERAND_CONSTANT) : NULL;
            if (!constant || (!register_is_fixed(constant->reg) && constant->bank != BANK_ADDRESSES))
                counts[info->space][info->traits & TRAIT_ATOMIC][__builtin_ctz(instruction_bytes(in))][side]++;
        }
    for (unsigned space = SPACE_GLOBAL; space < COUNT_OF(spaces); space++)
        for (unsigned kind = ACCESS_LOAD; kind < COUNT_OF(kinds); kind++)
            for (unsigned width = 0; width < WIDTHS; width++) {
                const uint32_t *count = counts[space][kind][width];
                if (count[0] || count[1])
                    PUSH(arena, comparison->memory,
                         (MemoryCount){arena_format(arena, "%s %s", spaces[space], kinds[kind]),
                                       1U << width,
                                       {count[0], count[1]}});
            }
}

static bool is_same_place(const Edits *edits, Place before, Place after)
{
    EACH (FilePair *, at, edits->files) {
        const FilePair *file = *at;
        if (before.file && after.file && file->texts[0] && file->records[0] &&
            !strcmp(file->records[0]->path, before.file))
            return before.line <= source_line_count(file->texts[0]) && file->lines[0][before.line].twin == after.line;
    }
    return before.line == after.line;
}

// First by rule and line; then by rule alone, since the worst line of one cause may change.
void changes_match_findings(Arena *arena, const Edits *edits, Comparison *comparison)
{
    const Diagnosis *before = comparison->diagnoses[0], *after = comparison->diagnoses[1];
    const Finding **twins = NEW_ARRAY(edits->arena, const Finding *, after->findings.count);
    bool *is_kept = NEW_ARRAY(edits->arena, bool, before->findings.count);
    for (int needs_place = 1; needs_place >= 0; needs_place--)
        for (uint32_t j = 0; j < after->findings.count; j++)
            for (uint32_t i = 0; !twins[j] && i < before->findings.count; i++) {
                const Finding *old = &before->findings.items[i], *now = &after->findings.items[j];
                if (!is_kept[i] && !strcmp(old->rule, now->rule) &&
                    (!needs_place || is_same_place(edits, old->place, now->place))) {
                    twins[j] = old;
                    is_kept[i] = true;
                }
            }
    for (uint32_t j = 0; j < after->findings.count; j++) {
        const Finding *old = twins[j], *now = &after->findings.items[j];
        if (!old || (old->severity < now->severity &&
                     !weight_is_uncovered((Weight){old->cycles, before->cycles}, (Weight){now->cycles, after->cycles})))
            PUSH(arena, comparison->gained, now);
        else if (old->severity > now->severity)
            PUSH(arena, comparison->lost, old);
    }
    for (uint32_t i = 0; i < before->findings.count; i++)
        if (!is_kept[i])
            PUSH(arena, comparison->lost, &before->findings.items[i]);
}

typedef struct Tally {
    const FilePair *file;
    uint32_t lines[2], instructions[2], changed, order;
    bool is_edited;
} Tally;

static int by_change(const void *a, const void *b)
{
    const Tally *x = *(Tally *const *)a, *y = *(Tally *const *)b;
    return x->changed != y->changed ? COMPARE(y->changed, x->changed) : COMPARE(x->order, y->order);
}

// Without the text, lines of the same number are taken to be the same.
static Tally identify_line(const Edits *edits, int side, const Location *location)
{
    const LineState *state = edits_line(edits, side, location);
    Tally tally = {.file = edits_file(edits, side, location->file), .is_edited = state && state->hunk};
    tally.lines[side] = location->line;
    tally.lines[!side] = state ? state->twin : tally.file && tally.file->records[!side] ? location->line : 0;
    return tally;
}

// A line's instructions are compared as a bag, since the compiler interleaves lines anew after any edit.
void changes_rank_lines(Arena *arena, const Side sides[2], const Edits *edits, Comparison *comparison)
{
    Arena *scratch = edits->arena;
    Map by_line = {.arena = scratch}, bag = {.arena = scratch};
    LIST(Tally *) tallies = {0};
    for (int side = 0; side < 2; side++)
        for (uint32_t i = 0; i < sides[side].kernel->code.count; i++) {
            const Instruction *in = &sides[side].kernel->code.items[i];
            const Location *location = location_in_user_code(in->location);
            Tally line = location ? identify_line(edits, side, location) : (Tally){0};
            if (!line.file || kernel_function_at(sides[side].kernel, i)->is_library)
                continue;
            const uint64_t key[] = {(uintptr_t)line.file, line.lines[0], line.lines[1], instruction_key(in)};
            MapEntry *entry = map_entry(&by_line, key, sizeof key - sizeof *key);
            if (!entry->value) {
                line.order = tallies.count;
                entry->value = arena_copy(scratch, &line, sizeof line);
                PUSH(scratch, tallies, entry->value);
            }
            Tally *tally = entry->value;
            uint32_t *unmatched = MAP_SLOT(&bag, key, sizeof key, uint32_t);
            bool matches = side && *unmatched;
            *unmatched += side ? 0U - matches : 1;
            tally->changed += matches ? UINT32_MAX : 1;
            tally->instructions[side]++;
        }
    SORT(tallies, by_change);
    for (uint32_t i = 0; i < MIN(tallies.count, MOST_LINES) && tallies.items[i]->changed; i++) {
        const Tally *tally = tallies.items[i];
        LineChange change = {.instructions = {tally->instructions[0], tally->instructions[1]},
                             .changed = tally->changed,
                             .is_edited = tally->is_edited};
        for (int side = 0; side < 2; side++)
            if (tally->lines[side])
                change.lines[side] = source_place(arena, tally->file, side, tally->lines[side]);
        PUSH(arena, comparison->lines, change);
    }
}

static void add_row(Arena *arena, Comparison *comparison, char sign, const Instruction *in)
{
    const Location *location = location_in_user_code(in->location);
    const char *text = in->text ? arena_string(arena, in->text) : instruction_mnemonic(arena, in);
    PUSH(arena, comparison->sass, (SassRow){sign, location ? location->line : 0, in->offset, text});
}

void changes_align_code(Arena *arena, Arena *scratch, const Side sides[2], Comparison *comparison)
{
    KeyList keys[2] = {0};
    for (int side = 0; side < 2; side++)
        EACH (const Instruction, in, sides[side].kernel->code)
            PUSH(scratch, keys[side], instruction_key(in));
    const uint32_t *matches = align_keys(scratch, keys[0], keys[1]);
    for (uint32_t i = 0, j = 0; i < keys[0].count || j < keys[1].count;) {
        if (i < keys[0].count && matches[i] == UNMATCHED) {
            add_row(arena, comparison, '-', &sides[0].kernel->code.items[i++]);
            continue;
        }
        bool is_shared = i < keys[0].count && matches[i] == j;
        add_row(arena, comparison, is_shared ? ' ' : '+', &sides[1].kernel->code.items[j++]);
        i += is_shared;
    }
}
