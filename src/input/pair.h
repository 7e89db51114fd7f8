// Opens two inputs that are to be compared.
#pragma once

#include "input/input.h"

typedef struct InputPair {
    Input *sides[2];
    bool shares_arch; // their defaults differed, so an architecture that both have was taken
} InputPair;

// Opens both at once. One side may have no kernel that matches.
bool pair_open(const char *const paths[2], const InputOptions options[2], InputPair *pair, Error *error);
void pair_close(InputPair *pair);
