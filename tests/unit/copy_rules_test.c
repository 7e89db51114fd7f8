// The rules that follow a program's data, on made-up logs of kernels that nvcc compiles here.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // cmocka's own

#include "base/file.h"
#include "input/input.h"
#include "log_builder.h"

static const char SOURCE[] =
    "#define K extern \"C\" __global__ void\n"
    "#define I (blockIdx.x * blockDim.x + threadIdx.x)\n"
    "K twice(float *o, float *x, int n) { if (I < n) o[I] = 2 * x[I]; }\n"
    "K add(float *o, float *x, int n) { if (I < n) o[I] += x[I]; }\n"
    "K blur(float *o, float *x, int n) { if (I && I < n - 1) o[I] = x[I - 1] + x[I + 1]; }\n"
    "K reverse(float *o, float *x, int n) { o[I] = x[n - 1 - I]; }\n"
    "K gather(float *o, float *x, int n) { o[I] = x[(int)o[I]]; }\n"
    "K repair(float *o, float *x, int n) { float v = x[I]; if (v < 0) v = x[I + 1]; o[I] = v; }\n"
    "K total(float *o, float *x, int n) { atomicAdd(o, x[I]); }\n"
    "K in_block(float *o, float *x, int n) { o[I] = x[I] - x[blockIdx.x * blockDim.x]; }\n"
    "K stride(float *o, float *x, int n) { for (int i = I; i < n; i += gridDim.x * blockDim.x) o[i] = x[i] + 1; }\n"
    "K indirect(float **o, float *x, int n) { o[0][I] = x[I]; }\n"
    "K either(float *o, float *x, int n) { (threadIdx.x & n ? o : x)[I] = 1; }\n"
    "K aligned(float *o, float *x, int n) { ((float *)((size_t)o / 4096 * 4096))[I] = 1; }\n"
    "__device__ float *where, table[256];\n"
    "__constant__ float *fixed;\n"
    "K by_global(float *o, float *x, int n) { where[I] = x[I]; }\n"
    "K by_constant(float *o, float *x, int n) { fixed[I] = x[I]; }\n"
    "K fill_table(float *o, float *x, int n) { table[threadIdx.x] = x[I]; }\n"
    "K read_table(float *o, float *x, int n) { o[I] = table[threadIdx.x]; }\n"
    "K border(float *o, float *x, int n) { o[(int)I - 256] = x[I]; }\n"
    "K clear(float *o, float *x, int n) { o[I] = 2; x[I] = 0; }\n"
    "K scatter(float *o, float *x, int n) { o[n - 1 - I] = x[I]; }\n"
    "K sometimes(float *o, float *x, int n) { o[I] = x[I]; if (n == 7) x[I] = 0; }\n";
static const char MANAGED_SOURCE[] =
    "__managed__ int flag;\n"
    "extern \"C\" __global__ void raise_flag(float *o, float *x, int n) { flag = 1; }\n";

enum { STEPS = 40, FLOATS = 1 << 22, BYTES = 4 * FLOATS, BLOCKS = FLOATS / 256, KERNEL_NS = 12000 };
enum { A = 0x10000000, B = 0x20000000, C = 0x30000000, D = 0x40000000, HOST = 0x50000000, OTHER_HOST = 0x60000000 };

static Arena arena;
static LogBuilder b;
static TraceKernelList traces;

static void begin(void)
{
    b = log_begin(&arena);
    traces = (TraceKernelList){0};
}

// A name that the source lacks stands for a kernel whose code is not at hand.
static void launch_on(uint32_t line, const char *name, uint64_t out, uint64_t in, uint32_t blocks)
{
    static const uint8_t kinds[] = {MEMORY_DEVICE, MEMORY_DEVICE, MEMORY_NONE};
    static const uint64_t extents[] = {BYTES, BYTES, 0};
    LaunchForm form = {.geometry = {{blocks, 1, 1}, {256, 1, 1}, 0}};
    PUSH(&arena, form.pointers, (PointerArgument){0, out, BYTES});
    PUSH(&arena, form.pointers, (PointerArgument){8, in, BYTES});
    b.form = b.log.forms.count;
    PUSH(&arena, b.log.forms, form);
    uint32_t kernel = 0;
    while (kernel < traces.count && strcmp(traces.items[kernel].mangled_name, name) != 0)
        kernel++;
    if (kernel == traces.count) {
        TraceKernel trace = {name, .cubin_hash = strcmp(name, "raise_flag") ? 1 : 2};
        Bytes arguments = {arena_copy(&arena, (uint64_t[]){out, in, FLOATS}, 20), 20};
        PUSH(&arena, trace.parameters, (Parameter){0, 20});
        PUSH(&arena, trace.configs,
             (TraceConfig){form.geometry, .arguments = arguments, .memory_kinds = {kinds, 3}, .extents = extents});
        PUSH(&arena, traces, trace);
        b.log.kernels.items[kernel] = (EventKernel){name, trace.cubin_hash};
    }
    log_launch(&b, line, kernel, KERNEL_NS);
}

