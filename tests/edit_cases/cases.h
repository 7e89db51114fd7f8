// What the programs of this folder make their inputs and print their results with. See ../edit_cases.py.
#pragma once

#include <initializer_list>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Device memory that ends after `count` elements, and starts `skew` elements past an aligned address. Its values are
// whole numbers below `range`, times `scale`, and depend only on the arguments.
template <class T> T *filled(size_t count, unsigned range = 100, double scale = 1, size_t skew = 0)
{
    T *host = (T *)malloc((count + skew) * sizeof(T)), *device;
    uint32_t seed = count * 31 + range;
    for (size_t i = 0; i < count + skew; i++)
        host[i] = (T)(((seed = seed * 1664525u + 1013904223u) >> 8) % range * scale);
    cudaMalloc(&device, (count + skew) * sizeof(T));
    cudaMemcpy(device, host, (count + skew) * sizeof(T), cudaMemcpyHostToDevice);
    free(host);
    return device + skew;
}

template <class T> T *zeroed(size_t count, size_t skew = 0)
{
    return filled<T>(count, 1, 1, skew);
}

// Prints a result of that kernel.
template <class T> void show(const char *kernel, const T *device, size_t count)
{
    T *host = (T *)malloc(count * sizeof(T));
    cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost);
    if (cudaError_t error = cudaGetLastError()) {
        fprintf(stderr, "%s: %s\n", kernel, cudaGetErrorString(error));
        exit(1);
    }
    printf("%s", kernel);
    for (size_t i = 0; i < count; i++)
        if ((T)0.5 > 0)
            printf(" %.17g", (double)host[i]);
        else
            printf(" %lld", (long long)host[i]);
    printf("\n");
    free(host);
}
