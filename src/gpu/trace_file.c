// A trace as a temporary file: little-endian integers and strings that end with a zero byte, and last their XXH3.
#include <inttypes.h>

#include "base/map.h"
#include "base/reader.h"
#include "base/text.h"
#include "gpu/trace.h"

static const char MAGIC[8] = "cuwhytrc";
enum { VERSION = 3, CHECKSUM_BYTES = 8 };

static void put_integer(Text *out, uint64_t value, unsigned size)
{
    uint8_t bytes[8];
    for (unsigned i = 0; i < size; i++)
        bytes[i] = (uint8_t)(value >> 8 * i);
    text_add_bytes(out, bytes, size);
}

static void put_string(Text *out, const char *string)
{
    text_add(out, string ? string : "");
    put_integer(out, 0, 1);
}

static void put_geometry(Text *out, const Geometry *geometry)
{
    for (int i = 0; i < 3; i++) {
        put_integer(out, geometry->grid[i], 4);
        put_integer(out, geometry->block[i], 4);
    }
    put_integer(out, geometry->shared_bytes, 4);
}

static void put_config(Text *out, const TraceConfig *config)
{
    put_geometry(out, &config->geometry);
    put_integer(out, config->carveout, 1);
    put_integer(out, config->launches, 8);
    put_integer(out, config->total_ns, 8);
    put_integer(out, config->first_ns, 8);
    put_integer(out, config->shortest_ns, 8);
    put_integer(out, config->longest_ns, 8);
    put_integer(out, config->longest_index, 8);
    put_integer(out, config->arguments.size, 4);
    if (config->arguments.size) {
        text_add_bytes(out, config->arguments.data, config->arguments.size);
        text_add_bytes(out, config->memory_kinds.data, words_in(config->arguments.size));
    }
    for (size_t i = 0; i < words_in(config->arguments.size); i++)
        if (config->memory_kinds.data[i] != MEMORY_NONE)
            put_integer(out, config->extents[i], 8);
}

static void put_device(Text *out, const DeviceAttributes *device)
{
    const uint32_t values[] = {device->sm,         device->sms,      device->clock_khz,
                               device->memory_khz, device->bus_bits, device->l2_bytes};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        put_integer(out, values[i], 4);
}

static void put_kernel(Text *out, const TraceKernel *kernel)
{
    put_string(out, kernel->mangled_name);
    put_string(out, kernel->closed_library);
    put_integer(out, kernel->cubin_hash, 8);
    put_integer(out, kernel->launches, 8);
    put_integer(out, kernel->timed_launches, 8);
    put_integer(out, kernel->total_ns, 8);
    put_integer(out, kernel->costly.index, 8);
    put_integer(out, kernel->costly.ns, 8);
    put_geometry(out, &kernel->costly.geometry);
    put_integer(out, kernel->parameters.count, 4);
    EACH (const Parameter, parameter, kernel->parameters) {
        put_integer(out, parameter->offset, 4);
        put_integer(out, parameter->size, 4);
    }
    put_integer(out, kernel->configs.count, 4);
    EACH (const TraceConfig, config, kernel->configs)
        put_config(out, config);
}

Bytes trace_encode(Arena *arena, const Trace *trace)
{
    Text out = {.arena = arena};
    text_add_bytes(&out, MAGIC, sizeof MAGIC);
    put_integer(&out, VERSION, 4);
    put_integer(&out, trace->process, 4);
    put_integer(&out, trace->is_complete, 1);
    put_integer(&out, trace->dropped, 8);
    put_string(&out, trace->device_name);
    put_device(&out, &trace->device);
    put_string(&out, trace->problem);
    put_integer(&out, trace->kernels.count, 4);
    EACH (const TraceKernel, kernel, trace->kernels)
        put_kernel(&out, kernel);
    put_integer(&out, hash_bytes(out.data, out.size, 0), CHECKSUM_BYTES);
    return text_bytes(&out);
}

static bool is_possible_block(const uint32_t block[3])
{
    return block[0] && block[1] && block[2] && MAX(block[0], MAX(block[1], block[2])) <= MAX_THREADS &&
           block[0] * block[1] * block[2] <= MAX_THREADS;
}

static Geometry read_geometry(Reader *reader)
{
    Geometry geometry;
    for (int i = 0; i < 3; i++) {
        geometry.grid[i] = read_u32(reader);
        geometry.block[i] = read_u32(reader);
    }
    geometry.shared_bytes = read_u32(reader);
    return geometry;
}

