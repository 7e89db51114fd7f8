// A view of bytes that someone else owns.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct Bytes {
    const uint8_t *data;
    size_t size;
} Bytes;

// Without its zero byte.
static inline Bytes string_bytes(const char *string)
{
    return (Bytes){(const uint8_t *)string, strlen(string)};
}

static inline bool bytes_equal(Bytes a, Bytes b)
{
    return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline bool bytes_start_with(Bytes bytes, const void *prefix, size_t size)
{
    return bytes.size >= size && !memcmp(bytes.data, prefix, size);
}

// The size of the byte order mark that a text opens with; 0 if it has none.
static inline size_t bom_size(Bytes text)
{
    return bytes_start_with(text, "\xef\xbb\xbf", 3) ? 3 : 0;
}
