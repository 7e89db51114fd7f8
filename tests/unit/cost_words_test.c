// Checks the sentence that `cuwhy cost` leads with, and the lines that it chooses, on made-up times.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // ours is a function

#include "commands/cost/probe.h"

static LineCost timed(Probe probe, double low, double share, double high, double deleted_us)
{
    LineCost line = {.span = {"k.cu", 14, 14}, .share = share, .share_low = low, .share_high = high};
    line.probes[probe].is_built = true;
    line.probes[PROBE_DELETED] = (ProbeResult){.is_built = deleted_us > 0, .us = deleted_us};
    return line;
}

static void expect(LineCost line, const char *sentence)
{
    Arena arena = {0};
    assert_string_equal(cost_sentence(&arena, &(Costing){.original.us = 100}, &line), sentence);
    arena_free(&arena);
}

static void vanishing_lines_are_blamed_only_for_a_gap(void **state)
{
    (void)state;
    LineSpan gone[] = {{"k.cu", 10, 13}, {"tile.cuh", 7, 7}};
    LineCost line = timed(PROBE_WITHOUT, 0.025, 0.03, 0.035, 3);
    line.vanishing = (LineSpanList){gone, 1, 2};
    expect(line, "this line costs 3%; commenting it out would show 97%, because lines 10-13 vanish with it");
    line.vanishing.count = 2;
    line.span.last = 15;
    expect(line, "these lines cost 3%; commenting them out would show 97%, because lines 10-13 and tile.cuh:7 vanish "
                 "with them");
    line.probes[PROBE_DELETED].us = 96;
    expect(line, "these lines cost 3%; commenting them out would show 4%");
}

static void doubt_is_said(void **state)
{
    (void)state;
    expect(timed(PROBE_TWICE, 0.08, 0.12, 0.15, 0), "this line must stay, and doing it twice adds 12% (8% to 15%)");
    expect(timed(PROBE_WITHOUT, -0.01, -0.004, 0.002, 100),
           "this line costs under 1%; commenting it out would show no change");
    expect(timed(PROBE_WITHOUT, -0.21, -0.2, -0.19, 0),
           "this line has no cost that shows: the kernel ran 20% slower with the work taken out");
    LineCost refused = timed(PROBE_WITHOUT, 0, 0, 0, 50);
    refused.refusal = "It is a barrier.";
    expect(refused, "this line cannot be measured");
}

static void a_profile_chooses_the_costliest_lines_before_the_model_does(void **state)
{
    (void)state;
    Arena own = {0};
    LineProfile modelled = {0};
    for (uint32_t line = 1; line <= 4; line++)
        PUSH(&own, modelled.lines, (LineWork){"k.cu", line, true, .cost.cycles[RESOURCE_ISSUE] = (float)line});
    Profile guide = {0};
    PUSH(&own, guide.lines, (HotLine){{"k.cu", 1}, .share = 0.6});
    PUSH(&own, guide.lines, (HotLine){{"other.cu", 2}, .share = 0.4});
    LineSpanList plain = line_profile_costliest(&own, &modelled, NULL, 2);
    LineSpanList guided = line_profile_costliest(&own, &modelled, &guide, 2);
    assert_true(plain.count == 2 && plain.items[0].first == 3 && plain.items[1].first == 4);
    assert_true(guided.count == 2 && guided.items[0].first == 1 && guided.items[1].first == 4);
    arena_free(&own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_profile_chooses_the_costliest_lines_before_the_model_does),
                                       cmocka_unit_test(vanishing_lines_are_blamed_only_for_a_gap),
                                       cmocka_unit_test(doubt_is_said)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
