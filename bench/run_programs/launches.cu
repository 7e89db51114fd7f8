// usage: launches COUNT
// Launches a kernel that does nothing, and prints the microseconds for each launch and the peak resident kilobytes.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sys/resource.h>

__global__ void idle(float *a, float *b, float *c, long step)
{
    if (step < 0)
        *a = *b + *c;
}

int main(int, char **words)
{
    long count = atol(words[1]);
    float *a, *b, *c;
    cudaMalloc(&a, 1 << 20);
    cudaMalloc(&b, 1 << 20);
    cudaMalloc(&c, 1 << 20);
    idle<<<1, 32>>>(a, b, c, 0);
    cudaDeviceSynchronize();
    auto start = std::chrono::steady_clock::now();
    for (long step = 1; step < count; step++)
        idle<<<1, 32>>>(a, b, c, step);
    if (cudaDeviceSynchronize())
        return 1;
    std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %ld\n", took.count() / (count - 1), usage.ru_maxrss);
}
