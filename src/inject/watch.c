// The library's entry. The driver calls InitializeInjection while it starts, because CUDA_INJECTION64_PATH names this
// library, and from then on CUPTI tells us of the calls in the table below.
#include <cupti.h>
#include <errno.h>

#include "base/clock.h"
#include "base/path.h"
#include "gpu/driver.h"
#include "inject/arguments.h"
#include "inject/calls.h"
#include "inject/journal.h"
#include "inject/log.h"
#include "inject/recorder.h"
#include "inject/snapshot.h"

_Thread_local bool calls_are_own;

static CUpti_SubscriberHandle subscriber;

// A capture holds the PTX.
static const void *kept_source(const void *code)
{
    return snapshot_is_wanted() ? modules_keep_source(code) : NULL;
}

// Every call of this kind has the place for the module as its first parameter.
static void on_module_load(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const cuModuleLoadData_params *load = call->functionParams;
    if (call_is_entering(call)) {
        modules_enter_load_call();
        return;
    }
    CUmodule module = call_succeeded(call) ? *load->module : NULL;
    modules_leave_load_call(module);
    if (module)
        modules_note_library(module, id == CUPTI_DRIVER_TRACE_CBID_cuModuleLoad ? NULL : kept_source(load->image));
}

// NVIDIA's own libraries may make this call, and those below, without showing their parameters.
static void on_library_load(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuLibraryLoadData_params *load = call->functionParams;
    if (!call_succeeded(call) || !load)
        return;
    bool lasts = false;
    for (unsigned i = 0; load->libraryOptions && i < load->numLibraryOptions; i++)
        lasts |= load->libraryOptions[i] == CU_LIBRARY_BINARY_IS_PRESERVED && load->libraryOptionValues &&
                 load->libraryOptionValues[i];
    modules_note_library(*load->library, lasts ? load->code : kept_source(load->code));
}

static void on_library_unload(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    const cuLibraryUnload_params *unload = call->functionParams;
    if (call_is_entering(call) && unload)
        modules_forget_library(unload->library);
}

// Every call of this kind takes the place for the part, and then the whole.
static void on_part_asked(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    const cuKernelGetFunction_params *asked = call->functionParams;
    CUmodule module = NULL;
    if (!asked)
        return;
    if (call_is_entering(call)) {
        modules_enter_load_call();
        return;
    }
    if (call_succeeded(call))
        modules_note_part(*asked->pFunc, asked->kernel);
    if (call_succeeded(call) && id == CUPTI_DRIVER_TRACE_CBID_cuKernelGetFunction)
        driver.cuFuncGetModule(&module, *asked->pFunc);
    else if (call_succeeded(call) && id == CUPTI_DRIVER_TRACE_CBID_cuLibraryGetModule)
        module = (CUmodule)*asked->pFunc;
    modules_leave_load_call(module);
}

static void on_memory_change(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (call_succeeded(call))
        arguments_forget_pointers();
}

static void on_wait(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    (void)id;
    if (!call_is_entering(call))
        journal_note_wait();
}

#define CALL(name) [CUPTI_DRIVER_TRACE_CBID_##name]

