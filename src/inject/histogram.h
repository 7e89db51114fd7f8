// How a kernel's time is spread over launches of different lengths, in steps of a quarter of an octave.
#pragma once

#include "gpu/trace.h"

enum { HISTOGRAM_STEPS = 4 * 32, HISTOGRAM_SHORTEST_BITS = 8, HISTOGRAM_MANY_LAUNCHES = 8 };

typedef struct Histogram {
    struct HistogramStep {
        uint64_t total_ns, launches;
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
    step->launches++;
}

// One launch that takes twice as long as any shorter one has most likely been held up, as by another process.
static inline bool histogram_is_stray(const Histogram *histogram, unsigned step)
{
    uint64_t launches = 0;
    for (unsigned i = step - MIN(step, 4); i <= step; i++)
        launches += histogram->steps[i].launches;
    return launches == 1;
}

// As TraceKernel.costly. Zeros if no time has come.
static inline TraceLaunch histogram_costly(const Histogram *histogram)
{
    uint64_t total = 0, launches = 0, above = 0;
    for (unsigned i = 0; i < HISTOGRAM_STEPS; i++) {
        total += histogram->steps[i].total_ns;
        launches += histogram->steps[i].launches;
    }
    for (unsigned i = HISTOGRAM_STEPS; i--;) {
        bool is_stray = launches >= HISTOGRAM_MANY_LAUNCHES && histogram_is_stray(histogram, i);
        above += histogram->steps[i].total_ns;
        if (histogram->steps[i].launches && above > total / (is_stray ? 2 : 10))
            return histogram->steps[i].example;
    }
    return (TraceLaunch){0};
}
