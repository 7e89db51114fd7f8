// Unwinding takes many microseconds, so each stack is unwound once, to learn in which slots its return addresses lie.
// A later call at that depth only reads those slots. That is exact: a return address tells the size of its frame, and
// so where the next one lies. Where an address differs, it leads on to another known stack, or to an unwind.
#include "inject/stacks.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unwind.h>

#include "base/clock.h"
#include "base/path.h"
#include "gpu/frames.h"
#include "inject/log.h"
#include "inject/python.h"

enum { MOST_SITES = 16384, MOST_PATHS = 16384, TABLE_SIZE = 1 << 17 };
enum { MOST_SLOTS = 88, MOST_NATIVE = 64, MOST_PYTHON = 24, INNER_PYTHON = 8 };

// Learning may take this long, and beyond it this part of the time.
static const double FREE_SECONDS = 0.5, TIME_PART = 0.02;

// These lie between stacks_site and the driver's caller.
static const char *const GO_BETWEENS[] = {"libcuda.so", "libcupti", "libcuwhy_inject"};

typedef struct StackSlot {
    const uintptr_t *place;
    uintptr_t value;
} StackSlot;

// What all sites share that differ only in their Python frames.
typedef struct NativeStack {
    CallSite site;
    bool is_in_torch;
} NativeStack;

// One thread's stack at one depth.
typedef struct StackPath {
    const NativeStack *native;
    uint32_t count;
    StackSlot slots[]; // innermost first
} StackPath;

typedef struct LoadedFile {
    uintptr_t start, end, bias;
    const char *path;
    uint64_t stamp;
} LoadedFile;

typedef struct Unwinding {
    uintptr_t below; // the end of the last frame
    LoadedFile last; // it stops in this file
    uint32_t count;
    StackSlot slots[MOST_SLOTS];
    uintptr_t returns[MOST_SLOTS];
} Unwinding;

// From libgcc_s, which is loaded as glibc's backtrace() does it: the program's own copy knows of its generated code.
static struct {
    __typeof__(_Unwind_Backtrace) *walk;
    __typeof__(_Unwind_GetIP) *return_address;
    __typeof__(_Unwind_GetCFA) *frame_end;
} unwinder;

// Paths and sites by key. It is read without the lock, and never more than half full.
static struct {
    _Atomic uint64_t key;
    const void *value;
} table[TABLE_SIZE];

static _Atomic uint32_t site_count, path_count, key_count;
static _Atomic double seconds_spent;
static double start_time;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // for all that follows, and to add to what precedes
static Arena memory;
static Map strings = {.arena = &memory}, natives = {.arena = &memory}, site_numbers = {.arena = &memory};
static Map stamps = {.arena = &memory};
static LIST(LoadedFile) files;

// The loader's lock is held here already. Waiting for it later, inside a call, could deadlock.
__attribute__((constructor)) static void load(void)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW);
    if (library) {
        unwinder.walk = dlsym(library, "_Unwind_Backtrace");
        unwinder.return_address = dlsym(library, "_Unwind_GetIP");
        unwinder.frame_end = dlsym(library, "_Unwind_GetCFA");
    }
    python_find(RTLD_DEFAULT);
    dlerror();
    start_time = clock_now();
}

static const void *table_get(uint64_t key)
{
    key |= 1;
    for (uint64_t at = key >> 1, found; (found = table[at % TABLE_SIZE].key); at++)
        if (found == key)
            return table[at % TABLE_SIZE].value;
    return NULL;
}

static void table_put(uint64_t key, const void *value)
{
    if (key_count >= TABLE_SIZE / 2 || table_get(key))
        return;
    uint64_t at = key >> 1;
    while (table[at % TABLE_SIZE].key)
        at++;
    table[at % TABLE_SIZE].value = value;
    table[at % TABLE_SIZE].key = key | 1;
    key_count++;
}

static bool may_learn(double now)
{
    return site_count < MOST_SITES && key_count < TABLE_SIZE / 2 &&
           seconds_spent < FREE_SECONDS + TIME_PART * (now - start_time);
}

static const char *intern(const char *string)
{
    return string ? map_entry(&strings, string, strlen(string) + 1)->key : NULL;
}

static uint64_t stamp_of(const char *path)
{
    struct stat file;
    return stat(path, &file) ? 0 : frame_stamp(&file);
}

static bool holds(const LoadedFile *file, uintptr_t address)
{
    return address >= file->start && address < file->end;
}

