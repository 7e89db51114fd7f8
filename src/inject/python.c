// A thread's frames change only while that thread runs Python, so inside a call it may read its own without the GIL.
// Another thread's may change at any time, and are read through the kernel, which fails where a load would crash.
#include "inject/python.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"

enum { OLDEST = 9, MOST_THREADS = 256, LONGEST_NAME = 4096 };

// Offsets that all versions share, in an object, a type, a thread's state and a string.
enum { OBJECT_TYPE = 8, OBJECT_SIZE = 16, TYPE_SIZE = 32, THREAD_NEXT = 8, STRING_STATE = 32 };
enum { STRING_COMPACT = 32, STRING_ASCII = 64, OWNED_BY_C = 3, FRAME_BYTES = 112, CODE_BYTES = 136, NONE = 255 };

typedef struct PythonLayout {
    uint8_t top, top_within;                   // the innermost frame: in the thread's state, or in what that points to
    uint8_t previous, code, position, owner;   // in a frame
    uint8_t position_unit;                     // 0 if the position is a pointer
    uint8_t file, name, first_line;            // in a code object
    uint8_t ascii_characters, wide_characters; // in a string
} PythonLayout;

static const PythonLayout LAYOUTS[] = {
    {24, NONE, 24, 32, 104, NONE, 1, 104, 112, 40, 48, 72}, // 3.9
    {24, NONE, 24, 32, 96, NONE, 2, 104, 112, 40, 48, 72},  // 3.10
    {56, 8, 48, 32, 56, 69, 0, 112, 128, 72, 48, 72},       // 3.11
    {56, 0, 8, 0, 56, 70, 0, 112, 128, 68, 40, 56},         // 3.12
    {72, NONE, 8, 0, 56, 70, 0, 112, 128, 68, 40, 56},      // 3.13
    {72, NONE, 8, 0, 56, 74, 0, 112, 128, 68, 40, 56},      // 3.14
};

// None of these needs the GIL.
static struct Interpreter {
    const char *code_type;
    int (*is_running)(void);
    const char *(*this_thread)(void);
    void *(*main)(void);
    const char *(*first_thread)(void *);
    int (*line_at)(const char *, int);
} python;
static const PythonLayout *_Atomic known_layout;
static const char *_Atomic waiting_thread; // forgotten when it makes a call of its own

static const char *pointer_at(const char *object, size_t offset)
{
    const char *value;
    memcpy((void *)&value, object + offset, sizeof value);
    return value;
}

static int64_t long_at(const char *object, size_t offset)
{
    return (intptr_t)pointer_at(object, offset);
}

static int int_at(const char *object, size_t offset)
{
    int value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

// Alphas and betas may have any layout.
static const PythonLayout *layout_of(const char *version)
{
    char *rest = NULL;
    unsigned long minor = strncmp(version, "3.", 2) ? 0 : strtoul(version + 2, &rest, 10);
    if (minor < OLDEST || minor - OLDEST >= COUNT_OF(LAYOUTS))
        return NULL;
    rest += strspn(rest, ".0123456789");
    return *rest == 'a' || *rest == 'b' ? NULL : &LAYOUTS[minor - OLDEST];
}

void python_find(void *library)
{
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    const char *(*version)(void) = dlsym(library, "Py_GetVersion");
    const PythonLayout *layout = version && !known_layout ? layout_of(version()) : NULL;
    if (!layout)
        return;
    struct Interpreter found = {dlsym(library, "PyCode_Type"),
                                dlsym(library, "Py_IsInitialized"),
                                dlsym(library, "PyGILState_GetThisThreadState"),
                                dlsym(library, "PyInterpreterState_Main"),
                                dlsym(library, "PyInterpreterState_ThreadHead"),
                                dlsym(library, "PyCode_Addr2Line")};
    if (!found.code_type || !found.is_running || !found.this_thread || !found.main || !found.first_thread ||
        !found.line_at)
        return;
    // In a build that is free-threaded or traces references, every object starts otherwise.
    if (pointer_at(found.code_type, OBJECT_TYPE) != dlsym(library, "PyType_Type") ||
        atomic_flag_test_and_set(&is_taken))
        return;
    python = found;
    known_layout = layout;
}

const void *python_address(void)
{
    return known_layout ? (const void *)python.line_at : NULL;
}

// The object itself, or if it is another thread's a copy of its start. NULL if it cannot be read.
static const char *look_at(const char *object, char *copy, size_t size)
{
    if (!copy || !object)
        return object;
    struct iovec to = {copy, size}, from = {(void *)object, size};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)size ? copy : NULL;
}

