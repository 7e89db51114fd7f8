// Kernels with each kind of access and control flow that the counting copy of the PTX has to take.
#include <cub/block/block_scan.cuh>
#include <cuda_pipeline.h>
#include <mma.h>

__constant__ float weights[256];
__device__ unsigned tickets;

__device__ __noinline__ float look_up(float x, const float *table)
{
    return table[(int)x] / x;
}

extern "C" __global__ void branches(float *out, const float *in, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0;
    for (int j = 0; j < n; j++) {
        sum += in[i + j * n];
        if (sum > 3)
            sum = sqrtf(sum) + sinf(sum);
    }
    out[i] = look_up(sum, in);
}

extern "C" __global__ void __launch_bounds__(256) spaces(double2 *out, const unsigned char *in, cudaTextureObject_t texture)
{
    __shared__ float bins[256];
    float own[40];
    for (int i = 0; i < 40; i++)
        own[i] = weights[in[i + threadIdx.x]];
    atomicAdd(&bins[in[threadIdx.x]], own[in[0]]);
    __syncthreads();
    if (!threadIdx.x && atomicInc(&tickets, gridDim.x) == 7)
        printf("last\n");
    out[threadIdx.x] = {bins[threadIdx.x], tex2D<float>(texture, threadIdx.x, blockIdx.x)};
}

extern "C" __global__ void scans(int *data)
{
    using Scan = cub::BlockScan<int, 128>;
    __shared__ Scan::TempStorage storage;
    int value = data[threadIdx.x];
    asm volatile("{ .reg .pred p; .reg .b64 a; setp.ne.s32 p, %0, 0; add.s64 a, %1, 8;\n@p ld.global.cg.s32 %0, [a+-4]; }"
                 : "+r"(value)
                 : "l"(data));
    Scan(storage).InclusiveSum(value, value);
    data[threadIdx.x] = value;
}

extern "C" __global__ void tiles(float *out, const half *in)
{
    using namespace nvcuda::wmma;
    __shared__ __align__(32) half tile[256];
    __pipeline_memcpy_async(tile + 8 * threadIdx.x, in + 8 * threadIdx.x, 16);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> c;
    fill_fragment(c, 0);
    load_matrix_sync(a, tile, 16);
    load_matrix_sync(b, in, 16);
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                 : "=r"(*(unsigned *)&a.x[0])
                 : "r"((unsigned)__cvta_generic_to_shared(tile + threadIdx.x % 8 * 16)));
    mma_sync(c, a, b, c);
    store_matrix_sync(out, c, 16, mem_row_major);
}
