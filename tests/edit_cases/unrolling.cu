// Unrolling, registers, and floats that stay floats.
#include "cases.h"

#include <cmath>

__device__ unsigned long long power_of_five(unsigned exponent)
{
    unsigned long long power = 1, square = 5;
    while (exponent) {
        if (exponent & 1)
            power *= square;
        square *= square;
        exponent >>= 1;
    }
    return power;
}

// offers: unroll:safe
__global__ void shifted(int *y)
{
    y[threadIdx.x] = power_of_five(y[threadIdx.x]) % 1000;
}

// offers: unroll:safe
__global__ void nest(float *y, const float *x)
{
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < 5; i++)
#pragma unroll 1
        for (int j = 0; j < 7; j++)
            sum += x[threadIdx.x + i * 7 + j] * (i - j);
    y[threadIdx.x] = sum;
}

// refuses: unroll launch-bounds flush-denormals float-math
__global__ void no_loop(float *y)
{
    y[threadIdx.x] *= 3;
}

#define MOST_AXES 12

// offers: unroll-nest:assumes
// launch: 2=11
__global__ void open_bound(float *y, const float *x, int axes)
{
    float point[MOST_AXES], sum = 0;
    for (int i = 0; i < axes; i++)
        point[i] = x[threadIdx.x + i];
    for (int round = 0; round < 99; round++)
        for (int i = 0; i < axes; i++)
            sum += point[i] = point[i] / 2 + 1;
    y[threadIdx.x] = sum;
}

// The second loop may run past the array's size.
// refuses: unroll-nest
// launch: 2=11
__global__ void wraps_round(float *y, const float *x, int axes)
{
    float point[MOST_AXES], sum = 0;
    for (int i = 0; i < axes; i++)
        point[i] = x[threadIdx.x + i];
    for (int i = 0; i < 9 * axes; i++)
        sum += point[i % axes];
    y[threadIdx.x] = sum;
}

// Its doubles are meant, but for those of one line.
// offers: float-math:rounding
__global__ void stray_literal(float *y, double *total, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++) {
        y[i] = exp(-0.3 * y[i]) + 0.1;
        sum += 0.1 * y[i];
    }
    *total = sum;
}

// refuses: float-math
__global__ void meant_double(const float *y, double *total)
{
    total[threadIdx.x] = 0.1 * y[threadIdx.x];
}

// offers: flush-denormals:assumes
// refuses: fast-division
__global__ void roots(float *y, int n)
{
    float x = y[threadIdx.x];
    for (int i = 0; i < n; i++)
        x = rsqrtf(x + 1) + x / (x + 2) + __expf(-x) + __fdividef(__logf(x + 3), __powf(x + 1, 0.3f)) +
            __log2f(x + 2) * __log10f(x + 5) * exp2f(-x) + __exp10f(-x) + __fdividef(1.0f, rsqrtf(__expf(-x) + 1));
    y[threadIdx.x] = x;
}

#define ROOT sqrtf

// The host uses the macro too, so it stays as it is.
// offers: fast-math:rounding
__global__ void root_by_macro(float *y, int n)
{
    for (int i = 0; i < n; i++)
        y[threadIdx.x] = ROOT(y[threadIdx.x] + i);
}

// offers: launch-bounds:assumes
// launch: grid=2 block=37 2=5000
__global__ void few_threads(float *y, const float *x, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += x[i + threadIdx.x];
    y[threadIdx.x] = sum;
}

int main()
{
    const int n = 37;
    int *whole = filled<int>(n);
    const int extremes[] = {-1, 0};
    cudaMemcpy(whole, extremes, sizeof extremes, cudaMemcpyHostToDevice);
    shifted<<<1, n>>>(whole);
    show("shifted", whole, n);
    float *x = filled<float>(2 * n, 30, 0.1), *y = filled<float>(n);
    nest<<<1, n>>>(y, x);
    show("nest", y, n);
    for (int size : {0, 1, 7, MOST_AXES}) {
        few_threads<<<1, n>>>(y, x, size);
        show("few_threads", y, n);
        roots<<<1, n>>>(y = filled<float>(n, 30, 0.1), size);
        show("roots", y, n);
        root_by_macro<<<1, n>>>(y, size + (int)ROOT(4.0f));
        show("root_by_macro", y, n);
        open_bound<<<1, n>>>(y, x, size);
        show("open_bound", y, n);
        stray_literal<<<1, 1>>>(y = filled<float>(n, 30, 0.1), filled<double>(1), size);
        show("stray_literal", y, n);
    }
}
