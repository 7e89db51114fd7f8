// Stands in for libcuda and CUPTI, with two GPUs that run nothing and deny their counters. $MOCK names a way to fail.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OUT_OF_MEMORY = 2, NO_DEVICE = 100, DRIVER_MISMATCH = 803 };
enum { MULTIPROCESSORS = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };
enum { CUPTI_NOT_INITIALIZED = 15, CUPTI_INSUFFICIENT_PRIVILEGES = 35 };

static int is(const char *way)
{
    return getenv("MOCK") && !strcmp(getenv("MOCK"), way);
}

// As deaf to signals as a process can make itself.
static void hang(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    for (;;)
        pause();
}

__attribute__((constructor)) static void on_load(void)
{
    dprintf(STDOUT_FILENO, "noise\n");
    dprintf(STDERR_FILENO, "noise\n");
    if (is("crash-on-load"))
        abort();
}

int cuInit(void)
{
    if (is("hang"))
        hang();
    return is("no-device") ? NO_DEVICE : is("mismatch") ? DRIVER_MISMATCH : 0;
}

int cuGetErrorName(int result, const char **name)
{
    *name = result == DRIVER_MISMATCH ? "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" : "CUDA_ERROR_OUT_OF_MEMORY";
    return 0;
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return index >= 2;
}

int cuDeviceGetName(char *name, int size, int device)
{
    return snprintf(name, (size_t)size, device ? "Newer \033[2J" : "Older") < 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    int sm = device && !is("old") ? 86 : 61;
    *value = attribute == CAPABILITY_MAJOR ? sm / 10 : attribute == CAPABILITY_MINOR ? sm % 10 : 0;
    *value += attribute == MULTIPROCESSORS ? 20 + device : 0;
    return 0;
}

#define GIVES(function, number)                                                                                        \
    int function(int *out)                                                                                             \
    {                                                                                                                  \
        *out = (number);                                                                                               \
        return 0;                                                                                                      \
    }

#ifndef VERSION
#define VERSION 12040
#endif

GIVES(cuDriverGetVersion, VERSION)
GIVES(cuDeviceGetCount, 2)
GIVES(cuptiGetVersion, 22)

#define RETURNS(function, result)                                                                                      \
    int function(void)                                                                                                 \
    {                                                                                                                  \
        return (result);                                                                                               \
    }

RETURNS(cuDevicePrimaryCtxRetain, is("busy") ? OUT_OF_MEMORY : 0)
RETURNS(cuCtxSetCurrent, 0)
RETURNS(cuCtxGetCurrent, 0)
RETURNS(cuCtxGetDevice, 0)
RETURNS(cuModuleLoadData, 0)
RETURNS(cuModuleGetFunction, 0)
RETURNS(cuFuncSetAttribute, 0)
RETURNS(cuLaunchKernelEx, 0)
RETURNS(cuStreamSynchronize, 0)
RETURNS(cuptiSubscribe, 0)
RETURNS(cuptiActivityEnable, is("cupti-too-new") ? CUPTI_NOT_INITIALIZED : 0)
RETURNS(cuptiProfilerInitialize, CUPTI_INSUFFICIENT_PRIVILEGES)
