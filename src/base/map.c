#include "base/map.h"

#include <string.h>

#define XXH_INLINE_ALL // most keys are so short that the call would cost more than the hash
#include <xxhash.h>

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(data, size, seed);
}

static MapEntry *probe(const Map *map, const void *key, size_t size, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        MapEntry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->size == size && !memcmp(entry->key, key, size)))
            return entry;
    }
}

static void grow(Map *map)
{
    Map old = *map;
    map->capacity = old.capacity ? 4 * old.capacity : 16;
    map->entries = NEW_ARRAY(map->arena, MapEntry, map->capacity);
    for (uint32_t i = 0; i < old.capacity; i++) {
        MapEntry *entry = &old.entries[i];
        if (entry->key)
            *probe(map, entry->key, entry->size, entry->hash) = *entry;
    }
}

MapEntry *map_entry(Map *map, const void *key, size_t size)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    uint32_t hash = (uint32_t)hash_bytes(key, size, 0);
    MapEntry *entry = probe(map, key, size, hash);
    if (!entry->key) {
        *entry = (MapEntry){.key = arena_copy(map->arena, key, size), .size = (uint32_t)size, .hash = hash};
        map->count++;
    }
    return entry;
}

void *map_get(const Map *map, const void *key, size_t size)
{
    return map->capacity ? probe(map, key, size, (uint32_t)hash_bytes(key, size, 0))->value : NULL;
}

void *map_slot(Map *map, const void *key, size_t size, size_t record_size)
{
    MapEntry *entry = map_entry(map, key, size);
    if (!entry->value)
        entry->value = arena_alloc(map->arena, 1, record_size);
    return entry->value;
}

bool map_add(Map *map, const void *key, size_t size)
{
    MapEntry *entry = map_entry(map, key, size);
    if (entry->value)
        return false;
    entry->value = (void *)entry->key;
    return true;
}
