#include "sampler.h"

#include <stdio.h>

#include "binary/cubin_reader.h"
#include "binary/names.h"
#include "input/collect.h"

enum { ALWAYS_TAKEN = 1, MOST_TAKEN = 4, ONE_IN = 16, MOST_LOW_PATTERNS = 400 };

static uint64_t *tally(Sampler *sampler, uint64_t first, uint64_t second)
{
    uint64_t key[] = {first, second};
    return (uint64_t *)&map_entry(&sampler->patterns, key, sizeof key)->value;
}

uint64_t sampler_pattern(Word word)
{
    uint64_t pattern = word_bits(word, 72, 33) << 7 | word_bits(word, 62, 2) << 5 | (word_bits(word, 12, 4) == 7) << 4;
    for (unsigned i = 0; i < 4; i++)
        pattern |= (uint64_t)(word_bits(word, i < 3 ? 16 + 8 * i : 64, 8) == UINT8_MAX) << i;
    if (word_bits(word, 0, 9) == 0x147) // a branch, whose kind and uniform predicate lie below its target
        return pattern | word_bits(word, 24, 10) << 48;
    bool is_wgmma = word_bits(word, 2, 7) == 0x1f0 >> 2; // whose shape and layouts lie above its operands
    return is_wgmma ? pattern | word_bits(word, 48, 16) << 48 : pattern;
}

static bool is_wanted(Sampler *sampler, Arch arch, Word word)
{
    uint64_t hash = hash_bytes(&word, sizeof word, arch.sm),
             *recent = &sampler->recent[hash >> 32 & (RECENT_WORDS - 1)];
    if (*recent == hash)
        return false;
    *recent = hash;
    uint64_t opcode = (uint64_t)arch.sm << 16 | word_bits(word, 0, 12);
    uint64_t *seen = tally(sampler, opcode, sampler_pattern(word));
    bool is_lucky = *seen < MOST_TAKEN && hash % ONE_IN == 0;
    if (*seen < ALWAYS_TAKEN || is_lucky) {
        ++*seen;
        return true;
    }
    // A few opcodes keep modifiers where the others have an operand.
    if (*tally(sampler, opcode, UINT64_MAX) == MOST_LOW_PATTERNS ||
        (*tally(sampler, opcode | 1ULL << 32, word_bits(word, 38, 34) & 0xc3ffffff))++)
        return false;
    return ++*tally(sampler, opcode, UINT64_MAX);
}

static FILE *file_for(Sampler *sampler, Arch arch)
{
    MapEntry *entry = map_entry(&sampler->files, &arch.sm, sizeof arch.sm);
    if (!entry->value)
        entry->value = fopen(arena_format(&sampler->arena, "%s/sm_%u.bin", sampler->folder, arch.sm), "wb");
    if (!entry->value) {
        perror(sampler->folder);
        exit(2);
    }
    return entry->value;
}

static void sample_cubin(Sampler *sampler, const Cubin *cubin)
{
    if (sampler->also)
        sampler->also(cubin);
    EACH (const CubinFunction, function, cubin->functions) {
        Bytes code = name_is_closed(function->symbol->name) ? (Bytes){0} : function->code->bytes;
        for (size_t at = 0; at + sizeof(Word) <= code.size; at += sizeof(Word)) {
            Word word = word_read(code.data + at);
            if (!is_wanted(sampler, cubin->arch, word))
                continue;
            uint64_t key[] = {cubin->arch.sm, word.low, word.high};
            if (map_add(&sampler->taken, key, sizeof key))
                fwrite(code.data + at, sizeof(Word), 1, file_for(sampler, cubin->arch));
        }
    }
}

static void sample_image(Sampler *sampler, const Image *image)
{
    Arena scratch = {0};
    Error error;
    Bytes bytes;
    const Cubin *cubin = image_unpack(&scratch, image, &bytes, &error) ? cubin_read(&scratch, bytes, &error) : NULL;
    if (cubin && arch_is_supported(cubin->arch))
        sample_cubin(sampler, cubin);
    arena_free(&scratch);
}

bool sampler_run(Sampler *sampler, char **paths, int count)
{
    sampler->patterns.arena = sampler->taken.arena = sampler->files.arena = &sampler->arena;
    bool is_read = true;
    for (int i = 0; i < count; i++) {
        Collection collection = collect(&sampler->arena, paths[i], &(BuildOptions){0});
        EACH (const char *, problem, collection.problems)
            fprintf(stderr, "%s\n", *problem);
        is_read &= !collection.problems.count;
        EACH (const CodeUnit, unit, collection.units) {
            if (unit->kind == UNIT_OF_CUBIN)
                sample_image(sampler, &(Image){IMAGE_CUBIN, {0}, PACKING_NONE, unit->bytes, unit->bytes.size});
            EACH (const Image, image, unit->images)
                if (image->kind == IMAGE_CUBIN && arch_is_supported(image->arch))
                    sample_image(sampler, image);
        }
        collection_free(&collection);
    }
    if (fflush(NULL))
        return perror(sampler->folder), false;
    return is_read;
}
