// Flags that leave debugging code in the kernel, or code for denormal floats.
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

// Each root, reciprocal, power and logarithm scales a denormal operand first, even an intrinsic. No function in CUDA's
// headers leaves that out, so it takes a flag.
void propose_denormals(Proposer *proposer, const Finding *finding)
{
    static const double LEAST_SHARE = 0.15;
    double share = 0;
    EACH (CodeLine *, line, proposer->facts->lines)
        share += (*line)->marks & MARK_SCALES ? (*line)->share : 0;
    Edit edit = {.kind = "flush-denormals",
                 .title = "build with -ftz=true",
                 .grade = GRADE_ROUNDING,
                 .assumption = "No kernel in this file needs floats below 1.2e-38, which become zero.",
                 .limits = 1 << LIMIT_COMPUTE | 1 << LIMIT_THREADS};
    PUSH(proposer->arena, edit.flags_added, "-ftz=true");
    if (share >= LEAST_SHARE)
        offer(proposer, finding, edit);
}
