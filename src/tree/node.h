// The syntax tree of the user's files, as plain data.
//
// Parentheses, implicit conversions, copies and default arguments have no nodes, so the parent of `i` in `a[(i)]` is
// the subscript. An expression that stands as a statement has no wrapper. A template is its pattern, not its instances.
#pragma once

#include "base/bytes.h"
#include "base/list.h"

typedef struct Node Node;
typedef LIST(const Node *) NodeList;

typedef struct TextRange {
    uint32_t begin, end; // offsets in a file's text
} TextRange;

typedef struct TreeFile {
    const struct Tree *tree;
    const char *path;        // real
    Bytes text;              // as parsed, so an overlay's if there is one; a zero byte follows
    IndexList lines;         // where each starts
    NodeList expansions;     // of macros, in order
    LIST(TextRange) skipped; // by #if
} TreeFile;

typedef enum TypeClass {
    TYPE_OTHER, // also a template's T, and what depends on it
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INTEGER,
    TYPE_ENUM,
    TYPE_FLOAT, // float and double; half is a record
    TYPE_POINTER,
    TYPE_REFERENCE,
    TYPE_ARRAY, // never of a parameter, which is a pointer
    TYPE_RECORD,
    TYPE_FUNCTION,
} TypeClass;

typedef struct NodeType {
    TypeClass kind;
    const char *spelling;     // with the user's own aliases: "const real"
    const char *plain;        // the same without its qualifiers: "real"
    const char *canonical;    // without aliases or qualifiers: "float"
    uint64_t size, alignment; // 0 if unknown
    uint64_t count;           // of an array's elements; 0 if unknown
    bool is_signed, is_const, is_volatile, is_restrict, is_dependent;
    const struct NodeType *target;            // pointee, referent, element or result; else NULL
    LIST(const struct NodeType *) parameters; // of a function
    const Node *declaration;                  // of a record, an enum or a template's T in the user's files
} NodeType;

// With the fields of Node that each one fills in.
#define NODE_KINDS(X)                                                                                                  \
    X(ROOT)               /* children: the declarations of all files, out of their namespaces */                       \
    X(MACRO)              /* name, uses; `inside` is its body */                                                       \
    X(EXPANSION)          /* name, declaration (NULL for a library's macro), operand (the one around it) */            \
    X(ATTRIBUTE)          /* name, such as "global", "launch_bounds", "aligned" or "always_inline" */                  \
    X(TYPE_NAME)          /* name, declaration: where a struct, an alias or a T is mentioned */                        \
    X(FUNCTION)           /* arguments (its parameters), body; also a method */                                        \
    X(PARAMETER)          /* init (its default) */                                                                     \
    X(VARIABLE)           /* init */                                                                                   \
    X(FIELD)              /* init; value is its offset in bytes, if has_value */                                       \
    X(RECORD)             /* children */                                                                               \
    X(ALIAS)              /* type is what it stands for */                                                             \
    X(ENUMERATOR)         /* init, value */                                                                            \
    X(TEMPLATE_PARAMETER) /* a child of its function or record */                                                      \
    X(OTHER_DECLARATION)                                                                                               \
    X(BLOCK)        /* children */                                                                                     \
    X(DECLARATIONS) /* children: the statement `int a, b;` */                                                          \
    X(IF)           /* init, condition, then, otherwise */                                                             \
    X(FOR)          /* init, condition, step, body */                                                                  \
    X(RANGE_FOR)    /* init (its variable), operand, body */                                                           \
    X(WHILE)        /* condition, body */                                                                              \
    X(DO)           /* body, condition */                                                                              \
    X(SWITCH)       /* init, condition, body */                                                                        \
    X(LABEL)        /* body; operand for a `case` */                                                                   \
    X(RETURN)       /* operand */                                                                                      \
    X(BREAK)                                                                                                           \
    X(CONTINUE)                                                                                                        \
    X(GOTO)                                                                                                            \
    X(ASM) /* children */                                                                                              \
    X(EMPTY)                                                                                                           \
    X(OTHER_STATEMENT)                                                                                                 \
    X(INTEGER) /* value; also a character, true, false and nullptr */                                                  \
    X(REAL)    /* real */                                                                                              \
    X(STRING)                                                                                                          \
    X(NAME)       /* name, declaration, instance */                                                                    \
    X(THREAD_IDX) /* axis */                                                                                           \
    X(BLOCK_IDX)                                                                                                       \
    X(BLOCK_DIM)                                                                                                       \
    X(GRID_DIM)                                                                                                        \
    X(THIS)                                                                                                            \
    X(MEMBER)      /* operand (NULL for an unwritten `this`), name, is_arrow, declaration */                           \
    X(SUBSCRIPT)   /* left[right] */                                                                                   \
    X(UNARY)       /* op, operand */                                                                                   \
    X(BINARY)      /* left, op, right */                                                                               \
    X(ASSIGN)      /* left, op, right: op is OPERATOR_NONE for `=`, and OPERATOR_ADD for `+=` */                       \
    X(CONDITIONAL) /* condition, then, otherwise */                                                                    \
    X(CAST)        /* operand: one that is written, in any style */                                                    \
    X(SIZEOF)      /* and alignof; its children are not evaluated */                                                   \
    X(CALL)        /* callee, arguments, and the callee's name, declaration and instance */                            \
    X(LAUNCH)      /* the same, and grid, block, shared, stream; `inside` lies between <<< and >>> */                  \
    X(CONSTRUCT)   /* arguments: `dim3(a, b)`, and the init of `dim3 grid(a, b)`, which cannot be spliced whole */     \
    X(LIST)        /* arguments: `{a, b}` */                                                                           \
    X(LAMBDA)      /* arguments (its parameters), body */                                                              \
    X(OTHER_EXPRESSION)

