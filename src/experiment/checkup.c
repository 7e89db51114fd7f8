#include "experiment/checkup.h"

#include "base/file.h"

void checkup_note(Checkup *checkup, CheckupPart part, Health health, const char *message)
{
    const char *tools_words = strchrnul(message, '\n'), *way_out = strstr(message, "; ");
    bool is_cut = way_out && way_out < tools_words;
    checkup->parts[part].health = health;
    checkup->parts[part].problem = is_cut ? arena_format(checkup->arena, "%.*s%s%s", (int)(way_out - message), message,
                                                         *tools_words ? ":" : "", tools_words)
                                          : arena_string(checkup->arena, message);
}

Checkup checkup_run(Arena *arena, const BuildOptions *options, unsigned seconds)
{
    Checkup checkup = {arena, seconds, path_real(arena, "/proc/self/exe"), .arch = {.sm = DEFAULT_SM}};
    checkup_find_gpus(&checkup);
    checkup_try_tools(&checkup, options);
    checkup_try_measuring(&checkup);
    return checkup;
}
