#include "base/list.h"

bool strings_have(StringList strings, const char *string)
{
    EACH (const char *, own, strings)
        if (!strcmp(*own, string))
            return true;
    return false;
}

void strings_add_once(Arena *arena, StringList *strings, const char *string)
{
    if (string && !strings_have(*strings, string))
        PUSH(arena, *strings, string);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(StringList strings)
{
    SORT(strings, compare_strings);
}

bool indices_have(IndexList indices, uint32_t index)
{
    EACH (const uint32_t, own, indices)
        if (*own == index)
            return true;
    return false;
}

static int compare_indices(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

IndexList indices_sort_unique(IndexList indices)
{
    SORT(indices, compare_indices);
    uint32_t count = 0;
    EACH (const uint32_t, index, indices)
        if (!count || indices.items[count - 1] != *index)
            indices.items[count++] = *index;
    indices.count = count;
    return indices;
}
