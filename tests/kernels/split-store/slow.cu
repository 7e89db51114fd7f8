// Values that reach memory in more stores than their size needs.

struct StereoFrame {
    short left, right;
};

// Synthesises a stereo sawtooth; each 4-byte frame leaves as two 2-byte stores.
// launch: block=256
__global__ void sawtooth(StereoFrame *frames, size_t count, int step) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        frames[i] = StereoFrame{short(i * step), short(i * step + 8192)}; // blame
}

__device__ void put_big_endian(unsigned char *to, unsigned long long value)
{
    for (int byte = 0; byte < 8; byte++)
        to[byte] = value >> (56 - 8 * byte); // blame
}

// Serialises 64-bit keys in network byte order, a byte at a time.
// launch: block=128
__global__ void serialise(unsigned char *wire, const unsigned long long *keys) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    put_big_endian(wire + 8 * i, keys[i]);
}

// Writes the four corners of each anchor box as separate floats.
// launch: block=32,8
__global__ void anchor_boxes(float *boxes, int width, float cell, float half) // wants: warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    float *box = boxes + 4 * (y * width + x);
    box[0] = x * cell - half; // blame
    box[1] = y * cell - half; // blame
    box[2] = x * cell + half; // blame
    box[3] = y * cell + half; // blame
}

// Copies each record whole, then writes a tag over part of what it has just stored.
// launch: block=256
__global__ void retag(uint4 *out, const uint4 *in, unsigned char tag) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];                                      // blame
    reinterpret_cast<unsigned char *>(out + i)[5] = tag; // blame
}
