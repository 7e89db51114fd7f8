// Memory that is dropped in bulk. An arena belongs to one thread at a time; a zeroed Arena is ready to use.
#pragma once

#include <stddef.h>

typedef struct Arena {
    struct ArenaChunk *chunks;
    char *next, *end;
    size_t room; // of the chunk that those point into
} Arena;

// Zeroed memory. Running out of it ends the program with a message.
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void arena_free(Arena *arena); // which may itself lie in the memory that it holds

_Noreturn void arena_out_of_memory(void); // also for when a library runs out

// Makes the whole process keep freed memory for its next arenas: a fresh page costs more than all the work done in it.
void arena_keep_pages(void);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, count, sizeof(Type)))

// The copy is followed by a zero byte, so it serves for strings too.
void *arena_copy(Arena *arena, const void *data, size_t size);
char *arena_string(Arena *arena, const char *string);
char *arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));
