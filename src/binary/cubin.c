#include "binary/cubin.h"

const CubinSection *cubin_section(const Cubin *cubin, const char *name)
{
    EACH (const CubinSection, section, cubin->sections)
        if (!strcmp(section->name, name))
            return section;
    return NULL;
}

static int compare_relocations(const void *a, const void *b)
{
    return COMPARE(((const Relocation *)a)->offset, ((const Relocation *)b)->offset);
}

const Relocation *cubin_relocation_at(const CubinSection *section, uint64_t offset)
{
    if (!section || !section->relocations.count)
        return NULL;
    return bsearch(&(Relocation){.offset = offset}, section->relocations.items, section->relocations.count,
                   sizeof(Relocation), compare_relocations);
}

void cubin_sort_relocations(CubinSection *section)
{
    SORT(section->relocations, compare_relocations);
}
