// `--format short`: one line a finding, as a compiler writes them, for editors and build logs.
#pragma once

#include "report/diff.h"
#include "report/run_report.h"

void check_print_short(Printer *printer, const Report *report);
void diff_print_short(Printer *printer, const DiffReport *report);
void run_print_short(Printer *printer, const RunReport *report);
