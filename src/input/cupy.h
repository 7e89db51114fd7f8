// The files of CuPy's kernel cache.
#pragma once

#include "base/bytes.h"

// By its name, which is a SHA-1.
bool cupy_is_cached(const char *path);

// The cubin in such a file, whatever it is named. Other bytes come back as they are.
Bytes cupy_unwrap(Bytes bytes);
