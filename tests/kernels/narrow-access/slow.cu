// Streaming kernels that move one small element a thread.

// Thresholds a grey image, one byte a thread.
// launch: block=32,8
__global__ void threshold(unsigned char *mask, const unsigned char *grey, int pitch) // wants: note
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    mask[y * pitch + x] = grey[y * pitch + x] > 127 ? 255 : 0; // blame
}

// Mixes two 16-bit tracks in a grid-stride loop.
// launch: block=256
__global__ void mix_tracks(short *out, const short *a, const short *b, size_t n) // wants: note
{
    size_t stride = (size_t)gridDim.x * blockDim.x;
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < n; i += stride)
        out[i] = (a[i] + b[i]) >> 1; // blame
}

// Applies a rectifier in place, one float a thread.
// launch: block=512
template <typename T> __global__ void rectify(T *values, unsigned count) // wants: note
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i] = max(values[i], T(0)); // blame
}

template __global__ void rectify(float *, unsigned);
