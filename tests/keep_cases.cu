// Kernels whose only work feeds cuwhy_keep, or starts from cuwhy_opaque. It needs no other header, so NVRTC builds it.
#include "cuwhy_keep.h"

#define KERNEL extern "C" __global__ void

template <typename T> static __device__ __forceinline__ T work(T x)
{
#pragma unroll
    for (int i = 0; i < 16; i++)
        x = x * x + x; // work
    return x;
}

KERNEL keeps_float(const float *in) { cuwhy_keep(work(in[threadIdx.x])); }
KERNEL keeps_double(const double *in) { cuwhy_keep(work(in[threadIdx.x])); }
KERNEL keeps_int(const unsigned *in) { cuwhy_keep(work(in[threadIdx.x])); }
KERNEL keeps_long(const unsigned long long *in) { cuwhy_keep(work(in[threadIdx.x])); }
KERNEL keeps_pointer(const unsigned *in) { cuwhy_keep(in + work(in[threadIdx.x])); }
KERNEL keeps_bool(const float *in) { cuwhy_keep(work(in[threadIdx.x]) > 1); }
KERNEL keeps_struct(const float *in) { cuwhy_keep(float2{0, work(in[threadIdx.x])}); }
KERNEL keeps_nonzero(const unsigned *in) { cuwhy_keep(work(in[threadIdx.x]) | 0x80000001); }

KERNEL keeps_in_loop(const float *in, int n)
{
#pragma unroll 1
    for (int i = 0; i < n; i++)
        cuwhy_keep(work(in[threadIdx.x + i]));
}

KERNEL keeps_loads(const float *in)
{
#pragma unroll
    for (int i = 0; i < 4; i++)
        cuwhy_keep(in[threadIdx.x + 1024 * i]);
}

KERNEL empty_asm(const float *in)
{
    float x = work(in[threadIdx.x]);
    asm volatile("" : : "f"(x));
}

KERNEL folds(float *out) { *out = work(0.01f); }
KERNEL opaque_float(float *out) { *out = work(cuwhy_opaque(0.01f)); }
KERNEL opaque_long(unsigned long long *out) { *out = work(cuwhy_opaque(3ULL << 40 | 5)); }

KERNEL hoists(float x, int n)
{
#pragma unroll 1
    for (int i = 0; i < n; i++)
        cuwhy_keep(work(x));
}

KERNEL opaque_in_loop(float x, int n)
{
#pragma unroll 1
    for (int i = 0; i < n; i++)
        cuwhy_keep(work(cuwhy_opaque(x)));
}

KERNEL opaque_pointer(const float *in, int n)
{
#pragma unroll 1
    for (int i = 0; i < n; i++)
        cuwhy_keep(*cuwhy_opaque(in));
}
