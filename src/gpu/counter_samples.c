// Samples of the program counter, with the reason why each sampled warp stood there.
#include <math.h>

#include "base/clock.h"
#include "gpu/counter_session.h"
#include "gpu/driver.h"

// Each busy SM gives one sample in 2^period cycles, and at a shorter period many are dropped.
enum { SHORTEST_PERIOD = 7, LONGEST_PERIOD = 31, SAMPLES_OF_SM = 500 };

// A short kernel, or one on few SMs, is launched again until there are enough.
enum { ENOUGH_SAMPLES = 2000, MOST_LAUNCHES = 8, MOST_US = 10000 };

// By default CUPTI pins 512 MiB, and its threads sleep for 100 ms at a time.
enum { HARDWARE_BUFFER_BYTES = 16 << 20, THREAD_SLEEP_MS = 1, PCS_AT_A_TIME = 2048 };

static const char *const REASON_NAMES[REASON_OTHER] = {
    [REASON_LONG_SCOREBOARD] = "long_scoreboard",
    [REASON_SHORT_SCOREBOARD] = "short_scoreboard",
    [REASON_LG_THROTTLE] = "lg_throttle",
    [REASON_MIO_THROTTLE] = "mio_throttle",
    [REASON_TEX_THROTTLE] = "tex_throttle",
    [REASON_MATH_PIPE_THROTTLE] = "math_pipe_throttle",
    [REASON_BARRIER] = "barrier",
    [REASON_MEMBAR] = "membar",
    [REASON_DRAIN] = "drain",
    [REASON_NO_INSTRUCTIONS] = "no_instructions",
    [REASON_IMC_MISS] = "imc_miss",
    [REASON_BRANCH_RESOLVING] = "branch_resolving",
    [REASON_WAIT] = "wait",
    [REASON_NOT_SELECTED] = "not_selected",
    [REASON_SELECTED] = "selected",
    [REASON_SLEEPING] = "sleeping",
    [REASON_DISPATCH_STALL] = "dispatch_stall",
};

// The chip's reasons, without the totals and the "_not_issued" twins, which count the same samples again.
typedef struct Reasons {
    IndexList indices; // CUPTI's
    LIST(StallReason) ours;
    size_t offered;
} Reasons;

static void add_reason(Arena *arena, Reasons *reasons, uint32_t index, const char *name)
{
    static const char prefix[] = "smsp__pcsamp_warps_issue_stalled_";
    if (!starts_with(name, prefix) || ends_with(name, "_not_issued"))
        return;
    StallReason reason = 0;
    while (reason < REASON_OTHER && strcmp(name + strlen(prefix), REASON_NAMES[reason]) != 0)
        reason++;
    PUSH(arena, reasons->indices, index);
    PUSH(arena, reasons->ours, reason);
}

static bool list_reasons(const CounterSession *session, Reasons *reasons)
{
    if (!CALL(cuptiPCSamplingGetNumStallReasons,
              &(CUpti_PCSamplingGetNumStallReasonsParams){CUpti_PCSamplingGetNumStallReasonsParamsSize, NULL,
                                                          session->context, &reasons->offered}))
        return false;
    uint32_t *indices = NEW_ARRAY(session->arena, uint32_t, reasons->offered);
    char **names = NEW_ARRAY(session->arena, char *, reasons->offered);
    for (size_t i = 0; i < reasons->offered; i++)
        names[i] = NEW_ARRAY(session->arena, char, CUPTI_STALL_REASON_STRING_SIZE);
    if (!CALL(cuptiPCSamplingGetStallReasons,
              &(CUpti_PCSamplingGetStallReasonsParams){CUpti_PCSamplingGetStallReasonsParamsSize, NULL,
                                                       session->context, reasons->offered, indices, names}))
        return false;
    for (size_t i = 0; i < reasons->offered; i++)
        add_reason(session->arena, reasons, indices[i], names[i]);
    return true;
}

static CUpti_PCSamplingData *new_buffer(Arena *arena, const Reasons *reasons)
{
    CUpti_PCSamplingData *data = NEW(arena, CUpti_PCSamplingData);
    *data = (CUpti_PCSamplingData){.size = sizeof *data,
                                   .collectNumPcs = PCS_AT_A_TIME,
                                   .pPcData = NEW_ARRAY(arena, CUpti_PCSamplingPCData, PCS_AT_A_TIME)};
    for (size_t i = 0; i < PCS_AT_A_TIME; i++)
        data->pPcData[i] =
            (CUpti_PCSamplingPCData){.size = sizeof(CUpti_PCSamplingPCData),
                                     .stallReason = NEW_ARRAY(arena, CUpti_PCSamplingStallReason, reasons->offered)};
    return data;
}

static bool time_launch(const CounterSession *session, double *us)
{
    if (!session_prepare(session))
        return false;
    double start = clock_now();
    bool ok = session_launch(session);
    *us = 1e6 * (clock_now() - start);
    return ok;
}

