// A kernel's launch as the user wrote it: in options, in a comment, or in the source's launch statements.
#pragma once

#include "analysis/launch.h"
#include "edits/host.h"
#include "input/input.h"
#include "input/kernel.h"
#include "source/constant.h"

// A later one takes the place of an earlier one.
typedef enum LaunchOrigin {
    LAUNCH_UNKNOWN,
    LAUNCH_IN_METADATA,
    LAUNCH_IN_SOURCE,
    LAUNCH_IN_COMMENT,
    LAUNCH_IN_OPTIONS
} LaunchOrigin;

typedef struct LaunchArgument {
    const char *name; // NULL where the source does not tell
    ConstantType type;
    bool is_untyped; // nothing tells its type; else one of no kind is a pointer or a structure
    Constant value;
    LaunchOrigin origin;
} LaunchArgument;

typedef struct WrittenLaunch {
    Launch launch;
    LaunchOrigin block, grid, shared;
    LIST(LaunchArgument) arguments; // one for each parameter
    PlaceList statements;           // that may launch it
    Place comment;
    const char *metadata; // names Triton's file and its settings; or NULL
    bool has_skipped;     // some may be written, but the request was to skip them
    bool is_own;          // it need not hold for another kernel with the same code
} WrittenLaunch;

typedef struct LaunchRequest {
    Launch given;
    StringList arguments; // each NAME=VALUE
    bool skips_statements;
    bool ignores_local_gpu; // so that a gate judges alike on every machine
} LaunchRequest;

typedef struct LaunchFinder LaunchFinder;

// Without an input, only the file that holds a kernel is searched, as it is written.
LaunchFinder *launch_finder_new(const Input *input, const LaunchRequest *request);
void launch_finder_free(LaunchFinder *finder);

// Many threads may call it at once. The result lives in `arena`.
WrittenLaunch launch_find(Arena *arena, LaunchFinder *finder, const KernelEntry *entry, const Kernel *kernel);

// For after all kernels: adds a message for each bad comment or --arg.
void launch_finder_problems(Arena *arena, LaunchFinder *finder, StringList *problems);

// Forgets what the source tells of one build alone, since that would make the two differ.
void launches_make_comparable(Arena *arena, WrittenLaunch launches[2], const KernelEntry *const entries[2]);

// Such as "launch read from x.cu:41"; NULL if nothing was.
const char *launch_provenance(Arena *arena, const WrittenLaunch *written);

// statements.c: adds the launches in this code, keeping what they agree on with those before.
void launch_read_statements(Arena *arena, WrittenLaunch *written, const HostCode *shared, bool is_preprocessed,
                            const KernelEntry *entry, Place definition);

// triton.c: takes the block and the shared memory from the metadata beside a kernel of Triton's cache, if there is any.
void launch_read_triton(Arena *arena, WrittenLaunch *written, const KernelEntry *entry);

// settings.c. Errors say only what a right value looks like.
bool launch_read_grid(const char *text, uint32_t axes[3], Error *error); // "256", "32,8" or "32x8x1"
bool launch_read_shared(const char *text, Launch *launch, Error *error); // "0", "49152" or "48K"
bool launch_read_block(const char *text, uint32_t block[3], Error *error);
bool launch_check_argument(const char *setting, Error *error); // that it is NAME=NUMBER

// These take the place of what is known already. `is_found` tells whether the kernel has that parameter.
bool launch_set_argument(WrittenLaunch *written, const KernelEntry *entry, const char *setting, LaunchOrigin origin,
                         bool *is_found, Error *error);
void launch_take(WrittenLaunch *written, const Launch *launch, LaunchOrigin origin);

// Gives a message for each of the file's comments that is bad.
StringList launch_read_comment(Arena *arena, WrittenLaunch *written, const KernelEntry *entry, const SourceFile *file,
                               Place definition);
