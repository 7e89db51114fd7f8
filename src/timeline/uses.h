// What a kernel does with the memory that its arguments point to, by its machine code. That is read when a rule first
// asks, since a framework's cubins are large.
#pragma once

#include "model/sample.h"
#include "timeline/timeline.h"

enum { USE_READ = 1, USE_WRITTEN = 2, USE_ATOMIC = 4, USE_ANY = USE_READ | USE_WRITTEN };

typedef struct CodeUses {
    unsigned anywhere;     // through pointers that it loads or that cannot be followed, so to any memory
    unsigned any_argument; // through one of its arguments, but which is not known
    const uint8_t *words;  // through each 8 bytes of the arguments
    uint32_t word_count;
    bool has_loops;
    bool cooperates; // its threads exchange values or wait for each other
} CodeUses;

// Code that is closed or missing may do anything anywhere, as may a launch whose arguments were not seen.
const CodeUses *uses_of_launch(const TimelineProcess *process, const Event *launch);

// Whether its cubin has a __managed__ variable. It must have a `source`.
bool kernel_has_managed_variable(const KernelUses *kernel);

static inline unsigned uses_at(const CodeUses *uses, const PointerArgument *pointer)
{
    uint32_t word = pointer->offset / sizeof(uint64_t);
    return uses->any_argument | (word < uses->word_count ? uses->words[word] : 0);
}

enum { SAMPLED_BLOCKS = 4 };

// Equal grids have the same blocks sampled: the first, two inner ones and the last.
typedef struct LaunchReach {
    const ArgumentReach *blocks[SAMPLED_BLOCKS]; // each by 8 bytes of the arguments
    uint32_t word_count;
} LaunchReach;

// For the numbers that were passed to the kernel's first launch of that geometry. NULL if it cannot be told.
const LaunchReach *reach_of_launch(const TimelineProcess *process, const Event *launch);

static inline bool copy_is_to_host(const Event *call)
{
    return call->kind == CALL_COPY && (call->to_residence == IN_PINNED || call->to_residence == IN_PAGEABLE);
}

static inline bool copy_is_from_host(const Event *call)
{
    return call->kind == CALL_COPY && (call->from_residence == IN_PINNED || call->from_residence == IN_PAGEABLE);
}

typedef enum CopyWay { COPY_UP, COPY_DOWN, COPY_WITHIN, COPY_OTHER } CopyWay;

// Any other call is COPY_OTHER too, as is a copy of managed memory or of an array.
static inline CopyWay copy_way(const Event *call)
{
    if (call->kind != CALL_COPY || call->flags & (EVENT_FAILED | EVENT_CAPTURED) || !call->bytes)
        return COPY_OTHER;
    if (call->from_residence == IN_DEVICE)
        return copy_is_to_host(call) ? COPY_DOWN : call->to_residence == IN_DEVICE ? COPY_WITHIN : COPY_OTHER;
    return copy_is_from_host(call) && call->to_residence == IN_DEVICE ? COPY_UP : COPY_OTHER;
}

typedef struct MemorySpan {
    uint64_t address, bytes;
} MemorySpan;

// Within the device, the first is the target and the second the source.
static inline MemorySpan copy_device_side(const Event *copy)
{
    return (MemorySpan){copy->to_residence == IN_DEVICE ? copy->to : copy->from, copy->bytes};
}

static inline MemorySpan copy_host_side(const Event *copy)
{
    return (MemorySpan){copy->to_residence == IN_DEVICE ? copy->from : copy->to, copy->bytes};
}

static inline bool spans_overlap(MemorySpan a, MemorySpan b)
{
    return a.address - b.address < b.bytes || b.address - a.address < a.bytes;
}

// Whether a call may use the memory in one of these ways. Allocating it counts as writing. Without `reads_code`, a
// kernel whose code is at hand is taken not to.
bool call_may_use(const TimelineProcess *process, const Event *call, MemorySpan memory, unsigned use, bool reads_code);
