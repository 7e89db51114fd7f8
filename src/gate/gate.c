#include "gate/gate.h"

#include <inttypes.h>

#include "base/map.h"
#include "source/token.h"

static void add_line(Arena *arena, LocationList *lines, Map *seen, const Location *location)
{
    uint64_t key[] = {(uintptr_t)location->file, location->line};
    if (map_add(seen, key, sizeof key))
        PUSH(arena, *lines, (Location){.file = location->file, .line = location->line});
}

Screening *screening_new(Arena *arena, const KernelEntry *entry, const Kernel *kernel, Diagnosis *diagnosis)
{
    Screening *screening = NEW(arena, Screening);
    *screening = (Screening){.entry = entry, .diagnosis = diagnosis};
    Arena scratch = {0};
    Map seen = {.arena = &scratch};
    const Location *previous = NULL;
    EACH (const Instruction, in, kernel->code) {
        if (in->location == previous)
            continue;
        previous = in->location;
        for (const Location *frame = location_user_frame(in->location); frame;
             frame = location_user_frame(frame->caller))
            add_line(arena, &screening->lines, &seen, frame);
    }
    arena_free(&scratch);
    return screening;
}

GateTotals gate_totals(const Gate *gate)
{
    GateTotals totals = {0};
    EACH (Screening *, kernel, gate->kernels) {
        EACH (const Finding, finding, (*kernel)->diagnosis->findings) {
            totals.warnings += finding->severity == SEVERITY_WARNING;
            totals.notes += finding->severity == SEVERITY_NOTE;
        }
        totals.regressions += (*kernel)->regressions.count;
        totals.suppressed += (*kernel)->suppressed;
        totals.known += (*kernel)->known;
        totals.hidden += (*kernel)->hidden;
    }
    return totals;
}

const char *fingerprint_line(Arena *arena, const char *line)
{
    if (!line)
        return "";
    Arena scratch = {0};
    Tokens tokens;
    tokens_read(&tokens, &scratch, string_bytes(line), 1);
    const char *fingerprint = arena_format(arena, "%016" PRIx64, tokens.line_hashes[1]);
    arena_free(&scratch);
    return fingerprint;
}
