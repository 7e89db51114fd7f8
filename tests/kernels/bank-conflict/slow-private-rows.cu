// Gives each thread a row of counters, of which the data picks one.
// launch: block=128
__global__ void count_privately(unsigned *out, const unsigned *in, int n) // wants: warning
{
    __shared__ unsigned counters[128][32];
    unsigned state = in[blockIdx.x * 128 + threadIdx.x];
    for (int k = 0; k < n; k++) {
        state = state * 1664525 + 1013904223;
        counters[threadIdx.x][state >> 30]++; // blame
    }
    out[blockIdx.x * 128 + threadIdx.x] = counters[threadIdx.x][n & 3];
}
