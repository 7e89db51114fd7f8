// What cuwhy calls of CUPTI's range profiler. It is declared here since the headers of CUDA 12.4 lack it, and the later
// cupti_profiler_host.h is C++. Each call starts with its size up to the end of its last field, by which CUPTI tells
// the versions apart.
#pragma once

#include <cupti_profiler_target.h>

#define RANGE_CALL(function, Call, ...)                                                                                \
    typedef struct Call {                                                                                              \
        size_t size;                                                                                                   \
        void *reserved;                                                                                                \
        __VA_ARGS__;                                                                                                   \
        char end[]; /* NOLINT(*-macro-parentheses) */                                                                  \
    } Call;                                                                                                            \
    CUptiResult function(Call *call) // NOLINT(*-macro-parentheses)

// `RangeStart start = {SIZE_OF(RangeStart), .profiler = profiler};`
#define SIZE_OF(Call) offsetof(Call, end)

// clang-format off
RANGE_CALL(cuptiProfilerHostInitialize, HostInitialize, int kind; const char *chip; const uint8_t *available; void *host);
RANGE_CALL(cuptiProfilerHostGetMetricProperties, HostFindMetric,
           void *host; const char *name, *description, *unit, *dimension; int kind);
RANGE_CALL(cuptiProfilerHostConfigAddMetrics, HostAddMetrics, void *host; const char **names; size_t count);
RANGE_CALL(cuptiProfilerHostGetConfigImageSize, HostSizeConfig, void *host; size_t config_size);
RANGE_CALL(cuptiProfilerHostGetConfigImage, HostGetConfig, void *host; size_t config_size; uint8_t *config);
RANGE_CALL(cuptiProfilerHostEvaluateToGpuValues, HostEvaluate,
           void *host; const uint8_t *data; size_t data_size, range; const char **names; size_t count; double *values);

RANGE_CALL(cuptiRangeProfilerEnable, RangeEnable, CUcontext context; void *profiler);
RANGE_CALL(cuptiRangeProfilerGetCounterDataSize, RangeSizeData,
           void *profiler; const char **names; size_t count, most_ranges; uint32_t most_nodes; size_t data_size);
RANGE_CALL(cuptiRangeProfilerCounterDataImageInitialize, RangeClearData, void *profiler; size_t data_size; uint8_t *data);
RANGE_CALL(cuptiRangeProfilerSetConfig, RangeConfigure,
           void *profiler; size_t config_size; const uint8_t *config; size_t data_size; uint8_t *data;
           CUpti_ProfilerRange range; CUpti_ProfilerReplayMode replay; size_t most_ranges;
           uint16_t levels, first_level; size_t pass; uint16_t level);
RANGE_CALL(cuptiRangeProfilerStart, RangeStart, void *profiler);
RANGE_CALL(cuptiRangeProfilerStop, RangeStop, void *profiler; size_t pass, level; uint8_t is_last);
RANGE_CALL(cuptiRangeProfilerDecodeData, RangeDecode, void *profiler; size_t dropped);
RANGE_CALL(cuptiRangeProfilerDisable, RangeDisable, void *profiler);
// clang-format on
