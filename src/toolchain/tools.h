// Finds and runs NVIDIA's tools.
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/list.h"
#include "base/process.h"

typedef enum Tool { TOOL_NVCC, TOOL_PTXAS, TOOL_NVDISASM } Tool;

// The tool's absolute path, or NULL with advice on getting it. `nvcc` is the --nvcc option, or NULL. The order is:
// that option, $CUWHY_<TOOL>, beside the chosen nvcc, PATH, and places_of_toolkits.
const char *tool_find(Arena *arena, Tool tool, const char *nvcc, Error *error);

bool tool_is_chosen(const char *nvcc); // whether the user has named an nvcc, by that option or $CUWHY_NVCC

// Fails, with the tool's own words, unless it ends with status 0. Paths in `command->tmpdir` lose their folder.
bool tool_run(Arena *arena, Tool tool, const Command *command, Bytes *output, Error *error);
bool tool_run_for_outcome(Arena *arena, Tool tool, const Command *command, Outcome *outcome, Error *error);

// Asks nvdisasm for a cubin's listing.

// Lists the sections of the functions with these symbol indices, or all sections if there are none.
bool nvdisasm_list(Arena *arena, const char *nvcc, Bytes cubin, IndexList symbols, Bytes *listing, Error *error);

// Finds the library that the driver is to load into the user's program.

#define INJECTED_LIBRARY "libcuwhy_inject.so"

// Its absolute path, or NULL with advice. It lies beside cuwhy in a build tree, in PREFIX/lib/cuwhy when installed,
// and in PREFIX/libexec/cuwhy when installed by pip.
const char *injected_library_find(Arena *arena, Error *error);
