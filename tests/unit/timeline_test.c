// The split, the what-if replay, the grading and four rules, on logs that are made up.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail

#include "log_builder.h"
#include "timeline/whatif.h"

#define US UINT64_C(1000)
#define MS (1000 * US)

static Arena arena;

#define assert_near(value, wanted) assert_in_range((uint64_t)(value), 0.9 * (wanted), 1.1 * (wanted))

static uint32_t draw(uint64_t *seed, uint64_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % bound;
}

static Event copy_of(Residence to, Residence from, uint64_t bytes, uint16_t flags)
{
    return (Event){.to_residence = to, .from_residence = from, .bytes = bytes, .flags = flags, .to = 64, .from = 128};
}

static void add_random_call(LogBuilder *b, uint64_t *seed, uint32_t kinds)
{
    static const Residence residences[] = {IN_DEVICE, IN_PINNED, IN_PAGEABLE};
    uint32_t kind = draw(seed, kinds), mark = 1 + draw(seed, LOG_MARKS - 1), bytes = 4U << draw(seed, 20);
    Residence other = residences[draw(seed, 3)];
    uint16_t flags = draw(seed, 2) ? EVENT_BLOCKS : 0;
    if (kind < 4)
        log_launch(b, 1 + kind, kind, 500 + draw(seed, 60 * US))->own_after_ns = b->own_ns / 3;
    else if (kind < 6)
        log_copy(b, 5, kind == 4 ? copy_of(other, IN_DEVICE, bytes, flags) : copy_of(IN_DEVICE, other, bytes, flags));
    else if (kind < 9)
        (kind == 6 ? log_record : kind == 7 ? log_order : log_wait_event)(b, 6, mark);
    else if (kind < 11)
        (kind == 9 ? log_wait : log_wait_stream)(b, 7);
    else
        log_free(b, 8, 4096, draw(seed, 90 * US));
}

// One in four fills the launch queue. Some have two threads, a GPU whose clock is off, or work that is late.
static LogBuilder random_log(uint64_t seed)
{
    LogBuilder b = log_begin(&arena);
    bool is_flood = seed % 4 == 0, has_threads = seed % 3 == 0, is_noisy = seed % 5 < 2;
    b.log.unmeasured_ns = 700;
    for (int i = 0; i < (is_flood ? 3000 : 400); i++) {
        b.stream = is_flood ? 0 : draw(&seed, LOG_STREAMS);
        b.thread = has_threads && !draw(&seed, 10) ? !b.thread : b.thread;
        b.own_ns = draw(&seed, 3 * US);
        log_host(&b, draw(&seed, 8) ? 0 : draw(&seed, 100 * US));
        add_random_call(&b, &seed, is_flood && i < 2800 ? 4 : 12);
    }
    EACH (Event, event, b.log.events) {
        uint64_t earlier = is_noisy && event_is_work(event) ? draw(&seed, 9 * US) : 0;
        event->start -= earlier;
        event->end -= earlier;
    }
    return b;
}

static const WhatIf *replay_of(LogBuilder *b, bool keeps_watching)
{
    Timeline *timeline = timeline_new(&arena);
    log_finish(b, timeline);
    return whatif_new(&arena, timeline->processes.items, &timeline->gpu, keeps_watching);
}

static double saving_without(const WhatIf *whatif, uint32_t line)
{
    CallChangeList changes = {0};
    for (uint32_t i = 0; i < whatif->calls.count; i++)
        if (whatif->calls.items[i].event->site == line)
            PUSH(&arena, changes, (CallChange){i, CHANGE_DROP, 0});
    return whatif_saving(whatif, changes);
}

static void the_unchanged_replay_is_the_recording(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 120; seed++, arena_free(&arena)) {
        LogBuilder b = random_log(seed);
        const WhatIf *whatif = replay_of(&b, true);
        double start = (double)whatif->process->log.start;
        EACH (const TimedCall, call, whatif->calls) {
            assert_int_equal(start + call->start, call->event->start);
            assert_int_equal(start + call->end, call->event->end);
            if (call->work)
                assert_int_equal(start + call->work_end, call->work->end);
        }
        assert_true(saving_without(whatif, 7) >= 0);
        assert_true(saving_without(whatif, 99) == 0);
        assert_true(replay_of(&b, false)->ns < whatif->ns);
    }
}

