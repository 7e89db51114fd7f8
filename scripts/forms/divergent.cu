// Warp operations and calls under divergent control, which zoo.py's straight code lacks.
__device__ __noinline__ int settle(volatile int *flag, int value)
{
    while (*flag < value)
        value += __shfl_xor_sync(__activemask(), value, 1);
    __syncwarp();
    return value;
}

__global__ void wander(int *data, volatile int *flag, int count, float bound)
{
    __shared__ volatile int near[256];
    int value = data[threadIdx.x];
    for (int step = threadIdx.x; step < count; step += blockDim.x) {
        near[step & 255] = value;
        __syncwarp();
        if (near[value & 255] & 1) {
            value += __popc(__ballot_sync(~0u, value > step)) + __clz(count);
            __syncwarp();
            continue;
        }
        while (atomicCAS(data + step, 0, value))
            __nanosleep(step);
        __syncwarp(value);
        value += __match_any_sync(~0u, value) + __all_sync(~0u, value) + settle(flag, value);
        value += fmaxf(fmaxf(fabsf(__int_as_float(value)), -3e38f), fabsf(bound * step));
    }
    __syncwarp();
    __syncthreads();
    data[threadIdx.x] = value;
}
