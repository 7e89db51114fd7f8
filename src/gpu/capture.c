// The capture file. One walk over the fields both reads and writes it, so that the two cannot drift apart.
#include "gpu/capture.h"

#include <cuda.h>
#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/reader.h"
#include "binary/bounds.h"

static const char MAGIC[8] = CAPTURE_MAGIC;

enum {
    VERSION = 3,
    WORD = 8,
    HEADER_BYTES = 5 * WORD,
    QUICK_LEVEL = -20,    // of zstd
    MOST_ITEMS = 1 << 20, // in one list
    MOST_ARGUMENT_BYTES = 1 << 16,
    ADDRESS_BITS = 57,
};

typedef struct Coder {
    Arena *arena;
    bool is_reading;
    uint64_t version;
    Reader reader;
    Bytes loose;           // the file up to its frame, when reading
    bool has_loose_ranges; // which lie there, and not in the body
    LIST(Bytes) pieces;    // of the body, when writing
} Coder;

uint64_t capture_hash(Bytes bytes)
{
    return hash_bytes(bytes.data, bytes.size, 0);
}

const CapturedRange *capture_range_at(const Capture *capture, uint64_t address)
{
    EACH (const CapturedRange, range, capture->ranges)
        if (address - range->address < range->before.size)
            return range;
    return NULL;
}

uint32_t capture_output_count(const Capture *capture)
{
    return capture->ranges.count + capture->globals.count + capture->arrays.count;
}

#define OUTPUT_FIELD(capture, output, field)                                                                           \
    ((output) < (capture)->ranges.count ? &(capture)->ranges.items[output].field                                       \
     : (output) - (capture)->ranges.count < (capture)->globals.count                                                   \
         ? &(capture)->globals.items[(output) - (capture)->ranges.count].field                                         \
         : &(capture)->arrays.items[(output) - (capture)->ranges.count - (capture)->globals.count].field)

Bytes capture_output_before(const Capture *capture, uint32_t output)
{
    return *OUTPUT_FIELD(capture, output, before);
}

uint64_t *capture_output_hash(const Capture *capture, uint32_t output)
{
    return OUTPUT_FIELD(capture, output, hash_after);
}

uint64_t capture_array_row(const CapturedArray *array)
{
    uint64_t values = (uint64_t)array->extent[0] * (array->channels <= 4 ? array->channels : 0);
    switch (array->format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8: return values;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF: return 2 * values;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT: return 4 * values;
    default: return 0;
    }
}

uint64_t capture_array_size(const CapturedArray *array)
{
    uint64_t size = 0, rows = (uint64_t)MAX(array->extent[1], 1) * MAX(array->extent[2], 1);
    return __builtin_mul_overflow(rows, capture_array_row(array), &size) ? 0 : size;
}

static void put_word(uint8_t *place, uint64_t value)
{
    for (unsigned i = 0; i < WORD; i++)
        place[i] = (uint8_t)(value >> 8 * i);
}

// Gives the number that the file holds: the one read, or else `value`, which is written.
static uint64_t code_number(Coder *coder, uint64_t value, uint64_t most)
{
    if (coder->is_reading) {
        value = read_u64(&coder->reader);
    } else {
        uint8_t *word = NEW_ARRAY(coder->arena, uint8_t, WORD);
        put_word(word, value);
        PUSH(coder->arena, coder->pieces, (Bytes){word, WORD});
    }
    coder->reader.failed |= value > most;
    return value > most ? 0 : value;
}

#define CODE(coder, field, most)                                                                                       \
    do {                                                                                                               \
        uint64_t number = code_number(coder, field, most);                                                             \
        if ((coder)->is_reading)                                                                                       \
            (field) = number;                                                                                          \
    } while (0)

static void code_u32s(Coder *coder, uint32_t *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        CODE(coder, values[i], UINT32_MAX);
}

static void code_bytes(Coder *coder, Bytes *bytes, uint64_t most)
{
    static const uint8_t zeros[WORD];
    uint64_t size = code_number(coder, bytes->size, most), padding = -size % WORD;
    if (coder->is_reading) {
        *bytes = read_bytes(&coder->reader, size);
        read_bytes(&coder->reader, padding);
    } else {
        PUSH(coder->arena, coder->pieces, *bytes);
        PUSH(coder->arena, coder->pieces, (Bytes){zeros, padding});
    }
}