// Finds the segment that holds `start`.
static int find_segment(struct dl_phdr_info *object, size_t size, void *wanted)
{
    (void)size;
    LoadedFile *file = wanted;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        LoadedFile found = {start, start + segment->p_memsz, object->dlpi_addr, object->dlpi_name, 0};
        if (segment->p_type == PT_LOAD && holds(&found, file->start)) {
            *file = found;
            return 1;
        }
    }
    return 0;
}

// The loader's name for a file may be relative to a folder that the program has left. The kernel's is whole, and tells
// if the file has been replaced.
static void name_file(LoadedFile *file, uintptr_t address)
{
    static const char deleted[] = " (deleted)";
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t size = 0;
    while (maps && getline(&line, &size, maps) > 0) {
        char *rest, *path = strchr(line, '/');
        uintptr_t start = strtoul(line, &rest, 16);
        if (!path || address < start || address >= strtoul(rest + 1, NULL, 16))
            continue;
        path[strcspn(path, "\n")] = 0;
        if (ends_with(path, deleted))
            path[strlen(path) - strlen(deleted)] = 0;
        else
            file->stamp = stamp_of(path);
        file->path = path;
        break;
    }
    file->path = intern(file->path);
    free(line);
    if (maps)
        fclose(maps);
}

// Without a path for generated code.
static LoadedFile file_at(uintptr_t address)
{
    EACH (LoadedFile, file, files)
        if (holds(file, address))
            return *file;
    LoadedFile file = {.start = address};
    if (dl_iterate_phdr(find_segment, &file)) {
        name_file(&file, address);
        PUSH(&memory, files, file);
    }
    return file;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
static const uintptr_t *slot_of(uintptr_t return_address, uintptr_t below, uintptr_t end)
{
#ifdef __x86_64__
    below = end - sizeof(uintptr_t); // where the call put it
#endif
    for (const uintptr_t *slot = (const uintptr_t *)below; (uintptr_t)slot < end; slot++)
        if (!((*slot ^ return_address) << 16)) // the high bits may hold a signature
            return slot;
    return NULL;
}
// NOLINTEND(performance-no-int-to-ptr)

static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *state)
{
    Unwinding *found = state;
    uintptr_t address = unwinder.return_address(context), end = unwinder.frame_end(context);
    if (end <= found->below) // still within stacks_site, unless the program has gone to another stack
        return found->count ? _URC_END_OF_STACK : _URC_NO_REASON;
    const uintptr_t *slot = address ? slot_of(address, found->below, end) : NULL;
    if (!slot)
        return _URC_END_OF_STACK;
    found->below = end;
    found->returns[found->count] = address;
    found->slots[found->count++] = (StackSlot){slot, *slot};
    return found->count == MOST_SLOTS || holds(&found->last, address) ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static bool is_go_between(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(GO_BETWEENS); i++)
        if (starts_with(path_base(path), GO_BETWEENS[i]))
            return true;
    return false;
}

static const NativeStack *native_stack(const char *call, const Unwinding *found)
{
    StackFrame frames[MOST_NATIVE];
    uint32_t count = 0;
    uint64_t key = (uintptr_t)intern(call);
    bool is_in_torch = false;
    for (uint32_t i = 0; i < found->count && count < MOST_NATIVE; i++) {
        uintptr_t address = found->returns[i] - 1; // within the call, whose line may differ from the next instruction's
        LoadedFile file = file_at(address);
        if (!file.path || (!count && is_go_between(file.path)))
            continue;
        frames[count++] = (StackFrame){.file = file.path, .address = address - file.bias, .stamp = file.stamp};
        key = key_mix(key, address);
        is_in_torch |= starts_with(path_base(file.path), "libtorch_cpu");
    }
    NativeStack *native = MAP_SLOT(&natives, &key, sizeof key, NativeStack);
    if (!native->site.call)
        *native = (NativeStack){
            {intern(call), .native = {arena_copy(&memory, frames, count * sizeof *frames), count, count}}, is_in_torch};
    return native;
}

// A program may load the interpreter after the driver, or for itself alone.
static void look_for_python(const NativeStack *native)
{
    static atomic_flag has_looked = ATOMIC_FLAG_INIT;
    EACH (StackFrame, frame, native->site.native)
        if (starts_with(path_base(frame->file), "libpython3") && !atomic_flag_test_and_set(&has_looked)) {
            void *library = dlopen(frame->file, RTLD_LAZY | RTLD_NOLOAD);
            if (library)
                python_find(library);
        }
}

