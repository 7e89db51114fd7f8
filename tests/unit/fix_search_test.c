// Runs the search of `fix` on a made-up kernel. This file stands in for the compiler, the edits, the GPU and the clock:
// a build is the string of its edits' letters, and each test says how long such a build takes.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>
#undef fail // ours is a function

#include "base/clock.h"
#include "base/map.h"
#include "commands/fix/fix.h"
#include "commands/fix/search.h"
#include "model/gpu.h"
#include "replay/race.h"

enum { ROUNDS = 16, GRID = 1000, CORES = 4 };

typedef struct World {
    const char *letters;                      // of the edits. Each inserts its letter at a place of its own
    const char *rivals, *rounding, *assuming; // some of them. Rivals share a choice
    const char *hidden;                       // proposed only once 'a' is made
    const char *host_breakers;
    const char *launching, *hostless; // they only divide the grid by 10; the second without a splice
    const char *statements;           // they restructure
    const char *amending;             // once 'a' is made, they replace its letter
    const char *seeds, *off_limit;    // the first name all kinds in `then`
    const char *wrong_elsewhere;      // on the program's second launch
    const char *wrong_host;
    const char *doubt;                                           // of every rerun
    void (*launch)(const char *build, Measurement *measurement); // starts as 100 us with the same outputs
    double slowness;                                             // a factor on all times, or 0
} World;

static World world;
static Arena kept;
static int races, timings, builds, reruns;
static uint32_t grid; // of the launch that is being made
static double now;
static Text trace = {.arena = &kept};

int clock_gettime(clockid_t clock, struct timespec *time) // NOLINT(*-parameter-name)
{
    (void)clock;
    *time = (struct timespec){(time_t)now, (long)(1e9 * (now - (double)(time_t)now))};
    return 0;
}

static bool has(const char *letters, char letter)
{
    return letters && strchr(letters, letter);
}

static bool has_any(const char *letters, const char *some)
{
    return some && strpbrk(letters, some);
}

static const char *letters_of(const Draft *draft)
{
    Text text = {.arena = &kept};
    EACH (const FileChange, change, draft->changes)
        EACH (const Splice, splice, change->splices)
            text_add(&text, splice->text);
    return text_string(&text);
}

static void build(const Search *search, Draft *draft, const Draft *device)
{
    static CubinFunction function = {.registers = 32};
    const char *letters = letters_of(device);
    Cubin cubin = {.bytes = {(const uint8_t *)letters, strlen(letters)}, .arch.sm = 90};
    KernelEntry entry = {.cubin = arena_copy(&draft->arena, &cubin, sizeof cubin), .function = &function};
    draft->entry = arena_copy(&draft->arena, &entry, sizeof entry);
    draft->code_hash = hash_bytes(letters, strlen(letters), 0);
    draft->input = NEW(&draft->arena, Input);
    draft_settle_launch(search, draft);
}

bool draft_open_original(Search *search)
{
    PUSH(search->arena, search->files, (FileChange){"/k.cu", search->fix->text, {0}});
    Draft *original = draft_of(search, (IndexList){0});
    build(search, original, original);
    return true;
}

void draft_free(Draft *draft)
{
    arena_free(&draft->arena);
}

// A build takes 2 s of one core.
void drafts_build(Search *search, DraftList drafts, double last_start, double deadline)
{
    int started = 0;
    EACH (Draft *, draft, drafts) {
        Draft *device = draft_for_device(search, *draft);
        bool has_core = started % CORES || (now < last_start && now + 2 <= deadline);
        if (!device->input && has_core) {
            now += started++ % CORES ? 0 : 2;
            search->seconds.build = 2;
            build(search, device, device);
        }
        if (!(*draft)->input && device->input)
            build(search, *draft, device);
        (*draft)->is_late = !(*draft)->input;
    }
    builds += started;
}

