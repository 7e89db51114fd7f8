// The same threads in other blocks: block-loop, stack-blocks, split-blocks, swap-axes, and block-size without a test of bounds.
#include "cases.h"

// offers: block-size:safe
// refuses: block-loop:safe
__global__ void no_bounds(int *x)
{
    x[blockIdx.x * blockDim.x + threadIdx.x] += 3;
}

// offers: block-size
// launch: grid=64,64 block=16,16
__global__ void no_bounds_plane(int *x)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    x[row * gridDim.x * blockDim.x + column] += row - column;
}

// offers: block-size:assumes block-loop:assumes
// refuses: block-loop:safe
// launch: grid=39063 block=128
__global__ void by_quotient(int *x, int rows, int width)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, row = i / width;
    if (row >= rows)
        return;
    atomicAdd(&x[i], row);
}

// offers: block-size:safe block-loop:safe
// launch: grid=39063
__global__ void tests_and_loads(int *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && x[i] > 50)
        atomicAdd(&x[i], i);
}

// offers: block-loop:safe
// refuses: stack-blocks
// launch: grid=39063 block=64
__global__ void row_sums(const int *x, int *sums, int rows)
{
    // Each block has a row.
    __shared__ int partial[64];
    x += blockIdx.x * 64;
    partial[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    if (threadIdx.x != 5)
        return;
    int sum = gridDim.x;
    for (int i = 0; i < 64; i++)
        sum += partial[i];
    sums[blockIdx.x] = sum;
}

// offers: block-loop stack-blocks
// launch: grid=39063 block=32
__global__ void warp_a_row(const int *x, int *sums, int rows)
{
    int sum = x[blockIdx.x * 32 + threadIdx.x];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (!threadIdx.x)
        sums[blockIdx.x] = sum;
}

// offers: stack-blocks:assumes
// launch: grid=39063 block=4
__global__ void tiny_teams(int *x, int teams)
{
    __shared__ int state[4], first;
    state[threadIdx.x] = x[blockIdx.x * 4 + threadIdx.x];
    for (int round = 0; round < 3; round++) {
        if (threadIdx.x == 0)
            first = state[0] + sizeof state;
        __syncthreads();
        int next = state[(threadIdx.x + 1) % 4] + first;
        __syncthreads();
        state[threadIdx.x] = next;
    }
    x[blockIdx.x * 4 + threadIdx.x] = state[threadIdx.x];
}

// Each team passes another number of barriers.
// refuses: stack-blocks
// launch: grid=39063 block=4
__global__ void uneven_teams(int *x, int teams)
{
    __shared__ int state[4];
    const int rounds = x[blockIdx.x * 4] % 5;
    for (int round = 0; round < rounds; round++) {
        state[threadIdx.x] = round;
        __syncthreads();
        x[blockIdx.x * 4 + 1] = state[3];
        __syncthreads();
    }
}

// offers: block-loop:safe stack-blocks:safe
// launch: grid=39063 block=1
__global__ void lone_threads(int *x, int n)
{
    for (int i = 0; i < 3; i++)
        if ((x[blockIdx.x] += i) % 3 == 0)
            return;
}

// offers: stack-blocks:safe
// launch: grid=137,128 block=64
__global__ void says_its_block(int *x, int n)
{
    int i = blockIdx.x * 64 + threadIdx.x;
    if (i >= n)
        return;
    x[blockIdx.y * n + i] += i;
}

// An added block would write a sum too many, so it is told how many there were.
// offers: block-loop:safe
// launch: grid=39063
__global__ void entry_per_block(const int *x, int *sums, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int count = __syncthreads_count(i < n && x[i] > 50);
    sums[blockIdx.x] = count;
}

// offers: block-loop:safe stack-blocks:assumes
// launch: grid=39063 block=8
template <int TEAM> __global__ void uncounted_teams(const int *x, int *sums, bool doubles)
{
    __shared__ int partial[TEAM];
    partial[threadIdx.x] = x[blockIdx.x * TEAM + threadIdx.x] << doubles;
    __syncthreads();
    if (threadIdx.x == 0)
        sums[blockIdx.x] = partial[1] + partial[TEAM - 1] + gridDim.x;
}

// No parameter can follow one with a default.
// refuses: block-loop stack-blocks
// launch: grid=39063 block=32
__global__ void has_a_default(int *x, int step = 1)
{
    x[blockIdx.x * 32 + threadIdx.x] += step;
}

// refuses: block-loop
__global__ void leaves_before_barrier(int *x, int rows)
{
    __shared__ int first;
    if (threadIdx.x >= 32)
        return;
    if (!threadIdx.x)
        first = x[blockIdx.x * 32];
    __syncthreads();
    x[blockIdx.x * 32 + threadIdx.x] += first;
}

__device__ int own_row()
{
    return blockIdx.x;
}

// refuses: block-loop stack-blocks
// launch: grid=40000 block=32
__global__ void asks_a_function(int *x, int rows)
{
    x[own_row() * 32 + threadIdx.x] += blockIdx.x;
}

// offers: split-blocks:safe
// launch: grid=1 block=128
__global__ void one_block(int *x, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        x[i] += 2 * threadIdx.x;
}

// refuses: split-blocks
// launch: grid=1 block=128
__global__ void one_team(int *x)
{
    int next = x[(threadIdx.x + 1) % 128];
    __syncthreads();
    x[threadIdx.x] = next;
}

// offers: swap-axes
// launch: grid=100,100 block=16,8
__global__ void down_columns(int *x, int rows, int width)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < rows && column < width)
        x[row * width + column] += row + gridDim.x;
}