// Under Python, what lies beyond the interpreter's first frame says nothing.
__attribute__((noinline)) static const NativeStack *learn_path(uint64_t key, const char *call, uintptr_t depth,
                                                               bool is_in_python)
{
    double now = clock_now();
    if (!unwinder.walk || path_count >= MOST_PATHS || !may_learn(now))
        return NULL;
    Unwinding found = {.below = depth};
    if (is_in_python) {
        found.last.start = (uintptr_t)python_address();
        dl_iterate_phdr(find_segment, &found.last);
    }
    unwinder.walk(on_frame, &found);
    pthread_mutex_lock(&lock);
    StackPath *path = arena_alloc(&memory, 1, sizeof *path + found.count * sizeof(StackSlot));
    *path = (StackPath){native_stack(call, &found), found.count};
    memcpy(path->slots, found.slots, found.count * sizeof(StackSlot));
    table_put(key, path);
    path_count++;
    seconds_spent = seconds_spent + (clock_now() - now);
    pthread_mutex_unlock(&lock);
    if (!python_address())
        look_for_python(path->native);
    return path->native;
}

// Leaves in `key` where the stack belongs, if it is new.
static const NativeStack *find_path(uint64_t *key)
{
    uint32_t at = 0;
    for (const StackPath *path; (path = table_get(*key));) {
        while (at < path->count && *path->slots[at].place == path->slots[at].value)
            at++;
        if (at >= path->count)
            return path->native;
        *key = key_mix(key_mix(*key, at), *path->slots[at].place);
    }
    return NULL;
}

// Of a deep stack, the user's frames and what each of them calls matter most.
static uint32_t choose_frames(const PythonStack *stack, Arena *scratch, StackFrame *chosen)
{
    StackFrame *all = NEW_ARRAY(scratch, StackFrame, stack->count + 1);
    uint32_t count = 0, kept = 0;
    for (uint32_t i = 0; i < stack->count; i++)
        count += python_describe(scratch, stack->frames[i], &all[count]);
    for (uint32_t i = 0; i < count && kept < MOST_PYTHON; i++)
        if (i < INNER_PYTHON || i + 1 == count || !frame_is_packaged(all[i].file) ||
            !frame_is_packaged(all[i + 1].file))
            chosen[kept++] = all[i];
    return kept;
}

static uint64_t source_stamp(const char *path)
{
    uint64_t *stamp = MAP_SLOT(&stamps, (const void *)&path, sizeof path, uint64_t);
    return *stamp ? *stamp : (*stamp = stamp_of(path));
}

static const uint32_t *add_site(const NativeStack *native, StackFrame *frames, uint32_t count)
{
    uint64_t key = (uintptr_t)native;
    for (StackFrame *frame = frames; frame < frames + count; frame++) {
        frame->file = intern(frame->file);
        frame->function = intern(frame->function);
        frame->stamp = source_stamp(frame->file);
        key = key_mix(key_mix(key + frame->line, (uintptr_t)frame->file), (uintptr_t)frame->function);
    }
    uint32_t *number = MAP_SLOT(&site_numbers, &key, sizeof key, uint32_t);
    if (!*number) {
        CallSite site = native->site;
        site.python.items = frames;
        site.python.count = count;
        *number = log_add_site(&site);
        site_count++;
    }
    return number;
}

__attribute__((noinline)) static uint32_t learn_site(uint64_t key, const NativeStack *native, const PythonStack *python)
{
    double now = clock_now();
    if (!may_learn(now))
        return 0;
    Arena scratch = {0};
    StackFrame frames[MOST_PYTHON];
    uint32_t count = python->count ? choose_frames(python, &scratch, frames) : 0;
    pthread_mutex_lock(&lock);
    const uint32_t *site = add_site(native, frames, count);
    table_put(key, site);
    seconds_spent = seconds_spent + (clock_now() - now);
    pthread_mutex_unlock(&lock);
    arena_free(&scratch);
    return *site;
}

__attribute__((noinline)) uint32_t stacks_site(const char *call, uint32_t callback_id)
{
    static _Thread_local bool serves_backward;
    PythonStack python;
    python_read(&python);
    uintptr_t depth = (uintptr_t)&python;
    uint64_t key = key_mix(key_mix(depth, python.count > 0), callback_id);
    const NativeStack *native = find_path(&key);
    if (!native && !(native = learn_path(key, call, depth, python.count)))
        return 0;
    if (serves_backward || (native->is_in_torch && !python.count))
        serves_backward |= python_add_waiter(&python);
    key = key_mix(~(uintptr_t)native, python.key);
    const uint32_t *site = table_get(key);
    return site ? *site : learn_site(key, native, &python);
}
