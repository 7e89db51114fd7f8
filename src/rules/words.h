// Phrases that several rules need, in the user's own names where the source is at hand.
#pragma once

#include "rules/check.h"

// Such as "16 x STG.E.U8, 2 x STG.E", for a group's instructions.
const char *count_mnemonics(const Check *check, const Group *group);

// Such as "n", "blockDim.x" or "argument 3". NULL if it has no name.
const char *symbol_name(const Check *check, const Symbol *symbol);

// Such as "`out`", for the pointer or array that an access goes through, or else `otherwise`.
const char *array_name(const Check *check, const Access *access, const char *otherwise);

// Such as "128 bytes" or "4 * n bytes", for the distance between neighbouring lanes.
const char *describe_stride(const Check *check, const Access *access);

// Such as "300 bytes" or "47 KB".
const char *describe_bytes(const Check *check, uint64_t bytes);