static void launch(uint32_t line, const char *name, uint64_t out, uint64_t in)
{
    launch_on(line, name, out, in, BLOCKS);
}

static Event *copy(uint32_t line, uint64_t to, uint64_t from, uint64_t bytes, uint64_t hash, Residence host)
{
    Event event = {.to = to, .from = from, .bytes = bytes, .hash = hash};
    event.flags = EVENT_BLOCKS | (hash ? EVENT_HASHED : 0);
    event.to_residence = to < HOST ? IN_DEVICE : host;
    event.from_residence = from < HOST ? IN_DEVICE : host;
    return log_copy(&b, line, event);
}

// Only the first copies of a line have a hash.
static void move(uint32_t line, uint64_t to, uint64_t from, int step, uint64_t contents)
{
    copy(line, to, from, BYTES, step < 8 ? contents + 1 : 0, IN_PINNED);
}

static const ProgramFinding *found(const char *rule)
{
    log_wait(&b, 99);
    Timeline *timeline = timeline_new(&arena);
    log_finish(&b, timeline);
    timeline_find_uses(&arena, timeline, ".", traces);
    timeline_split(&arena, timeline);
    timeline_diagnose(&arena, timeline);
    return log_finding(timeline, rule);
}

static void assert_warns(const ProgramFinding *finding, uint32_t line, const char *words)
{
    assert_non_null(finding);
    assert_int_equal(finding->severity, SEVERITY_WARNING);
    assert_int_equal(finding->where.place.line, line);
    if (!strstr(finding->message, words) && !strstr(finding->fix, words))
        assert_string_equal(finding->message, words);
}

static const ProgramFinding *upload_frames(Residence host, uint64_t distance)
{
    for (int step = 0; step < STEPS; step++) {
        copy(10, A, HOST + step * distance, BYTES, step + 1, host);
        launch(11, "add", B, A);
    }
    return found("pageable-copy");
}

static void pinning_must_repay_its_cost(void **state)
{
    (void)state;
    begin();
    const ProgramFinding *reused = upload_frames(IN_PAGEABLE, 0);
    assert_warns(reused, 10, "cudaMallocHost");
    assert_in_range(reused->stake_ns, 0.85 * STEPS * BYTES * 0.08, STEPS * BYTES * 0.08);
    begin();
    assert_null(upload_frames(IN_PAGEABLE, BYTES));
    begin();
    assert_null(upload_frames(IN_PINNED, 0));
    begin();
    b.places[10].is_python = true;
    assert_warns(upload_frames(IN_PAGEABLE, BYTES), 10, "pin_memory");
}

static const ProgramFinding *upload_rows(uint64_t device_pitch, uint64_t host_pitch, bool launches_each)
{
    begin();
    for (int step = 0; step < STEPS; step++)
        for (uint64_t row = 0; row < 32; row++) {
            copy(10, A + row * device_pitch, HOST + row * host_pitch, 1024, 0, IN_PINNED);
            if (launches_each || row == 31)
                launch(11, "add", B, A);
        }
    return found("small-copies");
}

static void small_copies_join_as_their_addresses_allow(void **state)
{
    (void)state;
    assert_warns(upload_rows(1024, 1024, false), 10, "adjacent on both sides");
    assert_warns(upload_rows(1024, 4096, false), 10, "cudaMemcpy2D");
    assert_warns(upload_rows(8192, 4096, false), 10, "one buffer on each side");
    assert_null(upload_rows(1024, 1024, true));
    assert_null(upload_rows(0, 1024, false));
}

static const ProgramFinding *upload_each_step(const char *kernel, uint64_t out, uint64_t in, bool changes)
{
    begin();
    for (int step = 0; step < STEPS; step++) {
        move(10, A, HOST, step, changes ? step : 0);
        launch(11, kernel, out, in);
    }
    return found("needless-copy");
}

