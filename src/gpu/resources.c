#include "gpu/resources.h"

#include "base/reader.h"
#include "base/text.h"
#include "binary/cubin_reader.h"

static bool holds_variables(const CubinSection *section)
{
    return starts_with(section->name, ".nv.global") || !strcmp(section->name, ".nv.constant3");
}

static bool is_the_builds_own(const CubinSection *section, const CubinSymbol *symbol)
{
    EACH (const Relocation, relocation, section->relocations)
        if (relocation->symbol->is_function && relocation->offset - symbol->value < symbol->size)
            return true;
    return strchr(symbol->name, '$') || strstr(symbol->name, "__unnamed_") || starts_with(symbol->name, "__cudart_");
}

bool globals_list(Arena *arena, Bytes bytes, GlobalList *globals, Error *error)
{
    const Cubin *cubin = cubin_read(arena, bytes, error);
    if (!cubin)
        return false;
    EACH (const CubinSection, section, cubin->sections) {
        for (uint32_t i = 0; i < section->symbols.count && holds_variables(section); i++) {
            const CubinSymbol *symbol = section->symbols.items[i];
            Reader reader = reader_at(section->bytes, symbol->value);
            if (symbol->size && !is_the_builds_own(section, symbol))
                PUSH(arena, *globals, (Global){symbol->name, read_bytes(&reader, symbol->size)});
        }
    }
    return true;
}

bool global_is_initial(const Global *global, Bytes contents)
{
    if (global->initial.size)
        return bytes_equal(global->initial, contents);
    for (size_t i = 0; i < contents.size; i++)
        if (contents.data[i])
            return false;
    return true;
}

enum { MOST_SPARE_OBJECTS = 1 << 16 };

bool array_describe(CUarray array, CapturedArray *record, Error *error)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    if (!driver_check(driver.cuArray3DGetDescriptor(&descriptor, array), "describe an array", error))
        return false;
    *record = (CapturedArray){.extent = {descriptor.Width, descriptor.Height, descriptor.Depth},
                              .format = descriptor.Format,
                              .channels = descriptor.NumChannels,
                              .flags = descriptor.Flags};
    return capture_array_size(record) ||
           fail(error, "its array has a packed or compressed format, which cannot be saved");
}

bool array_create(const CapturedArray *record, CUarray *array, Error *error)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {record->extent[0], record->extent[1], record->extent[2],
                                          record->format,    record->channels,  record->flags};
    return driver_check(driver.cuArray3DCreate(array, &descriptor), "make an array", error);
}

static CUDA_MEMCPY3D whole_copy(const CapturedArray *record)
{
    size_t row = capture_array_row(record), height = MAX(record->extent[1], 1);
    return (CUDA_MEMCPY3D){.WidthInBytes = row,
                           .Height = height,
                           .Depth = MAX(record->extent[2], 1),
                           .srcPitch = row,
                           .srcHeight = height,
                           .dstPitch = row,
                           .dstHeight = height};
}

bool array_upload(const CapturedArray *record, CUarray array, CUdeviceptr rows, Error *error)
{
    CUDA_MEMCPY3D copy = whole_copy(record);
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = rows;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array;
    return driver_check(driver.cuMemcpy3DAsync(&copy, NULL), "fill an array", error);
}

bool array_download(const CapturedArray *record, CUarray array, void *rows, CUstream stream, Error *error)
{
    CUDA_MEMCPY3D copy = whole_copy(record);
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = array;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = rows;
    return driver_check(stream ? driver.cuMemcpy3DAsync(&copy, stream) : driver.cuMemcpy3D(&copy), "read an array",
                        error);
}

CUresult array_copy_out(const CapturedArray *record, CUarray array, CUdeviceptr rows, CUstream stream)
{
    CUDA_MEMCPY3D copy = whole_copy(record);
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = array;
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = rows;
    return driver.cuMemcpy3DAsync(&copy, stream);
}

static void describe_resource(CapturedTexture *record, const CUDA_RESOURCE_DESC *resource)
{
    record->resource_type = resource->resType;
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        record->address = resource->res.linear.devPtr;
        record->format = resource->res.linear.format;
        record->channels = resource->res.linear.numChannels;
        record->width = resource->res.linear.sizeInBytes;
    } else if (resource->resType == CU_RESOURCE_TYPE_PITCH2D) {
        record->address = resource->res.pitch2D.devPtr;
        record->format = resource->res.pitch2D.format;
        record->channels = resource->res.pitch2D.numChannels;
        record->width = resource->res.pitch2D.width;
        record->height = resource->res.pitch2D.height;
        record->pitch = resource->res.pitch2D.pitchInBytes;
    }
}

CapturedTexture texture_describe(const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampling)
{
    CapturedTexture record = {.is_surface = !sampling};
    describe_resource(&record, resource);
    if (!sampling)
        return record;
    for (unsigned i = 0; i < COUNT_OF(record.address_modes); i++)
        record.address_modes[i] = sampling->addressMode[i];
    record.filter_mode = sampling->filterMode;
    record.flags = sampling->flags;
    record.anisotropy = sampling->maxAnisotropy;
    memcpy(record.border, sampling->borderColor, sizeof record.border);
    return record;
}

static CUDA_RESOURCE_DESC resource_of(const CapturedTexture *record, CUarray array)
{
    CUDA_RESOURCE_DESC resource;
    memset(&resource, 0, sizeof resource);
    resource.resType = record->resource_type;
    if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
        resource.res.array.hArray = array;
    } else if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
        resource.res.linear.devPtr = record->address;
        resource.res.linear.format = record->format;
        resource.res.linear.numChannels = record->channels;
        resource.res.linear.sizeInBytes = record->width;
    } else {
        resource.res.pitch2D.devPtr = record->address;
        resource.res.pitch2D.format = record->format;
        resource.res.pitch2D.numChannels = record->channels;
        resource.res.pitch2D.width = record->width;
        resource.res.pitch2D.height = record->height;
        resource.res.pitch2D.pitchInBytes = record->pitch;
    }
    return resource;
}

static CUDA_TEXTURE_DESC sampling_of(const CapturedTexture *record)
{
    CUDA_TEXTURE_DESC sampling = {
        .filterMode = record->filter_mode, .flags = record->flags, .maxAnisotropy = record->anisotropy};
    for (unsigned i = 0; i < COUNT_OF(record->address_modes); i++)
        sampling.addressMode[i] = record->address_modes[i];
    memcpy(sampling.borderColor, record->border, sizeof record->border);
    return sampling;
}

// The driver counts handles up, so spare objects fill the gaps. An old handle also serves where it is stored in memory.
bool texture_create(const CapturedTexture *record, CUarray array, uint64_t *handle, Error *error)
{
    CUDA_RESOURCE_DESC resource = resource_of(record, array);
    CUDA_TEXTURE_DESC sampling = sampling_of(record);
    CUtexObject made = 0;
    do {
        if (!(record->is_surface
                  ? driver_check(driver.cuSurfObjectCreate(&made, &resource), "make a surface", error)
                  : driver_check(driver.cuTexObjectCreate(&made, &resource, &sampling, NULL), "make a texture", error)))
            return false;
    } while (made < record->handle && record->handle - made < MOST_SPARE_OBJECTS);
    *handle = made;
    return true;
}
