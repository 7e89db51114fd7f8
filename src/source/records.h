// What a parse finds, in the terms of the layers above. outline.h and flow.h hand these out.
#pragma once

#include "base/list.h"

typedef struct SourceVariable {
    const char *name, *type; // such as "state" and "uint64_t"
    uint32_t line;
    uint64_t elements; // all dimensions multiplied; 0 if no array, or unknown
    uint64_t bytes;    // 0 if unknown
    bool is_array, is_pointer, is_reference, is_parameter;
    bool is_aggregate; // of a type that is not a built-in scalar
    bool is_shared, is_static;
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

typedef enum LineFate {
    LINE_NO_CODE, // blank, comment, directive, braces, or a declaration without a value
    LINE_DEAD,    // nothing uses its results; also a pure function that only dead statements call
    LINE_UNKNOWN, // no file, outside any function, or not seen to be live in a function with goto or opaque macros
    LINE_LIVE,    // at least one statement or declarator on it is
} LineFate;
