// Chooses among a fatbin's images, and names them.
#pragma once

#include "binary/fatbin.h"
#include "toolchain/build.h"

// NULL if none is usable. `reason` is NULL where there is nothing to explain.
const Image *images_choose(Fatbin images, const BuildOptions *options, const char **reason);

bool image_is_usable(const Image *image); // with a suitable --arch

// How well code for an architecture suits --arch, or else this machine. Lower is better.
int arch_rank(Arch code, const BuildOptions *options);

// Such as "sm_80, sm_90 and PTX for sm_90": each once, in order, without the machine code for `except`.
const char *images_describe(Arena *arena, Fatbin images, Arch except);
