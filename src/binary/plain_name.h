// A demangled name without the parts that seldom tell a reader anything.
#pragma once

#include "base/arena.h"

// Drops namespaces, the suffixes of numbers, and the parameters of a function that is only a scope. A lambda becomes
// "f::lambda#2(float)", and one within others "f::lambda#1.3.2(float)".
const char *name_plain(Arena *arena, const char *demangled);