static void the_parts_add_up(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++, arena_free(&arena)) {
        LogBuilder b = random_log(seed);
        const Timeline *timeline = log_diagnose(&b);
        double sum = 0;
        for (TimePart part = 0; part < TIME_PARTS; part++) {
            assert_true(timeline->split.ns[part] >= 0);
            sum += timeline->split.ns[part];
        }
        assert_true(sum == (double)(timeline->span.end - timeline->span.start));
    }
}

// Only its kinds and indices can be trusted in a log.
static void nonsense_is_survived(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed < 60; seed++, arena_free(&arena)) {
        LogBuilder b = random_log(seed);
        uint64_t drawn = seed;
        EACH (Event, event, b.log.events) {
            if (draw(&drawn, 4))
                continue;
            event->correlation = draw(&drawn, b.log.events.count);
            event->lane = draw(&drawn, 100);
            event->stream = draw(&drawn, 9) - 1;
            event->flags = (uint16_t)draw(&drawn, 2048);
            event->own_ns = event->own_after_ns = draw(&drawn, MS);
            event->end += seed % 2 ? draw(&drawn, MS) : drawn >> 1;
        }
        b.log.dropped = seed % 3;
        for (int i = 0; i < 3; i++)
            PUSH(&arena, b.log.stretches, (EventStretch){draw(&drawn, 9 * MS), draw(&drawn, 9 * MS)});
        const Timeline *timeline = log_diagnose(&b);
        assert_true(isfinite(timeline->working_ns) && timeline->split.whole_ns > 0);
        EACH (const ProgramFinding, finding, timeline->findings)
            assert_true(isfinite(finding->stake_ns));
    }
}

// Steps of host work, a kernel and a wait.
static void add_steps(LogBuilder *b, int steps, uint64_t host_ns, uint64_t kernel_ns, bool waits)
{
    for (int i = 0; i < steps; i++) {
        log_host(b, host_ns);
        log_launch(b, 10, 0, kernel_ns);
        if (waits || i + 1 == steps)
            log_wait(b, 11);
    }
}

static void the_saving_is_what_the_changed_program_saves(void **state)
{
    (void)state;
    static const uint64_t cases[][3] = {{100, 50 * US, 80 * US}, {100, 80 * US, 20 * US}, {3000, 0, 20 * US}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LogBuilder slow = log_begin(&arena), fixed = log_begin(&arena), watched = log_begin(&arena);
        watched.own_ns = 9 * US;
        add_steps(&slow, (int)cases[i][0], cases[i][1], cases[i][2], true);
        add_steps(&watched, (int)cases[i][0], cases[i][1], cases[i][2], true);
        add_steps(&fixed, (int)cases[i][0], cases[i][1], cases[i][2], false);
        assert_near(saving_without(replay_of(&watched, false), 11), (double)(slow.now - fixed.now));
    }
}

// Whether a second kernel overlaps the first once the wait between them is gone.
static bool overlaps(uint32_t first, uint32_t second, bool is_ordered, uint64_t threads)
{
    LogBuilder b = log_begin(&arena);
    b.stream = first;
    log_launch(&b, 1, 0, MS);
    log_record(&b, 2, 1);
    log_wait(&b, 3);
    b.stream = second;
    if (is_ordered)
        log_order(&b, 4, 1);
    log_launch(&b, 5, 1, MS);
    EACH (Event, event, b.log.events)
        event->threads = event->kind == WORK_KERNEL ? threads : event->threads;
    return saving_without(replay_of(&b, false), 3) > 0.9 * MS;
}

static void streams_keep_their_order(void **state)
{
    (void)state;
    assert_true(overlaps(2, 3, false, 32) && overlaps(0, 2, false, 32) && overlaps(2, 1, false, 32));
    assert_false(overlaps(2, 2, false, 32) || overlaps(0, 1, false, 32) || overlaps(1, 0, false, 32));
    assert_false(overlaps(2, 3, true, 32));
    assert_false(overlaps(2, 3, false, 1 << 20)); // each fills the GPU
}

static void a_full_queue_holds_the_host(void **state)
{
    (void)state;
    LogBuilder b = log_begin(&arena);
    add_steps(&b, 3 * LOG_QUEUE, 0, 100 * US, true);
    log_host(&b, 400 * MS);
    log_launch(&b, 12, 1, US);
    assert_in_range((uint64_t)saving_without(replay_of(&b, false), 11), 100 * MS, 130 * MS);
}

