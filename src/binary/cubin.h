// One cubin: its sections, symbols, and what .nv.info records about each function.
#pragma once

#include "base/bytes.h"
#include "base/list.h"
#include "binary/arch.h"

// The section in which -lineinfo keeps a copy of the PTX.
#define CUBIN_PTX_SECTION ".nv_debug_ptx_txt"

typedef struct CubinSymbol {
    const char *name;
    uint32_t section; // 0 if undefined; always an index into Cubin.sections
    uint64_t value, size;
    bool is_function, is_kernel, is_managed;
} CubinSymbol;

typedef struct Relocation {
    uint64_t offset;
    int64_t addend;
    uint32_t type;
    const CubinSymbol *symbol;
} Relocation;

typedef struct CubinSection {
    const char *name;
    Bytes bytes; // empty where the file holds none
    uint64_t size;
    bool is_shared;                       // holds __shared__ variables
    LIST(Relocation) relocations;         // .rel and .rela together, by offset
    LIST(const CubinSymbol *) symbols;    // the functions and variables in it, by value
    const struct CubinFunction *function; // for a .text section
} CubinSection;

typedef struct Parameter {
    uint32_t offset, size; // from the start of the parameter block
} Parameter;

typedef struct JumpTable {
    uint32_t branch; // the indirect branch's offset
    IndexList targets;
} JumpTable;

// A kernel or device function with a .text section of its own. Without -rdc, its callees lie in that section too.
typedef struct CubinFunction {
    const CubinSymbol *symbol;
    const CubinSection *code;
    const CubinSection *constants; // .nv.constant2.NAME, or NULL
    uint32_t registers;
    uint32_t frame_bytes, stack_bytes; // its own frame; with its callees'
    uint32_t shared_bytes;             // static, as the user declared it
    uint32_t register_cap;             // 0 for none
    uint32_t barriers;
    uint32_t virtual_resources;               // that a block takes of its SM, as tensor memory does
    uint32_t max_block[3], required_block[3]; // launch bounds; 0 for none
    uint64_t cluster_hash;                    // of its attributes on clusters; 0 for none
    uint64_t other_hash; // of the other attributes that the driver may act on and that its code does not imply
    uint32_t parameter_base, parameter_bytes; // in constant bank 0
    LIST(Parameter) parameters;               // in order of declaration
    IndexList spills;                         // offsets of the instructions that spill or refill, ascending
    LIST(JumpTable) jump_tables;
    LIST(const struct CubinFunction *) callees; // the other sections' device functions that its code names
} CubinFunction;
typedef LIST(const CubinFunction *) CubinFunctionList;

typedef struct Cubin {
    Bytes bytes;
    Arch arch;
    bool is_relocatable;         // -rdc, not yet linked
    bool is_debug;               // holds ptxas's debug information (-G), not just lines
    bool marks_spills;           // its ptxas fills CubinFunction.spills
    LIST(CubinSection) sections; // by ELF index
    LIST(CubinSymbol) symbols;   // by ELF index
    LIST(CubinFunction) functions;
    const CubinSection *addresses; // .nv.constant4, whose relocations name globals and external functions; or NULL
    struct LineTable *lines;       // NULL without line information
    bool is_compiled;              // by cuwhy, which has then heard ptxas
    StringList notices;            // ptxas's on performance, each of which names a function
} Cubin;

const CubinSection *cubin_section(const Cubin *cubin, const char *name);             // NULL if none
const Relocation *cubin_relocation_at(const CubinSection *section, uint64_t offset); // NULL if none

void cubin_sort_relocations(CubinSection *section); // which that look-up needs
