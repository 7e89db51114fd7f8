// Small kernels, each of another kind, from which seeds.py makes the fuzzer's first inputs.
#include <cstdio>

#define KERNEL extern "C" __global__ void

__device__ int total;
__constant__ float weights[64];
struct Pixel { unsigned char r, g, b, a; };

__device__ __forceinline__ float inner(const float *p) { return __ldg(p) * __shfl_xor_sync(~0u, p[1], 1); }
__device__ __forceinline__ float outer(const float *p) { return inner(p) + inner(p + 64); }
__device__ __noinline__ float apart(const float *p, int n) { return n > 1 ? apart(p + 1, n / 2) * *p + apart(p, n - 3) : outer(p); }

namespace space {
template <typename T, int N> __global__ void __launch_bounds__(128) named(T *p, short s) { p[s] = apart(p, N); }
template __global__ void named<float, 4>(float *, short);
}

KERNEL tile(float *out, const float *in, int n)
{
    __shared__ float t[32][32];
    t[threadIdx.y][threadIdx.x] = in[threadIdx.x * n + blockIdx.x];
    __syncthreads();
    out[threadIdx.x ^ 5] = t[threadIdx.x][threadIdx.y % 3];
}

KERNEL loops(float *p, const int *index, int n)
{
    float v[8] = {};
#pragma unroll 1
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        int j = index[i];
        while (j > 7)
            j = index[j >> 1];
        if (p[j] > 0)
            v[j] += weights[j] * p[0];
        p[i] = v[n & 7];
    }
}

KERNEL choose(float *p, int n)
{
    switch (n) {
    case 0: p[1] = outer(p); break;
    case 1: p[2] = 5; break;
    case 2: p[7] *= 3; break;
    case 3: p[9] += 1; break;
    case 4: atomicAdd(p, 1); break;
    case 5: printf("%d", n); break;
    case 6: __trap();
    }
}

KERNEL divide(float *p, unsigned n)
{
    unsigned i = threadIdx.x % n;
    float x = p[i] / p[n];
    p[i / 3] = x * 0.1;
}

KERNEL atomics(int *p, Pixel *pixels, cudaTextureObject_t texture)
{
    int old = *p;
    while (atomicCAS(p, old, old * 3) != old)
        old = *(volatile int *)p;
    atomicAdd(&total, tex1Dfetch<int>(texture, old));
    asm volatile("{ .reg .u32 t; add.cc.u32 t, %0, 1; addc.u32 %0, t, 0; }" : "+r"(old));
    Pixel from = pixels[threadIdx.x];
    pixels[threadIdx.x + 64] = {from.b, from.g, from.r, (unsigned char)__popc(__ballot_sync(~0u, old))};
}

KERNEL __maxnreg__(24) spill(float *p, int n)
{
    float v[22];
    for (int i = 0; i < 22; i++)
        v[i] = p[i];
#pragma unroll 1
    while (n--)
        for (int i = 0; i < 22; i++)
            v[i] *= v[(i + 7) % 22];
    for (int i = 0; i < 22; i++)
        p[i] = v[i];
}
