// Linked into a copy of cuwhy, between it and the real driver and CUPTI. It appends what they answer to the file that
// $RECORDER_LOG names, as lines of "PARAGRAPH<tab>LINE", and record.py makes the recording from those.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cubin.h"
#include "gpu/cupti.h"
#include "gpu/driver.h"
#include "profile/station.h"
#include "ptx/probes.h"

enum { MOST = 1024, LARGEST_LINE = 1 << 16 };

#define WRAPPED(X)                                                                                                     \
    X(cuDeviceGetName, get_name)                                                                                       \
    X(cuModuleLoadData, load)                                                                                          \
    X(cuModuleGetFunction, get_function)                                                                               \
    X(cuModuleGetGlobal, get_global)                                                                                   \
    X(cuMemcpyAsync, copy)                                                                                             \
    X(cuEventElapsedTime, get_elapsed)                                                                                 \
    X(cuLaunchKernelEx, launch)                                                                                        \
    X(cuptiActivityGetNextRecord, get_record)                                                                          \
    X(cuptiPCSamplingGetStallReasons, get_reasons)                                                                     \
    X(cuptiPCSamplingGetData, get_samples)                                                                             \
    X(cuptiProfilerHostEvaluateToGpuValues, get_totals)                                                                \
    X(cuptiSassMetricsGetProperties, get_metric)                                                                       \
    X(cuptiSassMetricsFlushData, get_counts)

static struct {
#define FIELD(function, wrapper) __typeof__(function) *wrapper; // NOLINT(*-macro-parentheses)
    WRAPPED(FIELD)
} real;

// cuwhy loads the cubin anew for each kernel.
typedef struct Loaded {
    const uint8_t *cubin;
    CUfunction function;
    const char *name;
    char key[LONGEST_KEY];     // empty until it is launched
    unsigned times, variables; // so far
} Loaded;

// Memory that a launch may change. A replay restores each, which shows its size.
typedef struct Buffer {
    CUdeviceptr start;
    size_t size;
    const Loaded *owner; // of a variable
    unsigned variable;
    char place[32]; // while it is being watched
    uint8_t *before;
} Buffer;

static Loaded loads[MOST], *latest_load = loads, *latest_launch;
static Buffer buffers[MOST], *buffers_end = buffers;
static size_t latest_copy;
static uint64_t metric_ids[MOST];
static FILE *file;

#define ADD(...) fprintf(file, __VA_ARGS__)

static void begin_line(const char *paragraph)
{
    if (!file && (file = fopen(getenv("RECORDER_LOG"), "a")))
        setvbuf(file, NULL, _IOLBF, LARGEST_LINE);
    ADD("%s\t", paragraph);
}

#define NOTE(paragraph, ...) (begin_line(paragraph), ADD(__VA_ARGS__))

static CUresult get_name(char *name, int size, CUdevice device)
{
    int version = 0;
    CUresult result = real.get_name(name, size, device);
    driver.cuDriverGetVersion(&version);
    NOTE("", "gpu %s\n", name);
    NOTE("", "driver %d\n", version);
    NOTE("", "attributes");
    for (int attribute = 1; attribute < CU_DEVICE_ATTRIBUTE_MAX; attribute++)
        ADD(" %d", driver_device_attribute(attribute));
    ADD("\n");
    return result;
}

static CUresult load(CUmodule *module, const void *cubin)
{
    (++latest_load)->cubin = cubin;
    return real.load(module, cubin);
}

static CUresult get_function(CUfunction *function, CUmodule module, const char *name)
{
    CUresult result = real.get_function(function, module, name);
    latest_load->function = *function;
    latest_load->name = name;
    return result;
}

static Buffer *buffer_at(CUdeviceptr start, size_t size)
{
    Buffer *buffer = buffers;
    while (buffer < buffers_end && buffer->start != start)
        buffer++;
    if (buffer == buffers_end)
        *buffers_end++ = (Buffer){start, .size = size};
    return buffer;
}

// A profile's counting build writes megabytes, so it is kept from running, as it is when it is not in the recording.
static CUresult get_global(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    if (!strcmp(name, PROBE_SETTINGS))
        return CUDA_ERROR_NOT_FOUND;
    CUresult result = real.get_global(address, size, module, name);
    if (!result)
        *buffer_at(*address, *size) = (Buffer){*address, *size, latest_load, .variable = latest_load->variables++};
    return result;
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    buffer_at(to, latest_copy = size);
    return real.copy(to, from, size, stream);
}

static CUresult get_elapsed(float *milliseconds, CUevent start, CUevent end)
{
    CUresult result = real.get_elapsed(milliseconds, start, end);
    NOTE("", "copy %zu %.0f\n", latest_copy, 1e6 * *milliseconds);
    return result;
}

static uint8_t *download(const Buffer *buffer)
{
    uint8_t *bytes = malloc(buffer->size);
    if (driver.cuStreamSynchronize(NULL) || driver.cuMemcpy((CUdeviceptr)bytes, buffer->start, buffer->size))
        abort();
    return bytes;
}

static void watch(Buffer *buffer, const uint8_t *parameters, size_t size)
{
    *buffer->place = 0;
    if (buffer->owner == latest_launch)
        snprintf(buffer->place, sizeof buffer->place, "variable %u", buffer->variable);
    for (size_t at = 0; at + sizeof buffer->start <= size; at += sizeof buffer->start)
        if (!memcmp(parameters + at, &buffer->start, sizeof buffer->start))
            snprintf(buffer->place, sizeof buffer->place, "pointer %zu", at);
    buffer->before = *buffer->place ? download(buffer) : NULL;
}

