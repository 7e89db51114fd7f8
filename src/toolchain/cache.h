// A folder of entries by key, private to the user and bounded in size. Any number of processes may share it. Nothing
// here is ever an error: what cannot be read is absent, and what cannot be written is not kept.
#pragma once

#include <stdbool.h>

#include "base/bytes.h"
#include "base/list.h"

enum { DEFAULT_CACHE_BYTES = 512 << 20 };

typedef struct CacheOptions {
    const char *folder; // NULL for no cache
    uint64_t most_bytes;
} CacheOptions;

typedef struct Digest {
    uint64_t low, high;
} Digest;

void digest_add(Digest *digest, const void *data, size_t size);
void digest_add_string(Digest *digest, const char *string);

typedef struct Cache {
    Arena *arena;
    const char *folder;
    uint64_t most_bytes;
} Cache;

const char *cache_default_folder(Arena *arena); // NULL for a user without a home

// Makes the folder if need be. False if there is none, or if others could read or write it.
bool cache_open(Arena *arena, CacheOptions options, Cache *cache);

// An entry is a fixed number of parts.
bool cache_get(const Cache *cache, Digest key, Bytes *parts, size_t count);
void cache_put(const Cache *cache, Digest key, const Bytes *parts, size_t count);
