// C = A * transpose(B) in halves, with cp.async and ldmatrix. Prints its least time in milliseconds, and a checksum.
// Its tiles are plain, or TUNED, or laid out as PADDING or BITS, ONTO and SHIFT say, in bytes.
#include <cstdio>
#include <cstdlib>
#include <vector>

#ifndef PADDING
#define PADDING 0
#endif
#ifndef BITS
#define BITS 0
#define ONTO 0
#define SHIFT 0
#endif

constexpr int TILE = 128, PIECES = 8, PITCH = PIECES * 16 + PADDING, STAGE = 2 * TILE * PITCH, THREADS = 128;

// B's rows follow A's.
__device__ __forceinline__ unsigned offset_of(unsigned row, unsigned piece)
{
#ifdef TUNED
    return row * PITCH + (piece ^ row % 8) * 16;
#else
    unsigned offset = row * PITCH + piece * 16;
    return offset ^ (offset >> SHIFT & ((1 << BITS) - 1) << ONTO);
#endif
}

__device__ __forceinline__ void copy_tiles(unsigned stage, const uint4 *a, const uint4 *b, int row_pieces)
{
#pragma unroll
    for (int step = 0; step < 2 * TILE; step += THREADS / PIECES) {
        unsigned row = threadIdx.x / PIECES, piece = threadIdx.x % PIECES;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(stage + offset_of(step + row, piece)),
                     "l"((step < TILE ? a : b) + (step % TILE + row) * row_pieces + piece));
    }
}

__device__ __forceinline__ uint4 load_matrices(unsigned at)
{
    uint4 it;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(it.x), "=r"(it.y), "=r"(it.z), "=r"(it.w)
                 : "r"(at)
                 : "memory");
    return it;
}

__device__ __forceinline__ void multiply(unsigned &top, unsigned &bottom, uint4 a, unsigned b0, unsigned b1)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
        : "+r"(top), "+r"(bottom)
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

// Each warp takes 64 x 64 of the block's tile, and writes it in the order of its fragments.
extern "C" __global__ void __launch_bounds__(THREADS) product(const uint4 *a, const uint4 *b, uint4 *c, int row_pieces)
{
    extern __shared__ __align__(128) char stages[];
    unsigned start = __cvta_generic_to_shared(stages), lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    a += blockIdx.y * TILE * row_pieces;
    b += blockIdx.x * TILE * row_pieces;
    uint4 sums[4][4] = {};
    copy_tiles(start, a, b, row_pieces);
#pragma unroll 1
    for (int k = 0, steps = row_pieces / PIECES; k < steps; k++) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncthreads();
        if (k + 1 < steps)
            copy_tiles(start + (k + 1) % 2 * STAGE, a + (k + 1) * PIECES, b + (k + 1) * PIECES, row_pieces);
#pragma unroll
        for (int piece = 0; piece < PIECES; piece += 2) {
            uint4 left[4], right[4];
            for (int i = 0; i < 4; i++) {
                unsigned stage = start + k % 2 * STAGE, row = i * 16 + lane % 16;
                left[i] = load_matrices(stage + offset_of(warp / 2 * 64 + row, piece + lane / 16));
                right[i] = load_matrices(stage + offset_of(TILE + warp % 2 * 64 + row, piece + lane / 16));
            }
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) {
                    multiply(sums[i][j].x, sums[i][j].y, left[i], right[j].x, right[j].z);
                    multiply(sums[i][j].z, sums[i][j].w, left[i], right[j].y, right[j].w);
                }
        }
    }
    for (int i = 0; i < 16; i++)
        c[((blockIdx.y * gridDim.x + blockIdx.x) * 16 + i) * THREADS + threadIdx.x] = sums[i / 4][i % 4];
}

static int time_product(int size)
{
    std::vector<unsigned short> halves(size_t(size) * size);
    unsigned hash = 1;
    for (unsigned short &half : halves) // 0, 1 or -1
        half = (hash = hash * 1664525 + 1013904223) >> 16 & 0x8000 | (hash >> 20 & 1) * 0x3c00;
    uint4 *in, *out;
    size_t bytes = halves.size() * 2;
    cudaEvent_t begun, ended;
    if (cudaMalloc(&in, bytes) || cudaMalloc(&out, bytes) || cudaEventCreate(&begun) || cudaEventCreate(&ended) ||
        cudaMemcpy(in, halves.data(), bytes, cudaMemcpyDefault) ||
        cudaFuncSetAttribute(product, cudaFuncAttributeMaxDynamicSharedMemorySize, 2 * STAGE))
        return 1;
    float least = 1e9F, time = 0;
    for (int run = 0; run < 30; run++, least = fminf(least, time)) {
        cudaEventRecord(begun);
        product<<<dim3(size / TILE, size / TILE), THREADS, 2 * STAGE>>>(in, in, out, size / 8);
        if (cudaGetLastError() || cudaEventRecord(ended) || cudaEventSynchronize(ended) ||
            cudaEventElapsedTime(&time, begun, ended))
            return 1;
    }
    if (cudaMemcpy(halves.data(), out, bytes, cudaMemcpyDefault))
        return 1;
    for (unsigned short half : halves)
        hash = hash * 31 + half;
    printf("%f %u\n", least, hash);
    return 0;
}

int main(int count, char **words)
{
    return count == 2 ? time_product(atoi(words[1])) : 2;
}
