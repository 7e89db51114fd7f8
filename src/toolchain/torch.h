// PyTorch's headers, for a source that is built as an extension of it.
#pragma once

#include "toolchain/flags.h"

// Whether the compiler stopped for want of one of PyTorch's headers.
bool torch_is_missed(const char *message);

// Adds what torch.utils.cpp_extension would, from the active environment. False without a PyTorch there.
bool torch_add_flags(Arena *arena, Flags *flags);
