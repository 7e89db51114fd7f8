#include "binary/fatbin.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include "base/pages.h"
#include "base/reader.h"
#include "base/text.h"
#include "binary/bounds.h"

// The magic number, version 1, and a header of 16 bytes. The size of the entries follows.
static const uint8_t SIGNATURE[] = {0x50, 0xed, 0x55, 0xba, 0x01, 0x00, 0x10, 0x00};

enum { MAGIC_BYTES = 4, ENTRY_HEADER_BYTES = 64, LZ4_BEST_RATIO = 255 };
enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTO = 8, KIND_TILE = 128 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_OPAQUE = 0x10000, FLAG_SPECIFIC = 0x100000, FLAG_FAMILY = 0x200000 };

bool fatbin_is(Bytes bytes)
{
    return bytes_start_with(bytes, SIGNATURE, MAGIC_BYTES);
}

static uint64_t field(Bytes header, unsigned offset, unsigned size)
{
    Reader reader = reader_at(header, offset);
    return read_integer(&reader, size);
}

static bool read_image(Reader *entries, Image *image)
{
    Bytes header = read_bytes(entries, field((Bytes){entries->bytes.data + entries->at, reader_left(entries)}, 4, 4));
    Reader payload = {.bytes = read_bytes(entries, field(header, 8, 8))};
    uint64_t kind = field(header, 0, 2), flags = field(header, 40, 8);
    image->kind = kind == KIND_PTX     ? IMAGE_PTX
                  : kind == KIND_CUBIN ? IMAGE_CUBIN
                  : kind == KIND_LTO   ? IMAGE_LTO
                  : kind == KIND_TILE  ? IMAGE_TILE
                                       : IMAGE_OTHER;
    image->arch.sm = (uint16_t)field(header, 28, 4);
    image->arch.suffix = (char)(flags & FLAG_SPECIFIC ? 'a' : flags & FLAG_FAMILY ? 'f' : 0);
    image->packing = flags & FLAG_OPAQUE ? PACKING_UNKNOWN
                     : flags & FLAG_ZSTD ? PACKING_ZSTD
                     : flags & FLAG_LZ4  ? PACKING_LZ4
                                         : PACKING_NONE;
    bool is_compressed = image->packing == PACKING_LZ4 || image->packing == PACKING_ZSTD;
    image->packed = is_compressed ? read_bytes(&payload, field(header, 16, 4)) : payload.bytes;
    image->size = is_compressed ? field(header, 56, 8) : payload.bytes.size;
    return header.size >= ENTRY_HEADER_BYTES && !entries->failed && !payload.failed;
}

static bool read_container(Arena *arena, Reader *reader, FatbinList *fatbins)
{
    if (!bytes_start_with(read_bytes(reader, sizeof SIGNATURE), SIGNATURE, sizeof SIGNATURE))
        return false;
    Reader entries = {.bytes = read_bytes(reader, read_u64(reader))};
    Fatbin fatbin = {0};
    while (reader_left(&entries)) {
        Image image;
        if (!read_image(&entries, &image))
            return false;
        PUSH(arena, fatbin, image);
    }
    if (fatbin.count)
        PUSH(arena, *fatbins, fatbin);
    return !reader->failed;
}

bool fatbins_read(Arena *arena, Bytes bytes, FatbinList *fatbins, Error *error)
{
    for (Reader reader = {.bytes = bytes}; reader_left(&reader);) {
        size_t start = reader.at;
        if (!bytes.data[start]) // a linker's padding
            reader.at++;
        else if (!read_container(arena, &reader, fatbins))
            return fail(error, "the fatbin at byte %zu cannot be read" DAMAGED, start);
    }
    return true;
}

// What only looks like a fatbin is passed over.
static void search(Arena *arena, Bytes bytes, FatbinList *fatbins)
{
    for (Reader reader = {.bytes = bytes}; reader_left(&reader);) {
        const uint8_t *found = memmem(bytes.data + reader.at, reader_left(&reader), SIGNATURE, sizeof SIGNATURE);
        if (!found)
            return;
        Reader container = reader_at(bytes, (uint64_t)(found - bytes.data));
        bool ok = read_container(arena, &container, fatbins);
        reader.at = ok || !container.failed ? container.at : (size_t)(found - bytes.data) + sizeof SIGNATURE;
    }
}

// A linked -rdc program keeps its objects' unlinked code too, beside the linked code that really runs.
static bool holds_linked_code(const ElfFile *file)
{
    const ElfSection *linked = elf_file_section(file, ".nv_fatbin");
    return linked && linked->size && file->type != ET_REL;
}

bool fatbins_in_host_file(Arena *arena, const ElfFile *file, Bytes bytes, FatbinList *fatbins, Error *error)
{
    if (!file->sections.count)
        search(arena, bytes, fatbins);
    bool skips_unlinked = holds_linked_code(file);
    uint64_t room = bytes.size;
    EACH (const ElfSection, section, file->sections) {
        bool is_unlinked = !strcmp(section->name, "__nv_relfatbin");
        if (!room_take(&room, section->bytes.size))
            return fail(error, "its sections overlap" DAMAGED);
        if (is_unlinked && skips_unlinked)
            continue;
        if (is_unlinked || !strcmp(section->name, ".nv_fatbin")) {
            if (!fatbins_read(arena, section->bytes, fatbins, error))
                return false;
        } else if (section->type == SHT_PROGBITS && !starts_with(section->name, ".debug")) {
            search(arena, section->bytes, fatbins);
        }
    }
    return true;
}

// Asked before the memory is taken.
static bool could_unpack(const Image *image)
{
    Bytes packed = image->packed;
    if (image->packing == PACKING_LZ4)
        return packed.size <= MOST_IMAGE_BYTES && image->size <= packed.size * LZ4_BEST_RATIO;
    uint64_t size = ZSTD_getFrameContentSize(packed.data, packed.size);
    return image->size <= packed.size * MOST_ZSTD_RATIO && (size == image->size || size == ZSTD_CONTENTSIZE_UNKNOWN);
}

bool image_decompress(const Image *image, uint8_t *out)
{
    Bytes packed = image->packed;
    pages_prepare((Bytes){out, image->size});
    if (image->packing == PACKING_ZSTD)
        return ZSTD_decompress(out, image->size, packed.data, packed.size) == image->size;
    return LZ4_decompress_safe((const char *)packed.data, (char *)out, (int)packed.size, (int)image->size) ==
           (int)image->size;
}

bool image_unpack(Arena *arena, const Image *image, Bytes *bytes, Error *error)
{
    *bytes = image->packed;
    if (image->packing == PACKING_NONE)
        return true;
    if (image->packing == PACKING_UNKNOWN)
        return fail(error, "its GPU code is packed in a way that only the driver reads; give cuwhy the source");
    if (image->size > MOST_IMAGE_BYTES)
        return fail(error, "its GPU code claims more than the %d MB that cuwhy unpacks" DAMAGED,
                    MOST_IMAGE_BYTES >> 20);
    uint8_t *out = could_unpack(image) ? NEW_ARRAY(arena, uint8_t, image->size) : NULL;
    *bytes = (Bytes){out, out ? image->size : 0};
    return (out && image_decompress(image, out)) || fail(error, "its GPU code does not decompress" DAMAGED);
}
