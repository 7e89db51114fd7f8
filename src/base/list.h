// Growable arrays in an arena. A zeroed list is empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/number.h"

#define LIST(Type)                                                                                                     \
    struct {                                                                                                           \
        Type *items;                                                                                                   \
        uint32_t count, capacity;                                                                                      \
    }

typedef LIST(const char *) StringList;
typedef LIST(uint32_t) IndexList;

static inline void *list_grow(Arena *arena, void *items, uint32_t count, uint32_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 2;
    void *grown = arena_alloc(arena, *capacity, size);
    return count ? memcpy(grown, items, count * size) : grown;
}

// Pointers into the list do not survive a PUSH, and the item must not read the list's own count.
#define PUSH(arena, list, ...)                                                                                         \
    ((list).items = list_grow(arena, (list).items, (list).count, &(list).capacity, sizeof(*(list).items)),             \
     (list).items[(list).count++] = (__VA_ARGS__))

// Adds all the items of another list.
#define APPEND(arena, list, more)                                                                                      \
    for (uint32_t appended = 0; appended < (more).count; appended++)                                                   \
    PUSH(arena, list, (more).items[appended])

// EACH (Block, block, cfg->blocks) visits each item through a pointer.
#define EACH(Type, item, list)                                                                                         \
    for (Type *item = (list).items; item && item < (list).items + (list).count; item++) // NOLINT(*-macro-parentheses)

#define SORT(list, compare)                                                                                            \
    ((list).count > 1 ? qsort((list).items, (list).count, sizeof(*(list).items), compare) : (void)0)

#define LAST(list) ((list).items[(list).count - 1])
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

bool strings_have(StringList strings, const char *string);
void strings_add_once(Arena *arena, StringList *strings, const char *string); // NULL adds nothing
void strings_sort(StringList strings);
bool indices_have(IndexList indices, uint32_t index);

// Sorts them in place, and gives the part of the list that is left without repeats.
IndexList indices_sort_unique(IndexList indices);
