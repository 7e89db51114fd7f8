// The driver's half of the stand-in. The GPU's memory is the host's, and all work is done when its call returns.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "gpu/driver.h"
#include "stand_in.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MOST_ALLOCATIONS = 1024, MOST_VARIABLES = 16 };
enum { SPACING = 32 << 20, LARGEST_PARAMETERS = 256 };
#define FIRST_ADDRESS 0x300000000000 // free in every process, also under AddressSanitizer
#define GPU_BYTES (UINT64_C(64) << 30)

struct CUmod_st {
    uint8_t *cubin;
    CUdeviceptr variables[MOST_VARIABLES];
    unsigned variable_count;
};

struct CUfunc_st {
    CUmodule module;
    char *name;
    uint64_t code_hash;
    char *times; // those not yet played
};

typedef struct Allocation {
    CUdeviceptr start;
    size_t size;
    CUmemorytype type;
} Allocation;

static Allocation allocations[MOST_ALLOCATIONS], *allocations_end = allocations;
static size_t mapped_bytes;
static size_t latest_copy; // its bytes
static char *crash;        // "NUMBER NAME WORDS". As on a GPU, the process does not recover

CUresult driver_status(void)
{
    return crash ? (CUresult)take_number(&(char *){crash}) : CUDA_SUCCESS;
}

#define SUCCEEDS(function, ...)                                                                                        \
    CUresult function(__VA_ARGS__)                                                                                     \
    {                                                                                                                  \
        return driver_status();                                                                                        \
    }

#define GIVES(function, value, ...)                                                                                    \
    CUresult function(__VA_ARGS__)                                                                                     \
    {                                                                                                                  \
        *out = (value);                                                                                                \
        return CUDA_SUCCESS;                                                                                           \
    }

SUCCEEDS(cuCtxSetCurrent, CUcontext context)
SUCCEEDS(cuFuncSetAttribute, CUfunction function, CUfunction_attribute attribute, int value)
SUCCEEDS(cuCtxPushCurrent, CUcontext context)
SUCCEEDS(cuCtxPopCurrent, CUcontext *context)
SUCCEEDS(cuMemHostRegister, void *address, size_t size, unsigned flags)
SUCCEEDS(cuMemHostUnregister, void *address)
SUCCEEDS(cuMemCreate, CUmemGenericAllocationHandle *memory, size_t size, const CUmemAllocationProp *properties,
         unsigned long long flags)
SUCCEEDS(cuMemMap, CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle memory,
         unsigned long long flags)
GIVES(cuDriverGetVersion, (int)take_number(&(char *){recording_find(recording_gpu(), "driver")}), int *out)
GIVES(cuDeviceGetCount, 1, int *out)
GIVES(cuCtxGetCurrent, THE_CONTEXT, CUcontext *out)
GIVES(cuCtxGetDevice, 0, CUdevice *out)
GIVES(cuFuncGetName, function->name, const char **out, CUfunction function)
GIVES(cuFuncGetModule, function->module, CUmodule *out, CUfunction function)

CUresult cuInit(unsigned flags)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (library)
        ((int (*)(void))dlsym(library, "InitializeInjection"))();
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    WATCHED(cuDevicePrimaryCtxRetain, (*context = THE_CONTEXT, CUDA_SUCCESS), context, device);
}

static char *error_text(CUresult error)
{
    char *text = crash;
    if (text && take_number(&text) == error)
        return text;
    return error == CUDA_ERROR_NOT_FOUND
               ? "CUDA_ERROR_NOT_FOUND it is not in the recording; see tests/recorded/record.py"
               : "CUDA_ERROR_UNKNOWN the stand-in cannot do that";
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    static char copy[128];
    sscanf(error_text(error), "%127s", copy);
    *name = copy;
    return CUDA_SUCCESS;
}

GIVES(cuGetErrorString, strchr(error_text(error), ' ') + 1, CUresult error, const char **out)