static TraceConfig read_config(Arena *arena, Reader *reader)
{
    TraceConfig config = {.geometry = read_geometry(reader)};
    config.carveout = read_u8(reader);
    config.launches = read_u64(reader);
    config.total_ns = read_u64(reader);
    config.first_ns = read_u64(reader);
    config.shortest_ns = read_u64(reader);
    config.longest_ns = read_u64(reader);
    config.longest_index = read_u64(reader);
    config.arguments = read_bytes(reader, read_u32(reader));
    config.memory_kinds = read_bytes(reader, words_in(config.arguments.size));
    reader->failed |= config.arguments.size > LARGEST_ARGUMENTS;
    uint64_t *extents = NEW_ARRAY(arena, uint64_t, config.memory_kinds.size);
    for (size_t i = 0; i < config.memory_kinds.size; i++) {
        reader->failed |= config.memory_kinds.data[i] > MEMORY_MANAGED;
        extents[i] = config.memory_kinds.data[i] == MEMORY_NONE ? 0 : read_u64(reader);
    }
    config.extents = extents;
    return config;
}

static DeviceAttributes read_device(Reader *reader)
{
    DeviceAttributes device = {.sm = read_u32(reader)};
    device.sms = read_u32(reader);
    device.clock_khz = read_u32(reader);
    device.memory_khz = read_u32(reader);
    device.bus_bits = read_u32(reader);
    device.l2_bytes = read_u32(reader);
    return device;
}

static Parameter read_parameter(Reader *reader)
{
    uint32_t offset = read_u32(reader), size = read_u32(reader);
    reader->failed |= (uint64_t)offset + size > LARGEST_ARGUMENTS;
    return (Parameter){offset, size};
}

static TraceKernel read_kernel(Arena *arena, Reader *reader)
{
    TraceKernel kernel = {.mangled_name = read_string(reader)};
    const char *closed_library = read_string(reader);
    kernel.closed_library = *closed_library ? closed_library : NULL;
    kernel.cubin_hash = read_u64(reader);
    kernel.launches = read_u64(reader);
    kernel.timed_launches = read_u64(reader);
    kernel.total_ns = read_u64(reader);
    kernel.costly.index = read_u64(reader);
    kernel.costly.ns = read_u64(reader);
    kernel.costly.geometry = read_geometry(reader);
    for (uint32_t left = read_u32(reader); left && !reader->failed; left--)
        PUSH(arena, kernel.parameters, read_parameter(reader));
    for (uint32_t left = read_u32(reader); left && !reader->failed; left--) {
        TraceConfig config = read_config(arena, reader);
        if (is_possible_block(config.geometry.block)) // else the driver refused the launch
            PUSH(arena, kernel.configs, config);
    }
    return kernel;
}

static bool checksum_holds(Bytes bytes)
{
    Reader end = reader_at(bytes, bytes.size - CHECKSUM_BYTES);
    return read_u64(&end) == hash_bytes(bytes.data, bytes.size - CHECKSUM_BYTES, 0);
}

bool trace_decode(Arena *arena, Bytes bytes, Trace *trace, Error *error)
{
    if (!bytes_start_with(bytes, MAGIC, sizeof MAGIC))
        return fail(error, "this is not a trace; run the program again");
    Reader reader = reader_at(bytes, sizeof MAGIC);
    uint32_t version = read_u32(&reader);
    if (!reader.failed && version != VERSION)
        return fail(error, "the trace has version %u, not %d; use cuwhy and libcuwhy_inject.so from one build", version,
                    VERSION);
    *trace = (Trace){.process = read_u32(&reader)};
    trace->is_complete = read_u8(&reader);
    trace->dropped = read_u64(&reader);
    trace->device_name = read_string(&reader);
    trace->device = read_device(&reader);
    trace->problem = read_string(&reader);
    for (uint32_t left = read_u32(&reader); left && !reader.failed; left--)
        PUSH(arena, trace->kernels, read_kernel(arena, &reader));
    if (reader.failed || reader_left(&reader) != CHECKSUM_BYTES || !checksum_holds(bytes))
        return fail(error, "the trace is damaged; check the free space under TMPDIR, and run the program again");
    return true;
}

const char *trace_cubin_path(Arena *arena, const char *folder, uint64_t hash)
{
    return arena_format(arena, "%s/%016" PRIx64 ".cubin", folder, hash);
}