#define NODE_KIND_NAME(name) NODE_##name,
typedef enum NodeKind { NODE_KINDS(NODE_KIND_NAME) NODE_KIND_COUNT } NodeKind;

typedef enum Operator {
    OPERATOR_NONE,
    OPERATOR_MULTIPLY,
    OPERATOR_DIVIDE,
    OPERATOR_REMAINDER,
    OPERATOR_ADD,
    OPERATOR_SUBTRACT,
    OPERATOR_SHIFT_LEFT,
    OPERATOR_SHIFT_RIGHT,
    OPERATOR_LESS,
    OPERATOR_GREATER,
    OPERATOR_LESS_EQUAL,
    OPERATOR_GREATER_EQUAL,
    OPERATOR_EQUAL,
    OPERATOR_NOT_EQUAL,
    OPERATOR_BIT_AND,
    OPERATOR_BIT_XOR,
    OPERATOR_BIT_OR,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_COMMA,
    OPERATOR_INCREMENT, // the unary ones, from here on; see is_postfix
    OPERATOR_DECREMENT,
    OPERATOR_ADDRESS,
    OPERATOR_DEREFERENCE,
    OPERATOR_PLUS,
    OPERATOR_NEGATE,
    OPERATOR_COMPLEMENT,
    OPERATOR_NOT,
    OPERATOR_COUNT
} Operator;

typedef struct TemplateArgument {
    const NodeType *type; // NULL unless it is one
    int64_t value;
    bool has_value;
} TemplateArgument;
typedef LIST(TemplateArgument) TemplateArgumentList;

struct Node {
    NodeKind kind;
    Operator op;
    const char *name;          // "" if it has none
    const NodeType *type;      // never NULL. An expression's is no reference
    const NodeType *converted; // what an expression is implicitly converted to; else `type`
    int64_t value;             // for a kernel, the threads of its __launch_bounds__ if that is a plain number
    double real;
    unsigned axis; // 0 for x

    // Of a declaration.
    bool is_global : 1, is_device : 1, is_host : 1, is_shared : 1, is_constant : 1, is_managed : 1; // as in __global__
    bool is_forceinline : 1, is_noinline : 1, is_grid_constant : 1, has_launch_bounds : 1;
    bool is_static : 1, is_extern : 1, is_template : 1, is_definition : 1, is_union : 1, is_bit_field : 1;
    bool is_local : 1;        // a parameter, or a variable in a function, even if static or shared
    bool is_method : 1;       // that has a `this`
    bool keeps_object : 1;    // a const method
    bool takes_arguments : 1; // a macro
    bool has_error : 1;       // clang did not understand all of this function, so parts may be missing: do not edit it

    bool has_value : 1, has_real : 1; // it is a constant; so is a const variable with such an init
    bool is_postfix : 1, is_arrow : 1;
    bool is_overloaded : 1; // an operator that is a function, its `declaration`, as for half and for `=` of a struct

    // `range` holds its text, all and only, so it may be copied or replaced. That is so for the N of `i < N` too, but
    // not for a part of what N stands for. For a declaration: its name is written at `name_at`.
    bool can_splice : 1;
    bool is_from_macro : 1;  // its own keyword, operator, name or digits are in a macro's body, not in `range`
    bool is_in_argument : 1; // of a macro, so the same text may be several nodes

    const TreeFile *file; // NULL for a library's declaration, which has only a kind, a name, a type and its flags
    TextRange range;      // an expression's lacks its parentheses and `;`. See statement_range
    TextRange outer;      // with its parentheses; for a loop, with its pragmas
    TextRange inside;     // between the braces of a block; between the parentheses of a call, `for` or function
    uint32_t name_at;     // of a declaration, name or member
    uint32_t line, last_line;

    const Node *parent;
    const Node *after; // nodes lie in one array, each before its descendants, and this is the first beyond those
    NodeList children; // all of them, also attributes, type names, array sizes and template arguments

    // Among the children; NULL or empty where missing.
    const Node *left, *right, *operand, *callee;
    const Node *init, *condition, *step, *body, *then, *otherwise;
    const Node *grid, *block, *shared, *stream;
    NodeList arguments;

    // What it refers to: the definition if there is one, and a template's pattern. NULL if that depends on a template's
    // arguments. A declaration has this too, so a prototype leads to its definition, and that to itself.
    const Node *declaration;
    NodeList uses;                 // the names, members, type names or expansions whose `declaration` this is
    TemplateArgumentList instance; // of the function template that is named, if they are known
};

// The node and all below it, in the order of the source. Nothing for NULL.
#define EACH_NODE(node, root)                                                                                          \
    for (const Node *node = (root), *node##_end = node ? node->after : NULL; node != node##_end; node++) // NOLINT

// EACH_OF (argument, call->arguments) visits the nodes of a NodeList.
// NOLINTBEGIN(*-macro-parentheses)
#define EACH_OF(node, list)                                                                                            \
    for (const Node *const *node##_at = (list).items, *node;                                                           \
         node##_at && node##_at < (list).items + (list).count && (node = *node##_at); node##_at++)

// NOLINTEND(*-macro-parentheses)

typedef struct Tree {
    const Node *root;
    LIST(const TreeFile *) files; // the source, then the headers that are not the system's or CUDA's
    NodeList functions;           // that have a body
    NodeList launches, macros;
    StringList errors;        // clang's, as "path:line: message"; nvcc may well accept the code
    const char *global_names; // of macros and all else at file scope, the libraries' too, each between line ends
} Tree;
