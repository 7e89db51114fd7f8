// Each `at:` comment gives a call and its function, in the order in which they are first made.
#include <memory>
#include <thrust/device_malloc.h>

__global__ void plain(float *x) { x[0] = 1; }

namespace space {
template <int N> __global__ void generic(float *x) { x[0] = N; }
}

int failures;

__attribute__((noinline)) void cudaFetch(float *to, float *from)
{
    failures += cudaMemcpy(to, from, 4, cudaMemcpyDeviceToHost); // at: cudaMemcpy cudaFetch
}

static inline __attribute__((always_inline)) void inlined(float **x)
{
    failures += cudaMalloc(x, 4); // at: cudaMalloc inlined
}

int main(int count, char **)
{
    float host[2], *x = host;
    for (int i = 0; i < 3 * count; i++) {
        cudaFetch(host, x);                                // first caller
        cudaFetch(host + 1, x);                            // second caller
        inlined(&x);                                       // inlining caller
        cudaMemcpy(x, host, 1, cudaMemcpyHostToDevice);    // at: cudaMemcpy main
        cudaMemcpy(x, host, 2, cudaMemcpyHostToDevice);    // at: cudaMemcpy main
        plain<<<1, 1>>>(x);                                // at: plain<<<...>>> main
        space::generic<3><<<1, 1>>>(x);                    // at: generic<<<...>>> main
        thrust::device_malloc<float>(4);                   // at: thrust::device_malloc main
        std::unique_ptr<void, decltype(&cudaFree)>(x, cudaFree).reset(); // at: cudaFree main
    }
}
