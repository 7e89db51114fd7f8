// The lock is never held across a driver call, since any of them may load a module and so come back here.
#include "inject/modules.h"

#include <pthread.h>
#include <stdatomic.h>
#include <strings.h>

#include "base/file.h"
#include "base/map.h"
#include "base/reader.h"
#include "gpu/driver.h"
#include "inject/recorder.h"

enum { FATBIN_HEADER_BYTES = 16, LARGEST_SOURCE = 64 << 20 };

// One cubin, however often it is loaded.
typedef struct LoadedCubin {
    Bytes bytes; // empty if it was known to be closed when it came
    uint64_t hash;
    Origin origin;
    bool is_examined, is_saved;
} LoadedCubin;

typedef struct Load {
    uint32_t id; // CUPTI's
    CUcontext context;
    CUmodule module; // NULL until it is known
    LoadedCubin *image;
} Load;

typedef struct CachedBinding {
    Binding binding;
    uint64_t unloads; // handles are used again after an unload
} CachedBinding;

static struct {
    pthread_mutex_t lock;
    Arena arena;
    const char *folder;
    bool loads_eagerly;
    Map images;   // by hash
    Map bindings; // by context and handle
    Map codes;    // by the handle of a library, or of one of its parts: what it was loaded from, if that lasts
    Map sources;  // by hash
    LIST(Load) loads;
    uint64_t unloads;
} modules = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local struct {
    bool is_running, has_loaded;
    uint32_t id;
} load_call;

void modules_start(const char *folder)
{
    const char *mode = getenv("CUDA_MODULE_LOADING");
    modules.loads_eagerly = mode && !strcasecmp(mode, "eager");
    modules.images.arena = modules.bindings.arena = modules.codes.arena = modules.sources.arena = &modules.arena;
    modules.folder = arena_string(&modules.arena, folder);
}

static LoadedCubin *image_of(Bytes cubin, uint64_t hash, const Origin *origin)
{
    MapEntry *entry = map_entry(&modules.images, &hash, sizeof hash);
    if (!entry->value) {
        LoadedCubin *image = entry->value = NEW(&modules.arena, LoadedCubin);
        *image = (LoadedCubin){.hash = hash, .origin = *origin};
        if (!*origin->closed_library)
            image->bytes = (Bytes){arena_copy(&modules.arena, cubin.data, cubin.size), cubin.size};
    }
    return entry->value;
}

void modules_note_load(CUcontext context, const CUpti_ModuleResourceData *module)
{
    Bytes cubin = {(const uint8_t *)module->pCubin, module->cubinSize};
    if (!cubin.data || !cubin.size)
        return;
    // With eager loading, whoever makes the context loads everyone's modules.
    Origin origin = load_call.is_running || !modules.loads_eagerly ? origin_of_caller() : (Origin){0};
    uint64_t hash = hash_bytes(cubin.data, cubin.size, 0);
    pthread_mutex_lock(&modules.lock);
    Load load = {.id = module->moduleId, .context = context, .image = image_of(cubin, hash, &origin)};
    PUSH(&modules.arena, modules.loads, load);
    pthread_mutex_unlock(&modules.lock);
    load_call.has_loaded = true;
    load_call.id = module->moduleId;
}

void modules_note_unload(const CUpti_ModuleResourceData *module)
{
    pthread_mutex_lock(&modules.lock);
    uint32_t kept = 0;
    EACH (const Load, load, modules.loads)
        if (load->id != module->moduleId)
            modules.loads.items[kept++] = *load;
    modules.loads.count = kept;
    modules.unloads++;
    pthread_mutex_unlock(&modules.lock);
}

void modules_enter_load_call(void)
{
    load_call.is_running = true;
    load_call.has_loaded = false;
}

void modules_leave_load_call(CUmodule module)
{
    pthread_mutex_lock(&modules.lock);
    EACH (Load, load, modules.loads)
        if (load_call.has_loaded && load->id == load_call.id)
            load->module = module;
    pthread_mutex_unlock(&modules.lock);
    load_call.is_running = false;
}

void modules_note_library(const void *library, const void *lasting_code)
{
    pthread_mutex_lock(&modules.lock);
    map_entry(&modules.codes, (const void *)&library, sizeof library)->value = (void *)lasting_code;
    pthread_mutex_unlock(&modules.lock);
}

static const void *code_of(const void *handle)
{
    pthread_mutex_lock(&modules.lock);
    const void *code = map_get(&modules.codes, (const void *)&handle, sizeof handle);
    pthread_mutex_unlock(&modules.lock);
    return code;
}

void modules_note_part(const void *part, const void *whole)
{
    modules_note_library(part, code_of(whole));
}

