// A kernel as it is listed, before any of its code is decoded.
#pragma once

#include "binary/cubin.h"

typedef struct KernelEntry {
    const char *name, *mangled_name; // "ns::scale<4>(float*)"  and "_ZN2ns5scale..."
    const char *bare_name;           // "scale"
    const char *short_name;          // in every report: it tells it from the others of its input, and works as --kernel
    const char *origin;              // such as "lib.a(k.o)"
    const Cubin *cubin;
    const CubinFunction *function;
    bool is_device_function;
    uint32_t build_index;            // of its source, which -p may have built in several ways
    bool is_repeat;                  // whether an earlier build has the same code
    struct Disassembly *disassembly; // for kernel_read
    struct LazyCubin *lazy;          // NULL for a cubin that is always at hand
    uint64_t code_bytes;             // with its callees
    uint64_t content;                // a hash of its name, code, constants and resources
    uint64_t code_hash;              // equal for kernels that differ in name alone; 0 if it was not asked for
} KernelEntry;
typedef LIST(KernelEntry) KernelEntryList;
