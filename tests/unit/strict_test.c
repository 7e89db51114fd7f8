// Checks the strict comparison against a replay of its own, whose memory is the host's and whose kernels are functions.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#undef fail // cmocka's own

#include "base/clock.h"
#include "gpu/timing.h"
#include "replay/guards.h"
#include "replay/spread.h"
#include "replay/strict.h"

enum { BLOCK = 64, MOST = 1024, OUT_AT = 4096, IN_AT = 1 << 20, MOST_KERNELS = 16 };

typedef struct FakeArguments {
    float *out;
    const float *in;
    int n;
} FakeArguments;

typedef void FakeKernel(float *out, const float *in, int n);

static Arena arena;
static uint8_t *page;
static const Capture *replayed;
static FakeKernel *kernels[MOST_KERNELS]; // a build's cubin has its index for a size
static int threads, launches_so_far;
static bool has_fewer_sms;

struct ReplayKernel {
    ReplayBuild build;
};

static void *at_address(uint64_t address)
{
    return page + (address - (uint64_t)page);
}

Replay *replay_open(const Capture *capture, Error *error)
{
    (void)error;
    signal(SIGSEGV, SIG_DFL); // cmocka catches it
    replayed = capture;
    return (Replay *)page;
}

ReplayKernel *replay_load(Replay *replay, const ReplayBuild *build, Error *error)
{
    (void)replay, (void)error;
    return arena_copy(&arena, build, sizeof *build);
}

uint32_t replay_output_count(const Replay *replay)
{
    (void)replay;
    return replayed->ranges.count;
}

bool replay_reset(Replay *replay, ReplayKernel *kernel, Error *error)
{
    (void)replay, (void)kernel, (void)error;
    EACH (const CapturedRange, range, replayed->ranges)
        memcpy(at_address(range->address), range->before.data, range->before.size);
    return true;
}

bool replay_restore(Replay *replay, ReplayKernel *kernel, Error *error)
{
    return replay_reset(replay, kernel, error);
}

bool replay_copy(uint64_t to, uint64_t from, size_t size, Error *error)
{
    (void)error;
    return memcpy((void *)to, (const void *)from, size); // NOLINT(performance-no-int-to-ptr)
}

bool replay_overwrite(ReplayKernel *kernel, uint32_t output, uint64_t offset, Bytes bytes, Error *error)
{
    (void)kernel;
    return replay_copy(replayed->ranges.items[output].address + offset, (uint64_t)bytes.data, bytes.size, error);
}

bool replay_launch(Replay *replay, ReplayKernel *kernel, Error *error)
{
    (void)replay, (void)error;
    FakeArguments arguments;
    memcpy(&arguments, replayed->arguments.data, sizeof arguments);
    threads = (int)(kernel->build.grid[0] * kernel->build.block[0]);
    launches_so_far++;
    kernels[kernel->build.cubin.size](arguments.out, arguments.in, arguments.n);
    return true;
}

bool replay_wait(Error *error)
{
    (void)error;
    return true;
}

bool replay_output(Replay *replay, ReplayKernel *kernel, uint32_t index, Arena *unused, ReplayOutput *output,
                   Error *error)
{
    (void)replay, (void)kernel, (void)unused, (void)error;
    const CapturedRange *range = &replayed->ranges.items[index];
    *output = (ReplayOutput){
        range->name, range->before, {at_address(range->address), range->before.size}, .start = range->before};
    return true;
}

static uint8_t kept[MOST * sizeof(float)];
static bool has_kept;

// The first output counts as large.
bool replay_keep(Replay *replay, uint32_t index, Error *error)
{
    (void)replay;
    const CapturedRange *range = replayed->ranges.items;
    has_kept |= !index;
    return index || replay_copy((uint64_t)kept, range->address, range->before.size, error);
}

bool replay_is_as_kept(const Replay *replay, uint32_t index)
{
    (void)replay;
    const CapturedRange *range = replayed->ranges.items;
    return !index && !memcmp(at_address(range->address), has_kept ? kept : range->before.data, range->before.size);
}

bool sms_confine_to(uint32_t wanted, uint32_t *given, Error *error)
{
    (void)wanted, (void)error;
    *given = 8;
    return has_fewer_sms = true;
}

bool sms_release(Error *error)
{
    (void)error;
    has_fewer_sms = false;
    return true;
}

