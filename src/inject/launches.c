// Reads the driver's calls that launch a kernel.
#include <cupti.h>

#include "gpu/driver.h"
#include "inject/arguments.h"
#include "inject/calls.h"
#include "inject/recorder.h"
#include "inject/snapshot.h"

// A launch call in whichever form it came.
typedef struct LaunchCall {
    void *handle;
    void **each, **extra;
    WatchedLaunch launch;
} LaunchCall;

// Of the call that this thread is in.
static _Thread_local struct {
    Arguments arguments;
    TraceConfig config;
    WatchedLaunch launch;
    TalliedKernel *counted;
    bool is_in_snapshot;
} current;

static LaunchCall read_plain(const cuLaunchKernel_params *call)
{
    return (LaunchCall){
        call->f, call->kernelParams, call->extra, {.geometry = GEOMETRY_OF(call), .stream = call->hStream}};
}

static LaunchCall read_cooperative(const cuLaunchCooperativeKernel_params *call)
{
    WatchedLaunch launch = {.geometry = GEOMETRY_OF(call), .stream = call->hStream, .is_cooperative = true};
    return (LaunchCall){call->f, call->kernelParams, NULL, launch};
}

static LaunchCall read_extended(const cuLaunchKernelEx_params *call)
{
    const CUlaunchConfig *config = call->config;
    if (!config)
        return (LaunchCall){0};
    WatchedLaunch launch = {.geometry = GEOMETRY_OF(config),
                            .stream = config->hStream,
                            .attributes = config->attrs,
                            .attribute_count = config->numAttrs};
    return (LaunchCall){call->f, call->kernelParams, call->extra, launch};
}

static LaunchCall on_own_stream(LaunchCall request)
{
    if (!request.launch.stream)
        request.launch.stream = CU_STREAM_PER_THREAD;
    return request;
}

static LaunchCall read_request(CUpti_CallbackId id, const void *call)
{
    switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel: return read_plain(call);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz: return on_own_stream(read_plain(call));
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx: return read_extended(call);
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: return on_own_stream(read_extended(call));
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel: return read_cooperative(call);
    default: return on_own_stream(read_cooperative(call));
    }
}

bool stream_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return stream && stream != CU_STREAM_LEGACY && !driver.cuStreamIsCapturing(stream, &status) &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static void enter_launch(LaunchCall request, const CUpti_CallbackData *call)
{
    WatchedLaunch *launch = &current.launch;
    *launch = request.launch;
    if (!modules_bind(call->context, request.handle, &launch->binding))
        return;
    current.config =
        arguments_read(&current.arguments, &launch->binding, launch->geometry, request.each, request.extra);
    launch->context = call->context;
    launch->arguments = current.config.arguments;
    current.counted = stream_is_capturing(launch->stream) ? NULL : launch->binding.kernel;
    launch->index = current.counted ? tally_launch(current.counted, &current.config, call->correlationId) : NO_LAUNCH;
    recorder_note_launch((EventKernel){launch->binding.mangled_name, launch->binding.cubin_hash}, &current.config,
                         !current.counted);
    current.is_in_snapshot = snapshot_before(launch);
}

static void leave_launch(CUresult result)
{
    if (result && current.counted)
        tally_refusal(current.counted);
    if (current.is_in_snapshot)
        snapshot_after(&current.launch, result);
    current.counted = NULL;
    current.is_in_snapshot = false;
}

void launches_on_kernel(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (call_is_entering(call))
        enter_launch(read_request(id, call->functionParams), call);
    else
        leave_launch(call_result(call));
}
