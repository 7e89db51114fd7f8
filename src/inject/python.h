// The frames of CPython 3.9 to 3.14, read without the GIL. Any other interpreter has none.
#pragma once

#include "base/text.h"
#include "gpu/events.h"

enum { PYTHON_DEPTH = 128 };

// Good while its threads stay in their calls.
typedef struct PythonStack {
    uint32_t count;
    uint64_t key; // equal for equal stacks
    struct PythonFrame {
        const char *code;
        int offset;
    } frames[PYTHON_DEPTH]; // innermost first
} PythonStack;

static inline uint64_t key_mix(uint64_t key, uint64_t more)
{
    __uint128_t product = (__uint128_t)(key ^ more ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// As UTF-8. Python keeps a path's stray bytes as surrogates, which become those bytes again.
static inline void character_add(Text *text, uint32_t character)
{
    bool is_byte = character < 0x80 || (character >= 0xdc80 && character <= 0xdcff);
    int more = is_byte ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    uint8_t bytes[4] = {(uint8_t)(more ? 0xff80U >> more | character >> 6 * more : character)};
    for (int i = 1; i <= more; i++)
        bytes[i] = (uint8_t)(0x80 | (character >> 6 * (more - i) & 0x3f));
    text_add_bytes(text, bytes, (size_t)more + 1);
}

// Looks for the interpreter in what dlopen gave, unless one is known. This takes the loader's lock.
void python_find(void *library);
const void *python_address(void); // of some of its code, or NULL

void python_read(PythonStack *stack); // the calling thread's

// Adds those of the thread that waits in PyTorch's backward(), if it is clear which that is.
bool python_add_waiter(PythonStack *stack);

// False for a frame that has no line.
bool python_describe(Arena *arena, struct PythonFrame frame, StackFrame *described);