static const char *top_frame(const PythonLayout *layout, const char *thread, char *copy)
{
    const char *state = look_at(thread, copy, layout->top + sizeof(void *));
    const char *top = state ? pointer_at(state, layout->top) : NULL;
    if (layout->top_within == NONE)
        return top;
    top = look_at(top, copy, layout->top_within + sizeof(void *));
    return top ? pointer_at(top, layout->top_within) : NULL;
}

// NULL for the frames that mark where C called Python. Since 3.14 the pointer has tags in its low bits.
static const char *code_of(const PythonLayout *layout, const char *frame)
{
    const char *code = pointer_at(frame, layout->code);
    return layout->owner != NONE && frame[layout->owner] >= OWNED_BY_C ? NULL : code - ((uintptr_t)code & 3);
}

// A code object's address may be used again, so its file's name counts too: the end, which differs most.
static uint64_t code_key(const PythonLayout *layout, const char *code)
{
    const char *file = pointer_at(code, layout->file);
    uint64_t key = (uintptr_t)code + ((uint64_t)int_at(code, layout->first_line) << 48);
    if (!(file[STRING_STATE] & STRING_COMPACT))
        return key;
    const char *end = file + layout->ascii_characters + long_at(file, OBJECT_SIZE);
    return key_mix(key, (uint64_t)long_at(end - 16, 0)) + (uint64_t)long_at(end - 8, 0);
}

static void add_frames(const PythonLayout *layout, const char *thread, bool is_own, PythonStack *stack)
{
    char copies[2][FRAME_BYTES], *copy = is_own ? NULL : copies[0];
    const char *frame = top_frame(layout, thread, copy);
    int64_t instructions = long_at(python.code_type, TYPE_SIZE); // they follow the code object's fields
    for (int left = 2 * PYTHON_DEPTH; left && stack->count < PYTHON_DEPTH; left--) {
        if (!(frame = look_at(frame, copy, FRAME_BYTES)))
            return;
        const char *code = code_of(layout, frame), *seen = look_at(code, is_own ? NULL : copies[1], FRAME_BYTES);
        if (seen && pointer_at(seen, OBJECT_TYPE) == python.code_type) {
            int offset = layout->position_unit
                             ? int_at(frame, layout->position) * layout->position_unit
                             : (int)(long_at(frame, layout->position) - (intptr_t)code - instructions);
            stack->frames[stack->count++] = (struct PythonFrame){code, offset};
            stack->key = key_mix(stack->key + (uint64_t)offset, code_key(layout, code));
        }
        frame = pointer_at(frame, layout->previous);
    }
}

void python_read(PythonStack *stack)
{
    stack->count = 0;
    stack->key = 0;
    const PythonLayout *layout = known_layout;
    const char *thread = layout && python.is_running() ? python.this_thread() : NULL;
    if (!thread)
        return;
    if (thread == waiting_thread)
        waiting_thread = NULL;
    add_frames(layout, thread, true, stack);
}

// Whether another thread's string ends so.
static bool has_end(const PythonLayout *layout, const char *string, const char *end)
{
    char copy[STRING_STATE + 1];
    if (!look_at(string, copy, sizeof copy))
        return false;
    size_t length = (size_t)long_at(copy, OBJECT_SIZE), size = strlen(end), width = copy[STRING_STATE] >> 2 & 7;
    size_t start = copy[STRING_STATE] & STRING_ASCII ? layout->ascii_characters : layout->wide_characters;
    char characters[128];
    if (length < size || !width || size * width > sizeof characters ||
        !look_at(string + start + (length - size) * width, characters, size * width))
        return false;
    for (size_t i = 0; i < size; i++)
        if (characters[i * width] != end[i])
            return false;
    return true;
}

