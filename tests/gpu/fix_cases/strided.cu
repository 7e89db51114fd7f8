// A kernel that is right for any grid, and is given far too small a one, at two sizes.
#include <cstdio>
#include <vector>

__global__ void mix(unsigned *out, const unsigned *in, int count)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        out[i] = (in[i] ^ in[i] >> 13) * 2654435761u;
}

int main()
{
    const int most = 1 << 22;
    std::vector<unsigned> values(most);
    for (int i = 0; i < most; i++)
        values[i] = 7 * i;
    unsigned *in, *out;
    cudaMalloc(&in, most * sizeof(unsigned));
    cudaMalloc(&out, most * sizeof(unsigned));
    cudaMemcpy(in, values.data(), most * sizeof(unsigned), cudaMemcpyHostToDevice);
    cudaMemset(out, 0, most * sizeof(unsigned));
    for (int count : {1001, most - 3})
        mix<<<4, 256>>>(out, in, count);
    cudaError_t status = cudaMemcpy(values.data(), out, most * sizeof(unsigned), cudaMemcpyDeviceToHost);
    unsigned sum = 0;
    for (unsigned value : values)
        sum = 31 * sum + value;
    printf("%u\n", sum);
    return status != cudaSuccess;
}
