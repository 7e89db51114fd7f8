// Kernels that reuse what they load, or have nothing to reuse.

// Tiled in shared memory and in registers.
// cuwhy: launch grid=32,32 block=16,16 n=2048
__global__ void tiled_product(float *c, const float *a, const float *b, int n) // wants: silence
{
    __shared__ float left[64][16], right[16][64];
    int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 64 + tx, y = blockIdx.y * 64 + ty;
    float sum[4][4] = {};
    for (int k = 0; k < n; k += 16) {
        for (int i = 0; i < 64; i += 16) {
            left[ty + i][tx] = a[(y + i) * n + k + tx];
            right[ty][tx + i] = b[(k + ty) * n + x + i];
        }
        __syncthreads();
        for (int s = 0; s < 16; s++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++)
                    sum[i][j] += left[ty + 16 * i][s] * right[s][tx + 16 * j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            c[(y + 16 * i) * n + x + 16 * j] = sum[i][j];
}

// The vector is loaded again and again, but the matrix, which is read once, takes the time.
// cuwhy: launch grid=2048 block=32,8 n=16384
__global__ void matrix_vector(float *y, const float *matrix, const float *x, int n) // wants: no-warning
{
    int row = blockIdx.x * 8 + threadIdx.y;
    float sum = 0.0f;
    for (int k = threadIdx.x; k < n; k += 32)
        sum += matrix[row * n + k] * x[k];
    atomicAdd(&y[row], sum);
}

// Each body that is loaded pays for many instructions.
// cuwhy: launch grid=1024 block=256 n=262144
__global__ void gravity(float4 *force, const float4 *bodies, int n) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 own = bodies[i], sum = {};
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
        float inverse = rsqrtf(x * x + y * y + z * z + 1e-6f), pull = other.w * inverse * inverse * inverse;
        sum.x += pull * x, sum.y += pull * y, sum.z += pull * z;
    }
    force[i] = sum;
}

// Every element is loaded once.
// cuwhy: launch grid=1024 block=256 rows=256 width=262144
__global__ void column_dots(float *out, const float *a, const float *b, int rows, int width) // wants: silence
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int y = 0; y < rows; y++)
        sum += a[y * width + x] * b[y * width + x];
    out[x] = sum;
}

// The data chooses the entries, so a thread's results would not share any.
// cuwhy: launch grid=1024 block=256 rows=256 width=262144
__global__ void look_up(float *out, const char *codes, const float *table, int rows, int width) // wants: silence
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int y = 0; y < rows; y++)
        sum = 0.5f * sum + table[y * 256 + (codes[y * width + x] & 255)];
    out[x] = sum;
}

// There are too few results to give a thread several.
// cuwhy: launch grid=2,8 block=32,8 n=64 depth=8192
__global__ void small_product(float *c, const float *a, const float *b, int n, int depth) // wants: no-warning
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[y * depth + k] * b[k * n + x];
    c[y * n + x] = sum;
}

// Each sector is fetched many times, but each element once: that is uncoalesced.
// cuwhy: launch grid=4096 block=256 rows=8192 width=4096
__global__ void sum_columns(int *out, const char *in, int rows, int width) // wants: silence
{
    int sum = 0;
    for (int y = threadIdx.x; y < rows; y += blockDim.x)
        sum += in[y * width + blockIdx.x];
    atomicAdd(&out[blockIdx.x], sum);
}

// Both axes of the grid choose the inputs, so no two blocks share any.
// launch: block=256
__global__ void batched_dots(float *out, const float *a, const float *b, int rows, int width) // wants: silence
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, first = blockIdx.y * rows * width + x;
    float sum = 0.0f;
    for (int y = 0; y < rows; y++)
        sum += a[first + y * width] * b[first + y * width];
    out[blockIdx.y * width + x] = sum;
}
