#include "cases.h"

#define THREAD (blockIdx.x * blockDim.x * blockDim.y + threadIdx.y * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x * blockDim.y)

// offers: register-atomics warp-atomics:rounding shared-atomics
__global__ void total(float *out, const float *in, int n)
{
    for (int i = THREAD; i < n; i += THREADS)
        if (in[i] > 20)
            atomicAdd(out, in[i]);
}

// offers: register-atomics:safe warp-atomics:safe shared-atomics:safe
__global__ void extremes(int *__restrict__ low, const int *in, int n)
{
    for (int i = THREAD; i < n; i += THREADS)
        atomicMin(&low[threadIdx.y], in[i] - 50);
}

__device__ void count(int *counter, int amount)
{
    atomicAdd(counter, amount);
}

// offers: shared-atomics warp-atomics
// refuses: register-atomics
template <class T> __global__ void histogram(T *bins, const int *in, int n)
{
    int i = THREAD;
    if (i >= n)
        return;
    // Some bins lie beyond the block's copy.
    int value = in[i];
    if (value == 7) {
        return;
    }
    if (value % 3)
        count(&bins[value * 12], 1);
    else
        count(bins + 1, value);
}

// offers: shared-atomics:safe
__global__ void in_branch(int *__restrict__ out, const int *__restrict__ in, int n, int *__restrict__ marks)
{
    if (n > 1) {
        if (THREAD % 2)
            return;
        atomicAdd(&out[THREAD % 3], 1);
    }
    marks[THREAD] = 1;
}

// refuses: register-atomics warp-atomics shared-atomics:safe
__global__ void takes_tickets(int *next, int *out, int n)
{
    for (int i = 0; i < n; i++)
        out[atomicAdd(next, 1)] = i;
}

// refuses: register-atomics shared-atomics
__global__ void watches(int *counter, int n)
{
    for (int i = 0; i < n && *counter < 100; i++)
        atomicAdd(counter, i);
}

// refuses: register-atomics shared-atomics
__global__ void signals(int *sum, volatile int *flag, int n)
{
    for (int i = 0; i < n; i++) {
        atomicAdd(sum, i);
        __threadfence();
        *flag = i;
    }
}

// offers: shared-atomics
// refuses: register-atomics
__global__ void leaves(int *sum, const int *in, int n)
{
    for (int i = 0; i < n; i++) {
        if (in[i] < THREAD % 7)
            return;
        atomicAdd(sum, in[i]);
    }
}

// refuses: register-atomics shared-atomics
__global__ void mixes(int *out, const int *in, int n)
{
    for (int i = 0; i < n; i++) {
        atomicAdd(out, in[i]);
        atomicMax(out, i);
    }
}

#define ADD(address, value) atomicAdd(address, value)

struct Tally {
    int top, count;
};

// offers: shared-atomics:safe warp-atomics:safe
__global__ void tallies(int *__restrict__ out, const int *__restrict__ in, int n)
{
    Tally *own = (Tally *)out + blockIdx.x;
    if (THREAD >= n)
        return;
    ADD(&own->count, in[THREAD]);
}

// offers: shared-atomics:safe
__global__ void masks(unsigned *__restrict__ out, const unsigned *__restrict__ in, int n)
{
    if (THREAD < n)
        atomicAnd(&out[blockIdx.x], in[THREAD] | 0xfffffffd);
}

// offers: shared-atomics:safe
__global__ void channels(int *__restrict__ out, const int *__restrict__ in, int n)
{
    const int channel = blockIdx.x % 2;
    for (int i = THREAD; i < n; i += THREADS)
        atomicSub((unsigned *)&out[channel * 1200 + in[i] * 12], i);
}

// offers: warp-atomics:safe
__global__ void buckets(int *out, const int *in, int n)
{
    if (THREAD < n) {
        int bucket = in[THREAD] % 3, slot = atomicAdd(&out[bucket], 2);
        out[3 + bucket * 400 + slot] = 7;
    }
}

