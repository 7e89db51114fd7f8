// What the programs of cases.cu share: data, kernels of a chosen length, and timing.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

enum Form { CAUSE, REMEDY, FINE };

constexpr int BLOCK = 256;
constexpr int N = 1 << 18; // floats that fill an H100 once

// A chaotic map, so that a remedy which changes any value changes the checksum. It keeps |x| below 1.9.
__device__ inline float churn(float x, int rounds) {
#pragma unroll 16
    for (int i = 0; i < rounds; i++) x = fmaf(x, x, -1.9f);
    return x;
}

// For a kernel that churns `count` floats to take about that long on an H100.
constexpr int rounds_for(int us, int count = N) { return (int)(28e6 * us / count); }

__host__ __device__ inline float sample(unsigned i) { return (i * 2654435761u >> 8) / 16777216.f; }

__device__ inline int thread_index() { return blockIdx.x * BLOCK + threadIdx.x; }

__global__ void fill(float *x, int seed) { x[thread_index()] = sample(thread_index() + seed); }

__global__ void stir(float *x, int rounds) { x[thread_index()] = churn(x[thread_index()], rounds); }

// `count` is a power of two.
__global__ void absorb(float *x, const float *input, int count, int rounds) {
    int i = thread_index();
    x[i] = churn(0.5f * (x[i] + input[i & (count - 1)]), rounds);
}

inline void must(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(1);
}

inline float *on_device(int count, int seed = 0) {
    float *x;
    must(cudaMalloc(&x, count * sizeof(float)));
    fill<<<count / BLOCK, BLOCK>>>(x, seed);
    return x;
}

inline float *pinned(int count) {
    float *x;
    must(cudaMallocHost(&x, count * sizeof(float)));
    // Filled by the GPU, since a loop on the host would leave it idle for a good part of the run.
    fill<<<count / BLOCK, BLOCK>>>(x, 1);
    must(cudaDeviceSynchronize());
    return x;
}

// Keeps lazy loading out of the timed work.
template <class... Kernels> void load(Kernels... kernels) {
    cudaFuncAttributes attributes;
    (must(cudaFuncGetAttributes(&attributes, kernels)), ...);
}

inline double now_us() {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Stands for work that needs nothing from the GPU, such as parsing the next input.
inline void host_work(int us) {
    for (double end = now_us() + us; now_us() < end;) {}
}

inline double start_timing() {
    must(cudaDeviceSynchronize());
    return now_us();
}

inline double us_since(double start) { return start_timing() - start; }

// `result` is on the device, and `seen` sums what the host read on the way.
inline void report(double us, const float *result, double seen = 0) {
    std::vector<float> values(1 << 15);
    must(cudaMemcpy(values.data(), result, values.size() * sizeof(float), cudaMemcpyDeviceToHost));
    must(cudaGetLastError());
    for (float value : values) seen += value;
    printf("time_us=%.1f check=%.12g\n", us, seen);
}
