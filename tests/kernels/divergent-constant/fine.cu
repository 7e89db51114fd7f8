// Run-time indices into constant memory that are the same across a warp, or nearly free.

__constant__ float taps[16][64];
__constant__ unsigned crc_table[256];

// Filters one channel a block; the block and the loop counter pick the tap.
// launch: block=256
__global__ void filter_channels(float *out, const float *in, int length, int order) // wants: silence
{
    int i = blockIdx.y * length + blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 0; k < order; k++)
        sum += taps[blockIdx.y][k] * in[i + k];
    out[i] = sum;
}

// Evaluates one polynomial a warp; threadIdx.x / 32 is the same in all its lanes.
// launch: block=512
__global__ void warp_polynomials(float *values, int degree) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = values[i], y = 0.0f;
    for (int k = degree; k >= 0; k--)
        y = y * x + taps[threadIdx.x / 32][k];
    values[i] = y;
}

// Evaluates the polynomial that the block's material names; loaded, but the same in every lane.
// launch: block=32,8
__global__ void material_response(float *values, const int *materials, int degree) // wants: silence
{
    int row = blockIdx.x * blockDim.y + threadIdx.y, material = materials[row];
    float x = values[row * 32 + threadIdx.x], y = 0.0f;
    for (int k = degree; k >= 0; k--)
        y = y * x + taps[material][k];
    values[row * 32 + threadIdx.x] = y;
}

// Checksums long messages; the one divergent read copies the table to shared memory.
// launch: block=256
__global__ void checksum(unsigned *out, const unsigned char *text, size_t count) // wants: no-warning
{
    __shared__ unsigned table[256];
    table[threadIdx.x] = crc_table[threadIdx.x];
    __syncthreads();
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    unsigned crc = ~0u;
    for (int k = 0; k < 4096; k++)
        crc = table[(crc ^ text[k * count + i]) & 255] ^ crc >> 8;
    out[i] = ~crc;
}