static void code_string(Coder *coder, const char **string)
{
    Bytes bytes = string_bytes(*string ? *string : "");
    code_bytes(coder, &bytes, MOST_NAME_BYTES);
    if (coder->is_reading)
        *string = arena_copy(coder->arena, bytes.data, bytes.size);
}

static uint64_t room_for_items(const Coder *coder)
{
    return MIN(MOST_ITEMS, reader_left(&coder->reader) / WORD);
}

#define CODE_LIST(coder, list, code_item)                                                                              \
    do {                                                                                                               \
        CODE(coder, (list).count, (coder)->is_reading ? room_for_items(coder) : MOST_ITEMS);                           \
        if ((coder)->is_reading)                                                                                       \
            (list).items = arena_alloc((coder)->arena, (list).capacity = (list).count, sizeof *(list).items);          \
        for (uint32_t i = 0; i < (list).count && !(coder)->reader.failed; i++)                                         \
            code_item(coder, &(list).items[i]);                                                                        \
    } while (0)

static void code_parameter(Coder *coder, Parameter *parameter)
{
    CODE(coder, parameter->offset, MOST_ARGUMENT_BYTES);
    CODE(coder, parameter->size, MOST_ARGUMENT_BYTES);
}

static void code_range(Coder *coder, CapturedRange *range)
{
    code_string(coder, &range->name);
    CODE(coder, range->address, UINT64_C(1) << ADDRESS_BITS);
    uint64_t kind = code_number(coder, range->kind - MEMORY_DEVICE, MEMORY_MANAGED - MEMORY_DEVICE);
    if (coder->is_reading)
        range->kind = MEMORY_DEVICE + kind;
    CODE(coder, range->hash_after, UINT64_MAX);
    if (!coder->has_loose_ranges) {
        code_bytes(coder, &range->before, UINT64_MAX);
        return;
    }
    CODE(coder, range->place, UINT64_MAX);
    CODE(coder, range->before.size, UINT64_MAX);
    if (coder->is_reading) {
        Reader loose = reader_at(coder->loose, range->place);
        range->before = read_bytes(&loose, range->before.size);
        coder->reader.failed |= loose.failed || range->place % WORD;
    }
}

static void code_global(Coder *coder, CapturedGlobal *global)
{
    code_string(coder, &global->name);
    CODE(coder, global->is_initial, 1);
    CODE(coder, global->hash_after, UINT64_MAX);
    code_bytes(coder, &global->before, UINT64_MAX);
}

static void code_array(Coder *coder, CapturedArray *array)
{
    code_u32s(coder, array->extent, 3);
    CODE(coder, array->format, INT32_MAX);
    CODE(coder, array->channels, 4);
    CODE(coder, array->flags, UINT32_MAX);
    CODE(coder, array->hash_after, UINT64_MAX);
    code_bytes(coder, &array->before, UINT64_MAX);
}

static void code_texture(Coder *coder, CapturedTexture *texture)
{
    CODE(coder, texture->handle, UINT64_MAX);
    CODE(coder, texture->is_surface, 1);
    CODE(coder, texture->resource_type, CU_RESOURCE_TYPE_PITCH2D);
    CODE(coder, texture->array, MOST_ITEMS);
    CODE(coder, texture->address, UINT64_MAX);
    CODE(coder, texture->width, UINT64_MAX);
    CODE(coder, texture->height, UINT64_MAX);
    CODE(coder, texture->pitch, UINT64_MAX);
    CODE(coder, texture->format, INT32_MAX);
    CODE(coder, texture->channels, 4);
    code_u32s(coder, texture->address_modes, 3);
    CODE(coder, texture->filter_mode, INT32_MAX);
    CODE(coder, texture->flags, UINT32_MAX);
    CODE(coder, texture->anisotropy, UINT32_MAX);
    code_u32s(coder, texture->border, 4);
}

static void code_limit(Coder *coder, CapturedLimit *limit)
{
    CODE(coder, limit->id, INT32_MAX);
    CODE(coder, limit->value, UINT64_MAX);
}

static void code_result(Coder *coder, CapturedResult *result)
{
    CODE(coder, result->offset, UINT64_C(1) << ADDRESS_BITS);
    code_bytes(coder, &result->after, UINT64_MAX);
}

