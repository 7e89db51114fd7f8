#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include "base/list.h"

static char *reserve(Text *text, size_t more)
{
    if (text->size + more >= text->capacity) {
        text->capacity = 2 * text->size + more + 1;
        char *grown = arena_alloc(text->arena, text->capacity, 1);
        if (text->size)
            memcpy(grown, text->data, text->size);
        text->data = grown;
    }
    return text->data + text->size;
}

void text_add_bytes(Text *text, const void *bytes, size_t size)
{
    char *end = reserve(text, size);
    if (size)
        memcpy(end, bytes, size);
    end[size] = '\0';
    text->size += size;
}

int text_sink(const char *bytes, size_t size, void *text)
{
    text_add_bytes(text, bytes, size);
    return 0;
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_vformat(Text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = length > 0 ? (size_t)length : 0;
    vsnprintf(reserve(text, size), size + 1, format, arguments);
    text->size += size;
}

void text_format(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text)
{
    return text->data ? text->data : "";
}

Bytes text_bytes(const Text *text)
{
    return (Bytes){(const uint8_t *)text_string(text), text->size};
}

bool starts_with(const char *string, const char *prefix)
{
    return !strncmp(string, prefix, strlen(prefix));
}

bool ends_with(const char *string, const char *suffix)
{
    size_t size = strlen(string), suffix_size = strlen(suffix);
    return size >= suffix_size && !strcmp(string + size - suffix_size, suffix);
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

const char *list_separator(size_t index, size_t count)
{
    return !index ? "" : index + 1 < count ? ", " : " and ";
}

const char *duration_words(Arena *arena, double ns)
{
    static const char *const units[] = {"us", "ms", "s"};
    double amount = ns / 1000;
    size_t unit = 0;
    for (; amount >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    return arena_format(arena, "%.*f %s", amount < 9.995 ? 2 : amount < 99.95, amount, units[unit]);
}

const char *bytes_words(Arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    if (bytes < 1024)
        return arena_format(arena, "%u byte%s", (unsigned)bytes, plural(bytes));
    unsigned unit = 0;
    double amount = (double)bytes / 1024;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    return arena_format(arena, "%.1f %s", amount, units[unit]);
}