static CallHandler *const HANDLERS[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
    CALL(cuLaunchKernel) = launches_on_kernel,
    CALL(cuLaunchKernel_ptsz) = launches_on_kernel,
    CALL(cuLaunchKernelEx) = launches_on_kernel,
    CALL(cuLaunchKernelEx_ptsz) = launches_on_kernel,
    CALL(cuLaunchCooperativeKernel) = launches_on_kernel,
    CALL(cuLaunchCooperativeKernel_ptsz) = launches_on_kernel,

    CALL(cuGraphAddKernelNode_v2) = graphs_on_kernel_added,
    CALL(cuGraphAddNode) = graphs_on_node_added,
    CALL(cuGraphAddNode_v2) = graphs_on_node_added,
    CALL(cuGraphInstantiate) = graphs_on_instantiate,
    CALL(cuGraphInstantiate_v2) = graphs_on_instantiate,
    CALL(cuGraphInstantiateWithFlags) = graphs_on_instantiate,
    CALL(cuGraphInstantiateWithParams) = graphs_on_instantiate,
    CALL(cuGraphInstantiateWithParams_ptsz) = graphs_on_instantiate,
    CALL(cuGraphExecUpdate) = graphs_on_update,
    CALL(cuGraphExecUpdate_v2) = graphs_on_update,
    CALL(cuGraphExecNodeSetParams) = graphs_on_node_update,
    CALL(cuGraphExecKernelNodeSetParams) = graphs_on_kernel_update,
    CALL(cuGraphExecKernelNodeSetParams_v2) = graphs_on_kernel_update,
    CALL(cuGraphExecChildGraphNodeSetParams) = graphs_on_child_update,
    CALL(cuGraphExecDestroy) = graphs_on_destroy,
    CALL(cuGraphLaunch) = graphs_on_launch,
    CALL(cuGraphLaunch_ptsz) = graphs_on_launch,

    CALL(cuModuleLoad) = on_module_load,
    CALL(cuModuleLoadData) = on_module_load,
    CALL(cuModuleLoadDataEx) = on_module_load,
    CALL(cuModuleLoadFatBinary) = on_module_load,
    CALL(cuLibraryLoadData) = on_library_load,
    CALL(cuLibraryUnload) = on_library_unload,
    CALL(cuLibraryGetKernel) = on_part_asked,
    CALL(cuLibraryGetModule) = on_part_asked,
    CALL(cuKernelGetFunction) = on_part_asked,

    CALL(cuMemAlloc_v2) = on_memory_change,
    CALL(cuMemAllocPitch_v2) = on_memory_change,
    CALL(cuMemAllocManaged) = on_memory_change,
    CALL(cuMemAllocHost_v2) = on_memory_change,
    CALL(cuMemHostAlloc) = on_memory_change,
    CALL(cuMemHostRegister_v2) = on_memory_change,
    CALL(cuMemHostUnregister) = on_memory_change,
    CALL(cuMemFree_v2) = on_memory_change,
    CALL(cuMemFreeHost) = on_memory_change,
    CALL(cuMemMap) = on_memory_change,
    CALL(cuMemUnmap) = on_memory_change,

    CALL(cuCtxSynchronize) = on_wait,
#if CUDA_VERSION >= 13000
    CALL(cuCtxSynchronize_v2) = on_wait,
#endif
    CALL(cuStreamSynchronize) = on_wait,
    CALL(cuStreamSynchronize_ptsz) = on_wait,
    CALL(cuMemcpyDtoH_v2) = on_wait,
    CALL(cuMemcpyDtoH_v2_ptds) = on_wait,
};

static void on_driver_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (calls_are_own)
        return;
    calls_are_own = true;
    uint64_t opened = recorder_open_callback(id, call);
    CallHandler *handler = id < COUNT_OF(HANDLERS) ? HANDLERS[id] : NULL;
    if (handler)
        handler(id, call);
    if (handler != launches_on_kernel)
        snapshot_call(id, call);
    recorder_close_callback(id, call, opened);
    calls_are_own = false;
}

// These pass the guard above: with lazy loading, a cubin may arrive inside one of our own questions.
static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
        uint64_t start = log_now();
        modules_note_load(resource->context, resource->resourceDescriptor);
        recorder_note_module(start);
    } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
        modules_note_unload(resource->resourceDescriptor);
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        snapshot_note_context_end(resource->context);
        recorder_note_context_end();
    }
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused;
    int programs_errno = errno;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_driver_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    errno = programs_errno;
}

void calls_ignore_all(void)
{
    cupti.cuptiEnableAllDomains(0, subscriber);
}

static bool subscribe(const WatchRequest *request, const char *folder, Error *error)
{
    if (!cupti_check(cupti.cuptiSubscribe(&subscriber, on_callback, NULL), "watch launches", error))
        return false;
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED);
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    for (CUpti_CallbackId id = 0; id < COUNT_OF(HANDLERS); id++)
        if (HANDLERS[id])
            cupti.cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    snapshot_start(subscriber, request, folder);
    return true;
}

// Whatever goes wrong here, the program runs on.
__attribute__((visibility("default"))) int InitializeInjection(void)
{
    static bool has_started;
    const char *folder = getenv(TRACE_FOLDER_VARIABLE);
    if (!folder || has_started)
        return 1;
    has_started = true;
    double began = clock_now();
    static Arena memory;
    static WatchRequest request;
    folder = arena_string(&memory, folder);
    request = request_load(&memory, folder);
    if ((request.closes && clock_now() >= request.closes) || !path_is_folder(folder))
        return 1;
    journal_open(folder);
    modules_start(folder);
    Error error;
    if (!driver_load(&error) || !cupti_load(&error) || !subscribe(&request, folder, &error) ||
        !journal_start(&request, snapshot_close_window, &error))
        journal_give_up(error.message);
    else if (request.logs_events)
        recorder_start(subscriber, began, snapshot_is_wanted());
    return 1;
}
