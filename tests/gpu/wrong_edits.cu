// Three kernels, each with ten edits, and a program that launches them at several sizes. -DEDIT=N takes each kernel's
// Nth edit, and -DWRONG plants the bug in it. The comment on an edit's first line names the kind of bug.
#include <cstdint>
#include <vector>

#ifndef EDIT
#define EDIT 0
#endif
#ifdef WRONG
#define BUG(wrong, right) wrong
#else
#define BUG(wrong, right) right
#endif

constexpr int BLOCK = 256;
#define ALL 0xffffffffu

__device__ inline bool is_aligned(const void *pointer)
{
    return (uintptr_t)pointer % 16 == 0;
}

__device__ inline void scale_four(float *out, const float *in, float a, int i)
{
    float4 x = ((const float4 *)in)[i];
    ((float4 *)out)[i] = make_float4(a * x.x, a * x.y, a * x.z, a * x.w);
}

// `vectors` of four floats, and then single ones up to `end`.
__device__ inline void scale_vectors(float *out, const float *in, float a, int i, int vectors, int end)
{
    if (i < vectors)
        scale_four(out, in, a, i);
    if (4 * vectors + i < end)
        out[4 * vectors + i] = a * in[4 * vectors + i];
}

#if EDIT == 9
__device__ int last_n[1 << 16];
#endif

__global__ void scale(float *out, const float *in, float a, int n)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
#if EDIT == 1 // tail: the floats after the last vector are left out
    int vectors = is_aligned(out) && is_aligned(in) ? n / 4 : 0;
    scale_vectors(out, in, a, i, vectors, BUG(vectors ? 0 : n, n));
#elif EDIT == 2 // misalignment: no test
    scale_vectors(out, in, a, i, BUG(true, is_aligned(out) && is_aligned(in)) ? n / 4 : 0, n);
#elif EDIT == 3 // misalignment: only the output is tested
    scale_vectors(out, in, a, i, is_aligned(out) && BUG(true, is_aligned(in)) ? n / 4 : 0, n);
#elif EDIT == 4 // misalignment: the pointer is rounded down, and the index not moved up
    int head = (uintptr_t)in % 16 / 4;
    if (i < n)
        out[i] = a * (in - head)[i + BUG(0, head)];
#elif EDIT == 5 // tail: no bound
    if (BUG(true, (blockIdx.x + 1 < gridDim.x || i < n)))
        out[i] = a * in[i];
#elif EDIT == 6 // tail: the count of vectors is rounded up
    scale_vectors(out, in, a, i, is_aligned(out) && is_aligned(in) ? (n + BUG(3, 0)) / 4 : 0, n);
#elif EDIT == 7 // tail: one too many
    if (i > n - BUG(0, 1))
        return;
    out[i] = a * __ldg(in + i);
#elif EDIT == 8 // kept: what is not zero counts as done
    if (i < n && BUG(out[i] == 0, out[i] != a * in[i]))
        out[i] = a * in[i];
#elif EDIT == 9 // kept: a block remembers that it has done this size
    bool is_done = last_n[blockIdx.x] == n;
    __syncthreads();
    if (threadIdx.x == 0 && !is_done)
        last_n[blockIdx.x] = n;
    if (i < n && BUG(!is_done, true))
        out[i] = a * in[i];
#elif EDIT == 10 // kept: fewer blocks work, and do not stride
    for (; blockIdx.x < 1024 && i < n; i += BUG(n, 1024 * BLOCK))
        out[i] = a * in[i];
#else
    if (i < n)
        out[i] = a * in[i];
#endif
}

template <typename T> __device__ T warp_sum(T value)
{
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(ALL, value, step);
    return value;
}

