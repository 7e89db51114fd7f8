// Kernels whose time only their data decides, for test_observed.py.
#define ARGUMENTS float *__restrict__ out, const float *__restrict__ table, const unsigned *__restrict__ keys

__global__ void gather(ARGUMENTS)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    float value = table[keys[at]]; // the gather
    out[at] = value + 1;
}

__global__ void tally(ARGUMENTS)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    if (table[at] > 0)
        atomicAdd(out + keys[at], table[at]); // the atomic
}

__global__ void react(ARGUMENTS)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    float x = table[at];
    if (keys[at] & 1) { // the branch
#pragma unroll
        for (int step = 0; step < 300; step++)
            x = 3.1f * x * (1 - x);
    } else {
#pragma unroll
        for (int step = 0; step < 300; step++)
            x = 0.4f * x * x + 0.2f;
    }
    out[at] = x;
}

__global__ void settle(ARGUMENTS)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x, steps = keys[at];
    float x = table[at];
#pragma unroll 1
    for (unsigned step = 0; step < steps; step++) // the loop
        x = 0.4f * x * x + 0.2f;
    out[at] = x;
}

__global__ void drain(float *out, unsigned *tickets, unsigned count)
{
    for (unsigned at; (at = atomicAdd(tickets, 1)) < count;) // the queue
        out[at] = sqrtf(out[at]);
}

__global__ void append(float *out, const float *table, unsigned *count)
{
    float value = table[blockIdx.x * blockDim.x + threadIdx.x];
    if (value > 0)
        out[atomicAdd(count, 1)] = value; // the counter
}

__global__ void scramble(unsigned *out, unsigned seed)
{
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x, x = at + seed;
#pragma unroll
    for (int round = 0; round < 400; round++)
        x = (x ^ x >> 7) + round;
    asm volatile("" : "+r"(x));
    if (threadIdx.x + (x == seed) == 0)
        out[blockIdx.x] = x;
}

__global__ void stage(ARGUMENTS)
{
    __shared__ float4 tile[256];
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x, to = __cvta_generic_to_shared(tile + threadIdx.x);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(to), "l"(table + 4 * at) : "memory");
    __syncthreads();
    out[at] = tile[255 - threadIdx.x].x;
}

// Both hold 144 sums in registers. The first gets them from 24 values, and the second loads one for each.
template <bool IS_TILE> __device__ __forceinline__ void accumulate(float *out, const float *in, int n)
{
    float sums[144] = {};
    in += blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int k = 0; k < n; k++, in += 1 << 20)
#pragma unroll
        for (int i = 0; i < 144; i++)
            sums[i] += IS_TILE ? in[i / 12 * 256] * in[(12 + i % 12) * 256] : in[sums[(i + 143) % 144] > 0];
#pragma unroll
    for (int i = 0; i < 144; i++)
        out[(blockIdx.x * 144 + i) * 256 + threadIdx.x] = sums[i];
}
__global__ void tile(float *out, const float *in, int n) { accumulate<true>(out, in, n); }
__global__ void chain(float *out, const float *in, int n) { accumulate<false>(out, in, n); }
