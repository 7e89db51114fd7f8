// Slow kernels for `cuwhy fix`. The first argument chooses a launch.
#include <cstdio>
#include <string>
#include <vector>

#include "include/rows.cuh"
#include <pixel.h>

__global__ void paint(Pixel *image)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    image[i] = Pixel{(unsigned char)i, (unsigned char)(i >> 8), (unsigned char)(i >> 16), 255};
}

__global__ void clear(Pixel *image, unsigned char grey)
{
    image[blockIdx.x * blockDim.x + threadIdx.x] = Pixel{grey, grey, grey, 0};
}

__global__ void stir(unsigned *result, const unsigned *salt, int steps)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, h = i;
    for (int step = 0; step < steps; step++) {
        h = (h ^ h >> 13) * 2654435761u + salt[i + 1];
        result[i] = h;
    }
}

__global__ void cool(float *heat, int steps)
{
    float value = heat[blockIdx.x * blockDim.x + threadIdx.x];
    for (int step = 0; step < steps; step++)
        value = 0.97 * value + 0.03;
    heat[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

int main(int, char **arguments)
{
    constexpr int BLOCKS = 2048, THREADS = 256, COUNT = BLOCKS * 1024;
    std::vector<float> start(2 * COUNT);
    for (size_t i = 0; i < start.size(); i++)
        start[i] = 1 + i % 1009 / 997.0f;
    float *data;
    char *pinned;
    cudaMalloc(&data, start.size() * sizeof(float));
    cudaMemcpy(data, start.data(), start.size() * sizeof(float), cudaMemcpyHostToDevice);
    cudaMallocHost(&pinned, (BLOCKS * THREADS + 1) * sizeof(Pixel));

    std::string launch = arguments[1];
    if (launch == "paint" || launch == "paint-misaligned")
        paint<<<BLOCKS, THREADS>>>((Pixel *)(pinned + (launch != "paint")));
    if (launch == "clear")
        clear<<<BLOCKS, THREADS>>>((Pixel *)pinned, 7);
    if (launch == "stir-overlapping") // each thread's salt is its own result
        stir<<<BLOCKS, THREADS>>>((unsigned *)data + 1, (unsigned *)data, 128);
    if (launch == "cool")
        cool<<<BLOCKS, THREADS>>>(data, 100);
    if (launch == "rows")
        row_products<<<BLOCKS, dim3(ROWS, ROWS)>>>(data, data + COUNT, PITCH);
    cudaError_t status = cudaDeviceSynchronize();
    puts(cudaGetErrorName(status));
    return status != cudaSuccess;
}
