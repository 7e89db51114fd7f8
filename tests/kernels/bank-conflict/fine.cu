// Strided or permuted shared-memory indices that still spread over the banks.

// Transposes through an unpadded tile; an XOR swizzle spreads each column over all banks.
// launch: block=32,8
__global__ void transpose(int *out, const int *in, int order) // wants: silence
{
    __shared__ int tile[32][32];
    int x = blockIdx.x * 32, y = blockIdx.y * 32, lane = threadIdx.x;
    for (int row = threadIdx.y; row < 32; row += 8)
        tile[row][lane ^ row] = in[(y + row) * order + x + lane];
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += 8)
        out[(x + row) * order + y + lane] = tile[lane][row ^ lane];
}

// Finds a block's maximum with a halving stride, which keeps the active lanes side by side.
// launch: block=512 shared=2048
__global__ void block_maximum(float *out, const float *in) // wants: silence
{
    extern __shared__ float best[];
    best[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2) {
        if (threadIdx.x < stride)
            best[threadIdx.x] = fmaxf(best[threadIdx.x], best[threadIdx.x + stride]);
        __syncthreads();
    }
    if (threadIdx.x == 0)
        out[blockIdx.x] = best[0];
}

// Correlates vectors; 16-byte loads go a quarter-warp at a time, and a stride of three is odd.
// launch: block=128
__global__ void correlate(float *out, const float4 *a, const float3 *b, int lags) // wants: silence
{
    __shared__ float4 wide[256];
    __shared__ float3 odd[256];
    for (int k = threadIdx.x; k < 256; k += 128) {
        wide[k] = a[blockIdx.x * 256 + k];
        odd[k] = b[blockIdx.x * 256 + k];
    }
    __syncthreads();
    float sum = 0.0f;
    for (int lag = 0; lag < lags; lag++) {
        float4 u = wide[threadIdx.x + lag];
        float3 v = odd[threadIdx.x + lag];
        sum += u.w * (u.x * v.x + u.y * v.y + u.z * v.z);
    }
    out[blockIdx.x * 128 + threadIdx.x] = sum;
}

// Sums a tile's rows, a lane each; every lane starts on its own diagonal, so in its own bank.
// launch: block=32
__global__ void skewed_row_sums(float *out, const float *in) // wants: silence
{
    __shared__ float tile[32][32];
    for (int row = 0; row < 32; row++)
        tile[row][threadIdx.x] = in[(blockIdx.x * 32 + row) * 32 + threadIdx.x];
    __syncwarp();
    float sum = 0.0f;
#pragma unroll 1
    for (int k = 0; k < 32; k++)
        sum += tile[threadIdx.x][(threadIdx.x + k) % 32];
    out[blockIdx.x * 32 + threadIdx.x] = sum;
}

// Sums a long array; the partial sums meet in one bank, but only once for all those elements.
// launch: block=256
__global__ void sum_then_combine(float *out, const float *in, int count) // wants: no-warning
{
    __shared__ float partial[256][32];
    float sum = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += in[i];
    partial[threadIdx.x][0] = sum;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        partial[threadIdx.x][0] = sum += partial[threadIdx.x ^ half][0];
    }
    out[blockIdx.x] = sum;
}

// Adds pairs of halves through a generic pointer; the compiler's code for shared memory never runs.
// launch: block=256
__global__ void add_halves(unsigned *const *sums, const unsigned *in, int pitch) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned old;
    asm volatile("atom.add.noftz.f16x2 %0, [%1], %2;" : "=r"(old) : "l"(*sums + i * pitch), "r"(in[i * pitch]));
}