// The output starts as `earlier` leaves it, or as zeros.
static Capture *launch_of(int n, FakeKernel *earlier)
{
    static Parameter parameters[] = {{.offset = 0, .size = 8}, {.offset = 8, .size = 8}, {.offset = 16, .size = 4}};
    float *out = NEW_ARRAY(&arena, float, n), *in = NEW_ARRAY(&arena, float, n);
    for (int i = 0; i < n; i++)
        in[i] = (float)(1 + i);
    threads = n;
    if (earlier)
        earlier(out, in, n);
    FakeArguments *arguments = NEW(&arena, FakeArguments);
    *arguments = (FakeArguments){(float *)(page + OUT_AT), (float *)(page + IN_AT), n};
    Capture *capture = NEW(&arena, Capture);
    *capture = (Capture){"_Z1kPfPKfi", .grid = {(n + BLOCK - 1) / BLOCK, 1, 1}, .block = {BLOCK, 1, 1},
                         .arguments = {(uint8_t *)arguments, sizeof *arguments}, .parameters = {parameters, 3, 3}};
    PUSH(&arena, capture->ranges,
         (CapturedRange){(uint64_t)arguments->out, .before = {(uint8_t *)out, n * sizeof *out}, .name = "argument 1"});
    PUSH(&arena, capture->ranges,
         (CapturedRange){(uint64_t)arguments->in, .before = {(uint8_t *)in, n * sizeof *in}, .name = "argument 2"});
    return capture;
}

// Both lists end with NULL.
static StrictRequest request_of(Capture *const *launches, FakeKernel *const *builds)
{
    StrictRequest request = {.method = DEFAULT_METHOD};
    request.method.timeout = 1;
    uint32_t grid = launches[0]->grid[0];
    for (; *launches; launches++)
        PUSH(&arena, request.launches, *launches);
    for (size_t i = 0; (kernels[i] = builds[i]); i++)
        PUSH(&arena, request.builds, (ReplayBuild){{.size = i}, "k", {grid, 1, 1}, .block = {BLOCK, 1, 1}});
    return request;
}

#define LAUNCHES(...) ((Capture *[]){__VA_ARGS__, NULL})
#define REQUEST(launches, ...) request_of(launches, (FakeKernel *[]){__VA_ARGS__, NULL})

static StrictResult compare(StrictRequest request)
{
    return strict_compare(&arena, &request);
}

static void assert_fails(StrictVerdict verdict, StrictCheck check, uint32_t launch, int64_t offset)
{
    assert_int_equal(verdict.failed, check);
    assert_int_equal(verdict.launch, launch);
    assert_int_equal(check == STRICT_GUARD ? verdict.guard_offset : (int64_t)verdict.difference.offset, offset);
}

static void assert_passes(StrictVerdict verdict, uint32_t launches, OutputMatch match)
{
    assert_int_equal(verdict.failed, STRICT_PASSED);
    assert_int_equal(verdict.compared, launches);
    assert_int_equal(verdict.difference.match, match);
}

#define KERNEL(name, bound, ...)                                                                                       \
    static void name(float *out, const float *in, int n)                                                               \
    {                                                                                                                  \
        (void)out, (void)in, (void)n;                                                                                  \
        for (int i = 0; i < (bound); i++) {                                                                            \
            __VA_ARGS__;                                                                                               \
        }                                                                                                              \
    }

KERNEL(twice, MIN(n, threads), out[i] = 2 * in[i])
KERNEL(backwards, n, out[n - 1 - i] = in[n - 1 - i] + in[n - 1 - i])
KERNEL(no_tail, n / 4 * 4, out[i] = 2 * in[i])
KERNEL(no_bound, threads, out[i] = i < n ? 2 * in[i] : in[i])
KERNEL(adds_beyond, n, out[i] = 2 * in[i], out[n + 1] += 0.3F)
KERNEL(underruns, n, out[i] = 2 * in[i], out[-2] = 0)
KERNEL(idle, 0, )
KERNEL(adds_twice, n, out[i] += 2 * in[i])
KERNEL(writes_if_other, n, if (out[i] != 2 * in[i]) out[i] = 2 * in[i])
KERNEL(rounds_otherwise, n, out[i] = 2.000001F * in[i])

