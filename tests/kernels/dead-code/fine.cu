// Loops that leave few instructions or none on their own lines, although their work is done.

// Skips a counter-based generator ahead; the compiler folds the loop into one addition.
// launch: block=256
__global__ void skip_ahead(unsigned *states) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned state = states[i];
    for (int k = 0; k < 32; k++)
        state += 0x9e3779b9u;
    states[i] = state;
}

// Scales by a factorial; the compiler runs the loop and keeps its result.
// launch: block=256
__global__ void scale_by_factorial(float *values) // wants: silence
{
    float factorial = 1.0f;
    for (int k = 2; k <= 8; k++)
        factorial *= k;
    values[blockIdx.x * blockDim.x + threadIdx.x] *= factorial;
}

__device__ void mix(unsigned &state)
{
    state = (state ^ state >> 16) * 0x45d9f3bu;
}

// Hashes and reverses four words; one loop is all in a helper, and the other only renames registers.
// launch: block=128
__global__ void hash_reversed(uint4 *blocks) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    uint4 v = blocks[i];
    unsigned word[4] = {v.x, v.y, v.z, v.w}, reversed[4];
    for (int k = 0; k < 4; k++)
        mix(word[k]);
    for (int k = 0; k < 4; k++)
        reversed[k] = word[3 - k];
    blocks[i] = make_uint4(reversed[0], reversed[1], reversed[2], reversed[3]);
}

// Copies a signal, smoothing it on request; this instance leaves the loop out on purpose.
// launch: block=256
template <bool SMOOTH> __global__ void resample(float *out, const float *in, int taps) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = in[2 * i];
    if constexpr (SMOOTH) {
        for (int k = 1; k < taps; k++)
            value += in[2 * i + k];
    }
    out[i] = value;
}

template __global__ void resample<false>(float *, const float *, int);
