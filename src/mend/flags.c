// Flags that leave debugging code in the kernel.
#include "base/text.h"
#include "mend/mender.h"

static void optimise(Mender *mender, const Finding *finding)
{
    Edit edit = {.kind = "drop-debug", .title = "build without -G"};
    if (mender->facts->is_debug) {
        PUSH(mender->arena, edit.flags_removed, "-G");
    } else {
        edit.title = "build without -Xptxas -O0";
        PUSH(mender->arena, edit.flags_removed, "-Xptxas=-O0");
    }
    offer(mender, finding, edit);
}

static void drop_asserts(Mender *mender, const Finding *finding)
{
    Edit edit = {.kind = "drop-asserts",
                 .title = "build with -DNDEBUG",
                 .assumption = "No assert in this file, on the device or the host, is relied on to run."};
    PUSH(mender->arena, edit.flags_added, "-DNDEBUG");
    offer(mender, finding, edit);
}

void mend_flags(Mender *mender, const Finding *finding)
{
    if (finding_is(finding, "debug-build"))
        optimise(mender, finding);
    else if (finding->evidence && ends_with(finding->evidence, "__assertfail"))
        drop_asserts(mender, finding);
}
