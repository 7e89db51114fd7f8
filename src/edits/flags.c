// Flags that leave debugging code in the kernel.
#include "edits/proposer.h"

static void optimise(Proposer *proposer, const Finding *finding)
{
    Edit edit = {.kind = "drop-debug", .title = "build without -G"};
    if (proposer->facts->is_debug) {
        PUSH(proposer->arena, edit.flags_removed, "-G");
    } else {
        edit.title = "build without -Xptxas -O0";
        PUSH(proposer->arena, edit.flags_removed, "-Xptxas=-O0");
    }
    offer(proposer, finding, edit);
}

static void drop_asserts(Proposer *proposer, const Finding *finding)
{
    Edit edit = {.kind = "drop-asserts",
                 .title = "build with -DNDEBUG",
                 .assumption = "No assert in this file, on the device or the host, is relied on to run."};
    PUSH(proposer->arena, edit.flags_added, "-DNDEBUG");
    offer(proposer, finding, edit);
}

void propose_flags(Proposer *proposer, const Finding *finding)
{
    if (finding_is(finding, "debug-build"))
        optimise(proposer, finding);
    else
        drop_asserts(proposer, finding);
}
