// Kernels with the less common shapes of control flow and kinds of instruction. None is meant to be fast or slow.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

__device__ __noinline__ int depth(const int *tree, int node)
{
    return node < 0 ? 0 : 1 + max(depth(tree, tree[2 * node]), depth(tree, tree[2 * node + 1]));
}

__global__ void recurses(int *out, const int *tree)
{
    out[threadIdx.x] = depth(tree, threadIdx.x);
}

__device__ float twice(float x)
{
    return 2 * x;
}

__device__ float root(float x)
{
    return sqrtf(x);
}

__device__ float (*functions[])(float) = {twice, root};

__global__ void calls_through_a_table(float *x, int which)
{
    x[threadIdx.x] = functions[which](x[threadIdx.x]);
}

__global__ void switches(float *x, int which)
{
    switch (which) {
    case 0: x[7] = __sinf(x[0]); break;
    case 1: x[8] = sqrtf(x[1]); break;
    case 2: x[9] = 1 / x[2]; break;
    case 3: x[3] *= x[4]; break;
    case 4: x[33] = logf(x[5]); break;
    case 5: x[34] = 2; break;
    case 6: x[77] = 5; break;
    }
}

__global__ void jumps_into_a_loop(int *x, int n)
{
    int k = x[threadIdx.x];
    if (k & 1)
        goto middle;
    while (k < n) {
        k += x[k];
    middle:
        k ^= x[k >> 1];
    }
    x[threadIdx.x] = k;
}

__global__ void never_ends(volatile int *x)
{
    for (;;)
        x[0] = x[1] + 1;
}

__global__ void samples(float *out, cudaTextureObject_t texture, cudaSurfaceObject_t surface)
{
    float4 texel = tex2D<float4>(texture, threadIdx.x, blockIdx.x);
    out[threadIdx.x] = texel.x + texel.w + surf2Dread<float>(surface, 4 * threadIdx.x, 0);
    surf2Dwrite(texel, surface, 16 * threadIdx.x, 1);
}

__global__ void multiplies_tiles(float *c, const half *a, const half *b)
{
    using namespace nvcuda::wmma;
    __shared__ __align__(16) half tile[256];
    __pipeline_memcpy_async(tile + 8 * threadIdx.x, a + 8 * threadIdx.x, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(left, tile, 16);
    load_matrix_sync(right, b, 16);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, 16, mem_row_major);
}

__global__ void votes(long long *x, double *y)
{
    long long v = x[threadIdx.x];
    x[threadIdx.x] =
        __match_any_sync(__activemask(), v) + __ballot_sync(~0U, v > 3) + min(v, x[99]) % x[98] + clock64();
    y[threadIdx.x] = pow(sin(y[0]), y[threadIdx.x]);
}
