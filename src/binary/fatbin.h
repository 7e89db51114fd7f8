// Fatbins: containers that hold one source file's GPU code for several architectures.
#pragma once

#include "base/bytes.h"
#include "base/list.h"
#include "binary/arch.h"
#include "binary/elf_file.h"

typedef enum ImageKind { IMAGE_CUBIN, IMAGE_PTX, IMAGE_LTO, IMAGE_TILE, IMAGE_OTHER } ImageKind;
typedef enum Packing { PACKING_NONE, PACKING_LZ4, PACKING_ZSTD, PACKING_UNKNOWN } Packing;

typedef struct Image {
    ImageKind kind;
    Arch arch;
    Packing packing;
    Bytes packed;
    uint64_t size; // once unpacked
} Image;

typedef LIST(Image) Fatbin;
typedef LIST(Fatbin) FatbinList;

bool fatbin_is(Bytes bytes);

// Both append the containers that they find, and keep those that came before an error. Nothing is decompressed.
bool fatbins_read(Arena *arena, Bytes bytes, FatbinList *fatbins, Error *error);
bool fatbins_in_host_file(Arena *arena, const ElfFile *file, Bytes bytes, FatbinList *fatbins, Error *error);

bool image_unpack(Arena *arena, const Image *image, Bytes *bytes, Error *error);
bool image_decompress(const Image *image, uint8_t *out); // once more, into the bytes that image_unpack gave