static void code_capture(Coder *coder, Capture *capture)
{
    code_string(coder, &capture->mangled_name);
    code_string(coder, &capture->device_name);
    CODE(coder, capture->sm, UINT32_MAX);
    code_u32s(coder, capture->grid, 3);
    code_u32s(coder, capture->block, 3);
    code_u32s(coder, capture->cluster, 3);
    CODE(coder, capture->shared_bytes, INT32_MAX);
    CODE(coder, capture->cluster_policy, INT32_MAX);
    CODE(coder, capture->carveout, 101);
    CODE(coder, capture->is_cooperative, 1);
    code_bytes(coder, &capture->cubin, MOST_IMAGE_BYTES);
    code_bytes(coder, &capture->arguments, MOST_ARGUMENT_BYTES);
    CODE_LIST(coder, capture->parameters, code_parameter);
    CODE_LIST(coder, capture->ranges, code_range);
    CODE_LIST(coder, capture->globals, code_global);
    CODE_LIST(coder, capture->arrays, code_array);
    CODE_LIST(coder, capture->textures, code_texture);
    if (coder->version < 2)
        return;
    CODE_LIST(coder, capture->limits, code_limit);
    CODE_LIST(coder, capture->results, code_result);
    if (coder->version < 3)
        return;
    code_bytes(coder, &capture->ptx, MOST_IMAGE_BYTES);
    uint64_t ns = code_number(coder, (uint64_t)(1e3 * capture->program_us + 0.5), INT64_MAX);
    if (coder->is_reading) {
        capture->program_us = (double)ns / 1e3;
        capture->ptx.data = arena_copy(coder->arena, capture->ptx.data, capture->ptx.size); // ends with a zero byte
    }
    CODE(coder, capture->launch_number, UINT64_MAX);
    CODE(coder, capture->lacks_results, 1);
    CODE(coder, capture->is_from_graph, 1);
}

// What a replay relies on, beyond each field's own limit.
static bool is_consistent(const Capture *capture)
{
    bool ok = true;
    uint64_t end = 1;
    EACH (const Parameter, parameter, capture->parameters)
        ok &= parameter->offset + parameter->size <= capture->arguments.size;
    EACH (const CapturedRange, range, capture->ranges) {
        ok &= range->address >= end && range->before.size;
        end = range->address + range->before.size;
    }
    EACH (const CapturedGlobal, global, capture->globals)
        ok &= global->before.size > 0;
    EACH (const CapturedArray, array, capture->arrays)
        ok &= array->before.size && array->before.size == capture_array_size(array);
    EACH (const CapturedTexture, texture, capture->textures) {
        ok &= texture->resource_type != CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
        ok &= texture->resource_type != CU_RESOURCE_TYPE_ARRAY || texture->array < capture->arrays.count;
    }
    ok &= !capture->results.count || capture->results.count == capture_output_count(capture);
    for (uint32_t i = 0; ok && i < capture->results.count; i++) {
        CapturedResult result = capture->results.items[i];
        ok = result.offset % WORD == 0 && result.offset + result.after.size <= capture_output_before(capture, i).size;
    }
    return ok;
}

static bool fail_as_damaged(Error *error)
{
    return fail(error, "the capture is cut short or damaged; copy it again, or make a new one with `cuwhy capture`");
}

static bool unpack(Coder *coder, Bytes file, Error *error)
{
    if (!bytes_start_with(file, MAGIC, sizeof MAGIC))
        return fail(error, "not a capture; make one with `cuwhy capture`");
    Reader reader = reader_at(file, sizeof MAGIC);
    uint64_t version = coder->version = read_u64(&reader), size = read_u64(&reader), checksum = read_u64(&reader);
    if (!reader.failed && (!version || version > VERSION))
        return fail(error, "a capture of version %llu, but this cuwhy reads up to version %d; use a newer cuwhy",
                    (unsigned long long)version, VERSION);
    if (version >= 3) {
        uint64_t frame_at = read_u64(&reader);
        coder->has_loose_ranges = frame_at != HEADER_BYTES;
        read_bytes(&reader, frame_at - HEADER_BYTES);
        coder->loose = (Bytes){file.data, reader.at};
    }
    Bytes frame = read_bytes(&reader, reader_left(&reader));
    if (reader.failed || capture_hash(frame) != checksum || size / MOST_ZSTD_RATIO > frame.size ||
        ZSTD_getFrameContentSize(frame.data, frame.size) != size)
        return fail_as_damaged(error);
    if (size / (uint64_t)sysconf(_SC_PAGESIZE) > (uint64_t)sysconf(_SC_PHYS_PAGES))
        return fail(error, "the capture unpacks to more than this machine's memory; open it on a larger one");
    uint8_t *data = NEW_ARRAY(coder->arena, uint8_t, size);
    coder->reader.bytes = (Bytes){data, size};
    return ZSTD_decompress(data, size, frame.data, frame.size) == size || fail_as_damaged(error);
}

