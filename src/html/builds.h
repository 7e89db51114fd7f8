// Reads the machine code of the builds that a page shows, on all cores, as far as a mailable file has room.
#pragma once

#include <jansson.h>

#include "analysis/launch.h"
#include "html/options.h"
#include "input/input.h"
#include "source/source.h"
#include "toolchain/git.h"

// One build of one kernel. The arrays belong to `view`.
typedef struct ShownBuild {
    const KernelEntry *entry;
    Launch launch;
    Revision revision;   // zeroed, unless it was built from an exported one
    bool lacks_findings; // the command has none of its own, so they are worked out here
    json_t *view, *notes, *marks;
} ShownBuild;
typedef LIST(ShownBuild *) ShownBuildList;

// Earlier builds are served first. Gives each view the index of its code in the result, or the reason why it has none,
// and adds the source to `files`.
StringList builds_read(Arena *arena, ShownBuildList builds, const HtmlOptions *options, Sources *sources,
                       json_t *files);
