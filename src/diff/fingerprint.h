// Hashes of code and data that leave out what differs between builds of the same thing: addresses, hashes in names, and
// folders. They need no decoding.
#pragma once

#include "base/map.h"
#include "binary/cubin.h"

typedef struct Fingerprinter {
    const Cubin *cubin;
    Map known; // by symbol
    unsigned depth;
} Fingerprinter;

Fingerprinter fingerprinter_new(Arena *arena, const Cubin *cubin);

// A variable's name and first value, or a function's code, with all that they point to.
uint64_t fingerprint_symbol(Fingerprinter *fingerprinter, const CubinSymbol *symbol);

// All that code can reach by address alone: the constant bank, and the table of addresses.
uint64_t fingerprint_shared_data(Fingerprinter *fingerprinter);

const CubinSection *cubin_user_constants(const Cubin *cubin); // NULL if none

// Whether the compiler made the name up, as for a string.
bool symbol_is_anonymous(const CubinSymbol *symbol);
