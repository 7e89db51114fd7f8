#include "toolchain/local_gpu.h"

#include <dlfcn.h>
#include <pthread.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

static Arch found;

// The driver stays loaded, since it has started threads.
static void ask_driver(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!driver)
        return;
    int (*init)(unsigned) = dlsym(driver, "cuInit");
    int (*get_device)(int *, int) = dlsym(driver, "cuDeviceGet");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    int device = 0, major = 0, minor = 0;
    if (!init || !get_device || !get_attribute || init(0) || get_device(&device, 0) ||
        get_attribute(&major, CAPABILITY_MAJOR, device) || get_attribute(&minor, CAPABILITY_MINOR, device))
        return;
    Arch arch = {.sm = (uint16_t)(10 * major + minor)};
    if (arch_is_supported(arch))
        found = arch;
}

Arch local_gpu_arch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_driver);
    return found;
}
