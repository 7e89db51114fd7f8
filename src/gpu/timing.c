#include "gpu/timing.h"

#include <pthread.h>

#include "gpu/cupti.h"
#include "gpu/driver.h"

enum { RECORD_BUFFER_BYTES = 64 << 10, FLUSHES_OF_CACHE = 4, RATE_COPIES = 5 };
enum { DEVICE_COPY_BYTES = 512 << 20, PCIE_COPY_BYTES = 64 << 20 };

struct Timer {
    bool uses_events;
    CUevent events[2];
    CUdeviceptr flush_buffer;
    size_t flush_size;
    char device_name[128];
};

// From the first start to the last end of the kernels since it was last taken. CUPTI may report on its own thread.
typedef struct KernelSpan {
    uint64_t start, end;
} KernelSpan;

static KernelSpan span;
static pthread_mutex_t span_lock = PTHREAD_MUTEX_INITIALIZER;

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(RECORD_BUFFER_BYTES);
    *size = *buffer ? RECORD_BUFFER_BYTES : 0;
    *most_records = 0;
}

static void CUPTIAPI read_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    pthread_mutex_lock(&span_lock);
    for (CUpti_Activity *record = NULL; !cupti.cuptiActivityGetNextRecord(buffer, used, &record);) {
        const KernelActivity *kernel = (const KernelActivity *)record;
        if (record->kind == CUPTI_ACTIVITY_KIND_KERNEL && kernel->start && kernel->end >= kernel->start)
            span =
                (KernelSpan){span.start ? MIN(span.start, kernel->start) : kernel->start, MAX(span.end, kernel->end)};
    }
    pthread_mutex_unlock(&span_lock);
    free(buffer);
}

static KernelSpan take_span(void)
{
    cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_lock(&span_lock);
    KernelSpan taken = span;
    span = (KernelSpan){0};
    pthread_mutex_unlock(&span_lock);
    return taken;
}

// Not CONCURRENT_KERNEL, which adds a cost to each block: a tenth of the time of a kernel with many short ones.
static bool start_cupti(void)
{
    Error ignored;
    return cupti_load(&ignored) && !cupti.cuptiActivityRegisterCallbacks(lend_buffer, read_buffer) &&
           !cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL);
}

Timer *timer_open(Arena *arena, Error *error)
{
    Timer *timer = NEW(arena, Timer);
    for (int i = 0; i < 2; i++)
        if (!driver_check(driver.cuEventCreate(&timer->events[i], CU_EVENT_DEFAULT), "create an event", error))
            return NULL;
    timer->uses_events = !start_cupti();
    timer->flush_size = FLUSHES_OF_CACHE * (size_t)driver_device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    CUresult result = driver_device_name(timer->device_name, sizeof timer->device_name);
    return driver_check(result, "ask which GPU this is", error) ? timer : NULL;
}

bool timer_uses_events(const Timer *timer)
{
    return timer->uses_events;
}

const char *timer_device_name(const Timer *timer)
{
    return timer->device_name;
}

static bool mark(Timer *timer, int event, Error *error)
{
    return driver_check(driver.cuEventRecord(timer->events[event], NULL), "record an event", error);
}

static bool read_marks(Timer *timer, double *us, Error *error)
{
    float ms = 0;
    CUresult result = driver.cuEventSynchronize(timer->events[1]);
    result = result ? result : driver.cuEventElapsedTime(&ms, timer->events[0], timer->events[1]);
    *us = 1000.0 * ms;
    return driver_check(result, "read the time between two events", error);
}

bool timer_launch(Timer *timer, Replay *replay, ReplayKernel *kernel, double *us, Error *error)
{
    if (timer->uses_events)
        return mark(timer, 0, error) && replay_launch(replay, kernel, error) && mark(timer, 1, error) &&
               replay_wait(error) && read_marks(timer, us, error);
    take_span(); // of launches that were not timed
    if (!replay_launch(replay, kernel, error) || !replay_wait(error))
        return false;
    KernelSpan taken = take_span();
    *us = (double)(taken.end - taken.start) / 1000;
    return true;
}

bool timer_flush_cache(Timer *timer, Error *error)
{
    CUresult result = timer->flush_buffer ? CUDA_SUCCESS : driver.cuMemAlloc(&timer->flush_buffer, timer->flush_size);
    result = result ? result : driver.cuMemsetD8Async(timer->flush_buffer, 0, timer->flush_size, NULL);
    return driver_check(result, "flush the L2 cache", error);
}

