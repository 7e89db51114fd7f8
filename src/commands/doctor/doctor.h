// What `cuwhy doctor` finds out about each thing that cuwhy depends on. Nothing that it tries can hang or crash it.
#pragma once

#include "toolchain/compile.h"

// In the order of the report.
typedef enum Component {
    PART_NVCC,
    PART_HOST_COMPILER,
    PART_COMPILING, // a tiny kernel, by those two
    PART_PTXAS,
    PART_NVDISASM,
    PART_LIBCLANG, // tried on a tiny launch
    PART_GIT,
    PART_BUILD_CACHE,
    PART_DRIVER,
    PART_GPU,
    PART_LAUNCHING, // that kernel
    PART_INJECTED_LIBRARY,
    PART_CUPTI,
    PART_LIBDW,
    PART_COUNTERS, // of that kernel
    PART_COUNTER_TOTALS,
    PART_COUNT
} Component;
#include "render/document.h"

typedef enum Health {
    HEALTH_UNTESTED, // for want of another part
    HEALTH_OK,
    HEALTH_MISSING,
    HEALTH_FAILED, // it is there, but did not work
    HEALTH_OFF,    // by the user's choice
} Health;

typedef struct PartState {
    Health health;
    const char *path, *version; // NULL if unknown, or if it has none
    const char *problem;        // if it is missing or failed: one line, and then perhaps a tool's own
} PartState;

typedef struct FoundGpu {
    char name[256];
    Arch arch;
    int sm_count;
} FoundGpu;

typedef struct Environment {
    Arena *arena;
    unsigned seconds; // the limit for each thing tried
    const char *own_path;
    PartState parts[PART_COUNT];
    unsigned driver_cuda; // the newest CUDA that the driver runs, as 13000 for 13.0; 0 if unknown
    LIST(FoundGpu) gpus;
    Arch arch;   // of the first GPU that cuwhy reads, else the default
    Bytes cubin; // the tiny kernel for it; empty if no tool could build it
} Environment;

// The checks, in order, and what they share.

#define TINY_KERNEL "tiny"

void environment_find_gpus(Environment *environment);
void environment_try_tools(Environment *environment, const BuildOptions *options);
void environment_try_measuring(Environment *environment);

// Takes the cause from an error's message, without the way out that follows it: the report has advice of its own.
static inline void environment_note(Environment *environment, Component part, Health health, const char *message)
{
    const char *tools_words = strchrnul(message, '\n'), *way_out = strstr(message, "; ");
    bool is_cut = way_out && way_out < tools_words;
    environment->parts[part].health = health;
    environment->parts[part].problem = is_cut ? arena_format(environment->arena, "%.*s%s%s", (int)(way_out - message),
                                                             message, *tools_words ? ":" : "", tools_words)
                                              : arena_string(environment->arena, message);
}

const char *part_key(Component part);  // for programs: "host_compiler"
const char *part_name(Component part); // for people: "host compiler"
const char *health_word(Health health);
bool health_is_bad(Health health);
const char *driver_cuda_words(const Environment *environment); // "13.0", or NULL

// Sentences on how to get or repair the part. None unless it is missing or failed.
StringList part_advice(const Environment *environment, Component part);

// One way of using cuwhy.
typedef struct Capability {
    const char *key, *words;
    unsigned needs; // a bit for each Component
} Capability;

extern const Capability capability_table[]; // ends with a zeroed row

// OK if all that it needs is, FAILED if some part is missing or failed, and otherwise UNTESTED.
Health capability_health(const Environment *environment, const Capability *use);

// The parts that it needs and that are missing or failed, as `naming` calls them.
StringList capability_lacks(const Environment *environment, const Capability *use, const char *(*naming)(Component));