static void a_wait_for_unseen_work_stays(void **state)
{
    (void)state;
    LogBuilder b = log_begin(&arena);
    log_launch(&b, 1, 0, US);
    b.free_at[0] += 50 * MS;
    log_wait(&b, 2);
    assert_true(saving_without(replay_of(&b, false), 2) < 100 * US);
}

static Timeline *two_processes(uint64_t in_turn)
{
    Timeline *timeline = timeline_new(&arena);
    for (uint64_t rank = 0; rank < 2; rank++) {
        LogBuilder b = log_begin(&arena);
        b.log.start = b.now += rank * in_turn * 100 * MS;
        add_steps(&b, 100, 100 * US, 100 * US, true);
        log_finish(&b, timeline);
    }
    timeline_split(&arena, timeline);
    timeline_diagnose(&arena, timeline);
    return timeline;
}

static void overlaps_count_once_and_ranks_share_a_finding(void **state)
{
    (void)state;
    for (int in_turn = 0; in_turn < 2; in_turn++) {
        const Timeline *timeline = two_processes(in_turn);
        assert_int_equal(timeline->split.ns[TIME_KERNELS], (1 + in_turn) * 10 * MS);
        assert_int_equal(timeline->launch_sites.count, 1);
        assert_int_equal(timeline->launch_sites.items[0].launches, 200);
        assert_int_equal(timeline->findings.count, 1);
        assert_int_equal(timeline->findings.items[0].count, 200);
        assert_near(timeline->findings.items[0].stake_ns, (1 + in_turn) * 10.4 * MS);
    }
}

static void what_was_dropped_is_scaled_up(void **state)
{
    (void)state;
    LogBuilder whole = log_begin(&arena), cut = log_begin(&arena);
    add_steps(&whole, 1000, 100 * US, 100 * US, true);
    for (int i = 0; i < 2; i++) {
        uint64_t start = cut.now;
        add_steps(&cut, 100, 100 * US, 100 * US, true);
        PUSH(&arena, cut.log.stretches, (EventStretch){start, cut.now});
        log_host(&cut, 4 * (cut.now - start));
    }
    cut.log.dropped = 2400;
    const Timeline *wanted = log_diagnose(&whole), *got = log_diagnose(&cut);
    assert_near(got->split.ns[TIME_KERNELS], wanted->split.ns[TIME_KERNELS]);
    assert_near(got->working_ns, wanted->working_ns);
    assert_near(got->findings.items[0].stake_ns, wanted->findings.items[0].stake_ns);
    assert_non_null(strstr(got->remarks.items[0], "2400 events were dropped"));
}

static void a_range_has_its_time_and_its_findings(void **state)
{
    (void)state;
    LogBuilder b = log_begin(&arena);
    PUSH(&arena, b.log.names, "solve");
    log_launch(&b, 1, 1, MS);
    log_wait(&b, 2);
    uint64_t start = b.now;
    add_steps(&b, 100, 100 * US, 100 * US, true);
    for (int nested = 0; nested < 2; nested++)
        PUSH(&arena, b.log.events, (Event){.kind = RANGE_NVTX, .start = start + nested, .end = b.now});
    const Timeline *timeline = log_diagnose(&b);
    const RangeTotal *range = timeline->ranges.items;
    assert_int_equal(range->count, 2);
    assert_int_equal(range->split.whole_ns, b.now - start);
    assert_int_equal(range->split.ns[TIME_KERNELS], 10 * MS);
    assert_int_equal(range->gpu_ns, 10 * MS);
    assert_string_equal(timeline->findings.items[0].range, "solve");
}

static bool warns(LogBuilder *b, const char *rule, uint32_t line)
{
    const ProgramFinding *finding = log_finding(log_diagnose(b), rule);
    return finding && finding->severity == SEVERITY_WARNING && finding->where.place.line == line;
}

static void set_up_hides_no_loop_but_work_inside_it_counts(void **state)
{
    (void)state;
    LogBuilder around = log_begin(&arena), inside = log_begin(&arena), busy = log_begin(&arena);
    log_call(&around, 1, "cuInit", (Event){.kind = CALL_START}, 300 * MS, 0);
    log_copy(&around, 2, copy_of(IN_DEVICE, IN_PAGEABLE, 1 << 30, EVENT_BLOCKS));
    log_host(&around, 900 * MS);
    add_steps(&around, 200, 0, 8 * US, true);
    assert_true(warns(&around, "sync-in-loop", 11));
    for (int i = 0; i < 5; i++) {
        log_host(&inside, 100 * MS);
        add_steps(&inside, 200, 0, 8 * US, true);
    }
    assert_false(warns(&inside, "sync-in-loop", 11));
    add_steps(&busy, 200, 0, 200 * US, true);
    assert_false(warns(&busy, "sync-in-loop", 11));
}

