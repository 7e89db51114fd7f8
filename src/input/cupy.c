// A file is the SHA-1 of the rest in hexadecimal, then the names of its templates' instances if it has any, and the
// cubin.
#include "input/cupy.h"

#include "base/path.h"
#include "base/reader.h"
#include "base/text.h"

enum { HASH_DIGITS = 40 };
static const char NAMES_MAGIC[] = "\x93"
                                  "CUPYNE";

static bool starts_with_hash(Bytes bytes)
{
    size_t digits = 0;
    while (digits < bytes.size && digits < HASH_DIGITS && isxdigit(bytes.data[digits]))
        digits++;
    return digits == HASH_DIGITS && bytes.size > HASH_DIGITS;
}

bool cupy_is_cached(const char *path)
{
    const char *name = path_base(path);
    return starts_with_hash(string_bytes(name)) && !strcmp(name + HASH_DIGITS, ".cubin");
}

Bytes cupy_unwrap(Bytes bytes)
{
    if (!starts_with_hash(bytes))
        return bytes;
    Reader reader = reader_at(bytes, HASH_DIGITS);
    if (bytes_start_with((Bytes){bytes.data + HASH_DIGITS, reader_left(&reader)}, NAMES_MAGIC, sizeof NAMES_MAGIC)) {
        read_bytes(&reader, sizeof NAMES_MAGIC);
        for (uint32_t names = read_u32(&reader); names && !reader.failed; names--)
            read_bytes(&reader, read_u32(&reader));
    }
    return reader_left(&reader) ? read_bytes(&reader, reader_left(&reader)) : bytes;
}
