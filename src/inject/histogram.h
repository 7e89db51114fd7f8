// How a kernel's time is spread over launches of different lengths, in steps of a quarter of an octave.
#pragma once

#include "gpu/trace.h"

enum { HISTOGRAM_STEPS = 4 * 32, HISTOGRAM_SHORTEST_BITS = 8 };

typedef struct Histogram {
    struct HistogramStep {
        uint64_t total_ns;
        TraceLaunch example; // the first of those that a capture is truest of
    } steps[HISTOGRAM_STEPS];
} Histogram;

static inline unsigned histogram_step(uint64_t ns)
{
    ns = MAX(ns, 1 << HISTOGRAM_SHORTEST_BITS);
    unsigned bits = 63 - (unsigned)__builtin_clzll(ns);
    return MIN(4 * (bits - HISTOGRAM_SHORTEST_BITS) + (unsigned)(ns >> (bits - 2) & 3), HISTOGRAM_STEPS - 1);
}

static inline void histogram_add(Histogram *histogram, TraceLaunch launch)
{
    struct HistogramStep *step = &histogram->steps[histogram_step(launch.ns)];
    if (!step->total_ns || launch_remoteness(launch.index) < launch_remoteness(step->example.index))
        step->example = launch;
    step->total_ns += launch.ns;
}

// As TraceKernel.costly. Zeros if no time has come.
static inline TraceLaunch histogram_costly(const Histogram *histogram)
{
    uint64_t total = 0, above = 0;
    for (unsigned i = 0; i < HISTOGRAM_STEPS; i++)
        total += histogram->steps[i].total_ns;
    for (unsigned i = HISTOGRAM_STEPS; i--;)
        if ((above += histogram->steps[i].total_ns) > total / 10)
            return histogram->steps[i].example;
    return (TraceLaunch){0};
}
