// `--format html`: one page for each command. docs/html.md describes them.
#pragma once

#include "html/options.h"
#include "report/bench.h"
#include "report/cost.h"
#include "report/diff.h"
#include "report/fix.h"
#include "report/run_report.h"

void check_write_html(Text *out, const Report *report, const Launch *launch, HtmlOptions options);
void run_write_html(Text *out, const RunReport *report, HtmlOptions options);
void bench_write_html(Text *out, const Bench *bench, HtmlOptions options);
void cost_write_html(Text *out, const CostReport *report, HtmlOptions options);
void fix_write_html(Text *out, const Fix *fix, bool is_applied, HtmlOptions options);

// `revision` is that of the first build, or zeroed.
void diff_write_html(Text *out, const DiffReport *report, const Launch launches[2], const Revision *revision,
                     HtmlOptions options);
