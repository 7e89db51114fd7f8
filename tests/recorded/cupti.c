// CUPTI's half of the stand-in: callbacks, records of activity, samples and counts.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "gpu/cupti.h"
#include "stand_in.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MOST_PENDING = 64 }; // they fit the smallest buffer that cuwhy lends
enum { CUPTI_STREAM = 7, BYTES_PER_NS = 16 };

static CUpti_CallbackFunc subscriber;
static bool is_watched[CUPTI_DRIVER_TRACE_CBID_SIZE];
static _Atomic uint32_t calls; // so far
static _Thread_local uint32_t correlation;
static uint64_t node;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // the injected library flushes on a thread of its own
static CUpti_BuffersCallbackRequestFunc borrow_buffer;
static CUpti_BuffersCallbackCompleteFunc return_buffer;
typedef union AnyActivity {
    CUpti_Activity any;
    KernelActivity kernel;
    CopyActivity copy;
    SetActivity set;
    JitActivity jit;
} AnyActivity;

static bool is_recorded[CUPTI_ACTIVITY_KIND_COUNT];
static AnyActivity pending[MOST_PENDING];
static size_t pending_count, dropped;

static const char *latest_kernel;
static Line latest_launch, unread_samples;

#define DOES(function, work, ...)                                                                                      \
    CUptiResult function(__VA_ARGS__)                                                                                  \
    {                                                                                                                  \
        (void)(work);                                                                                                  \
        return CUPTI_SUCCESS;                                                                                          \
    }

static size_t count_lines(Line line, const char *word)
{
    size_t count = 0;
    while (recording_next(&line, word))
        count++;
    return count;
}

static uint64_t nanoseconds(void)
{
    return (uint64_t)(1e9 * clock_now());
}

DOES(cuptiGetTimestamp, *now = nanoseconds(), uint64_t *now)
DOES(cuptiActivityDisable, is_recorded[kind] = false, CUpti_ActivityKind kind)
DOES(cuptiEnableAllDomains, memset(is_watched, (int)enable, sizeof is_watched), uint32_t enable,
     CUpti_SubscriberHandle handle)
DOES(cuptiSubscribe, subscriber = callback, CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
DOES(cuptiEnableCallback, domain == CUPTI_CB_DOMAIN_DRIVER_API && (is_watched[id] = enable), uint32_t enable,
     CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id)
DOES(cuptiActivityRegisterCallbacks, (borrow_buffer = request, return_buffer = complete),
     CUpti_BuffersCallbackRequestFunc request, CUpti_BuffersCallbackCompleteFunc complete)
DOES(cuptiActivityEnable, is_recorded[kind] = true, CUpti_ActivityKind kind)
DOES(cuptiActivityGetNumDroppedRecords, (*count = dropped, dropped = 0), CUcontext context, uint32_t stream,
     size_t *count)
DOES(cuptiPCSamplingEnable, unread_samples = NULL, CUpti_PCSamplingEnableParams *call)
DOES(cuptiPCSamplingDisable, 0, CUpti_PCSamplingDisableParams *call)
DOES(cuptiPCSamplingSetConfigurationAttribute, 0, CUpti_PCSamplingConfigurationInfoParams *call)
DOES(cuptiPCSamplingStart, 0, CUpti_PCSamplingStartParams *call)
DOES(cuptiPCSamplingStop, unread_samples = unread_samples ? unread_samples : latest_launch,
     CUpti_PCSamplingStopParams *call)
DOES(cuptiPCSamplingGetNumStallReasons, *call->numStallReasons = count_lines(recording_gpu(), "reason"),
     CUpti_PCSamplingGetNumStallReasonsParams *call)
DOES(cuptiDeviceGetChipName, call->pChipName = "", CUpti_Device_GetChipName_Params *call)
DOES(cuptiSassMetricsSetConfig, 0, CUpti_SassMetricsSetConfig_Params *call)
DOES(cuptiSassMetricsUnsetConfig, 0, CUpti_SassMetricsUnsetConfig_Params *call)
DOES(cuptiSassMetricsEnable, 0, CUpti_SassMetricsEnable_Params *call)
DOES(cuptiSassMetricsDisable, 0, CUpti_SassMetricsDisable_Params *call)

// $REFUSAL is the number of an error.
CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params *call)
{
    char *refusal = getenv("REFUSAL");
    return refusal ? (CUptiResult)take_number(&refusal) : CUPTI_SUCCESS;
}

Line recording_latest(void)
{
    return latest_launch;
}

void tell_call(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void *parameters, CUresult result)
{
    correlation = site == CUPTI_API_ENTER ? ++calls : correlation;
    CUpti_CallbackData call = {site, .functionParams = parameters, .functionReturnValue = &result,
                               .context = THE_CONTEXT, .correlationId = correlation};
    if (is_watched[id])
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
    correlation = call.correlationId; // the subscriber may have made calls of its own
}

void tell_module(const uint8_t *cubin)
{
    static uint32_t modules;
    CUpti_ModuleResourceData module = {++modules, image_size(cubin), (const char *)cubin};
    if (subscriber)
        subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
                   &(CUpti_ResourceData){THE_CONTEXT, .resourceDescriptor = &module});
}

void tell_context_end(void)
{
    if (subscriber)
        subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                   &(CUpti_ResourceData){.context = THE_CONTEXT});
}

void tell_node(uint64_t number)
{
    node = number;
}

