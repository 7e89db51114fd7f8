// Functions of a library that was loaded at run time.
#pragma once

#include <dlfcn.h>

// An older library may lack some, and `stand_in` is then called in their place.
static inline void *library_function(void *library, const char *name, void *stand_in)
{
    void *function = dlsym(library, name);
    return function ? function : stand_in;
}
