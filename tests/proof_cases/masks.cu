// flags: -DSTEP=3

#ifndef STEP
#define STEP 2
#endif
#define SHIFTED 2 << 1
#define NEXT_VALUE 1 + v
namespace binary { constexpr int BASE = 2; }
namespace ternary { constexpr int BASE = 3; }
__device__ void triple(int &span) { span *= 3; }

__global__ void mask_doubled(unsigned *out, const unsigned *in, int n) // mask-remainder safe
{
    unsigned v = in[threadIdx.x];
    for (unsigned span = 1; span < n; span *= 2)
        if (v % (2 * span) == 0) v += span + 6;
    out[threadIdx.x] = v;
}

__global__ void mask_halved(unsigned *out, const unsigned *in, int n) // mask-remainder safe
{
    int v = in[threadIdx.x] - 500;
    for (int span = 4096; span > n / 32; span /= 2)
        if (v % span != 0) v += span / 2 + 3;
    out[threadIdx.x] = v;
}

__global__ void mask_flag(unsigned *out, const unsigned *in, int n) // mask-remainder never
{
    unsigned v = in[threadIdx.x];
    for (unsigned span = 1; span < n; span *= STEP)
        if (v % span == 0) v += span + 6;
    out[threadIdx.x] = v;
}

__global__ void mask_namespace(unsigned *out, const unsigned *in, int n) // mask-remainder never
{
    using namespace ternary;
    unsigned v = in[threadIdx.x];
    for (unsigned span = 1; span < n; span *= BASE)
        if (v % span == 0) v += span + 6;
    out[threadIdx.x] = v;
}

__global__ void mask_reference(unsigned *out, const unsigned *in, int n) // mask-remainder never
{
    unsigned v = in[threadIdx.x];
    for (int span = 1; span < n; triple(span))
        if (v % span == 0) v += span + 6;
    out[threadIdx.x] = v;
}

__global__ void mask_sum(unsigned *out, const unsigned *in, int n) // mask-remainder never
{
    unsigned v = in[threadIdx.x];
    for (unsigned span = 1; span < n; span *= 2)
        if (NEXT_VALUE % span != 0) v += 5;
    out[threadIdx.x] = v;
}

__global__ void mask_shift(unsigned *out, const unsigned *in, int n) // mask-remainder safe
{
    unsigned v = in[threadIdx.x];
    for (unsigned span = 1; span < n / 4; span *= 2)
        if (v % (span * SHIFTED) == 0) v += span + 6;
    out[threadIdx.x] = v;
}

template <unsigned BASE> __device__ unsigned climb(unsigned v, int n)
{
    for (unsigned span = 1; span < n; span *= BASE)
        if (v % span == 0) v += span + 6;
    return v;
}

__global__ void mask_instance(unsigned *out, const unsigned *in, int n) // mask-remainder refused: power of two
{
    out[threadIdx.x] = climb<3>(in[threadIdx.x], n);
}
