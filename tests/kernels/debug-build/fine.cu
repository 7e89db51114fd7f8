// Optimised kernels whose machine code has the looks of a debug build.

__device__ __noinline__ float sample(const float *image, int pitch, int x, int y)
{
    return image[y * pitch + x];
}

// Blurs an image with real calls and rolled loops, both by request.
// launch: block=32,8
__global__ void box_blur(float *out, const float *in, int pitch) // wants: silence
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
#pragma unroll 1
    for (int k = 0; k < 16; k++)
        sum += sample(in, pitch, x + k % 4, y + k / 4);
    out[y * pitch + x] = sum * 0.0625f;
}

// Counts letters; the stack traffic comes from a run-time index, not from a missing optimiser.
// launch: block=128
__global__ void count_vowels(int *out, const unsigned char *text, int length) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, counts[32] = {};
#pragma unroll 1
    for (int k = 0; k < length; k++)
        counts[text[k * gridDim.x * blockDim.x + i] % 32]++;
    out[i] = counts[1] + counts[5] + counts[9] + counts[15] + counts[21];
}
