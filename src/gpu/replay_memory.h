// Puts fresh memory at the addresses of a capture's ranges.
#pragma once

#include "gpu/capture.h"
#include "gpu/driver.h"

bool replay_memory_map(const Capture *capture, CUdevice device, Error *error);