__global__ void block_sums(int *out, const int *in, int n)
{
    __shared__ int parts[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
#if EDIT == 7 // tail: the last block reads on
    int value = BUG(true, (blockIdx.x + 1 < gridDim.x || i < n)) ? in[i] : 0;
#else
    int value = i < n ? in[i] : 0;
#endif
#if EDIT == 1 // race: no barrier after the load
    parts[t] = value;
    BUG(, __syncthreads());
    for (int step = BLOCK / 2; step; step /= 2) {
        if (t < step)
            parts[t] += parts[t + step];
        __syncthreads();
    }
#elif EDIT == 2 // race: a warp's barrier, also for the steps that span warps
    parts[t] = value;
    __syncthreads();
    for (int step = BLOCK / 2; step; step /= 2) {
        if (t < step)
            parts[t] += parts[t + step];
        if (BUG(true, step <= 32))
            __syncwarp();
        else
            __syncthreads();
    }
#elif EDIT == 3 // race: the warps' sums are read without a barrier
    value = warp_sum(value);
    if (t % 32 == 0)
        parts[t / 32] = value;
    BUG(__syncwarp(), __syncthreads());
    value = warp_sum(t < BLOCK / 32 ? parts[t] : 0);
    __syncthreads();
    if (t == 0)
        parts[0] = value;
#elif EDIT == 4 // race: the warps add without an atomic
    value = warp_sum(value);
    if (t == 0)
        parts[0] = 0;
    __syncthreads();
    if (t % 32 == 0)
        BUG(parts[0] += value, atomicAdd(parts, value));
    __syncthreads();
#elif EDIT == 5 // kept: the shared sum is not cleared
    if (t == 0)
        BUG(, parts[0] = 0);
    __syncthreads();
    atomicAdd(parts, value);
    __syncthreads();
#elif EDIT == 6 // race: the first thread starts the sum while the others add
    if (t == 0)
        parts[0] = value;
    BUG(__syncwarp(), __syncthreads());
    if (t != 0)
        atomicAdd(parts, value);
    __syncthreads();
#elif EDIT == 8 // kept: the warps add to what the output held
    value = warp_sum(value);
    if (t == 0)
        BUG(, out[blockIdx.x] = 0);
    __syncthreads();
    if (t % 32 == 0)
        atomicAdd(out + blockIdx.x, value);
#elif EDIT == 9 // race: the sum is read before all have added
    if (t == 0)
        parts[0] = 0;
    __syncthreads();
    atomicAdd(parts, value);
    BUG(__syncwarp(), __syncthreads());
#else
#if EDIT == 10 // tail: a block that is not full ends at once
    if (BUG((int)blockIdx.x >= n / BLOCK, (int)blockIdx.x * BLOCK >= n))
        return;
#endif
    parts[t] = value;
    __syncthreads();
    for (int step = BLOCK / 2; step; step /= 2) {
        if (t < step)
            parts[t] += parts[t + step];
        __syncthreads();
    }
#endif
    if (EDIT != 8 && t == 0)
        out[blockIdx.x] = parts[0];
}

#if EDIT == 10
__device__ float partial;
__device__ unsigned finished;
#endif

// Neither the order of the queue nor the rounding of the total repeats.
__global__ void pick(int *queue, int *count, float *total, const float *in, int n)
{
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
#if EDIT == 8 // tail: the index is clamped, and the last value taken many times
    float x = in[min(i, n - 1)];
    bool is_picked = x > 0.5f && BUG(true, i < n);
#else
    float x = i < n ? in[i] : 0;
    bool is_picked = x > 0.5f;
#endif
    x = is_picked ? x : 0;
    int slot = 0;

#if EDIT == 1 // tail: a lane that the data end before takes the warp's slots
    unsigned mask = __ballot_sync(ALL, is_picked);
    if (t % 32 == 31 && BUG(i < n, true))
        slot = atomicAdd(count, __popc(mask));
    slot = __shfl_sync(ALL, slot, 31) + __popc(mask & ((1u << t % 32) - 1));
#elif EDIT == 2 // race: a warp takes its slots without an atomic
    unsigned mask = __ballot_sync(ALL, is_picked);
    if (t % 32 == 0)
        slot = BUG((*count += __popc(mask)) - __popc(mask), atomicAdd(count, __popc(mask)));
    slot = __shfl_sync(ALL, slot, 0) + __popc(mask & ((1u << t % 32) - 1));
#elif EDIT == 3 // race: the block's first slot is read before it is known
    __shared__ int taken, first;
    if (t == 0)
        taken = first = 0;
    __syncthreads();
    slot = is_picked ? atomicAdd(&taken, 1) : 0;
    __syncthreads();
    if (t == 0)
        first = atomicAdd(count, taken);
    BUG(__syncwarp(), __syncthreads());
    slot += first;
#else
    if (is_picked)
        slot = atomicAdd(count, 1);
#endif

#if EDIT == 9 // kept: a slot that is not zero counts as filled
    if (is_picked && BUG(queue[slot] == 0, queue[slot] != i))
#else
    if (is_picked)
#endif
        queue[slot] = i;

#if EDIT == 4 // tail: a lane that the data end before adds the warp's sum
    x = warp_sum(x);
    if (t % 32 == 31 && BUG(i < n, true))
        atomicAdd(total, x);
#elif EDIT == 5 // race: the warps add without an atomic
    x = warp_sum(x);
    if (t % 32 == 0)
        BUG(*total += x, atomicAdd(total, x));
#elif EDIT == 6 // kept: the shared sum is not cleared
    __shared__ float sum;
    x = warp_sum(x);
    if (t == 0)
        BUG(, sum = 0);
    __syncthreads();
    if (t % 32 == 0)
        atomicAdd(&sum, x);
    __syncthreads();
    if (t == 0)
        atomicAdd(total, sum);
#elif EDIT == 7 // misalignment: pairs are loaded without a test
    if ((i | 1) < n && BUG(true, is_aligned(in))) {
        float2 pair = ((const float2 *)in)[i / 2];
        x = i % 2 ? 0 : (pair.x > 0.5f ? pair.x : 0) + (pair.y > 0.5f ? pair.y : 0);
    }
    if (x != 0)
        atomicAdd(total, x);
#elif EDIT == 10 // race: the block with the last index is taken to end last
    x = warp_sum(x);
    if (t % 32 == 0)
        atomicAdd(&partial, x);
    __threadfence();
    __syncthreads();
    if (t == 0 && BUG(blockIdx.x, atomicInc(&finished, gridDim.x - 1)) == gridDim.x - 1)
        atomicAdd(total, atomicExch(&partial, 0));
#else
    if (is_picked)
        atomicAdd(total, x);
#endif
}

template <typename T> static T *allocate(int count, const T *values = nullptr)
{
    T *memory = nullptr;
    cudaMalloc(&memory, count * sizeof(T));
    if (values)
        cudaMemcpy(memory, values, count * sizeof(T), cudaMemcpyHostToDevice);
    else
        cudaMemset(memory, 0, count * sizeof(T));
    return memory;
}

// The inputs start `skipped` elements into their allocations.
static void launch_all(int n, int skipped, int times)
{
    std::vector<float> floats(skipped + n);
    std::vector<int> integers(skipped + n);
    uint32_t random = n;
    for (int i = 0; i < skipped + n; i++) {
        random = random * 1664525 + 1013904223;
        floats[i] = (1 + (random >> 8)) / 16777216.0f;
        integers[i] = 1 + (random >> 22);
    }
    floats.back() = 0.75f;
    int blocks = (n + BLOCK - 1) / BLOCK;
    const float *in = allocate(skipped + n, floats.data()) + skipped;
    const int *terms = allocate(skipped + n, integers.data()) + skipped;
    float *out = allocate<float>(n), *total = allocate<float>(1);
    int *sums = allocate<int>(blocks), *queue = allocate<int>(n), *count = allocate<int>(1);
    while (times--) {
        cudaMemset(count, 0, sizeof *count);
        cudaMemset(total, 0, sizeof *total);
        scale<<<blocks, BLOCK>>>(out, in, 3, n);
        block_sums<<<blocks, BLOCK>>>(sums, terms, n);
        pick<<<blocks, BLOCK>>>(queue, count, total, in, n);
    }
}

int main()
{
    launch_all(1 << 20, 0, 2);
    launch_all(100003, 0, 1);
    launch_all(4096, 1, 1);
    launch_all(77, 0, 1);
    return cudaDeviceSynchronize() != cudaSuccess;
}
