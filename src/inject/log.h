// This process's EventLog as it grows: what is kept, the numbers of its lists, and the file. Any thread may call these,
// none calls the driver, and while no log is open they do nothing and give 0.
#pragma once

#include "gpu/events.h"

// Only what happens between the two times counts. The log stays closed in a forked child.
void log_open(const char *path, uint64_t opens, uint64_t closes);
bool log_is_open(void);
void log_write(void); // appends what has come since the last time
void log_close(void);

uint64_t log_now(void);  // by CUPTI's clock
uint32_t log_lane(void); // this thread's

// Whether an event that ends now would be kept. If not, its details need not be found, and it is only counted.
bool log_keeps(uint64_t now);
void log_skip(uint64_t start, uint64_t end);

void log_add(const Event *event);
void log_range(uint32_t name, uint64_t start, uint64_t end); // of NVTX, on this thread
void log_add_hash(uint32_t correlation, uint64_t hash);
void log_add_compilation(uint64_t start, uint64_t end);

// Each gives an index, or 0 once there are too many. All but the first find what they have been given before.
uint32_t log_add_site(const CallSite *site);
uint32_t log_name(const char *name);
uint32_t log_kernel(EventKernel kernel); // by the address of its name
uint32_t log_form(const LaunchForm *form);
