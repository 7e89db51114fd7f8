#pragma once

#define ROWS 32
#define PITCH 64

// Dot products between the rows of a tile. A warp reads down a column, which lies in one bank.
template <typename T> __global__ void row_products(T *__restrict__ out, const T *__restrict__ in, int width)
{
    __shared__ T tile[ROWS][PITCH];
    for (int c = threadIdx.x; c < width; c += 32)
        tile[threadIdx.y][c] = in[threadIdx.y * width + c];
    __syncthreads();
    T dot = 0;
#pragma unroll 8
    for (int c = 0; c < width; c++)
        dot += tile[threadIdx.x][c] * tile[threadIdx.y][c];
#ifdef SUMS_ATOMICALLY
    atomicAdd(out + threadIdx.x, dot * (1 + blockIdx.x % 7));
#else
    out[(blockIdx.x * ROWS + threadIdx.y) * ROWS + threadIdx.x] = dot;
#endif
}
