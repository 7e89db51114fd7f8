// Tells apart the three uses of local memory. Shared by local-array and register-spill.
#pragma once

#include "rules/check.h"

typedef struct LocalUses {
    AccessList spills, arrays; // the third use, the arguments of printf and other calls, is in neither
} LocalUses;

LocalUses local_uses(const Check *check);

// Whether the address is a fixed place in the stack frame.
bool is_fixed_slot(const Access *access);

// A call that is handed an address in the stack frame, other than printf's; or UINT32_MAX.
uint32_t call_taking_address(const Check *check);
