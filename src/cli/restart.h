// A capture's addresses are now and then taken in this process, and only a new process is laid out differently.
#pragma once

#include "cli/settings.h"

// Runs the whole command again in place of this process. Returns if that was tried before, or cannot be done.
void restart_once(const Settings *settings);
