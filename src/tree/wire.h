// The tree as the child process hands it over: tables whose items refer to each other by index. The child is the same
// executable, so they are written as they lie in memory.
#pragma once

#include "base/error.h"
#include "tree/node.h"

enum { DEEPEST_NODE = 1000, MOST_NODES = 1 << 21 };

// Which field of its parent a node goes into.
typedef enum WireSlot {
    WIRE_ASIDE, // none
    WIRE_PART,  // of a statement: the text tells which
    WIRE_ARGUMENT,
    WIRE_LEFT,
    WIRE_RIGHT,
    WIRE_OPERAND,
    WIRE_CALLEE,
    WIRE_INIT,
    WIRE_CONDITION,
    WIRE_STEP,
    WIRE_BODY,
    WIRE_THEN,
    WIRE_OTHERWISE,
    WIRE_GRID,
    WIRE_BLOCK,
    WIRE_SHARED,
    WIRE_STREAM,
} WireSlot;

typedef struct WirePlace {
    uint32_t file, offset; // where it is written, or else where the macro that holds it is used
    bool is_in_body;       // of that macro
} WirePlace;

typedef struct WireFile {
    uint32_t path, text, size; // the first two are among the strings
} WireFile;

typedef struct WireType {
    NodeType type; // without its pointers
    uint32_t spelling, plain, canonical, target;
    uint32_t parameters, parameter_count; // among the indices
    uint64_t key;
} WireType;

typedef struct WireArgument {
    TemplateArgument argument;
    uint32_t type;
} WireArgument;

// A declaration's key comes from the place of its name, which a template's instances share with their pattern.
typedef struct WireNode {
    Node node; // without its pointers
    uint32_t name, type, converted, parent;
    WireSlot slot;
    WirePlace begin, end, outer_begin, outer_end, name_at;
    uint64_t key, first_key; // of a declaration and of its first; for a stub, the second is its template's
    uint32_t stub;           // of what it refers to
    uint32_t instance, instance_count;
} WireNode;

typedef struct WireMark {
    WirePlace begin, end;
    uint32_t message; // of an error; 0 for text that #if skips
    bool is_of_instance;
} WireMark;

// Index 0 stands for none among the strings, files, types and stubs. The first node is the root.
#define WIRE_TABLES(X)                                                                                                 \
    X(char, strings)                                                                                                   \
    X(char, global_names)                                                                                              \
    X(uint32_t, indices)                                                                                               \
    X(WireFile, files)                                                                                                 \
    X(WireType, types)                                                                                                 \
    X(WireArgument, arguments)                                                                                         \
    X(WireNode, stubs)                                                                                                 \
    X(WireNode, nodes)                                                                                                 \
    X(WireMark, marks)

#define WIRE_FIELD(Type, name) LIST(Type) name; // NOLINT(*-macro-parentheses)
typedef struct Wire {
    WIRE_TABLES(WIRE_FIELD)
} Wire;

// export.c, in the child. Each table is written as a count of 8 bytes and its items, padded to a multiple of 8.
bool wire_export(Arena *arena, void *unit, const char *source, const char *output, Error *error);

// import.c
const Tree *wire_import(Arena *arena, Bytes bytes, Error *error);

// ranges.c: gives the nodes their ranges, their lines, and the flags about macros.
void ranges_settle(Arena *arena, const Tree *tree, const WireNode *records);
