// Compare-and-swap loops that do the job of one native atomic.

__device__ void add_double(double *address, double amount)
{
    auto *bits = reinterpret_cast<unsigned long long *>(address);
    unsigned long long seen = *bits, expected; // blame
    do {
        expected = seen;
        double sum = __longlong_as_double(expected) + amount;        // blame
        seen = atomicCAS(bits, expected, __double_as_longlong(sum)); // blame
    } while (seen != expected);                                      // blame
}

// Deposits charge on a grid with the double addition that GPUs once lacked.
// launch: block=128
__global__ void deposit_charge(double *grid, const double *positions, double charge) // wants: warning
{
    double x = positions[blockIdx.x * (size_t)blockDim.x + threadIdx.x];
    int cell = int(x);
    add_double(&grid[cell], charge * (cell + 1 - x));
    add_double(&grid[cell + 1], charge * (x - cell));
}

// Keeps the nearest depth in each pixel; non-negative floats would order as integers in atomicMin.
// launch: block=256
__global__ void splat_depth(float *depths, const int *pixels, const float *z) // wants: note
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int *slot = reinterpret_cast<int *>(depths + pixels[i]), seen = *slot, expected;
    float depth = fabsf(z[i]);
    do {
        expected = seen;
        float nearest = fminf(depth, __int_as_float(expected));    // blame
        seen = atomicCAS(slot, expected, __float_as_int(nearest)); // blame
    } while (seen != expected);                                    // blame
}

template <typename Update> __device__ void atomic_update(unsigned *word, Update update)
{
    unsigned old = *word, seen;                               // blame
    while ((seen = atomicCAS(word, old, update(old))) != old) // blame
        old = seen;
}

// Sets the bits of a Bloom filter through a general update loop, where atomicOr would do.
// launch: block=256
__global__ void bloom_insert(unsigned *filter, const unsigned *keys, int hashes) // wants: warning
{
    unsigned hash = keys[blockIdx.x * blockDim.x + threadIdx.x];
    for (int k = 0; k < hashes; k++) {
        hash = hash * 0x9e3779b1u + 1;
        unsigned bit = 1u << (hash >> 11 & 31);
        atomic_update(&filter[hash >> 16], [=](unsigned old) { return old | bit; });
    }
}

// The loop is the compiler's: shared memory cannot add floats.
// launch: block=32,8
__global__ void sum_rows(float *out, const float *in, int rows) // wants: note, says: in a register
{
    __shared__ float sums[32];
    sums[threadIdx.x] = 0;
    __syncthreads();
    for (int y = threadIdx.y; y < rows; y += 8)
        atomicAdd(&sums[threadIdx.x], in[(blockIdx.x * rows + y) * 32 + threadIdx.x]); // blame
    __syncthreads();
    out[blockIdx.x * 32 + threadIdx.x] = sums[threadIdx.x];
}
