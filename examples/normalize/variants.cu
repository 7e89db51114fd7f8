// The rescale alone: three other ways to hand it the range, and one that moves four pixels a thread.
#include "normalize.h"

struct Images {
    float *out;
    size_t out_pitch;
    const float *in;
    size_t in_pitch;
    int width, height;
};

static __constant__ float2 constant_range;

static __device__ void rescale_pixel(Images images, float2 range)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= images.width || y >= images.height)
        return;
    const float *source = (const float *)((const char *)images.in + y * images.in_pitch);
    float *target = (float *)((char *)images.out + y * images.out_pitch);
    target[x] = __saturatef((source[x] - range.x) / (range.y - range.x));
}

__global__ void by_constant(Images images)
{
    rescale_pixel(images, constant_range);
}

__global__ void by_value(Images images, float2 range)
{
    rescale_pixel(images, range);
}

__global__ void by_shared(Images images, const float2 *range)
{
    __shared__ float2 shared_range;
    if (threadIdx.x == 0 && threadIdx.y == 0)
        shared_range = *range;
    __syncthreads();
    rescale_pixel(images, shared_range);
}

__global__ void vectorised(Images images, const float2 *range)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= images.width / 4 || y >= images.height)
        return;
    const float4 *source = (const float4 *)((const char *)images.in + y * images.in_pitch);
    float4 *target = (float4 *)((char *)images.out + y * images.out_pitch);
    float4 v = source[x];
    float low = range->x, scale = 1.0f / (range->y - low);
    target[x] = make_float4(__saturatef((v.x - low) * scale), __saturatef((v.y - low) * scale),
                            __saturatef((v.z - low) * scale), __saturatef((v.w - low) * scale));
}

static const dim3 block(16, 16);

static dim3 grid_over(int columns, int rows)
{
    return dim3((columns + block.x - 1) / block.x, (rows + block.y - 1) / block.y);
}

cudaError_t rescale_set_constant(float2 range)
{
    return cudaMemcpyToSymbol(constant_range, &range, sizeof range);
}

cudaError_t rescale_by_constant(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                                cudaStream_t stream)
{
    by_constant<<<grid_over(width, height), block, 0, stream>>>({out, out_pitch, in, in_pitch, width, height});
    return cudaGetLastError();
}

cudaError_t rescale_by_value(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                             float2 range, cudaStream_t stream)
{
    by_value<<<grid_over(width, height), block, 0, stream>>>({out, out_pitch, in, in_pitch, width, height}, range);
    return cudaGetLastError();
}

cudaError_t rescale_by_shared(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                              const float2 *range, cudaStream_t stream)
{
    by_shared<<<grid_over(width, height), block, 0, stream>>>({out, out_pitch, in, in_pitch, width, height}, range);
    return cudaGetLastError();
}

cudaError_t rescale_vectorised(float *out, size_t out_pitch, const float *in, size_t in_pitch, int width, int height,
                               const float2 *range, cudaStream_t stream)
{
    vectorised<<<grid_over(width / 4, height), block, 0, stream>>>({out, out_pitch, in, in_pitch, width, height},
                                                                   range);
    return cudaGetLastError();
}
