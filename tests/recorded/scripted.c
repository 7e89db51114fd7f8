// Does what its arguments say, one after another, with the kernels of the kernels.cubin in the current folder:
//
//     KERNEL[*N]       launches it, N times        fill=BYTE        fills its first argument's memory
//     node=KERNEL      adds it to the graph        graph[*N]        launches the graph, N times
//     point=MIB        stores a pointer to new memory in its second argument's
//     take=MIB         allocates                   free             prints how many MiB are free
//     grid=BLOCKS      for later launches          count=N          likewise their third argument
//     sleep=MS         waits                       reset            resets the device
//     up=BYTES         copies to the device        down=BYTES       and back; `later=BYTES` does so in the stream
//     host=BYTE        fills the host's buffer     pin              makes that buffer a pinned one
//     stream=FLAGS     creates one for later steps wait, poll       for the stream; `sync` is for the device
//     mark             records an event, has the default stream wait for it, and waits for it
//     rows             copies 3 rows of 16 bytes   bad              makes a copy that fails
//     cycle=BYTES      allocates and frees         thread           copies a byte on a new thread
//     fork             a child that only exits     kill             ends it by a signal
#include <cuda.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 1 << 20 };

static struct {
    const char *name, *mangled_name;
    CUfunction function;
} kernels[] = {{"cool", "_Z4coolPfPKfi", NULL},
               {"crossings", "_Z9crossingsPiPKfi", NULL},
               {"row_products", "_Z12row_productsPfPKfi", NULL}};

static CUmodule module;
static CUdeviceptr out, in;
static int count = 64;
static unsigned grid = 1024;
static void *arguments[] = {&out, &in, &count};
static char pageable[BYTES];
static void *host = pageable;
static CUstream stream;
static CUgraph graph;
static CUgraphExec executable;

static void check(CUresult result)
{
    if (result) {
        fprintf(stderr, "error %d\n", result);
        exit(1);
    }
}

static void start(void)
{
    static _Alignas(8) char cubin[1 << 20];
    FILE *file = fopen("kernels.cubin", "rb");
    check(!file || !fread(cubin, 1, sizeof cubin, file) || fclose(file));
    CUcontext context = NULL;
    check(cuInit(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadData(&module, cubin));
    check(cuMemAlloc(&out, BYTES));
    check(cuMemAlloc(&in, BYTES));
    check(cuGraphCreate(&graph, 0));
}

static CUfunction kernel_named(const char *name)
{
    size_t i = 0;
    while (strcmp(kernels[i].name, name) != 0)
        check(++i == sizeof kernels / sizeof *kernels);
    if (!kernels[i].function)
        check(cuModuleGetFunction(&kernels[i].function, module, kernels[i].mangled_name));
    return kernels[i].function;
}

static void launch_graph(void)
{
    if (!executable)
        check(cuGraphInstantiateWithFlags(&executable, graph, 0));
    check(cuGraphLaunch(executable, NULL));
}

static void *copy_a_byte(void *unused)
{
    check(cuMemcpyHtoD(out, host, 1));
    return unused;
}

static bool move_data(const char *step, size_t number)
{
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .srcPitch = 64,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = out,
                          .dstY = 2,
                          .dstPitch = 32,
                          .WidthInBytes = 16,
                          .Height = 3};
    CUdeviceptr memory = 0;
    if (!strcmp(step, "up"))
        check(cuMemcpyHtoD(out, host, number));
    else if (!strcmp(step, "down"))
        check(cuMemcpyDtoH(host, out, number));
    else if (!strcmp(step, "later"))
        check(cuMemcpyDtoHAsync(host, out, number, stream));
    else if (!strcmp(step, "rows"))
        check(cuMemcpy2D(&rows));
    else if (!strcmp(step, "bad"))
        check(!cuMemcpyHtoD(out, NULL, BYTES));
    else if (!strcmp(step, "host"))
        memset(host, (int)number, BYTES);
    else if (!strcmp(step, "pin"))
        check(cuMemHostAlloc(&host, BYTES, 0));
    else if (!strcmp(step, "cycle"))
        check(cuMemAlloc(&memory, number) || cuMemFree(memory));
    else
        return false;
    return true;
}

static bool order_work(const char *step, size_t number)
{
    CUevent event = NULL;
    pthread_t thread;
    if (!strcmp(step, "stream"))
        check(cuStreamCreate(&stream, (unsigned)number));
    else if (!strcmp(step, "wait"))
        check(cuStreamSynchronize(stream));
    else if (!strcmp(step, "sync"))
        check(cuCtxSynchronize());
    else if (!strcmp(step, "poll"))
        while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY)
            continue;
    else if (!strcmp(step, "mark"))
        check(cuEventCreate(&event, 0) || cuEventRecord(event, stream) || cuStreamWaitEvent(NULL, event, 0) ||
              cuEventSynchronize(event));
    else if (!strcmp(step, "thread"))
        check(pthread_create(&thread, NULL, copy_a_byte, NULL) || pthread_join(thread, NULL));
    else if (!strcmp(step, "fork"))
        fork() ? (void)wait(NULL) : exit(0);
    else if (!strcmp(step, "kill"))
        raise(SIGKILL);
    else
        return false;
    return true;
}

static void perform(const char *step, const char *value)
{
    size_t number = strtoul(value, NULL, 0), free = 0;
    CUdeviceptr memory = 0;
    if (!strcmp(step, "fill")) {
        check(cuMemsetD8(out, (unsigned char)number, BYTES));
    } else if (!strcmp(step, "node")) {
        CUDA_KERNEL_NODE_PARAMS launch = {kernel_named(value), 1024, 1, 1, 256, 1, 1, .kernelParams = arguments};
        check(cuGraphAddKernelNode(&(CUgraphNode){NULL}, graph, NULL, 0, &launch));
    } else if (!strcmp(step, "grid")) {
        grid = (unsigned)number;
    } else if (!strcmp(step, "count")) {
        count = (int)number;
    } else if (!strcmp(step, "graph")) {
        launch_graph();
    } else if (!strcmp(step, "point")) {
        check(cuMemAlloc(&memory, number << 20));
        check(cuMemcpyHtoD(in + BYTES / 2, &memory, sizeof memory));
    } else if (!strcmp(step, "take")) {
        check(cuMemAlloc(&memory, number << 20));
    } else if (!strcmp(step, "free")) {
        check(cuMemGetInfo(&free, &number));
        printf("%zu MiB are free\n", free >> 20);
    } else if (!strcmp(step, "sleep")) {
        usleep((useconds_t)(1000 * number));
    } else if (!strcmp(step, "reset")) {
        check(cuDevicePrimaryCtxReset(0));
    } else if (!move_data(step, number) && !order_work(step, number)) {
        check(cuLaunchKernel(kernel_named(step), grid, 1, 1, 256, 1, 1, 0, stream, arguments, NULL));
    }
}

int main(int words, char **script)
{
    start();
    for (int i = 1; i < words; i++) {
        char *times = script[i], *value = strsep(&times, "*"), *step = strsep(&value, "=");
        for (long left = times ? strtol(times, NULL, 10) : 1; left; left--)
            perform(step, value ? value : "");
    }
    puts("the program ran");
}
