// Loads that repeat in the source, but either do not in the machine code or have to.

// Writes a decay curve; __restrict__ lets the compiler read the rate once.
// launch: block=256
__global__ void decay(float *__restrict__ out, const float *__restrict__ rate, int n) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float level = 1.0f;
    for (int step = 0; step < n; step++) {
        level *= rate[i];
        out[step * gridDim.x * blockDim.x + i] = level;
    }
}

// Works until the host raises a flag; the volatile flag must be read every time.
// launch: block=64
__global__ void heartbeat(unsigned *beats, const volatile int *stop) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (unsigned beat = 0; !*stop; beat++)
        beats[i] = beat;
}

// Relaxes a rod in one block; neighbours rewrite the same addresses between the barriers.
// launch: block=256
__global__ void relax_rod(float *rod, int sweeps) // wants: silence
{
    int i = threadIdx.x + 1;
    for (int sweep = 0; sweep < sweeps; sweep++) {
        float mean = 0.5f * (rod[i - 1] + rod[i + 1]);
        __syncthreads();
        rod[i] = mean;
        __syncthreads();
    }
}

// Labels the nodes of a linked list; the load looks the same each time, but its address moves.
// launch: block=128
__global__ void label_lists(int *labels, const int *next, const int *heads) // wants: silence
{
    int list = blockIdx.x * blockDim.x + threadIdx.x;
    for (int node = heads[list]; node >= 0; node = next[node])
        labels[node] = list;
}
