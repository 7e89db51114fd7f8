// Sorts nvcc's options by what cuwhy must do with them.
#pragma once

#include "base/list.h"
#include "binary/arch.h"

typedef struct Flags {
    StringList preprocessor; // -I, -D and the like, as the host compiler takes them; they may hold any character
    StringList nvcc;         // the others that can affect device code; none holds a character that a shell acts on
    StringList ptxas;        // those of the others that are meant for ptxas, as it takes them
    LIST(Arch) archs;        // named by -arch, -code and -gencode
    bool is_debug;           // -G
    StringList unwanted;     // given: options to leave out; one without its value stands for any
} Flags;

// Both drop input files and the options that choose an output. A build's relative paths count from `folder`.
// An option that nvcc's shell would act on is an error from the user, and is dropped from a build's command.
bool flags_add_from_user(Arena *arena, Flags *flags, StringList words, Error *error);
bool flags_add_from_build(Arena *arena, Flags *flags, StringList words, const char *folder, Error *error);

bool flags_are_unwanted(const Flags *flags, const char *word);

void flags_add_path(Arena *arena, Flags *flags, const char *option, const char *folder, const char *path);

// The folders that a list such as Flags.preprocessor has searched for headers, in its order.
StringList flags_include_folders(Arena *arena, StringList words);
