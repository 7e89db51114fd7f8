// Adds up planes straight into the output.
// launch: block=256
__global__ void add_planes(float *sum, const float *planes, int size, int n) // wants: warning
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int k = 0; k < n; k++)
        sum[i] += planes[k * size + i]; // blame
}
