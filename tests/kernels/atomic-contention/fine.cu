// Atomics that few lanes issue, or that spread over many addresses.

// Sums squared errors; a warp adds up its share first, and one lane issues the atomic.
// launch: block=256
__global__ void squared_error(double *total, const double *error, size_t n) // wants: no-warning
{
    size_t stride = (size_t)gridDim.x * blockDim.x;
    double sum = 0.0;
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < n; i += stride)
        sum += error[i] * error[i];
    for (int gap = 16; gap > 0; gap /= 2)
        sum += __shfl_down_sync(~0u, sum, gap);
    if (threadIdx.x % warpSize == 0)
        atomicAdd(total, sum);
}

// Sums columns; each lane of a warp has an address of its own.
// launch: block=32,8
__global__ void column_sums(float *sums, const float *matrix, int width) // wants: silence
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    atomicAdd(&sums[column], matrix[row * width + column]);
}

// Scatters flow along a graph's edges; the data picks the addresses.
// launch: block=256
__global__ void scatter_flow(float *inflow, const int *targets, const float *flow) // wants: no-warning
{
    int edge = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&inflow[targets[edge]], flow[edge]);
}

// Takes tiles from a work queue; only the first thread of a block draws a ticket.
// launch: block=16,16
__global__ void drain_queue(float *tiles, unsigned *next, unsigned count) // wants: silence
{
    __shared__ unsigned ticket;
    for (;;) {
        if (threadIdx.x == 0 && threadIdx.y == 0)
            ticket = atomicInc(next, ~0u);
        __syncthreads();
        if (ticket >= count)
            return;
        float *tile = tiles + ticket * size_t(16384);
        for (int k = threadIdx.y * 16 + threadIdx.x; k < 16384; k += 256)
            tile[k] *= 0.5f;
        __syncthreads();
    }
}
