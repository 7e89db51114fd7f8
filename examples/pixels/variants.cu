// The first kernel again, with each type of pixel and each source of alpha, and a kernel that only stores.
#include "pixels.h"

struct Bytes {
    unsigned char x, y, z, w;
};

enum Alpha { ALPHA_LITERAL, ALPHA_ARGUMENT, ALPHA_CONSTANT };

__constant__ unsigned char constant_alpha = 255;

static __device__ unsigned char level(float channel)
{
    return __float2uint_rn(__saturatef(channel) * 255.0f);
}

template <typename Pixel, Alpha source>
__global__ void to_argb_variant(Pixel *argb, const float3 *rgb, int width, int height, unsigned char argument_alpha)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    unsigned char alpha = source == ALPHA_LITERAL ? 255 : source == ALPHA_ARGUMENT ? argument_alpha : constant_alpha;
    float3 color = rgb[y * width + x];
    Pixel pixel = {alpha, level(color.x), level(color.y), level(color.z)};
    argb[y * width + x] = pixel;
}

template <typename Pixel, Alpha source>
static cudaError_t launch(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream)
{
    if (!width || !height)
        return cudaSuccess;
    dim3 block(32, 8), grid((width + 31) / 32, (height + 7) / 8);
    to_argb_variant<Pixel, source><<<grid, block, 0, stream>>>((Pixel *)argb, rgb, width, height, 255);
    return cudaGetLastError();
}

cudaError_t pixels_split_argument(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream)
{
    return launch<Bytes, ALPHA_ARGUMENT>(argb, rgb, width, height, stream);
}

cudaError_t pixels_split_constant(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream)
{
    return launch<Bytes, ALPHA_CONSTANT>(argb, rgb, width, height, stream);
}

cudaError_t pixels_whole_literal(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream)
{
    return launch<uchar4, ALPHA_LITERAL>(argb, rgb, width, height, stream);
}

cudaError_t pixels_whole_argument(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream)
{
    return launch<uchar4, ALPHA_ARGUMENT>(argb, rgb, width, height, stream);
}

cudaError_t pixels_whole_constant(uchar4 *argb, const float3 *rgb, int width, int height, cudaStream_t stream)
{
    return launch<uchar4, ALPHA_CONSTANT>(argb, rgb, width, height, stream);
}

__global__ void fill(uint4 *words, int count)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < (unsigned)count)
        words[i] = make_uint4(i, i, i, i);
}

cudaError_t pixels_fill(uint4 *words, int count, cudaStream_t stream)
{
    fill<<<count / 256 + 1, 256, 0, stream>>>(words, count);
    return cudaGetLastError();
}
