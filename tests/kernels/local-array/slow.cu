// Per-thread arrays that cannot stay in registers.

// Finds the commonest level in a window; the pixel's value is a run-time index into the counts.
// launch: block=32,8
__global__ void mode_filter(int *out, const unsigned char *image, int width, int n) // wants: warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int counts[64] = {}; // blame
    for (int dy = 0; dy < n; dy++)
        for (int dx = 0; dx < n; dx++)
            counts[image[(y + dy) * width + x + dx] / 4]++; // blame
    int best = 0;
    for (int level = 0; level < 64; level++)
        best = max(best, counts[level] << 6 | level); // blame
    out[y * width + x] = best & 63;
}

// Evaluates a Bezier curve; the run-time degree keeps the loops rolled and the points in memory.
// launch: block=128
__global__ void de_casteljau(double *out, const double *control, int degree) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    double t = out[i], point[32]; // blame
    for (int k = 0; k <= degree; k++)
        point[k] = control[k]; // blame
    for (int level = degree; level > 0; level--)
        for (int k = 0; k < level; k++)
            point[k] += t * (point[k + 1] - point[k]); // blame
    out[i] = point[0];                                 // blame
}

__device__ __noinline__ void lorenz96(float *slope, const float *x) // blame
{
    for (int k = 0; k < 10; k++)
        slope[k] = (x[(k + 1) % 10] - x[(k + 8) % 10]) * x[(k + 9) % 10] - x[k] + 8.0f; // blame
}

// Integrates a small system; every index is constant, but the arrays' addresses go to a call.
// launch: block=128
__global__ void integrate(float *out, float dt, int steps) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x[10] = {out[i]}, slope[10]; // blame
    for (int step = 0; step < steps; step++) {
        lorenz96(slope, x); // blame
        for (int k = 0; k < 10; k++)
            x[k] += dt * slope[k]; // blame
    }
    out[i] = x[0]; // blame
}

struct Tariff {
    float price[96];
};

// Looks up a price; changing the by-value argument makes every thread copy all of it first.
// launch: block=256
__global__ void bill(float *costs, const int *slots, int free_slot, // wants: warning
                     Tariff tariff)                                 // blame
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tariff.price[free_slot] = 0.0f;     // blame
    costs[i] *= tariff.price[slots[i]]; // blame
}
