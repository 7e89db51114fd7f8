// Pairs of operations that ptxas makes one instruction of, and that zoo.py's random chains seldom draw.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

// Half arithmetic whose result is widened.
__global__ void widen(volatile float *out, const __half2 *in, __half2 given)
{
    auto next = [&] { return in[threadIdx.x + blockDim.x * (size_t)*out]; };
    const __half one = 1.0f, root = -0.707f;
#pragma unroll
    for (int high = 0; high < 2; high++) {
        auto half = [&] { return high ? next().y : next().x; };
        *out = half() + one, *out = half() + root, *out = half() + half(), *out = half() + given.x;
        *out = half() * root, *out = half() * __half(3.0f), *out = half() * half(), *out = half() * given.y;
        *out = half() * half() + half(), *out = half() * next().x - next().y, *out = half() * root + half();
    }
}

// Comparisons that give 1.0 or 0.0. With -use_fast_math they flush denormals.
__global__ void step(volatile float *data, float given)
{
    *data = data[1] > 0 ? 1.0f : 0.0f, *data = data[1] < data[2] ? 1.0f : 0.0f, *data = data[1] >= 0.5f ? 1.0f : 0.0f;
    *data = data[1] == given ? 1.0f : 0.0f, *data = !(fabsf(data[1]) <= data[2]) ? 1.0f : 0.0f;
}

__global__ void clamp(volatile int *data, int given)
{
    *data = __vimax3_s32_relu(data[1], data[2], data[3]), *data = __vimin3_s32_relu(data[1], data[2], data[3]);
    *data = __vimax3_s32_relu(data[1], given, data[3]), *data = __vimin3_s32_relu(data[1], given, data[3]);
    *data = __vimax3_s32_relu(data[1], 77, data[3]), *data = __vimax3_s16x2_relu(data[1], data[2], data[3]);
    *data = __viaddmax_s32_relu(data[1], data[2], data[3]), *data = __viaddmin_s32_relu(data[1], given, data[3]);
}

// Halves from a word's bytes, and from literals.
template <class Half, class Bytes> __global__ void narrow(Half *out, Bytes *in)
{
    Bytes bytes = in[threadIdx.x];
    out += threadIdx.x;
    out[0] = bytes.x, out[32] = bytes.y, out[64] = bytes.z, out[96] = bytes.w;
    for (int place = 0, word = ((int *)in)[threadIdx.x + 32]; place < 4; place++)
        out[256 + 32 * place] = (decltype(bytes.x))(word >> 8 * place);
    out[128] *= Half(128u), out[160] *= Half(0x7654321fu), out[192] *= Half(-77), out[224] *= Half(12345);
}

template __global__ void narrow(__half *, char4 *);
template __global__ void narrow(__half *, uchar4 *);
template __global__ void narrow(__nv_bfloat16 *, char4 *);
template __global__ void narrow(__nv_bfloat16 *, uchar4 *);

__global__ void round_halves(short *out, const __half2 *in)
{
    __half2 pair = in[threadIdx.x];
    out += threadIdx.x;
    out[0] = __half2short_rn(pair.x), out[32] = __half2short_rn(pair.y), out[64] = __half2short_rz(pair.y);
    out[96] = __half2ushort_rn(pair.y), out[128] = __half2ushort_rd(pair.y), out[160] = __half2short_ru(pair.y);
}

#ifdef __CUDA_ARCH_FEAT_SM120_ALL
// Neighbours that share a scale, which then has a hint for reuse among the operands' bits.
__global__ void scale(float4 *out, const uint4 *in)
{
    uint4 a[4], b[4];
    for (int i = 0; i < 4; i++)
        a[i] = in[threadIdx.x + 32 * i], b[i] = in[threadIdx.x + 32 * i + 128];
    float4 d[16] = {};
#pragma unroll
    for (int i = 0; i < 32; i++) {
        float4 &c = d[i % 16];
        uint4 x = a[i % 4], y = b[i / 4 % 4];
        asm volatile("mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}, %10, {0, 0}, %11, {0, 0};"
                     : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
                     : "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "r"(y.x), "r"(y.y), "r"(b[i % 4].z), "r"(y.w));
    }
    for (int i = 0; i < 16; i++)
        out[threadIdx.x + 32 * i] = d[i];
}
#endif
