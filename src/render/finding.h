// A finding in words, as every format has it.
#pragma once

#include "render/document.h"

const char *severity_name(Severity severity);
Style severity_style(Severity severity);

const char *finding_label(Arena *arena, const Finding *finding); // such as "warning[split-store]"
const char *finding_share(Arena *arena, const Finding *finding); // "about 40% of the kernel's time (modelled)", or NULL

const char *list_places(Arena *arena, PlaceList places); // the first few; NULL for none

// `view` may be NULL.
Item *say_finding(Arena *arena, ItemList *items, const Finding *finding, const CodeView *view);
