// Copies all that a launch can reach: from its arguments and globals, through stored pointers and textures.
#pragma once

#include "gpu/capture.h"
#include "inject/watched_launch.h"

typedef struct Reach Reach;

// Fills the capture's ranges, globals, arrays and textures. The GPU must be idle. Fails with the reason for refusing.
Reach *reach_copy(Arena *arena, const WatchedLaunch *launch, uint64_t max_bytes, Capture *capture, Error *error);

// Fills each hash_after, once the launch has ended.
bool reach_hash(Reach *reach, Error *error);

// The number, from 1, of an argument that points to pageable host memory; 0 if none does.
uint32_t reach_pageable_argument(const Reach *reach);
