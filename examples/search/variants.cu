// The remedies that people try on the search, and its limit: a kernel that keeps only one hit.
#include "search.h"

#include <stdio.h>

enum { PAIRS = SEARCH_WORDS * SEARCH_TOKENS };

// Gives this thread its key's number and words, or false past the last key.
static __device__ __forceinline__ bool thread_start(Query query, size_t *key, uint64_t *words)
{
    *key = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (*key >= query.count)
        return false;
    words_derive(query.keys[*key], words);
    return true;
}

static __device__ __forceinline__ void hit_record(HitBuffer buffer, Hit hit)
{
    unsigned long long slot = atomicAdd(buffer.found, 1);
    if (slot < buffer.capacity)
        buffer.hits[slot] = hit;
}

// The first kernel, with its loop unrolled UNROLL times.
template <int UNROLL> static __device__ __forceinline__ void record_in_loop(Query query, HitBuffer buffer)
{
    size_t key;
    uint64_t words[SEARCH_WORDS];
    if (!thread_start(query, &key, words))
        return;
#pragma unroll UNROLL
    for (unsigned word = 0; word < SEARCH_WORDS; word++)
        for (unsigned token = 0; token < SEARCH_TOKENS; token++)
            if (words[word] == query.tokens[token])
                hit_record(buffer, Hit{key, word, token});
}

__global__ void find_tokens_rolled(Query query, HitBuffer buffer)
{
    record_in_loop<1>(query, buffer);
}

__global__ void __maxnreg__(48) find_tokens_capped(Query query, HitBuffer buffer)
{
    record_in_loop<SEARCH_WORDS>(query, buffer);
}

__global__ void find_tokens_printf(Query query, HitBuffer)
{
    size_t key;
    uint64_t words[SEARCH_WORDS];
    if (!thread_start(query, &key, words))
        return;
#pragma unroll
    for (unsigned pair = 0; pair < PAIRS; pair++)
        if (words[pair / SEARCH_TOKENS] == query.tokens[pair % SEARCH_TOKENS])
            printf("hit: key %llu, pair %u\n", (unsigned long long)key, pair);
}

// The tuned kernel without its filter.
__global__ void find_tokens_one_cold_path(Query query, HitBuffer buffer)
{
    size_t key;
    uint64_t words[SEARCH_WORDS], matches = 0;
    if (!thread_start(query, &key, words))
        return;
#pragma unroll
    for (unsigned pair = 0; pair < PAIRS; pair++)
        if (words[pair / SEARCH_TOKENS] == query.tokens[pair % SEARCH_TOKENS])
            matches |= 1ULL << pair;
    for (; matches; matches &= matches - 1) {
        unsigned pair = __ffsll(matches) - 1;
        hit_record(buffer, Hit{key, pair / SEARCH_TOKENS, pair % SEARCH_TOKENS});
    }
}

// The store depends on all 64 comparisons, so the compiler can delete none of the work.
__global__ void find_tokens_keep_one(Query query, HitBuffer buffer)
{
    size_t key;
    uint64_t words[SEARCH_WORDS];
    if (!thread_start(query, &key, words))
        return;
    bool found = false;
#pragma unroll
    for (unsigned pair = 0; pair < PAIRS; pair++)
        found |= words[pair / SEARCH_TOKENS] == query.tokens[pair % SEARCH_TOKENS];
    if (found) {
        *buffer.found = 1;
        if (buffer.capacity)
            buffer.hits[0].key = key;
    }
}

cudaError_t search_rolled(Query query, HitBuffer buffer, cudaStream_t stream)
{
    return search_launch(find_tokens_rolled, query, buffer, stream);
}

cudaError_t search_capped(Query query, HitBuffer buffer, cudaStream_t stream)
{
    return search_launch(find_tokens_capped, query, buffer, stream);
}

cudaError_t search_printf(Query query, HitBuffer buffer, cudaStream_t stream)
{
    return search_launch(find_tokens_printf, query, buffer, stream);
}

cudaError_t search_one_cold_path(Query query, HitBuffer buffer, cudaStream_t stream)
{
    return search_launch(find_tokens_one_cold_path, query, buffer, stream);
}

cudaError_t search_keep_one(Query query, HitBuffer buffer, cudaStream_t stream)
{
    return search_launch(find_tokens_keep_one, query, buffer, stream);
}
