// Parses CUDA source with libclang, and answers the questions that all edits ask. Whatever takes a node to ask about
// takes NULL too.
#pragma once

#include "base/text.h"
#include "toolchain/build.h"
#include "tree/node.h"

// parse.c. libclang runs in a child process. Any thread may parse.

// The file as nvcc's pass for the device sees it, with the host's functions too. It takes the flags, overlays and
// deadline of `options`. NULL, with advice, without libclang or if that crashes; errors in the code are no failure.
const Tree *tree_parse(Arena *arena, const char *path, const BuildOptions *options, Error *error);
const Tree *tree_parse_for_host(Arena *arena, const char *path, const BuildOptions *options,
                                Error *error); // no __CUDA_ARCH__

// find.c

const TreeFile *tree_file(const Tree *tree, const char *path); // by any path to it; NULL if it is not among the files
const Node *tree_function_at(const TreeFile *file, uint32_t line);         // the innermost with a body
const Node *tree_kernel_at(const TreeFile *file, uint32_t line);           // the same, if that is __global__
NodeList tree_nodes_at(Arena *arena, const TreeFile *file, uint32_t line); // all that touch it, outermost first
NodeList tree_statements_at(Arena *arena, const TreeFile *file,
                            uint32_t line); // that start on it, or else the innermost around it
NodeList tree_loops_at(Arena *arena, const TreeFile *file, uint32_t line); // that hold it, innermost first
NodeList tree_functions_named(Arena *arena, const Tree *tree, const char *name);

NodeList function_calls(Arena *arena, const Node *function); // its calls, or a kernel's launches
NodeList function_reach(Arena *arena, const Node *function); // itself, then the user's functions that it may call
bool function_is_only_called(const Node *function);          // no use takes its address, and no skipped text names it
bool tree_skips_name(const Tree *tree, const char *name);    // text that #if skips mentions it
const NodeType *instance_type(const Node *call, const NodeType *type); // the argument for a pattern's T, or else `type`

static inline bool node_is(const Node *node, NodeKind kind)
{
    return node && node->kind == kind;
}

bool node_is_operator(const Node *node, Operator op);   // unary or binary, but no assignment
bool node_is_call(const Node *node, const char *names); // of one of these, with spaces between them
bool node_is_declaration(const Node *node);
bool node_is_expression(const Node *node);
bool node_is_statement(const Node *node); // also an expression that stands as one
bool node_is_loop(const Node *node);
bool node_is_builtin(const Node *node);                // threadIdx.x and the like
bool node_holds(const Node *outer, const Node *inner); // or is it
bool node_mentions(const Node *node, const Node *declaration);
bool nodes_have(NodeList nodes, const Node *node);
bool nodes_are_equal(const Node *a, const Node *b); // expressions of one form over the same variables and constants

const Node *node_above(const Node *node, NodeKind kind);  // the nearest ancestor
const Node *node_function(const Node *node);              // around it, through lambdas
const Node *node_loop(const Node *node);                  // the nearest around it
const Node *node_statement(const Node *node);             // itself, or the nearest around it
const Node *node_uncast(const Node *node);                // through written casts
const Node *node_variable(const Node *node);              // the variable or parameter that a NODE_NAME names, or NULL
const Node *node_expansion(const Node *node);             // of the macro whose use is this node's whole text, or NULL
const Node *jump_target(const Node *jump);                // the loop or switch of a break or continue
NodeList node_statements(Arena *arena, const Node *body); // of a block, or else the one that it is

// layout.c: the text. Without a file it is "".

const char *range_text(Arena *arena, const TreeFile *file, TextRange range);
const char *node_text(Arena *arena, const Node *node);
const char *node_operand_text(Arena *arena, const Node *node); // in parentheses, unless it binds as tightly as a name
const char *operator_text(Operator op);
TextRange statement_range(const Node *statement); // with its pragmas and its `;`
TextRange range_lines(const TreeFile *file,
                      TextRange range); // with its indentation and line end, if it is alone on its lines
