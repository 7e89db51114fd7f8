// Kernels whose time only their data decides, for test_profile.py. Each argument names a case to run.
// A slow kernel and the fine one after it have the same code and do the same amount of work.
#include <cstdio>
#include <cstdlib>
#include <string>

#define CHECK(call)                                                                                                    \
    do {                                                                                                               \
        if (cudaError_t error = (call)) {                                                                              \
            fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error));                                             \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

constexpr unsigned BLOCK = 256, COUNT = 1 << 22, GRID = COUNT / BLOCK;
constexpr unsigned TABLE = 1 << 25; // floats: 128 MiB, more than L2 holds
constexpr unsigned ROW = 128, ROWS_EACH = 8;
constexpr unsigned JOBS = 512;

#define ARGUMENTS float *__restrict__ out, const float *__restrict__ table, const unsigned *__restrict__ keys
using Kernel = void(ARGUMENTS);

static __device__ unsigned thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ __forceinline__ void gather(ARGUMENTS)
{
    unsigned at = thread_index();
    uint4 key = ((const uint4 *)keys)[at];
    float sum = table[key.x] + table[key.y] + table[key.z] + table[key.w]; // the gather
    out[at] = sum;
}

static __device__ __forceinline__ void tally(ARGUMENTS)
{
    unsigned at = thread_index();
    unsigned key = keys[at];
    float weight = table[at];
    atomicAdd(out + key, weight); // the atomic
}

static __device__ __forceinline__ void react(ARGUMENTS)
{
    unsigned at = thread_index(), kind = keys[at];
    float x = table[at];
    if (kind == 0)
        for (int step = 0; step < 300; step++)
            x = 3.1f * x * (1 - x);
    else if (kind == 1)
        for (int step = 0; step < 300; step++)
            x = 0.4f * x * x + 0.2f;
    else if (kind == 2)
        for (int step = 0; step < 300; step++)
            x = 0.7f * fabsf(0.8f - 0.9f * x);
    else
        for (int step = 0; step < 300; step++)
            x = 0.9f - 0.5f * x * x;
    out[at] = x;
}

static __device__ __forceinline__ void settle(ARGUMENTS)
{
    unsigned at = thread_index(), steps = keys[at];
    float x = table[at], y = x + 1;
    for (unsigned step = 0; step < steps; step++) {
        x = 0.4f * x * x + 0.2f;
        y = 0.9f - 0.5f * y * y;
    }
    out[at] = x + y;
}

// Each warp adds up whole rows, so every load is coalesced.
static __device__ __forceinline__ void pool(ARGUMENTS)
{
    unsigned at = thread_index();
    float sum = 0;
    for (unsigned row = 0; row < ROWS_EACH; row++) {
        float4 part = ((const float4 *)table)[keys[at / 32 * ROWS_EACH + row] * (ROW / 4) + at % 32];
        sum += part.x + part.y + part.z + part.w;
    }
    out[at] = sum;
}

#define KERNEL(name, body)                                                                                             \
    __global__ void name(ARGUMENTS)                                                                                    \
    {                                                                                                                  \
        body(out, table, keys);                                                                                        \
    }

KERNEL(gather_scattered, gather)
KERNEL(gather_ordered, gather)
KERNEL(tally_hot, tally)
KERNEL(tally_spread, tally)
KERNEL(react_mixed, react)
KERNEL(react_sorted, react)
KERNEL(settle_lanes, settle)
KERNEL(settle_blocks, settle)
KERNEL(settle_even, settle)
KERNEL(pool_far, pool)
KERNEL(pool_near, pool)

enum Keys { SCATTERED, ORDERED, HOT, SPREAD, MIXED, SORTED, LONG_LANES, LONG_BLOCKS, EVEN, FAR, NEAR };

