// More live values than the kernel may have registers.

// Multiplies matrices with an 8x8 tile a thread, under a bound that leaves 64 registers.
// launch: block=32,32
__global__ void __launch_bounds__(1024) multiply(float *c, const float *ab, int n) // wants: warning
{
    int x = blockIdx.x * 256 + threadIdx.x, y = blockIdx.y * 256 + threadIdx.y;
    float tile[8][8] = {};
    for (int k = 0; k < n; k++)
#pragma unroll
        for (int i = 0; i < 64; i++)
            tile[i / 8][i % 8] += ab[k * n + y + i / 8 * 32] * ab[(n + k) * n + x + i % 8 * 32];
#pragma unroll
    for (int i = 0; i < 64; i++)
        c[(y + i / 8 * 32) * n + x + i % 8 * 32] = tile[i / 8][i % 8];
}

// Takes power sums; 160 doubles outgrow the hardware's 255 registers, with no cap to lift.
// launch: block=64
template <int ORDER> __global__ void power_sums(double *sums, const double *samples, size_t n) // wants: warning
{
    size_t i = blockIdx.x * 64 + threadIdx.x, threads = gridDim.x * 64;
    double sum[ORDER] = {};
#pragma unroll 1
    for (size_t at = i; at < n; at += threads) {
        double x = samples[at], power = 1.0;
#pragma unroll
        for (int k = 0; k < ORDER; k++)
            sum[k] += power *= x;
    }
#pragma unroll
    for (int k = 0; k < ORDER; k++)
        sums[k * threads + i] = sum[k];
}

template __global__ void power_sums<160>(double *, const double *, size_t);
