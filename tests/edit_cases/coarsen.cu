// More work for each thread: grid-stride and vector-access.
#include "cases.h"

// offers: grid-stride:safe vector-access:safe
// launch: grid=100000
__global__ void scale(const float *__restrict__ x, float *__restrict__ y, int n)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    if (i < n) y[i] = 2 * x[i] + x[i + 1] * i;
}

// offers: grid-stride:safe
// refuses: vector-access
__global__ void returns_early(const int *x, int *y, long n)
{
    const long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    // Only the odd ones.
    if (x[i] % 2 == 0)
        return;
    y[i] += x[i]; // in place
}

struct Pixel {
    unsigned char red, alpha;
    __device__ void fade(int by) { alpha /= by; }
};

// offers: vector-access:assumes
// refuses: grid-stride vector-access:safe
__global__ void unguarded(Pixel *pixels)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    pixels[i].fade(pixels[i].red + 1);
}

// offers: vector-access
// launch: grid=100,100 block=32,4
__global__ void image(const double *x, double *y, int width, int height)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row < height && column < width) {
        int at = row * width + column;
        y[at] = column ? x[at] - x[at - 1] : at;
    }
}

// offers: vector-access
// launch: grid=100000
template <class T> __global__ void strided(const T *a, const T *b, T *sum, size_t n)
{
    for (size_t i = threadIdx.x + blockDim.x * blockIdx.x; i < n; i += blockDim.x * gridDim.x)
        sum[i] = a[i] + b[i];
}

// offers: vector-access
__global__ void backwards(const float *reward, float *gain, int rows, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows)
        return;
    float run = 0;
    for (int i = (row + 1) * steps - 1; i >= row * steps; i--)
        gain[i] = run = run / 2 + reward[i] + i;
}

// offers: vector-access:safe
__global__ void forwards(const unsigned char *text, unsigned *hashes, int rows, int last)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
        const unsigned char *line = text + row * (last + 1);
        unsigned hash = 0;
        for (int i = 0; i <= last; i++)
            hash = hash * 31 + line[i];
        hashes[row] = hash;
    }
}

// refuses: vector-access
__global__ void from_neighbour(float *y, int steps)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = row * steps + 1; i < (row + 1) * steps; i++)
        y[i] += y[i - 1];
}

// refuses: vector-access
__global__ void up_to_zero(const char *text, int *lengths, int most)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, length = 0;
    for (int i = 0; i < most; i++) {
        if (!text[row * most + i])
            break;
        length++;
    }
    lengths[2 * row] = length;
}

// refuses: grid-stride vector-access
__global__ void moves_argument(float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        y += i;
        *y = 1;
    }
}

// refuses: grid-stride vector-access
__global__ void has_barrier(float *y, int n)
{
    __shared__ float first;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    first = y[0];
    __syncthreads();
    y[i] = first;
}

// refuses: grid-stride vector-access
__global__ void reads_block(int *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = blockIdx.x;
}

// The grid leaves out the last elements, which more threads would reach.
// refuses: grid-stride:safe vector-access:safe
__global__ void cut_short(int *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = 1;
}

// offers: vector-access:assumes batch-loads
// launch: block=32
__global__ void normalise(const float *x, float *y, int width)
{
    const float *row = x + blockIdx.x * width;
    float sum = 1;
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
        y[blockIdx.x * width + i] = row[i] + i;
        sum += row[i];
    }
    for (int lanes = 16; lanes; lanes /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, lanes);
    for (int i = threadIdx.x % 32; i < width; i += 32)
        y[blockIdx.x * width + i] /= sum;
}

// The second loop would read what other threads wrote.
// refuses: vector-access
__global__ void gathers_later(const int *x, int *y, int width)
{
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        y[2 * width + i] = x[i];
    for (int i = threadIdx.x; i < width; i += blockDim.x)
        if (y[2 * width + i] < 0)
            return;
}

// Neighbouring threads would no longer store side by side.
// refuses: vector-access
__global__ void walks_column(const double *__restrict__ x, double *__restrict__ y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    double first = x[i];
#pragma unroll
    for (int row = 1; row < 24; row++)
        y[row * n + i] = first * x[row * n + i];
}

