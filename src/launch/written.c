// Finds the code that may launch a kernel, and puts together what all places say.
#include "launch/written.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/path.h"
#include "base/text.h"
#include "binary/names.h"
#include "input/cupy.h"
#include "model/gpu.h"
#include "source/outline.h"
#include "source/variables.h"
#include "toolchain/local_gpu.h"

// A source among the inputs, or the file of a kernel that was built elsewhere.
typedef struct HostFile {
    const InputSource *source; // NULL for the latter
    const char *path;
    const SourceFile *file;
    bool has_launches;
    pthread_mutex_t lock; // guards what follows
    Arena arena;
    HostCode code;
} HostFile;

struct LaunchFinder {
    LaunchRequest request;
    atomic_bool *is_used; // for each --arg
    Sources *sources;
    LIST(HostFile *) inputs;
    bool has_launches;    // one of those has
    pthread_mutex_t lock; // guards what follows
    Arena arena;
    Map by_path;
    LIST(HostFile *) all;
    StringList problems;
};

static bool mentions(const SourceFile *file, const char *text)
{
    Bytes bytes = source_bytes(file);
    return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

static HostFile *add_file(LaunchFinder *finder, const InputSource *source, const char *path, const SourceFile *file)
{
    HostFile *host = NEW(&finder->arena, HostFile);
    *host = (HostFile){source, arena_string(&finder->arena, path), file, .has_launches = mentions(file, "<<<")};
    pthread_mutex_init(&host->lock, NULL);
    PUSH(&finder->arena, finder->all, host);
    return host;
}

LaunchFinder *launch_finder_new(const Input *input, const LaunchRequest *request)
{
    Arena arena = {0};
    LaunchFinder *finder = NEW(&arena, LaunchFinder);
    *finder =
        (LaunchFinder){*request, NEW_ARRAY(&arena, atomic_bool, request->arguments.count), .sources = sources_new()};
    finder->arena = arena;
    finder->by_path.arena = &finder->arena;
    pthread_mutex_init(&finder->lock, NULL);
    for (uint32_t i = 0; input && i < input->sources.count; i++) {
        const InputSource *source = &input->sources.items[i];
        FileRecord record = {.path = checkout_path(&finder->arena, source->options.checkout, source->path)};
        HostFile *host = add_file(finder, source, record.path, sources_open(finder->sources, &record, NULL));
        PUSH(&finder->arena, finder->inputs, host);
        finder->has_launches |= host->has_launches;
    }
    return finder;
}

void launch_finder_free(LaunchFinder *finder)
{
    if (!finder)
        return;
    EACH (HostFile *, host, finder->all) {
        pthread_mutex_destroy(&(*host)->lock);
        arena_free(&(*host)->arena);
    }
    pthread_mutex_destroy(&finder->lock);
    sources_free(finder->sources);
    Arena arena = finder->arena;
    arena_free(&arena);
}

static HostFile *file_of_kernel(LaunchFinder *finder, const char *path, const SourceFile *file)
{
    pthread_mutex_lock(&finder->lock);
    MapEntry *entry = map_entry(&finder->by_path, path, strlen(path));
    HostFile *host = entry->value = entry->value ? entry->value : add_file(finder, NULL, path, file);
    pthread_mutex_unlock(&finder->lock);
    return host;
}

static void add_problem(LaunchFinder *finder, const char *problem)
{
    pthread_mutex_lock(&finder->lock);
    PUSH(&finder->arena, finder->problems, arena_string(&finder->arena, problem));
    pthread_mutex_unlock(&finder->lock);
}

static HostCode preprocess(Arena *arena, Sources *sources, const InputSource *source)
{
    BuildOptions options = source->options;
    options.flags_added = (StringList){0};
    APPEND(arena, options.flags_added, source->options.flags_added);
    PUSH(arena, options.flags_added, "-U__CUDA_ARCH__");
    PUSH(arena, options.flags_added, "-w");
    Arena scratch = {0};
    Bytes text;
    Error ignored;
    HostCode code = {.arena = arena};
    if (compile_partly(&scratch, source->path, &options, "out.i", &text, &ignored))
        code = host_read(arena, sources, text);
    arena_free(&scratch);
    return code;
}

static HostCode as_written(Arena *arena, const HostFile *host)
{
    HostCode code = {arena, host->file, .tokens = source_syntax(host->file)->tokens.code};
    for (uint32_t line = 1; line <= source_line_count(host->file); line++)
        PUSH(arena, code.places, (Place){host->path, line});
    return code;
}

static const HostCode *code_of(LaunchFinder *finder, HostFile *host)
{
    pthread_mutex_lock(&host->lock);
    if (!host->code.arena)
        host->code =
            host->source ? preprocess(&host->arena, finder->sources, host->source) : as_written(&host->arena, host);
    pthread_mutex_unlock(&host->lock);
    return &host->code;
}

// The preprocessor runs only where it can show a launch.
static void read_statements(Arena *arena, LaunchFinder *finder, WrittenLaunch *written, const KernelEntry *entry,
                            HostFile *home, Place definition)
{
    bool is_source = false;
    EACH (HostFile *, host, finder->inputs) {
        const InputSource *source = (*host)->source;
        bool is_own = source->origin == entry->origin;
        is_source |= is_own;
        if (is_own ? (*host)->has_launches || home->has_launches
                   : (*host)->has_launches && source->build_index == entry->build_index &&
                         mentions((*host)->file, entry->bare_name))
            launch_read_statements(arena, written, code_of(finder, *host), true, entry, definition);
    }
    written->is_own |= home->has_launches || finder->has_launches;
    if (!is_source && home->has_launches)
        launch_read_statements(arena, written, code_of(finder, home), false, entry, definition);
}

// The mangled name has the types of a template's instance too. A kernel that is extern "C" has only its declaration.
static void list_parameters(Arena *arena, WrittenLaunch *written, const KernelEntry *entry, const SourceFile *file,
                            uint32_t line)
{
    Arena scratch = {0};
    uint32_t count = entry->function->parameters.count;
    const ParsedFunction *function = source_line_syntax(file, line)->function;
    StringList types = name_parameter_types(&scratch, entry->name);
    VariableReader reader = variable_reader(&scratch, source_syntax(file), false);
    for (uint32_t i = 0; i < count; i++) {
        bool is_declared = function && function->outline.is_kernel && function_parameter_count(function) == count;
        const Variable *declared = is_declared ? function_parameter(function, i) : NULL;
        LaunchArgument argument = {.name = declared ? arena_string(arena, declared->outline.name) : NULL};
        if (types.count == count)
            argument.type = constant_type_named(types.items[i]);
        else if (declared && !declared->outline.is_pointer)
            argument.type = constant_type(reader.syntax, declared->specifiers, &reader.resolver);
        argument.is_untyped = types.count != count && !declared;
        if (argument.type.size != entry->function->parameters.items[i].size || argument.type.kind == CONSTANT_DIM3)
            argument.type = (ConstantType){0};
        PUSH(arena, written->arguments, argument);
    }
    arena_free(&scratch);
}

static void pack_arguments(Arena *arena, WrittenLaunch *written, const CubinFunction *function)
{
    uint32_t size = function->parameter_bytes;
    uint8_t *bytes = NULL;
    bool *is_given = NULL;
    for (uint32_t i = 0; i < written->arguments.count; i++) {
        Constant value = written->arguments.items[i].value;
        Parameter place = function->parameters.items[i];
        if (!value.type.kind || (uint64_t)place.offset + place.size > size)
            continue;
        bytes = bytes ? bytes : NEW_ARRAY(arena, uint8_t, size);
        is_given = is_given ? is_given : NEW_ARRAY(arena, bool, size);
        float narrow = (float)value.real;
        const void *real = place.size == sizeof narrow ? (const void *)&narrow : &value.real;
        memcpy(bytes + place.offset, value.type.kind == CONSTANT_REAL ? real : &value.integer, place.size);
        memset(is_given + place.offset, true, place.size);
    }
    written->launch.arguments = (Bytes){bytes, bytes ? size : 0};
    written->launch.is_given = is_given;
}

static void take_options(Arena *arena, LaunchFinder *finder, WrittenLaunch *written, const KernelEntry *entry)
{
    launch_take(written, &finder->request.given, LAUNCH_IN_OPTIONS);
    for (uint32_t i = 0; i < finder->request.arguments.count; i++) {
        const char *setting = finder->request.arguments.items[i];
        bool is_found = false;
        Error error;
        if (!launch_set_argument(written, entry, setting, LAUNCH_IN_OPTIONS, &is_found, &error))
            add_problem(finder, arena_format(arena, "--arg '%s': %s", setting, error.message));
        if (is_found)
            finder->is_used[i] = true;
    }
}

static const Gpu *choose_gpu(const LaunchRequest *request, Arch arch)
{
    if (request->given.gpu || request->ignores_local_gpu)
        return request->given.gpu;
    const Gpu *gpu = gpu_named(local_gpu_name());
    return gpu && gpu->sm == arch.sm ? gpu : NULL;
}

WrittenLaunch launch_find(Arena *arena, LaunchFinder *finder, const KernelEntry *entry, const Kernel *kernel)
{
    const LaunchRequest *request = &finder->request;
    WrittenLaunch written = {.launch.gpu = choose_gpu(request, entry->cubin->arch), .is_own = request->arguments.count};
    const Location *location = entry->is_device_function ? NULL : kernel_location(kernel);
    const SourceFile *file =
        location && !location->file->is_toolkit ? sources_open(finder->sources, location->file, NULL) : NULL;
    HostFile *home = file ? file_of_kernel(finder, location->file->path, file) : NULL;
    bool has_text = home && (home->has_launches || finder->has_launches || mentions(file, "cuwhy:"));
    if (!entry->is_device_function && (has_text || request->arguments.count))
        list_parameters(arena, &written, entry, file, file ? location->line : 0);
    written.launch.is_cupys = cupy_is_cached(entry->origin);
    if (!request->skips_statements)
        launch_read_triton(arena, &written, entry);
    if (has_text) {
        Place definition = {arena_string(arena, home->path), location->line};
        written.has_skipped = request->skips_statements && (home->has_launches || finder->has_launches);
        if (!request->skips_statements)
            read_statements(arena, finder, &written, entry, home, definition);
        StringList problems = launch_read_comment(arena, &written, entry, file, definition);
        EACH (const char *, problem, problems)
            add_problem(finder, *problem);
    }
    take_options(arena, finder, &written, entry);
    pack_arguments(arena, &written, entry->function);
    Place place = written.statements.count == 1 ? written.statements.items[0] : written.comment;
    written.launch.file = place.file;
    written.launch.line = place.line;
    written.is_own |= written.comment.line;
    return written;
}

void launch_finder_problems(Arena *arena, LaunchFinder *finder, StringList *problems)
{
    for (uint32_t i = 0; i < finder->request.arguments.count; i++)
        if (!finder->is_used[i])
            add_problem(finder, arena_format(arena,
                                             "--arg '%s': no kernel that was analysed has that parameter; give its "
                                             "name in the source, or its position from 1",
                                             finder->request.arguments.items[i]));
    strings_sort(finder->problems);
    EACH (const char *, problem, finder->problems)
        if (!strings_have(*problems, *problem))
            PUSH(arena, *problems, arena_string(arena, *problem));
}

static bool lacks_argument(const WrittenLaunch *written, const LaunchArgument *wanted, uint32_t position)
{
    for (uint32_t i = 0; i < written->arguments.count; i++) {
        const LaunchArgument *argument = &written->arguments.items[i];
        if (argument->name && wanted->name ? !strcmp(argument->name, wanted->name) : i == position)
            return !argument->origin;
    }
    return !written->statements.count;
}

void launches_make_comparable(Arena *arena, WrittenLaunch launches[2], const KernelEntry *const entries[2])
{
    for (int side = 0; side < 2; side++) {
        WrittenLaunch *own = &launches[side];
        const WrittenLaunch *other = &launches[!side];
        Launch *launch = &own->launch;
        if (!other->block && own->block != LAUNCH_IN_OPTIONS)
            launch->block[0] = launch->block[1] = launch->block[2] = own->block = 0;
        if (!other->grid && own->grid != LAUNCH_IN_OPTIONS)
            launch->grid[0] = launch->grid[1] = launch->grid[2] = own->grid = 0;
        if (!other->shared && own->shared != LAUNCH_IN_OPTIONS)
            launch->shared_bytes = own->shared = 0;
        launch->has_shared_bytes = own->shared;
        for (uint32_t i = 0; i < own->arguments.count; i++) {
            LaunchArgument *argument = &own->arguments.items[i];
            if (argument->origin != LAUNCH_IN_OPTIONS && lacks_argument(other, argument, i))
                *argument = (LaunchArgument){.name = argument->name};
        }
        pack_arguments(arena, own, entries[side]->function);
    }
}

static bool takes_from(const WrittenLaunch *written, LaunchOrigin origin)
{
    bool takes = written->block == origin || written->grid == origin ||
                 (written->shared == origin && written->launch.shared_bytes);
    EACH (const LaunchArgument, argument, written->arguments)
        takes |= argument->origin == origin;
    return takes;
}

const char *launch_provenance(Arena *arena, const WrittenLaunch *written)
{
    Text text = {.arena = arena};
    if (takes_from(written, LAUNCH_IN_COMMENT))
        text_format(&text, "launch read from the comment at %s:%u", path_base(written->comment.file),
                    written->comment.line);
    if (takes_from(written, LAUNCH_IN_SOURCE)) {
        const Place *first = written->statements.items;
        text_format(&text, "%s from %s:%u", text.size ? " and" : "launch read", path_base(first->file), first->line);
        if (written->statements.count > 1)
            text_format(&text, " and %u more", written->statements.count - 1);
    }
    if (takes_from(written, LAUNCH_IN_METADATA))
        text_format(&text, "%s from %s", text.size ? " and" : "launch read", written->metadata);
    return text.data;
}