static void other_sizes_show_a_tail_and_guards_an_overrun(void **state)
{
    (void)state;
    StrictRequest request = REQUEST(LAUNCHES(launch_of(MOST, NULL), launch_of(103, NULL)), twice, no_tail, no_bound,
                                    underruns, backwards, adds_beyond);
    StrictResult result = compare(request);
    assert_fails(result.verdicts[1], STRICT_OUTPUTS, 1, 400);
    assert_fails(result.verdicts[2], STRICT_GUARD, 1, 412);
    assert_fails(result.verdicts[3], STRICT_GUARD, 0, -5);
    assert_passes(result.verdicts[4], 2, OUTPUTS_IDENTICAL);
    assert_int_equal(result.verdicts[5].failed, STRICT_GUARD);
    assert_string_equal(strict_failure_words(&arena, request.launches, &result.verdicts[2]),
                        "on launch 2 (grid 2, block 64), it writes out of bounds, at byte 412 of argument 1, which has "
                        "412");
    assert_non_null(strstr(strict_remarks(&arena, request.launches, result.launches).items[0], "on 2 launches"));
}

static void junk_shows_a_result_that_was_there_already(void **state)
{
    (void)state;
    StrictResult result = compare(REQUEST(LAUNCHES(launch_of(103, twice)), twice, idle, no_tail, writes_if_other));
    assert_int_equal(result.launches->junk_bytes, 412);
    assert_fails(result.verdicts[1], STRICT_JUNK, 0, 0);
    assert_fails(result.verdicts[2], STRICT_JUNK, 0, 400);
    assert_passes(result.verdicts[3], 1, OUTPUTS_IDENTICAL);
    assert_fails(compare(REQUEST(LAUNCHES(launch_of(103, NULL)), twice, adds_twice)).verdicts[1], STRICT_JUNK, 0, 0);
}

KERNEL(adds_apart, n, out[i] = out[i] + in[i] + in[i])
KERNEL(evens_from_odds, n / 2, out[2 * i] = 2 * in[2 * i] + (float)(out[2 * i + 1] == 0))
KERNEL(evens_from_small_odds, n / 2, out[2 * i] = 2 * in[2 * i] + out[2 * i + 1] * 0x1p-50F)
KERNEL(traps_on_junk, n, if (out[i] != 0) raise(SIGKILL); out[i] = 2 * in[i])
KERNEL(hangs_on_junk, n, if (out[i] != 0) pause(); out[i] = 2 * in[i])

static void memory_that_the_original_reads_gets_no_junk(void **state)
{
    (void)state;
    StrictResult result = compare(REQUEST(LAUNCHES(launch_of(MOST, twice)), adds_twice, adds_apart));
    assert_int_equal(result.launches->junk_bytes, 0);
    assert_passes(result.verdicts[1], 1, OUTPUTS_IDENTICAL);

    // The odd elements make no difference to the original while they hold junk, but it does not write them.
    result = compare(REQUEST(LAUNCHES(launch_of(MOST, twice)), evens_from_odds, evens_from_small_odds, idle));
    assert_int_equal(result.launches->junk_bytes, 2 * MOST);
    assert_passes(result.verdicts[1], 1, OUTPUTS_IDENTICAL);
    assert_fails(result.verdicts[2], STRICT_JUNK, 0, 0);

    for (FakeKernel **original = (FakeKernel *[]){traps_on_junk, hangs_on_junk, NULL}; *original; original++) {
        result = compare(REQUEST(LAUNCHES(launch_of(MOST, NULL)), *original, adds_twice));
        assert_passes(result.verdicts[1], 1, OUTPUTS_IDENTICAL);
    }
}

KERNEL(reads_beyond, n, out[i] = 2 * in[i] + (i == n - 1 ? in[n] : 0))

static void the_originals_own_accesses_out_of_bounds_are_no_builds_fault(void **state)
{
    (void)state;
    StrictResult result = compare(REQUEST(LAUNCHES(launch_of(103, NULL)), reads_beyond, twice));
    assert_passes(result.verdicts[1], 1, OUTPUTS_IDENTICAL);
    result = compare(REQUEST(LAUNCHES(launch_of(103, NULL)), underruns, underruns, twice, no_bound));
    assert_passes(result.verdicts[1], 1, OUTPUTS_IDENTICAL);
    assert_passes(result.verdicts[2], 1, OUTPUTS_IDENTICAL);
    assert_fails(result.verdicts[3], STRICT_GUARD, 0, 412);
    assert_fails(compare(REQUEST(LAUNCHES(launch_of(103, NULL)), twice, reads_beyond)).verdicts[1], STRICT_JUNK, 0,
                 408);
}

