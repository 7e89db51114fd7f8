// How far an output of a kernel differs from run to run, and whether another build's lies within that.
#pragma once

#include "replay/outputs.h"

typedef struct OutputSpread {
    uint64_t differing;    // elements; 0 if every run left the same
    double error;          // relative
    bool has_other_values; // in some run, and not only the same in another order
    double rounding;       // the relative error to expect if all the additions went to one element
} OutputSpread;

// Of one run's output from the expected one.
typedef struct Deviation {
    Difference difference;
    bool has_other_values;
} Deviation;

Deviation deviation_find(Stretch expected, const uint8_t *actual, Layout layout, double tolerance, OutputSpread spread);

// `additions` is about how many atomic ones the output gets in all, or 0.
OutputSpread spread_of(const Deviation *deviation, double additions);
OutputSpread spread_join(OutputSpread left, OutputSpread right);
bool spread_covers(OutputSpread spread, const Deviation *deviation);

static inline bool spread_is_reordering(OutputSpread spread)
{
    return spread.differing && !spread.has_other_values;
}
