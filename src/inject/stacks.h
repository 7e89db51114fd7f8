// Where in the program each driver call comes from, and the NVTX ranges around it. Both go into the log.
#pragma once

#include <stdint.h>

// The site of the call that this thread is in; 0 once the sites or the time to find them are spent.
uint32_t stacks_site(const char *call, uint32_t callback_id);

// Before the log closes: ends the ranges that are still open.
void ranges_end_all(void);
