// Ordinary kernels for test_decoder.py. Keep them out of the code that the decoder's table is learned from.
#include <cstdio>

struct Body {
    float x, y, z, mass;
};
__constant__ float taps[9];
__device__ unsigned long long steps_taken;

__global__ void attract(float3 *force, const Body *bodies, int count)
{
    __shared__ Body tile[128];
    Body own = bodies[blockIdx.x * blockDim.x + threadIdx.x];
    float3 sum = {};
    for (int first = 0; first < count; first += 128) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int i = 0; i < min(128, count - first); i++) {
            float dx = tile[i].x - own.x, dy = tile[i].y - own.y, dz = tile[i].z - own.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-6f), pull = tile[i].mass * inverse * inverse * inverse;
            sum = {sum.x + pull * dx, sum.y + pull * dy, sum.z + pull * dz};
        }
        __syncthreads();
    }
    force[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void blur(unsigned char *out, const unsigned char *in, int width, int height)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int k = 0; k < 9; k++)
        sum += taps[k] * in[max(0, min(height - 1, y + k / 3 - 1)) * width + (x + k % 3 + width - 1) % width];
    out[y * width + x] = fminf(sum + 0.5f, 255);
}

__device__ __noinline__ double price(double spot, double strike, double years)
{
    double spread = 0.3 * sqrt(years), up = (log(spot / strike) + 0.065 * years) / spread;
    return spot * normcdf(up) - strike * exp(-0.02 * years) * normcdf(up - spread);
}

__global__ void options(double *out, const double *spot, double strike, long long count)
{
    for (long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        out[i] = price(spot[i], strike, 1 + i % 5) + sin(spot[i]);
}

__global__ void collatz(unsigned *longest, int *histogram, unsigned long long start)
{
    short recent[16] = {};
    unsigned steps = 0;
    for (unsigned long long n = start + blockIdx.x * blockDim.x + threadIdx.x; n > 1; steps++) {
        n = n & 1 ? 3 * n + 1 : n >> (__ffsll(n) - 1);
        recent[n % 16] += __popcll(n);
    }
    switch (steps % 6) {
    case 0: steps += recent[steps % 16]; break;
    case 1: steps ^= __brev(steps); break;
    case 2: steps = __byte_perm(steps, recent[3], 0x5140); break;
    case 3: printf("%u\n", steps); break;
    case 4: atomicAdd(&steps_taken, steps); break;
    default: atomicAdd(&histogram[steps & 255], 1);
    }
    for (int lanes = 16; lanes; lanes /= 2)
        steps = max(steps, __shfl_down_sync(~0u, steps, lanes));
    if (__any_sync(~0u, steps > 100) && threadIdx.x % 32 == 0)
        atomicMax(longest, steps);
}