static int own_runs;
KERNEL(races, n, out[i] = i == 7 && ++own_runs == 3 ? 0 : 2 * in[i])
KERNEL(needs_all_sms, n, out[i] = i == 9 && has_fewer_sms ? 0 : 2 * in[i])
KERNEL(waits_for_all_sms, n, if (has_fewer_sms) raise(SIGALRM); out[i] = 2 * in[i])
KERNEL(crashes_if_odd, n, if (n % 2) raise(SIGKILL); out[i] = 2 * in[i])

static void repeats_and_fewer_sms_show_races(void **state)
{
    (void)state;
    StrictResult result =
        compare(REQUEST(LAUNCHES(launch_of(MOST, NULL)), twice, races, needs_all_sms, waits_for_all_sms));
    assert_fails(result.verdicts[1], STRICT_REPEAT, 0, 28);
    assert_fails(result.verdicts[2], STRICT_FEWER_SMS, 0, 36);
    assert_passes(result.verdicts[3], 1, OUTPUTS_IDENTICAL);
    assert_int_equal(result.launches->fewer_sms, 0);
}

static void a_crash_is_blamed_on_the_build_or_else_skips_the_launch(void **state)
{
    (void)state;
    Capture **launches = LAUNCHES(launch_of(MOST, NULL), launch_of(103, NULL), launch_of(50, NULL));
    StrictResult result = compare(REQUEST(launches, twice, crashes_if_odd, backwards));
    assert_fails(result.verdicts[1], STRICT_CRASH, 1, 0);
    assert_passes(result.verdicts[2], 3, OUTPUTS_IDENTICAL);
    result = compare(REQUEST(launches, crashes_if_odd, crashes_if_odd));
    assert_passes(result.verdicts[1], 2, OUTPUTS_IDENTICAL);
    assert_non_null(strstr(result.launches[1].skipped, "original cannot be replayed"));
}

static float noise(int n)
{
    return n == MOST ? 1 + 1e-4F * (float)(launches_so_far % 3) : 1;
}

KERNEL(sums, n, out[i] = in[i] * noise(n))
KERNEL(sums_otherwise, n, out[i] = in[i] * 1.0005F)
KERNEL(loses_a_term, n, out[i] = in[i] * (i == 20 ? 0.99F : 1.0005F))
KERNEL(queues, n, out[(i + (n == MOST) * launches_so_far) % n] = in[i])
KERNEL(queues_backwards, n, out[n - 1 - i] = in[i])
KERNEL(queues_one_twice, n, out[i] = in[i == 5 ? 4 : i])
KERNEL(queues_rounded, n, out[n - 1 - i] = in[i] * 1.000001F)
KERNEL(copies, n, out[i] = in[i])

// Neither original varies on the small launch.
static void a_kernel_that_varies_is_judged_by_its_spread(void **state)
{
    (void)state;
    Capture **launches = LAUNCHES(launch_of(MOST, NULL), launch_of(103, NULL));
    StrictResult result = compare(REQUEST(launches, sums, sums_otherwise, loses_a_term));
    assert_passes(result.verdicts[1], 2, OUTPUTS_CLOSE);
    assert_true(result.verdicts[1].needs_spread);
    assert_fails(result.verdicts[2], STRICT_OUTPUTS, 0, 80);
    assert_string_equal(result.launches->varying, "argument 1");
    assert_false(result.launches->is_reordered);

    result = compare(REQUEST(launches, queues, queues_backwards, queues_one_twice, queues_rounded));
    assert_passes(result.verdicts[3], 2, OUTPUTS_CLOSE);
    assert_passes(result.verdicts[1], 2, OUTPUTS_CLOSE);
    assert_int_equal(result.verdicts[2].failed, STRICT_OUTPUTS);
    assert_true(result.launches->is_reordered && result.verdicts[2].is_unordered);

    result = compare(REQUEST(launches, copies, queues_backwards, sums_otherwise));
    assert_fails(result.verdicts[1], STRICT_OUTPUTS, 0, 0);
    assert_int_equal(result.verdicts[2].failed, STRICT_OUTPUTS);
}

