// Work that the compiler deletes, so that timing it measures nothing.

// Means to measure read bandwidth, but never uses what it reads.
// launch: block=256
__global__ void read_bandwidth(const float4 *data, size_t count) // wants: warning
{
    size_t stride = (size_t)gridDim.x * blockDim.x;
    float sum = 0.0f;
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < count; i += stride)
        sum += data[i].x + data[i].y + data[i].z + data[i].w;
}

struct Body {
    float height, speed;
};

__device__ void step_body(Body body, float dt)
{
    body.speed -= 9.81f * dt;
    body.height += body.speed * dt;
}

// Means to move bodies, but its helper changes only a copy.
// launch: block=128
__global__ void drop_bodies(Body *bodies, int count, float dt, int steps) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    for (int step = 0; step < steps; step++)
        step_body(bodies[i], dt);
}

// Means to time a chain of multiply-adds; only the two clock reads are left.
// launch: block=32
__global__ void time_fma(long long *cycles, float x, int repeats) // wants: note
{
    long long start = clock64();
    for (int k = 0; k < repeats; k++) { // blame
        x = x * x + 0.25f;              // blame
        x = x * x - 0.75f;              // blame
    }
    cycles[threadIdx.x] = clock64() - start;
}

// Means to blur an image, but stores the centre pixel, so the loops go and the copy stays.
// launch: block=32,8
__global__ void blur(float *out, const float *in, int width, int size) // wants: note
{
    int i = (blockIdx.y * 8 + threadIdx.y) * width + blockIdx.x * 32 + threadIdx.x;
    float centre = in[i], sum = 0.0f;
    for (int dy = 0; dy < size; dy++)       // blame
        for (int dx = 0; dx < size; dx++)   // blame
            sum += in[i + dy * width + dx]; // blame
    out[i] = centre;
}
