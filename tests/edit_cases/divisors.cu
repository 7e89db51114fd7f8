// Integer division by run-time values, at the ends of each type's range.
#include "cases.h"

#include <limits.h>

// offers: shift-division:safe
// refuses: multiply-division carry-index
// launch: 2=8
__global__ void shifted(const int *x, int *y, int d)
{
    int i = threadIdx.x, rest = x[i];
    rest %= d;
    y[3 * i] = (x[i]) / d;
    y[3 * i + 1] = x[i] / (d) % d;
    y[3 * i + 2] = rest;
}

// offers: shift-division:safe
// launch: 2=8
__global__ void shifted_wide(const long long *x, long long *y, long long d)
{
    int i = threadIdx.x;
    y[2 * i] = x[i] / d ^ x[i] % d;
    y[2 * i + 1] = (unsigned long long)x[i] / d ^ (unsigned)x[i] % (unsigned)(d | !(unsigned)d);
}

// offers: multiply-division:safe
// refuses: carry-index
template <class T> __global__ void multiplied_any(const T *x, T *y, T d, int n)
{
    for (int i = 0; i < n; i++) {
        T rest = x[i];
        rest %= d;
        y[2 * i] = x[i] / d;
        y[2 * i + 1] = rest;
    }
}

// offers: multiply-division:safe
__global__ void multiplied_wide(const long long *x, long long *y, long long d, int n)
{
    for (int i = 0; i < n; i++) {
        y[4 * i] = x[i] / d;
        y[4 * i + 1] = x[i] % d;
        y[4 * i + 2] = (unsigned long long)x[i] / (unsigned long long)d;
        y[4 * i + 3] = (size_t)x[i] % (size_t)d;
    }
}

// An int that meets an unsigned divisor is divided without its sign.
// offers: multiply-division:safe
__global__ void multiplied_mixed(const int *x, unsigned *y, unsigned d, int n)
{
    for (int i = 0; i < n; i++)
        y[i] = x[i] / d + 3 * (x[i] % d);
}

// offers: carry-index:safe multiply-division
__global__ void carried_wide(long long *y, size_t n, size_t cols)
{
    for (size_t i = threadIdx.x; i < n; i += blockDim.x) {
        if (i % 5 == 0)
            continue;
        y[i] = i / cols * 1000 + i % cols;
    }
}

// offers: carry-index:assumes
__global__ void carried(int *y, int n, int cols)
{
    int first = blockIdx.x * blockDim.x + threadIdx.x;
    if (n > 0)
        for (int i = first; i < n; i += blockDim.x * gridDim.x)
            y[i] = i / cols * 1000 + i % cols;
}

// offers: multiply-division
// refuses: carry-index
__global__ void from_below_zero(int *y, int from, int cols)
{
    for (int i = from; i < 40; i++)
        y[i - from] = i % cols;
}

// refuses: carry-index
__global__ void skipping(int *y, int n, int cols)
{
    for (int i = 0; i < n; i++) {
        y[i] = i % cols;
        i += y[i + 1];
    }
}

// refuses: carry-index multiply-division
__global__ void growing(int *y, int n, int cols)
{
    for (int i = 0; i < n; i++) {
        y[i] = i % cols;
        cols += 2;
    }
}

// With no iterations, `cols` may point nowhere.
// refuses: carry-index multiply-division
__global__ void loaded(int *__restrict__ y, int n, const int *__restrict__ cols)
{
    for (int i = 0; i < n; i++)
        y[i] = i % *cols;
}

// refuses: shift-division multiply-division carry-index
template <class T> __global__ void real_too(T *y, int n, T d)
{
    for (int i = 0; i < n; i++)
        y[i] = y[i] / d;
}

// refuses: shift-division multiply-division carry-index
template <int D> __global__ void constant(int *y, int n)
{
    for (int i = 0; i < n; i++)
        y[i] = i / D + y[i] % (2 * D);
}

template <class T> T *uploaded(std::initializer_list<T> values)
{
    T *device = zeroed<T>(values.size());
    cudaMemcpy(device, values.begin(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
    return device;
}

int main(int count, char **)
{
    const int n = 13;
    int *x = uploaded<int>({INT_MIN, INT_MIN + 1, -65537, -9, -8, -1, 0, 1, 7, 8, 1 << 30, INT_MAX - 1, INT_MAX});
    long long *wide = uploaded<long long>({LLONG_MIN, LLONG_MIN + 1, -(1ll << 32), -9, -2, -1, 0, 1, 8, 1ll << 32,
                                           (1ll << 62) + 5, LLONG_MAX - 1, LLONG_MAX});
    for (int d : {INT_MIN, INT_MIN + 1, -8, -7, -1, 1, 2, 3, 7, 8, 641, 1 << 30, (1 << 30) + 1, INT_MAX}) {
        int *y = zeroed<int>(301), skip = d == -1; // the least number has no opposite
        shifted<<<1, n - skip>>>(x + skip, y, d);
        show("shifted", y, 3 * n);
        multiplied_any<<<1, 1>>>(x + skip, y, d, n - skip);
        show("multiplied_any", y, 2 * n);
        multiplied_mixed<<<1, 1>>>(x, (unsigned *)y, d, n);
        show("multiplied_mixed", y, n);
        carried<<<3, 7>>>(y, 301, d);
        show("carried", y, 301);
        from_below_zero<<<1, 1>>>(y, -33, d);
        show("from_below_zero", y, 73);
    }
    for (long long d : {LLONG_MIN, -(1ll << 32), -3ll, -1ll, 1ll, 2ll, 5ll, 33ll, 1ll << 32, (1ll << 32) + 1, 1ll << 62,
                        LLONG_MAX}) {
        long long *y = zeroed<long long>(301);
        int skip = d == -1;
        shifted_wide<<<1, n - skip>>>(wide + skip, y, d);
        show("shifted_wide", y, 2 * n);
        multiplied_wide<<<1, 1>>>(wide + skip, y, d, n - skip);
        show("multiplied_wide", y, 4 * n);
        carried_wide<<<1, 33>>>(y, 301, d);
        show("carried_wide", y, 301);
    }

    // Nothing is divided, so a divisor of zero is no error.
    multiplied_wide<<<1, 1>>>(wide, wide, 0, 0);
    carried_wide<<<1, 33>>>(wide, 0, 0);
    if (count > 1) {
        real_too<<<1, 1>>>(x, n, 3);
        real_too<<<1, 1>>>((float *)x, n, 3.0f);
        constant<7><<<1, 1>>>(x, n);
    }
}
