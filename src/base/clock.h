// The time, for budgets and deadlines.
#pragma once

#include <time.h>

// Seconds since some start that all processes share.
static inline double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
