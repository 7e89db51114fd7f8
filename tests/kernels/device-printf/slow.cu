// Debugging aids left in hot code.
#include <assert.h>
#include <stdio.h>

// Prints from every thread.
// launch: block=256
__global__ void normalise(float *values, float mean, float scale) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = (values[i] - mean) * scale;
    printf("values[%d] = %f\n", i, values[i]); // blame
}

struct Options {
    int steps;
    float limit;
};

// Refines inverse square roots; a warning that never prints still burdens each short step.
// launch: block=128
__global__ void refine_roots(float *roots, const float *squares, Options options) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float half = 0.5f * squares[i], y = roots[i];
    for (int step = 0; step < options.steps; step++) {
        y *= 1.5f - half * y * y;
        if (y > options.limit)                                          // blame
            printf("thread %d, step %d: diverged to %g\n", i, step, y); // blame
    }
    roots[i] = y;
}

// Multiplies by a sparse matrix; an assert on each index keeps the loads from overlapping.
// launch: block=256
__global__ void sparse_product(float *y, const float *x, const int *columns, int n) // wants: warning
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 0; k < 32; k++) {
        int column = columns[k * n + row];
        assert(column >= 0 && column < n); // blame
        sum += x[column];
    }
    y[row] = sum;
}
