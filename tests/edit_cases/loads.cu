#include "cases.h"

#define COLUMN                                                                                                         \
    int x = blockIdx.x * blockDim.x + threadIdx.x;                                                                     \
    if (x >= columns)                                                                                                  \
    return
#define AT(row, column) ((row) * columns + (column))

// offers: batch-loads:assumes prefetch-loads
__global__ void in_place(float *table, float *, int columns, int rows)
{
    COLUMN;
    float total = 0;
    for (int y = 0; y < rows; y++) {
        total = 0.5f * total + table[y * columns + x];
        table[y * columns + x] = total;
    }
}

__device__ void filter(float *p, unsigned length, int step)
{
    float last = *p;
    for (unsigned n = 1; n < length; n++) {
        p = (float *)((char *)p + step);
        *p = last = *p - 0.25f * last;
    }
    for (int n = length - 2; 0 <= n; n--) {
        p = (float *)((char *)p - step);
        *p -= 0.5f * last + 1;
    }
}

// offers: batch-loads prefetch-loads
__global__ void by_pointer(float *table, float *, int columns, int rows)
{
    COLUMN;
    if (rows)
        filter(table + x, rows, columns * sizeof(float));
}

// offers: batch-loads:safe
__global__ void strided(float *__restrict__ out, float *in, int columns, int rows)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i <= columns * rows - 1; i += gridDim.x * blockDim.x)
        out[i] *= in[i] + 1;
}

// offers: batch-loads:assumes
template <class T> __global__ void guarded(T *out, T *in, int columns, int rows)
{
    COLUMN;
    int y;
    for (y = 0; y < rows; y++) {
        const int at = AT(y, x);
        if (y % 5 == 3)
            continue;
        T above = y > 0 ? in[at - columns] : 0;
        if (y + 1 < rows && in[at + columns] > 50)
            out[AT(y, x)] = above + y;
        else
            out[AT(y, x)] = in[AT((int)in[x] % rows, x)];
    }
    if (y)
        out[x] += y;
}

// offers: batch-loads prefetch-loads
__global__ void gathers(float *out, float *in, int columns, int rows)
{
    COLUMN;
    for (int y = rows - 1; y >= 0; y -= 2) {
        int from = (int)in[AT(y, x)] % rows;
        out[AT(y, x)] = in[AT(from, x)];
    }
}

// offers: batch-loads prefetch-loads
__global__ void tiled(float *out, float *in, int columns, int rows)
{
    __shared__ float tile[32];
    int x = blockIdx.x * blockDim.x + threadIdx.x, at = x, y = 0;
    while (y < rows) {
        tile[threadIdx.x] = 0;
        if (x < columns) {
            tile[threadIdx.x] = in[at] + in[at];
            at = AT(1, at);
        }
        __syncthreads();
        if (x < columns)
            out[at - columns] = tile[31 - threadIdx.x] + tile[0];
        __syncthreads();
        y++;
    }
}

// refuses: batch-loads prefetch-loads
__global__ void carried(float *table, float *, int columns, int rows)
{
    COLUMN;
    for (int y = 2; y < rows; y++)
        table[AT(y, x)] = table[AT(y - 2, x)] + 1;
}

// refuses: batch-loads prefetch-loads
__global__ void revisits(float *table, int n)
{
    for (int i = 0; i < n; i++)
        table[i / 2] += i;
    for (int i = 0, at = 0; i < n; i++) {
        table[at] *= 3;
        if (i % 3)
            at++;
    }
}

// refuses: batch-loads prefetch-loads
__global__ void stops(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++) {
        if (in[i] < 0)
            break;
        out[i] = in[i];
    }
}

// refuses: batch-loads prefetch-loads
__global__ void reads_back(float *table, float *out, int columns, int n)
{
    for (int i = 0; i < n; i++) {
        if (i % 3)
            table[i * columns] = i;
        out[i] = table[i * columns];
    }
}

// refuses: batch-loads prefetch-loads
__global__ void by_other_name(float *table, int n)
{
    float *next = table + 3;
    for (int i = 0; i < n; i++)
        next[i] = table[i] + 1;
}

// refuses: batch-loads prefetch-loads
// launch: 0=4096 1=4096
__global__ void passed_twice(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        out[i + 1] = in[i];
}

