// Analyses one kernel and runs every rule on it.
#pragma once

#include "analysis/launch.h"
#include "input/kernel.h"
#include "rules/finding.h"
#include "source/source.h"

// The result lives in `arena`; working memory is freed before returning.
Diagnosis *diagnose(Arena *arena, const Kernel *kernel, const Launch *launch, Sources *sources);
