// Settles a job's flags and architecture, from the user's options, the build's command and this machine's GPU.
#pragma once

#include "toolchain/job.h"

// For a source file. It chooses the architecture too, since the flags may name one.
bool job_gather_flags(Job *job, const char *path);

bool job_choose_ptx_arch(Job *job, Arch target);
