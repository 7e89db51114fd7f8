#include "input/kernel.h"

const Function *kernel_function_at(const Kernel *kernel, uint32_t index)
{
    uint32_t low = 0, high = kernel->functions.count - 1;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (kernel->functions.items[middle].end <= index)
            low = middle + 1;
        else
            high = middle;
    }
    return &kernel->functions.items[low];
}

const Location *kernel_location(const Kernel *kernel)
{
    return kernel->code.count ? location_outermost(kernel->code.items[0].location) : NULL;
}

bool kernel_constant(const Kernel *kernel, uint32_t index, uint32_t offset, uint32_t *word)
{
    const CubinSection *constants = kernel_function_at(kernel, index)->holder->constants;
    if (!constants || constants->relocations.count || (size_t)offset + sizeof *word > constants->bytes.size)
        return false;
    memcpy(word, constants->bytes.data + offset, sizeof *word);
    return true;
}
