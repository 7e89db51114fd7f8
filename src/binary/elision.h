// A name with arguments left out: `_` stands for one, or for a template's name, and `...` for the rest of a list.
// Every argument keeps its position, so showing where a name first differs from another is enough to tell them apart.
#pragma once

#include "base/list.h"

enum { LONGEST_ELISION = 150 };

typedef enum Shown {
    SHOWN_NOT,
    SHOWN_POSITION, // as `_`, and not within `...`
    SHOWN_LISTS,    // as `_<4>`
    SHOWN_HEAD      // as `Tile<4>` or `Tile<...>`
} Shown;

// The whole name, or an item of a list in <> or (). Its head is the text before its own first list.
typedef struct NameItem {
    uint32_t start, head_end, end;
    uint32_t parent, next, depth; // `next` is the first item that is not within it
    Shown shown;
} NameItem;

typedef struct Elision {
    const char *text;
    LIST(NameItem) items; // in the order of their starts
    size_t size;          // of the name, as the last offer that was taken left it
} Elision;

// With only the name's own head shown. If its brackets do not pair up, all of it is that head.
Elision elision_new(Arena *arena, const char *text);

uint32_t elision_item_at(const Elision *elision, size_t offset); // the innermost; a comma or closer counts as its end

// The items around it show their lists, or with `around` SHOWN_HEAD their heads too.
void elision_show(Elision *elision, uint32_t item, Shown shown, Shown around);

// Shows it and the items around it with their heads, if the name then fits the room.
void elision_offer(Elision *elision, uint32_t item, size_t room);

// False if it was cut at the room, which is at most LONGEST_ELISION.
bool elision_write(const Elision *elision, char out[LONGEST_ELISION + 1], size_t room);

uint32_t elision_count_headless(const Elision *elision); // templates that are shown as `_<4>`

// One item out of its place, in brief.
const char *elision_quote(Arena *arena, const Elision *elision, uint32_t index);

bool elision_matches(const char *pattern, const char *name); // blanks need not agree
