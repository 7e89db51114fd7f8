// Doubles that are meant, that belong to the library, or that the compiler removes.

// Takes a dot product of floats in a double accumulator, on purpose, and rounds it once.
// launch: block=256
__global__ void accurate_dot(float *out, const float *a, const float *b, size_t n) // wants: no-warning
{
    size_t first = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    double sum = 0;
    for (size_t i = first; i < n; i += (size_t)gridDim.x * blockDim.x)
        sum += (double)a[i] * b[i];
    out[first] = (float)sum;
}

// Solves Kepler's equation on double data, with no float in sight.
// launch: block=128
__global__ void kepler(double *anomalies, double eccentricity) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double mean = anomalies[i], e = mean;
    for (int step = 0; step < 8; step++)
        e -= (e - eccentricity * sin(e) - mean) / (1.0 - eccentricity * cos(e));
    anomalies[i] = e;
}

// Adds up float harmonics; the only doubles are in the library's path for huge angles.
// launch: block=256
__global__ void harmonics(float *out, float phase_step, int count) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 1; k <= count; k++)
        sum += cosf(phase_step * k * i);
    out[i] = sum;
}

// Iterates the tent map; its bare literals are exact as floats, so the compiler narrows them.
// launch: block=256
__global__ void tent_map(float *values, int steps) // wants: silence
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = values[i];
    for (int step = 0; step < steps; step++) {
        float folded = fminf(x, 1.0 - x);
        x = 2.0 * folded;
    }
    values[i] = x;
}
