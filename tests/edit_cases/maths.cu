// Cheaper maths functions. On the CPU an intrinsic is the accurate function, so this checks the patches' algebra.
#include "cases.h"

#include <cmath>

// offers: fast-math:assumes
__global__ void intrinsics(float *y, float b)
{
    float x = y[threadIdx.x], s, c;
    sincosf(x, &s, &c);
    x /= b + 1;
    float root = sqrtf(x) + 1 / sqrtf(x + 1) + b / std::sqrt(x + 2) / (x + 3) + powf(x, 0.5f) + powf(2, x);
    y[threadIdx.x] = (s + c) / (b * (1 / b + 2)) + std::exp(x) * logf(x + 1) / powf(b, x) + root - std::sin(x) /
                     (x + 1);
}

// offers: fast-math:rounding
// refuses: fast-math:assumes
__global__ void any_operand(float *y)
{
    y[threadIdx.x] = expf(y[threadIdx.x]) / 3 + sqrtf(y[threadIdx.x]);
}

// offers: fast-math:assumes
__global__ void wrapped(float *y, float size)
{
    float x = y[threadIdx.x] - 2;
    y[threadIdx.x] = remainderf(x + 0.01f, size) + 10 * fmodf(x - 0.01f, -size);
}

// offers: fast-math
__global__ void doubles(double *y, double d, int n)
{
    for (int i = 0; i < n; i++) {
        y[i] /= d + 1;
        y[i] = 2 / sqrt(y[i] + 1) + y[i] / d / 3 + pow(y[i] + 1, -0.5);
        y[i] = 1 / pow(y[i] + 1, d - 2) + pow(-y[i], 3.0) + 2 / pow(-y[i], -2) + pow(d, y[i]);
    }
}

template <class T> __device__ T wave(T x)
{
    return cos(x) / (x + 1);
}

// offers: fast-math:assumes
template <class T> __global__ void only_float(T *y)
{
    y[threadIdx.x] = wave(y[threadIdx.x]);
}

template <class T> __host__ __device__ T logistic(T x)
{
    return 1 / (1 + std::exp(-x));
}

// Only its floats get the intrinsics.
// offers: fast-math:assumes
template <class T> __global__ void double_too(T *y)
{
    T x = y[threadIdx.x] + 1;
    x /= sqrt(x) + tanh(x);
    y[threadIdx.x] = exp(x) / (x + 2) + logistic(x) + pow(x - 3, 3) + pow(x, x);
}

// offers: fast-math
__global__ void powers(double *z, int shift)
{
    int i = threadIdx.x;
    double x = z[i] + 1;
    z[i] = pow(x, 1.5) + 3 / pow(x, -2.5) + pow(i - shift, 2) / 7 + 2 / pow(-sqrt(x) - x / 3, -7) + pow(-x, 12) / 1e7 +
           powf(x - 9, 5) / 1e4;
}

#define DECAY(x) expf(-(x))
#define ON_BOTH(x) logf(x)

// offers: fast-math:rounding
__global__ void in_macro(float *y)
{
    y[threadIdx.x] = DECAY(y[threadIdx.x]) + DECAY(2 * y[threadIdx.x]) + tanhf(y[threadIdx.x]);
}

float for_host(float x)
{
    return ON_BOTH(x);
}

// refuses: fast-math
__global__ void in_shared_macro(float *y)
{
    y[threadIdx.x] = ON_BOTH(y[threadIdx.x]);
}

// offers: fast-math:rounding
template <class T> __global__ void double_by_name(T *y)
{
    y[threadIdx.x] = exp(y[threadIdx.x]);
}
template __global__ void double_by_name<double>(double *);

__host__ __device__ float on_both(float x)
{
    float sine = sinf(x);
    if (x > 2) return expf(x);
    return sine / (x + 1) + fmodf(x + 0.01f, 0.7f);
}

// offers: fast-math
__global__ void host_too(float *y)
{
    y[threadIdx.x] = on_both(y[threadIdx.x]);
}

namespace own {
__device__ float sin(float x)
{
    return x * x + 1;
}
}

