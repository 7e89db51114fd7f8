// Every option of every command, in one table that both the parser and --help read.
#pragma once

#include "cli/settings.h"

// A command takes or refuses a group's options together.
typedef enum OptionGroup {
    GROUP_CHECK = 1 << 0,
    GROUP_SHOW = 1 << 1,
    GROUP_LAUNCH = 1 << 2,
    GROUP_INPUT = 1 << 3,
    GROUP_REPORT = 1 << 4,
    GROUP_GENERAL = 1 << 5,
} OptionGroup;

typedef enum OptionKind { OPTION_FLAG, OPTION_STRING, OPTION_STRINGS, OPTION_PARSED } OptionKind;

typedef struct Option {
    OptionGroup group;
    const char *letter, *name; // such as "-o" and "--output"; either may be NULL
    const char *value;         // what --help calls its value; NULL if it takes none
    const char *help;
    OptionKind kind;
    size_t offset; // of its field in Settings, unless it is parsed
    bool (*set)(Settings *settings, const char *value, Error *error);
} Option;

extern const Option option_table[]; // in order of group; ends with a zeroed row

bool option_apply(const Option *option, Settings *settings, const char *value, Error *error);
const char *option_group_title(OptionGroup group);
