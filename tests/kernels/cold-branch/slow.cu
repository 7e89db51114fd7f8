// A path that almost never runs, copied into every step of an unrolled loop.

struct Matches {
    unsigned *count;
    uint2 *found;
    __device__ void add(unsigned seed, unsigned step) const
    {
        found[atomicAdd(count, 1)] = make_uint2(seed, step); // blame
    }
};

// Seeks the generator seeds that give a known output within 64 steps.
// launch: block=256
__global__ void recover_seed(Matches matches, unsigned observed) // wants: warning
{
    unsigned seed = blockIdx.x * blockDim.x + threadIdx.x, state = seed;
#pragma unroll
    for (int step = 0; step < 64; step++) {
        state = (state ^ state >> 15) * 0x2c1b3c6du;
        if (state == observed)       // blame
            matches.add(seed, step); // blame
    }
}

// Steps a Duffing oscillator, logging and restarting it whenever it has blown up.
// launch: block=128
template <int STEPS> __global__ void duffing(float2 *states, int *log, int *logged, float dt) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float2 s = states[i];
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        s.y += dt * s.x * (1.0f - s.x * s.x);
        s.x += dt * s.y;
        if (isnan(s.x)) {                                 // blame
            log[atomicAdd(logged, 1)] = i * STEPS + step; // blame
            s = make_float2(1.0f, 0.0f);                  // blame
        }
    }
    states[i] = s;
}

template __global__ void duffing<96>(float2 *, int *, int *, float);

// Slides a 16-base motif along packed DNA and lists the exact matches.
// launch: block=256
__global__ void find_motif(size_t *at, int *count, const uint4 *dna, unsigned motif) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    uint4 v = dna[i];
    unsigned words[5] = {v.x, v.y, v.z, v.w, dna[i + 1].x};
#pragma unroll
    for (int base = 0; base < 64; base++) {
        unsigned window = __funnelshift_r(words[base / 16], words[base / 16 + 1], 2 * base);
        if (window == motif)                         // blame
            at[atomicAdd(count, 1)] = 64 * i + base; // blame
    }
}
