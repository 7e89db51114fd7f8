// Turns CUDA source and PTX into a cubin with line information, with nvcc and ptxas.
#pragma once

#include "toolchain/build.h"

// Errors do not start with the input's name: the caller adds it.
bool compile_source(Arena *arena, const char *path, const BuildOptions *options, Build *build, Error *error);
bool compile_ptx(Arena *arena, Bytes ptx, const BuildOptions *options, Build *build, Error *error);

// The PTX of a source file, with line information, or a PTX file as it is. A zero byte follows it. With `for_ptx`,
// compile_ptx makes the same machine code of it as the file gives.
bool compile_to_ptx(Arena *arena, const char *path, const BuildOptions *options, Bytes *ptx, BuildOptions *for_ptx,
                    Error *error);

// In how many ways -p has the source built, as far as the flags tell; 1 without -p.
uint32_t compile_count_builds(const char *path, const BuildOptions *options);

// Such as "build 1 is its first entry; build 2 is with -DPACKED".
const char *compile_describe_builds(Arena *arena, const char *path, const BuildOptions *options);

// All the flags that the file is built with; each -I is followed by an absolute path. Empty if they are bad.
StringList compile_list_flags(Arena *arena, const char *path, const BuildOptions *options);

// Whether the host code passes nvcc's front end too.
bool compile_whole(const char *path, const BuildOptions *options, Error *error);

// The executable of a program that has no other file. Of the libraries, it gets those that --nvcc-flags names.
bool compile_program(Arena *arena, const char *path, const BuildOptions *options, Bytes *program, Error *error);

// What nvcc has made of the source when it stops early. `output` is "out.ptx" for PTX that ptxas has not seen, or
// "out.i" for the preprocessor's text. A zero byte follows it.
bool compile_partly(Arena *arena, const char *path, const BuildOptions *options, const char *output, Bytes *text,
                    Error *error);
