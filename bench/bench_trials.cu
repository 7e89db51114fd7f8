// The kernels that bench_accuracy.py times against themselves, and against 2% more of their work.
#ifndef PERCENT
#define PERCENT 100
#endif

const int COPIED = 1 << 20;

extern "C" __global__ void copy(float4 *out, const float4 *in)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

template <int STEPS> __device__ void iterate(float *out)
{
    float x = threadIdx.x;
#pragma unroll 1
    for (int step = 0; step < STEPS * PERCENT / 100; step++)
        x = fmaf(x, 0.5f, 1);
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

extern "C" __global__ void brief(float *out)
{
    iterate<1500>(out);
}

extern "C" __global__ void lasting(float *out)
{
    iterate<50000>(out);
}

int main()
{
    float4 *out, *in;
    cudaMalloc(&out, COPIED * sizeof(float4));
    cudaMalloc(&in, COPIED * sizeof(float4));
    cudaMemset(out, 0, COPIED * sizeof(float4));
    cudaMemset(in, 1, COPIED * sizeof(float4));
    copy<<<COPIED / 256, 256>>>(out, in);
    brief<<<128, 128>>>((float *)out);
    lasting<<<128, 128>>>((float *)in);
    return cudaDeviceSynchronize() != cudaSuccess;
}
