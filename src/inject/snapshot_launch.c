// Describes a launch for its capture: all but the contents of its memory.
#include <pthread.h>

#include "base/map.h"
#include "binary/cubin.h"
#include "binary/fatbin.h"
#include "gpu/request.h"
#include "inject/snapshot_parts.h"

// What is learnt of a cubin once.
typedef struct CubinFacts {
    bool is_read;
    const char *problem; // why its globals cannot be listed, or NULL
    GlobalList globals;
    Image ptx; // zeros if there is none, or the cubin has its own
} CubinFacts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Arena memory;
static Map by_hash = {.arena = &memory};

static Image ptx_in(Bytes code, uint32_t sm)
{
    if (!fatbin_is(code))
        return (Image){IMAGE_PTX, .packed = code, .size = code.size};
    Arena scratch = {0};
    FatbinList fatbins = {0};
    Image best = {0};
    fatbins_read(&scratch, code, &fatbins, &(Error){0});
    EACH (const Fatbin, fatbin, fatbins)
        EACH (const Image, image, *fatbin)
            if (image->kind == IMAGE_PTX &&
                (arch_assembles_for(image->arch, (Arch){(uint16_t)sm, image->arch.suffix})) &&
                (image->arch.sm > best.arch.sm || (image->arch.sm == best.arch.sm && image->arch.suffix)))
                best = *image;
    arena_free(&scratch);
    return best;
}

static void read_facts(const Binding *binding, uint32_t sm, CubinFacts *facts)
{
    Arena scratch = {0};
    GlobalList globals = {0};
    Error error;
    facts->is_read = true;
    if (!globals_list(&scratch, binding->cubin, &globals, &error))
        facts->problem = arena_string(&memory, error.message);
    EACH (const Global, global, globals)
        PUSH(&memory, facts->globals, (Global){arena_string(&memory, global->name), global->initial});
    arena_free(&scratch);
    if (!memmem(binding->cubin.data, binding->cubin.size, CUBIN_PTX_SECTION, strlen(CUBIN_PTX_SECTION)))
        facts->ptx = ptx_in(modules_source(binding->source), sm);
    // The library that holds it may be unloaded before the capture is written.
    facts->ptx.packed.data = arena_copy(&memory, facts->ptx.packed.data, facts->ptx.packed.size);
}

static CubinFacts facts_of(const Binding *binding)
{
    uint32_t sm = driver_device_sm();
    pthread_mutex_lock(&lock);
    CubinFacts *facts = MAP_SLOT(&by_hash, &binding->cubin_hash, sizeof binding->cubin_hash, CubinFacts);
    if (!facts->is_read)
        read_facts(binding, sm, facts);
    pthread_mutex_unlock(&lock);
    return *facts;
}

bool view_open(Arena *arena, const WatchedLaunch *launch, MemoryView *view, Error *error)
{
    CubinFacts facts = facts_of(&launch->binding);
    *view = (MemoryView){.objects = objects_live(arena, launch->context),
                         .ptx = facts.ptx,
                         .reaches_pageable = driver_device_attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)};
    EACH (const Global, global, facts.globals) {
        CUdeviceptr address = 0;
        size_t size = 0;
        if (!driver.cuModuleGetGlobal(&address, &size, launch->binding.module, global->name) && size)
            PUSH(arena, view->globals, (PlacedGlobal){*global, {{address, address + size}, .copy = address}});
    }
    return !facts.problem || fail(error, "%s", facts.problem);
}

void view_unpack_ptx(Arena *arena, const MemoryView *view, Capture *capture)
{
    Bytes ptx = {0};
    if (view->ptx.size && image_unpack(arena, &view->ptx, &ptx, &(Error){0}) &&
        memmem(ptx.data, ptx.size, capture->mangled_name, strlen(capture->mangled_name)))
        capture->ptx = (Bytes){ptx.data, strnlen((const char *)ptx.data, ptx.size)};
}

void launch_describe(Arena *arena, const WatchedLaunch *launch, Capture *capture)
{
    char name[256] = "";
    driver_device_name(name, sizeof name);
    *capture = (Capture){
        .mangled_name = launch->binding.mangled_name,
        .device_name = arena_string(arena, name),
        .sm = driver_device_sm(),
        .cubin = launch->binding.cubin,
        .shared_bytes = launch->geometry.shared_bytes,
        .arguments = {arena_copy(arena, launch->arguments.data, launch->arguments.size), launch->arguments.size},
        .is_from_graph = launch->index >= IN_GRAPH,
        .launch_number = launch->index < IN_GRAPH ? launch->index + 1 : 0};
    APPEND(arena, capture->parameters, launch->binding.parameters);
    memcpy(capture->grid, launch->geometry.grid, sizeof capture->grid);
    memcpy(capture->block, launch->geometry.block, sizeof capture->block);
    settings_describe(arena, launch, capture);
}

bool launch_can_be_saved(const WatchedLaunch *launch, Error *error)
{
    if (launch->binding.closed_library)
        return fail(error, REFUSAL_CLOSED, launch->binding.closed_library);
    if (!launch->binding.cubin.size)
        return fail(error, "its machine code was not seen being loaded; choose another with --kernel");
    EACH (const Parameter, parameter, launch->binding.parameters)
        if (parameter->offset + parameter->size > launch->arguments.size)
            return fail(error, "its arguments could not be read; choose another with --kernel");
    return !launch->has_graph_memory ||
           fail(error,
                "its CUDA graph allocates memory, which is gone between launches; allocate that outside the graph");
}
