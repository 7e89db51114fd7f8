// Edits of the launch: grid-size and block-size.
#include "cases.h"

#define TILE 64
#define ADD_THREADS 256

// offers: grid-size:safe block-size:safe
// launch: grid=4 block=64 2=1000000
__global__ void strided(const float *x, float *y, int n)
{
    int first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
    for (int i = first; i < n; i += stride)
        y[i] += x[i];
}

// offers: grid-size:assumes
// refuses: grid-size:safe
// launch: grid=40000 2=10000000
template <class T> __global__ void total(const T *x, T *sum, size_t n)
{
    size_t i = threadIdx.x + (size_t)blockDim.x * blockIdx.x;
    T own = 0;
    while (i < n) {
        own += x[i];
        i += blockDim.x * gridDim.x;
    }
    atomicAdd(&sum[0], own);
}

// offers: grid-size:assumes
// launch: grid=2 block=32
__global__ void queued(int *next, int *y, int jobs)
{
    __shared__ int job;
    for (;;) {
        __syncthreads();
        if (threadIdx.x == 0)
            job = atomicAdd(next, 1);
        __syncthreads();
        if (job >= jobs)
            return;
        y[job * 32 + threadIdx.x] += job;
    }
}

// offers: grid-size block-size
// launch: grid=512,400 block=32
__global__ void planes(float *y, int rows, int planes, int width)
{
    for (int r = blockIdx.x; r < rows; r += gridDim.x)
        for (int p = blockIdx.y; p < planes; p += gridDim.y)
            for (int c = threadIdx.x; c < width; c += blockDim.x)
                y[(r * planes + p) * width + c] += r - p;
}

// The grid is too small along both axes.
// offers: grid-size
// launch: grid=1,1,128 block=1,4,8
__global__ void ragged(float *y, int rows, int width)
{
    for (int r = threadIdx.z + blockIdx.z * blockDim.z; r < rows; r += gridDim.z * blockDim.z)
        for (int c = r + threadIdx.y + blockIdx.y * blockDim.y; c < width; c += gridDim.y * blockDim.y)
            y[r * width + c] += r - c;
}

// offers: block-size:safe
// refuses: grid-size block-size:assumes
__global__ void add(const float *x, float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += x[i];
}

// The launch's block is no constant, and other kernels share its variables.
// offers: block-size:safe
// launch: block=96
__global__ void negate(float *y, int n)
{
    int i;
    i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    y[i] = -y[i];
}

// Without a test of bounds, a block may only be divided.
// offers: block-size:safe
// refuses: block-size:assumes
__global__ void exact(float *y)
{
    y[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

// offers: block-size
// launch: grid=100,100 block=16,16
__global__ void image(float *y, int width, int height)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column < width && row < height)
        y[row * width + column] += row;
}

// offers: block-size:assumes
// launch: block=32,4 2=1000000 3=3
__global__ void short_rows(const int *x, int *y, int rows, int columns)
{
    int row = blockIdx.x * blockDim.y + threadIdx.y, sum = 0;
    if (row < rows)
        for (int c = threadIdx.x; c < columns; c += blockDim.x)
            sum += x[row * columns + c];
    for (int offset = blockDim.x / 2; offset; offset /= 2)
        sum += __shfl_xor_sync(~0u, sum, offset);
    if (row < rows && threadIdx.x == 0)
        y[row] = sum;
}

// offers: block-size:assumes
// refuses: block-size:safe
// launch: block=64
__global__ void tiled(const int *x, int *y, int n)
{
    __shared__ int tile[TILE + 1];
    int i = blockIdx.x * TILE + threadIdx.x;
    tile[threadIdx.x] = i < n ? x[i] : 0;
    if (threadIdx.x == 0)
        tile[TILE] = i + TILE < n ? x[i + TILE] : 0;
    __syncthreads();
    if (i < n)
        y[i] = tile[threadIdx.x + 1] - tile[threadIdx.x];
}

// offers: grid-size
// launch: grid=100000 block=32 1=100000
__global__ void too_many(float *y, int n)
{
    int i = blockIdx.x * 32 + threadIdx.x;
    if (i < n)
        y[i] += 1;
}

__device__ void add_row(float *y, int n)
{
    for (int i = blockIdx.x; i < n; i += gridDim.x)
        y[i] += 1;
}

// Which pairs it reaches depends on the grid.
// refuses: grid-size
// launch: grid=4
__global__ void nested(float *y, int n)
{
    for (int row = blockIdx.x; row < n; row += gridDim.x)
        add_row(y + row * n, n);
}

