// What both the injected library and cuwhy must know of the files that a stack names.
#pragma once

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/list.h"
#include "base/map.h"

// Changes when the file does. Never 0, which stands for a file that was not there.
static inline uint64_t frame_stamp(const struct stat *file)
{
    int64_t facts[] = {file->st_size, file->st_mtim.tv_sec, file->st_mtim.tv_nsec};
    return hash_bytes(facts, sizeof facts, 0) | 1;
}

// Whether it is Python's own, an installed package's, or one that a framework generated.
static inline bool frame_is_packaged(const char *file)
{
    static const char *const PATTERNS[] = {
        "*/site-packages/*",    "*/dist-packages/*", "*/lib/python3*",    "*/lib64/python3*", "<frozen *",
        "<eval_with_key>*",     "<__array_*",        "<decorator-gen-*",  "<string>",         "*/torchinductor_*/*",
        "*/__triton_launcher*", "*/cuda_utils*.so",  "*/torch/autograd/*"};
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
        if (!fnmatch(PATTERNS[i], file, 0))
            return true;
    return false;
}
