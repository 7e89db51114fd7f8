// Every memory access with its address in each lane, and the accesses that belong together.
#pragma once

#include "analysis/footprint.h"
#include "analysis/warp.h"

typedef enum AccessKind {
    ACCESS_LOAD = TRAIT_LOADS,
    ACCESS_STORE = TRAIT_STORES,
    ACCESS_ATOMIC = TRAIT_ATOMIC
} AccessKind;

typedef struct Access {
    uint32_t index; // of the instruction
    const Instruction *in;
    const Block *block;
    Space space;
    AccessKind kind;
    unsigned bytes; // for each lane
    Linear address;
    const Loop *moving; // the innermost loop in which the address changes, or NULL
    int32_t step;       // by how many bytes on each of its iterations; 0 unless that is a constant
    Spread spread;
    uint32_t lanes;
    uint32_t barriers_before;         // in the order of the code
    double frequency;                 // modelled executions for each warp
    bool depends_on_data;             // whether it happens
    Footprint footprint;              // a guess for SPREAD_DATA, and the best case for SPREAD_UNKNOWN
    bool is_pinned;                   // in a watched launch, its pointer led to pinned host memory
    uint32_t neighbourhood;           // the bytes that its stream uses less than a sector from it, its own among them
    const struct Access *destination; // of an asynchronous copy, whose source this is
    struct Stream *stream;
    struct Run *run; // of global and generic loads and stores
} Access;
typedef LIST(Access *) AccessList;

// Accesses of one kind and space whose addresses differ by constants.
typedef struct Stream {
    AccessList accesses; // by address
} Stream;

// Accesses of a stream that always happen together and cover adjacent or overlapping bytes.
typedef struct Run {
    AccessList accesses; // by address
    uint32_t bytes;
} Run;

typedef struct Accesses {
    AccessList all; // in the order of the blocks
    LIST(Stream *) streams;
    LIST(Run *) runs;
    Access **of_instruction; // NULL where there is none; of a copy to shared memory, its load
} Accesses;

// Needs frequency_estimate. Leaves out constants at fixed addresses, and textures.
Accesses *accesses_collect(Arena *arena, Warp *warp);

// The pointer that the address counts from: a parameter, a variable or a loaded pointer. NULL if unclear.
const Symbol *access_base(const Access *access);

// Where the pointer that it counts from lies among the parameters of a watched launch. False if it is no argument.
bool access_argument(const Warp *warp, const Access *access, uint32_t *offset);

// Whether it may be in global memory.
bool access_reaches_global(const Access *access);

// Whether it is an ordinary load or store of global memory on an ordinary path: not volatile, not rare.
bool access_is_plain_global(const Access *access);

// Such as the coefficients of sin(). NULL is allowed.
bool reads_library_table(const Access *access);

// What a store writes, or an atomic adds or swaps in.
ValueId access_value_sent(const Ssa *ssa, const Access *access);

// The lanes whose addresses count. In a matrix load or store those are not the ones that take part.
uint32_t access_addressing_lanes(const Access *access);

bool is_matrix_move(const Access *access); // ldmatrix or stmatrix

// The passes that bank conflicts add at the destination of an asynchronous copy. 0 for any other access.
unsigned access_copy_conflicts(const Access *source);
