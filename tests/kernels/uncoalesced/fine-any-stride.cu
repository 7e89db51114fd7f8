// Strides that are usually 1, as in routines for any layout, and gaps that the thread's other accesses fill.

// Converts elements whose size comes with the call.
// launch: block=256
__global__ void widen(float *out, const char *in, unsigned element_bytes) // wants: no-warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = *(const short *)(in + i * element_bytes);
}

struct View {
    float *data;
    int size, stride;
};

// Scales a strided view, two elements a thread.
// launch: block=256
__global__ void scale_pairs(View view, float factor) // wants: no-warning
{
    int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    view.data[i * view.stride] *= factor;
    view.data[(i + 1) * view.stride] *= factor;
}

// Adds a bias to four elements a thread; the four remainders are neighbours.
// launch: block=256
__global__ void add_bias(float4 *values, const float *bias, unsigned width) // wants: no-warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = values[i];
    values[i] = make_float4(v.x + bias[4 * i % width], v.y + bias[(4 * i + 1) % width], v.z + bias[(4 * i + 2) % width],
                            v.w + bias[(4 * i + 3) % width]);
}

// Takes the real parts; a warp still reads only two lines.
// launch: block=256
__global__ void real_parts(float *out, const float2 *in) // wants: no-warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i].x;
}

// Takes four real parts a thread; every sector is needed, and the cache serves the repeats.
// launch: block=256
__global__ void four_real_parts(float4 *out, const float *in) // wants: no-warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const float *pairs = in + 8 * (size_t)i;
    out[i] = make_float4(pairs[0], pairs[2], pairs[4], pairs[6]);
}