static void note_change(const Buffer *buffer)
{
    uint8_t *after = download(buffer);
    size_t start = 0, end = buffer->size, period = 1;
    while (start < end && after[start] == buffer->before[start])
        start++;
    while (start < end && after[end - 1] == buffer->before[end - 1])
        end--;
    while (start + period < end && memcmp(after + start, after + start + period, end - start - period) != 0)
        period *= 2;
    if (start < end) {
        NOTE(latest_launch->key, "%s %zu %zu ", buffer->place, start, end - start);
        for (size_t at = start; at < start + period && at < end; at++)
            ADD("%02x", after[at]);
        ADD("\n");
    }
    free(after);
    free(buffer->before);
}

// Only a kernel's first launch is watched, so that the times of the others are not disturbed.
static CUresult launch(const CUlaunchConfig *config, CUfunction function, void **each, void **extra)
{
    for (latest_launch = latest_load; latest_launch->function != function;)
        latest_launch--;
    char *key = latest_launch->key;
    if (*key)
        return real.launch(config, function, each, extra);
    launch_key(key, latest_launch->name, (unsigned[]){config->gridDimX, config->gridDimY, config->gridDimZ},
               (unsigned[]){config->blockDimX, config->blockDimY, config->blockDimZ},
               image_code_hash(latest_launch->cubin, latest_launch->name));
    for (Buffer *buffer = buffers; buffer < buffers_end; buffer++)
        watch(buffer, extra[1], *(size_t *)extra[3]);
    CUresult result = real.launch(config, function, each, extra);
    if (result)
        return result;
    CUresult crash = driver.cuStreamSynchronize(NULL);
    const char *words = "";
    NOTE(key, "\n");
    if (crash && !driver.cuGetErrorString(crash, &words))
        NOTE(key, "crash %d %s %s\n", crash, driver_error_name(crash), words);
    for (const Buffer *buffer = buffers; buffer < buffers_end && !crash; buffer++)
        if (buffer->before)
            note_change(buffer);
    return result;
}

// Every other launch only warms the cache. A profile's times are told apart, as some are cold or on fewer SMs.
static CUptiResult get_record(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    CUptiResult result = real.get_record(buffer, used, record);
    const KernelActivity *kernel = (const KernelActivity *)*record;
    if (!result && kernel->kind == CUPTI_ACTIVITY_KIND_KERNEL && latest_launch->times++ % 2 &&
        kernel->end > kernel->start)
        NOTE(latest_launch->key, "%s %llu\n", getenv(STATION_VARIABLE) ? "profiled" : "ns",
             (unsigned long long)(kernel->end - kernel->start));
    return result;
}

static CUptiResult get_reasons(CUpti_PCSamplingGetStallReasonsParams *call)
{
    CUptiResult result = real.get_reasons(call);
    for (size_t i = 0; !result && i < call->numStallReasons; i++)
        NOTE("", "reason %u %s\n", call->stallReasonIndex[i], call->stallReasons[i]);
    return result;
}

static CUptiResult get_samples(CUpti_PCSamplingGetDataParams *call)
{
    CUptiResult result = real.get_samples(call);
    const CUpti_PCSamplingData *data = call->pcSamplingData;
    for (const CUpti_PCSamplingPCData *pc = data->pPcData; !result && pc < data->pPcData + data->totalNumPcs; pc++)
        for (size_t i = 0; i < pc->stallReasonCount; i++)
            NOTE(latest_launch->key, "samples %llu %u %u\n", (unsigned long long)pc->pcOffset,
                 pc->stallReason[i].pcSamplingStallReasonIndex, pc->stallReason[i].samples);
    return result;
}

static CUptiResult get_totals(HostEvaluate *call)
{
    CUptiResult result = real.get_totals(call);
    for (size_t i = 0; !result && i < call->count; i++)
        if (call->values[i] > 0)
            NOTE(latest_launch->key, "total %s %.9g\n", call->names[i], call->values[i]);
    return result;
}

// CUPTI's numbers are long, so the recording has its own, from 1.
static size_t metric_number(uint64_t id)
{
    static size_t count;
    size_t number = 1;
    while (number <= count && metric_ids[number] != id)
        number++;
    count += number > count;
    metric_ids[number] = id;
    return number;
}

static CUptiResult get_metric(CUpti_SassMetrics_GetProperties_Params *call)
{
    CUptiResult result = real.get_metric(call);
    if (!result)
        NOTE("", "metric %zu %s\n", metric_number(call->metric.metricId), call->pMetricName);
    return result;
}

static CUptiResult get_counts(CUpti_SassMetricsFlushData_Params *call)
{
    CUptiResult result = real.get_counts(call);
    for (size_t i = 0; !result && i < call->numOfPatchedInstructionRecords; i++) {
        const CUpti_SassMetrics_InstanceValue *values = call->pMetricsData[i].pInstanceValues;
        for (size_t at = 0; at < call->numOfInstances; at++)
            if (values[at].value)
                NOTE(latest_launch->key, "counts %u %zu %llu\n", call->pMetricsData[i].pcOffset,
                     metric_number(values[at].metricId), (unsigned long long)values[at].value);
    }
    return result;
}

void *__real_dlsym(void *library, const char *name);

#define QUOTE(name) #name // as cuda.h renames it
#define WRAP(function, wrapper)                                                                                        \
    if (!strcmp(name, QUOTE(function)) && (real.wrapper = found))                                                      \
        return (void *)(wrapper);

void *__wrap_dlsym(void *library, const char *name)
{
    void *found = __real_dlsym(library, name);
    WRAPPED(WRAP)
    return found;
}
