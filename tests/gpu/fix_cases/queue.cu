// Four blocks take tiles from a queue. The array is large enough to be compared on the GPU, and of an odd size.
#ifndef SHORT
#define SHORT 0
#endif

constexpr int TILE = 1024;

__global__ void invert(unsigned char *bytes, int count, int *head)
{
    __shared__ int tile;
    for (;;) {
        __syncthreads();
        if (threadIdx.x == 0)
            tile = atomicAdd(head, 1);
        __syncthreads();
        if (tile * TILE >= count)
            return;
        for (int i = tile * TILE + threadIdx.x; i < min((tile + 1) * TILE, count - SHORT); i += blockDim.x)
            bytes[i] = ~bytes[i];
    }
}

int main()
{
    const int count = (9 << 20) + 3;
    unsigned char *bytes;
    int *head;
    cudaMalloc(&bytes, count);
    cudaMalloc(&head, sizeof(int));
    cudaMemset(bytes, 1, count);
    cudaMemset(head, 0, sizeof(int));
    invert<<<4, 256>>>(bytes, count, head);
    return cudaDeviceSynchronize() != cudaSuccess;
}
