// One block does the work of several: merge-blocks.
#include "cases.h"

// offers: merge-blocks:safe
// launch: grid=400,100 block=8,4
__global__ void stencil(float *next, const float *last, int width, int height)
{
    // Where this thread is.
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) {
        int at = y * width + x;
        if (x > 0 && x < width - 1 && y > 0)
            next[at] += last[at - 1] + last[at + 1] - 2 * last[at] + last[at - width];
    } // the rim stays
}

// offers: merge-blocks:assumes
// launch: grid=10001 block=32
template <class T> __global__ void split(const T *from, const int *order, T *to, int rows, int columns)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int row = i / columns, column = i % columns;
    if (row >= rows)
        return;
    from += row * columns;
    if (order[column] % 5 == 0)
        return;
    T value = from[order[column] % columns];
    to[i] = value + (column ? from[column - 1] : 0);
}

// The second load must see the store.
// offers: merge-blocks:safe
// launch: grid=10000 block=32
__global__ void reads_back(int *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    int *pair = y + 2 * i;
    pair[pair[0] % 2] = 7;
    pair[0] = pair[1] + y[2 * i];
}

// The grid's width is read, so its height changes.
// offers: merge-blocks:assumes
// refuses: merge-blocks:safe
// launch: grid=1000,64 block=32
__global__ void flattens(int *y)
{
    int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    y[i] *= blockIdx.y;
}

struct Pair {
    int at, weight;
};

// offers: merge-blocks align-struct
// launch: grid=100000 block=32
__global__ void gathers(const Pair *pairs, const int *x, int *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        const Pair pair = pairs[i / 2];
        y[i] += x[pair.at % n] * pair.weight;
    }
}

#define EACH_INDEX(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)

// offers: merge-blocks:safe
// launch: grid=100000 block=32
__global__ void by_macro(int *y, int n)
{
    EACH_INDEX(i, n - 1) {
        y[i] += i;
    }
}

__device__ void mark(int *at) { *at = 3; }
__device__ void mark(float *at) { *at = 4; }

// Which function is called is open, so only the first load moves.
// offers: merge-blocks:safe
// launch: grid=100000 block=32
template <class T> __global__ void calls_between(const T *x, T *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        const auto *from = x + i;
        T first = __ldg(x + i) + *from;
        mark(y + i);
        y[i] = y[i] * first;
    }
}

// refuses: merge-blocks
// launch: grid=10001
__global__ void has_no_bounds(int *y)
{
    y[blockIdx.x * blockDim.x + threadIdx.x]++;
}

__device__ int own_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// refuses: merge-blocks
__global__ void asks_callee(int *y)
{
    y[own_index()] = blockIdx.x;
}

// refuses: merge-blocks
__global__ void returns_from_loop(const int *x, int *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int k = 0; k < 2; k++)
        if (x[i] == k)
            return;
    y[i] = 1;
}

// refuses: merge-blocks
__global__ void waits_for_block(volatile int *done)
{
    if (blockIdx.x && done[blockIdx.x - 1])
        done[blockIdx.x] = 1;
}

void run(int n)
{
    int width = n % 200, height = 7;
    float *next = filled<float>(width * height, 50);
    stencil<<<dim3((width + 7) / 8, (height + 3) / 4), dim3(8, 4)>>>(next, filled<float>(width * height), width, height);
    show("stencil", next, width * height);

    short *to = zeroed<short>(3 * n);
    split<<<(3 * n + 31) / 32, 32>>>(filled<short>(3 * n), filled<int>(n, 1000), to, 3, n);
    show("split", to, 3 * n);

    int *y = filled<int>(2 * n);
    reads_back<<<(n + 31) / 32, 32>>>(y, n);
    show("reads_back", y, 2 * n);

    y = filled<int>(n);
    gathers<<<(n + 31) / 32, 32>>>((Pair *)filled<int>(n + 1), filled<int>(n, 9), y, n);
    show("gathers", y, n);

    by_macro<<<(n + 31) / 32, 32>>>(y, n);
    show("by_macro", y, n);
    calls_between<<<(n + 31) / 32, 32>>>(filled<int>(n, 9), y, n);
    show("calls_between", y, n);

    y = filled<int>(3 * 8 * 32);
    flattens<<<dim3(3, 8), 32>>>(y);
    show("flattens", y, 3 * 8 * 32);
}

int main()
{
    for (int n : {1, 258, 1099})
        run(n);
}