static void an_upload_is_needed_if_either_side_may_have_changed(void **state)
{
    (void)state;
    const ProgramFinding *same = upload_each_step("add", B, A, false);
    assert_warns(same, 10, "before the loop");
    assert_int_equal(same->count, STEPS - 1);
    assert_non_null(upload_each_step("aligned", B, C, false));
    assert_null(upload_each_step("aligned", A, C, false));
    assert_null(upload_each_step("add", B, A, true));
    assert_null(upload_each_step("add", A, B, false));
    assert_null(upload_each_step("total", A + 64, B, false));
    assert_null(upload_each_step("either", B, A, false));
    assert_null(upload_each_step("sometimes", B, A, false));
    assert_null(upload_each_step("indirect", B, C, false));
    assert_null(upload_each_step("closed", B, C, false));
    assert_null(upload_each_step("by_global", B, C, false));
    assert_null(upload_each_step("by_constant", B, C, false));
    assert_null(upload_each_step("fill_table", B, C, false));
    assert_non_null(upload_each_step("read_table", B, C, false));
    assert_null(upload_each_step("border", A + BYTES, C, false));
    assert_non_null(upload_each_step("twice", A + BYTES, C, false));
}

static void equal_hashes_speak_only_for_their_own_memory(void **state)
{
    (void)state;
    begin();
    for (int step = 0; step < STEPS; step++) { // a film that starts black
        move(10, A, HOST + (uint64_t)step * BYTES, step, 0);
        launch(11, "add", B, A);
    }
    assert_null(found("needless-copy"));
    begin();
    for (int step = 0; step < STEPS; step++) {
        move(10, A, HOST, step, 0);
        move(10, C, OTHER_HOST, STEPS, 0);
        launch(11, "add", B, A);
    }
    assert_int_equal(found("needless-copy")->count, STEPS - 1);
    begin();
    for (int step = 0; step < STEPS; step++) { // another process writes it
        launch(10, "add", B, C);
        move(11, HOST, A, step, step);
    }
    assert_null(found("needless-copy"));
}

static void memory_that_is_allocated_anew_needs_its_upload(void **state)
{
    (void)state;
    begin();
    for (int step = 0; step < STEPS; step++) {
        log_alloc(&b, 9, A, BYTES, 1000);
        move(10, A, HOST, step, 0);
        launch(11, "add", B, A);
        log_free(&b, 12, A, 1000);
    }
    assert_null(found("needless-copy"));
}

static const ProgramFinding *pass_on(uint32_t device)
{
    begin();
    for (int step = 0; step < STEPS; step++) {
        launch(10, "add", A, B);
        move(11, HOST, A, step, step);
        move(12, C, HOST, step, step);
        (&LAST(b.log.events))[-1].lane = device;
    }
    return found("needless-copy");
}

static void data_for_another_place_must_still_get_there(void **state)
{
    (void)state;
    assert_warns(pass_on(0), 11, "cudaMemcpyDeviceToDevice");
    assert_null(pass_on(1));
}

static void one_copy_cannot_span_allocations(void **state)
{
    (void)state;
    begin();
    for (uint64_t row = 0; row < 32; row++)
        log_alloc(&b, 9, A + row * 1024, 1024, 1000);
    for (int step = 0; step < STEPS; step++) {
        for (uint64_t row = 0; row < 32; row++)
            copy(10, A + row * 1024, HOST + row * 1024, 1024, 0, IN_PINNED);
        launch(11, "add", B, A);
    }
    assert_warns(found("small-copies"), 10, "one buffer on each side");
    assert_warns(upload_rows(1024, 512, false), 10, "one host buffer");
}

static void a_pinned_async_copy_needs_a_wait(void **state)
{
    (void)state;
    for (int blocks = 0; blocks < 2; blocks++) {
        begin();
        for (int step = 0; step < STEPS; step++) {
            launch(10, "add", A, B);
            copy(11, HOST, A, BYTES, 0, IN_PAGEABLE)->flags &= blocks ? ~0 : ~EVENT_BLOCKS;
        }
        assert_int_equal(strstr(found("pageable-copy")->fix, "wait for it") == NULL, blocks);
    }
}

// With a buffer of host memory that no argument points to.
static Severity wait_after(const char *kernel, Residence buffer)
{
    begin();
    log_alloc(&b, 9, HOST, 4096, 1000)->to_residence = buffer;
    for (int step = 0; step < STEPS; step++) {
        launch(10, kernel, B, A);
        log_wait(&b, 11);
        log_host(&b, KERNEL_NS);
    }
    return found("sync-in-loop")->severity;
}

