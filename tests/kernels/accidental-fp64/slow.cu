// Float kernels that slip into double precision.

#define PI 3.14159265358979323846

// Adds up a tone's harmonics; the double constant selects the double sine.
// launch: block=256
__global__ void harmonics(float *out, float frequency, int count) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 1; k <= count; k++)
        sum += sin(2 * PI * frequency * k * i); // blame
    out[i] = sum;
}

__device__ float to_display(float linear)
{
    return pow(linear, 1 / 2.2); // blame
}

// Applies a gamma curve with no loop at all; the exponent selects the double pow.
// launch: block=32,8
__global__ void gamma_correct(float4 *image, int width) // wants: warning
{
    int i = (blockIdx.y * 8 + threadIdx.y) * width + blockIdx.x * 32 + threadIdx.x;
    float4 c = image[i];
    image[i] = make_float4(to_display(c.x), to_display(c.y), to_display(c.z), c.w);
}

template <typename T> __device__ T fade(T t)
{
    return t * t * t * (t * (t * 6.0 - 15.0) + 10.0); // blame
}

// Sharpens a mask repeatedly; the template's literals stay double when T is float.
// launch: block=128
template <typename T> __global__ void sharpen(T *mask, int passes) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    T value = mask[i];
    while (passes--)
        value = fade(value);
    mask[i] = value;
}

template __global__ void sharpen(float *, int);
