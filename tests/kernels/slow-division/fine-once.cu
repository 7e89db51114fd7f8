// Splits its index into row and column once, and then waits for memory.
// launch: block=256
__global__ void add_bias(float *out, const float *in, const float *bias, int width) // wants: no-warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i] + bias[i / width] * bias[i % width];
}
