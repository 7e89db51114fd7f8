#include "cli/template.h"

#include <string.h>

// The mark's own line end follows, so the last one that was written goes.
static void write_blank(Text *out, const Blank *blank)
{
    Text written = {.arena = out->arena};
    blank->write(&written);
    text_add_bytes(out, text_string(&written), written.size - ends_with(text_string(&written), "\n"));
}

void template_fill(Text *out, const char *template, const Blank *blanks)
{
    while (*template) {
        const Blank *blank = blanks;
        while (blank->mark && !starts_with(template, blank->mark))
            blank++;
        if (blank->mark)
            write_blank(out, blank);
        else
            text_add_bytes(out, template, 1);
        template += blank->mark ? strlen(blank->mark) : 1;
    }
}