static void a_long_atomic_sum_may_round_more_than_its_runs_show(void **state)
{
    (void)state;
    Deviation seen = {{OUTPUTS_DIFFERENT, 1, 1, .worst_error = 1e-7, .type = ELEMENT_F32}, true}, in_parts = seen;
    in_parts.difference.worst_error = 5e-5;
    assert_true(spread_covers(spread_of(&seen, 1e6), &in_parts));
    assert_false(spread_covers(spread_of(&seen, 0), &in_parts));
    seen.difference.differing = 1000; // so each sum is short
    assert_false(spread_covers(spread_of(&seen, 1e6), &in_parts));
}

static void rounding_passes_within_the_tolerance(void **state)
{
    (void)state;
    StrictRequest request = REQUEST(LAUNCHES(launch_of(MOST, NULL)), twice, rounds_otherwise);
    assert_passes(compare(request).verdicts[1], 1, OUTPUTS_CLOSE);
    request.method.tolerance = 0;
    StrictVerdict verdict = compare(request).verdicts[1];
    assert_fails(verdict, STRICT_OUTPUTS, 0, 0);
    assert_true(verdict.difference.worst_error > 1e-7 && verdict.difference.worst_error < 1e-6);
}

KERNEL(ends_otherwise, n, out[i] = 2 * in[i], out[0] = 7)

static void only_the_count_of_a_queue_may_end_otherwise(void **state)
{
    (void)state;
    StrictRequest request =
        REQUEST(LAUNCHES(launch_of(MOST, NULL)), twice, ends_otherwise, ends_otherwise, ends_otherwise, idle);
    request.builds.items[1].counter = request.builds.items[4].counter = "argument 1";
    request.builds.items[2].counter = "argument 2";
    StrictResult result = compare(request);
    assert_passes(result.verdicts[1], 1, OUTPUTS_IDENTICAL);
    for (int i = 2; i <= 4; i++)
        assert_fails(result.verdicts[i], STRICT_OUTPUTS, 0, 0);
}

static void a_large_output_is_compared_to_its_end(void **state)
{
    (void)state;
    enum { COUNT = 3 << 20 };
    float *expected = NEW_ARRAY(&arena, float, COUNT), *actual = NEW_ARRAY(&arena, float, COUNT);
    for (int i = 0; i < COUNT; i++)
        actual[i] = expected[i] = 2;
    actual[5] = 2.000001F;
    actual[COUNT / 2] = actual[COUNT - 1] = 4;
    Difference difference = {0};
    outputs_compare((Stretch){"a", 0, {(uint8_t *)expected, COUNT * sizeof(float)}}, (uint8_t *)actual,
                    (Layout){&(TypedSpan){0, ELEMENT_F32}, 1, 1}, -1, &difference);
    assert_true(difference.match == OUTPUTS_DIFFERENT && difference.worst_error == 0.5);
    assert_true(difference.differing == 3 && difference.beyond == 2 && difference.offset == COUNT / 2 * sizeof(float));
}

static OutputMatch match_beside(float neighbour)
{
    float expected[] = {1, neighbour, 5.01327e-39F}, actual[] = {1, neighbour, 5.01329e-39F};
    Difference difference = {0};
    outputs_compare((Stretch){"a", 0, {(uint8_t *)expected, sizeof expected}}, (uint8_t *)actual,
                    (Layout){&(TypedSpan){0, ELEMENT_F32}, 1, 1}, 1e-3, &difference);
    return difference.match;
}

static void subnormals_are_integers_unless_the_values_fade_to_zero(void **state)
{
    (void)state;
    assert_int_equal(match_beside(0.001F), OUTPUTS_DIFFERENT);
    assert_int_equal(match_beside(1e-37F), OUTPUTS_DIFFERENT); // an index of 34 million
    assert_int_equal(match_beside(1e-22F), OUTPUTS_CLOSE);
}

static bool halve_grid(void *context, uint32_t build, const Capture *launch, ReplayBuild *fitted)
{
    (void)context;
    fitted->grid[0] = build ? launch->grid[0] / 2 : launch->grid[0];
    fitted->block[0] = build ? 2 * BLOCK : BLOCK;
    return true;
}