// refuses: batch-loads prefetch-loads
__global__ void exchanges(float *table, int n)
{
    for (int i = 0; i < n; i++) {
        float value = table[i * 32 + threadIdx.x];
        __syncthreads();
        table[(i + 1) * 32 + (threadIdx.x ^ 1)] = value;
        __syncthreads();
    }
}

__device__ void copy(float *to, const float *from, int n)
{
    for (int i = 0; i < n; i++)
        to[i] = from[i] + 1;
}

__global__ void other_caller(float *table, int n)
{
    copy(table + 1, table, n);
}

// refuses: batch-loads prefetch-loads
__global__ void shares_function(float *out, const float *in, int n)
{
    copy(out, in, n);
}

// refuses: batch-loads prefetch-loads keep-in-register
__global__ void names_local(float *out, int at, int n)
{
    float own[99] = {1}, *p = own;
    for (int i = 0; i < n; i++) {
        out[i] = p[i] + p[at];
        own[i + 1] = i;
    }
}

// refuses: batch-loads prefetch-loads keep-in-register
__global__ void takes_lock(float *sums, float *total, int *lock, int n)
{
    for (int i = 0; i < n; i++)
        for (bool is_done = false; !is_done;)
            if ((is_done = !atomicCAS(lock, 0, 1))) {
                sums[i] += 1;
                *total += 1.0f;
                atomicExch(lock, 0);
            }
}

// offers: keep-in-register:assumes
__global__ void accumulates(float *out, float *in, int columns, int rows)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = -1;
    float2 *pairs = (float2 *)out;
    for (y = 0; y < (x < columns ? rows / 2 : 0); y++) {
        pairs[x].x += in[AT(y, x)] * in[x];
        pairs[x].y = 0.5f * pairs[x].y + y;
    }
    if (x < columns && rows > 2)
        out[AT(2, x)] = y;
}

// offers: keep-in-register
__global__ void sometimes(float *out, float *in, int columns, int rows)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int y = 0; y < rows; y++)
        if (x < columns && in[AT(y, x)] > 30)
            out[x] += in[AT(y, x)];
}

// offers: keep-in-register
__global__ void neighbours(float *out, float *in, int columns, int rows)
{
    COLUMN;
    int y, k;
    for (y = 1; y < rows; y += 2)
        for (k = 0; k < y - 1; k++) {
            out[y / 2 * 2 * columns + 2 * x] += in[AT(k, x)];
            out[y / 2 * 2 * columns + 2 * x + 1] -= k;
        }
}

#define LEAST(a, b) ({ int first = (a), second = (b); first < second ? first : second; })

// offers: keep-in-register
__global__ void keeps_best(float *out, const float *in, int columns, int rows)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    for (int y = 0; y < LEAST(rows, x < columns ? 40 : 0); y++)
        if (in[y * columns + x] > out[x])
            out[x] = in[y * columns + x];
}

// offers: pad-shared
__global__ void turns_tile(float *out, const float *in, int columns, int rows)
{
    __shared__ float tile[32][8];
    float sum = 0;
    for (int y = 0; y < rows; y++)
        sum += in[y * columns];
    tile[threadIdx.x % 32][rows % 8] = sum + threadIdx.x;
    __syncthreads();
    if (threadIdx.x < rows && !blockIdx.x)
        out[threadIdx.x] = tile[31 - threadIdx.x % 32][rows % 8];
}

// refuses: keep-in-register
__global__ void may_meet(float *table, int at, int n)
{
    for (int i = 0; i < n; i++)
        table[at] += table[i];
}

// refuses: keep-in-register
__global__ void unreached(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        if (in[i] > 0)
            out[threadIdx.x] = out[threadIdx.x] * in[i];
}

// refuses: keep-in-register
__global__ void watched(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++) {
        out[threadIdx.x] += in[i];
        __syncthreads();
    }
}

#define RUN(kernel)                                                                                                    \
    {                                                                                                                  \
        float *a = filled<float>(columns * rows), *b = filled<float>(columns * rows, 99);                              \
        kernel<<<2, 32>>>(a, b, columns, rows);                                                                        \
        show(#kernel, a, columns * rows);                                                                              \
    }

int main()
{
    for (int rows : {0, 1, 2, 15, 16, 17, 33, 67}) {
        int columns = rows % 2 ? 37 : 1;
        RUN(in_place) RUN(by_pointer) RUN(strided) RUN(guarded) RUN(gathers) RUN(tiled) RUN(accumulates) RUN(sometimes)
        RUN(neighbours) RUN(keeps_best) RUN(turns_tile)
    }
}