static void managed_memory_is_known_where_its_allocation_was_dropped(void **state)
{
    (void)state;
    static const uint8_t kinds[] = {MEMORY_MANAGED, MEMORY_DEVICE, MEMORY_NONE};
    begin();
    for (int step = 0; step < STEPS; step++) {
        launch(10, "twice", B, A);
        log_wait(&b, 11);
    }
    traces.items[0].configs.items[0].memory_kinds.data = kinds;
    assert_non_null(strstr(found("sync-in-loop")->doubt, "managed"));
}

static void a_kernel_may_reach_the_host_without_an_argument(void **state)
{
    (void)state;
    assert_int_equal(wait_after("raise_flag", IN_DEVICE), SEVERITY_NOTE);
    assert_int_equal(wait_after("by_global", IN_PINNED), SEVERITY_NOTE);
    assert_int_equal(wait_after("by_constant", IN_PINNED), SEVERITY_NOTE);
    assert_int_equal(wait_after("indirect", IN_MANAGED), SEVERITY_NOTE);
    assert_int_equal(wait_after("by_global", IN_DEVICE), SEVERITY_WARNING);
    assert_int_equal(wait_after("twice", IN_MANAGED), SEVERITY_WARNING);
}

static const ProgramFinding *fetch_each_step(uint64_t fetched, bool shares_buffer)
{
    begin();
    for (int step = 0; step < STEPS; step++) {
        launch(10, "add", B, A);
        move(11, shares_buffer ? HOST : OTHER_HOST, B, step, step);
        move(12, HOST, fetched, step, 100);
    }
    return found("needless-copy");
}

static void a_download_is_needless_if_the_host_still_has_it(void **state)
{
    (void)state;
    assert_warns(fetch_each_step(A, false), 12, "copied back");
    assert_null(fetch_each_step(A, true));
    assert_null(fetch_each_step(B, false));
}

static const ProgramFinding *go_round(bool uploads_first, uint64_t source, int change, int growth)
{
    begin();
    for (int step = 0; step < STEPS; step++) {
        if (step || uploads_first)
            move(10, A, source, step, step * growth + change);
        launch(11, "add", A, B);
        move(12, HOST, A, step, step + 1);
    }
    return found("needless-copy");
}

static void a_round_trip_is_told_from_new_or_restored_input(void **state)
{
    (void)state;
    assert_warns(go_round(true, HOST, 0, 1), 12, "come back unchanged");
    assert_warns(go_round(false, HOST, 100, 1), 12, "in a kernel");
    assert_int_equal(go_round(true, HOST, 100, 1)->severity, SEVERITY_NOTE);
    assert_null(go_round(true, OTHER_HOST, 100, 1));
    assert_null(go_round(true, OTHER_HOST, 100, 0));
    assert_null(go_round(false, OTHER_HOST, 100, 0));
}

static const ProgramFinding *run_pair(const char *first, const char *second, uint64_t out, uint32_t blocks)
{
    begin();
    for (int step = 0; step < STEPS; step++) {
        launch(10, first, B, A);
        launch_on(11, second, out, B, blocks);
    }
    return found("unfused-kernels");
}

static void kernels_fuse_only_if_no_block_needs_another(void **state)
{
    (void)state;
    const ProgramFinding *plain = run_pair("twice", "add", C, BLOCKS);
    assert_warns(plain, 10, "`twice` writes what only the next kernel, `add`, reads");
    assert_in_range(plain->stake_ns, 0.8 * STEPS * KERNEL_NS, 1.2 * STEPS * KERNEL_NS);
    assert_warns(run_pair("twice", "total", C, BLOCKS), 10, "merge");
    assert_warns(run_pair("twice", "in_block", C, BLOCKS), 10, "merge");
    assert_warns(run_pair("twice", "stride", C, 1024), 10, "merge");
    assert_null(run_pair("twice", "blur", C, BLOCKS));
    assert_null(run_pair("twice", "reverse", C, BLOCKS));
    assert_null(run_pair("twice", "gather", C, BLOCKS));
    assert_null(run_pair("twice", "repair", C, BLOCKS));
    assert_null(run_pair("twice", "stride", C, 1));
    assert_null(run_pair("total", "add", C, BLOCKS));
    assert_null(run_pair("twice", "closed", C, BLOCKS));
    assert_null(run_pair("add", "add", B, BLOCKS));
}

