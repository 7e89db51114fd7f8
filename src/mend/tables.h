// The user's variables in global and constant memory.
#pragma once

#include "mend/mender.h"

typedef enum Use {
    USE_WRITTEN = 1 << 0,   // assigned to, or its address is taken
    USE_COPIED_TO = 1 << 1, // by the host
} Use;

// What the text at hand does to the variable, and to the others of its declaration.
unsigned table_uses(const Mender *mender, const Meaning *table);

// Where its declaration, or a macro in it, says one of `words`. Empty if nowhere.
Passage table_word(const Mender *mender, const Meaning *table, const char *words);

// Makes it constexpr. False, with nothing done, if that cannot be or would change nothing.
bool splice_constexpr(Mender *mender, const Meaning *table);
