// The state of parsing one function's body, shared by step.c and statement.c.
#pragma once

#include "source/syntax.h"

// Where break and continue go.
typedef struct Target {
    uint32_t head, step;
} Target;

// What changes with each nested statement, and is restored after it.
typedef struct Context {
    uint32_t guard, switch_head, outermost_loop;
    Target on_break, on_continue;
    bool is_conditional, is_in_lambda;
} Context;

typedef struct Builder {
    Syntax *syntax;
    Function *function;
    Context context;
    uint32_t current; // the step that the next one follows
    LIST(Variable *) in_scope;
    Map lambdas; // those parsed, as some expressions are scanned twice
} Builder;

// step.c
Step *step_at(const Builder *builder, uint32_t index); // the pointer holds until the next step is added
void step_connect(Builder *builder, uint32_t from, uint32_t to);
uint32_t step_add_join(Builder *builder);
uint32_t step_go_to(Builder *builder, uint32_t step);
uint32_t step_describe(Builder *builder, uint32_t index, Span span, Span expression); // makes a join a real step
uint32_t step_add(Builder *builder, Span span, Span expression);
bool steps_from_declaration(Builder *builder, Span span); // false if it is none
void steps_from_simple(Builder *builder, Span span);
void locals_add_parameters(Builder *builder, Span span, bool is_own); // a lambda's are not the function's own
void locals_leave_scope(Builder *builder, uint32_t count);

// statement.c: returns the end of the first statement in the span.
const Token *statement_parse(Builder *builder, Span span);
