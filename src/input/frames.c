#include "input/frames.h"

#include "binary/calls.h"
#include "binary/lines.h"

FrameList frames_of(Arena *arena, const KernelEntry *entry)
{
    FrameList frames = {0};
    CubinFunctionList functions = entry->cubin->lines ? calls_reach(arena, entry->function) : (CubinFunctionList){0};
    EACH (const CubinFunction *, function, functions) {
        LineRowList rows = {0};
        line_table_rows(arena, entry->cubin, *function, &rows);
        EACH (const LineRow, row, rows)
            for (const Location *frame = row->location; frame; frame = frame->caller)
                PUSH(arena, frames, frame);
    }
    return frames;
}
