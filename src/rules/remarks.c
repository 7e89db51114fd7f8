#include "analysis/dynamic_shared.h"
#include "rules/check.h"

static void remark_on_source(Check *check, const FileRecord *file)
{
    SourceState state = SOURCE_FRESH;
    sources_open(check->sources, file, &state);
    const char *remark =
        state == SOURCE_EDITED    ? "was edited after this build, so its text is not used; line numbers are as built"
        : state == SOURCE_MISSING ? "is not at hand, so its lines are not shown and its names are not used"
        : state == SOURCE_FOREIGN
            ? "is not read, as it is no source file of this project; if it is one, give its folder with -I"
        : state == SOURCE_TOUCHED
            ? "has another date than when it was built, but the same size, and is taken to be unchanged"
            : NULL;
    if (remark)
        PUSH(check->arena, check->diagnosis->remarks, SAY("%s %s.", file->path, remark));
}

void remark_on_sources(Check *check)
{
    Map seen = {.arena = check->scratch};
    const FileRecord *previous = NULL;
    EACH (const Instruction, in, check->kernel->code) {
        const Location *location = location_in_user_code(in->location);
        check->diagnosis->has_lines |= location != NULL;
        if (!location || location->file == previous || location->file->is_toolkit)
            continue;
        previous = location->file;
        if (map_add(&seen, &location->file, sizeof(void *)))
            remark_on_source(check, location->file);
    }
}

bool has_unknown_shared_memory(const Check *check)
{
    uint32_t reserved = check->estimate->arch->sm >= 90 ? check->estimate->arch->shared_reserved : 0;
    return !check->analysis->launch->has_shared_bytes && uses_dynamic_shared_memory(check->analysis, reserved);
}

void remark_on_launch(Check *check)
{
    const Analysis *analysis = check->analysis;
    StringList *remarks = &check->diagnosis->remarks;
    if (check->kernel->is_device_function)
        return;
    unsigned sm = check->kernel->cubin->arch.sm;
    if (check->estimate->arch->sm != sm && sm <= NEWEST_SM) // a newer one has a gap that says so
        PUSH(check->arena, *remarks,
             SAY("cuwhy does not know the limits of sm_%u, so occupancy is worked out with those of sm_%u.", sm,
                 check->estimate->arch->sm));
    if (!analysis->config.is_exact)
        PUSH(check->arena, *remarks,
             "Without --block, a warp is assumed to lie along x, and a block to have the threads of its launch bounds, "
             "or else 256.");
    if (has_unknown_shared_memory(check))
        PUSH(check->arena, *remarks,
             "Dynamic shared memory is used, and assumed to be small; give its size with --shared.");
    if (!check->estimate->occupancy.blocks)
        PUSH(check->arena, *remarks,
             SAY("A block of %u threads cannot be launched: it needs more %s than an SM has.", analysis->config.threads,
                 limiter_name(check->estimate->occupancy.limiter)));
}

// TRAFFIC_KINDS for an access whose address no rule judges.
static Traffic traffic_of(const Access *access)
{
    if (access->block->is_rare || access->space == SPACE_LOCAL)
        return TRAFFIC_KINDS;
    return access->kind == ACCESS_ATOMIC     ? TRAFFIC_ATOMIC
           : access->space == SPACE_SHARED   ? TRAFFIC_SHARED
           : access->space == SPACE_CONSTANT ? TRAFFIC_CONSTANT
                                             : TRAFFIC_GLOBAL;
}

// For atomics and constants, to know that each thread's data picks the address is to know enough.
static bool is_followed(const Access *access, Traffic traffic)
{
    return access->spread < SPREAD_UNKNOWN ||
           (access->spread == SPREAD_DATA && (traffic == TRAFFIC_ATOMIC || traffic == TRAFFIC_CONSTANT));
}

void remark_on_addresses(Check *check)
{
    Diagnosis *diagnosis = check->diagnosis;
    Map seen = {.arena = check->scratch};
    EACH (Access *, access, check->analysis->accesses->all) {
        Traffic traffic = traffic_of(*access);
        if (!diagnosis->ran_rules || traffic == TRAFFIC_KINDS)
            continue;
        diagnosis->accesses++;
        if (is_followed(*access, traffic) || count_at(check, (*access)->index)->followed > 0)
            continue;
        diagnosis->unfollowed_accesses++;
        const Location *location = location_at(check, (*access)->index);
        const uint64_t key[] = {line_key(location), traffic};
        if (location && !map_add(&seen, key, sizeof key))
            continue;
        diagnosis->unfollowed[traffic]++;
        if (location)
            PUSH(check->arena, diagnosis->blind_spots,
                 (BlindSpot){traffic, place_of(check, location), line_of(check, location)});
    }
}
