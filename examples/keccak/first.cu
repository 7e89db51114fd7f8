// Keccak-f[1600] as first written: the usual C code, with its tables moved to __constant__ memory.
#include "keccak.h"

static __constant__ uint64_t round_constants[KECCAK_ROUNDS] = {KECCAK_ROUND_CONSTANTS};
static __constant__ int rho[KECCAK_LANES] = {KECCAK_RHO};
static __constant__ int pi[KECCAK_LANES] = {KECCAK_PI};

static __device__ uint64_t rotate(uint64_t lane, int by)
{
    return lane << by | lane >> (-by & 63);
}

__global__ void permute(uint64_t *states, size_t count)
{
    size_t id = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= count)
        return;
    uint64_t a[25], b[25], parity[5];
    for (int i = 0; i < 25; i++)
        a[i] = states[i * count + id];
    for (int round = 0; round < KECCAK_ROUNDS; round++) {
        for (int x = 0; x < 5; x++)
            parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
        for (int i = 0; i < 25; i++)
            a[i] ^= parity[(i + 4) % 5] ^ rotate(parity[(i + 1) % 5], 1);
        for (int i = 0; i < 25; i++)
            b[pi[i]] = rotate(a[i], rho[i]);
        for (int row = 0; row < 25; row += 5)
            for (int x = 0; x < 5; x++)
                a[row + x] = b[row + x] ^ (~b[row + (x + 1) % 5] & b[row + (x + 2) % 5]);
        a[0] ^= round_constants[round];
    }
    for (int i = 0; i < 25; i++)
        states[i * count + id] = a[i];
}

cudaError_t keccak_first(uint64_t *states, size_t count, cudaStream_t stream)
{
    if (!count)
        return cudaSuccess;
    permute<<<(count + 127) / 128, 128, 0, stream>>>(states, count);
    return cudaGetLastError();
}
