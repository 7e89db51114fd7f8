// Every option of every command, in one table that both the parser and --help read.
#pragma once

#include "cli/settings.h"

// A command takes or refuses a group's options together.
typedef enum OptionGroup {
    GROUP_CHECK = 1 << 0,
    GROUP_SHOW = 1 << 1,
    GROUP_DIFF = 1 << 2,
    GROUP_LAUNCH = 1 << 3,
    GROUP_READ = 1 << 4,
    GROUP_BUILD = 1 << 5,
    GROUP_REPORT = 1 << 6,       // in every format
    GROUP_PLAIN_REPORT = 1 << 7, // as text or JSON
    GROUP_GENERAL = 1 << 8,

    GROUP_INPUT = GROUP_READ | GROUP_BUILD,
    GROUP_PER_INPUT = GROUP_LAUNCH | GROUP_BUILD, // what --only applies to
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

// Commands may each have a row of their own for one name. NULL if these groups have none.
const Option *option_in_groups(const Option *option, unsigned groups);

bool option_apply(const Option *option, Settings *settings, const char *value, Error *error);
const char *option_group_title(OptionGroup group);
