// Keccak-f[1600] and SHA3-256 (FIPS 202) on batches. Every pointer is to device memory.
#pragma once

#include <cuda_runtime.h>
#include <stddef.h>
#include <stdint.h>

enum { KECCAK_LANES = 25, KECCAK_ROUNDS = 24, SHA3_256_RATE = 136 };

// The tables are bare lists, so that each kernel chooses where to keep them.
#define KECCAK_ROUND_CONSTANTS                                                                                         \
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000, 0x000000000000808b,                \
        0x0000000080000001, 0x8000000080008081, 0x8000000000008009, 0x000000000000008a, 0x0000000000000088,            \
        0x0000000080008009, 0x000000008000000a, 0x000000008000808b, 0x800000000000008b, 0x8000000000008089,            \
        0x8000000000008003, 0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,            \
        0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008

// How far rho rotates lane x + 5y, and where pi then puts it.
#define KECCAK_RHO 0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14
#define KECCAK_PI 0, 10, 20, 5, 15, 16, 1, 11, 21, 6, 7, 17, 2, 12, 22, 23, 8, 18, 3, 13, 14, 24, 9, 19, 4

// Permutes `count` states in place. Lane i of state s is states[i * count + s].
cudaError_t keccak_first(uint64_t *states, size_t count, cudaStream_t stream);
cudaError_t keccak_tuned(uint64_t *states, size_t count, cudaStream_t stream);

struct alignas(16) Sha3Digest {
    uint8_t bytes[32];
};

// Hashes `count` messages of any length and alignment. Message m runs from bytes[offsets[m]] up to
// bytes[offsets[m + 1]], so there are count + 1 offsets, which must not decrease. No byte outside a message is read.
cudaError_t sha3_256_tuned(Sha3Digest *digests, const uint8_t *bytes, const size_t *offsets, size_t count,
                           cudaStream_t stream);

// Variants, to time.
cudaError_t keccak_rolled(uint64_t *states, size_t count, cudaStream_t stream);
cudaError_t keccak_registers(uint64_t *states, size_t count, cudaStream_t stream);

// The limit: each thread runs PIPE_INSTRUCTIONS logic and shift instructions, and next to nothing else.
enum { PIPE_BLOCK = 256, PIPE_INSTRUCTIONS = 192 * 256 };

typedef struct PipeReport {
    uint64_t cycles, nanoseconds; // of one thread's run
    uint32_t sink;
} PipeReport;

cudaError_t integer_pipe_run(PipeReport *report, int blocks, cudaStream_t stream);
