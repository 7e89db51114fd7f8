// What the source says about a function, from its tokens alone. This is no C++ parser: where it is unsure, it says
// nothing. Results live as long as the Sources, and many threads may ask at once. A NULL file gives NULL or false.
#pragma once

#include "source/source.h"

typedef struct SourceVariable {
    const char *name, *type; // such as "state" and "uint64_t"
    uint32_t line;
    uint64_t elements; // all dimensions multiplied; 0 if no array, or unknown
    uint64_t bytes;    // 0 if unknown
    bool is_array, is_pointer, is_reference, is_parameter;
    bool is_aggregate; // of a type that is not a built-in scalar
    bool is_shared, is_static, is_restrict;
} SourceVariable;

typedef struct SourceLoop {
    uint32_t line, last_line; // of its keyword; of the end of its body
    const char *counter;      // the variable that a `for` steps, or NULL
    bool steps_by_one;
    int unroll;          // 0 without a pragma, -1 for a bare `#pragma unroll`, else its count
    bool is_conditional; // under #if or `if constexpr`, so perhaps not compiled at all
    bool is_unused;      // it reads memory or computes, yet nothing that it assigns can reach an output
    bool only_repeats;   // each pass stores the same values to the same places as the one before
} SourceLoop;

typedef struct SourceFunction {
    const char *name;
    uint32_t line, last_line; // of its name; of its closing brace
    uint32_t body_line;       // of its opening brace
    bool is_kernel;
    bool is_empty;       // no statement, or only (void) casts
    bool is_conditional; // holds #if or `if constexpr`
    bool writes_output;  // holds a store through a pointer or to a global, an atomic, or a call that may do so
    LIST(SourceVariable) variables; // the parameters in order (name "" if unnamed), then the locals
    LIST(SourceLoop) loops;         // in order of `line`
} SourceFunction;

// The function or method whose signature or body holds the line. A lambda counts as part of its function.
const SourceFunction *source_function_at(const SourceFile *file, uint32_t line);

// The innermost loop that holds the line, or NULL.
const SourceLoop *source_loop_at(const SourceFile *file, uint32_t line);

// The next three look at the whole statement on the line, which may span several, and ignore comments and strings.

bool source_mentions(const SourceFile *file, uint32_t line, const char *identifier);

// The first literal of type double, such as "0.5", or a macro or M_PI that stands for one. NULL if none.
const char *source_double_literal(const SourceFile *file, uint32_t line);

typedef struct Subscript {
    const char *name;  // "p" for p.weights[i]: the variable at the root
    const char *index; // the text in the brackets, such as "order[k]"; "i][j" for two
    bool is_constant;  // only literals and named constants
    bool is_written;
} Subscript;
typedef LIST(Subscript) SubscriptList;

SubscriptList source_subscripts(Arena *arena, const SourceFile *file, uint32_t line);

// Whether the function's text holds the identifier anywhere.
bool source_function_mentions(const SourceFile *file, const SourceFunction *function, const char *identifier);

// A variable declared outside any function, or NULL.
const SourceVariable *source_global(const SourceFile *file, const char *name);
