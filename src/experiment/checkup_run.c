#include "experiment/checkup_run.h"

#include "base/file.h"
#include "experiment/checkup_steps.h"

Checkup checkup_run(Arena *arena, const BuildOptions *options, unsigned seconds)
{
    Checkup checkup = {arena, seconds, path_real(arena, "/proc/self/exe"), .arch = {.sm = DEFAULT_SM}};
    checkup_find_gpus(&checkup);
    checkup_try_tools(&checkup, options);
    checkup_try_measuring(&checkup);
    return checkup;
}