static const ProgramFinding *reads_back(uint64_t bytes, uint64_t answer_bytes)
{
    LogBuilder b = log_begin(&arena);
    for (int i = 0; i < 200; i++) {
        log_launch(&b, 10, 0, 20 * US);
        log_wait(&b, 11);
        log_copy(&b, 12, copy_of(IN_PAGEABLE, IN_DEVICE, bytes, EVENT_BLOCKS));
        log_host(&b, 10 * US);
        if (answer_bytes)
            log_copy(&b, 13, copy_of(IN_DEVICE, IN_PAGEABLE, answer_bytes, EVENT_BLOCKS));
    }
    return log_finding(log_diagnose(&b), "sync-in-loop");
}

static void a_hidden_wait_is_found_unless_the_host_needs_it(void **state)
{
    (void)state;
    const ProgramFinding *flag = reads_back(4, 0), *answered = reads_back(4, 256), *data = reads_back(1 << 20, 0);
    assert_int_equal(flag->severity, SEVERITY_WARNING);
    assert_int_equal(flag->where.place.line, 12);
    assert_int_equal(flag->other_lines.items[0].line, 11); // neither pays without the other
    assert_int_equal(answered->severity, SEVERITY_NOTE);
    assert_true(!data || data->severity == SEVERITY_NOTE);
}

static void a_wait_for_managed_memory_is_a_note(void **state)
{
    (void)state;
    LogBuilder b = log_begin(&arena);
    log_alloc(&b, 1, 4096, 4096, US)->to_residence = IN_MANAGED;
    add_steps(&b, 100, 100 * US, 100 * US, true);
    const ProgramFinding *finding = log_finding(log_diagnose(&b), "sync-in-loop");
    assert_int_equal(finding->severity, SEVERITY_NOTE);
    assert_non_null(strstr(finding->doubt, "managed"));
}

// Of an asynchronous copy between the device and pinned memory. A hash of 0 is none.
static void add_pinned_copy(LogBuilder *b, uint32_t line, bool is_upload, uint64_t host, uint64_t bytes, uint64_t hash)
{
    Event copy =
        copy_of(is_upload ? IN_DEVICE : IN_PINNED, is_upload ? IN_PINNED : IN_DEVICE, bytes, hash ? EVENT_HASHED : 0);
    *(is_upload ? &copy.from : &copy.to) = host << 20;
    copy.hash = hash;
    log_copy(b, line, copy);
}

// The words that keep the finding of a line from being a warning: "" if it is one, and NULL if there is none.
static const char *doubt_at(const Timeline *timeline, uint32_t line)
{
    EACH (const ProgramFinding, finding, timeline->findings)
        if (!strcmp(finding->rule, "sync-in-loop") && finding->where.place.line == line)
            return finding->severity == SEVERITY_WARNING ? "" : finding->doubt ? finding->doubt : "small";
    return NULL;
}

static void assert_doubt(LogBuilder *b, uint32_t line, const char *words)
{
    const char *doubt = doubt_at(log_diagnose(b), line);
    assert_non_null(doubt);
    if (!*words || !strstr(doubt, words))
        assert_string_equal(doubt, words);
}

static void a_download_is_awaited_past_other_waits(void **state)
{
    (void)state;
    for (int way = 0; way < 3; way++) {
        LogBuilder b = log_begin(&arena);
        for (int i = 0; i < 100; i++) {
            log_host(&b, 100 * US);
            b.stream = 2;
            log_launch(&b, 10, 0, 100 * US);
            add_pinned_copy(&b, 11, false, 1, 4096, 0);
            log_record(&b, 12, 1);
            b.stream = 3;
            log_wait_stream(&b, 13);
            if (way == 2)
                log_order(&b, 14, 1);
            b.stream = way ? 3 : 2;
            way == 1 ? log_wait_event(&b, 15, 1) : log_wait_stream(&b, 15);
        }
        assert_doubt(&b, 15, "need the data");
    }
}

