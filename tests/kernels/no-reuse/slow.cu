// One result a thread, from values that many other threads load too.

// cuwhy: launch grid=64,256 block=32,8 n=2048
__global__ void product(float *c, const float *a, const float *b, int n) // wants: warning, says: tile
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x]; // blame
    c[y * n + x] = sum;
}

// A long filter.
// cuwhy: launch grid=16384 block=256 taps=512
__global__ void filter(float *out, const float *in, const float *weights, int taps) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 0; k < taps; k++)
        sum += weights[k] * in[i + k]; // blame
    out[i] = sum;
}

// Shortest paths: the same pattern without a multiply.
// cuwhy: launch grid=64,256 block=32,8 n=2048
__global__ void min_plus(float *c, const float *a, const float *b, int n) // wants: warning
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float best = 1e30f;
    for (int k = 0; k < n; k++)
        best = fminf(best, a[y * n + k] + b[k * n + x]); // blame
    c[y * n + x] = best;
}

// A product of integers.
// cuwhy: launch grid=64,256 block=32,8 n=2048
__global__ void count_paths(int *c, const int *a, const int *b, int n) // wants: warning
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x]; // blame
    c[y * n + x] = sum;
}

// Tiles in shared memory, but still one result a thread.
// cuwhy: launch grid=64,64 block=32,32 n=2048
__global__ void staged_product(float *c, const float *a, const float *b, int n) // wants: warning
{
    __shared__ float left[32][32], right[32][32];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 32 + tx, y = blockIdx.y * 32 + ty;
    float sum = 0.0f;
    for (int k = 0; k < n; k += 32) {
        left[ty][tx] = a[y * n + k + tx];
        right[ty][tx] = b[(k + ty) * n + x];
        __syncthreads();
        for (int s = 0; s < 32; s++)
            sum += left[ty][s] * right[s][tx]; // blame
        __syncthreads();
    }
    c[y * n + x] = sum;
}

// A column of results a thread: one value is reused, but each FMA still needs another from shared memory.
// cuwhy: launch grid=32,32 block=64,8 n=2048
__global__ void strip_product(float *c, const float *a, const float *b, int n) // wants: warning, says: 4 by 4
{
    __shared__ float left[8][64], right[8][64];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 64 + tx, y = blockIdx.y * 64;
    float sum[8] = {};
    for (int k = 0; k < n; k += 8) {
        left[ty][tx] = a[(k + ty) * n + y + tx];
        right[ty][tx] = b[(k + ty) * n + x];
        __syncthreads();
        for (int s = 0; s < 8; s++)
            for (int i = 0; i < 8; i++)
                sum[i] += left[s][ty * 8 + i] * right[s][tx]; // blame
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        c[(y + ty * 8 + i) * n + x] = sum[i];
}

// Without the grid, it still shows that each input is indexed by only one of its axes.
// launch: block=32,8
__global__ void any_product(float *c, const float *a, const float *b, int n) // wants: note
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x]; // blame
    c[y * n + x] = sum;
}
