#include "input/prepare.h"

#include <stdatomic.h>

#include "base/pages.h"
#include "base/parallel.h"
#include "input/entries.h"
#include "input/lazy_cubin.h"

typedef struct Preparation {
    CodeUnitPointers units;
    const InputOptions *options;
    atomic_uint done;
} Preparation;

static uint64_t unit_size(const CodeUnit *unit)
{
    uint64_t size = unit->bytes.size;
    EACH (const Image, image, unit->images)
        size = MAX(size, image->size);
    return size;
}

static int compare_largest_first(const void *left, const void *right)
{
    const CodeUnit *a = *(CodeUnit *const *)left, *b = *(CodeUnit *const *)right;
    return COMPARE(unit_size(b), unit_size(a));
}

static void evict_cubin(CodeUnit *unit)
{
    LazyCubin *lazy = lazy_cubin_evict(&unit->arena, unit->image, unit->cubin->bytes);
    EACH (KernelEntry, entry, unit->entries)
        entry->lazy = lazy;
}

// With -lineinfo, a copy of the PTX can be half of a cubin. Only `profile` reads it.
static void evict_ptx(const Cubin *cubin)
{
    const CubinSection *ptx = cubin_section(cubin, CUBIN_PTX_SECTION);
    if (ptx)
        pages_release(ptx->bytes);
}

// The largest cubin stays, as the memory for it is needed in any case.
static void prepare_one(void *context, uint32_t index, unsigned worker)
{
    (void)worker;
    Preparation *preparation = context;
    const InputOptions *options = preparation->options;
    CodeUnit *unit = preparation->units.items[index];
    unit_build(unit, &options->build);
    if (unit->cubin)
        entries_prepare(unit);
    if (options->marks_duplicates)
        duplicates_mark(unit->entries);
    bool may_evict = options->loads_lazily && unit->cubin && unit->image;
    if (may_evict && index)
        evict_cubin(unit);
    else if (may_evict)
        evict_ptx(unit->cubin);
    if (options->on_part_read)
        options->on_part_read(++preparation->done, preparation->units.count);
}

void units_prepare(CodeUnitPointers units, const InputOptions *options)
{
    SORT(units, compare_largest_first);
    parallel_for(units.count, MAX(options->jobs, 1), prepare_one, &(Preparation){units, options, 0});
}
