// What `cuwhy capture` reports.
#pragma once

#include "gpu/capture.h"
#include "report/printer.h"

void capture_print(Printer *printer, const Capture *capture, uint64_t index, const char *path);

// `differing` is as replay_check gives it.
void capture_print_replay(Printer *printer, const char *differing);
