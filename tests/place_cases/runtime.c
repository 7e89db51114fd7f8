// Stands for CUDA's static runtime: it has no lines, and each function that reaches the driver does so from within.
unsigned probe_call(void);

__attribute__((noinline)) static int libcudart_static_0(void)
{
    return !probe_call();
}

#define QUIET(name)                                                                                                    \
    long name(void)                                                                                                    \
    {                                                                                                                  \
        return 0;                                                                                                      \
    }
#define CALLS(name)                                                                                                    \
    int name(void)                                                                                                     \
    {                                                                                                                  \
        return libcudart_static_0();                                                                                   \
    }

// clang-format off
QUIET(__cudaRegisterFatBinary) QUIET(__cudaRegisterFatBinaryEnd) QUIET(__cudaUnregisterFatBinary)
QUIET(__cudaRegisterFunction) QUIET(__cudaRegisterVar) QUIET(__cudaInitModule) QUIET(__cudaGetKernel)
QUIET(__cudaPushCallConfiguration) QUIET(__cudaPopCallConfiguration) QUIET(cudaGetLastError) QUIET(cudaGetErrorName)
QUIET(cudaGetErrorString)
CALLS(__cudaLaunchKernel) CALLS(cudaLaunchKernel) CALLS(cudaMalloc) CALLS(cudaMemcpy) CALLS(cudaFree)
