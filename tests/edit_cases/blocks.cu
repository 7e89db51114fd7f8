#include "cases.h"

// offers: restrict
// launch: grid=4 2=1000
__global__ void strided(const float *x, float *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] += x[i];
}

int main()
{
    for (int n : {1, 1001}) {
        float *x = filled<float>(n), *y = filled<float>(n, 7);
        strided<<<2, 64>>>(x, y, n);
        show("strided", y, n);
    }
}
