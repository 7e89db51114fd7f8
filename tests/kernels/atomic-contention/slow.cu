// Every lane of a warp sends its own atomic to one address.

// Sums squared errors, with an atomic on the one double in every iteration.
// launch: block=256
__global__ void squared_error(double *total, const double *error, size_t n) // wants: warning
{
    size_t stride = (size_t)gridDim.x * blockDim.x;
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < n; i += stride)
        atomicAdd(total, error[i] * error[i]); // blame
}

struct Centroid {
    float x, y, mass;
};

__device__ Centroid centroid;

// Finds an image's centre of mass; every bright pixel adds to the same three fields.
// launch: block=16,16
__global__ void centre_of_mass(const float *image, int width, float cutoff) // wants: note
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float mass = image[y * width + x];
    if (mass > cutoff) {
        atomicAdd(&centroid.x, mass * x); // blame
        atomicAdd(&centroid.y, mass * y); // blame
        atomicAdd(&centroid.mass, mass);  // blame
    }
}

// Sums a bias gradient; the address varies by row, but a warp lies within one row.
// launch: block=32,8
__global__ void bias_gradient(float *bias, const float *gradient, int width) // wants: warning
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    atomicAdd(&bias[row], gradient[row * width + column]); // blame
}

// Sums a block's energies in one shared float, for which all its threads compete.
// launch: block=256
__global__ void block_energy(float *out, const float *speeds) // wants: warning
{
    __shared__ float total;
    if (threadIdx.x == 0)
        total = 0.0f;
    __syncthreads();
    float speed = speeds[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(&total, 0.5f * speed * speed); // blame
    __syncthreads();
    if (threadIdx.x == 0)
        out[blockIdx.x] = total;
}
