// Float RGB to 8-bit ARGB, as first written: a pixel is a struct of four bytes.
#include "pixels.h"

struct Pixel {
    unsigned char alpha, red, green, blue;
};

static __device__ unsigned char level(float channel)
{
    return __float2uint_rn(__saturatef(channel) * 255.0f);
}

__global__ void to_argb(Pixel *argb, const float3 *rgb, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float3 color = rgb[y * width + x];
    Pixel pixel = {255, level(color.x), level(color.y), level(color.z)};
    argb[y * width + x] = pixel;
}

cudaError_t pixels_first(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream)
{
    if (!width || !height)
        return cudaSuccess;
    dim3 block(32, 8), grid((width + 31) / 32, (height + 7) / 8);
    to_argb<<<grid, block, 0, stream>>>((Pixel *)argb, rgb, width, height);
    return cudaGetLastError();
}
