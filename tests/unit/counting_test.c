// What is worked out from the probes' records, on made-up ones.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "profile/counting.h"

enum { LOAD, STORE, NEXT_STORE, ATOMIC, SITES };
enum { L1_LINES = 16, L2_LINES = 1000, WEIGHT = 8 };

static Arena arena;
static LIST(ProbeTouch) touches;

static void sweep(uint32_t site, uint32_t first, uint32_t count, uint32_t sectors, uint32_t sm)
{
    for (uint32_t line = first; line < first + count; line++)
        PUSH(&arena, touches, (ProbeTouch){line, sectors, sm, site});
}

// In sectors that were seen.
static SiteMisses misses_of(uint32_t site, double fill)
{
    PtxSite sites[SITES] = {
        {.kind = PTX_LOAD}, {.kind = PTX_STORE}, {.kind = PTX_STORE}, {.kind = PTX_ATOMIC, .skips_l1 = true}};
    const double fills[SITES] = {1, fill, fill, 1};
    Probed probed = {.touch_rate = 1.0 / WEIGHT, .touches = {touches.items, touches.count}};
    CacheSizes sizes = {L1_LINES * WEIGHT * LINE_BYTES, L2_LINES * WEIGHT * LINE_BYTES, 1};
    SiteMisses misses = counting_simulate(&arena, (PtxSiteList){sites, SITES, SITES}, fills, &probed, sizes)[site];
    touches.count = 0;
    return (SiteMisses){misses.l2 / WEIGHT, misses.cold / WEIGHT, misses.warm / WEIGHT, misses.merged / WEIGHT};
}

static void assert_misses(SiteMisses misses, int l2, int cold, int warm)
{
    assert_int_equal(misses.l2, l2);
    assert_int_equal(misses.cold, cold);
    assert_int_equal(misses.warm, warm);
}

static void each_cache_keeps_what_fits(void **state)
{
    (void)state;
    const struct {
        uint32_t lines;
        int l2, cold, warm;
    } cases[] = {{10, 40, 40, 0}, {100, 800, 400, 0}, {2000, 16000, 16000, 16000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sweep(LOAD, 0, cases[i].lines, 0xf, 0);
        sweep(LOAD, 0, cases[i].lines, 0xf, 0);
        assert_misses(misses_of(LOAD, 1), cases[i].l2, cases[i].cold, cases[i].warm);
    }
}

static void each_sm_has_its_own_l1(void **state)
{
    (void)state;
    sweep(LOAD, 0, 5, 0xf, 0);
    sweep(LOAD, 0, 5, 0xf, 1);
    assert_misses(misses_of(LOAD, 1), 40, 20, 0);
}

static void dram_moves_pairs_of_sectors(void **state)
{
    (void)state;
    sweep(LOAD, 0, 5, 1, 0);
    sweep(LOAD, 0, 5, 2, 0);
    assert_misses(misses_of(LOAD, 1), 10, 10, 0);
}

static void stores_reach_dram_when_they_are_pushed_out(void **state)
{
    (void)state;
    sweep(STORE, 0, 50, 0xf, 0);
    assert_misses(misses_of(STORE, 1), 200, 200, 0);
    sweep(STORE, 0, 50, 0xf, 0);
    sweep(LOAD, 100, 2000, 0xf, 0);
    assert_misses(misses_of(STORE, 1), 200, 200, 200);
}

static void atomics_and_partial_stores_read_first(void **state)
{
    (void)state;
    for (uint32_t site = STORE; site <= ATOMIC; site += ATOMIC - STORE) {
        sweep(site, 0, 50, 0xf, 0);
        sweep(LOAD, 100, 2000, 0xf, 0);
        assert_misses(misses_of(site, 0.25), 200, 400, 400);
    }
}

static void l1_merges_only_stores_that_follow_each_other(void **state)
{
    (void)state;
    sweep(STORE, 0, 5, 3, 0);
    sweep(NEXT_STORE, 0, 5, 0xf, 0);
    assert_int_equal(misses_of(NEXT_STORE, 1).merged, 10);
    sweep(STORE, 0, 5, 3, 0);
    sweep(LOAD, 0, 5, 1, 0);
    sweep(NEXT_STORE, 0, 5, 0xf, 0);
    assert_int_equal(misses_of(NEXT_STORE, 1).merged, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cache_keeps_what_fits),
        cmocka_unit_test(each_sm_has_its_own_l1),
        cmocka_unit_test(dram_moves_pairs_of_sectors),
        cmocka_unit_test(stores_reach_dram_when_they_are_pushed_out),
        cmocka_unit_test(atomics_and_partial_stores_read_first),
        cmocka_unit_test(l1_merges_only_stores_that_follow_each_other),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
