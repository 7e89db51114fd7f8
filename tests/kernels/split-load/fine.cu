// Neighbouring loads that cannot, or need not, be joined.

struct alignas(16) Atom {
    float x, y, z, charge;
};

// Sums a field over a neighbour list; each aligned atom takes one load.
// launch: block=128
__global__ void near_field(float *field, const Atom *atoms, const int *near, int n) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 0; k < 48; k++) {
        Atom a = atoms[near[k * n + i]];
        sum += a.charge * (a.x * a.x + a.y * a.y + a.z * a.z);
    }
    field[i] = sum;
}

// Takes a four-point derivative; the windows of neighbouring lanes overlap, so none can be aligned.
// launch: block=256
__global__ void derivative(float *out, const float *in) // wants: silence
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    out[i] = in[i] - 27.0f * in[i + 1] + 27.0f * in[i + 2] - in[i + 3];
}

// Sums a row a warp at a time; unrolling puts four loads side by side, but 128 bytes apart.
// launch: block=32,4
__global__ void lane_sums(int *out, const int *rows, int width) // wants: silence
{
    int row = blockIdx.x * blockDim.y + threadIdx.y, sum = 0;
#pragma unroll 4
    for (int x = threadIdx.x; x < width; x += 32)
        sum += rows[row * width + x];
    out[row * 32 + threadIdx.x] = sum;
}

struct Point {
    float x, y;
};

// Iterates the Henon map; the split load happens once, before thousands of steps.
// launch: block=256
__global__ void henon(float *out, const Point *starts) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Point p = starts[i];
    for (int step = 0; step < 4096; step++)
        p = Point{1.0f - 1.4f * p.x * p.x + p.y, 0.3f * p.x};
    out[i] = p.x;
}

// Sums a sparse row from whichever even place it starts; the four loads are steps of an unrolled loop, and no value.
// launch: block=256
__global__ void sum_sparse_rows(int *sums, const int *values, const int *starts) // wants: no-warning
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    const int *at = values + 2 * starts[row];
#pragma unroll 1
    for (int left = starts[row + 1] - starts[row]; left >= 4; left -= 4, at += 4)
        sum += at[0] + at[1] + at[2] + at[3];
    sums[row] = sum;
}

// Takes differences of neighbours, which every other row of threads reads at an odd place: no wider load fits.
// launch: block=32,8
__global__ void differences(float (*out)[256], const float (*in)[258]) // wants: silence
{
    out[threadIdx.x][threadIdx.y] = in[threadIdx.x][threadIdx.y + 1] - in[threadIdx.x][threadIdx.y];
}

// Slides a window of two along a row, three elements an iteration.
// launch: block=256
__global__ void slide_pairs(float *out, const float (*in)[258]) // wants: silence
{
    float sum = 0.0f;
#pragma unroll 1
    for (int k = 0; k < 256; k += 3)
        sum += in[threadIdx.x][k] * in[threadIdx.x][k + 1];
    out[threadIdx.x] = sum;
}

// The four copies land in different rows of the tile, so no wider one could replace them.
// launch: block=128
__global__ void copy_transposed(float *out, const float *in) // wants: silence
{
    __shared__ float tile[4][128];
    const float *from = in + 4 * (blockIdx.x * 128 + threadIdx.x);
    for (int i = 0; i < 4; i++)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(
                         (unsigned)__cvta_generic_to_shared(&tile[i][threadIdx.x])),
                     "l"(from + i));
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    out[blockIdx.x * 128 + threadIdx.x] = tile[threadIdx.x / 32][threadIdx.x % 32];
}
