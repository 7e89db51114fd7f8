// Reads the values of options. An error says only what a right value looks like: the caller names the option.
#pragma once

#include "render/annotation.h"

bool value_read_number(const char *value, uint32_t least, uint32_t most, uint32_t *number, Error *error);
bool value_read_size(const char *value, uint64_t *bytes, Error *error);     // positive: "4096", "500M", "8G"
bool value_read_real(const char *value, double *number);                    // finite, and not negative
bool value_read_duration(const char *value, double *seconds, Error *error); // "90", "500ms", "30s", "5m", "2h"

// Adds the ranges of "17", "10-20,31" or "tile.cuh:10-20".
bool value_read_lines(Arena *arena, const char *value, AnnotationOptions *annotation, Error *error);

// The value's position among the choices, which are written as in --help: "auto|always|never".
bool value_read_choice(const char *value, const char *choices, unsigned *position, Error *error);
