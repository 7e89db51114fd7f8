// What the rules and the limit know of tensor cores.
#pragma once

#include "rules/check.h"

// tcgen05 takes its shape from a descriptor in a register. Unless that is a constant, only counters tell its work.
bool tensor_use_is_known(const Check *check);

// Whether it loads tiles with TMA, whose bytes the model does not see.
bool loads_with_tma(const Check *check);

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

// A load of a tile that its loop waits for, and passes a barrier with, before it multiplies anything.
typedef struct ExposedLoad {
    const Access *load;
    const Loop *loop; // the main loop
} ExposedLoad;
typedef LIST(ExposedLoad) ExposedLoadList;

// Only of loops that load most of their bytes so.
ExposedLoadList exposed_loads(const Check *check);

// The loads in loops that take a fragment from global memory straight to an mma.
AccessList fragment_loads(const Check *check);

// The tensor-core cases of two rules.
void report_fragment_loads(Check *check); // no-reuse
bool report_exposed_loads(Check *check);  // serial-loads; whether there are any