static void a_graph_may_hold_the_download(void **state)
{
    (void)state;
    for (int downloads = 0; downloads < 2; downloads++) {
        LogBuilder b = log_begin(&arena);
        for (int i = 0; i < 100; i++) {
            log_host(&b, 100 * US);
            Event *graph = log_work(&b, 10, "cudaGraphLaunch", (Event){0}, CALL_GRAPH, 100 * US, false);
            Event copy = copy_of(downloads ? IN_PINNED : IN_DEVICE, IN_DEVICE, 4096, EVENT_IN_GRAPH);
            copy.correlation = graph->correlation;
            copy.start = copy.end = b.free_at[0];
            PUSH(&arena, b.log.events, log_event(&b, copy, WORK_COPY));
            log_wait(&b, 11);
        }
        assert_doubt(&b, 11, downloads ? "need the data" : "");
    }
}

static void a_wait_guards_any_buffer_that_is_refilled(void **state)
{
    (void)state;
    static const struct {
        uint64_t buffers, hashed, change;
        const char *doubt;
    } cases[] = {{1, 16, 1, "refill"}, {3, 16, 1, "refill"}, {1, 0, 0, "refill"}, {1, 16, 0, ""}, {100, 16, 1, ""}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        LogBuilder b = log_begin(&arena);
        for (uint64_t i = 0; i < 100; i++) {
            log_host(&b, 100 * US);
            add_pinned_copy(&b, 8, true, 1, 256, i < 16);
            add_pinned_copy(&b, 9, true, 2 + i % cases[k].buffers, 256,
                            i < cases[k].hashed ? 1 + i * cases[k].change : 0);
            add_steps(&b, 1, 0, 100 * US, true);
        }
        assert_doubt(&b, 11, cases[k].doubt);
    }
}

static void pytorch_guards_its_own_pinned_batches(void **state)
{
    (void)state;
    LogBuilder b = log_begin(&arena);
    b.places[9].is_python = b.places[10].is_python = b.places[11].is_python = true;
    for (uint64_t i = 0; i < 100; i++) {
        log_host(&b, 100 * US);
        add_pinned_copy(&b, 9, true, 2 + i % 3, 4096, 1 + i);
        log_launch(&b, 10, 0, 100 * US);
        add_pinned_copy(&b, 11, false, 1, 4, 0);
        log_wait_stream(&b, 11);
    }
    assert_doubt(&b, 11, "");
}

static void the_few_waits_that_are_needed_stay(void **state)
{
    (void)state;
    LogBuilder b = log_begin(&arena);
    for (int i = 1; i <= 100; i++) {
        log_host(&b, 100 * US);
        log_launch(&b, 9, 0, 100 * US);
        if (i % 10 == 0)
            add_pinned_copy(&b, 10, false, 1, 4096, 0);
        log_wait(&b, 11);
    }
    const ProgramFinding *finding = log_finding(log_diagnose(&b), "sync-in-loop");
    assert_int_equal(finding->count, 90);
    assert_non_null(strstr(finding->fix, "Keep the 10 "));
}

static void a_wait_may_order_streams_threads_or_gpus(void **state)
{
    (void)state;
    static const struct {
        uint32_t first, second, thread, device;
        const char *doubt;
    } cases[] = {{2, 3, 0, 0, "in order"}, {2, 3, 1, 0, "in order"}, {0, 1, 0, 1, "in order"}, {0, 1, 0, 0, ""}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        LogBuilder b = log_begin(&arena);
        for (int i = 0; i < 100; i++) {
            b.thread = 0;
            b.stream = cases[k].first;
            add_steps(&b, 1, 100 * US, 100 * US, true);
            b.thread = cases[k].thread;
            b.stream = cases[k].second;
            log_launch(&b, 12, 1, 10 * US)[-1].lane = cases[k].device;
        }
        assert_doubt(&b, 11, cases[k].doubt);
    }
}

static void ranks_may_wait_for_an_exchange(void **state)
{
    (void)state;
    assert_non_null(strstr(doubt_at(two_processes(false), 11), "MPI"));
    assert_string_equal(doubt_at(two_processes(true), 11), "");
}