Errands *errands_start(Search *search, DraftList drafts, unsigned kinds, double deadline)
{
    (void)deadline;
    EACH (Draft *, draft, drafts) {
        if (kinds & ERRAND_BUILD && !(*draft)->input)
            build(search, *draft, draft_for_device(search, *draft));
        if (kinds & ERRAND_WHOLE && has_any(letters_of(*draft), world.host_breakers))
            (*draft)->failure = "breaks the host code";
    }
    return NULL;
}

void errands_finish(Errands *errands)
{
    (void)errands;
}

uint64_t kernel_code_hash(const KernelEntry *entry)
{
    return entry->cubin->bytes.size;
}

void draft_study(const Search *search, Draft *draft)
{
    (void)search;
    (void)draft;
}

static Edit edit_for(char letter, const char *text)
{
    const char *name = arena_copy(&kept, &letter, 1);
    Edit edit = {name, name, "rule", .choice = has(world.rivals, letter) ? "one" : NULL};
    edit.grade = has(world.rounding, letter)   ? GRADE_ROUNDING
                 : has(world.assuming, letter) ? GRADE_ASSUMES
                                               : GRADE_SAFE;
    edit.changes_rounding = edit.grade == GRADE_ROUNDING;
    edit.assumption = edit.grade == GRADE_ASSUMES ? "Something holds." : NULL;
    edit.is_host_only = has(world.launching, letter);
    edit.lacks_host = has(world.hostless, letter);
    edit.launch = edit.is_host_only || edit.lacks_host ? "grid.x = ceil(grid.x, 10)" : NULL;
    edit.then = has(world.seeds, letter) ? "a b c d" : NULL;
    edit.limits = has(world.off_limit, letter);
    const char *place = text; // after as many dots as letters come before it
    for (int dots = has(world.rivals, letter) ? 1 : 2 * (letter - 'a' + 1); dots--;)
        place = strchr(place, '.') + 1;
    bool amends = has(world.amending, letter);
    if (!edit.lacks_host)
        PUSH(&kept, edit.splices,
             (Splice){"/k.cu", (uint32_t)((amends ? strchr(text, 'a') : place) - text), amends,
                      has(world.statements, letter) ? arena_format(&kept, "%c;", letter) : name});
    return edit;
}

IndexList draft_propose(Search *search, Draft *draft)
{
    IndexList fresh = {0};
    const char *text = (const char *)draft->build.overlays.items[0].text.data;
    for (const char *at = world.letters; *at; at++) {
        bool is_hidden = (has(world.hidden, *at) || has(world.amending, *at)) && !has(text, 'a');
        if (is_hidden || has(text, *at) || (has(world.rivals, *at) && has_any(text, world.rivals)))
            continue;
        uint32_t count = fresh.count;
        proposal_add(search, draft, edit_for(*at, text), 0, &fresh);
        if (fresh.count > count)
            search->proposals.items[LAST(fresh)].is_off_limit = has(world.off_limit, *at);
    }
    return fresh;
}

static Measurement launch(const ReplayBuild *replayed, double tolerance, int times)
{
    Measurement measurement = {.us = 100, .trial = {.changed_bytes = 1, .difference.match = OUTPUTS_IDENTICAL}};
    grid = replayed->grid[0];
    world.launch((const char *)replayed->cubin.data, &measurement);
    measurement.us *= world.slowness ? world.slowness : 1;
    now += times * measurement.us / 1e6;
    Difference *difference = &measurement.trial.difference;
    if (difference->worst_error)
        difference->match = difference->worst_error > tolerance ? OUTPUTS_DIFFERENT : OUTPUTS_CLOSE;
    return measurement;
}

bool race_run(Arena *arena, const Experiment *experiment, Race *race, Error *error)
{
    (void)error;
    *race = (Race){NEW_ARRAY(arena, RaceTime, experiment->builds.count), 0.5};
    now += race->setup_seconds;
    races++;
    for (uint32_t i = 0; i < experiment->builds.count && (i < experiment->needed_builds || now < experiment->deadline);
         i++) {
        Measurement measurement = launch(&experiment->builds.items[i], 0, 1);
        race->times[i].us = measurement.failure ? 0 : measurement.us;
        snprintf(race->times[i].failure, sizeof race->times[i].failure, "%s",
                 measurement.failure ? measurement.failure : "");
    }
    return true;
}

