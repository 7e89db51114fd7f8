// More threads for the same work: spread-loop and warp-per-row.
#include "cases.h"

// offers: spread-loop:safe
// launch: grid=1 2=8
__global__ void planes(const float *__restrict__ in, float *__restrict__ out, int count, int size)
{
    int pixel = blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= size)
        return;
    float value;
    for (long p = -1; p < count - 1; p += 2) {
        const float *plane = in + (p + 1) * size;
        value = plane[size - 1 - pixel];
        out[(p + 1) * size + pixel] += value;
    }
}

struct Chunks {
    __device__ void operator()(int *y, int size, int *saw_zero) const
    {
        int *own = y + blockIdx.x * size;
        bool is_fine = true;
        if (size % 2)
            for (int i = threadIdx.x; i < size && i < 1000; i += blockDim.x)
                is_fine = own[i]++ != 0 && is_fine;
        else
            for (int i = threadIdx.x; i * 2 < size; i += blockDim.x)
                own[2 * i] += 2;
        if (!is_fine)
            *saw_zero = 1;
    }
};

// offers: spread-loop:assumes
// launch: grid=132 block=64
template <class Work> __global__ void delegates(Work work, int *y, int size, int *saw_zero)
{
    work(y, size, saw_zero);
}

// offers: warp-per-row:rounding
// refuses: spread-loop
// launch: grid=16 block=64
__global__ void softmax(const float *__restrict__ x, float *__restrict__ y, int rows, int columns)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float top = -INFINITY, sum = 1;
    for (int c = 0; c < columns; c++) top = fmaxf(top, x[row * columns + c]);
    for (int c = 0; c < columns; c++) {
        y[row * columns + c] = expf(x[row * columns + c] - top);
        sum += y[row * columns + c];
    }
    y[row * columns] += 1;
    for (int c = 0; c < columns; c++) y[row * columns + c] /= sum;
}

// offers: warp-per-row:safe
// launch: grid=16 block=64
__global__ void sparse(const int *starts, const int *values, int *y, int rows)
{
    const int row = threadIdx.x + blockIdx.x * blockDim.x;
    if (row < rows) {
        int sum = 0, odd = 0, k;
        for (k = starts[row] % 3; k < starts[row]; ++k) {
            sum += values[k];
            if (values[k] % 2)
                odd++;
        }
        y[row] = 2 * y[row] + sum * odd;
    }
}

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void running(const float *x, float *y, int n, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int i = 0; i < steps; i++)
        y[row * steps + i] = sum += x[row * steps + i];
}

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void from_neighbour(float *y, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 1; i < steps; i++)
        y[row * steps + i] += y[row * steps + i - 1];
}

// refuses: spread-loop
// launch: grid=4
__global__ void same_place(const float *x, float *y, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < steps; i++)
        y[row] += x[row * steps + i];
}

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void keeps_last(const float *x, float *y, float *z, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    float last = 0;
    for (int i = 0; i < steps; i++) {
        last = x[row * steps + i];
        z[row * steps + i] = last;
    }
    y[row] = last;
}

// refuses: spread-loop warp-per-row
// launch: grid=4
__global__ void stops_early(const float *x, float *y, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < steps; i++) {
        if (x[row * steps + i] < 0)
            break;
        y[row * steps + i] = 1;
    }
}

// refuses: spread-loop
// launch: grid=4
__global__ void stores_outside(float *y, float *z, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    z[row] += 1;
    for (int i = 0; i < steps; i++)
        y[i * 1024 + row] = i;
}

// refuses: spread-loop
// launch: grid=4
__global__ void two_passes(float *y, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < steps; i++)
        y[i * 1024 + row] = i;
    for (int i = 1; i < steps; i++)
        y[i * 1024 + row] *= 2;
}

int main()
{
    for (int n : {1, 34, 77}) {
        float *in = filled<float>(n * 70, 100, 0.03), *out = zeroed<float>(n * 70);
        planes<<<1, 256>>>(in, out, n, 70);
        show("planes", out, n * 70);

        int size = 9 * n, *chunks = filled<int>(3 * size), *saw_zero = zeroed<int>(1);
        delegates<<<3, 64>>>(Chunks(), chunks, size, saw_zero);
        show("delegates", chunks, 3 * size);
        show("delegates", saw_zero, 1);

        out = zeroed<float>(n * 70);
        softmax<<<(70 + 63) / 64, 64>>>(in, out, 70, n);
        show("softmax", out, n * 70);

        int *sums = filled<int>(n, 5);
        dim3 grid((n + 63) / 64);
        sparse<<<grid, 64>>>(filled<int>(n, 90), filled<int>(90), sums, n);
        show("sparse", sums, n);
    }
}
