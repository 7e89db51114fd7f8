#define K extern "C" __global__ void
#define I (blockIdx.x * blockDim.x + threadIdx.x)
K twice(float *o, float *x, int n) { if (I < n) o[I] = 2 * x[I]; }
K add(float *o, float *x, int n) { if (I < n) o[I] += x[I]; }
K blur(float *o, float *x, int n) { if (I && I < n - 1) o[I] = x[I - 1] + x[I + 1]; }
K reverse(float *o, float *x, int n) { o[I] = x[n - 1 - I]; }
K gather(float *o, float *x, int n) { o[I] = x[(int)o[I]]; }
K repair(float *o, float *x, int n) { float v = x[I]; if (v < 0) v = x[I + 1]; o[I] = v; }
K total(float *o, float *x, int n) { atomicAdd(o, x[I]); }
K in_block(float *o, float *x, int n) { o[I] = x[I] - x[blockIdx.x * blockDim.x]; }
K stride(float *o, float *x, int n) { for (int i = I; i < n; i += gridDim.x * blockDim.x) o[i] = x[i] + 1; }
K indirect(float **o, float *x, int n) { o[0][I] = x[I]; }
K either(float *o, float *x, int n) { (threadIdx.x & n ? o : x)[I] = 1; }
K aligned(float *o, float *x, int n) { ((float *)((size_t)o / 4096 * 4096))[I] = 1; }
K sometimes(float *o, float *x, int n) { o[I] = x[I]; if (n == 7) x[I] = 0; }
