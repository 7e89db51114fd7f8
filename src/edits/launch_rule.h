// How an edit changes a launch, whatever its size: assignments to grid.x, .y, .z, block.x, .y, .z and shared.
//
//     block.x = 512; grid.x = min(ceil(grid.x * block.x, 512), 4 * sms)
//
// `append = grid.x` passes that as one more argument, an unsigned, to a parameter that the edit has added.
//
// The right sides all read the launch as it was. They have 64-bit integers, + - * / % ( ), and:
//
//     min(a, b)  max(a, b)  ceil(a, b)   the last is a / b, rounded up
//     if(c, a, b)                        a if c is above 0
//     sms                                of the GPU
//     resident                           the blocks of the new size that an SM holds of the edited kernel; for the grid
//     arg(i)                             the kernel's argument i, from 0, as a signed integer of its size
//     arg(i, offset, bytes)              a member of it
#pragma once

#include "analysis/launch.h"
#include "binary/cubin.h"
#include "model/occupancy.h"

typedef struct RuleInputs {
    const CubinFunction *kernel;
    const ArchFacts *arch;
    uint32_t sms;
} RuleInputs;

// NULL if it has changed the launch; else why not, as a phrase such as "gives a block of 2048 threads".
const char *launch_rule_apply(Arena *arena, const char *rule, RuleInputs inputs, Launch *launch);
