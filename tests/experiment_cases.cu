// Kernels for the experiments of `profile`. Above each is `// RULE GRID BLOCK N`, and for one that must be refused,
// words of the reason. NAME_fixed is what a programmer would make of NAME. `in` holds numbers from 0 to 1, and both
// arrays have 16 Mi elements and a few more.
#include <cstdio>
#define KERNEL(name) extern "C" __global__ void name(float *out, const float *in, int n)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// uncoalesced 1024 256 64
KERNEL(row_peaks)
{
    float peak = 0;
    for (int c = 0; c < n; c++) peak = fmaxf(peak, in[THREAD * n + c]);
    out[THREAD] = peak;
}
// fixed 1024 256 64
KERNEL(row_peaks_fixed)
{
    float peak = 0;
    for (int c = 0; c < n; c++) peak = fmaxf(peak, in[c * 262144 + THREAD]);
    out[THREAD] = peak;
}
// uncoalesced 256,256 16,16 4096
KERNEL(swapped)
{
    int x = THREAD, y = blockIdx.y * 16 + threadIdx.y;
    out[x * n + y] = 2 * in[x * n + y];
}
// fixed 256,256 16,16 4096
KERNEL(swapped_fixed)
{
    int x = THREAD, y = blockIdx.y * 16 + threadIdx.y;
    out[y * n + x] = 2 * in[y * n + x];
}
// uncoalesced 4096 256 0
KERNEL(one_member) { out[THREAD] = in[THREAD * 16 + 3] + in[THREAD * 16 + 12]; }
// fixed 4096 256 0
KERNEL(one_member_fixed) { out[THREAD] = in[THREAD + (3 << 20)] + in[THREAD + (12 << 20)]; }
// uncoalesced 16384 256 0
KERNEL(shuffled) { out[THREAD] = in[__brev(THREAD) >> 10]; }
// fixed 16384 256 0
KERNEL(shuffled_fixed) { out[THREAD] = in[THREAD]; }
// uncoalesced 1024 256 64
KERNEL(ragged)
{
    int start = THREAD * n + THREAD * THREAD % 37;
    float peak = 0;
    for (int c = 0; c < n; c++) peak = fmaxf(peak, in[start + c]);
    out[THREAD] = peak;
}
// fixed 1024 256 64
KERNEL(ragged_fixed)
{
    float peak = 0;
    for (int c = 0; c < n; c++) peak = fmaxf(peak, in[c * 262144 + THREAD]);
    out[THREAD] = peak;
}
// uncoalesced 256 256 200: decide addresses
KERNEL(row_indices)
{
    float sum = 0;
    for (int c = 0; c < n; c++) sum += out[(int)(in[THREAD * n + c] * 8)];
    out[THREAD + 8] = sum;
}
// uncoalesced 256 256 200: decide how long a loop runs
KERNEL(row_search)
{
    int c = 0;
    while (c < n && in[THREAD * n + c] < 0.999f) c++;
    out[THREAD] = c;
}
// uncoalesced 1024 256 63: decide a branch
KERNEL(row_filter)
{
    float sum = 0;
    for (int c = 0; c < n; c++)
        if (in[THREAD * n + c] > 0.5f) out[c * 262144 + THREAD] = sum += out[c * 262144 + THREAD + 1];
}

template <int PITCH> __device__ void column_sums(float *out, const float *in, int n)
{
    __shared__ float tile[32 * PITCH];
    int x = threadIdx.x % 32, y = threadIdx.x / 32;
    for (int k = 0; k < 32; k += 8) tile[(y + k) * PITCH + x] = in[blockIdx.x * 1024 + (y + k) * 32 + x];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < n; k++) sum += tile[x * PITCH + (y + k) % 32];
    out[THREAD] = sum;
}
// bank-conflict 8192 256 16
KERNEL(banks) { column_sums<32>(out, in, n); }
// fixed 8192 256 16
KERNEL(banks_fixed) { column_sums<33>(out, in, n); }
// bank-conflict 8192 256 16: decide addresses
KERNEL(banks_of_indices)
{
    __shared__ int next[1024];
    for (int k = 0; k < 4; k++) next[k * 256 + threadIdx.x] = in[THREAD + k] * 1000;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < n; k++) sum += in[next[threadIdx.x % 32 * 32 + k]];
    out[THREAD] = sum;
}

