// Compares what two launches left in memory.
#pragma once

#include "base/bytes.h"
#include "base/list.h"
#include "replay/method.h"

typedef enum OutputMatch { OUTPUTS_NOT_COMPARED, OUTPUTS_IDENTICAL, OUTPUTS_CLOSE, OUTPUTS_DIFFERENT } OutputMatch;

// Holds no pointer, so that it can be sent between processes.
typedef struct Difference {
    OutputMatch match;
    uint64_t differing, beyond; // elements that differ at all, and by more than the tolerance
    double worst_error;         // relative; infinite if a number became none

    // The first element beyond the tolerance, or else the first that differs.
    char output[160];
    uint64_t offset;
    ElementType type;
    double expected, actual;
} Difference;

// Part of an output.
typedef struct Stretch {
    const char *name;
    uint64_t offset; // a multiple of 8
    Bytes bytes;
} Stretch;

typedef struct Extent {
    uint64_t offset, size;
} Extent;
typedef LIST(Extent) ExtentList;

// What an output holds from an offset up to the next span's. The first starts at 0.
typedef struct TypedSpan {
    uint64_t offset;
    ElementType type;
} TypedSpan;
typedef LIST(TypedSpan) Layout;

ElementType layout_type_at(Layout layout, uint64_t offset);

const char *output_match_name(OutputMatch match); // NULL if they were not compared
const char *element_name(ElementType type);
double element_epsilon(ElementType type);                 // 0 for bytes
double element_tolerance(ElementType type, double given); // `given`, unless that is negative

// Adds to `difference`, which starts zeroed. `actual` has the size of `expected`.
void outputs_compare(Stretch expected, const uint8_t *actual, Layout layout, double tolerance, Difference *difference);

// Whether only one number differs, in the output named `counter`, which may be NULL.
bool difference_is_count(const Difference *difference, const char *counter);

// A few extents, in order, that hold every change. Adds the size of the 32-byte sectors that changed to `changed`.
ExtentList outputs_find_changes(Arena *arena, Bytes before, const uint8_t *after, uint64_t *changed);
