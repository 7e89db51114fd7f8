// What the rules and the limit know of tensor cores.
#pragma once

#include "rules/check.h"

bool is_wgmma(const Instruction *in);

// ptxas's notices on the kernel and its callees, where cuwhy compiled them.
StringList ptxas_notices(const Check *check);
void remark_on_notices(Check *check);

// A wgmma that is waited for at once, though only the next wgmma needs its result.
typedef struct SerialMma {
    uint32_t mma, wait;
} SerialMma;
typedef LIST(SerialMma) SerialMmaList;

// Empty if any two wgmma are in flight together: ptxas serialises all of a function's, or none.
SerialMmaList serial_mmas(const Check *check);
