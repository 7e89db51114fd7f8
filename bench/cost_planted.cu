// Kernels whose lines have planted costs, for cost_accuracy.py. kernel<N> is kernel<0> with the work of the line marked
// "planted N" scaled to nothing, and the same addresses and branches. With -DPROGRAM it times them all, by events.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

enum { WORDS = 1 << 22 };

#define STEPS(planted, count) (OFF == (planted) ? 0 : (count))
#define TIMES(planted, count) _Pragma("unroll") for (int step = 0; step < STEPS(planted, count); step++)
#define KERNEL(name) template <int OFF> __global__ void name(float *out, const float *in, unsigned zero, int rounds)

template <int COUNT> __device__ __forceinline__ float polish(float x, float c)
{
#pragma unroll
    for (int step = 0; step < COUNT; step++)
        x = x * c + 0.25f;
    return x;
}

// Returns `i`, which the compiler cannot know.
template <int COUNT> __device__ __forceinline__ unsigned stir(unsigned i, unsigned zero)
{
#pragma unroll
    for (int step = 0; step < COUNT; step++)
        i += i * i * zero;
    return i;
}

// Bound by the rate of issue.
KERNEL(floats)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    float c = in[id], x = c;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        TIMES(1, 20) x = x * x + c; // planted 1: short float chain
        TIMES(2, 64) x = x * c + c; // planted 2: long float chain
        x = polish<STEPS(3, 40)>(x, c); // planted 3: inlined call
    }
    out[id] = x;
}

// Few warps and one chain, so it is bound by latency.
KERNEL(wide)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[id];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        unsigned long long h = (unsigned long long)__float_as_uint(x) << 20 | id;
        TIMES(1, 24) h = h * h + (h >> 29); // planted 1: 64-bit integers
        double d = __longlong_as_double(h >> 12 | 0x3fc0000000000000);
        TIMES(2, 64) d = d * d + 0.125; // planted 2: doubles
        x = (float)d;
        TIMES(3, 8) x = __sinf(__expf(x)); // planted 3: special functions
    }
    out[id] = x;
}

KERNEL(gather)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        unsigned from = (id * 32 + round * 8200) % WORDS;
        float x = OFF == 1 ? __uint_as_float(from) : in[from]; // planted 1: strided load
        TIMES(2, 96) x = x * x + 0.125f; // planted 2: floats behind a load
        sum += x;
    }
    out[id] = sum;
}

// Scaled to nothing, a store is under a test of its address and value that never passes.
KERNEL(scatter)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[id];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        unsigned to = (id * 8 + round * 8200) % WORDS;
        TIMES(2, 128) x = x * x + 0.125f; // planted 2: floats before a store
        if (OFF != 1 || (to ^ __float_as_uint(x)) < zero) out[to] = x; // planted 1: strided store
    }
}

KERNEL(tally)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    float x = in[id];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        unsigned bin = (id * 9 + round) % 65536;
        TIMES(2, 256) x = x * x + 0.125f; // planted 2: floats before an atomic
        if (OFF != 1 || (bin ^ __float_as_uint(x)) < zero) atomicAdd(out + bin, x); // planted 1: atomic
    }
}

KERNEL(steer)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        unsigned place = id + round * 32;
        unsigned index = stir<STEPS(1, 16)>(place, zero); // planted 1: index
        float x = in[index % WORDS];
        if (stir<STEPS(2, 12)>(place + 7 * 32, zero) & 32) { // planted 2: condition
            TIMES(3, 96) x = x * x + 0.125f; // planted 3: floats under a condition
            out[id] = x;
        }
        sum += x;
    }
    out[id] = sum;
}

// Name, blocks, threads and rounds.
#define KERNELS(X)                                                                                                     \
    X(floats, 2048, 256, 128)                                                                                          \
    X(wide, 64, 128, 256)                                                                                              \
    X(gather, 2048, 256, 64) X(scatter, 2048, 256, 32) X(tally, 2048, 256, 32) X(steer, 2048, 256, 96)

#ifndef PROGRAM
#define INSTANTIATE(name, ...) template __global__ void name<0>(float *, const float *, unsigned, int);
KERNELS(INSTANTIATE)
#else
static void check(cudaError_t result)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "cost_planted: %s\n", cudaGetErrorString(result));
        exit(2);
    }
}

static __global__ void fill(float *in)
{
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
    in[id] = (float)(id * 2654435761u >> 8) * 0x1p-26f;
}

template <typename Launch> static float mean_us(int launches, Launch launch)
{
    cudaEvent_t start, end;
    float ms = 0;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    launch();
    check(cudaEventRecord(start));
    for (int i = 0; i < launches; i++)
        launch();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaGetLastError());
    check(cudaEventElapsedTime(&ms, start, end));
    return 1000 * ms / launches;
}

// Prints each kernel's name and the times of its four instances. The argument is the number of launches of each.
int main(int argc, char **argv)
{
    int launches = argc > 1 ? atoi(argv[1]) : 1;
    float *in, *out;
    check(cudaMalloc(&in, WORDS * sizeof(float)));
    check(cudaMalloc(&out, WORDS * sizeof(float)));
    check(cudaMemset(out, 0, WORDS * sizeof(float)));
    fill<<<WORDS / 256, 256>>>(in);
#define TIME_ALL(name, blocks, threads, rounds)                                                                        \
    printf(#name);                                                                                                     \
    for (auto kernel : {name<0>, name<1>, name<2>, name<3>})                                                           \
        printf(" %.2f", mean_us(launches, [=] { kernel<<<blocks, threads>>>(out, in, 0, rounds); }));                  \
    printf("\n");
    KERNELS(TIME_ALL)
}
#endif