TextRange node_find_word(const Node *node, TextRange range, const char *word);      // outside comments; empty if absent
TextRange range_find_word(const TreeFile *file, TextRange range, const char *word); // likewise
bool node_has_directive(const Node *node); // #if, #define or the like lies in its text; #pragma does not count
bool loop_has_pragma(const Node *loop);    // from outer.begin to range.begin

uint32_t tree_line_of(const TreeFile *file, uint32_t offset);
uint32_t tree_line_start(const TreeFile *file, uint32_t offset);
uint32_t tree_skip_blanks(const TreeFile *file, uint32_t offset); // and comments
uint32_t tree_skip_token(const TreeFile *file, uint32_t offset); // a word, number, literal or comment, or else one byte
uint32_t tree_closing_bracket(const TreeFile *file, uint32_t offset); // of the one there; 0 if it has none
const char *node_indent(Arena *arena, const Node *node);              // of the line that it starts on
const char *tree_indent_unit(Arena *arena, const TreeFile *file);
const char *tree_line_end(const TreeFile *file);
bool tree_braces_stand_alone(const TreeFile *file); // whether a loop's or an if's `{` mostly gets a line of its own

// `wish`, or that with a number: no macro, keyword or global, no word in the function around `place` (in any file, if
// there is no such function), and not in `taken`, to which it is added. `taken` may be NULL.
const char *tree_fresh_name(Arena *arena, const Node *place, const char *wish, StringList *taken);

// touch.c, effects.c and counted.c. Where they cannot tell, they give the answer that forbids an edit; but other source
// files are taken to leave this one's globals alone.

enum { TOUCH_READ = 1, TOUCH_WRITE = 2, TOUCH_ESCAPE = 4 }; // the last: a pointer or reference to it is made

// What its context does to the object that an expression names, or to a member or array element of it.
unsigned node_touch(const Node *expression);

// The variable that a place or an address starts from: `p` for `p[i].x`, `*(p + 1)` and `&((float4 *)p)[i]`. Or NULL.
const Node *node_root(const Node *expression);

typedef struct Effects {
    NodeList reads, writes; // the variables of the thread's own, each once; one that is declared there is written
    NodeList loads, stores; // expressions that reach memory: through a pointer or reference, shared, static or global.
                            // An atomic's call is in both. Those of the functions that it calls are here too
    bool synchronises;      // a barrier, fence, shuffle or vote, or a volatile access
    bool leaves;            // a return, goto, break or continue leads out of it
    bool is_opaque;         // asm, a launch, printf, or a call that may do anything
} Effects;

Effects node_effects(Arena *arena, const Node *node);
bool node_is_opaque_asm(const Node *node); // any asm but one approximate function of registers
bool node_is_pure(const Node *node);       // it may read, but it changes nothing, and may be repeated or left out
bool accesses_may_alias(const Node *a,
                        const Node *b); // loads or stores: false for distinct arrays, or with __restrict__

// It is pure, and the same in each iteration: what it names is declared outside the loop and not changed there (the
// loop's init aside), and no store or barrier there may change what it loads. `loop` may be any statement.
bool node_is_invariant(const Node *expression, const Node *loop);

bool variable_escapes(const Node *variable);                        // something may change it without naming it
bool variable_changes(const Node *variable);                        // after its init, anywhere; also if it escapes
bool variable_changes_in(const Node *variable, const Node *within); // the same, there
const Node *node_resolve(const Node *expression); // the init of a variable that never changes, repeatedly; else itself

// for (variable = start; variable OP bound; variable += step), where nothing else changes the variable.
typedef struct CountedLoop {
    const Node *variable, *start, *bound;
    Operator comparison; // with the variable on its left
    const Node *step;    // NULL for ++ and --
    bool counts_down;    // -- or -=
    int64_t stride;      // signed; 0 unless it is constant
    bool declares;       // the variable, which so ends with the loop
    bool is_regular;     // the bound and step are invariant, and no break, return or goto leaves the loop
    int64_t iterations;  // -1 unless it is regular and all is constant
} CountedLoop;

bool loop_is_counted(const Node *loop, CountedLoop *counted);

// dump.c

const char *node_kind_name(NodeKind kind);
void node_dump(Text *text, const Node *root); // a line for each node
