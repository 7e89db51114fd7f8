// Each kernel but the first is used in a way that contradicts what its edit would assume.
#define SUM(to, from) for (int j = 0; j < n; j++) to[threadIdx.x] += from[j * 32 + threadIdx.x]
#define LAUNCH(kernel, ...) kernel<<<1, 32>>>(__VA_ARGS__)

__global__ void apart(float *out, const float *in, const float *more, int n) // restrict assumes: never reached
{
    for (int j = 0; j < n; j++)
        out[threadIdx.x] += in[j * 32 + threadIdx.x] * more[j * 32 + threadIdx.x];
}

__global__ void shifted(float *out, const float *in, int n) // restrict refused: two pointers to the same memory
{
    SUM(out, in);
}

__global__ void wrapped(float *out, const float *in, int n) // restrict refused: two pointers to the same memory
{
    SUM(out, in);
}
void run_wrapped(float *to, const float *from) { LAUNCH(wrapped, to, from, 8); }

__global__ void by_runtime(float *out, const float *in, int n) // restrict refused: two pointers to the same memory
{
    SUM(out, in);
}

struct Job { float *out; const float *in; };
__global__ void members(Job job, int n) // read-only-load refused: two pointers to the same memory
{
#pragma unroll
    for (int j = 0; j < 8; j++)
        job.out[threadIdx.x + j * 256] = job.in[n] + j;
}

struct Pixel { unsigned char r, g, b, a; };
__global__ void paint(Pixel *image, unsigned char grey) // align-struct refused: no multiple of 4
{
    image[blockIdx.x * blockDim.x + threadIdx.x] = Pixel{grey, 1, grey, 255};
}

__global__ void packed(char *bytes, int n) // assume-aligned refused: misaligns
{
    memcpy(bytes + 2 + 8 * (blockIdx.x * blockDim.x + threadIdx.x), &n, 4);
}

__device__ void set(float *table, int i) { table[i] = i; }
__device__ float gains[64];
__global__ void set_gains() { set(gains, threadIdx.x); }
__global__ void amplify(float *x) // table-to-constant refused: writes to gains
{
    float v = x[blockIdx.x * blockDim.x + threadIdx.x];
#pragma unroll
    for (int j = 0; j < 64; j++)
        v = v * v + gains[j];
    x[blockIdx.x * blockDim.x + threadIdx.x] = v;
}

void run(float *a, float *b, char *bytes, int n)
{
    LAUNCH(apart, a, b, b, n);
    float *next = a + 1;
    shifted<<<1, 32>>>(next, (const float *)a, n);
    run_wrapped(b, b);
    void *arguments[] = {&a, &a, &n};
    cudaLaunchKernel((void *)by_runtime, 1, 32, arguments);
    Job job{a, a};
    members<<<1, 32>>>(job, n);
    paint<<<1, 32>>>(reinterpret_cast<Pixel *>(bytes + 3), 7);
}
