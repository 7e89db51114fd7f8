// Loop bodies far larger than the instruction cache.

__device__ float3 lorenz(float3 p, float dt)
{
    return make_float3(p.x + dt * 10.0f * (p.y - p.x), p.y + dt * (p.x * (28.0f - p.z) - p.y),
                       p.z + dt * (p.x * p.y - 2.67f * p.z));
}

// Samples trajectories, with all 2000 substeps between two samples unrolled.
// launch: block=64
__global__ void trajectories(float *out, const float3 *starts, float dt, int samples) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float3 p = starts[i];
    for (int sample = 0; sample < samples; sample++) {
#pragma unroll
        for (int substep = 0; substep < 2000; substep++)
            p = lorenz(p, dt);
        out[sample * gridDim.x * blockDim.x + i] = p.x;
    }
}

template <int LEVEL> __device__ __forceinline__ float area(float from, float width)
{
    if constexpr (LEVEL == 0)
        return width * erff(from) * log1pf(from);
    else
        return area<LEVEL - 1>(from, width / 2) + area<LEVEL - 1>(from + width / 2, width / 2);
}

// Integrates over panels; template recursion inlines 256 copies of two library functions.
// launch: block=128
__global__ void quadrature(float *bounds, float width, int panels) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float from = bounds[i], sum = 0.0f;
    for (int panel = 0; panel < panels; panel++)
        sum += area<8>(from + panel * width, width);
    bounds[i] = sum;
}