static void one_changing_number_is_an_answer(void **state)
{
    (void)state;
    for (uint64_t changes = 0; changes < 2; changes++) {
        LogBuilder b = log_begin(&arena);
        for (uint64_t i = 0; i < 100; i++) {
            log_launch(&b, 10, 0, 20 * US);
            log_copy(&b, 11, copy_of(IN_PAGEABLE, IN_DEVICE, 8, EVENT_BLOCKS));
            log_host(&b, 20 * US);
            Event answer = copy_of(IN_DEVICE, IN_PAGEABLE, 8, EVENT_BLOCKS | EVENT_HASHED);
            answer.hash = i * changes;
            log_copy(&b, 12, answer);
        }
        assert_doubt(&b, 11, changes ? "sends something back" : "");
    }
}

static void copies_made_once_are_named_where_they_outweigh_a_saving(void **state)
{
    (void)state;
    for (int copies = 0; copies < 2; copies++) {
        LogBuilder b = log_begin(&arena);
        if (copies)
            log_copy(&b, 2, copy_of(IN_DEVICE, IN_PAGEABLE, 1 << 30, EVENT_BLOCKS));
        add_steps(&b, 200, 10 * US, 100 * US, true);
        assert_doubt(&b, 11, copies ? "made once" : "");
    }
}

static void a_free_that_guards_a_buffer_leaves_its_wait(void **state)
{
    (void)state;
    double stakes[2];
    for (int is_pinned = 0; is_pinned < 2; is_pinned++) {
        LogBuilder b = log_begin(&arena);
        for (uint64_t i = 0; i < 20; i++) {
            log_alloc(&b, 5, 1 << 20, 4096, 100 * US)->to_residence = is_pinned ? IN_PINNED : IN_DEVICE;
            log_host(&b, 200 * US);
            add_pinned_copy(&b, 6, true, is_pinned ? 1 : 2 + i, 4096, 1 + i);
            log_launch(&b, 7, 0, 200 * US);
            log_free(&b, 8, 1 << 20, 100 * US)->to_residence = is_pinned ? IN_PINNED : IN_DEVICE;
        }
        const ProgramFinding *finding = log_finding(log_diagnose(&b), "alloc-in-loop");
        assert_int_equal(strstr(finding->fix, "wait for the stream") != NULL, is_pinned);
        stakes[is_pinned] = finding->stake_ns;
    }
    assert_near(stakes[0], 19 * 400 * US);
    assert_near(stakes[1], 19 * 200 * US);
}

static void other_memory_cannot_be_pinned_once(void **state)
{
    (void)state;
    for (uint64_t moves = 0; moves < 2; moves++) {
        LogBuilder b = log_begin(&arena);
        b.log.sites.items[5].call = "cuMemHostRegister";
        for (uint64_t i = 0; i < 20; i++) {
            log_alloc(&b, 5, (1 + i * moves) << 20, 1 << 20, 100 * US)->to_residence = IN_PINNED;
            log_launch(&b, 6, 0, 100 * US);
            log_free(&b, 7, (1 + i * moves) << 20, 100 * US);
        }
        assert_int_equal(warns(&b, "alloc-in-loop", 5), !moves);
    }
}

static void a_growing_array_needs_two_buffers_and_its_largest_allocation(void **state)
{
    (void)state;
    LogBuilder b = log_begin(&arena);
    for (uint64_t i = 1; i <= 8; i++) {
        log_alloc(&b, 5, i << 30, 1 << (20 + i), 100 * US << i);
        log_launch(&b, 6, 0, US);
        if (i > 1)
            log_free(&b, 7, (i - 1) << 30, US);
    }
    const ProgramFinding *finding = log_finding(log_diagnose(&b), "alloc-in-loop");
    assert_non_null(strstr(finding->fix, "take turns"));
    assert_near(finding->stake_ns, (8 + 16 + 32 + 64 + 128) * 100 * US);
}

static void times_may_be_zero_or_huge(void **state)
{
    (void)state;
    static const uint64_t scales[] = {0, UINT64_C(1) << 38, UINT64_MAX / 3};
    for (uint64_t seed = 0; seed < 30; seed++, arena_free(&arena)) {
        LogBuilder b = random_log(seed);
        uint64_t scale = scales[seed / 10];
        EACH (Event, event, b.log.events) {
            event->start *= scale;
            event->end = MAX(event->start, event->end * scale);
            event->bytes *= event->kind == CALL_COPY ? scale : 1;
        }
        b.log.events.count = seed % 10 == 1 ? 0 : b.log.events.count;
        const Timeline *timeline = log_diagnose(&b);
        assert_true(isfinite(timeline->working_ns) && timeline->working_ns >= 0);
        assert_true(scale || !timeline->findings.count);
        EACH (const ProgramFinding, finding, timeline->findings)
            assert_true(isfinite(finding->stake_ns));
    }
}

