// What is known of each register of a PTX program, wherever it is read.
#pragma once

#include "ptx/flow.h"

typedef struct PtxValue {
    uint64_t roots;   // a bit for each argument or variable that it may point into
    bool is_computed; // not just a copy of literals, arguments and addresses of variables
    bool is_literal;
    bool varies; // between threads
} PtxValue;

typedef struct PtxValues {
    const PtxFlow *flow;
    PtxValue *of_register;
    uint64_t *address_roots; // by statement
    bool *is_library;        // by statement: on the math library's path for huge arguments, or reading its tables
} PtxValues;

PtxValues *ptx_values(Arena *arena, const PtxFlow *flow);

// Whether the load may read what the store wrote. Two arguments are taken to point to different arrays.
bool ptx_may_alias(const PtxValues *values, uint32_t load, uint32_t store);
