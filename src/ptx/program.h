// One kernel's PTX, with the functions that it calls, as statements on numbered registers.
#pragma once

#include <stdbool.h>

#include "base/list.h"

#define PTX_NONE UINT32_MAX

// When a statement has several instructions, the latest of their kinds here is its own.
typedef enum PtxKind {
    PTX_MOVE, // costs next to nothing
    PTX_ARITHMETIC,
    PTX_EXCHANGE, // between the lanes of a warp, which must all arrive
    PTX_RESULT,   // hands a value to a caller or callee
    PTX_LOAD,
    PTX_STORE,
    PTX_ATOMIC,
    PTX_CALL,
    PTX_SYNC, // barriers, fences, asynchronous work, and whatever is not known
    PTX_BRANCH,
    PTX_EXIT,
} PtxKind;

typedef enum PtxSpace { PTX_GENERIC, PTX_GLOBAL, PTX_SHARED, PTX_LOCAL, PTX_CONSTANT, PTX_PARAMETER } PtxSpace;
typedef enum PtxRole { PTX_WRITTEN, PTX_READ, PTX_ADDRESS, PTX_GUARD } PtxRole;

typedef struct PtxFrame {
    uint32_t file, line;
    const struct PtxFrame *caller; // where it was inlined
    uint32_t depth;                // how many callers it has
} PtxFrame;

typedef struct PtxRegister {
    const char *name;
    uint32_t bits; // 1 for a predicate; 0 for vectors and the carry flag
    IndexList writers, readers;
} PtxRegister;

typedef struct PtxMention {
    uint32_t reg, start, end; // in the text; empty for the carry flag
    PtxRole role;
} PtxMention;

// An instruction, or a whole { scope } of them: inline assembly, or a call with its arguments.
typedef struct PtxStatement {
    uint32_t start, end; // in the text
    uint32_t function;
    PtxKind kind;
    PtxSpace space;
    const char *opcode;    // with its modifiers; in a scope, of the instruction that gave the kind
    const char *symbol;    // the variable that it names, with any offset into a parameter; or its callee; or NULL
    const PtxFrame *frame; // NULL where the compiler gave no line
    LIST(PtxMention) mentions;
    IndexList targets;               // statements that a branch can go to
    uint32_t callee;                 // PTX_NONE unless the function is at hand
    LIST(struct PtxStatement) parts; // of a scope: its instructions
    bool is_scope, is_guarded, is_guard_inverted;
    bool reads_thread; // a special register that differs between threads, or between readings
} PtxStatement;

typedef struct PtxFunction {
    const char *name;
    uint32_t body;       // in the text, just after its opening brace
    uint32_t first, end; // statements
    IndexList calls;     // the statements that call it
} PtxFunction;

typedef struct PtxProgram {
    const char *text;
    uint32_t head_end;           // in the text, after .version, .target and .address_size
    LIST(PtxFunction) functions; // the kernel first
    LIST(PtxStatement) statements;
    LIST(PtxRegister) registers;
    uint32_t edges;   // the targets of all statements
    StringList files; // by their numbers; NULL where there is none
} PtxProgram;

static inline bool ptx_is_conditional(const PtxStatement *statement)
{
    return statement->kind >= PTX_BRANCH && (statement->is_guarded || statement->targets.count > 1);
}

static inline bool ptx_touches_memory(const PtxStatement *statement)
{
    return statement->kind >= PTX_LOAD && statement->kind <= PTX_ATOMIC;
}

#define EACH_INPUT(mention, statement)                                                                                 \
    EACH (const PtxMention, mention, (statement)->mentions)                                                            \
        if (mention->role != PTX_WRITTEN) // NOLINT(*-macro-parentheses)
#define EACH_RESULT(mention, statement)                                                                                \
    EACH (const PtxMention, mention, (statement)->mentions)                                                            \
        if (mention->role == PTX_WRITTEN) // NOLINT(*-macro-parentheses)
