// The members of a static library.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"

typedef struct Member {
    const char *name;
    Bytes bytes; // empty in a thin archive, where `name` is a path from the archive's folder
} Member;
typedef LIST(Member) MemberList;

bool archive_is(Bytes bytes);
bool archive_is_thin(Bytes bytes);

// Keeps the members that came before an error.
bool archive_read(Arena *arena, Bytes bytes, MemberList *members, Error *error);