__constant__ float steps[32] = {1, 2, 3};
__device__ float steps_in_memory[32] = {1, 2, 3};
// divergent-constant 16384 256 0
KERNEL(look_up)
{
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += steps[(threadIdx.x * 7 + k) % 32];
    out[THREAD] = sum * in[THREAD];
}
// fixed 16384 256 0
KERNEL(look_up_fixed)
{
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += steps_in_memory[(threadIdx.x * 7 + k) % 32];
    out[THREAD] = sum * in[THREAD];
}
#define SERIES(table)                                                                                                  \
    float x = in[THREAD], y = 0;                                                                                       \
    _Pragma("unroll") for (int k = 0; k < 32; k++) y = y * x + table[k];                                               \
    out[THREAD] = y;
// uniform-load 16384 256 0
KERNEL(series) { SERIES(steps_in_memory) }
// fixed 16384 256 0
KERNEL(series_fixed) { SERIES(steps) }

// serial-loads 64 128 8192
KERNEL(decay)
{
    float level = 0;
    for (int row = 0; row < 1024; row++) out[row * n + THREAD] = level = 0.9f * level + in[row * n + THREAD];
}
// fixed 64 128 8192
KERNEL(decay_fixed)
{
    float level = 0, batch[8];
    for (int row = 0; row < 1024; row += 8) {
        for (int k = 0; k < 8; k++) batch[k] = in[(row + k) * n + THREAD];
        for (int k = 0; k < 8; k++) out[(row + k) * n + THREAD] = level = 0.9f * level + batch[k];
    }
}

template <int ALIGNMENT> struct alignas(ALIGNMENT) Point {
    float x, y, z, w;
};
template <class T> __device__ void norms(float *out, const T *in, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++) {
        T p = in[THREAD + 8 * k];
        sum += p.x * p.y + p.z * p.w;
    }
    out[THREAD] = sum;
}
// split-load 8192 256 16
KERNEL(points) { norms(out, (const Point<4> *)in, n); }
// fixed 8192 256 16
KERNEL(points_fixed) { norms(out, (const Point<16> *)in, n); }
template <int ALIGNMENT> struct alignas(ALIGNMENT) Grey {
    unsigned char level[8];
};
template <class T> __device__ void paint(T *out, const float *in)
{
    T pixel;
    for (int k = 0; k < 8; k++) pixel.level[k] = (int)(in[THREAD] * 255) >> k;
    out[THREAD] = pixel;
}
// split-store 16384 256 0
KERNEL(bytes) { paint((Grey<1> *)out, in); }
// fixed 16384 256 0
KERNEL(bytes_fixed) { paint((Grey<8> *)out, in); }

// redundant-load 4096 256 64
KERNEL(gather_up)
{
    for (int k = 0; k < n; k++) out[THREAD] += in[0] * in[THREAD + 32 * k];
}
// fixed 4096 256 64
KERNEL(gather_up_fixed)
{
    float sum = out[THREAD], scale = in[0];
    for (int k = 0; k < n; k++) sum += scale * in[THREAD + 32 * k];
    out[THREAD] = sum;
}

// redundant-load 4096 256 64: decide addresses
KERNEL(own_cursor)
{
    int *cursors = (int *)out;
    for (int k = 0; k < n; k++) cursors[THREAD + 1048576 * (1 + (cursors[THREAD] & 7))] = in[THREAD + 32 * k];
}

// no-reuse 64,256 32,8 2048
KERNEL(distances)
{
    int x = THREAD, y = blockIdx.y * 8 + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += fabsf(in[k * n + x] - in[(n + y) * n + k]);
    out[y * n + x] = sum;
}
// fixed 16,64 32,8 2048
KERNEL(distances_fixed)
{
    int x = blockIdx.x * 128 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y * 4;
    float sum[4][4] = {};
    for (int k = 0; k < n; k++)
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) sum[i][j] += fabsf(in[k * n + x + 32 * j] - in[(n + y + i) * n + k]);
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) out[(y + i) * n + x + 32 * j] = sum[i][j];
}

#define DIGITS(Type, base)                                                                                             \
    float sum = 0;                                                                                                     \
    for (Type at = THREAD; at < THREAD + 32; at++) sum += in[at % (base) + at / (base)];                               \
    out[THREAD] = sum;
// slow-division 8192 256 1000
KERNEL(digits) { DIGITS(size_t, n) }
// fixed 8192 256 1000
KERNEL(digits_fixed) { DIGITS(size_t, 1000) }
// slow-division 8192 256 1000: divisor changes
KERNEL(own_divisors)
{
    int sum = 0;
    for (int k = 1; k < 64; k++) sum += (THREAD + n) % (THREAD + k);
    out[THREAD] = in[sum % 64];
}
// slow-division 8192 256 64
KERNEL(ratios)
{
    float x = in[THREAD] + 1, y = 0;
    for (int k = 0; k < n; k++) y = (y + k) / x;
    out[THREAD] = y;
}
// fixed 8192 256 64
KERNEL(ratios_fixed)
{
    float x = 1 / (in[THREAD] + 1), y = 0;
    for (int k = 0; k < n; k++) y = (y + k) * x;
    out[THREAD] = y;
}