static __device__ unsigned key_of(Keys kind, unsigned at)
{
    unsigned hash = at * 0x9e3779b1u;
    hash = (hash ^ hash >> 15) * 0x85ebca6bu;
    hash ^= hash >> 13;
    switch (kind) {
    case SCATTERED: return hash % TABLE;
    case ORDERED: return at / 128 * 128 + at % 4 * 32 + at / 4 % 32; // each of a thread's four loads is coalesced
    case HOT: return hash % 8;
    case SPREAD: return at;
    case MIXED: return hash % 4;
    case SORTED: return at / (COUNT / 4);
    case LONG_LANES: return at % 32 == 7 ? 32000 + 1000 : 1000;
    case LONG_BLOCKS: return at / BLOCK % 128 == 7 ? 128000 + 1000 : 1000;
    case EVEN: return 2000;
    case FAR: return at * 40503 % (TABLE / ROW); // each row once
    default: return hash % 4096;
    }
}

__global__ void make_keys(unsigned *keys, Keys kind)
{
    keys[thread_index()] = key_of(kind, thread_index());
}

// A capture cannot hold the device's heap, so a replay of `read_heap` crashes.
__global__ void fill_heap(float **slot)
{
    *slot = (float *)malloc(BLOCK * sizeof(float));
    for (unsigned at = 0; at < BLOCK; at++)
        (*slot)[at] = at;
}

__global__ void read_heap(float *out, float *const *slot)
{
    out[thread_index() * 8] = (*slot)[threadIdx.x]; // the strided store
}

static const struct Case {
    const char *name;
    Kernel *kernel;
    Keys keys;
    unsigned grid;
} CASES[] = {
    {"gather_scattered", gather_scattered, SCATTERED, GRID / 2},
    {"gather_ordered", gather_ordered, ORDERED, GRID / 2},
    {"tally_hot", tally_hot, HOT, GRID},
    {"tally_spread", tally_spread, SPREAD, GRID},
    {"react_mixed", react_mixed, MIXED, GRID},
    {"react_sorted", react_sorted, SORTED, GRID},
    {"settle_lanes", settle_lanes, LONG_LANES, JOBS},
    {"settle_blocks", settle_blocks, LONG_BLOCKS, JOBS},
    {"settle_even", settle_even, EVEN, JOBS},
    {"pool_far", pool_far, FAR, GRID / 4},
    {"pool_near", pool_near, NEAR, GRID / 4},
};

template <typename T> static T *zeros(size_t count)
{
    T *memory;
    CHECK(cudaMalloc(&memory, count * sizeof(T)));
    CHECK(cudaMemset(memory, 0, count * sizeof(T)));
    return memory;
}

static void run(const Case &it, bool is_in_graph)
{
    float *out = zeros<float>(COUNT), *table = zeros<float>(it.grid == JOBS ? COUNT : TABLE);
    unsigned *keys = zeros<unsigned>(2 * COUNT);
    make_keys<<<2 * GRID, BLOCK>>>(keys, it.keys);
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    cudaGraphExec_t runnable = nullptr;
    if (is_in_graph) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        it.kernel<<<it.grid, BLOCK, 0, stream>>>(out, table, keys);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&runnable, graph));
    }
    for (int round = 0; round < 5; round++) {
        if (is_in_graph)
            CHECK(cudaGraphLaunch(runnable, stream));
        else
            it.kernel<<<it.grid, BLOCK, 0, stream>>>(out, table, keys);
    }
}

static void run_heap()
{
    float *out = zeros<float>(8 * COUNT), **slot = zeros<float *>(1);
    fill_heap<<<1, 1>>>(slot);
    for (int round = 0; round < 5; round++)
        read_heap<<<GRID, BLOCK>>>(out, slot);
}

// After the argument `graph`, cases run only inside a CUDA graph.
int main(int count, char **arguments)
{
    bool is_in_graph = false;
    for (int at = 1; at < count; at++) {
        std::string word = arguments[at];
        is_in_graph |= word == "graph";
        if (word == "read_heap")
            run_heap();
        for (const Case &it : CASES)
            if (word == it.name)
                run(it, is_in_graph);
        CHECK(cudaDeviceSynchronize());
    }
    puts("program finished");
}
