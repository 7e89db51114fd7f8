// Kernels that wider accesses would not help.

// Thresholds a grey image, already sixteen bytes a thread.
// launch: block=256
__global__ void threshold(uint4 *mask, const uint4 *grey, unsigned levels) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    uint4 g = grey[i];
    mask[i] =
        make_uint4(__vcmpgtu4(g.x, levels), __vcmpgtu4(g.y, levels), __vcmpgtu4(g.z, levels), __vcmpgtu4(g.w, levels));
}

// Iterates the logistic map; one load and one store are nothing beside the arithmetic.
// launch: block=256
__global__ void logistic(float *out, const float *rates) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float rate = rates[i], x = 0.5f;
    for (int step = 0; step < 2000; step++)
        x = rate * x * (1.0f - x);
    out[i] = x;
}

// Copies one matrix's diagonal to another's; the elements are not neighbours, so cannot be widened.
// launch: block=128
__global__ void copy_diagonal(float *to, const float *from, size_t order) // wants: silence
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < order)
        to[i * order + i] = from[i * order + i];
}