static void only_memory_that_is_freed_can_be_reused(void **state)
{
    (void)state;
    for (int frees = 0; frees < 2; frees++) {
        LogBuilder b = log_begin(&arena);
        for (uint64_t i = 1; i <= 20; i++) {
            log_alloc(&b, 5, i << 20, 1 << 20, 100 * US);
            log_launch(&b, 6, 0, 100 * US);
            if (frees)
                log_free(&b, 7, i << 20, 100 * US);
        }
        assert_int_equal(warns(&b, "alloc-in-loop", 5), frees);
        assert_null(log_finding(log_diagnose(&b), "sync-in-loop"));
    }
}

static void launches_are_tiny_beside_their_own_cost(void **state)
{
    (void)state;
    LogBuilder tiny = log_begin(&arena), longer = log_begin(&arena), python = log_begin(&arena);
    longer.own_ns = 20 * US;
    python.places[10].is_python = true;
    add_steps(&tiny, 500, 0, US, false);
    add_steps(&longer, 500, 0, 12 * US, false);
    add_steps(&python, 500, 25 * US, 12 * US, false);
    assert_true(warns(&tiny, "tiny-launches", 10));
    assert_false(warns(&longer, "tiny-launches", 10));
    assert_non_null(strstr(log_finding(log_diagnose(&python), "tiny-launches")->fix, "torch.compile"));
}

static void a_warm_up_is_no_timed_first_launch(void **state)
{
    (void)state;
    for (uint32_t warms = 0; warms < 2; warms++) {
        LogBuilder b = log_begin(&arena);
        log_call(&b, 10 - warms, "", (Event){.kind = CALL_LOAD}, MS, 0);
        log_launch(&b, 10 - warms, 0, 20 * US);
        add_steps(&b, 4, 0, 20 * US, false);
        const ProgramFinding *finding = log_finding(log_diagnose(&b), "first-launch");
        assert_true(warms ? !finding : finding && finding->severity == SEVERITY_NOTE);
    }
}

static void a_million_events_are_diagnosed(void **state)
{
    (void)state;
    LogBuilder b = log_begin(&arena);
    for (int i = 0; i < 50000; i++)
        add_steps(&b, 10, 0, US, false);
    assert_true(b.log.events.count > 1000000);
    assert_true(warns(&b, "tiny-launches", 10));
}

static int free_arena(void **state)
{
    (void)state;
    arena_free(&arena);
    return 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, free_arena)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_unchanged_replay_is_the_recording),
        TEST(the_parts_add_up),
        TEST(nonsense_is_survived),
        TEST(the_saving_is_what_the_changed_program_saves),
        TEST(streams_keep_their_order),
        TEST(a_full_queue_holds_the_host),
        TEST(a_wait_for_unseen_work_stays),
        TEST(overlaps_count_once_and_ranks_share_a_finding),
        TEST(what_was_dropped_is_scaled_up),
        TEST(a_range_has_its_time_and_its_findings),
        TEST(set_up_hides_no_loop_but_work_inside_it_counts),
        TEST(a_hidden_wait_is_found_unless_the_host_needs_it),
        TEST(a_wait_for_managed_memory_is_a_note),
        TEST(a_download_is_awaited_past_other_waits),
        TEST(a_graph_may_hold_the_download),
        TEST(a_wait_guards_any_buffer_that_is_refilled),
        TEST(pytorch_guards_its_own_pinned_batches),
        TEST(the_few_waits_that_are_needed_stay),
        TEST(a_wait_may_order_streams_threads_or_gpus),
        TEST(ranks_may_wait_for_an_exchange),
        TEST(one_changing_number_is_an_answer),
        TEST(copies_made_once_are_named_where_they_outweigh_a_saving),
        TEST(a_free_that_guards_a_buffer_leaves_its_wait),
        TEST(other_memory_cannot_be_pinned_once),
        TEST(a_growing_array_needs_two_buffers_and_its_largest_allocation),
        TEST(times_may_be_zero_or_huge),
        TEST(only_memory_that_is_freed_can_be_reused),
        TEST(launches_are_tiny_beside_their_own_cost),
        TEST(a_warm_up_is_no_timed_first_launch),
        TEST(a_million_events_are_diagnosed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