static void a_stencil_whose_input_is_overwritten_needs_two_buffers(void **state)
{
    (void)state;
    assert_warns(run_pair("blur", "add", C, BLOCKS), 10, "merge");
    const ProgramFinding *in_place = run_pair("blur", "add", A, BLOCKS);
    assert_int_equal(in_place->severity, SEVERITY_NOTE);
    assert_non_null(strstr(in_place->doubt, "two buffers"));
}

static void stores_of_both_must_keep_their_order(void **state)
{
    (void)state;
    assert_warns(run_pair("clear", "twice", A, BLOCKS), 10, "merge");
    assert_null(run_pair("clear", "scatter", A, BLOCKS));
}

static void the_host_may_change_managed_memory_between_two_kernels(void **state)
{
    (void)state;
    for (int is_managed = 0; is_managed < 2; is_managed++) {
        begin();
        log_alloc(&b, 9, B, BYTES, 1000)->to_residence = is_managed ? IN_MANAGED : IN_DEVICE;
        for (int step = 0; step < STEPS; step++) {
            launch(10, "twice", B, A);
            log_wait(&b, 11);
            launch(12, "add", C, B);
        }
        assert_int_equal(found("unfused-kernels") == NULL, is_managed);
    }
}

static void what_a_third_reads_must_be_written(void **state)
{
    (void)state;
    begin();
    for (int step = 0; step < STEPS; step++) {
        launch(10, "twice", B, A);
        launch(11, "add", C, B);
        launch(12, "blur", D, B);
    }
    assert_null(found("unfused-kernels"));
}

static void pytorch_operations_are_known_by_name(void **state)
{
    (void)state;
    static const char *const seconds[] = {"_ZN2at6native29vectorized_elementwise_kernelILi4EEEvi",
                                          "_ZN2at6native13reduce_kernelILi512EEEvi"};
    for (int kind = 0; kind < 2; kind++) {
        begin();
        b.places[10].is_python = true;
        for (int step = 0; step < STEPS; step++) {
            for (uint64_t i = 0; i < 12; i++) {
                launch(10, seconds[i % 2 * kind], i % 2 ? A : B, i % 2 ? B : A);
                log_host(&b, 8000);
            }
            launch(11, "closed", C, A);
        }
        if (kind)
            assert_null(found("unfused-kernels"));
        else
            assert_warns(found("unfused-kernels"), 10, "12 pointwise operations");
    }
}

static bool save_cubin(const char *source, uint64_t hash)
{
    const char *path = "copies.cu";
    Error error;
    Input *input = file_write(path, string_bytes(source), &error)
                       ? input_open((StringList){&path, 1, 1}, &(InputOptions){0}, &error)
                       : NULL;
    bool is_saved =
        input && file_write(trace_cubin_path(&arena, ".", hash), input->kernels.items[0].cubin->bytes, &error);
    input_close(input);
    return is_saved;
}

static int compile(void **state)
{
    (void)state;
    return !save_cubin(SOURCE, 1) || !save_cubin(MANAGED_SOURCE, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(pinning_must_repay_its_cost),
                                       cmocka_unit_test(small_copies_join_as_their_addresses_allow),
                                       cmocka_unit_test(an_upload_is_needed_if_either_side_may_have_changed),
                                       cmocka_unit_test(a_download_is_needless_if_the_host_still_has_it),
                                       cmocka_unit_test(a_round_trip_is_told_from_new_or_restored_input),
                                       cmocka_unit_test(kernels_fuse_only_if_no_block_needs_another),
                                       cmocka_unit_test(a_stencil_whose_input_is_overwritten_needs_two_buffers),
                                       cmocka_unit_test(equal_hashes_speak_only_for_their_own_memory),
                                       cmocka_unit_test(memory_that_is_allocated_anew_needs_its_upload),
                                       cmocka_unit_test(data_for_another_place_must_still_get_there),
                                       cmocka_unit_test(one_copy_cannot_span_allocations),
                                       cmocka_unit_test(a_pinned_async_copy_needs_a_wait),
                                       cmocka_unit_test(managed_memory_is_known_where_its_allocation_was_dropped),
                                       cmocka_unit_test(a_kernel_may_reach_the_host_without_an_argument),
                                       cmocka_unit_test(stores_of_both_must_keep_their_order),
                                       cmocka_unit_test(the_host_may_change_managed_memory_between_two_kernels),
                                       cmocka_unit_test(what_a_third_reads_must_be_written),
                                       cmocka_unit_test(pytorch_operations_are_known_by_name)};
    return cmocka_run_group_tests(tests, compile, NULL);
}
