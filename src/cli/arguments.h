// Reads the command line. Options may stand anywhere, as `--name value`, `--name=value`, `-I dir` or `-Idir`.
#pragma once

#include "cli/commands.h"

// `words` ends with NULL. The command stays NULL if the line names neither a command nor a file.
bool arguments_parse(char **words, Settings *settings, const Subcommand **command, Error *error);
