// One compilation: its tool, its scratch folder and its commands.
#pragma once

#include "toolchain/build.h"
#include "toolchain/cache_build.h"
#include "toolchain/flags.h"
#include "toolchain/tools.h"

typedef struct Job {
    Arena arena; // for all but the cubin
    const BuildOptions *options;
    const char *program, *scratch, *folder;
    const char *nvcc;           // the build's own, or NULL
    const char *other_compiler; // that the build's flags were meant for, unless that is nvcc
    Arch virtual_arch;          // for the source's PTX, if that is older than the machine code
    StringList launcher;        // the words before the program, to change its environment
    Flags flags;
    OverlayTree tree;      // has a root only if there are overlays, or a revision needs one
    const char *output;    // NULL for "out.cubin"
    bool needs_ptx;        // the build then leaves it in "input.ptx"
    bool keeps_files;      // nvcc leaves what each of its steps made in the scratch folder
    StringList files_read; // by the last job_build, even if it came from the cache
    Build *build;
    Error *error;
} Job;

bool job_start(Job *job, Tool tool); // for source, after job_gather_flags

// Frees the job, after reading its cubin into `arena` unless that is NULL. Passes `ok` on.
bool job_finish(Job *job, bool ok, Arena *arena);

const char *job_path(Job *job, const char *name); // in the scratch folder
bool job_write_ptx(Job *job, Bytes ptx);          // as "input.ptx"

// What the preprocessor read in the last run, by its own list; absolute paths. Empty if it left none.
StringList job_dependencies(Job *job);

// `output` is a name in the scratch folder, whose ending says how far nvcc goes.
Command job_command(Job *job, Tool tool, StringList flags, const char *input, const char *output);
bool job_run(Job *job, Tool tool, StringList flags, const char *input, const char *output);

// Takes the build from `cached`, or else makes it and keeps it there. Code that uses what another file defines gets a
// second attempt, unlinked.
typedef bool BuildStep(Job *job, const char *input);
bool job_build(Job *job, CachedBuild *cached, BuildStep *attempt, const char *input);

// Settles a job's flags and architecture, from the user's options, the build's command and this machine's GPU.

// For a source file. It chooses the architecture too, since the flags may name one.
bool job_gather_flags(Job *job, const char *path);

bool job_choose_ptx_arch(Job *job, Arch target);
