// The steps of a checkup, in order, and what they share.
#pragma once

#include "experiment/checkup.h"

#define TINY_KERNEL "tiny"

void checkup_find_gpus(Checkup *checkup);
void checkup_try_tools(Checkup *checkup, const BuildOptions *options);
void checkup_try_measuring(Checkup *checkup);

// Takes the cause from an error's message, without the way out that follows it: the report has advice of its own.
static inline void checkup_note(Checkup *checkup, CheckupPart part, Health health, const char *message)
{
    const char *tools_words = strchrnul(message, '\n'), *way_out = strstr(message, "; ");
    bool is_cut = way_out && way_out < tools_words;
    checkup->parts[part].health = health;
    checkup->parts[part].problem = is_cut ? arena_format(checkup->arena, "%.*s%s%s", (int)(way_out - message), message,
                                                         *tools_words ? ":" : "", tools_words)
                                          : arena_string(checkup->arena, message);
}
