// Edits to a PTX program, and the building blocks that ptxas cannot see through.
#pragma once

#include "base/bytes.h"
#include "base/text.h"
#include "ptx/program.h"

// Both are 32-bit registers of every function. The first holds zero, but the compiler cannot know that. Whatever is
// added to the second is kept alive.
#define PTX_ZERO "%cuwhy_zero"
#define PTX_SUM "%cuwhy_sum"
// It differs between threads, and between loop iterations once PTX_ZERO is added to it on each.
#define PTX_TICK "%cuwhy_tick"

typedef struct StatementEdit {
    Text labels, before, instead, after;
    bool is_replaced;
} StatementEdit;

typedef struct Rewrite {
    Arena *arena;
    const PtxProgram *program;
    StatementEdit *edits; // by statement
    Text declarations;    // for the module
    Text prologue;        // for each function
    uint32_t temporaries;
    bool uses_sum;
    const char *bounds; // directives in place of the kernel's own on its threads and registers; or NULL
} Rewrite;

Rewrite *rewrite_new(Arena *arena, const PtxProgram *program);
Bytes rewrite_text(const Rewrite *rewrite);

// A new register of 1, 8, 16, 32, 64 or 128 bits.
const char *rewrite_temporary(Rewrite *rewrite, uint32_t bits);

// The statement's text, with `names`, by register, in place of those that it reads and those that it writes. A NULL
// name changes nothing.
void rewrite_copy(const Rewrite *rewrite, Text *out, const PtxStatement *statement, const char *const *inputs,
                  const char *const *results);

// Gives a 32-bit value that depends on every bit of the register, and on `word` unless that is NULL.
const char *rewrite_fold(Rewrite *rewrite, Text *out, const char *word, const char *name, uint32_t bits);

// Sets `to` to the register `from`, in a way that waits for `word` and hides the value.
void rewrite_disguise(Rewrite *rewrite, Text *out, const char *to, const char *from, uint32_t bits, const char *word);

// The same with a harmless constant for `from`: as a float, a number near one that differs from call to call.
void rewrite_stand_in(Rewrite *rewrite, Text *out, const char *to, uint32_t bits, bool is_integer, const char *word);

void rewrite_keep_alive(Rewrite *rewrite, Text *out, const char *word);

// Makes a branch always go to that statement.
void rewrite_jump(Rewrite *rewrite, uint32_t branch, uint32_t target);

// Gives the quotient of a 32-bit or 64-bit register by a number from 1 to INT32_MAX. ptxas would divide in full.
const char *rewrite_divide(Rewrite *rewrite, Text *out, const char *n, uint64_t divisor, uint32_t bits, bool is_signed);
