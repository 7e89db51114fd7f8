// Keeps the cubins that the driver loads, and finds the kernel and the cubin behind a launch's handle.
#pragma once

#include "gpu/cupti.h"
#include "inject/tally.h"

typedef struct Binding {
    CUfunction function; // a true CUfunction, even if the program passed a CUkernel
    CUmodule module;
    TalliedKernel *kernel;
    const char *mangled_name;
    const char *closed_library; // NULL, or what shows that the kernel is NVIDIA's closed code
    Bytes cubin;                // empty if it is closed or was not seen
    uint64_t cubin_hash;        // as in the trace
    ParameterList parameters;
    uint32_t argument_bytes;
    const void *source; // for modules_source
} Binding;

void modules_start(const char *folder);

void modules_note_load(CUcontext context, const CUpti_ModuleResourceData *module);
void modules_note_unload(const CUpti_ModuleResourceData *module);

// `lasting_code` is what the library was loaded from, or NULL if the program may free that. A part is a kernel or a
// module of a library, or the function of a kernel.
void modules_note_library(const void *library, const void *lasting_code);
void modules_note_part(const void *part, const void *whole);
void modules_forget_library(const void *library);

// The fatbin or PTX in what the driver was given. Empty for a bare cubin, or NULL.
Bytes modules_source(const void *code);
const void *modules_keep_source(const void *code); // a lasting copy of that, or NULL

// Around a call such as cuModuleLoadData, which is the only time that a module and its cubin are seen together.
void modules_enter_load_call(void);
void modules_leave_load_call(CUmodule module); // NULL if it failed

// `handle` is a CUfunction or a CUkernel. The first use of an open cubin saves it in the folder.
bool modules_bind(CUcontext context, void *handle, Binding *binding);

// Tells the code of NVIDIA's closed libraries, which may be timed but never saved or disassembled.

enum { LONGEST_ORIGIN = 64 };

// Each gives "" for open code.
typedef struct Origin {
    char closed_library[LONGEST_ORIGIN];
} Origin;

// By the library that made the driver call which this thread is in.
Origin origin_of_caller(void);

// By the names of its kernels, which is all that is left to go on when a library was linked statically.
Origin origin_of_name(const char *mangled_name);
Origin origin_of_cubin(Bytes cubin);
