#include <assert.h>

__device__ float fetch(const void *data, int type, int i)
{
    switch (type) {
    case 0: return ((const float *)data)[i];
    case 1: return ((const int *)data)[i];
    case 2: return ((const short *)data)[i];
    default: assert(false); return 0;
    }
}

// Adds eight inputs of any type. The asserts test only an argument, once each.
// launch: block=256
__global__ void add_any(float *out, const void *in, int4 first, int4 second, int n) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int types[] = {first.x, first.y, first.z, first.w, second.x, second.y, second.z, second.w};
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 8; k++)
        sum += fetch(in, types[k], k * n + i);
    out[i] = sum;
}
