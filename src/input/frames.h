// Which source lines a kernel holds, from its line table alone, so that no kernel need be decoded to be passed over.
#pragma once

#include "input/input.h"

typedef LIST(const Location *) FrameList;

// Every line that its code comes from, callees and the calls that were inlined included. Lines may repeat.
FrameList frames_of(Arena *arena, const KernelEntry *entry);