// A whole power of a negative number is no NaN.
// refuses: fast-math fuse-sincos
__global__ void not_the_library(float *y, double *z)
{
    float x = y[threadIdx.x];
    y[threadIdx.x] = own::sin(x) + powf(-2, x) + cos(z[0]);
}

// offers: fuse-sincos:rounding
__global__ void turned(double *y, int n)
{
    double angle = y[threadIdx.x], c = cos(angle);
    double s = sin(angle);
    if (n > 1)
        s += cos(angle) * c;
    angle += 1;
    y[threadIdx.x] = s + sin(angle);
    if (n)
        y[threadIdx.x] = sin(y[threadIdx.x]) - 2 * cos(y[threadIdx.x]);
}

// refuses: fuse-sincos
__global__ void turning(double *y, double *z, int n)
{
    double angle = y[0];
    y[1] = sin(angle);
    angle += 1;
    y[2] = cos(angle);
    z[0] = sin(y[3]);
    z[1] = cos(y[3]);
    y[4] = n > 9 ? sin(y[9]) + cos(y[9]) : 0;
    z[2] = sin(z[5]);
    for (z[5] = 0; n < 3; n++)
        angle += cos(z[5]);
    z[3] = angle;
}

// refuses: fuse-sincos
__global__ void entered(double *y, double angle, int n)
{
    if (n)
        goto late;
    y[0] = sin(angle);
late:
    y[1] = cos(angle);
    switch (n) {
    case 0:
        y[2] = 0;
        y[3] = sin(angle + 1);
    case 1: y[4] = cos(angle + 1);
    }
}

// offers: running-product
__global__ void series(float *y, float base, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++) {
        if (k % 3 == 1)
            continue;
        for (int j = 1; j < 3; ++j)
            sum += powf(base, k) + powf(-base, k + 2) / 8 + powf(0.9, (float)j);
    }
    y[threadIdx.x] = sum;
}

// refuses: running-product
__global__ void no_series(float *y, float base, int from, int n)
{
    for (int k = 0; k < n; k += 2)
        y[0] += powf(base, k);
    for (int k = from; k < n; k++) // from below zero, a base of 0 would stay infinite
        y[1] += powf(base, k);
    for (int k = 0; k < n; k++)
        y[2] += powf(y[2], k);
    for (int k = 0; k < n; k++)
        base = powf(base, k);
    y[3] = base;
}

int main()
{
    const int n = 37;
    float *y = filled<float>(n, 30, 0.1);
    any_operand<<<1, n>>>(y);
    show("any_operand", y, n);
    intrinsics<<<1, n>>>(y = filled<float>(n, 30, 0.1), 1.5f);
    show("intrinsics", y, n);
    wrapped<<<1, n>>>(y = filled<float>(n, 40, 0.1), 0.75f);
    show("wrapped", y, n);
    only_float<<<1, n>>>(y = filled<float>(n, 30, 0.1));
    show("only_float", y, n);
    host_too<<<1, n>>>(y = filled<float>(n, 30, 0.1));
    show("host_too", y, n);
    for (int size : {0, 1, n}) {
        double *z = filled<double>(n, 30, 0.1);
        doubles<<<1, 1>>>(z, 0.7, size);
        show("doubles", z, n);
        turned<<<1, n>>>(z = filled<double>(n, 30, 0.1), size);
        show("turned", z, n);
        for (float base : {0.0f, -0.75f, 1.25f}) {
            series<<<1, 1>>>(y, base, size);
            show("series", y, 1);
        }
    }
    double *z = filled<double>(n, 30, 0.1);
    double_too<<<1, n>>>(y = filled<float>(n, 30, 0.1));
    show("double_too", y, n);
    double_too<<<1, n>>>(z);
    show("double_too", z, n);
    powers<<<1, n>>>(z = filled<double>(n, 30, 0.1), 9);
    show("powers", z, n);
    in_macro<<<1, n>>>(y = filled<float>(n, 30, 0.1));
    show("in_macro", y, n);
    double_by_name<<<1, n>>>(y = filled<float>(n, 30, 0.1));
    show("double_by_name", y, n);
}
