// Long-running or unrolled kernels whose loops fit the instruction cache.

__device__ float3 lorenz(float3 p, float dt)
{
    return make_float3(p.x + dt * 10.0f * (p.y - p.x), p.y + dt * (p.x * (28.0f - p.z) - p.y),
                       p.z + dt * (p.x * p.y - 2.67f * p.z));
}

// Samples trajectories; the 2000 substeps are unrolled only ten at a time.
// launch: block=64
__global__ void trajectories(float *out, const float3 *starts, float dt, int samples) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float3 p = starts[i];
    for (int sample = 0; sample < samples; sample++) {
#pragma unroll 10
        for (int substep = 0; substep < 2000; substep++)
            p = lorenz(p, dt);
        out[sample * gridDim.x * blockDim.x + i] = p.x;
    }
}

// Enciphers blocks with 64 rounds fully unrolled, which is still only a few kilobytes.
// launch: block=256
__global__ void encipher(uint2 *blocks, size_t count, uint4 key) // wants: silence
{
    for (size_t i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256) {
        uint2 v = blocks[i];
#pragma unroll
        for (unsigned round = 1; round <= 64; round++) {
            v.x += (v.y * 16 + key.x) ^ (v.y + round * 0x9e3779b9) ^ (v.y / 32 + key.y);
            v.y += (v.x * 16 + key.z) ^ (v.x + round * 0x9e3779b9) ^ (v.x / 32 + key.w);
        }
        blocks[i] = v;
    }
}

template <int FIRST, int COUNT> __device__ __forceinline__ float iterate(int variant, float x, int steps)
{
    if constexpr (COUNT > 1) {
        constexpr int HALF = COUNT / 2;
        return variant < FIRST + HALF ? iterate<FIRST, HALF>(variant, x, steps)
                                      : iterate<FIRST + HALF, HALF>(variant, x, steps);
    } else {
#pragma unroll 1
        for (int step = 0; step < steps; step++)
#pragma unroll
            for (int k = 0; k < 6; k++)
                x = erff(x) + log1pf(x) / 2 + FIRST;
        return x;
    }
}

// Picks one of 32 specialised loops; the kernel is large, but a launch runs only a few kilobytes of it.
// launch: block=256
__global__ void specialised(float *values, int variant, int steps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = iterate<0, 32>(variant, values[i], steps);
}
