#include "binary/closed.h"

#include "base/list.h"
#include "base/text.h"

static const char *const PREFIXES[] = {
    "libcublas",   "libcuda.",     "libcudadevrt", "libcudensitymat", "libcudnn",    "libcudss",    "libcufft",
    "libcufile",   "libcupqc",     "libcupti",     "libcurand",       "libcusolver", "libcusparse", "libcustatevec",
    "libcutensor", "libnpp",       "libnvblas",    "libnvcomp.",      "libnvcomp_",  "libnvcuvid",  "libnvidia-",
    "libnvinfer",  "libnvJitLink", "libnvjpeg",    "libnvoptix",      "libnvrtc",    "libnvtiff",   "libtensorrt_rtx",
};

bool closed_library_check(const char *name, Error *error)
{
    for (size_t i = 0; name && i < COUNT_OF(PREFIXES); i++)
        if (starts_with(name, PREFIXES[i]))
            return fail(error,
                        "%s is one of NVIDIA's closed libraries, whose licence forbids disassembling them; give cuwhy "
                        "your own or open-source code",
                        name);
    return true;
}