static bool waits_in_backward(const PythonLayout *layout, const char *thread)
{
    char copy[CODE_BYTES];
    const char *frame = look_at(top_frame(layout, thread, copy), copy, FRAME_BYTES);
    const char *code = frame ? look_at(code_of(layout, frame), copy, CODE_BYTES) : NULL;
    if (!code || pointer_at(code, OBJECT_TYPE) != python.code_type)
        return false;
    const char *file = pointer_at(code, layout->file), *name = pointer_at(code, layout->name);
    if (has_end(layout, file, "torch/autograd/graph.py"))
        return has_end(layout, name, "_engine_run_backward");
    return has_end(layout, file, "torch/autograd/__init__.py") && // before PyTorch 2.3
           (has_end(layout, name, "backward") || has_end(layout, name, "grad"));
}

// Gives the thread, or NULL if there is none or there are several.
static const char *find_waiter(const PythonLayout *layout)
{
    void *interpreter = python.main();
    const char *thread = interpreter ? python.first_thread(interpreter) : NULL, *found = NULL;
    for (int left = MOST_THREADS; thread && left; left--) {
        if (waits_in_backward(layout, thread)) {
            if (found)
                return NULL;
            found = thread;
        }
        char copy[THREAD_NEXT + sizeof(void *)];
        thread = look_at(thread, copy, sizeof copy) ? pointer_at(copy, THREAD_NEXT) : NULL;
    }
    return found;
}

// A search takes some system calls, so its answer stands for a while, or until that thread is seen to have moved on.
bool python_add_waiter(PythonStack *stack)
{
    enum { TIMES_ITS_COST = 50 };
    static _Thread_local struct {
        const char *thread;
        double until;
        PythonStack stack;
    } last;
    const PythonLayout *layout = known_layout;
    if (!layout || !python.is_running())
        return false;
    double now = clock_now();
    if (now >= last.until || last.thread != waiting_thread) {
        last.stack.count = 0;
        last.stack.key = 0;
        waiting_thread = last.thread = find_waiter(layout);
        if (last.thread)
            add_frames(layout, last.thread, false, &last.stack);
        last.until = now + (last.thread ? TIMES_ITS_COST : TIMES_ITS_COST / 5) * (clock_now() - now);
    }
    for (uint32_t i = 0; i < last.stack.count && stack->count < PYTHON_DEPTH; i++)
        stack->frames[stack->count++] = last.stack.frames[i];
    stack->key = key_mix(stack->key, last.stack.key);
    return last.stack.count;
}

static const char *string_of(Arena *arena, const PythonLayout *layout, const char *string)
{
    size_t length = (size_t)long_at(string, OBJECT_SIZE), width = string[STRING_STATE] >> 2 & 7;
    if (!(string[STRING_STATE] & STRING_COMPACT) || length > LONGEST_NAME || !width || width > sizeof(uint32_t))
        return NULL;
    const char *at =
        string + (string[STRING_STATE] & STRING_ASCII ? layout->ascii_characters : layout->wide_characters);
    Text text = {.arena = arena};
    for (size_t i = 0; i < length; i++) {
        uint32_t character = 0;
        memcpy(&character, at + i * width, width);
        character_add(&text, character);
    }
    return text_string(&text);
}

bool python_describe(Arena *arena, struct PythonFrame frame, StackFrame *described)
{
    const PythonLayout *layout = known_layout;
    if (pointer_at(frame.code, OBJECT_TYPE) != python.code_type || frame.offset < 0 ||
        (!layout->position_unit && frame.offset >= 2 * long_at(frame.code, OBJECT_SIZE)))
        return false;
    int line = python.line_at(frame.code, frame.offset);
    *described = (StackFrame){.file = string_of(arena, layout, pointer_at(frame.code, layout->file)),
                              .function = string_of(arena, layout, pointer_at(frame.code, layout->name)),
                              .line = (uint32_t)line};
    return described->file && line > 0;
}
