// Neighbouring lanes that touch global memory far apart.

// Takes each row's maximum with one thread a row, so lanes are a run-time pitch apart.
// launch: block=128
__global__ void row_maximum(double *out, const double *rows, size_t pitch, int width) // wants: warning
{
    size_t row = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    const double *p = rows + row * pitch; // blame
    double best = -INFINITY;
    for (const double *end = p + width; p != end; p++)
        best = fmax(best, *p); // blame
    out[row] = best;
}

struct Image {
    unsigned *pixels;
    int width, height;
    __device__ unsigned &at(int x, int y) const
    {
        return pixels[y * width + x];
    } // blame
};

// Turns an image by a quarter; it reads along rows and writes down columns.
// launch: block=16,16
__global__ void rotate_quarter(Image to, Image from) // wants: warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < from.width && y < from.height)
        to.at(from.height - 1 - y, x) = from.at(x, y); // blame
}

struct Agent {
    float position[3], velocity[3], genome[25], energy;
};

// Updates one field of a 128-byte struct a thread.
// launch: block=256
__global__ void drain_energy(Agent *agents, int count, float rate) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        agents[i].energy *= rate; // blame
}

// Takes a difference along the fastest axis of a volume, with threadIdx.x on the slowest.
// launch: block=32,4,2
template <int N> __global__ void gradient(float (*out)[N][N], const float (*in)[N][N + 1]) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int j = blockIdx.y * blockDim.y + threadIdx.y;
    int k = blockIdx.z * blockDim.z + threadIdx.z;
    out[i][j][k] = in[i][j][k + 1] - in[i][j][k]; // blame
}

template __global__ void gradient<256>(float (*)[256][256], const float (*)[256][257]);

// Takes one column of a square matrix; the bounds test shows that the stride is a row's length.
// launch: block=256
__global__ void take_column(float *out, const float *matrix, int n, int column) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = matrix[i * n + column]; // blame
}

// threadIdx.x chooses the row. The loads of `a` do not depend on threadIdx.y, but the same swap cures them.
// cuwhy: launch grid=64,64 block=32,32 n=2048
__global__ void turned_product(float *c, const float *a, const float *b, int n) // wants: warning, says: let threadIdx.x run
{
    int row = blockIdx.x * 32 + threadIdx.x, column = blockIdx.y * 32 + threadIdx.y;
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column]; // blame
    c[row * n + column] = sum;
}

// The same in a block that is two warps wide, whose shape the code does not assume.
// launch: block=64,4
__global__ void wide_turned_product(float *c, const float *a, const float *b, int n, int depth) // wants: warning, says: let threadIdx.x run
{
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * n + column]; // blame
    c[row * n + column] = sum;
}
