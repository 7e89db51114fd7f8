// Sums fractions into a few bins.
// launch: block=256
__global__ void sum_by_size(float *sums, const float *fractions) // wants: warning
{
    float v = fractions[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(sums + (int)(v * 8), v); // blame
}

// Counts keys by their last digit.
// launch: block=256
__global__ void count_digits(float *counts, const unsigned *keys) // wants: warning
{
    atomicAdd(counts + keys[blockIdx.x * blockDim.x + threadIdx.x] % 10, 1.0f); // blame
}

// Sums each row, one element a thread.
// launch: block=256
__global__ void sum_rows(float *sums, const float *matrix, int width) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(sums + i / width, matrix[i]); // blame
}

// Sums integers, which the compiler merges for each warp but no further.
// launch: block=256
__global__ void sum_integers(int *sum, const int *values) // wants: note
{
    atomicAdd(sum, values[blockIdx.x * blockDim.x + threadIdx.x]); // blame
}
