// Kernels for the tests of `cuwhy cost`, and a program that launches them. -DKEEP=0 to 2 varies `by_hand`.
#include "../../include/cuwhy_keep.h"

enum { BLOCKS = 1024, THREADS = 256, COUNT = BLOCKS * THREADS };

__global__ void crossings(int *out, const float *in, int n)
{
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    int count = 0;
    for (int i = 0; i < n; i++) {
        float x = in[id + i * 32]; // load
#pragma unroll
        for (int step = 0; step < 64; step++)
            x = x * x + 0.125f; // chain
        count += x > 0.14f; // test
    }
    __syncthreads(); // barrier
    // no code
    out[id] = count; // store
}

// The costlier kernel, which a capture would take unless it were aimed.
__global__ void chase(int *out, const float *in, int n)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < n; i++) {
        unsigned key = __float_as_uint(in[at]);
        at = (at * at * 33 + key + i) % COUNT; // hop
    }
    out[at] = 1;
}

__global__ void by_hand(const float *in, int n)
{
    for (int i = 0; i < n; i++) {
#if KEEP == 2
        float x = cuwhy_opaque(0.25f);
#else
        float x = in[threadIdx.x + i];
#endif
#pragma unroll
        for (int step = 0; step < 64; step++)
            x = x * x + 0.125f;
#if KEEP
        cuwhy_keep(x);
#else
        asm volatile("" : : "f"(x));
#endif
    }
}

template <typename T> __device__ bool survives(T value) { return cuwhy_opaque(value) == value; }

// Stores a 1 only if nothing was changed on the way.
__global__ void round_trip(int *out)
{
    cuwhy_keep(0);
    cuwhy_keep(~0ULL);
    *out = survives(-7) && survives(3ULL << 40) && survives(0.1f) && survives(-0.1) && survives('x') && survives(out);
}

int main()
{
    int *out, is_right = 0;
    float *in;
    cudaMalloc(&out, COUNT * sizeof *out);
    cudaMalloc(&in, 2 * COUNT * sizeof *in);
    cudaMemset(in, 0x3d, 2 * COUNT * sizeof *in);
    crossings<<<BLOCKS, THREADS>>>(out, in, 256);
    chase<<<BLOCKS, THREADS>>>(out, in, 1024);
    by_hand<<<BLOCKS, THREADS>>>(in, 256);
    round_trip<<<1, 1>>>(out);
    cudaMemcpy(&is_right, out, sizeof is_right, cudaMemcpyDeviceToHost);
    return is_right == 1 ? 0 : 1;
}