static uint32_t choose_period(double us)
{
    double cycles = us * driver_device_attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000;
    return (uint32_t)fmin(fmax(ceil(log2(cycles / SAMPLES_OF_SM)), SHORTEST_PERIOD), LONGEST_PERIOD);
}

#define SETTING(name, field, ...)                                                                                      \
    {                                                                                                                  \
        CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name, .attributeData.field = { __VA_ARGS__ }                       \
    }

static bool configure(const CounterSession *session, const Reasons *reasons, double us)
{
    CUpti_PCSamplingConfigurationInfo settings[] = {
        SETTING(SAMPLING_PERIOD, samplingPeriodData, choose_period(us)),
        SETTING(STALL_REASON, stallReasonData, reasons->indices.count, reasons->indices.items),
        SETTING(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, HARDWARE_BUFFER_BYTES),
        SETTING(COLLECTION_MODE, collectionModeData, CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        SETTING(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1),
        SETTING(SAMPLING_DATA_BUFFER, samplingDataBufferData, new_buffer(session->arena, reasons)),
        SETTING(WORKER_THREAD_PERIODIC_SLEEP_SPAN, workerThreadPeriodicSleepSpanData, THREAD_SLEEP_MS),
    };
    return CALL(cuptiPCSamplingSetConfigurationAttribute,
                &(CUpti_PCSamplingConfigurationInfoParams){CUpti_PCSamplingConfigurationInfoParamsSize, NULL,
                                                           session->context, COUNT_OF(settings), settings});
}

static uint64_t add_samples(CounterSession *session, const Reasons *reasons, const CUpti_PCSamplingPCData *pc)
{
    InstructionCounters *row = session_row(session, pc->functionName, pc->pcOffset);
    uint64_t added = 0;
    for (size_t i = 0; i < pc->stallReasonCount && i < reasons->offered; i++)
        for (uint32_t at = 0; at < reasons->indices.count; at++)
            if (reasons->indices.items[at] == pc->stallReason[i].pcSamplingStallReasonIndex) {
                row->samples[reasons->ours.items[at]] += pc->stallReason[i].samples;
                added += pc->stallReason[i].samples;
            }
    return added;
}

static bool sample_launch(CounterSession *session, const Reasons *reasons, CUpti_PCSamplingData *data,
                          uint64_t *samples)
{
    if (!session_prepare(session) ||
        !CALL(cuptiPCSamplingStart,
              &(CUpti_PCSamplingStartParams){CUpti_PCSamplingStartParamsSize, NULL, session->context}) ||
        !session_launch(session) ||
        !CALL(cuptiPCSamplingStop,
              &(CUpti_PCSamplingStopParams){CUpti_PCSamplingStopParamsSize, NULL, session->context}))
        return false;
    do {
        if (!CALL(cuptiPCSamplingGetData,
                  &(CUpti_PCSamplingGetDataParams){CUpti_PCSamplingGetDataParamsSize, NULL, session->context, data}))
            return false;
        for (size_t i = 0; i < data->totalNumPcs && i < PCS_AT_A_TIME; i++)
            *samples += add_samples(session, reasons, &data->pPcData[i]);
    } while (data->totalNumPcs);
    return true;
}

// CUPTI places only the samples of a module that it saw being loaded, so the launches are of a new copy.
static bool sample(CounterSession *session, CountedLaunch *launch)
{
    Reasons reasons = {0};
    if (!list_reasons(session, &reasons) || !configure(session, &reasons, launch->us) ||
        !(launch->kernel = replay_load_again(launch->replay, launch->kernel, session->error)))
        return false;
    CUpti_PCSamplingData *data = new_buffer(session->arena, &reasons);
    uint64_t samples = 0;
    for (int launches = 0; launches < MOST_LAUNCHES && launches * launch->us < MOST_US && samples < ENOUGH_SAMPLES;
         launches++)
        if (!sample_launch(session, &reasons, data, &samples))
            return false;
    return true;
}

static CUcontext held; // for sampling

void counters_release(void)
{
    if (held)
        cupti.cuptiPCSamplingDisable(&(CUpti_PCSamplingDisableParams){CUpti_PCSamplingDisableParamsSize, NULL, held});
    held = NULL;
}

bool counters_sample(Arena *arena, const CountedLaunch *launch, CounterList *counters, Error *error)
{
    CountedLaunch own = *launch;
    CounterSession *session = &(CounterSession){arena, &own, error, .counters = counters};
    counters_release();
    if (!session_open(session) || (own.us <= 0 && !time_launch(session, &own.us)) ||
        !CALL(cuptiPCSamplingEnable,
              &(CUpti_PCSamplingEnableParams){CUpti_PCSamplingEnableParamsSize, NULL, session->context}))
        return false;
    held = session->context;
    return sample(session, &own);
}
