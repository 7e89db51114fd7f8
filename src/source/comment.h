// The comments of a source file that hold a given marker, and the code that each is about.
#pragma once

#include "source/source.h"

typedef struct Comment {
    const char *text; // from the marker to the comment's end
    uint32_t line;    // of the marker
    uint32_t subject; // its own line if code shares that, else the code right under it; 0 if there is none
} Comment;
typedef LIST(Comment) CommentList;

CommentList source_comments(Arena *arena, const SourceFile *file, const char *marker);
