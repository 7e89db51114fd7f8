#include "base/safe.h"

#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

typedef struct Character {
    uint32_t code; // the byte itself if it is not valid
    unsigned size;
    bool is_valid;
} Character;

static bool is_continuation(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

static Character decode(const char *bytes, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)bytes[0];
    Character single = {lead, 1, lead < 0x80};
    unsigned size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead > 0xf4 || size > available)
        return single;
    uint32_t code = lead & (0x7fU >> size);
    for (unsigned i = 1; i < size; i++) {
        if (!is_continuation(bytes[i]))
            return single;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[size] || code > 0x10ffff || is_surrogate ? single : (Character){code, size, true};
}

// Whether the character moves the cursor, starts a terminal command, or reorders the text around it.
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static locale_t utf8_locale;

static void open_utf8_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

// Independent of the user's locale, so that a report is the same everywhere.
static unsigned columns_of(uint32_t code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (code < 0x80)
        return 1;
    pthread_once(&once, open_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)code);
    uselocale(previous);
    return width < 0 ? 1 : (unsigned)width;
}

unsigned safe_add(Text *text, const char *bytes, size_t size)
{
    unsigned columns = 0;
    for (size_t at = 0; at < size;) {
        Character character = decode(bytes + at, size - at);
        if (character.is_valid && !is_control(character.code)) {
            text_add_bytes(text, bytes + at, character.size);
            columns += columns_of(character.code);
        } else {
            size_t before = text->size;
            text_format(text, character.size == 1 ? "\\x%02x" : "\\u%04x", character.code);
            columns += text->size - before;
        }
        at += character.size;
    }
    return columns;
}

const char *safe_lines(Arena *arena, const char *string)
{
    Text text = {.arena = arena};
    while (*string) {
        size_t size = strcspn(string, "\n\t"), kept = strspn(string + size, "\n\t");
        safe_add(&text, string, size);
        text_add_bytes(&text, string + size, kept);
        string += size + kept;
    }
    return text_string(&text);
}

const char *safe_message(Arena *arena, const char *message)
{
    Text text = {.arena = arena};
    const char *colon = strstr(message, ":\n");
    size_t size = colon ? (size_t)(colon + 1 - message) : strlen(message);
    safe_add(&text, message, size);
    text_add(&text, safe_lines(arena, message + size));
    return text_string(&text);
}

const char *safe_utf8(Arena *arena, const char *string)
{
    Text text = {.arena = arena};
    const char *copied = string, *end = string + strlen(string);
    for (const char *at = string; at < end;) {
        Character character = decode(at, (size_t)(end - at));
        if (!character.is_valid) {
            text_add_bytes(&text, copied, (size_t)(at - copied));
            text_add(&text, "\xef\xbf\xbd");
            copied = at + 1;
        }
        at += character.size;
    }
    if (copied == string)
        return string;
    text_add(&text, copied);
    return text.data;
}

size_t safe_prefix(const char *string, size_t size)
{
    size = strnlen(string, size);
    while (size && is_continuation(string[size]))
        size--;
    return size;
}