StrictResult strict_compare(Arena *arena, const StrictRequest *request)
{
    StrictResult result = {NEW_ARRAY(arena, StrictVerdict, request->builds.count), NEW_ARRAY(arena, StrictLaunch, 2)};
    now += 0.5 * request->launches.count;
    for (uint32_t i = 0; i < request->builds.count; i++) {
        StrictVerdict *verdict = &result.verdicts[i];
        ReplayBuild other = request->builds.items[i];
        verdict->difference = launch(&other, request->method.tolerance, 3).trial.difference;
        verdict->compared = request->launches.count;
        verdict->failed = verdict->difference.match == OUTPUTS_DIFFERENT ? STRICT_OUTPUTS : STRICT_PASSED;
        if (request->launches.count == 1)
            continue;
        assert_true(request->rule(request->context, i, request->launches.items[1], &other));
        assert_int_equal(other.grid[0], 2 * request->builds.items[i].grid[0]);
        if (has_any((const char *)other.cubin.data, world.wrong_elsewhere))
            *verdict = (StrictVerdict){STRICT_GUARD, .launch = 1, .compared = 2};
    }
    return result;
}

const char *strict_failure_words(Arena *arena, CaptureList launches, const StrictVerdict *verdict)
{
    (void)launches;
    return arena_format(arena, "out of bounds on launch %u", verdict->launch + 1);
}

StringList strict_remarks(Arena *arena, CaptureList launches, const StrictLaunch *checked)
{
    (void)arena, (void)launches, (void)checked;
    return (StringList){0};
}

bool experiment_measure(Arena *arena, const Experiment *experiment, Readings *readings, Error *error)
{
    (void)error;
    timings++;
    now += 1;
    *readings = (Readings){NEW_ARRAY(arena, Measurement, experiment->builds.count), .conditions.rounds = ROUNDS};
    for (uint32_t i = 0; i < experiment->builds.count; i++) {
        Measurement *measurement = &readings->measurements[i];
        *measurement = launch(&experiment->builds.items[i], experiment->method.tolerance, FEWEST_ROUNDS + 1);
        double *times = NEW_ARRAY(arena, double, ROUNDS);
        for (int round = 0; round < ROUNDS; round++)
            times[round] = measurement->us;
        measurement->times_us = times;
    }
    return true;
}

Rerun draft_rerun(Search *search, Draft *draft)
{
    (void)search;
    reruns++;
    return (Rerun){has_any(letters_of(draft), world.wrong_host) ? "launches otherwise" : NULL, world.doubt};
}

static void keep_trace(const char *step)
{
    text_format(&trace, "%s\n", step);
}

static Fix search_with(World given, Fix fix)
{
    static const char text[] = "........................................................\n";
    static const Capture first = {.grid = {GRID, 1, 1}, .block = {256, 1, 1}};
    static const Capture second = {.grid = {2 * GRID, 1, 1}, .block = {256, 1, 1}};
    static const Capture *launches[] = {&first, &second};
    world = given;
    now = races = timings = builds = reruns = 0;
    trace = (Text){.arena = &kept};
    fix.source = "/k.cu";
    fix.text = (Bytes){(const uint8_t *)text, strlen(text)};
    fix.options = NEW(&kept, InputOptions);
    fix.capture = &first;
    fix.launches = (CaptureList){launches, 2, 2};
    fix.launch = (Launch){{256, 1, 1}, {GRID, 1, 1}, .gpu = gpu_at(0)};
    fix.deadline = fix.method.budget;
    fix.progress = keep_trace;
    fix.wants_debug = true;
    Error error;
    assert_true(fix_run(&kept, &fix, &error));
    return fix;
}

