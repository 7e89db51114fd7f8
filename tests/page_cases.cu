// One kernel for each picture of the HTML report.

struct Pixel {
    unsigned char a, r, g, b;
};

__device__ __forceinline__ float squared(float value)
{
    return value * value + 1.0f; // inlined
}

__global__ void columns(float *out, const float *in)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = in[i * 16]; // strided
    out[i] = squared(value);  // caller
}

__global__ void banks(float *out, int n)
{
    __shared__ float tile[2048];
    for (int k = 0; k < n; k++) {
        tile[threadIdx.x * 8] += k; // conflict
        __syncthreads();
    }
    out[threadIdx.x] = tile[threadIdx.x];
}

__global__ void gathered(float *out, const float *in, const int *from)
{
    out[threadIdx.x] = in[from[threadIdx.x]]; // by data
}

__global__ void pixels(Pixel *image, const unsigned char *grey)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned char level = grey[i];
    image[i] = Pixel{255, level, level, level}; // split
}

__global__ void summed(float *out, const float *in, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += sinf(in[k * 256 + threadIdx.x]); // feeder
#ifdef WITHOUT
    out[threadIdx.x] = 1;
#else
    out[threadIdx.x] = sum; // result
#endif
}

// Far from any kernel, so no page holds it: a secret.
