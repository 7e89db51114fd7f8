// Lanes of a warp that meet in one bank of shared memory.

// Transposes through an unpadded square tile, whose columns each lie in one bank.
// launch: block=32,8
__global__ void transpose(int *out, const int *in, int order) // wants: warning
{
    __shared__ int tile[32][32]; // blame
    int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int row = 0; row < 32; row += 8)
        tile[threadIdx.y + row][threadIdx.x] = in[(y + threadIdx.y + row) * order + x + threadIdx.x];
    __syncthreads();
    for (int row = 0; row < 32; row += 8) {
        int value = tile[threadIdx.x][threadIdx.y + row]; // blame
        out[(x + threadIdx.y + row) * order + y + threadIdx.x] = value;
    }
}

// Finds a block's maximum with the classic tree whose stride doubles in a rolled loop.
// launch: block=512 shared=2048
__global__ void block_maximum(float *out, const float *in) // wants: warning
{
    extern __shared__ float best[];
    best[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    for (unsigned stride = 1; stride < blockDim.x; stride *= 2) {
        unsigned at = 2 * stride * threadIdx.x; // blame
        if (at < blockDim.x)
            best[at] = fmaxf(best[at], best[at + stride]); // blame
        __syncthreads();
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = best[0];
}

// Runs a delay line a thread, each in its own run of 16 doubles, so all start in one bank.
// launch: block=128 shared=16384
__global__ void comb_filter(double *out, int steps, int delay, double gain) // wants: warning
{
    extern __shared__ double lines[];
    double *line = lines + 16 * threadIdx.x; // blame
    for (int k = 0; k < 16; k++)
        line[k] = k == threadIdx.x % 16; // blame
    double y = 0.0;
    for (int t = 0; t < steps; t++) {
        y = gain * line[(t - delay) & 15] + 0.25 * y; // blame
        line[t & 15] = y;                             // blame
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = y;
}

struct Boid {
    float heading, state[7];
};

// Averages headings round a ring of 32-byte structs, so lanes are eight banks apart.
// launch: block=256
__global__ void align_flock(float *headings, int neighbours) // wants: warning
{
    __shared__ Boid flock[256]; // blame
    int i = blockIdx.x * 256 + threadIdx.x;
    flock[threadIdx.x].heading = headings[i]; // blame
    __syncthreads();
    float sum = 0.0f;
    for (int k = 1; k <= neighbours; k++)
        sum += flock[(threadIdx.x + k) % 256].heading; // blame
    headings[i] = sum;
}
