// Finds the kernels that differ in name alone, such as a template's instances for `long` and `long long`.
#pragma once

#include "input/kernel_entry.h"

// Sets the `likeness` of the entries of one cubin.
void likeness_mark(KernelEntryList entries);
