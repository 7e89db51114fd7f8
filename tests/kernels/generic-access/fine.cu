// Pointer juggling through which the compiler still sees the address space.

// Ranks a block's keys; the second array is aligned by its offset, not by its address.
// launch: block=128 shared=1160
__global__ void rank_keys(int *ranks, const double *keys, const char *valid) // wants: silence
{
    extern __shared__ __align__(8) char arena[];
    double *all = reinterpret_cast<double *>(arena + (blockDim.x + 7) / 8 * 8);
    int i = blockIdx.x * blockDim.x + threadIdx.x, rank = 0;
    double mine = keys[i];
    arena[threadIdx.x] = valid[i];
    all[threadIdx.x] = mine;
    __syncthreads();
    for (unsigned k = 0; k < blockDim.x; k++)
        rank += arena[k] & (all[k] < mine);
    ranks[i] = rank;
}

// Diffuses heat round a ring; the two pointers swap, but both are always shared.
// launch: block=256
__global__ void diffuse(float *ring, int steps) // wants: silence
{
    __shared__ float even[256], odd[256];
    float *from = even, *to = odd;
    unsigned t = threadIdx.x;
    from[t] = ring[blockIdx.x * 256 + t];
    for (int step = 0; step < steps; step++) {
        __syncthreads();
        to[t] = 0.5f * from[t] + 0.25f * (from[(t - 1) % 256] + from[(t + 1) % 256]);
        float *old = from;
        from = to;
        to = old;
    }
    ring[blockIdx.x * 256 + t] = from[t];
}

// Scales a batch of arrays; the pointers are loaded from memory, yet known to be global.
// launch: block=256
__global__ void scale_batch(float4 *const *arrays, float factor) // wants: silence
{
    float4 *at = arrays[blockIdx.y] + blockIdx.x * blockDim.x + threadIdx.x;
    float4 v = *at;
    *at = make_float4(v.x * factor, v.y * factor, v.z * factor, v.w * factor);
}
