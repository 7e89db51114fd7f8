// Launches in macros, declarations that an edit must move or take out, and records in flat arrays.
#include "cases.h"

// offers: merge-blocks block-size
__global__ void in_macro(int *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += i;
}

#define ADD_INDEX(array, count)                                                                                        \
    do {                                                                                                               \
        in_macro<<<((count) + 31) / 32, 32>>>(array, count);                                                           \
    } while (0)

// offers: merge-blocks
__global__ void has_own_type(const float *__restrict__ x, int *__restrict__ y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    using bits = int;
    if (i < n)
        y[i] = reinterpret_cast<const bits *>(x)[i];
}

// offers: block-size
// launch: block=32
__global__ void leaves_sizes(int *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = i;
}

// offers: register-atomics warp-atomics
// launch: grid=2 block=32
template <class T> __global__ void sums_in_open_array(T *y, int n)
{
    __shared__ T sums[2];
    if (threadIdx.x < 2)
        sums[threadIdx.x] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        atomicAdd(sums + threadIdx.x % 2, (T)i);
    __syncthreads();
    y[0] = sums[0] - sums[1];
}

// offers: batch-loads:safe
// launch: grid=1 block=1
__global__ void in_columns(int *table, int n)
{
    for (int i = 1; i < n; i++)
        table[3 * i] = table[(i - 1) * 3 + 1] + table[3 * i - 1];
}

// refuses: batch-loads warp-per-row
// launch: grid=1 block=1
__global__ void in_one_column(int *table, int n)
{
    for (int i = 1; i < n; i++)
        table[3 * i + 1] = table[3 * i - 2] + 1;
}

struct Pair {
    int low, high;
    __device__ void operator-=(int value) { low -= value; }
};

__device__ void operator+=(Pair &pair, int value)
{
    pair.low += value & 15;
    pair.high += value >> 4;
}

// offers: batch-loads:safe
// launch: grid=1 block=1
__global__ void through_operators(const int *__restrict__ x, int *__restrict__ y, int n)
{
    Pair sum = {0, 0};
    for (int i = 1; i < n; i++) {
        sum += x[i];
        sum -= x[i - 1];
        y[i] = sum.low ^ sum.high;
    }
}

struct Cell {
    int value;
    __device__ void operator-=(int by) { value -= by; }
};

__device__ void operator+=(Cell &cell, int by)
{
    cell.value += by;
}

// refuses: batch-loads
// launch: grid=1 block=1
__global__ void operator_stores(Cell *cells, int n)
{
    for (int i = 1; i < n; i++)
        cells[i] += cells[i - 1].value;
    for (int i = 1; i < n; i++)
        cells[i] -= cells[i - 1].value;
}

void run(int n)
{
    int *y = filled<int>(n);
    ADD_INDEX(y, n);
    ADD_INDEX(y, n / 2 + 1);
    show("in_macro", y, n);

    has_own_type<<<(n + 31) / 32, 32>>>(filled<float>(n), y, n);
    show("has_own_type", y, n);

    sums_in_open_array<<<1, 32>>>(y, n);
    show("sums_in_open_array", y, 1);

    int *table = filled<int>(3 * n);
    in_columns<<<1, 1>>>(table, n);
    in_one_column<<<1, 1>>>(table, n);
    show("in_columns", table, 3 * n);

    through_operators<<<1, 1>>>(filled<int>(n), y, n);
    show("through_operators", y, n);

    const int width = 32;
    dim3 block(width), grid((n + 31) / 32);
    leaves_sizes<<<grid, block>>>(y, n);
    has_own_type<<<grid, 32>>>(filled<float>(n), y, n / 2);
    show("leaves_sizes", y, n);
}

int main()
{
    for (int n : {1, 258, 1099})
        run(n);
}
