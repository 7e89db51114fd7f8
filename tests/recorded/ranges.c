// The stand-in's range profiler. It is written against NVIDIA's headers, and so checks cuwhy's own declarations.
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

enum { PASSES = 3, CONFIG_BYTES = 24 };

static bool is_enabled, is_spoilt;
static size_t passes;
static Line *results; // the counter data is the recorded launch

#define OBJECT ((void *)&passes)

// A call of the right size, for which `condition` holds, does `work`.
#define CHECKS(function, Params, condition, work)                                                                      \
    CUptiResult function(Params *call) /* NOLINT(*-macro-parentheses) */                                               \
    {                                                                                                                  \
        if (call->structSize != Params##_STRUCT_SIZE || !(condition))                                                  \
            return CUPTI_ERROR_INVALID_PARAMETER;                                                                      \
        (void)(work);                                                                                                  \
        return CUPTI_SUCCESS;                                                                                          \
    }
#define HOST(function, Params, condition, work)                                                                        \
    CHECKS(cuptiProfilerHost##function, CUpti_Profiler_Host_##Params##_Params,                                         \
           call->pHostObject == OBJECT && !is_spoilt && (condition), work)
#define RANGE(function, Params, condition, work)                                                                       \
    CHECKS(cuptiRangeProfiler##function, CUpti_RangeProfiler_##Params##_Params,                                        \
           call->pRangeProfilerObject == OBJECT && is_enabled && (condition), work)

// The chip lacks the metrics that start with $LACKS.
static bool has(const char *metric)
{
    const char *lacks = getenv("LACKS");
    return !lacks || strncmp(metric, lacks, strlen(lacks)) != 0;
}

static void add_metrics(const char **names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        is_spoilt |= !has(names[i]);
}

static void evaluate(Line launch, const char **names, size_t count, double *values)
{
    for (size_t i = 0; i < count; i++) {
        Line line = launch;
        size_t length = strlen(names[i]);
        values[i] = 0;
        for (const char *text; (text = recording_next(&line, "total"));)
            if (!strncmp(text, names[i], length) && text[length] == ' ')
                values[i] = strtod(text + length, NULL);
    }
}

CHECKS(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
       call->profilerType == CUPTI_PROFILER_TYPE_RANGE_PROFILER && call->pChipName, call->pHostObject = OBJECT)
HOST(GetMetricProperties, GetMetricProperties, has(call->pMetricName), call->metricType = CUPTI_METRIC_TYPE_COUNTER)
HOST(ConfigAddMetrics, ConfigAddMetrics, call->numMetrics, add_metrics(call->ppMetricNames, call->numMetrics))
HOST(GetConfigImageSize, GetConfigImageSize, true, call->configImageSize = CONFIG_BYTES)
HOST(GetConfigImage, GetConfigImage, call->configImageSize == CONFIG_BYTES, memset(call->pConfigImage, 1, CONFIG_BYTES))
HOST(EvaluateToGpuValues, EvaluateToGpuValues, call->counterDataImageSize == sizeof(Line) && !call->rangeIndex,
     evaluate(*(const Line *)call->pCounterDataImage, call->ppMetricNames, call->numMetrics, call->pMetricValues))

CHECKS(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params, call->ctx == THE_CONTEXT && !is_enabled,
       (is_enabled = true, call->pRangeProfilerObject = OBJECT))
RANGE(GetCounterDataSize, GetCounterDataSize, call->numMetrics && call->maxNumOfRanges && call->maxNumRangeTreeNodes,
      call->counterDataSize = sizeof(Line))
RANGE(CounterDataImageInitialize, CounterDataImage_Initialize, call->counterDataSize == sizeof(Line),
      memset(call->pCounterData, 0, sizeof(Line)))
RANGE(SetConfig, SetConfig,
      call->configSize == CONFIG_BYTES && *call->pConfig && call->range == CUPTI_AutoRange &&
          call->replayMode == CUPTI_UserReplay && call->targetNestingLevel == 1,
      (passes = 0, results = (Line *)call->pCounterDataImage))
RANGE(Start, Start, passes < PASSES, 0)
RANGE(Stop, Stop, true, call->isAllPassSubmitted = ++passes == PASSES)
RANGE(DecodeData, DecodeData, passes == PASSES, *results = recording_latest())
RANGE(Disable, Disable, true, is_enabled = false)