// Only kernels are dropped for want of room.
static void keep(AnyActivity record)
{
    if (pending_count == MOST_PENDING && is_recorded[record.any.kind] &&
        record.any.kind != CUPTI_ACTIVITY_KIND_KERNEL && record.any.kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        cuptiActivityFlushAll(0);
    pthread_mutex_lock(&lock);
    if (is_recorded[record.any.kind] && pending_count < MOST_PENDING)
        pending[pending_count++] = record;
    else if (is_recorded[record.any.kind])
        dropped++;
    pthread_mutex_unlock(&lock);
}

void tell_copy(CUpti_ActivityMemoryKind to, CUpti_ActivityMemoryKind from, size_t bytes)
{
    uint64_t now = nanoseconds();
    keep((AnyActivity){.copy = {CUPTI_ACTIVITY_KIND_MEMCPY, .srcKind = from, .dstKind = to, .bytes = bytes,
                                .start = now, .end = now + bytes / BYTES_PER_NS, .streamId = CUPTI_STREAM,
                                .correlationId = correlation}});
}

void tell_set(size_t bytes)
{
    uint64_t now = nanoseconds();
    keep((AnyActivity){.set = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes, .start = now, .end = now + 1,
                               .streamId = CUPTI_STREAM, .correlationId = correlation,
                               .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE}});
}

void tell_compilation(void)
{
    uint64_t start = nanoseconds();
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    keep((AnyActivity){.jit = {CUPTI_ACTIVITY_KIND_JIT, .jitOperationType = CUPTI_ACTIVITY_JIT_OPERATION_COMPILE,
                               .start = start, .end = nanoseconds()}});
}

void tell_launch(const char *kernel, const CUlaunchConfig *config, Line recorded, uint64_t ns)
{
    uint64_t now = nanoseconds();
    KernelActivity record = {.kind = is_recorded[CUPTI_ACTIVITY_KIND_KERNEL] ? CUPTI_ACTIVITY_KIND_KERNEL
                                                                             : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                             .name = kernel,
                             .start = now,
                             .end = now + ns,
                             .correlationId = correlation,
                             .streamId = CUPTI_STREAM,
                             .graphNodeId = node,
                             .gridX = (int32_t)config->gridDimX,
                             .gridY = (int32_t)config->gridDimY,
                             .gridZ = (int32_t)config->gridDimZ,
                             .blockX = (int32_t)config->blockDimX,
                             .blockY = (int32_t)config->blockDimY,
                             .blockZ = (int32_t)config->blockDimZ,
                             .dynamicSharedMemory = (int32_t)config->sharedMemBytes};
    latest_kernel = kernel;
    latest_launch = recorded;
    keep((AnyActivity){.kernel = record});
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    pthread_mutex_lock(&lock);
    if (pending_count) {
        uint8_t *buffer = NULL;
        size_t size = 0, used = pending_count * sizeof *pending;
        borrow_buffer(&buffer, &size, &(size_t){0});
        return_buffer(THE_CONTEXT, 0, memcpy(buffer, pending, used), size, used);
        pending_count = 0;
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(AnyActivity) : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *call)
{
    Line line = recording_gpu();
    char *text = NULL;
    for (size_t i = 0; i < call->numStallReasons && (text = recording_next(&line, "reason")); i++) {
        call->stallReasonIndex[i] = (uint32_t)take_number(&text);
        snprintf(call->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s", text);
    }
    return CUPTI_SUCCESS;
}

// All the samples of the recording come after the first launch.
CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *call)
{
    CUpti_PCSamplingData *data = call->pcSamplingData;
    data->totalNumPcs = 0;
    for (char *text; data->totalNumPcs < data->collectNumPcs && (text = recording_next(&unread_samples, "samples"));) {
        CUpti_PCSamplingPCData *pc = &data->pPcData[data->totalNumPcs++];
        pc->functionName = (char *)latest_kernel;
        pc->pcOffset = take_number(&text);
        for (pc->stallReasonCount = 0; *text; pc->stallReasonCount++) {
            pc->stallReason[pc->stallReasonCount].pcSamplingStallReasonIndex = (uint32_t)take_number(&text);
            pc->stallReason[pc->stallReasonCount].samples = (uint32_t)take_number(&text);
        }
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params *call)
{
    Line line = recording_gpu();
    for (char *text; (text = recording_next(&line, "metric"));) {
        call->metric.metricId = take_number(&text);
        if (!strcmp(text, call->pMetricName))
            return CUPTI_SUCCESS;
    }
    return CUPTI_ERROR_INVALID_METRIC_NAME;
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params *call)
{
    call->numOfPatchedInstructionRecords = count_lines(latest_launch, "counts");
    call->numOfInstances = count_lines(recording_gpu(), "metric");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params *call)
{
    Line line = latest_launch;
    char *text = NULL;
    for (size_t i = 0; i < call->numOfPatchedInstructionRecords && (text = recording_next(&line, "counts")); i++) {
        CUpti_SassMetrics_Data *record = &call->pMetricsData[i];
        record->functionName = latest_kernel;
        record->pcOffset = (uint32_t)take_number(&text);
        for (size_t instance = 0; instance < call->numOfInstances; instance++) {
            record->pInstanceValues[instance].metricId = take_number(&text);
            record->pInstanceValues[instance].value = take_number(&text);
        }
    }
    return CUPTI_SUCCESS;
}
