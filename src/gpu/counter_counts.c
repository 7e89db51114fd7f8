// What each instruction did, from CUPTI's SASS metrics, which patch the kernel.
#include "gpu/counter_session.h"

static const struct {
    const char *name;
    size_t field;
} metrics[] = {
    {"smsp__sass_inst_executed", offsetof(InstructionCounters, executed)},
    {"smsp__sass_sectors_mem_global", offsetof(InstructionCounters, sectors)},
    {"smsp__sass_sectors_mem_global_ideal", offsetof(InstructionCounters, ideal_sectors)},
    {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared", offsetof(InstructionCounters, passes)},
    {"smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal", offsetof(InstructionCounters, ideal_passes)},
    {"smsp__sass_thread_inst_executed", offsetof(InstructionCounters, lanes)},
    {"smsp__sass_thread_inst_executed_pred_on", offsetof(InstructionCounters, guarded_lanes)},
    {"smsp__sass_sectors_mem_local", offsetof(InstructionCounters, local_sectors)},
    {"smsp__sass_inst_executed_op_global", offsetof(InstructionCounters, requests)},
    {"smsp__sass_inst_executed_op_shared", offsetof(InstructionCounters, requests)},
    {"smsp__sass_inst_executed_op_local", offsetof(InstructionCounters, requests)},
};

// Those that the chip has.
typedef struct Chosen {
    CUpti_SassMetrics_Config configs[COUNT_OF(metrics)];
    size_t fields[COUNT_OF(metrics)], count;
} Chosen;

static bool choose_metrics(const CounterSession *session, Chosen *chosen)
{
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        CUpti_SassMetrics_GetProperties_Params metric = {CUpti_SassMetrics_GetProperties_Params_STRUCT_SIZE,
                                                         .pChipName = session->chip, .pMetricName = metrics[i].name};
        if (CALL(cuptiSassMetricsGetProperties, &metric)) {
            chosen->configs[chosen->count] =
                (CUpti_SassMetrics_Config){metric.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU};
            chosen->fields[chosen->count++] = metrics[i].field;
        } else if (!chosen->count) {
            return false;
        }
    }
    return true;
}

bool counts_warm_up(const CounterSession *session)
{
    return choose_metrics(session, &(Chosen){0});
}

static bool read_metrics(CounterSession *session, const Chosen *chosen)
{
    CUpti_SassMetricsGetDataProperties_Params sizes = {CUpti_SassMetricsGetDataProperties_Params_STRUCT_SIZE,
                                                       .ctx = session->context};
    if (!CALL(cuptiSassMetricsGetDataProperties, &sizes))
        return false;
    size_t count = sizes.numOfPatchedInstructionRecords;
    if (!count)
        return fail(session->error, "hardware counters gave no counts for this kernel");
    CUpti_SassMetrics_Data *records = NEW_ARRAY(session->arena, CUpti_SassMetrics_Data, count);
    for (size_t i = 0; i < count; i++)
        records[i] = (CUpti_SassMetrics_Data){
            sizeof *records,
            .pInstanceValues = NEW_ARRAY(session->arena, CUpti_SassMetrics_InstanceValue, sizes.numOfInstances)};
    if (!CALL(cuptiSassMetricsFlushData,
              &(CUpti_SassMetricsFlushData_Params){CUpti_SassMetricsFlushData_Params_STRUCT_SIZE, NULL,
                                                   session->context, count, sizes.numOfInstances, records}))
        return false;
    for (size_t i = 0; i < count; i++) {
        char *row = (char *)session_row(session, records[i].functionName, records[i].pcOffset);
        for (size_t instance = 0; instance < sizes.numOfInstances; instance++)
            for (size_t metric = 0; metric < chosen->count; metric++)
                if (records[i].pInstanceValues[instance].metricId == chosen->configs[metric].metricId)
                    *(uint64_t *)(row + chosen->fields[metric]) += records[i].pInstanceValues[instance].value;
    }
    return true;
}

static bool count(CounterSession *session, const Chosen *chosen)
{
    if (!CALL(cuptiSassMetricsEnable,
              &(CUpti_SassMetricsEnable_Params){CUpti_SassMetricsEnable_Params_STRUCT_SIZE, NULL, session->context,
                                                .enableLazyPatching = 1}))
        return false;
    bool ok = session_launch(session) && read_metrics(session, chosen);
    cupti.cuptiSassMetricsDisable(
        &(CUpti_SassMetricsDisable_Params){CUpti_SassMetricsDisable_Params_STRUCT_SIZE, .ctx = session->context});
    return ok;
}

bool counters_count(Arena *arena, const CountedLaunch *launch, CounterList *counters, Error *error)
{
    CounterSession *session = &(CounterSession){arena, launch, error, .counters = counters};
    Chosen chosen = {0};
    if (!session_open(session) || !choose_metrics(session, &chosen) || !session_prepare(session) ||
        !CALL(cuptiSassMetricsSetConfig,
              &(CUpti_SassMetricsSetConfig_Params){CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE, NULL, chosen.count,
                                                   chosen.configs, (uint32_t)session->device}))
        return false;
    bool ok = count(session, &chosen);
    cupti.cuptiSassMetricsUnsetConfig(&(CUpti_SassMetricsUnsetConfig_Params){
        CUpti_SassMetricsUnsetConfig_Params_STRUCT_SIZE, NULL, (uint32_t)session->device});
    return ok;
}
