// Which source lines a kernel holds, from its line table alone, so that no kernel need be disassembled to be passed
// over.
#include "binary/lines.h"
#include "report/cost.h"

static void add_once(Arena *arena, CubinFunctionList *functions, const CubinFunction *function)
{
    EACH (const CubinFunction *, known, *functions)
        if (*known == function)
            return;
    PUSH(arena, *functions, function);
}

FrameList cost_frames(Arena *arena, const KernelEntry *entry)
{
    FrameList frames = {0};
    CubinFunctionList functions = {0};
    PUSH(arena, functions, entry->function);
    for (uint32_t i = 0; entry->cubin->lines && i < functions.count; i++) {
        const CubinFunction *function = functions.items[i];
        LineRowList rows = {0};
        line_table_rows(arena, entry->cubin, function, &rows);
        EACH (const LineRow, row, rows)
            for (const Location *frame = row->location; frame; frame = frame->caller)
                PUSH(arena, frames, frame);
        EACH (const CubinFunction *, callee, function->callees)
            add_once(arena, &functions, *callee);
    }
    return frames;
}
