// Ordinary kernels, built for the debugger.
// flags: -G

// Adds a scaled vector to another, with no call and no loop.
// launch: block=256
__global__ void axpy(double *y, const double *x, double a, size_t count) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}

template <typename T> struct Plane {
    T *data;
    int pitch;
    __device__ T &operator()(int x, int y) const
    {
        return data[y * pitch + x];
    }
};

// Blurs an image through a small accessor, which stays a real call.
// launch: block=32,8
__global__ void box_blur(Plane<float> out, Plane<const float> in) // wants: warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0.0f;
    for (int dy = 0; dy < 4; dy++)
        for (int dx = 0; dx < 4; dx++)
            sum += in(x + dx, y + dy);
    out(x, y) = sum * 0.0625f;
}