static Fix ample(void)
{
    static const char *program = "./app";
    return (Fix){.method = {.budget = 1e6, .tolerance = -1}, .program.words = {&program, 1, 1}};
}

static Fix search_in(World given)
{
    return search_with(given, ample());
}

static void expect_edits(Fix fix, const char *letters)
{
    Text text = {.arena = &kept};
    EACH (const Attempt, attempt, fix.edits)
        text_add(&text, attempt->edit.title);
    if (strcmp(text_string(&text), letters) != 0)
        fputs(text_string(&trace), stderr);
    assert_string_equal(text_string(&text), letters);
    assert_int_equal(fix.patch.size > 0, *letters != 0);
}

static void expect_reason(Fix fix, const char *title, const char *words)
{
    const char *reason = "none";
    EACH (const Attempt, attempt, fix.rejects)
        if (!strcmp(attempt->edit.title, title))
            reason = attempt->reason;
    assert_string_equal(strstr(reason, words) ? words : reason, words);
}

static void launch_mixed(const char *build, Measurement *measurement)
{
    measurement->us *= (has(build, 'a') ? 0.5 : 1) * (has(build, 'b') ? 0.8 : 1) * (has(build, 'c') ? 3.1 : 1) *
                       (has(build, 'd') ? 0.99 : 1) * (strpbrk(build, "efg") ? 0.1 : 1);
    measurement->failure = has(build, 'e') ? "a crash" : NULL;
    measurement->trial.difference.worst_error = has(build, 'f') ? 1 : has(build, 'g') ? 3e-7 : 0;
}

static void winners_are_joined_and_the_rest_have_reasons(void **state)
{
    (void)state;
    Fix fix = search_in((World){"abcdefg", .rounding = "g", .launch = launch_mixed});
    expect_edits(fix, "ab");
    assert_float_equal(fix.speedup.ratio, 2.5, 1e-6);
    assert_float_equal(fix.edits.items[1].gain.ratio, 1.25, 1e-6);
    expect_reason(fix, "c", "3.1 times slower");
    expect_reason(fix, "d", "gains under 2%");
    expect_reason(fix, "e", "a crash");
    assert_non_null(
        strstr(trace.data, "+ c \"c\": 310.0 us, 0.323x, 32 registers, grid 1000, block 256: 3.1 times slower"));
    expect_reason(fix, "f", "10.0 times faster, but changes the output");
    expect_reason(fix, "g", "--tolerance 1e-06 would allow it");
}

static void rounding_needs_a_tolerance_that_covers_it(void **state)
{
    (void)state;
    World rounds = {"g", .rounding = "g", .launch = launch_mixed};
    expect_edits(search_with(rounds, (Fix){.method = {.budget = 1e6, .tolerance = 1e-6}}), "g");
    expect_edits(search_with(rounds, (Fix){.method = {.budget = 1e6, .tolerance = 1e-7}}), "");
    expect_edits(search_in((World){"a", .rounding = "a", .launch = launch_mixed}), ""); // even with equal outputs
}

static void safe_only_leaves_out_assumptions(void **state)
{
    (void)state;
    World assumes = {"ab", .assuming = "a", .launch = launch_mixed};
    expect_edits(search_in(assumes), "ab");
    expect_edits(search_with(assumes, (Fix){.method = {.budget = 1e6, .tolerance = -1}, .is_safe_only = true}), "b");
}

static void the_best_of_a_choice_is_taken(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ba", .rivals = "ab", .launch = launch_mixed});
    expect_edits(fix, "a");
    expect_reason(fix, "b", "\"a\" takes its place");
}

static void new_findings_give_new_edits(void **state)
{
    (void)state;
    expect_edits(search_in((World){"ab", .hidden = "b", .launch = launch_mixed}), "ab");
}

static void an_edit_that_breaks_the_host_code_goes(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ab", .host_breakers = "a", .launch = launch_mixed});
    expect_edits(fix, "b");
    expect_reason(fix, "a", "breaks the host code");
}

