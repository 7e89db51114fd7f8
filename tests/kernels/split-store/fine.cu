// Neighbouring stores that cannot, or need not, be joined.

struct alignas(4) StereoFrame {
    short left, right;
};

// Synthesises a stereo sawtooth; the aligned frame leaves in one store.
// launch: block=256
__global__ void sawtooth(StereoFrame *frames, size_t count, int step) // wants: silence
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        frames[i] = StereoFrame{short(i * step), short(i * step + 8192)};
}

// Splits words into byte planes; a thread's four byte stores are a block apart.
// launch: block=256
__global__ void byte_planes(unsigned char *planes, const unsigned *words) // wants: silence
{
    unsigned word = words[blockIdx.x * 256 + threadIdx.x];
    for (int byte = 0; byte < 4; byte++)
        planes[blockIdx.x * 1024 + byte * 256 + threadIdx.x] = word >> 8 * byte;
}

struct Ray {
    float4 origin, direction;
};

// Makes camera rays; 32 bytes leave in two stores that are already 16 bytes wide.
// launch: block=32,4
__global__ void camera_rays(Ray *rays, float4 eye, int width, float scale) // wants: silence
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    rays[y * width + x] = Ray{eye, make_float4(x * scale, y * scale, 1.0f, 0.0f)};
}

struct Range {
    float low, high;
};

// Finds each row's range; the split store happens once, in one lane, after the long loop.
// launch: block=32
__global__ void row_range(Range *ranges, const float *rows, size_t width) // wants: no-warning
{
    float low = INFINITY, high = -INFINITY;
    for (size_t x = threadIdx.x; x < width; x += 32) {
        float value = rows[blockIdx.x * width + x];
        low = fminf(low, value);
        high = fmaxf(high, value);
    }
    for (int gap = 16; gap > 0; gap /= 2) {
        low = fminf(low, __shfl_xor_sync(~0u, low, gap));
        high = fmaxf(high, __shfl_xor_sync(~0u, high, gap));
    }
    if (threadIdx.x == 0)
        ranges[blockIdx.x] = Range{low, high};
}

struct HalfPair {
    unsigned short real, imaginary;
};

// Scatters the end of a long hash; nobody scatters into pinned memory, and on the device the pieces cost little.
// launch: block=256
__global__ void scatter_hashes(HalfPair *table, const int *slots) // wants: no-warning
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, hash = i;
#pragma unroll 8
    for (int round = 0; round < 256; round++)
        hash = (hash ^ hash >> 15) * 0x2c1b3c6du;
    table[slots[i]] = HalfPair{(unsigned short)hash, (unsigned short)(hash >> 16)};
}
