// What the edits of arithmetic ask about expressions, and the splices that they share.
#pragma once

#include "edits/proposer.h"

// An arithmetic type. Its kind is TYPE_INTEGER, TYPE_FLOAT, or TYPE_OTHER if it is unknown or differs among a
// template's instances.
typedef struct Numeric {
    TypeClass kind;
    uint64_t size;
    bool is_signed;
    bool is_presumed; // it is a T of a header's template, which other files may give another type
} Numeric;

Numeric numeric_of(Proposer *proposer, const Node *node); // of an expression or a variable

static inline bool numeric_is_float(Numeric numeric)
{
    return numeric.kind == TYPE_FLOAT && numeric.size == sizeof(float);
}

// Whether it calls the library's function of one of these names, as in "sin cos", or its form for floats.
bool is_math_call(Proposer *proposer, const Node *node, const char *names);
bool real_constant(const Node *node, double *value); // also an integer, and through casts

// The expressions of the kernel and of its callees that can be spliced, in source order. Without `with_host`, only
// those that the host never runs.
NodeList device_expressions(Proposer *proposer, bool with_host);

// Its share of the kernel's work. What runs often is never cold, since the compiler may book its work to another line.
double node_heat(Proposer *proposer, const Node *node);
static const double LEAST_HEAT = 0.01; // that is worth an edit

// Those under which less arithmetic helps.
enum { ARITHMETIC_LIMITS = 1 << LIMIT_COMPUTE | 1 << LIMIT_THREADS | 1 << LIMIT_LATENCY };

// It reads no memory and cannot fail, so it may be worked out where the program does not.
bool can_speculate(Proposer *proposer, const Node *expression);
bool can_precede(Proposer *proposer, const Node *expression, const Node *loop); // and is the same all through the loop
bool has_jumps_in(const Node *statement);                                       // a label lies in it

// The arguments that the kernel and its callees pass for a callee's parameter.
NodeList arguments_for(Proposer *proposer, const Node *parameter);

// A name for something that is derived from an expression: `format` gets its variable's name, or else `otherwise`.
const char *name_after(Proposer *proposer, const Node *expression, const char *format, const char *otherwise,
                       StringList *taken);

bool place_is_plain(const Node *place); // the left side of an assignment: naming it changes nothing

// Of a binary operator or a compound assignment: it is plainly written, so that the next two can splice it.
bool operator_is_plain(const Node *node);
void splice_as_call(Proposer *proposer, const Node *node, const char *function); // `a / b` becomes `function(a, b)`
void splice_operator(Proposer *proposer, const Node *node, const char *text);    // over its sign alone