// Its loops load only what all threads load, and four neighbours a thread make a warp's branches uniform.
// offers: vector-access
__global__ void orbits(const int *__restrict__ x, int *__restrict__ y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    unsigned value = x[i];
    switch (i % 4) {
    case 0:
        for (int k = 0; k < n % 11; k++)
            value = value * 5 + x[k];
        break;
    default:
        for (int k = 0; k < n % 13; k++)
            value = value * value + 1;
    }
    y[i] = value;
}

struct Job {
    const int *from;
    int *to, count;
};

// offers: vector-access:assumes read-only-load
// refuses: vector-access:safe
__global__ void by_members(Job job)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < job.count) {
        job.to[i] = 1;
        job.to[i] += job.from[job.count / 2 + i];
    }
}

struct Basket {
    int weights[19], total;
};

// offers: vector-access
// launch: grid=4
__global__ void weighs(const Basket *baskets, int *totals, int count)
{
    int basket = threadIdx.x % 7, total = 0;
    for (int i = 0; i < count; i++)
        total += baskets[basket].weights[i];
    totals[threadIdx.x] = total;
}

// refuses: vector-access
// launch: grid=4
__global__ void scans_member(Basket *baskets, int count)
{
    for (int i = 1; i < count; i++)
        baskets[threadIdx.x].weights[i] += baskets[threadIdx.x].weights[i - 1];
}

void run(int n, int skew)
{
    float *y = zeroed<float>(n, skew);
    scale<<<(n + 255) / 256, 256>>>(filled<float>(n + 1), y, n);
    show("scale", y, n);

    int *odd = zeroed<int>(n), threads = 64;
    int blocks = (n + threads - 1) / threads;
    returns_early<<<blocks, threads>>>(filled<int>(n), odd, n);
    show("returns_early", odd, n);
    int *ends = zeroed<int>(n, skew);
    orbits<<<(n + 63) / 64, 64>>>(filled<int>(n), ends, n);
    show("orbits", ends, n);
    cut_short<<<n / 256 + (n < 256), 256>>>(odd, n);

    unsigned short *pixels = filled<unsigned short>(8 * (n % 3 + 1) * 32, 60000, 1, skew);
    unguarded<<<8 * (n % 3 + 1), 32>>>((Pixel *)pixels);
    show("unguarded", pixels, 8 * (n % 3 + 1) * 32);

    int width = n % 200, height = 5;
    double *edges = zeroed<double>(width * height, skew);
    image<<<dim3((width + 31) / 32, 2), dim3(32, 4)>>>(filled<double>(width * height), edges, width, height);
    show("image", edges, width * height);

    short *sum = zeroed<short>(n);
    strided<<<5, 64>>>(filled<short>(n, 9, 1, skew), filled<short>(n), sum, n);
    show("strided", sum, n);

    int steps = n % 23;
    y = zeroed<float>(7 * steps, skew);
    backwards<<<1, 32>>>(filled<float>(7 * steps), y, 7, steps);
    show("backwards", y, 7 * steps);

    y = zeroed<float>(3 * (n % 300), skew);
    normalise<<<3, 32>>>(filled<float>(3 * (n % 300)), y, n % 300);
    show("normalise", y, 3 * (n % 300));

    by_members<<<blocks, threads>>>(Job{filled<int>(2 * n), odd, n});
    show("by_members", odd, n);
    int *totals = zeroed<int>(32);
    weighs<<<1, 32>>>((Basket *)filled<int>(7 * 20), totals, n % 20);
    show("weighs", totals, 32);

    unsigned *hashes = zeroed<unsigned>(7);
    forwards<<<1, 32>>>(filled<unsigned char>(7 * steps, 100, 1, skew), hashes, 7, steps - 1);
    show("forwards", hashes, 7);
}

int main()
{
    for (int n : {1, 258, 1024, 4099})
        run(n, n % 3);
    run(50021, 0); // more than the emulator's one SM is given
}
