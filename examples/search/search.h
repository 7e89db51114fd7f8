// Derives 32 words from each key, and records every word that equals one of two tokens.
#pragma once

#include <cuda_runtime.h>
#include <limits.h>
#include <stdint.h>

enum { SEARCH_WORDS = 32, SEARCH_TOKENS = 2, SEARCH_ROUNDS = 3, SEARCH_BLOCK = 128 };

typedef struct Query {
    const uint64_t *keys; // in device memory
    size_t count;
    uint64_t tokens[SEARCH_TOKENS];
} Query;

// Word number `word` of keys[key] equals tokens[token].
typedef struct __align__(16) Hit
{
    uint64_t key;
    uint32_t word, token;
}
Hit;

// *found counts every match, and the first `capacity` to arrive are stored, in any order. So *found > capacity reports
// an overflow, and is the capacity that a second try needs. Both pointers are to device memory.
typedef struct HitBuffer {
    Hit *hits;
    size_t capacity;
    unsigned long long *found;
} HitBuffer;

typedef cudaError_t Search(Query query, HitBuffer buffer, cudaStream_t stream);

Search search_first, search_tuned;
Search search_rolled, search_capped, search_one_cold_path;
Search search_printf;   // prints the hits, and stores none
Search search_keep_one; // stores only the `key` of one hit, in hits[0], and sets *found to 1

// A stand-in for a hash function: put your own here. Constant indices keep the words in registers.
static __device__ __forceinline__ void words_derive(uint64_t key, uint64_t words[SEARCH_WORDS])
{
#pragma unroll
    for (int i = 0; i < SEARCH_WORDS; i++)
        words[i] = (key + i) * 0xd1342543de82ef95 * (2 * i + 1);
#pragma unroll
    for (int step = 0; step < SEARCH_ROUNDS * SEARCH_WORDS; step++) {
        int i = step % SEARCH_WORDS, turn = 1 + step % 31;
        uint64_t sum = words[i] + words[(i + 13) % SEARCH_WORDS];
        words[i] = (sum << turn | sum >> (64 - turn)) ^ words[(i + 27) % SEARCH_WORDS];
    }
}

// Checks the arguments, empties the buffer, and launches a thread for each key.
static inline cudaError_t search_launch(void (*kernel)(Query, HitBuffer), Query query, HitBuffer buffer,
                                        cudaStream_t stream)
{
    if ((query.count && !query.keys) || query.count > (size_t)INT_MAX * SEARCH_BLOCK || !buffer.found ||
        (buffer.capacity && !buffer.hits))
        return cudaErrorInvalidValue;
    cudaError_t status = cudaMemsetAsync(buffer.found, 0, sizeof *buffer.found, stream);
    if (status != cudaSuccess || !query.count)
        return status;
    kernel<<<(query.count + SEARCH_BLOCK - 1) / SEARCH_BLOCK, SEARCH_BLOCK, 0, stream>>>(query, buffer);
    return cudaGetLastError();
}