Capture *capture_read(Arena *arena, const char *path, Error *error)
{
    Bytes file;
    if (!file_map(path, &file, error))
        return NULL;
    Capture *capture = NEW(arena, Capture);
    Coder coder = {.arena = arena, .is_reading = true};
    bool ok = unpack(&coder, file, error);
    if (ok) {
        code_capture(&coder, capture);
        ok = (!coder.reader.failed && !reader_left(&coder.reader) && is_consistent(capture)) || fail_as_damaged(error);
    }
    if (!ok || !coder.has_loose_ranges)
        file_unmap(file);
    return ok || fail_in(error, path) ? capture : NULL;
}

static bool compress(const Coder *coder, uint64_t size, ZSTD_outBuffer *out)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return false;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, coder->has_loose_ranges ? QUICK_LEVEL : 1);
    if (!coder->has_loose_ranges) // a zstd without threads declines
        ZSTD_CCtx_setParameter(context, ZSTD_c_nbWorkers, (int)MIN(parallel_cores(), 8));
    size_t result = ZSTD_CCtx_setPledgedSrcSize(context, size);
    EACH (const Bytes, piece, coder->pieces)
        for (ZSTD_inBuffer in = {piece->data, piece->size, 0}; in.pos < in.size && !ZSTD_isError(result);)
            result = ZSTD_compressStream2(context, out, &in, ZSTD_e_continue);
    while (!ZSTD_isError(result) && (result = ZSTD_endStream(context, out)) && out->pos < out->size)
        continue;
    ZSTD_freeCCtx(context);
    return !result;
}

// Gives the header, followed by the frame.
static bool pack(Coder *coder, const Capture *capture, uint64_t frame_at, Bytes *file, Error *error)
{
    code_capture(coder, (Capture *)capture); // only reading stores into it
    if (coder->reader.failed || !is_consistent(capture))
        return fail(error, "the launch is past the limits of a capture file; choose another launch");
    uint64_t size = 0;
    EACH (const Bytes, piece, coder->pieces)
        size += piece->size;
    uint8_t *header = NEW_ARRAY(coder->arena, uint8_t, HEADER_BYTES + ZSTD_compressBound(size));
    ZSTD_outBuffer out = {header + HEADER_BYTES, ZSTD_compressBound(size), 0};
    if (!compress(coder, size, &out))
        return fail(error, "zstd could not compress the capture; free some memory");
    memcpy(header, MAGIC, sizeof MAGIC);
    put_word(header + WORD, VERSION);
    put_word(header + 2 * WORD, size);
    put_word(header + 3 * WORD, capture_hash((Bytes){out.dst, out.pos}));
    put_word(header + 4 * WORD, frame_at);
    *file = (Bytes){header, HEADER_BYTES + out.pos};
    return true;
}

bool capture_write(const Capture *capture, const char *path, Error *error)
{
    Arena arena = {0};
    Bytes file = {0};
    bool ok = (pack(&(Coder){.arena = &arena, .version = VERSION}, capture, HEADER_BYTES, &file, error) ||
               fail_in(error, path)) &&
              file_write_private(path, file, error);
    arena_free(&arena);
    return ok;
}

static bool write_at(int file, uint64_t place, Bytes bytes, Error *error)
{
    return (lseek(file, (off_t)place, SEEK_SET) >= 0 && file_write_all(file, bytes)) ||
           fail(error, "cannot write the capture: %s; set TMPDIR to a place with more room", strerror(errno));
}

bool capture_finish(const Capture *capture, int file, uint64_t end, Error *error)
{
    Arena arena = {0};
    Bytes packed = {0};
    bool ok =
        pack(&(Coder){.arena = &arena, .version = VERSION, .has_loose_ranges = true}, capture, end, &packed, error) &&
        write_at(file, end, (Bytes){packed.data + HEADER_BYTES, packed.size - HEADER_BYTES}, error) &&
        write_at(file, 0, (Bytes){packed.data, HEADER_BYTES}, error);
    arena_free(&arena);
    return ok;
}
