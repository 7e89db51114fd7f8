#include "binary/location.h"

#include <string.h>

#include "base/map.h"

const Location *location_outermost(const Location *location)
{
    while (location && location->caller)
        location = location->caller;
    return location;
}

const Location *location_user_frame(const Location *location)
{
    for (const Location *frame = location; frame && !frame->is_all_toolkit; frame = frame->caller)
        if (!frame->file->is_toolkit)
            return frame;
    return NULL;
}

const Location *location_in_user_code(const Location *location)
{
    const Location *frame = location_user_frame(location);
    return frame ? frame : location;
}

bool location_same_line(const Location *a, const Location *b)
{
    if (!a || !b)
        return a == b;
    return a->line == b->line && (a->file == b->file || !strcmp(a->file->path, b->file->path));
}

uint64_t line_key(const Location *location)
{
    return location ? hash_bytes(&location->file, sizeof(void *), location->line) : 0;
}
