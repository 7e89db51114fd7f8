#include "inject/snapshot_parts.h"

#include <stdatomic.h>
#include <stdio.h>

#include "gpu/driver.h"

int address_range_compare(const void *left, const void *right)
{
    const AddressRange *a = left, *b = right;
    return (a->start >= b->end) - (b->start >= a->end);
}

static void read_mappings(Arena *arena, AddressFilter *filter)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return;
    char *line = NULL, *rest = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        uint64_t start = strtoull(line, &rest, 16);
        PUSH(arena, filter->mappings, (AddressRange){start, strtoull(rest + 1, NULL, 16)});
    }
    free(line);
    fclose(maps);
}

AddressFilter *address_filter_new(Arena *arena, const AllocationList *only)
{
    AddressFilter *filter = NEW(arena, AddressFilter);
    for (uint32_t i = 0; only && i < only->count; i++)
        PUSH(arena, filter->mappings, only->items[i].extent);
    if (!only)
        read_mappings(arena, filter);
    if (!only && !filter->mappings.count)
        PUSH(arena, filter->mappings, (AddressRange){1, UINT64_MAX});
    EACH (const AddressRange, mapping, filter->mappings)
        for (uint64_t i = mapping->start >> REGION_BITS; i <= mapping->end >> REGION_BITS && i < REGION_COUNT; i++)
            filter->regions[i] = i > 0; // smaller numbers are too common, and the driver allocates none
    return filter;
}

bool address_is_mapped(const AddressFilter *filter, uint64_t word)
{
    return bsearch(&(AddressRange){word, word + 1}, filter->mappings.items, filter->mappings.count,
                   sizeof(AddressRange), address_range_compare);
}

// The piece of physical memory that is mapped there; empty if there is none.
static AddressRange mapping_at(uint64_t address)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
    uint64_t start = 0, size = 0;
    if (driver.cuPointerGetAttributes(COUNT_OF(asked), asked, (void *[]){&start, &size}, address) ||
        address - start >= size)
        return (AddressRange){0};
    return (AddressRange){start, start + size};
}

// A reservation, such as an expandable segment of PyTorch, is mostly empty. Keeps the unbroken part around `address`.
static AddressRange backed_part(AddressRange range, uint64_t address)
{
    AddressRange part = mapping_at(address), next;
    if (!part.end)
        return range;
    while (part.end < range.end && (next = mapping_at(part.end)).end)
        part.end = next.end;
    while (part.start > range.start && (next = mapping_at(part.start - 1)).end)
        part.start = next.start;
    return (AddressRange){MAX(part.start, range.start), MIN(part.end, range.end)};
}

static struct {
    _Atomic uint64_t start, end;
} hidden[64];
static atomic_uint hidden_count;

void address_hide(AddressRange range)
{
    if (hidden_count == COUNT_OF(hidden))
        return;
    hidden[hidden_count].start = range.start;
    hidden[hidden_count].end = range.end;
    hidden_count++;
}

void address_hide_none(void)
{
    hidden_count = 0;
}

bool address_allocation(uint64_t word, Allocation *allocation)
{
    for (unsigned i = 0; i < hidden_count; i++)
        if (word >= hidden[i].start && word < hidden[i].end)
            return false;
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_MAPPED, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, is_managed = 0, is_mapped = 0;
    uint64_t start = 0, size = 0;
    void *answers[] = {&type, &is_managed, &is_mapped, &start, &size};
    if (driver.cuPointerGetAttributes(COUNT_OF(asked), asked, answers, word) || !type || word - start >= size)
        return false;
    MemoryKind kind = is_managed ? MEMORY_MANAGED : type == CU_MEMORYTYPE_HOST ? MEMORY_PINNED : MEMORY_DEVICE;
    AddressRange extent = {start, start + size};
    if (kind == MEMORY_DEVICE)
        extent = backed_part(extent, word);
    *allocation = (Allocation){extent, kind, .copy = extent.start};
    return is_mapped || kind != MEMORY_DEVICE;
}

bool address_allocation_filtered(AddressFilter *filter, uint64_t word, Allocation *allocation)
{
    uint64_t granule = word >> GRANULE_BITS, *slot = &filter->granules[granule % GRANULE_SLOTS];
    if (*slot == granule || !address_is_mapped(filter, word))
        return false;
    if (address_allocation(word, allocation))
        return true;
    if (!address_allocation(granule << GRANULE_BITS, allocation)) // an allocation starts where a granule does
        *slot = granule;
    return false;
}
