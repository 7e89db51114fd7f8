// Any paths in, kernels out: source, PTX, binaries, and folders of them.
#pragma once

#include "input/disassembly.h"
#include "input/kernel.h"
#include "toolchain/compile.h"

typedef struct InputOptions {
    BuildOptions build;
    StringList kernel_globs; // matched against the demangled, the bare and the mangled name; none selects all
    unsigned jobs;           // how many files are compiled at once; 0 or 1 for one

    bool uses_shelves; // the caller takes a kernel from its shelf to use its cubin's bytes: see shelf.h
    bool marks_likeness;
    void (*on_part_read)(uint32_t done, uint32_t total); // may be NULL; many threads call it at once
} InputOptions;

typedef struct KernelEntry {
    const char *name, *mangled_name; // "ns::scale<4>(float*)" with any return type, and "_ZN2ns5scale..."
    const char *bare_name;           // "scale"
    const char *origin;              // such as "lib.a(k.o)"
    const Cubin *cubin;
    const CubinFunction *function;
    bool is_device_function;
    struct Disassembly *disassembly; // for kernel_load
    struct Shelf *shelf;             // NULL for a cubin that is always at hand
    uint64_t code_bytes;             // with its callees
    uint64_t content;                // a hash of its name, code and constants
    uint64_t likeness;               // equal for kernels that differ in name alone; 0 if it was not asked for
} KernelEntry;
typedef LIST(KernelEntry) KernelEntryList;

typedef struct Input {
    KernelEntryList kernels; // in the order of the paths, then of a folder's files, then by name
    StringList problems;     // one message for each bad member of an archive or folder, which was left out
    StringList remarks;      // sentences: which architecture was chosen and why, and which others exist
    const char *no_match;    // the message for it, if `kernels` is empty; only input_open_side allows that
} Input;

// Fails if a path is bad or gives no kernel, or if no kernel matches. The result keeps no pointer to the arguments.
Input *input_open(StringList paths, const InputOptions *options, Error *error);
void input_close(Input *input); // NULL is allowed

// The same for one side of a comparison, which may lack the kernels asked for .
Input *input_open_side(StringList paths, const InputOptions *options, Error *error);

// The same for a cubin in memory, which it copies. Messages call it `origin`.
Input *input_open_cubin(Bytes cubin, const char *origin, const InputOptions *options, Error *error);

bool input_is_source(const Input *input);
bool input_holds(const Input *input, Arch arch);  // some part has machine code for it
bool input_offers(const Input *input, Arch arch); // every part has, or is source or PTX that can be built for it

// Spares nvdisasm the other kernels. If it is called at all, call it for each kernel that will be loaded, on one
// thread, before the first is.
void kernel_expect(const KernelEntry *entry);

// Many threads may call it at once. The result lives in `arena`, and points into the Input too. They take
// the kernel from its shelf, if it has one, and the caller returns it.
Kernel *kernel_load(Arena *arena, const KernelEntry *entry, Error *error);
Kernel *kernel_read(Arena *arena, const KernelEntry *entry, Reading reading, Error *error); // the first reads quickly
