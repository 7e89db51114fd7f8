// The search as people first write it: each hit is recorded where it is found.
#include "search.h"

__global__ void find_tokens(Query query, HitBuffer buffer)
{
    size_t key = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (key >= query.count)
        return;
    uint64_t words[SEARCH_WORDS];
    words_derive(query.keys[key], words);
#pragma unroll
    for (unsigned word = 0; word < SEARCH_WORDS; word++)
        for (unsigned token = 0; token < SEARCH_TOKENS; token++)
            if (words[word] == query.tokens[token]) {
                unsigned long long slot = atomicAdd(buffer.found, 1);
                if (slot < buffer.capacity)
                    buffer.hits[slot] = Hit{key, word, token};
            }
}

cudaError_t search_first(Query query, HitBuffer buffer, cudaStream_t stream)
{
    return search_launch(find_tokens, query, buffer, stream);
}
