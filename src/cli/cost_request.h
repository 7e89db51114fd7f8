// The operands of `cuwhy cost`: which lines, which file to build, and which of its kernels hold those lines.
#pragma once

#include "cli/settings.h"
#include "experiment/line_cost.h"

typedef struct CostRequest {
    const char *source;
    LineSpanList spans; // none for the costliest lines
} CostRequest;

bool request_read(const Settings *settings, CostRequest *request, Error *error);

typedef struct Holder {
    const KernelEntry *entry;
    LineSpanList spans;
    bool is_only_near; // no kernel has machine code for one of the spans, and this one has the closest
} Holder;
typedef LIST(Holder) HolderList;

// Every span goes to one kernel or more. Without spans, every kernel is a holder.
bool request_find_holders(Arena *arena, const CostRequest *request, KernelEntryList kernels, HolderList *holders,
                          Error *error);
