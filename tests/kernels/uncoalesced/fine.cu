// Strided-looking indices whose warps still use whole sectors.

// Takes each column's maximum; the pitch separates iterations, not lanes.
// launch: block=128
__global__ void column_maximum(double *out, const double *rows, size_t pitch, int n) // wants: silence
{
    size_t column = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    double best = -INFINITY;
    for (int row = 0; row < n; row++)
        best = fmax(best, rows[row * pitch + column]);
    out[column] = best;
}

// Mirrors a row and swaps pairs; lanes are permuted, but within the same sectors.
// launch: block=256
__global__ void mirror_pairs(float *out, const float *in, int count) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[count - 1 - i] = in[i ^ 1];
}

// Sums a row a warp; the pitch multiplies the warp's number, and one lane stores with a stride.
// launch: block=256
__global__ void warp_row_sums(int *out, int out_pitch, const int *rows, int pitch) // wants: silence
{
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32, sum = 0;
    for (int x = lane; x < pitch; x += 32)
        sum += rows[row * pitch + x];
    for (int gap = 16; gap > 0; gap /= 2)
        sum += __shfl_down_sync(~0u, sum, gap);
    if (lane == 0)
        out[row * out_pitch] = sum;
}

// Blends images; a warp spans two rows, and takes 64 whole bytes of each.
// launch: block=16,16
__global__ void blend(float *to, const float *from, int width, float alpha) // wants: no-warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    to[y * width + x] += alpha * from[y * width + x];
}