static void a_spent_budget_times_only_the_original(void **state)
{
    (void)state;
    Fix fix = search_with((World){"a", .launch = launch_mixed}, (Fix){.method.tolerance = -1});
    expect_edits(fix, "");
    expect_reason(fix, "a", "budget");
    assert_float_equal(fix.original_us, 100, 0);
}

static void launch_redundant(const char *build, Measurement *measurement)
{
    measurement->us = strpbrk(build, "ab") ? 50 : 100;
}

static void of_two_edits_with_one_gain_the_safe_one_stays(void **state)
{
    (void)state;
    expect_edits(search_in((World){"ab", .assuming = "a", .launch = launch_redundant}), "b");
    expect_edits(search_in((World){"ab", .assuming = "b", .launch = launch_redundant}), "a");
}

static void launch_in_need_of_both(const char *build, Measurement *measurement)
{
    measurement->us = has(build, 'a') && has(build, 'c') ? 50 : 100;
}

static void edits_that_pay_only_together_are_found(void **state)
{
    (void)state;
    expect_edits(search_in((World){"abc", .launch = launch_in_need_of_both}), "ac");
}

static void launch_at_odds(const char *build, Measurement *measurement)
{
    measurement->us = strlen(build) == 2 ? 120 : has(build, 'a') ? 70 : has(build, 'b') ? 50 : 100;
}

static void edits_that_spoil_each_other_are_not_joined(void **state)
{
    (void)state;
    expect_edits(search_in((World){"ab", .launch = launch_at_odds}), "b");
}

static void launch_lucky_once(const char *build, Measurement *measurement)
{
    measurement->us = *build && !timings ? 90 : 100;
}

static void a_gain_that_does_not_repeat_is_not_offered(void **state)
{
    (void)state;
    Fix fix = search_in((World){"a", .launch = launch_lucky_once});
    expect_edits(fix, "");
    expect_reason(fix, "a", "in a second timing: no faster");
}

static void launch_with_late_crash(const char *build, Measurement *measurement)
{
    launch_mixed(build, measurement);
    measurement->failure = *build && timings ? "a crash" : NULL;
}

static void a_patch_that_crashes_later_is_withdrawn(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ac", .launch = launch_with_late_crash});
    expect_edits(fix, "");
    expect_reason(fix, "a", "in a second trial: fails on the GPU");
    assert_float_equal(fix.speedup.ratio, 0, 0);
}

// Each of 'a' and a smaller grid does little or harm without the other.
static void launch_with_grid(const char *build, Measurement *measurement)
{
    measurement->us = has(build, 'a') ? (grid < GRID ? 2 : 20) : grid < GRID ? 150 : 100;
}

static void a_launch_is_tuned_on_the_edited_kernel_without_a_build(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ab", .launching = "b", .statements = "a", .launch = launch_with_grid});
    expect_edits(fix, "ab");
    assert_float_equal(fix.speedup.ratio, 50, 1e-6);
    assert_float_equal(fix.edits.items[0].gain.ratio, 5, 1e-6);
    assert_float_equal(fix.edits.items[1].gain.ratio, 10, 1e-6);
    assert_int_equal(fix.patched_launch.grid[0], GRID / 10);
    assert_int_equal(fix.end_to_end, END_TO_END_PROVEN);
    assert_int_equal(fix.edits.items[1].edit.grade, GRADE_SAFE);
    assert_int_equal(builds, 1);
    assert_int_equal(reruns, 1);
    assert_int_equal(fix.rejects.count, 0);
}

static void a_host_edit_that_fails_its_rerun_goes(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ab", .launching = "b", .wrong_host = "b", .launch = launch_with_grid});
    expect_edits(fix, "a");
    expect_reason(fix, "b", "the patched program launches otherwise");
    assert_int_equal(fix.end_to_end, END_TO_END_NOT_NEEDED);
    assert_int_equal(fix.patched_launch.grid[0], GRID);
}

