// Shared memory reached through pointers whose address space the compiler has lost.

// Searches a sorted table that is in shared memory if it fits, so the pointer may be either.
// launch: block=256 shared=4096
__global__ void find_bins(int *bins, const float *keys, const float *edges, int n) // wants: note
{
    extern __shared__ float cached[];
    if (n <= 1024)
        for (int k = threadIdx.x; k < n; k += blockDim.x)
            cached[k] = edges[k];
    __syncthreads();
    const float *table = n <= 1024 ? cached : edges; // blame
    int i = blockIdx.x * blockDim.x + threadIdx.x, at = 0;
    float key = keys[i];
    for (int step = n / 2; step > 0; step /= 2)
        at += table[at + step] <= key ? step : 0; // blame
    bins[i] = at;
}

// Diffuses heat between two shared buffers, chosen from an array of pointers kept in memory.
// launch: block=256
__global__ void diffuse(float *rod, int steps) // wants: note
{
    __shared__ float even[258], odd[258];
    __shared__ float *buffers[2]; // blame
    int t = threadIdx.x + 1;
    if (t <= 2) {
        buffers[t - 1] = t == 1 ? even : odd; // blame
        even[257 * (t - 1)] = odd[257 * (t - 1)] = 0.0f;
    }
    even[t] = rod[blockIdx.x * 256 + threadIdx.x];
    __syncthreads();
    for (int step = 0; step < steps; step++) {
        float *from = buffers[step & 1], *to = buffers[~step & 1];    // blame
        to[t] = 0.5f * from[t] + 0.25f * (from[t - 1] + from[t + 1]); // blame
        __syncthreads();
    }
    rod[blockIdx.x * 256 + threadIdx.x] = steps & 1 ? odd[t] : even[t];
}

template <typename T> __device__ T *carve(unsigned long long &cursor, int count)
{
    T *block = reinterpret_cast<T *>((cursor + sizeof(T) - 1) / sizeof(T) * sizeof(T)); // blame
    cursor = reinterpret_cast<unsigned long long>(block + count);                       // blame
    return block;
}

// Ranks a block's keys in arrays carved from dynamic shared memory by integer arithmetic.
// launch: block=128 shared=1160
__global__ void rank_keys(int *ranks, const double *keys, const char *valid) // wants: note
{
    extern __shared__ char arena[];
    auto cursor = reinterpret_cast<unsigned long long>(arena); // blame
    char *use = carve<char>(cursor, blockDim.x);               // blame
    double *all = carve<double>(cursor, blockDim.x);           // blame
    int i = blockIdx.x * blockDim.x + threadIdx.x, rank = 0;
    double mine = keys[i];
    use[threadIdx.x] = valid[i]; // blame
    all[threadIdx.x] = mine;     // blame
    __syncthreads();
    for (unsigned k = 0; k < blockDim.x; k++)
        rank += use[k] & (all[k] < mine); // blame
    ranks[i] = rank;
}
