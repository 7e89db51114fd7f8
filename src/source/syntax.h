// A parsed file, and the three passes that source.c runs to make it: scope.c finds the functions, types and globals;
// statement.c makes each body a graph of steps, which effect.c describes; liveness.c finds the steps that matter.
#pragma once

#include "source/records.h"
#include "source/token.h"

enum { DEEPEST_NESTING = 128, LONGEST_MACRO = 1024 };

typedef struct Type {
    uint64_t size, alignment; // 0 if unknown
    bool is_scalar, is_pointer;
    bool is_plain;  // making and assigning one runs no code of its own
    bool is_vector; // such as float4: its members are scalars
    LIST(struct Variable *) members;
} Type;

typedef struct Variable {
    SourceVariable outline;
    const Token *token; // its name, or NULL
    const Type *type;   // of an element; never NULL
    uint32_t rank;      // array dimensions
    Span specifiers, declarator, initialiser;
    int64_t value;
    bool is_constant, has_value, is_volatile, is_extern;
    // For locals:
    struct Variable *shadowed;
    uint32_t number;
    IndexList writers; // steps
    bool is_all_live;
} Variable;

// All the functions of one name.
typedef struct Callee {
    uint32_t definitions, pure_definitions, prototypes, calls, dead_calls;
    bool is_in_macro; // so that one mention may be many calls
} Callee;

typedef enum VariableUseKind {
    VARIABLE_READ,
    VARIABLE_WRITE,     // to a part of a local, or perhaps not at all
    VARIABLE_OVERWRITE, // of a whole local, for certain
    VARIABLE_STORE,     // through it, or to what is not a local
} VariableUseKind;

typedef struct VariableUse {
    VariableUseKind kind;
    const Name *name;
    Variable *local; // or NULL
} VariableUse;

// A simple statement, a declarator or a condition; or, with no tokens, a place where paths join. Step 0 is the entry,
// and stands for "none".
typedef struct SourceStep {
    Span span;
    LIST(VariableUse) accesses;
    LIST(const Name *) calls; // of functions that this file defines
    IndexList predecessors, successors;
    uint32_t guard;  // the condition that decides whether it runs
    IndexList jumps; // that leave the loop or switch which it heads
    bool stores;     // to memory that outlives the function
    bool is_opaque;  // may do anything
    bool is_ordered; // must be kept though it may store nothing
    bool leaks;      // may take the address of what it reads
    bool is_inert, is_jump, is_return, returns_value, is_live;
} SourceStep;

typedef struct ParsedLoop {
    uint32_t head, body, end; // steps: its condition; the range of its body
    const Token *start;       // of its body
    Span span;                // from its keyword to the end of its body
    const Name *counter;
} ParsedLoop;

typedef struct ParsedFunction {
    SourceFunction outline; // first, so that one converts to the other
    const Token *name;
    Span span, parameters, body;
    LIST(SourceStep) steps;
    LIST(ParsedLoop) loops; // parallel to the outline's
    LIST(Variable *) locals;
    bool is_unsure; // some of it was not understood
    bool is_pure, is_unneeded;
} ParsedFunction;

typedef enum DefinitionKind {
    DEFINES_VARIABLE,
    DEFINES_RECORD,   // the span runs from its class key to its closing brace
    DEFINES_ALIAS,    // the span is the type that it stands for
    DEFINES_FUNCTION, // or only declares it; the span is its head
} DefinitionKind;

typedef struct Definition {
    DefinitionKind kind;
    const Token *name; // NULL for a class without one
    Span span;
    const Variable *variable;
    const Type *type; // of a record or an alias
} Definition;

typedef struct Line {
    const ParsedFunction *function;
    Span statement; // its tokens, and the rest of the statements that they belong to
    LineFate fate;
} Line;

typedef struct Syntax {
    Arena *arena;
    Tokens tokens;
    LIST(ParsedFunction) functions;
    LIST(Definition) definitions; // all but locals, members and macros
    Line *lines;                  // by line number
    uint32_t line_count;
    int nesting;
    bool is_in_bodies;
} Syntax;

// words.c: gives the words of C++ and CUDA their roles and types.
void tokens_learn_words(Tokens *tokens);
const Name *word_find(const char *text); // whether or not a file has it; NULL for any other spelling

// scope.c: `record` is the class whose members these are, or NULL.
void scope_parse(Syntax *syntax, Span span, Type *record);

// declaration.c
extern const Type unknown_type, value_type; // the second is taken to act like a number, as a template's T is

typedef struct Specifiers {
    const Type *type;
    Span span, spelling; // all of them; the type's name
    bool is_const, is_constexpr, is_static, is_shared, is_extern, is_volatile, is_auto;
} Specifiers;

typedef struct Declarator {
    Variable *variable;
    Span span, initialiser; // the first ends at the comma or the end
} Declarator;

const Token *specifiers_parse(Syntax *syntax, Span span, Specifiers *specifiers); // their end, or NULL if no type
bool declarator_parse(Syntax *syntax, Span span, const Specifiers *specifiers, Declarator *declarator);
bool alias_parse(Syntax *syntax, Span span); // a typedef or any `using`
void name_define_type(Name *name, const Type *type);
void name_define_global(Name *name, Variable *variable);

// constant.c
bool constant_evaluate(const Syntax *syntax, Span span, int64_t *value);
bool macro_takes_arguments(const Syntax *syntax, const Name *name);
Span macro_body(const Syntax *syntax, const Name *name);
Span directive_tail(const Syntax *syntax, uint32_t index); // cut off just past LONGEST_MACRO tokens

// statement.c
void body_parse(Syntax *syntax, ParsedFunction *function);

// effect.c: adds what an expression does to the step, and lists its lambdas by their opening brackets.
typedef LIST(const Token *) LambdaList;
void effects_scan(Syntax *syntax, ParsedFunction *function, SourceStep *step, Span span, LambdaList *lambdas);
const Token *lambda_body(const Token *bracket);                   // its brace, or NULL if no lambda starts here
const Token *operand_begin(const Token *limit, const Token *end); // of the postfix expression that ends at `end`
const Token *operand_root(Span operand);                          // the variable that it starts from, or NULL

// liveness.c
void liveness_solve(Syntax *syntax);
bool step_has(const SourceStep *step, const Variable *local, VariableUseKind kind);
bool read_sees_every_write(const SourceStep *step, const Variable *local);
