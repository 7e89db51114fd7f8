// Launches the kernels of kernels.cu, from the cubin that the first argument names. It uses the driver alone, since the
// CUDA runtime calls parts of it that are not documented. A second argument is the status to end with, and any more
// are the mangled names of other kernels, which are launched as `cool` is.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 1 << 18, OUTPUT_BYTES = 4 * THREADS, INPUTS = 1 << 14 };

#define CHECK(call) check(call, #call)

static void check(CUresult result, const char *call)
{
    if (result) {
        fprintf(stderr, "%s gave error %d\n", call, result);
        exit(1);
    }
}

static CUmodule load(const char *path)
{
    static _Alignas(8) char cubin[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file || !fread(cubin, 1, sizeof cubin, file) || fclose(file))
        check(CUDA_ERROR_FILE_NOT_FOUND, path);
    CUmodule module = NULL;
    CHECK(cuModuleLoadData(&module, cubin));
    return module;
}

// Each launch starts from the same memory, so that any of them may be captured.
static void launch(CUmodule module, const char *name, unsigned width, unsigned height, void **arguments)
{
    CUfunction kernel = NULL;
    CHECK(cuModuleGetFunction(&kernel, module, name));
    CHECK(cuMemsetD8(*(CUdeviceptr *)arguments[0], 0, OUTPUT_BYTES));
    CHECK(cuLaunchKernel(kernel, THREADS / width / height, 1, 1, width, height, 1, 0, NULL, arguments, NULL));
    CHECK(cuCtxSynchronize());
}

int main(int count, char **words)
{
    CUcontext context = NULL;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CUmodule module = load(count > 1 ? words[1] : "kernels.cubin");

    static float inputs[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        inputs[i] = (float)(1 + i % 4) / 8;
    CUdeviceptr out = 0, in = 0;
    void *image = NULL;
    CHECK(cuMemAlloc(&out, OUTPUT_BYTES));
    CHECK(cuMemAlloc(&in, sizeof inputs));
    CHECK(cuMemHostAlloc(&image, OUTPUT_BYTES, 0));
    CHECK(cuMemcpyHtoD(in, inputs, sizeof inputs));

    for (int i = 0; i < 3; i++)
        launch(module, "_Z12row_productsPfPKfi", 32, 32, (void *[]){&out, &in, &(int){64}});
    launch(module, "_Z5paintP5Pixel", 256, 1, (void *[]){(void *)&image});
    launch(module, "_Z4coolPfPKfi", 256, 1, (void *[]){&out, &in, &(int){200}});
    launch(module, "_Z9crossingsPiPKfi", 256, 1, (void *[]){&out, &in, &(int){256}});
    for (int i = 3; i < count; i++)
        launch(module, words[i], 256, 1, (void *[]){&out, &in, &(int){200}});
    puts("the program ran");
    return count > 2 ? (int)strtol(words[2], NULL, 10) : 0;
}
