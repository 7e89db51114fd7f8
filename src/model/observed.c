#include "model/observed.h"

#include "base/map.h"

uint64_t observed_hash(const Kernel *kernel)
{
    return hash_bytes(kernel->info->code->bytes.data, kernel->info->code->bytes.size, kernel->code.count);
}
