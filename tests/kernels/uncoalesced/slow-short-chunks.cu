// Doubles eight neighbouring floats a thread.
// launch: block=256
__global__ void double_eight(float *__restrict__ out, const float *__restrict__ in) // wants: warning
{
    for (int k = 0; k < 8; k++) {
        int at = (int)(blockIdx.x * blockDim.x + threadIdx.x) * 8 + k;
        out[at] = 2 * in[at]; // blame
    }
}

// Numbers the threads across the blocks first.
// launch: block=256
__global__ void block_minor(float *out, const float *in) // wants: warning
{
    int i = threadIdx.x * gridDim.x + blockIdx.x;
    out[i] = 2 * in[i]; // blame
}
