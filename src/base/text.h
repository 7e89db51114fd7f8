// A string that grows in an arena: `Text text = {.arena = arena};`.
#pragma once

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/bytes.h"

typedef struct Text {
    Arena *arena;
    char *data; // zero-terminated; NULL until something is added
    size_t size, capacity;
} Text;

void text_add_bytes(Text *text, const void *bytes, size_t size);
int text_sink(const char *bytes, size_t size, void *text); // the same, as a callback for jansson's writer
void text_add(Text *text, const char *string);
void text_format(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vformat(Text *text, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
const char *text_string(const Text *text); // never NULL
Bytes text_bytes(const Text *text);        // likewise

bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);

// Whether it may be part of an identifier.
static inline bool is_word_byte(char byte)
{
    return (unsigned char)byte >= 0x80 || isalnum((unsigned char)byte) || byte == '_' || byte == '$';
}

// "s", unless the count is one.
const char *plural(size_t count);

const char *duration_words(Arena *arena, double ns);   // to three digits, such as "63.2 us" or "1.04 s"
const char *bytes_words(Arena *arena, uint64_t bytes); // such as "1.5 MiB"

// What comes before an item of a list in prose: "", ", " or " and ".
const char *list_separator(size_t index, size_t count);