CUresult cuDeviceGet(CUdevice *device, int index)
{
    *device = 0;
    return index ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "%s", recording_find(recording_gpu(), "gpu"));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    char *values = recording_find(recording_gpu(), "attributes");
    for (unsigned i = 0; i < attribute; i++)
        *value = (int)take_number(&values);
    return CUDA_SUCCESS;
}

static bool map_at(CUdeviceptr address, size_t size, int access)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    return mmap((void *)address, size, access, flags, -1, 0) == (void *)address;
}

static size_t free_bytes(void)
{
    size_t used = mapped_bytes;
    for (const Allocation *allocation = allocations; allocation < allocations_end; allocation++)
        used += allocation->type == CU_MEMORYTYPE_DEVICE ? allocation->size : 0;
    return GPU_BYTES - used;
}

static CUresult allocate(CUdeviceptr *address, size_t size, CUmemorytype type)
{
    static CUdeviceptr next = FIRST_ADDRESS;
    if (size > free_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (int tries = 0; tries < MOST_ALLOCATIONS && allocations_end < allocations + MOST_ALLOCATIONS; tries++) {
        *address = next;
        next += SPACING;
        if (map_at(*address, size, PROT_READ | PROT_WRITE)) {
            *allocations_end++ = (Allocation){*address, size, type};
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    WATCHED(cuMemAlloc_v2, allocate(address, size, CU_MEMORYTYPE_DEVICE), address, size);
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags)
{
    WATCHED(cuMemHostAlloc, allocate((CUdeviceptr *)address, size, CU_MEMORYTYPE_HOST), address, size, flags);
}

CUresult cuMemAddressReserve(CUdeviceptr *given, size_t size, size_t alignment, CUdeviceptr wanted,
                             unsigned long long flags)
{
    static CUdeviceptr next = FIRST_ADDRESS + GPU_BYTES;
    wanted = wanted ? wanted : (next += size) - size;
    *given = wanted;
    return map_at(wanted, size, PROT_NONE) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
    mapped_bytes -= size;
    return munmap((void *)address, size) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    WATCHED(cuMemGetInfo_v2, (*free = free_bytes(), *total = GPU_BYTES, CUDA_SUCCESS), free, total);
}

// All that the program had allocated is gone.
static CUresult reset(void)
{
    tell_context_end();
    while (allocations_end > allocations && allocations_end--)
        munmap((void *)allocations_end->start, allocations_end->size);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    WATCHED(cuDevicePrimaryCtxReset_v2, reset(), device);
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access, size_t count)
{
    mapped_bytes += size;
    return mprotect((void *)address, size, PROT_READ | PROT_WRITE) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

static void describe_pointer(const Allocation *allocation, CUdeviceptr address, CUpointer_attribute asked, void *answer)
{
    switch (asked) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)answer = allocation->type; break;
    case CU_POINTER_ATTRIBUTE_MAPPED: *(unsigned *)answer = true; break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: *(CUdeviceptr *)answer = address; break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)answer = allocation->start; break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)answer = allocation->size; break;
    default: break;
    }
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *asked, void **answers, CUdeviceptr address)
{
    for (const Allocation *allocation = allocations; allocation < allocations_end; allocation++)
        for (unsigned i = 0; i < count && address - allocation->start < allocation->size; i++)
            describe_pointer(allocation, address, asked[i], answers[i]);
    return CUDA_SUCCESS;
}

// What is larger than any buffer of the program only serves to measure a rate, or to flush the cache.
CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    latest_copy = size;
    if (size <= LARGEST_BUFFER)
        memcpy((void *)to, (const void *)from, size);
    return driver_status();
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    Line line = recording_gpu();
    for (char *copy; (copy = recording_next(&line, "copy"));) {
        if (take_number(&copy) == latest_copy) {
            *milliseconds = (float)take_number(&copy) / 1e6F;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data, unsigned flags)
{
    callback(stream, driver_status(), data);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    tell_call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, CUPTI_API_ENTER, NULL, CUDA_SUCCESS);
    tell_call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, CUPTI_API_EXIT, NULL, driver_status());
    return driver_status();
}

static void *lasting_copy(const void *bytes, size_t size)
{
    void *copy = malloc(size);
    if (!copy)
        abort();
    return memcpy(copy, bytes, size);
}