// The program may unmap its code next, and the driver will use the handles again.
void modules_forget_library(const void *library)
{
    const void *code = code_of(library);
    pthread_mutex_lock(&modules.lock);
    for (uint32_t i = 0; code && i < modules.codes.capacity; i++)
        if (modules.codes.entries[i].value == code)
            modules.codes.entries[i].value = NULL;
    pthread_mutex_unlock(&modules.lock);
}

Bytes modules_source(const void *code)
{
    static const uint8_t wrapper[] = {0xb1, 0x43, 0x62, 0x46}, fatbin[] = {0x50, 0xed, 0x55, 0xba};
    if (code && !strncmp(code, (const char *)wrapper, sizeof wrapper))
        code = ((const void *const *)code)[1];
    if (!code || !strncmp(code, "\177ELF", 4))
        return (Bytes){0};
    if (strncmp(code, (const char *)fatbin, sizeof fatbin) != 0)
        return strstr(code, ".version") ? string_bytes(code) : (Bytes){0};
    Reader header = reader_at((Bytes){code, FATBIN_HEADER_BYTES}, 8);
    return (Bytes){code, FATBIN_HEADER_BYTES + read_u64(&header)};
}

const void *modules_keep_source(const void *code)
{
    Bytes source = modules_source(code);
    if (!source.size || source.size > LARGEST_SOURCE || *origin_of_caller().closed_library)
        return NULL;
    uint64_t hash = hash_bytes(source.data, source.size, 0);
    pthread_mutex_lock(&modules.lock);
    MapEntry *entry = map_entry(&modules.sources, &hash, sizeof hash);
    const void *copy = entry->value =
        entry->value ? entry->value : arena_copy(&modules.arena, source.data, source.size);
    pthread_mutex_unlock(&modules.lock);
    return copy;
}

static bool defines(const LoadedCubin *image, const char *section)
{
    return image->bytes.size && memmem(image->bytes.data, image->bytes.size, section, strlen(section) + 1);
}

static LoadedCubin *image_of_module(CUmodule module, const char *section)
{
    EACH (const Load, load, modules.loads)
        if (load->module == module && (*load->image->origin.closed_library || defines(load->image, section)))
            return load->image;
    return NULL;
}

// A module that was loaded unseen is told by its kernel's name, unless several cubins have a kernel of that name, as
// two files' static kernels do. `like` is then the cubin to choose, or NULL.
static LoadedCubin *claim_load(CUcontext context, CUmodule module, const char *section, const LoadedCubin *like,
                               bool *has_twins)
{
    Load *found = NULL;
    EACH (Load, load, modules.loads) {
        if (load->module || load->context != context || (like ? load->image != like : !defines(load->image, section)))
            continue;
        *has_twins |= found && found->image != load->image;
        found = load;
    }
    if (!found || *has_twins)
        return NULL;
    found->module = module;
    return found->image;
}

// Loading the library once more shows which cubin it gives. The copy stays, since unloading waits for the GPU.
static CUmodule load_again(const void *code)
{
    CUlibrary library = NULL;
    CUmodule module = NULL;
    modules_enter_load_call();
    if (code && !driver.cuLibraryLoadData(&library, code, NULL, NULL, 0, NULL, NULL, 0))
        driver.cuLibraryGetModule(&module, library);
    modules_leave_load_call(module);
    return module;
}

static LoadedCubin *find_image(Arena *scratch, void *const key[2], const Binding *binding)
{
    const char *section = arena_format(scratch, ".text.%s", binding->mangled_name);
    bool has_twins = false;
    pthread_mutex_lock(&modules.lock);
    LoadedCubin *image = image_of_module(binding->module, section);
    image = image ? image : claim_load(key[0], binding->module, section, NULL, &has_twins);
    pthread_mutex_unlock(&modules.lock);
    CUmodule copy = has_twins ? load_again(binding->source) : NULL;
    if (!copy)
        return image;
    pthread_mutex_lock(&modules.lock);
    if ((image = image_of_module(copy, section)))
        claim_load(key[0], binding->module, section, image, &(bool){false});
    pthread_mutex_unlock(&modules.lock);
    return image;
}

static void examine(Arena *scratch, LoadedCubin *image)
{
    image->is_examined = true;
    if (!*image->origin.closed_library)
        image->origin = origin_of_cubin(image->bytes);
    if (*image->origin.closed_library)
        return;
    // Processes on one machine share the folder, and the write is atomic.
    Error error;
    const char *path = trace_cubin_path(scratch, modules.folder, image->hash);
    image->is_saved = path_exists(path) || file_write(path, image->bytes, &error);
    if (!image->is_saved)
        tally_note_problem(error.message);
}

