// What can be settled at compile time: tables, and the values of arguments.
#include "cases.h"

__device__ int look_up(const int *table, int i)
{
    return table[i & 7];
}

__device__ void bump(int *table, int i)
{
    table[i & 7]++;
}

// offers: static-table:safe
__global__ void tables(int *y)
{
    const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    float weights[2][4] = {{1, 2, -3, 0.5f}, {7}};
    int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
    int scratch[8] = {1, 2, 3};
    int x = y[threadIdx.x];
    scratch[x & 7] += x;
    y[threadIdx.x] = digits[x % sizeof digits] + weights[x & 1][x / 2 & 3] + look_up(primes, x) + scratch[x / 8 & 7];
}

// refuses: static-table
__global__ void no_tables(int *y)
{
    int x = y[threadIdx.x];
    const int varying[8] = {x, 1, 2, 3, 4, 5, 6, 7};
    int passed[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    int aliased[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    int bound[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    int traced[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    int beside[8] = {1, 2, 3, 4, 5, 6, 7, 8}, count = 0;
    int *at = aliased + (x & 7), &one = bound[x & 7];
    bump(passed, x);
    *at = one = ++count;
#ifdef TRACE
    traced[0] = x;
#endif
    x = x >> 3 & 7;
    y[threadIdx.x] = varying[x] + passed[x] + aliased[x] + bound[x] + traced[x] + beside[x];
}

enum class Mode { Add, Subtract };

// Both copies of the body must use the one shared array.
// offers: specialise-argument:safe
// launch: block=32 2=5 3=7 4=1 5=1
template <class T, int SIZE> __global__ void __launch_bounds__(SIZE) windows(const T *x, T *y, int width, unsigned pitch, Mode mode, bool doubles)
{
    __shared__ T all[SIZE];
    T sum = 0;
    for (int k = 0; k < width; k++) {
        T one = x[(threadIdx.x + k) % pitch];
        if (mode == Mode::Subtract)
            one = -one;
        sum += doubles ? 2 * one : one;
    }
    all[threadIdx.x] = sum;
    __syncthreads();
    if (width-- == 2)
        return;
    y[threadIdx.x] = all[SIZE - 1 - threadIdx.x] + width;
}

// offers: specialise-argument
// launch: 1=-3 2=0x40200000
extern "C" __global__ void ranged(int *y, signed char from, float radius)
{
    for (int k = from; k < (int)(2 * radius); k++)
        y[threadIdx.x] += k * y[threadIdx.x] % 7;
}

__device__ int tallies[100];

// offers: specialise-argument
// launch: block=32
__global__ void no_parameters()
{
    for (int j = threadIdx.x; j < 100; j += blockDim.x)
        tallies[j] += j / blockDim.x;
}

__global__ void copy_tallies(int *y)
{
    y[threadIdx.x] = tallies[threadIdx.x];
}

// The size of the data is no constant of the program.
// refuses: specialise-argument
// launch: 1=1000
__global__ void sized(int *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i]++;
}

// refuses: specialise-argument
// launch: 1=1000003 2=1000 3=3000
__global__ void planes(int *y, int n, int width, int samples)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (n > 1 && i < width)
        for (int k = 0; k < samples; k++)
            y[k * n + i] += y[k * width] % n;
}

// A stride, and a power of two.
// offers: specialise-argument
// launch: 1=1000
__global__ void pitched(int *y, int pitch, int n)
{
    for (int k = 0; k < n; k++)
        y[threadIdx.x] += y[k * pitch + 32];
}

// offers: specialise-argument
// launch: 1=65536
__global__ void hashed(int *y, int slots)
{
    y[threadIdx.x] = y[threadIdx.x] * 40503 % slots;
}

// refuses: specialise-argument
// launch: 1=3
__global__ void stepped(int *y, int step)
{
    y[threadIdx.x] /= step;
}

struct Ticket {
    int *count;
    __host__ __device__ ~Ticket() { ++*count; }
};

// refuses: specialise-argument
// launch: 2=3
__global__ void counted(Ticket ticket, int *y, int d)
{
    y[threadIdx.x] /= d;
}

struct Coupon : Ticket {};

// refuses: specialise-argument
// launch: 2=3
__global__ void counted_by_base(Coupon coupon, int *y, int d)
{
    y[threadIdx.x] /= d;
}

// refuses: specialise-argument
// launch: 2=3
template <class T> __global__ void counted_as_any(T ticket, int *y, int d)
{
    y[threadIdx.x] /= d;
}
template __global__ void counted_as_any(Ticket, int *, int);

// refuses: specialise-argument
// launch: 1=3
__global__ void says_its_name(int *y, int d)
{
    y[threadIdx.x] = __func__[y[threadIdx.x] / d];
}

// refuses: specialise-argument
__global__ void unwatched(int *y, int d)
{
    y[threadIdx.x] /= d;
}

struct Window {
    int width, step;
};

// offers: specialise-argument:safe
// launch: block=32 1=0x300000005
__global__ void in_struct(int *y, Window window)
{
    int sum = 0;
    for (int i = 0; i < window.width; i++)
        sum += (threadIdx.x + i) / window.step;
    y[threadIdx.x] = sum;
}

// offers: specialise-argument:safe
// launch: block=64
__global__ void halving(int *y)
{
    __shared__ int sums[64];
    sums[threadIdx.x] = y[threadIdx.x];
    for (unsigned half = blockDim.x / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    y[threadIdx.x] = sums[threadIdx.x];
}

// The block's size only steps through the grid.
// refuses: specialise-argument
__global__ void striding(int *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i]++;
}

int main()
{
    for (int size : {5, 7, 64}) {
        int *z = filled<int>(64);
        halving<<<1, size>>>(z);
        show("halving", z, 64);
    }
    int *counted = zeroed<int>(100);
    for (int size : {32, 7})
        no_parameters<<<1, size>>>();
    copy_tallies<<<1, 100>>>(counted);
    show("no_parameters", counted, 100);
    int *sums = filled<int>(32);
    in_struct<<<1, 32>>>(sums, Window{5, 3});
    show("in_struct", sums, 32);
    in_struct<<<1, 32>>>(sums, Window{5, 2});
    show("in_struct", sums, 32);
    int *x = filled<int>(77, 1000), *y = filled<int>(77, 1000);
    tables<<<1, 77>>>(y);
    show("tables", y, 77);
    auto run = [&](int width, unsigned pitch, Mode mode, bool doubles) {
        windows<int, 32><<<1, 32>>>(x, y = zeroed<int>(32), width, pitch, mode, doubles);
        show("windows", y, 32);
    };
    run(5, 7, Mode::Subtract, true);
    run(2, 7, Mode::Subtract, true);
    run(5, 9, Mode::Subtract, true);
    run(5, 7, Mode::Add, true);
    run(5, 7, Mode::Subtract, false);
    for (float radius : {2.5f, 0.0f, 3.5f}) {
        ranged<<<1, 33>>>(y = filled<int>(33), -3, radius);
        show("ranged", y, 33);
    }
    for (int size : {1000, 65536}) {
        pitched<<<1, 32>>>(y = filled<int>(size + 33), size, 2);
        show("pitched", y, 32);
        hashed<<<1, 32>>>(y, size);
        show("hashed", y, 32);
    }
    for (int round = 1; round < 4; round++)
        stepped<<<1, 33>>>(y, 2 * round + 1);
}
