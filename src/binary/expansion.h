// Guards the demangler, which searches a pack's whole pattern before it prints any of it. Through back references, a
// name of 300 bytes can keep it searching for hours.
#pragma once

#include <stdbool.h>

bool expansion_is_bounded(const char *mangled, int options); // the options are the demangler's
