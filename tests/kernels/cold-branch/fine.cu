// Unrolled loops whose conditions are cheap, common, or not the user's.

// Seeks generator seeds; the unrolled steps only set a flag, and the rare path exists once.
// launch: block=256
__global__ void recover_seed(unsigned *found, unsigned *count, unsigned observed) // wants: silence
{
    unsigned seed = blockIdx.x * blockDim.x + threadIdx.x, state = seed;
    bool hit = false;
#pragma unroll
    for (int step = 0; step < 64; step++) {
        state = (state ^ state >> 15) * 0x2c1b3c6du;
        hit |= state == observed;
    }
    if (hit)
        found[atomicAdd(count, 1)] = seed;
}

// Scales a tile; each unrolled step has a bounds check, but the guarded code nearly always runs.
// launch: block=128
__global__ void scale_tile(float *values, int count, float factor) // wants: silence
{
#pragma unroll
    for (int k = 0; k < 32; k++) {
        int i = (blockIdx.x * 32 + k) * 128 + threadIdx.x;
        if (i < count)
            values[i] *= factor;
    }
}

// Evaluates a continued fraction; the repeated rare paths are those of division and square root.
// launch: block=256
__global__ void continued_fraction(float *values) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = values[i], tail = 1.0f;
#pragma unroll
    for (int k = 32; k > 0; k--)
        tail = k + x / sqrtf(tail);
    values[i] = tail;
}

// Counts escape steps; each unrolled step may leave the loop, but all share one way out.
// launch: block=32,8
__global__ void escape_time(int *out, float2 corner, float scale, int width) // wants: no-warning
{
    int px = blockIdx.x * 32 + threadIdx.x, py = blockIdx.y * 8 + threadIdx.y, step;
    float2 c = {corner.x + px * scale, corner.y + py * scale}, z = c;
#pragma unroll 32
    for (step = 0; step < 1024; step++) {
        z = make_float2(z.x * z.x - z.y * z.y + c.x, 2.0f * z.x * z.y + c.y);
        if (z.x * z.x + z.y * z.y > 4.0f)
            break;
    }
    out[py * width + px] = step;
}

#define HANDLE(command, rounds)                                                                                        \
    if (request == 1000 + command) {                                                                                   \
        _Pragma("unroll") for (int round = 0; round < rounds; round++) state = (state ^ state >> 15) * 0x2c1b3c6du;    \
        request = atomicExch(next, state);                                                                             \
    }
#define HANDLE_THREE(first) HANDLE(first, 1) HANDLE(first + 1, 2) HANDLE(first + 2, 24)
#define HANDLE_ALL HANDLE_THREE(0) HANDLE_THREE(3) HANDLE_THREE(6) HANDLE_THREE(9) HANDLE_THREE(12) HANDLE_THREE(15)

// Serves requests; a macro puts paths of very different sizes on one line, and they are no copies.
// launch: block=256
__global__ void serve(unsigned *states, const unsigned *requests, unsigned *next) // wants: silence
{
    unsigned state = threadIdx.x, request = requests[threadIdx.x];
    HANDLE_ALL
    states[threadIdx.x] = state;
}
