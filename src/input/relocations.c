#include "input/relocations.h"

uint32_t relocations_apply(const CubinSection *section, Instruction *code, uint32_t count)
{
    (void)code, (void)count;
    return section->relocations.count;
}
