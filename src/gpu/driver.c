#include "gpu/driver.h"

#include <dlfcn.h>

// cuda.h renames many functions, as cuMemAlloc to cuMemAlloc_v2, and this sees the new name.
#define QUOTE(name) #name
#define WAY_OUT "measuring needs an NVIDIA GPU and its driver, unlike check, diff and show; see `cuwhy doctor`"

Driver driver;

static CUresult unsupported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *library_function(void *library, const char *name, void *fallback)
{
    void *function = dlsym(library, name);
    return function ? function : fallback;
}

bool driver_load(Error *error)
{
    if (driver.cuInit)
        return true;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return fail(error, "no NVIDIA driver was found (%s); " WAY_OUT, dlerror());
#define FUNCTION(name) driver.name = library_function(library, QUOTE(name), (void *)unsupported);
#include "gpu/driver.def"
#undef FUNCTION
    return true;
}

bool driver_start(Error *error)
{
    if (!driver_load(error))
        return false;
    int count = 0;
    CUresult result = driver.cuInit(0);
    if (!result)
        result = driver.cuDeviceGetCount(&count);
    if (result || !count)
        return fail(error, "no usable GPU was found (%s); " WAY_OUT,
                    driver_error_name(result ? result : CUDA_ERROR_NO_DEVICE));
    return true;
}

const char *driver_error_name(CUresult result)
{
    const char *name = NULL;
    return driver.cuGetErrorName && !driver.cuGetErrorName(result, &name) && name ? name : "an unknown CUDA error";
}

bool driver_check(CUresult result, const char *action, Error *error)
{
    if (!result)
        return true;
    const char *words = NULL;
    if (driver.cuGetErrorString(result, &words) || !words)
        words = "the driver refused";
    return fail(error, "cannot %s: %s (%s)", action, words, driver_error_name(result));
}

CUresult driver_device_name(char *name, size_t size)
{
    CUdevice device = 0;
    CUresult result = driver.cuCtxGetDevice(&device);
    return result ? result : driver.cuDeviceGetName(name, (int)size - 1, device);
}

int driver_device_attribute(CUdevice_attribute attribute)
{
    CUdevice device = 0;
    int value = 0;
    return driver.cuCtxGetDevice(&device) || driver.cuDeviceGetAttribute(&value, attribute, device) ? 0 : value;
}

uint32_t driver_device_sm(void)
{
    return 10 * driver_device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           driver_device_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}
