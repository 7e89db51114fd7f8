// The tuned search: a cheap filter without branches, and one copy of the code that records hits.
#include "search.h"

static_assert(SEARCH_WORDS * SEARCH_TOKENS <= 64, "every pair of a word and a token needs a bit of the mask");

// Comparing the low halves takes one instruction a pair, not two. It misses nothing, and about one key in 2^26 passes
// by chance.
static __device__ __forceinline__ bool words_may_match(const uint64_t *words, const uint64_t *tokens)
{
    bool maybe = false;
#pragma unroll
    for (int pair = 0; pair < SEARCH_WORDS * SEARCH_TOKENS; pair++)
        maybe |= (uint32_t)words[pair / SEARCH_TOKENS] == (uint32_t)tokens[pair % SEARCH_TOKENS];
    return maybe;
}

// A mask lets the recording loop stay rolled without indexing the words, which would put them in local memory.
static __device__ __forceinline__ uint64_t words_match(const uint64_t *words, const uint64_t *tokens)
{
    uint64_t matches = 0;
#pragma unroll
    for (int pair = 0; pair < SEARCH_WORDS * SEARCH_TOKENS; pair++)
        matches |= (uint64_t)(words[pair / SEARCH_TOKENS] == tokens[pair % SEARCH_TOKENS]) << pair;
    return matches;
}

static __device__ __forceinline__ void hits_record(HitBuffer buffer, size_t key, uint64_t matches)
{
    for (; matches; matches &= matches - 1) {
        unsigned pair = __ffsll(matches) - 1;
        unsigned long long slot = atomicAdd(buffer.found, 1);
        if (slot < buffer.capacity)
            buffer.hits[slot] = Hit{key, pair / SEARCH_TOKENS, pair % SEARCH_TOKENS};
    }
}

__global__ void find_tokens_tuned(Query query, HitBuffer buffer)
{
    size_t key = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (key >= query.count)
        return;
    uint64_t words[SEARCH_WORDS];
    words_derive(query.keys[key], words);
    if (words_may_match(words, query.tokens))
        hits_record(buffer, key, words_match(words, query.tokens));
}

cudaError_t search_tuned(Query query, HitBuffer buffer, cudaStream_t stream)
{
    return search_launch(find_tokens_tuned, query, buffer, stream);
}