static void a_host_edit_that_cannot_be_rerun_is_an_assumption(void **state)
{
    (void)state;
    World doubted = {"ab", .launching = "b", .doubt = "no build", .launch = launch_with_grid};
    Fix fix = search_in(doubted), given = ample();
    expect_edits(fix, "ab");
    assert_int_equal(fix.end_to_end, END_TO_END_UNPROVEN);
    assert_non_null(strstr(fix.edits.items[1].edit.assumption, "unproven: no build"));
    given.accepted = &(StringList){0};
    expect_edits(fix = search_with(doubted, given), "a");
    expect_reason(fix, "b", "--accept b");
    given = ample();
    given.program.words.count = 0;
    assert_non_null(strstr(search_with(doubted, given).edits.items[1].edit.assumption, "-- PROGRAM"));
    assert_int_equal(reruns, 0);
}

static void a_launch_that_cannot_be_edited_is_reported_apart(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ab", .hostless = "b", .launch = launch_with_grid});
    expect_edits(fix, "a");
    assert_float_equal(fix.speedup.ratio, 5, 1e-6);
    assert_float_equal(fix.suggestion.speedup.ratio, 50, 1e-6);
    assert_int_equal(fix.suggestion.launch.grid[0], GRID / 10);
    assert_int_equal(fix.suggestion.edits.count, 2);
    assert_int_equal(fix.patched_launch.grid[0], GRID);
}

static void launch_with_seed(const char *build, Measurement *measurement)
{
    measurement->us = has(build, 'a') ? (has(build, 'b') ? 10 : 130) : has(build, 'c') ? 80 : 100;
}

static void an_edit_that_names_others_is_built_on_though_it_does_not_pay(void **state)
{
    (void)state;
    World seeded = {"abc", .hidden = "b", .statements = "abc", .launch = launch_with_seed};
    expect_edits(search_in(seeded), "c");
    seeded.seeds = "a";
    expect_edits(search_in(seeded), "ab");
}

static void launch_with_dead_end(const char *build, Measurement *measurement)
{
    measurement->us = has(build, 'c') ? 40 : has(build, 'b') ? 10 : has(build, 'a') ? 60 : 100;
}

static void the_second_best_way_is_followed_too(void **state)
{
    (void)state;
    expect_edits(
        search_in((World){"abc", .rivals = "ac", .hidden = "b", .statements = "ac", .launch = launch_with_dead_end}),
        "ab");
}

static void a_later_edit_changes_the_text_of_an_earlier(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ab", .amending = "b", .statements = "a", .launch = launch_with_dead_end});
    expect_edits(fix, "ab");
    assert_non_null(strstr((const char *)fix.patch.data, "\n+..b;....."));
    assert_float_equal(fix.speedup.ratio, 10, 1e-6);
}

static void launch_all_helping(const char *build, Measurement *measurement)
{
    for (const char *at = "abc"; *at; at++)
        measurement->us *= has(build, *at) ? 0.5 + 0.05 * (*at - 'a') : 1;
}

static void edits_that_restructure_are_made_one_on_another(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ab", .statements = "ab", .launch = launch_all_helping});
    expect_edits(fix, "ab");
    assert_null(strstr(trace.data, "= 0 + a \"a\" + b"));
    search_in((World){"ab", .statements = "a", .launch = launch_all_helping});
    assert_non_null(strstr(trace.data, "= 0 + a \"a\" + b"));
}

static void what_is_wrong_on_another_launch_gives_way(void **state)
{
    (void)state;
    Fix fix = search_in((World){"ab", .wrong_elsewhere = "a", .launch = launch_mixed});
    expect_edits(fix, "b");
    expect_reason(fix, "a", "out of bounds on launch 2");
}