bool rollback_pin(Rollback *rollback, Error *error)
{
    void *pinned = NULL;
    if (!driver_check(driver.cuMemHostAlloc(&pinned, rollback->bytes.size, 0),
                      "pin memory for warm launches, which --cache cold does without", error))
        return false;
    rollback->bytes.data = memcpy(pinned, rollback->bytes.data, rollback->bytes.size);
    return true;
}

bool rollback_apply(const Rollback *rollback, Error *error)
{
    return driver_check(
        driver.cuMemcpyAsync(rollback->address, (CUdeviceptr)rollback->bytes.data, rollback->bytes.size, NULL),
        "restore memory", error);
}

static double best_rate(Timer *timer, CUdeviceptr to, CUdeviceptr from, size_t size)
{
    Error ignored;
    double best = 0, us = 0;
    for (int i = 0; i < RATE_COPIES; i++)
        if (mark(timer, 0, &ignored) && !driver.cuMemcpyAsync(to, from, size, NULL) && mark(timer, 1, &ignored) &&
            read_marks(timer, &us, &ignored) && us > 0)
            best = MAX(best, (double)size / us);
    return best;
}

double timer_copy_rate(Timer *timer)
{
    CUdeviceptr both = 0;
    if (driver.cuMemAlloc(&both, 2 * (size_t)DEVICE_COPY_BYTES))
        return 0;
    double rate = best_rate(timer, both, both + DEVICE_COPY_BYTES, DEVICE_COPY_BYTES);
    driver.cuMemFree(both);
    return rate;
}

double timer_pcie_rate(Timer *timer)
{
    CUdeviceptr device = 0;
    void *host = NULL;
    double rate = 0;
    if (!driver.cuMemAlloc(&device, PCIE_COPY_BYTES) && !driver.cuMemHostAlloc(&host, PCIE_COPY_BYTES, 0))
        rate = best_rate(timer, (CUdeviceptr)host, device, PCIE_COPY_BYTES);
    driver.cuMemFree(device);
    driver.cuMemFreeHost(host);
    return rate;
}

typedef struct Confinement {
    CUcontext context;
    uint32_t wanted, sms, all_sms;
} Confinement;

static bool confine(Confinement *confinement, Error *error)
{
    enum { SMS_A_GROUP = 8 };
    CUdevice device = 0;
    CUdevResource all = {0}, some = {0};
    CUdevResourceDesc description = NULL;
    CUgreenCtx green = NULL;
    CUresult result = CUDA_SUCCESS;
    if (!confinement->context) {
        result = driver.cuCtxGetDevice(&device);
        result = result ? result : driver.cuDeviceGetDevResource(device, &all, CU_DEV_RESOURCE_TYPE_SM);
        unsigned groups = 1, half = MAX(all.sm.smCount / 2 / SMS_A_GROUP, 1) * SMS_A_GROUP;
        unsigned sms = confinement->wanted ? confinement->wanted : half;
        result = result ? result : driver.cuDevSmResourceSplitByCount(&some, &groups, &all, NULL, 0, sms);
        result = result ? result : driver.cuDevResourceGenerateDesc(&description, &some, 1);
        result = result ? result : driver.cuGreenCtxCreate(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM);
        result = result ? result : driver.cuCtxFromGreenCtx(&confinement->context, green);
        confinement->sms = some.sm.smCount;
        confinement->all_sms = all.sm.smCount;
    }
    if (!result && confinement->sms >= confinement->all_sms)
        return fail(error, "this GPU has too few SMs to do without half of them");
    return driver_check(result ? result : driver.cuCtxPushCurrent(confinement->context),
                        "confine the launch to some SMs", error);
}

bool sms_confine(double *part, Error *error)
{
    Confinement half = {0};
    bool is_confined = confine(&half, error);
    *part = (double)half.sms / MAX(half.all_sms, 1);
    return is_confined;
}

bool sms_confine_to(uint32_t wanted, uint32_t *given, Error *error)
{
    static Confinement latest;
    if (latest.wanted != wanted)
        latest = (Confinement){.wanted = wanted};
    bool is_confined = confine(&latest, error);
    *given = latest.sms;
    return is_confined;
}

bool sms_release(Error *error)
{
    return driver_check(driver.cuCtxPopCurrent(&(CUcontext){NULL}), "go back to all SMs", error);
}
