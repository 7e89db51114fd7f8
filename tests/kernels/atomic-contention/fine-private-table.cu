// Counts bytes in a table of the block's own, and hands it in once.
// launch: block=256
__global__ void count_bytes(unsigned *counts, const unsigned char *bytes, int n) // wants: silence
{
    __shared__ unsigned table[256];
    table[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&table[bytes[i]], 1);
    __syncthreads();
    atomicAdd(&counts[threadIdx.x], table[threadIdx.x]);
}