// refuses: swap-axes
// launch: grid=100,100 block=16,8
__global__ void along_rows(int *x, int rows, int width)
{
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows && column < width)
        x[row * width + column] += row;
}

// offers: block-size
// launch: grid=32,32,32 block=4,4,4
__global__ void volume(int *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.z * blockDim.z + threadIdx.z;
    if (i < n && j < 7 && k < 5)
        x[(k * 7 + j) * n + i] += i - j * k;
}

// offers: block-size:assumes
// refuses: block-size:safe
// launch: grid=39063 block=128
__global__ void warp_totals(const int *x, int *total, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = i < n ? x[i] : 0;
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

#define BLOCKS_FOR(count, size) (((count) + (size) - 1) / (size))

// offers: block-size grid-stride
// launch: grid=39063 block=64
__global__ void grid_by_macro(int *x, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        x[i] += i;
}

// offers: block-size:safe
// launch: block=64
__global__ void grid_by_ceil(int *x)
{
    x[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

// offers: block-size:assumes
// launch: grid=8 block=32
__global__ void entry_per_warp(const int *x, int *sums, int width)
{
    __shared__ int partial[32];
    int sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        sum += x[blockIdx.x * width + i];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = sum;
    __syncthreads();
    for (int warp = 1; warp < blockDim.x / 32; warp++)
        sum += partial[warp];
    if (!threadIdx.x)
        sums[blockIdx.x] = sum;
}

#define TILE 64
#define HALF_TILE (TILE / 2)

// offers: block-size:assumes
// launch: block=64
__global__ void shares_its_constant(const int *x, int *total, int n)
{
    __shared__ int tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x, sum = 0;
    tile[threadIdx.x] = i < n ? x[i] : 0;
    __syncthreads();
    for (int k = 0; k < TILE && !threadIdx.x; k++)
        sum += tile[k];
    atomicAdd(total, sum);
}

// refuses: block-size
// launch: block=64
__global__ void has_a_derived_constant(int *x)
{
    __shared__ int tile[TILE];
    tile[threadIdx.x] = x[blockIdx.x * TILE + threadIdx.x];
    __syncthreads();
    x[blockIdx.x * TILE + threadIdx.x] = tile[threadIdx.x ^ HALF_TILE];
}

static void run(int n)
{
    int *x = filled<int>(n * 256);
    no_bounds<<<n, 256>>>(x);
    show("no_bounds", x, n * 256);

    dim3 tiles(n, 2), tile(16, 16);
    x = filled<int>(n * 512);
    no_bounds_plane<<<tiles, tile>>>(x);
    show("no_bounds_plane", x, n * 512);

    x = filled<int>(n * 37);
    by_quotient<<<(n * 37 + 127) / 128, 128>>>(x, n, 37);
    show("by_quotient", x, n * 37);
    int count = n * 37;
    tests_and_loads<<<(count + 255) / 256, 256>>>(x, count);
    show("tests_and_loads", x, count);
    one_block<<<1, 128>>>(x, count);
    show("one_block", x, count);
    dim3 grid((n + 15) / 16, 5), block(16, 8);
    down_columns<<<grid, block>>>(x, n, 37);
    show("down_columns", x, count);
    along_rows<<<dim3(3, (n + 7) / 8), dim3(16, 8)>>>(x, n, 37);

    int *sums = zeroed<int>(n);
    row_sums<<<n, 64>>>(filled<int>(n * 64), sums, n);
    show("row_sums", sums, n);
    warp_a_row<<<n, 32>>>(filled<int>(n * 32), sums, n);
    show("warp_a_row", sums, n);
    int *states = filled<int>(4 * n);
    tiny_teams<<<n, 4>>>(states, n);
    show("tiny_teams", states, 4 * n);
    uneven_teams<<<n, 4>>>(states, n);
    lone_threads<<<n, 1>>>(sums, n);
    show("lone_threads", sums, n);
    entry_per_block<<<(count + 255) / 256, 256>>>(x, sums, count);
    show("entry_per_block", sums, n);
    dim3 teams(n);
    uncounted_teams<8><<<teams, 8>>>(x, sums, true);
    uncounted_teams<8><<<(n + 1) / 2, 8>>>(x, sums, false);
    show("uncounted_teams", sums, n);
    has_a_default<<<n, 32>>>(x);

    x = filled<int>(3 * count);
    says_its_block<<<dim3((count + 63) / 64, 3), 64>>>(x, count);
    show("says_its_block", x, 3 * count);
    leaves_before_barrier<<<n, 256>>>(x, n);
    asks_a_function<<<n, 32>>>(x, n);
    volume<<<dim3((n + 3) / 4, 2, 2), dim3(4, 4, 4)>>>(x, n);
    show("volume", x, 3 * count);
    shares_its_constant<<<(count + TILE - 1) / TILE, TILE>>>(x, sums, count);
    show("shares_its_constant", sums, 1);
    warp_totals<<<(count + 127) / 128, 128>>>(x, sums, count);
    show("warp_totals", sums, 1);
    grid_by_macro<<<BLOCKS_FOR(count, 64), 64>>>(x, count);
    show("grid_by_macro", x, count);
    grid_by_ceil<<<ceil(n / 4.0), 64>>>(x);
#ifdef NEVER
    grid_by_ceil<<<1, 1>>>(x);
#endif
    show("grid_by_ceil", x, 3 * count);
    entry_per_warp<<<n, 32>>>(x, sums, 111);
    show("entry_per_warp", sums, n);
    has_a_derived_constant<<<count / TILE + 1, TILE>>>(x);
    one_team<<<1, 128>>>(filled<int>(128));
}

int main()
{
    for (int n : {1, 6, 8, 35})
        run(n);
}
