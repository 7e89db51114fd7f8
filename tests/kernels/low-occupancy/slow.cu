// Kernels that wait on memory with too few warps resident to hide it.

// Reverses each block's keys; the launch asks for 96 KiB of shared memory and uses 512 bytes.
// launch: block=128 shared=98304
__global__ void reverse_blocks(int *keys) // wants: warning
{
    extern __shared__ int staged[];
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    staged[threadIdx.x] = keys[i];
    __syncthreads();
    keys[i] = staged[blockDim.x - 1 - threadIdx.x];
}

// Walks linked lists and hashes them backwards; a worst-case path buffer leaves room for few warps.
// launch: block=32
__global__ void hash_paths(unsigned *out, const int *parent) // wants: warning
{
    __shared__ int path[320][32];
    int i = blockIdx.x * 32 + threadIdx.x, depth = 0;
    for (int node = i; node >= 0 && depth < 320; node = parent[node])
        path[depth++][threadIdx.x] = node;
    unsigned hash = 0;
    while (depth > 0)
        hash = hash * 33 + path[--depth][threadIdx.x];
    out[i] = hash;
}

__device__ float smooth_history(const float *history, int count, int passes)
{
    float past[192];
#pragma unroll
    for (int k = 0; k < 192; k++)
        past[k] = history[k * count];
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++)
#pragma unroll
        for (int k = 0; k < 192; k++)
            past[k] += past[(k + 1) % 192];
    return past[0];
}

// Gathers readings; the rare repair of a missing one sets the register count for every thread.
// launch: block=256
__global__ void gather_readings(float *out, const float *in, const int *from, int n) // wants: note
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float reading = in[from[i]];
    out[i] = isnan(reading) ? smooth_history(in + i, gridDim.x * blockDim.x, n) : reading;
}

// Adds vectors in blocks of one warp, so the limit on resident blocks binds first.
// launch: block=32
__global__ void add_vectors(float *sum, const float *a, const float *b) // wants: note
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    sum[i] = a[i] + b[i];
}

// Scales an array with a block for each element.
// launch: block=1
__global__ void __launch_bounds__(1) scale_each(float *out, const float *in, float factor) // wants: warning
{
    out[blockIdx.x] = in[blockIdx.x] * factor;
}
