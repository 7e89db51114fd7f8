#include "base/arena.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/pages.h"

typedef struct ArenaChunk {
    struct ArenaChunk *next;
    _Alignas(16) char bytes[];
} ArenaChunk;

enum { ALIGNMENT = 8, FIRST_CHUNK_BYTES = 1024, CHUNK_BYTES = 60 * 1024 };

// Under ASan every allocation is a chunk of its own, so that overruns are caught.
#if defined(__SANITIZE_ADDRESS__) || defined(CUWHY_SANITIZE)
enum { LARGEST_SHARED = 0 };
#else
enum { LARGEST_SHARED = CHUNK_BYTES / 4 };
#endif

void arena_out_of_memory(void)
{
    fputs("cuwhy: out of memory\n", stderr);
    exit(2);
}

// Memory above all that this thread has had is probably fresh, and getting its pages in one call spares their faults.
// A very large chunk is left to calloc, since much of it may never be used.
static void *zeroed(size_t bytes)
{
    enum { LEAST_PREPARED = 16 << 10, MOST_PREPARED = 1 << 20 };
    static _Thread_local uintptr_t highest;
    if (bytes < LEAST_PREPARED || bytes > MOST_PREPARED)
        return calloc(1, bytes);
    uint8_t *memory = malloc(bytes);
    if (!memory)
        return NULL;
    if ((uintptr_t)memory + bytes > highest) {
        pages_prepare((Bytes){memory, bytes});
        highest = (uintptr_t)memory + bytes;
    }
    return memset(memory, 0, bytes);
}

static char *add_chunk(Arena *arena, size_t bytes)
{
    ArenaChunk *chunk = bytes < SIZE_MAX / 2 ? zeroed(sizeof(ArenaChunk) + bytes) : NULL;
    if (!chunk)
        arena_out_of_memory();
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        bytes = SIZE_MAX;
    if (bytes >= LARGEST_SHARED + (size_t)1 || !LARGEST_SHARED)
        return add_chunk(arena, bytes);
    bytes = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->next || bytes > (size_t)(arena->end - arena->next)) {
        // Many arenas hold only a few bytes, and a chunk has to be zeroed.
        size_t room = arena->room = MIN(MAX(4 * MAX(arena->room, bytes), FIRST_CHUNK_BYTES), CHUNK_BYTES);
        arena->next = add_chunk(arena, room);
        arena->end = arena->next + room;
    }
    char *memory = arena->next;
    arena->next += bytes;
    return memory;
}

void arena_free(Arena *arena)
{
    ArenaChunk *chunk = arena->chunks;
    *arena = (Arena){0};
    while (chunk) {
        ArenaChunk *next = chunk->next;
        free(chunk);
        chunk = next;
    }
}

void arena_keep_pages(void)
{
    enum { LARGEST_FROM_HEAP = 32 << 20, MOST_KEPT = 256 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_FROM_HEAP);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT);
}

void *arena_copy(Arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size + 1, 1);
    if (size)
        memcpy(copy, data, size);
    return copy;
}

char *arena_string(Arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string));
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, arguments);
    size_t size = length > 0 ? (size_t)length + 1 : 1;
    char *string = arena_alloc(arena, size, 1);
    vsnprintf(string, size, format, again);
    va_end(again);
    va_end(arguments);
    return string;
}
