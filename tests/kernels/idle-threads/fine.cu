// Kernels in which few lanes touch memory, but all are needed.

static __device__ unsigned scramble(unsigned x)
{
    x = (x ^ x >> 16) * 0x45d9f3bu;
    return x ^ x >> 15;
}

// Monte Carlo: all lanes draw, and one stores.
// cuwhy: launch grid=16384 block=256 draws=1000
__global__ void count_hits(int *hits, int draws) // wants: silence
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, state = i, inside = 0;
    for (int draw = 0; draw < draws; draw++) {
        state = scramble(state + draw);
        inside += state < 0x40000000u;
    }
    inside = __reduce_add_sync(~0u, inside);
    if (threadIdx.x % 32 == 0)
        hits[i / 32] = inside;
}

// The same without a loop or a float: each lane tests one key.
// cuwhy: launch grid=262144 block=256
__global__ void sieve(unsigned *bits) // wants: silence
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned word = __ballot_sync(~0u, scramble(scramble(scramble(i))) % 7 == 0);
    if (threadIdx.x % 32 == 0)
        bits[i / 32] = word;
}

// Only the last block is partly idle.
// cuwhy: launch grid=3907 block=256 n=1000000
__global__ void ragged_end(float *values, int n) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        values[i] *= 2.0f;
}

// The data says which lanes work.
// cuwhy: launch grid=65536 block=256
__global__ void masked(float *values, const bool *mask) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (mask[i])
        values[i] *= 2.0f;
}

// One thread sets a flag: there is no more work to give the others.
// cuwhy: launch grid=1 block=1
__global__ void advance(int *step) // wants: silence
{
    ++*step;
}

// Each half of the warp has work, though no instruction has both.
// cuwhy: launch grid=65536 block=256
__global__ void two_halves(float *left, int *right, int n) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x % 32 < 16)
        left[i] *= 2.0f;
    else
        atomicAdd(&right[i], n);
}

// The count is in memory, so the host cannot size the grid by it.
// cuwhy: launch grid=65536 block=256
__global__ void counted(float *values, const int *count) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < *count)
        values[i] *= 2.0f;
}

// The blocks above the diagonal leave at once, and the others use every lane.
// cuwhy: launch grid=8,8,96 block=256 n=64
__global__ void lower_triangle(float *out, const float *in, int n) // wants: no-warning
{
    if (blockIdx.y >= blockIdx.x)
        return;
    int i = ((blockIdx.z * 8 + blockIdx.y) * 8 + blockIdx.x) * 256 + threadIdx.x;
    float x = in[i];
    for (int k = 0; k < n * n; k++)
        x = x * x + 0.25f;
    out[i] = x;
}