static void a_build_with_its_own_grid_needs_a_rule_for_other_sizes(void **state)
{
    (void)state;
    StrictRequest request = REQUEST(
        LAUNCHES(launch_of(MOST, NULL), launch_of(MOST, twice), launch_of(MOST - 1, NULL), launch_of(3 * BLOCK, NULL)),
        twice, twice);
    halve_grid(NULL, 1, request.launches.items[0], &request.builds.items[1]);
    StrictVerdict verdict = compare(request).verdicts[1];
    assert_passes(verdict, 2, OUTPUTS_IDENTICAL);
    assert_int_equal(verdict.unfit, 2);
    request.rule = halve_grid;
    assert_fails(compare(request).verdicts[1], STRICT_OUTPUTS, 3, 512);
}

static void the_deadline_drops_later_launches_but_not_the_first(void **state)
{
    (void)state;
    StrictRequest request = REQUEST(LAUNCHES(launch_of(MOST, NULL), launch_of(103, NULL)), twice, no_tail);
    request.deadline = clock_now();
    StrictResult result = compare(request);
    assert_passes(result.verdicts[1], 1, OUTPUTS_IDENTICAL);
    assert_string_equal(result.launches[1].skipped, "there was no time for it");
}

KERNEL(slowly, n, if (!i) usleep(10000); out[i] = 2 * in[i])

static void what_the_deadline_drops_is_not_claimed(void **state)
{
    (void)state;
    StrictRequest request = REQUEST(LAUNCHES(launch_of(MOST, NULL)), slowly, twice);
    request.deadline = clock_now();
    StrictLaunch *hurried = compare(request).launches;
    assert_true(hurried->is_hurried && hurried->runs == 1 && !hurried->junk_bytes && !hurried->fewer_sms);
    StringList remarks = strict_remarks(&arena, request.launches, hurried);
    assert_non_null(strstr(LAST(remarks), "Time ran short"));
    request.deadline = 0;
    StrictLaunch *whole = compare(request).launches;
    assert_true(!whole->is_hurried && whole->junk_bytes && whole->fewer_sms);
}

static void guards_keep_to_mapped_pages_and_off_neighbours(void **state)
{
    (void)state;
    enum { START = 4 * REPLAY_PAGE_BYTES, END = START + REPLAY_PAGE_BYTES };
    CapturedRange ranges[] = {{START, .before.size = 512},
                              {START + 512, .before.size = 101},
                              {START + 1024, .before.size = REPLAY_PAGE_BYTES - 1032},
                              {END + REPLAY_PAGE_BYTES + 16, .before.size = REPLAY_PAGE_BYTES - 16}};
    const uint64_t expected[][2] = {
        {START + 613, 206}, {START + 819, 205}, {END - 8, 8}, {END + REPLAY_PAGE_BYTES, 16}};
    GuardList guards = guards_lay_out(&arena, &(Capture){.ranges = {ranges, 4, 4}});
    assert_int_equal(guards.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(guards.items[i].address, expected[i][0]);
        assert_int_equal(guards.items[i].size, expected[i][1]);
    }
}

int main(void)
{
    uint8_t *room =
        mmap(NULL, 2 * (size_t)REPLAY_PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page = room + -(uint64_t)room % REPLAY_PAGE_BYTES;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(other_sizes_show_a_tail_and_guards_an_overrun),
        cmocka_unit_test(junk_shows_a_result_that_was_there_already),
        cmocka_unit_test(memory_that_the_original_reads_gets_no_junk),
        cmocka_unit_test(the_originals_own_accesses_out_of_bounds_are_no_builds_fault),
        cmocka_unit_test(repeats_and_fewer_sms_show_races),
        cmocka_unit_test(a_crash_is_blamed_on_the_build_or_else_skips_the_launch),
        cmocka_unit_test(a_kernel_that_varies_is_judged_by_its_spread),
        cmocka_unit_test(a_long_atomic_sum_may_round_more_than_its_runs_show),
        cmocka_unit_test(rounding_passes_within_the_tolerance),
        cmocka_unit_test(only_the_count_of_a_queue_may_end_otherwise),
        cmocka_unit_test(a_large_output_is_compared_to_its_end),
        cmocka_unit_test(subnormals_are_integers_unless_the_values_fade_to_zero),
        cmocka_unit_test(a_build_with_its_own_grid_needs_a_rule_for_other_sizes),
        cmocka_unit_test(the_deadline_drops_later_launches_but_not_the_first),
        cmocka_unit_test(what_the_deadline_drops_is_not_claimed),
        cmocka_unit_test(guards_keep_to_mapped_pages_and_off_neighbours),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
