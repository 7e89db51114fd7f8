// What `cuwhy bench` reports. docs/bench.md describes it.
#pragma once

#include "experiment/bench.h"
#include "report/printer.h"

void bench_print(Printer *printer, const Bench *bench);
void bench_write_json(Text *out, const Bench *bench);

// Sentences on what limits the result.
StringList bench_remarks(Arena *arena, const Bench *bench);