// accidental-fp64 8192 256 64
KERNEL(logistic)
{
    float y = in[THREAD];
    for (int k = 0; k < n; k++) y = 3.7 * y * (1 - y) + 1e-9;
    out[THREAD] = y;
}
// fixed 8192 256 64
KERNEL(logistic_fixed)
{
    float y = in[THREAD];
    for (int k = 0; k < n; k++) y = 3.7f * y * (1 - y) + 1e-9f;
    out[THREAD] = y;
}
// accidental-fp64 8192 256 16
KERNEL(fades)
{
    float y = in[THREAD];
    for (int k = 0; k < n; k++) y = exp(-0.5 * y);
    out[THREAD] = y;
}
// fixed 8192 256 16
KERNEL(fades_fixed)
{
    float y = in[THREAD];
    for (int k = 0; k < n; k++) y = expf(-0.5f * y);
    out[THREAD] = y;
}

// slow-math 4096 256 64
KERNEL(waves)
{
    float x = in[THREAD], sum = 0;
    for (int k = 0; k < n; k++, x += 0.01f)
        sum += cosf(x) * x;
    out[THREAD] = sum;
}
// fixed 4096 256 64
KERNEL(waves_fixed)
{
    float x = in[THREAD], sum = 0;
    for (int k = 0; k < n; k++, x += 0.01f) sum += __cosf(x) * x;
    out[THREAD] = sum;
}
// slow-math 4096 256 32
KERNEL(powers)
{
    float x = in[THREAD] + 0.5f, sum = 0;
    for (int k = 0; k < n; k++, x += 0.01f)
        sum += powf(x, in[k]);
    out[THREAD] = sum;
}
// fixed 4096 256 32
KERNEL(powers_fixed)
{
    float x = in[THREAD] + 0.5f, sum = 0;
    for (int k = 0; k < n; k++, x += 0.01f) sum += __powf(x, in[k]);
    out[THREAD] = sum;
}
// slow-math 4096 256 64: it would change values
KERNEL(wave_table)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += in[(int)(100 + 99 * sinf(THREAD * 1e-6f + 0.01f * k))];
    out[THREAD] = sum;
}

// local-array 4096 256 32
KERNEL(votes)
{
    float count[8] = {};
    for (int k = 0; k < n; k++) count[(int)(in[THREAD + 32 * k] * 8) & 7] += k;
    out[THREAD] = count[0] * count[1] + count[2] * count[3] + count[4] * count[5] + count[6] * count[7];
}
// fixed 4096 256 32
KERNEL(votes_fixed)
{
    float count[8] = {};
    for (int k = 0; k < n; k++)
        for (int c = 0; c < 8; c++) count[c] += c == ((int)(in[THREAD + 32 * k] * 8) & 7) ? k : 0;
    out[THREAD] = count[0] * count[1] + count[2] * count[3] + count[4] * count[5] + count[6] * count[7];
}

// atomic-contention 1024 256 0
KERNEL(total) { atomicAdd(out, in[THREAD] * in[THREAD]); }
// fixed 1024 256 0
KERNEL(total_fixed)
{
    __shared__ float parts[8];
    float sum = in[THREAD] * in[THREAD];
    for (int gap = 16; gap; gap /= 2) sum += __shfl_down_sync(~0u, sum, gap);
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x) return;
    for (int warp = 1; warp < 8; warp++) sum += parts[warp];
    atomicAdd(out, sum);
}
// atomic-contention 1024 256 0: decide addresses
KERNEL(append) { out[1 + (int)atomicAdd(out, 1.f) % 1000000] = in[THREAD]; }

// atomic-cas-loop 8192 256 0
KERNEL(swap_sums)
{
    int *sum = (int *)&out[THREAD % 16384], seen = *sum, expected;
    float x = in[THREAD];
    do {
        expected = seen;
        seen = atomicCAS(sum, expected, __float_as_int(x + __int_as_float(expected)));
    } while (seen != expected);
}
// fixed 8192 256 0
KERNEL(swap_sums_fixed) { atomicAdd(&out[THREAD % 16384], in[THREAD]); }