// refuses: shared-atomics
__global__ void by_row(int *__restrict__ out, int n)
{
    int *row = out + threadIdx.y;
    atomicAdd(row, n);
}

// refuses: shared-atomics
__global__ void leaves_barrier(int *__restrict__ out, int n)
{
    if (THREAD >= n)
        return;
    __syncthreads();
    atomicAdd(out, n);
}

__device__ double add(double *address, double value)
{
    unsigned long long *bits = (unsigned long long *)address;
    #ifdef VOLATILE_READ
    unsigned long long old = *(volatile unsigned long long *)bits, assumed;
#else
    unsigned long long old = *bits, assumed;
#endif
    do {
        assumed = old;
        old = atomicCAS(bits, assumed, __double_as_longlong(value + __longlong_as_double(assumed)));
    } while (assumed != old);
    return __longlong_as_double(old);
}

// offers: native-atomic:rounding
__global__ void swaps_sum(double *out, const double *in, int n)
{
    if (THREAD < n && add(out, 1) == 5)
        add(out + 1, 1);
}

// offers: native-atomic:assumes
__global__ void swaps_peak(float *out, const float *in, int n)
{
    if (THREAD >= n)
        return;
    float level = in[THREAD] - (THREAD % 2 ? 50 : 200);
    int *peak = (int *)&out[THREAD % 2], seen = *peak, expected;
    do {
        expected = seen;
        seen = atomicCAS(peak, expected, __float_as_int(fminf(level, __int_as_float(expected))));
    } while (seen != expected);
}

// offers: native-atomic:safe
__global__ void swaps_least(long long *out, const long long *in, int n)
{
    long long value = THREAD < n ? in[THREAD] - 50 : 0, seen = *out;
    while (value < seen) {
        long long old = seen;
        if ((seen = atomicCAS((unsigned long long *)out, (unsigned long long)old, (unsigned long long)value)) == old)
            break;
    }
}

// refuses: native-atomic
__global__ void swaps_others(int *out, int *tries, int value)
{
    int old = *out, assumed;
    do {
        assumed = old;
        old = atomicCAS(out, assumed, assumed * value);
    } while (assumed != old);
    do {
        assumed = old;
        old = atomicCAS(out, assumed, assumed + value);
        ++*tries;
    } while (assumed != old);
    do {
        assumed = old;
        old = atomicCAS(out, assumed, (int)((float)assumed + 0.5f));
    } while (assumed != old);
    do {
        assumed = old;
        old = atomicCAS(out, assumed, assumed + assumed);
    } while (assumed != old);
}

// offers: lock-to-atomic:assumes
__global__ void locked(volatile float *out, const float *in, int n, int *lock)
{
    float part = THREAD < n ? in[THREAD] : 0;
    if (threadIdx.x + threadIdx.y == 0)
        while (atomicCAS(lock, 0, 1) != 0) {
        }
    __syncthreads();
    if (threadIdx.y == 0)
        out[threadIdx.x] = out[threadIdx.x] + part;
    __threadfence();
    __syncthreads();
    if (threadIdx.x + threadIdx.y == 0)
        atomicExch(lock, 0);
}

// refuses: lock-to-atomic
__global__ void locked_scan(volatile float *sum, float *out, volatile int *turn)
{
    while (*turn != blockIdx.x)
        ;
    *sum += 1.0f;
    __threadfence();
    *turn = blockIdx.x + 1;
    out[blockIdx.x] = *sum;
}

__device__ void publish(int *sums, int first, const int *own)
{
    for (int k = 0; k < 3; k++)
        atomicAdd(&sums[first + k], own[k]);
}

// offers: shared-atomics:safe
__global__ void in_callee(int *out, const int *in, int n)
{
    int own[3] = {};
    for (int i = THREAD; i < n; i += THREADS)
        own[0] += in[i], own[1] += in[i] / 2, own[2]++;
    publish(out, 3 * blockIdx.x, own);
}

