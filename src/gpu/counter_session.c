#include "gpu/counter_session.h"

#include <dlfcn.h>

#include "base/file.h"
#include "gpu/driver.h"

static const char *refusal_of(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "are denied to this user; an administrator can allow them with the driver's option "
               "NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "are denied on this virtual GPU; its host's administrator can allow profiling";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED: return "are not available on this virtual GPU";
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED: return "are not available under confidential computing";
    case CUPTI_ERROR_HARDWARE_BUSY: return "are held by another profiler, such as DCGM or Nsight";
    default: return NULL;
    }
}

bool session_check(const CounterSession *session, const char *call, CUptiResult result)
{
    if (!result)
        return true;
    if (refusal_of(result))
        return fail(session->error, "hardware counters %s", refusal_of(result));
    return cupti_check(result, arena_format(session->arena, "read hardware counters (%s)", call), session->error);
}

// CUPTI looks for it only on the loader's path, where a wheel's folder is not.
static bool load_beside_cupti(Arena *arena, const char *name)
{
    Dl_info info;
    return (dladdr((void *)cupti.cuptiSubscribe, &info) &&
            dlopen(path_join(arena, path_folder(arena, info.dli_fname), name), RTLD_LAZY | RTLD_LOCAL)) ||
           dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

static bool start_profiler(const CounterSession *session)
{
    static bool is_started;
    if (is_started)
        return true;
    bool has_libraries = load_beside_cupti(session->arena, "libnvperf_host.so");
    load_beside_cupti(session->arena, "libnvperf_target.so");
    CUptiResult result = cupti.cuptiProfilerInitialize(
        &(CUpti_Profiler_Initialize_Params){CUpti_Profiler_Initialize_Params_STRUCT_SIZE, NULL});
    if (result && !refusal_of(result) && !has_libraries)
        return fail(session->error,
                    "hardware counters need libnvperf_host.so, which comes with CUPTI but is not beside "
                    "it; install CUPTI whole, or name another with CUWHY_CUPTI");
    return is_started = session_check(session, "cuptiProfilerInitialize", result);
}

bool session_open(CounterSession *session)
{
    session->positions.arena = session->arena;
    if (session->launch &&
        (!driver_check(driver.cuCtxGetCurrent(&session->context), "find the context", session->error) ||
         !driver_check(driver.cuCtxGetDevice(&session->device), "find the GPU", session->error)))
        return false;
    CUpti_Device_GetChipName_Params chip = {CUpti_Device_GetChipName_Params_STRUCT_SIZE,
                                            .deviceIndex = (size_t)session->device};
    if (!cupti_load(session->error) || !start_profiler(session) || !CALL(cuptiDeviceGetChipName, &chip))
        return false;
    session->chip = chip.pChipName;
    return true;
}

// Whatever fails here fails again when it is needed, and is told then.
void counters_warm_up(void)
{
    Arena arena = {0};
    Error ignored;
    CounterSession session = {&arena, .error = &ignored};
    if (session_open(&session) && totals_warm_up(&session))
        counts_warm_up(&session);
    arena_free(&arena);
}

bool session_prepare(const CounterSession *session)
{
    const CountedLaunch *launch = session->launch;
    return (launch->prepare ? launch->prepare(launch->context, launch->kernel, session->error)
                            : replay_restore(launch->replay, launch->kernel, session->error)) &&
           replay_wait(session->error);
}

bool session_launch(const CounterSession *session)
{
    return replay_launch(session->launch->replay, session->launch->kernel, session->error) &&
           replay_wait(session->error);
}

uint64_t counters_function_key(const char *mangled_name)
{
    return hash_bytes(mangled_name, strlen(mangled_name), 0);
}

InstructionCounters *session_row(CounterSession *session, const char *function, uint64_t offset)
{
    const uint64_t key[] = {counters_function_key(function ? function : ""), offset};
    uint32_t *position = MAP_SLOT(&session->positions, key, sizeof key, uint32_t);
    if (!*position) {
        PUSH(session->arena, *session->counters, (InstructionCounters){key[0], .offset = (uint32_t)offset});
        *position = session->counters->count;
    }
    return &session->counters->items[*position - 1];
}

void counters_add(InstructionCounters *sum, const InstructionCounters *row)
{
    sum->executed += row->executed;
    sum->lanes += row->lanes;
    sum->guarded_lanes += row->guarded_lanes;
    sum->requests += row->requests;
    sum->sectors += row->sectors;
    sum->ideal_sectors += row->ideal_sectors;
    sum->local_sectors += row->local_sectors;
    sum->passes += row->passes;
    sum->ideal_passes += row->ideal_passes;
    for (int reason = 0; reason < REASON_COUNT; reason++)
        sum->samples[reason] += row->samples[reason];
}

uint64_t counters_samples(const InstructionCounters *row)
{
    uint64_t samples = 0;
    for (int reason = 0; reason < REASON_COUNT; reason++)
        samples += row->samples[reason];
    return samples;
}

void counters_send(Text *out, CounterList rows)
{
    if (rows.count)
        text_add_bytes(out, rows.items, rows.count * sizeof *rows.items);
}

CounterList counters_receive(Arena *arena, Bytes sent)
{
    uint32_t count = (uint32_t)(sent.size / sizeof(InstructionCounters));
    return (CounterList){arena_copy(arena, sent.data, sent.size), count, count};
}