// sync-wait 16384 256 0
KERNEL(tree)
{
    __shared__ float parts[256];
    parts[threadIdx.x] = in[THREAD];
    __syncthreads();
    for (int half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x < half) parts[threadIdx.x] = fmaxf(parts[threadIdx.x], parts[threadIdx.x + half]);
        __syncthreads();
    }
    if (!threadIdx.x) out[blockIdx.x] = parts[0];
}
// fixed 16384 256 0
KERNEL(tree_fixed)
{
    __shared__ float parts[8];
    float peak = in[THREAD];
    for (int gap = 16; gap; gap /= 2) peak = fmaxf(peak, __shfl_down_sync(~0u, peak, gap));
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = peak;
    __syncthreads();
    if (threadIdx.x) return;
    for (int warp = 1; warp < 8; warp++) peak = fmaxf(peak, parts[warp]);
    out[blockIdx.x] = peak;
}
__device__ int lock;
// sync-wait 128 256 0
KERNEL(locked)
{
    if (!threadIdx.x)
        while (atomicCAS(&lock, 0, 1)) {}
    __syncthreads();
    ((volatile float *)out)[threadIdx.x] += in[THREAD];
    __threadfence();
    __syncthreads();
    if (!threadIdx.x) atomicExch(&lock, 0);
}
// fixed 128 256 0
KERNEL(locked_fixed) { atomicAdd(&out[threadIdx.x], in[THREAD]); }
// sync-wait 128 256 0: decide addresses
KERNEL(locked_list)
{
    volatile int *list = (int *)out;
    if (!threadIdx.x) {
        while (atomicCAS(&lock, 0, 1)) {}
        list[1 + (list[0] & 1023)] = in[blockIdx.x];
        list[0] = list[0] + 1;
        __threadfence();
        atomicExch(&lock, 0);
    }
}

// device-printf 8192 256 32
KERNEL(checked)
{
    float sum = 0;
    for (int k = 0; k < n; k++) {
        if (in[THREAD + k] < 0) printf("%d is negative\n", THREAD + k);
        sum += in[THREAD + k];
    }
    out[THREAD] = sum;
}
// fixed 8192 256 32
KERNEL(checked_fixed)
{
    float sum = 0;
    for (int k = 0; k < n; k++) sum += in[THREAD + k];
    out[THREAD] = sum;
}

__device__ void halve_all(float *out, const float *in, int n)
{
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x) out[i] = in[i] / 2;
}
// small-grid 100 256 8000000
KERNEL(strided) { halve_all(out, in, n); }
// fixed 2000 256 8000000
KERNEL(strided_fixed) { halve_all(out, in, n); }
// small-grid 128 256 256
KERNEL(planes)
{
    for (int p = 0; p < n; p++) out[p * 32768 + THREAD] = sqrtf(in[p * 32768 + THREAD]);
}
// fixed 128,32 256 256
KERNEL(planes_fixed)
{
    for (int p = blockIdx.y; p < n; p += 32) out[p * 32768 + THREAD] = sqrtf(in[p * 32768 + THREAD]);
}
__device__ void orbit(float *out, const float *in, int n)
{
    float x = in[THREAD], y = 0.1f, z = 0.2f, w = 0.3f;
    for (int k = 0; k < n; k++) x = x * w + 0.1f, y = y * z + 0.1f, z = z * x + 0.1f, w = w * y + 0.1f;
    out[THREAD] = x + y + z + w;
}
// small-grid 8 1024 4000
KERNEL(large_blocks) { orbit(out, in, n); }
// fixed 256 32 4000
KERNEL(large_blocks_fixed) { orbit(out, in, n); }
// small-grid 8 256 512: each other's path
KERNEL(claims)
{
    int first = atomicAdd((int *)out, 1) % 2048;
    for (int p = 0; p < n; p++) out[2 + p * 2048 + first] = in[p * 2048 + THREAD];
}

// low-occupancy 262144 16 0
KERNEL(tiny_blocks) { out[THREAD] = in[THREAD] + 1; }
// fixed 16384 256 0
KERNEL(tiny_blocks_fixed) { out[THREAD] = in[THREAD] + 1; }

__device__ __forceinline__ void moments(float *out, const float *in, int n)
{
    float sums[48] = {};
    for (int k = 0; k < n; k++) {
        float x = in[k * 131072 + THREAD], power = 1;
#pragma unroll
        for (int p = 0; p < 48; p++, power *= x) sums[p] += power;
    }
#pragma unroll
    for (int p = 0; p < 48; p++) out[p * 131072 + THREAD] = sums[p];
}
#undef KERNEL
#define KERNEL(name, ...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(float *out, const float *in, int n)
// register-spill 512 256 64
KERNEL(capped, 1024, 2) { moments(out, in, n); }
// fixed 512 256 64
KERNEL(capped_fixed, 256) { moments(out, in, n); }