// The edits that pay come last, but all others are for another limit.
static void the_budget_is_kept_and_spent_on_what_the_limit_asks_for(void **state)
{
    (void)state;
    static const char idle[] = "defghijklmnopqrstuvwxyz";
    World many = {"defghijklmnopqrstuvwxyzabc", .statements = "abc", .off_limit = idle, .launch = launch_all_helping};
    const double slownesses[] = {1, 1000, 2500}, budgets[] = {30, 45, 60};
    for (size_t i = 0; i < COUNT_OF(slownesses); i++) {
        Fix given = ample();
        given.method.budget = budgets[i];
        many.slowness = slownesses[i];
        expect_edits(search_with(many, given), "abc");
        assert_true(now <= budgets[i]);
    }
}

static void launch_redundant_then_more(const char *build, Measurement *measurement)
{
    measurement->us = (strpbrk(build, "ab") ? 50 : 100) * (has(build, 'c') ? 0.9 : 1);
}

static void an_edit_is_not_built_on_two_that_do_the_same(void **state)
{
    (void)state;
    expect_edits(search_in((World){"abc", .hidden = "c", .statements = "bc", .launch = launch_redundant_then_more}),
                 "ac");
}

// From the third race on, another process slows the original.
static void launch_disturbed(const char *build, Measurement *measurement)
{
    measurement->us = has(build, 'b') ? 55 : has(build, 'a') ? 50 : races > 2 && !timings ? 300 : 100;
}

static void a_slow_launch_of_the_original_flatters_no_draft(void **state)
{
    (void)state;
    expect_edits(search_in((World){"ab", .hidden = "b", .launch = launch_disturbed}), "a");
    assert_non_null(strstr(trace.data, "55.0 us, 1.818x"));
}

static void launch_slower_when_timed(const char *build, Measurement *measurement)
{
    measurement->us = *build ? (timings ? 13 : 10) + 0.3 * (*build - 'a') : 100;
}

static void rough_times_do_not_pass_a_confirmed_leader(void **state)
{
    (void)state;
    expect_edits(search_in((World){"abcd", .rivals = "abcd", .launch = launch_slower_when_timed}), "a");
    assert_int_equal(timings, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(winners_are_joined_and_the_rest_have_reasons),
        cmocka_unit_test(rounding_needs_a_tolerance_that_covers_it),
        cmocka_unit_test(safe_only_leaves_out_assumptions),
        cmocka_unit_test(the_best_of_a_choice_is_taken),
        cmocka_unit_test(new_findings_give_new_edits),
        cmocka_unit_test(an_edit_that_breaks_the_host_code_goes),
        cmocka_unit_test(a_spent_budget_times_only_the_original),
        cmocka_unit_test(of_two_edits_with_one_gain_the_safe_one_stays),
        cmocka_unit_test(edits_that_pay_only_together_are_found),
        cmocka_unit_test(edits_that_spoil_each_other_are_not_joined),
        cmocka_unit_test(a_gain_that_does_not_repeat_is_not_offered),
        cmocka_unit_test(a_patch_that_crashes_later_is_withdrawn),
        cmocka_unit_test(a_launch_is_tuned_on_the_edited_kernel_without_a_build),
        cmocka_unit_test(a_host_edit_that_fails_its_rerun_goes),
        cmocka_unit_test(a_host_edit_that_cannot_be_rerun_is_an_assumption),
        cmocka_unit_test(a_launch_that_cannot_be_edited_is_reported_apart),
        cmocka_unit_test(an_edit_that_names_others_is_built_on_though_it_does_not_pay),
        cmocka_unit_test(the_second_best_way_is_followed_too),
        cmocka_unit_test(a_later_edit_changes_the_text_of_an_earlier),
        cmocka_unit_test(edits_that_restructure_are_made_one_on_another),
        cmocka_unit_test(what_is_wrong_on_another_launch_gives_way),
        cmocka_unit_test(an_edit_is_not_built_on_two_that_do_the_same),
        cmocka_unit_test(a_slow_launch_of_the_original_flatters_no_draft),
        cmocka_unit_test(rough_times_do_not_pass_a_confirmed_leader),
        cmocka_unit_test(the_budget_is_kept_and_spent_on_what_the_limit_asks_for),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&kept);
    return failures;
}
