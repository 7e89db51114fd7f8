// Reads little-endian values from untrusted bytes. Past the end it gives zeros, and sets `failed` for good.
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/bytes.h"

typedef struct Reader {
    Bytes bytes;
    size_t at;
    bool failed;
} Reader;

static inline Reader reader_at(Bytes bytes, uint64_t at)
{
    return (Reader){.bytes = bytes, .at = at > bytes.size ? bytes.size : at, .failed = at > bytes.size};
}

static inline size_t reader_left(const Reader *reader)
{
    return reader->bytes.size - reader->at;
}

static inline Bytes read_bytes(Reader *reader, uint64_t size)
{
    if (size > reader_left(reader)) {
        reader->failed = true;
        reader->at = reader->bytes.size;
        return (Bytes){0};
    }
    reader->at += size;
    return size ? (Bytes){reader->bytes.data + reader->at - size, size} : (Bytes){0};
}

static inline uint64_t read_integer(Reader *reader, unsigned size)
{
    Bytes bytes = read_bytes(reader, size);
    uint64_t value = 0;
    for (size_t i = bytes.size; i > 0; i--)
        value = value << 8 | bytes.data[i - 1];
    return value;
}

static inline uint8_t read_u8(Reader *reader)
{
    return (uint8_t)read_integer(reader, 1);
}

static inline uint16_t read_u16(Reader *reader)
{
    return (uint16_t)read_integer(reader, 2);
}

static inline uint32_t read_u32(Reader *reader)
{
    return (uint32_t)read_integer(reader, 4);
}

static inline uint64_t read_u64(Reader *reader)
{
    return read_integer(reader, 8);
}

// DWARF's variable-length integers. A signed one comes in two's complement.
static inline uint64_t read_leb128(Reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_u8(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    reader->failed = true;
    return 0;
}

// Points into the bytes. "" if no zero byte ends it.
static inline const char *read_string(Reader *reader)
{
    size_t left = reader_left(reader);
    size_t length = left ? strnlen((const char *)reader->bytes.data + reader->at, left) : 0;
    Bytes bytes = read_bytes(reader, length + 1);
    return bytes.data ? (const char *)bytes.data : "";
}
