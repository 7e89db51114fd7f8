// What the source says about a function, from its tokens alone. This is no C++ parser: where it is unsure, it says
// nothing. Results live as long as the Sources, and many threads may ask at once. A NULL file gives NULL or false.
#pragma once

#include "source/records.h"
#include "source/source.h"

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
