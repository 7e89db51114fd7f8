// Values that are read in more loads than their size needs.

struct Atom {
    float x, y, z, charge;
};

// Sums a field over a neighbour list; each gathered atom takes four loads.
// launch: block=128
__global__ void near_field(float *field, const Atom *atoms, const int *near, int n) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 0; k < 48; k++) {
        Atom a = atoms[near[k * n + i]];                       // blame
        sum += a.charge * (a.x * a.x + a.y * a.y + a.z * a.z); // blame
    }
    field[i] = sum;
}

__device__ unsigned read_word(const unsigned char *p)
{
    return p[0] | p[1] << 8 | p[2] << 16 | unsigned(p[3]) << 24; // blame
}

// Computes the parity stripe of a disk array, assembling each word from bytes.
// launch: block=256
__global__ void parity(unsigned *out, const unsigned char *data, size_t size, int n) // wants: warning
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    unsigned sum = 0;
    for (int disk = 0; disk < n; disk++)
        sum ^= read_word(data + disk * size + 4 * i);
    out[i] = sum;
}

template <typename T> struct Texel {
    T r, g, b, a;
};

// Sums weighted luminance down a column of texels, one load a channel.
// launch: block=32,8
template <typename T> __global__ void column_luma(int *out, const Texel<T> *image, int width) // wants: warning
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int sum = 0;
    for (int dy = 0; dy < 15; dy++) {
        Texel<T> t = image[(y + dy) * width + x]; // blame
        sum += (2 * t.r + 5 * t.g + t.b) * t.a;   // blame
    }
    out[y * width + x] = sum;
}

template __global__ void column_luma(int *, const Texel<unsigned short> *, int);
