// Debug options that reach only the host compiler.
// flags: -g -O0 -DDEBUG

// Adds a scaled vector to another; the device code is optimised as usual.
// launch: block=256
__global__ void axpy(double *y, const double *x, double a, size_t count) // wants: silence
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}
