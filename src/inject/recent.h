// A table of fixed size that remembers the latest values put into it, and forgets the oldest.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RECENT_BITS = 16, RECENT_COUNT = 1 << RECENT_BITS };

// What a time record is about: a launch of a kernel, or of a graph.
typedef struct LaunchOwner {
    struct TalliedKernel *kernel;
    const void *graph;
    uint64_t index; // of a kernel's launch; for a graph's, how many nodes had been noted by then
    uint32_t slot;  // among the kernel's launch configurations
    bool is_first;  // of a graph's launches
} LaunchOwner;

// Entries are numbered from 1 as they come, and each links to the one before it in its bucket.
typedef struct Recent {
    uint64_t count, latest[RECENT_COUNT];
    struct RecentEntry {
        uint64_t key, earlier;
        LaunchOwner owner;
    } entries[RECENT_COUNT];
} Recent;

static inline uint64_t recent_bucket(uint64_t key)
{
    return key * 0x9e3779b97f4a7c15 >> (64 - RECENT_BITS);
}

static inline void recent_put(Recent *recent, uint64_t key, LaunchOwner owner)
{
    uint64_t *latest = &recent->latest[recent_bucket(key)];
    recent->entries[++recent->count % RECENT_COUNT] = (struct RecentEntry){key, *latest, owner};
    *latest = recent->count;
}

// The key's value when the table's count was `then`. Zeroed if it is unknown.
static inline LaunchOwner recent_get(const Recent *recent, uint64_t key, uint64_t then)
{
    for (uint64_t at = recent->latest[recent_bucket(key)]; at && recent->count - at < RECENT_COUNT;) {
        const struct RecentEntry *entry = &recent->entries[at % RECENT_COUNT];
        if (entry->key == key && at <= then)
            return entry->owner;
        at = entry->earlier;
    }
    return (LaunchOwner){0};
}
