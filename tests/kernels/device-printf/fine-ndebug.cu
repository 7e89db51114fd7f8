// A release build, in which assert leaves nothing behind.
// flags: -DNDEBUG
#include <assert.h>

// Multiplies by a sparse matrix; the assert is in the source only.
// launch: block=256
__global__ void sparse_product(float *y, const float *x, const int *columns, int n) // wants: silence
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 0; k < 32; k++) {
        int column = columns[k * n + row];
        assert(column >= 0 && column < n);
        sum += x[column];
    }
    y[row] = sum;
}