#define PART 128
// refuses: grid-size block-size
// launch: block=128
__global__ void entry_per_block(const int *x, int *parts, int n)
{
    __shared__ int values[PART];
    int sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        sum += x[i];
    values[threadIdx.x] = sum;
    __syncthreads();
    for (int i = 1; i < PART && threadIdx.x == 0; i++)
        sum += values[i];
    if (threadIdx.x == 0)
        parts[blockIdx.x] = sum;
}

// refuses: grid-size
// launch: grid=4
__global__ void state_per_thread(unsigned *seeds, unsigned *y, int n)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned seed = seeds[thread];
    for (int i = thread; i < n; i += gridDim.x * blockDim.x)
        y[i] = seed = seed * 5 + 1;
}

// refuses: grid-size
// launch: grid=4
__global__ void wrong_step(float *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x)
        y[i] += 1;
}

// refuses: grid-size
// launch: grid=4
__global__ void counts_threads(float *y, int *count, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] += 1;
    atomicAdd(count, 1);
}

// refuses: block-size
__global__ void reads_lane(int *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = threadIdx.x;
}

#define SHARED_WITH_HOST 128
// refuses: block-size:safe
// launch: block=128
__global__ void constant_elsewhere(int *y)
{
    y[blockIdx.x * SHARED_WITH_HOST + threadIdx.x] = 1;
}

void never_run(int *y, int n)
{
    entry_per_block<<<(n + PART - 1) / PART, PART>>>(y, y, n);
    constant_elsewhere<<<(n + SHARED_WITH_HOST - 1) / SHARED_WITH_HOST, SHARED_WITH_HOST>>>(y);
    cudaMemset(y, 0, SHARED_WITH_HOST);
}

template <class Size> void launch_total(const int *values, int *sum, Size n)
{
    const dim3 many((n + 255) / 256);
    total<int><<<many, 256>>>(values, sum, n);
    total<<<many, 256>>>(values, sum, n / 2);
}

void run(int n, int threads)
{
    float *x = filled<float>(n), *y = filled<float>(n, 7);
    strided<<<4, 64>>>(x, y, n);
    show("strided", y, n);

    int *values = filled<int>(n), *sum = zeroed<int>(1);
    launch_total(values, sum, n);
    show("total", sum, 1);

    int jobs = n % 7 + 1, *done = zeroed<int>(32 * jobs);
    queued<<<2, 32>>>(zeroed<int>(1), done, jobs);
    show("queued", done, 32 * jobs);

    float *volume = zeroed<float>(5 * 9 * (n % 97));
    dim3 slices(5, 9);
    planes<<<slices, 32>>>(volume, 5, 9, n % 97);
    show("planes", volume, 5 * 9 * (n % 97));

    dim3 tall;
    tall.z = n % 2 + 1;
    ragged<<<tall, dim3(1, 4, 8)>>>(volume, 45, n % 97);
    show("ragged", volume, 45 * (n % 97));

    y = filled<float>(n, 7);
    add<<<(n + ADD_THREADS - 1) / ADD_THREADS, ADD_THREADS>>>(x, y, n);
    show("add", y, n);

    dim3 block(threads), grid((n + threads - 1) / threads);
    y = filled<float>(n, 9);
    negate<<<grid, block>>>(y, n);
    show("negate", y, n);
    reads_lane<<<grid, block>>>(zeroed<int>(n), n);

    int blocks = n % 5 + 1;
    y = zeroed<float>(blocks * 256);
    exact<<<blocks, 256>>>(y);
    show("exact", y, blocks * 256);

    int width = n % 150, height = n % 37;
    y = zeroed<float>(width * height);
    dim3 square(16, 16), squares((width + 15) / 16, (height + square.y - 1) / square.y);
    image<<<squares, square>>>(y, width, height);
    show("image", y, width * height);

    int rows = n % 300, columns = n % 11 + 1, *sums = zeroed<int>(rows);
    dim3 wide(32, 4);
    short_rows<<<(rows + wide.y - 1) / wide.y, wide>>>(filled<int>(rows * columns), sums, rows, columns);
    show("short_rows", sums, rows);

    y = zeroed<float>(n);
    too_many<<<n / 4 + 1, 32>>>(y, n);
    show("too_many", y, n);

    int *differences = zeroed<int>(n);
    tiled<<<(n + TILE - 1) / TILE, TILE>>>(values, differences, n);
    show("tiled", differences, n);
}

int main()
{
    for (int n : {1, 257, 2503})
        run(n, n == 1 ? 33 : 96);
}
