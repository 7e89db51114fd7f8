// A hash map from bytes to a pointer, in an arena: `Map map = {.arena = arena};`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

typedef struct MapEntry {
    const void *key; // the map's own copy: equal keys have equal pointers
    void *value;
    uint32_t size, hash;
} MapEntry;

typedef struct Map {
    Arena *arena;
    MapEntry *entries;
    uint32_t count, capacity;
} Map;

// Finds the entry, or adds it with a NULL value. The pointer holds until the next addition.
MapEntry *map_entry(Map *map, const void *key, size_t size);
void *map_get(const Map *map, const void *key, size_t size); // NULL if absent

// The key's own record, which starts as zeros: `++*MAP_SLOT(&counts, key, size, uint32_t)`.
#define MAP_SLOT(map, key, size, Type) ((Type *)map_slot(map, key, size, sizeof(Type)))
void *map_slot(Map *map, const void *key, size_t size, size_t record_size);

// For a map that is used as a set: true if the key is new. From then on map_get gives something other than NULL.
bool map_add(Map *map, const void *key, size_t size);

uint64_t hash_bytes(const void *data, size_t size, uint64_t seed);
