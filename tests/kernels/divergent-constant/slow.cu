// Constant memory read at a different address in each lane.

__constant__ float4 palette[256];

// Colours an image; each pixel's own value picks the palette entry.
// launch: block=32,8
__global__ void colour_map(float4 *out, const unsigned char *levels, int width) // wants: warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * width + x] = palette[levels[y * width + x]]; // blame
}

__constant__ float basis[32][64];

// Takes a 32-point transform; each lane reads its own row of the basis.
// launch: block=32,4
__global__ void project(float *spectra, const float *frames) // wants: warning
{
    int frame = blockIdx.x * blockDim.y + threadIdx.y;
    float mine = frames[frame * 32 + threadIdx.x], sum = 0.0f;
    for (int k = 0; k < 32; k++)
        sum += basis[threadIdx.x][k] * __shfl_sync(~0u, mine, k); // blame
    spectra[frame * 32 + threadIdx.x] = sum;
}

struct Curve {
    float knot[257];
    __device__ float operator()(float x) const
    {
        float at = __saturatef(x) * 255.0f;
        int k = int(at);
        return knot[k] + (at - k) * (knot[k + 1] - knot[k]); // blame
    }
};

// Applies a tone curve repeatedly; a by-value argument lives in constant memory too.
// launch: block=256
__global__ void tone_curve(float *values, const __grid_constant__ Curve curve, int n) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float x = values[i];
    for (int pass = 0; pass < n; pass++)
        x = curve(x);
    values[i] = x;
}