static void attach_image(Arena *scratch, LoadedCubin *image, Origin *origin, Binding *binding)
{
    if (*origin->closed_library)
        image->origin = *origin;
    if (!image->is_examined)
        examine(scratch, image);
    *origin = image->origin;
    if (image->is_saved && !*origin->closed_library) {
        binding->cubin = image->bytes;
        binding->cubin_hash = image->hash;
    }
}

static ParameterList ask_parameters(Arena *scratch, void *handle, bool is_kernel)
{
    ParameterList parameters = {0};
    size_t offset = 0, size = 0;
    while (!(is_kernel ? driver.cuKernelGetParamInfo(handle, parameters.count, &offset, &size)
                       : driver.cuFuncGetParamInfo(handle, parameters.count, &offset, &size)) &&
           offset + size <= LARGEST_ARGUMENTS)
        PUSH(scratch, parameters, (Parameter){(uint32_t)offset, (uint32_t)size});
    return parameters;
}

static bool ask_driver(Arena *scratch, void *handle, Binding *binding)
{
    size_t offset = 0, size = 0;
    recorder_begin_loading();
    bool is_kernel = driver.cuFuncGetParamInfo(handle, 0, &offset, &size) == CUDA_ERROR_INVALID_HANDLE;
    *binding = (Binding){.function = handle};
    modules_enter_load_call(); // with lazy loading, these may be what loads it
    bool is_known = !(is_kernel && driver.cuKernelGetFunction(&binding->function, handle)) &&
                    !driver.cuFuncGetName(&binding->mangled_name, binding->function) &&
                    !driver.cuFuncGetModule(&binding->module, binding->function);
    modules_leave_load_call(binding->module);
    recorder_end_loading();
    if (!is_known)
        return false;
    binding->parameters = ask_parameters(scratch, handle, is_kernel);
    EACH (const Parameter, parameter, binding->parameters)
        binding->argument_bytes = MAX(binding->argument_bytes, parameter->offset + parameter->size);
    return true;
}

// Asking takes a millisecond, and only the first answer is kept.
static void note_device(void)
{
    static atomic_bool is_noted;
    char name[256] = "";
    if (is_noted || driver_device_name(name, sizeof name))
        return;
    is_noted = true;
    DeviceAttributes attributes = {.sm = driver_device_sm(),
                                   .sms = driver_device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                                   .clock_khz = driver_device_attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
                                   .memory_khz = driver_device_attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
                                   .bus_bits = driver_device_attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
                                   .l2_bytes = driver_device_attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)};
    tally_note_device(name, attributes);
}

// From here on the binding points to the tally's copies, which last.
static void attach_tally(const Origin *origin, Binding *binding)
{
    TraceKernel identity = {.mangled_name = binding->mangled_name,
                            .closed_library = *origin->closed_library ? origin->closed_library : NULL,
                            .cubin_hash = binding->cubin_hash,
                            .parameters = binding->parameters};
    binding->kernel = tally_kernel(&identity);
    binding->mangled_name = identity.mangled_name;
    binding->closed_library = identity.closed_library;
    binding->parameters = identity.parameters;
}

static bool bind_anew(Arena *scratch, void *const key[2], Binding *binding)
{
    if (!ask_driver(scratch, key[1], binding))
        return false;
    note_device();
    binding->source = code_of(key[1]) ? code_of(key[1]) : code_of(binding->module);
    modules_note_library(binding->module, binding->source); // a graph's node names the function, and not its kernel
    Origin origin = origin_of_caller();
    if (!*origin.closed_library)
        origin = origin_of_name(binding->mangled_name);
    LoadedCubin *image = find_image(scratch, key, binding);
    pthread_mutex_lock(&modules.lock);
    if (image)
        attach_image(scratch, image, &origin, binding);
    attach_tally(&origin, binding);
    MapEntry *entry = map_entry(&modules.bindings, (const void *)key, 2 * sizeof *key);
    if (!entry->value)
        entry->value = NEW(&modules.arena, CachedBinding);
    *(CachedBinding *)entry->value = (CachedBinding){*binding, modules.unloads};
    pthread_mutex_unlock(&modules.lock);
    return true;
}

bool modules_bind(CUcontext context, void *handle, Binding *binding)
{
    void *const key[2] = {context, handle};
    pthread_mutex_lock(&modules.lock);
    const CachedBinding *cached = map_get(&modules.bindings, (const void *)key, sizeof key);
    bool is_known = cached && cached->unloads == modules.unloads;
    if (is_known)
        *binding = cached->binding;
    pthread_mutex_unlock(&modules.lock);
    if (is_known || !handle)
        return is_known;
    Arena scratch = {0};
    bool ok = bind_anew(&scratch, key, binding);
    arena_free(&scratch);
    return ok;
}
