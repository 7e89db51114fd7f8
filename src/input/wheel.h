// The members of a Python wheel that may hold GPU code.
#pragma once

#include "binary/archive.h"

typedef struct Wheel {
    MemberList members;  // each a mapped file, which the caller unmaps
    StringList closed;   // NVIDIA's closed libraries, which were not even unpacked
    StringList sources;  // .cu files
    StringList problems; // a message for each member that cannot be unpacked
} Wheel;

bool wheel_read(Arena *arena, Bytes bytes, Wheel *wheel, Error *error);
