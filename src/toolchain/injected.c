#include "toolchain/injected.h"

#include "base/file.h"
#include "base/places.h"

const char *injected_library_find(Arena *arena, Error *error)
{
    const char *prefix = place_of_prefix(arena);
    const char *folders[] = {place_of_self(arena), path_join(arena, prefix, "lib/cuwhy"),
                             path_join(arena, prefix, "libexec/cuwhy")};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        const char *found = path_real(arena, path_join(arena, folders[i], INJECTED_LIBRARY));
        if (found)
            return found;
    }
    fail(error,
         INJECTED_LIBRARY " is not in %s, %s or %s; install cuwhy again, and link to it instead of copying it alone",
         folders[0], folders[1], folders[2]);
    return NULL;
}
