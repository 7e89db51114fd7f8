// Lists the files under a folder.
#pragma once

#include "base/list.h"

// Sorted, and each file once however many links lead to it. Links to folders are not followed, and version control's
// folders and CMake's compiler probes are left out. A folder that cannot be read adds a message to `problems`.
StringList folder_files(Arena *arena, const char *folder, StringList *problems);
