// One build of a kernel, decoded and analysed.
#pragma once

#include "analysis/analysis.h"
#include "diff/fingerprint.h"

typedef struct Side {
    const Kernel *kernel;
    const Analysis *analysis;
    Fingerprinter *fingerprinter;
} Side;