static CUresult load(CUmodule *module, const uint8_t *cubin)
{
    *module = lasting_copy(&(struct CUmod_st){.cubin = lasting_copy(cubin, image_size(cubin))}, sizeof **module);
    if (getenv("COMPILES"))
        tell_compilation();
    tell_module((*module)->cubin);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *cubin)
{
    WATCHED(cuModuleLoadData, load(module, cubin), module, cubin);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    uint64_t code_hash = image_code_hash(module->cubin, name);
    if (code_hash)
        *function = lasting_copy(&(struct CUfunc_st){module, strdup(name), code_hash, ""}, sizeof **function);
    return code_hash ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// Variables start as zeros, and cuwhy asks for each once.
CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    if (!(*size = image_variable_size(module->cubin, name)) || module->variable_count == MOST_VARIABLES)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = allocate(address, *size, CU_MEMORYTYPE_DEVICE);
    module->variables[module->variable_count++] = *address;
    return result;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    return image_parameter(function->module->cubin, function->name, index, offset, size) ? CUDA_SUCCESS
                                                                                         : CUDA_ERROR_INVALID_VALUE;
}

// "OFFSET SIZE HEX": the bytes are repeated until they fill the size.
static void write_pattern(uint8_t *buffer, char *text)
{
    buffer += take_number(&text);
    size_t size = take_number(&text), done = 0;
    for (; *text; text += 2)
        buffer[done++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
    for (; done && done < size; done *= 2)
        memcpy(buffer + done, buffer, done < size - done ? done : size - done);
}

static void write_results(CUfunction function, Line recorded, const uint8_t *parameters)
{
    Line line = recorded;
    for (char *text; (text = recording_next(&line, "pointer"));) {
        uint8_t *buffer = NULL;
        memcpy((void *)&buffer, parameters + take_number(&text), sizeof buffer);
        write_pattern(buffer, text);
    }
    line = recorded;
    for (char *text; (text = recording_next(&line, "variable"));) {
        CUdeviceptr address = function->module->variables[take_number(&text)];
        if (address)
            write_pattern((uint8_t *)address, text);
    }
}

static CUresult play(CUfunction function, const CUlaunchConfig *config, const uint8_t *parameters)
{
    char key[LONGEST_KEY];
    launch_key(key, function->name, (unsigned[]){config->gridDimX, config->gridDimY, config->gridDimZ},
               (unsigned[]){config->blockDimX, config->blockDimY, config->blockDimZ}, function->code_hash);
    Line recorded = recording_launch(key);
    if (crash || !recorded)
        return crash ? driver_status() : CUDA_ERROR_NOT_FOUND;
    crash = recording_find(recorded, "crash");
    write_results(function, recorded, parameters);
    if (!*function->times && recording_find(recorded, "ns"))
        function->times = recording_find(recorded, "ns");
    tell_launch(function->name, config, recorded, take_number(&function->times));
    return CUDA_SUCCESS;
}

// As cuwhy launches: with the parameters in one block.
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **each, void **extra)
{
    return play(function, config, extra[1]);
}

CUresult play_launch(const CUDA_KERNEL_NODE_PARAMS *launch)
{
    uint8_t block[LARGEST_PARAMETERS];
    for (size_t i = 0, offset = 0, size = 0; !cuFuncGetParamInfo(launch->func, i, &offset, &size); i++)
        memcpy(block + offset, launch->kernelParams[i], size);
    CUlaunchConfig config = {launch->gridDimX,
                             launch->gridDimY,
                             launch->gridDimZ,
                             launch->blockDimX,
                             launch->blockDimY,
                             launch->blockDimZ,
                             .sharedMemBytes = launch->sharedMemBytes};
    return play(launch->func, &config, block);
}

// As the program does: with a pointer to each.
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **each, void **extra)
{
    CUDA_KERNEL_NODE_PARAMS launch = {
        function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, .kernelParams = each};
    WATCHED(cuLaunchKernel, play_launch(&launch), function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared,
            stream, each, extra);
}