__device__ void publish_some(int *sum, int value)
{
    atomicAdd(sum, value);
    sum[8 + THREAD] = value;
}

// Not every thread would come to the barriers.
// refuses: shared-atomics
__global__ void in_callee_of_some(int *out, const int *in, int n)
{
    if (THREAD >= n)
        return;
    publish_some(out, in[THREAD]);
}

__device__ void publish_own(int *sums, int count)
{
    for (int k = 0; k < count; k++)
        atomicAdd(&sums[k], k);
}

// refuses: shared-atomics
__global__ void in_uneven_loop(int *out)
{
    publish_own(out, threadIdx.x);
}

// Each ticket marks its own place, so their order does not show.
// offers: shared-atomics:assumes
__global__ void compacts(int *out, const int *in, int n)
{
    int i = THREAD;
    if (i >= n)
        return;
    int value = in[i], mark = 7;
    if (value % 3 == 0) {
        out[400 + i] = value;
    } else {
        int place = atomicAdd(out + 399, 2);
        out[place] += mark;
    }
}

// offers: shared-atomics:assumes
__global__ void compacts_plainly(int *out, const int *in, int n)
{
    if (THREAD < n && in[THREAD] > 40)
        out[1 + atomicAdd(out, 1)] += 5;
}

__device__ int next_place(int *counter)
{
    unsigned lanes = __activemask();
    int lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32, first = 0;
    if (lane == __ffs(lanes) - 1)
        first = atomicAdd(counter, __popc(lanes));
    return __shfl_sync(lanes, first, __ffs(lanes) - 1) + __popc(lanes & ((1u << lane) - 1));
}

// offers: shared-atomics:assumes
__global__ void compacts_by_warps(int *out, const int *in, int n)
{
    if (THREAD < n && in[THREAD] > 40)
        out[1 + next_place(out)] += 5;
}

// offers: shared-atomics:assumes
__global__ void compacts_in_strides(int *out, const int *in, int n)
{
    for (int i = THREAD; i < n; i += THREADS)
        if (in[i] > 40)
            out[1 + atomicAdd(out, 1)] += 5;
}

// A loop cannot be idled through, or a test has an effect.
// refuses: shared-atomics
__global__ void compacts_unevenly(int *out, int *in, int n, int *counter)
{
    if (in[THREAD]++ > 3)
        out[atomicAdd(counter, 1)] = 1;
    for (int i = THREAD; i != n; i++)
        out[atomicAdd(counter, 1)] = i;
    out[THREAD] = n > THREAD ? atomicAdd(counter, 1) : 0;
}

#define RUN(kernel, T, size, ...)                                                                                      \
    {                                                                                                                  \
        T *out = filled<T>(size, 3), *in = filled<T>(n);                                                               \
        kernel<<<3, block>>>(out, in, n, ##__VA_ARGS__);                                                               \
        show(#kernel, out, size);                                                                                      \
    }

int main()
{
    for (dim3 block : {dim3(64), dim3(13, 3)})
        for (int n : {0, 1, 101, 1001}) {
            RUN(total, float, 1) RUN(extremes, int, block.y) RUN(histogram, int, 1189)
            RUN(swaps_sum, double, 2) RUN(swaps_peak, float, 2) RUN(swaps_least, long long, 1)
            RUN(in_branch, int, 3, zeroed<int>(192)) RUN(leaves, int, 1) RUN(tallies, int, 6)
            RUN(masks, unsigned, 3) RUN(channels, int, 2400) RUN(buckets, int, 1203)
            RUN(in_callee, int, 9) RUN(compacts, int, 600) RUN(compacts_plainly, int, 200)
            RUN(compacts_by_warps, int, 200) RUN(compacts_in_strides, int, 1005)
            RUN(locked, float, block.x, zeroed<int>(1))
        }
}
