// Runs independent tasks on several threads.
#pragma once

#include <stdint.h>

// `worker` is below `jobs`, and no two running tasks share one, so it can pick a thread's own arena.
typedef void Task(void *context, uint32_t index, unsigned worker);

// Calls the task once for each index below `count`, in no fixed order, and returns when all are done.
void parallel_for(uint32_t count, unsigned jobs, Task *task, void *context);

// How many cores this process may use.
unsigned parallel_cores(void);
