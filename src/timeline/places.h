// The parts of timeline_find_places: what the program's files say of an address, and what a function's name tells.
#pragma once

#include "base/map.h"
#include "timeline/timeline.h"

// A function that a call lies in, inlined or not.
typedef struct HostFrame {
    const char *symbol; // as the file has it, mangled or not; or NULL
    const char *name;   // qualified, without parameters and template arguments; "" if it is unknown
    Place place;
    bool is_toolkit; // its source is
} HostFrame;

typedef struct HostAddress {
    uint64_t address;
    const char *symbol;
    LIST(HostFrame) frames; // innermost first; at least one
} HostAddress;

// An executable or library, as it was during the run.
typedef struct ProgramFile {
    const char *path;
    uint64_t stamp;
    bool is_framework;          // so that its lines are not wanted
    LIST(HostAddress *) wanted; // by address, once it is read
    uint64_t lowest_caller;     // of the driver
    const char *lacks;          // why an address has no line
    bool has_symbols;
} ProgramFile;

// Fills in the addresses, from the file and its debug information on this machine.
void program_file_read(Arena *arena, ProgramFile *file);

const char *host_name(Arena *arena, const char *symbol); // as HostFrame has it
bool host_file_is_framework(const char *path);
bool host_source_is_framework(const char *path);
bool host_name_is_framework(const char *name);
bool host_name_is_runtime(const char *name); // such as cudaMalloc, though the user's own may be named so too
bool host_name_is_library(const char *name); // such as cublasSgemm

// The kernel that nvcc's launch stub is for, or NULL if that is none.
const char *host_stub_kernel(Arena *arena, const HostFrame *frame);

// What the user would call a framework's function, or NULL if it is not one that they call.
const char *host_call_name(Arena *arena, const HostFrame *frame);
const char *host_torch_name(Arena *arena, const HostFrame *frame); // in Python
const char *host_python_name(Arena *arena, const StackFrame *frame);
