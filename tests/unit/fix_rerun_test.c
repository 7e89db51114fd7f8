// Rebuilds and reruns a made-up program with --build. Its source is a shell script that writes down a grid and a
// result, and this file stands in for the recorder, which makes a capture of those.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // ours is a function

#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/scratch.h"
#include "commands/fix/search.h"
#include "model/gpu.h"
#include "replay/record.h"

#define SCRIPT "grid=100 result=1 status=0\necho $grid $result >\"$SAID\"; touch ran; exit $status\n"
#define BUILD "test ! -e CMakeCache.txt && cp k.cu app && chmod +x app"

static Arena arena;
static int runs;

// The first float is unset, and differs from run to run.
static Capture capture_of(uint32_t grid, float result)
{
    float unset = (float)runs, before[] = {unset, 0}, after[] = {unset, result};
    Capture capture = {"_Z1kPf", "GPU", 90, .grid = {grid, 1, 1}, .block = {32, 1, 1}, .launch_number = 3};
    PUSH(&arena, capture.ranges,
         (CapturedRange){0x10000 + 0x1000 * (uint64_t)runs,
                         MEMORY_DEVICE,
                         {arena_copy(&arena, before, sizeof before), sizeof before},
                         .name = "argument 1"});
    PUSH(&arena, capture.results, (CapturedResult){0, {arena_copy(&arena, after, sizeof after), sizeof after}});
    return capture;
}

bool record_launch(Arena *own, const RecordRequest *request, Recording *recording, Error *error)
{
    Outcome outcome;
    Bytes said;
    char *rest;
    runs++;
    assert_true(request->has_index && request->index == 2);
    assert_true(process_run(own, &(Command){.words = request->program}, &outcome, error));
    assert_true(file_read(own, getenv("SAID"), &said, error));
    recording->status = outcome.status;
    uint32_t grid = (uint32_t)strtoul((const char *)said.data, &rest, 10);
    Capture capture = capture_of(grid, strtof(rest, NULL));
    return capture_write(&capture, request->path, error);
}

// The edit halves the grid, and puts `first_line` in place of the script's. The program's own launch left `result`.
static Rerun rerun(const char *first_line, const char *command, float result)
{
    Error error;
    const char *folder = path_real(&arena, scratch_new(&arena, &error)), *word = "./app";
    assert_false(chdir(folder) || setenv("SAID", path_join(&arena, scratch_new(&arena, &error), "said"), 1));
    assert_true(file_write("k.cu", string_bytes(SCRIPT), &error) && file_write("app", string_bytes("old"), &error) &&
                file_write("CMakeCache.txt", string_bytes("old"), &error));
    runs = 0;
    Capture capture = capture_of(100, result);
    Fix fix = {path_join(&arena, folder, "k.cu"),
               .options = NEW(&arena, InputOptions),
               .capture = &capture,
               .launch.gpu = gpu_at(0),
               .program = {{&word, 1, 1}, .build_command = command},
               .method = DEFAULT_METHOD};
    Search search = {&arena, &fix, .error = &error};
    PUSH(&arena, search.files, (FileChange){fix.source, string_bytes(SCRIPT), {0}});
    draft_of(&search, (IndexList){0});
    Edit edit = {"grid", "halve it", .launch = "grid.x = grid.x / 2"};
    PUSH(&arena, edit.splices, (Splice){fix.source, 0, (uint32_t)strcspn(SCRIPT, "\n"), first_line});
    IndexList edits = {0};
    proposal_add(&search, original_of(&search), edit, 0, &edits);
    Draft *draft = draft_of(&search, edits);
    draft->entry = &(KernelEntry){.cubin = &(Cubin){.arch.sm = 90}, .function = &(CubinFunction){.registers = 32}};
    Rerun outcome = draft_rerun(&search, draft);
    EACH (Draft *, each, search.drafts)
        draft_free(*each);

    Bytes source = {0}, program = {0};
    assert_true(file_read(&arena, "k.cu", &source, &error) && file_read(&arena, "app", &program, &error));
    assert_string_equal((const char *)source.data, SCRIPT);
    assert_string_equal((const char *)program.data, "old");
    assert_true(path_exists("CMakeCache.txt") && !path_exists("ran"));
    return outcome;
}

static void expect_words(const char *said, const char *words)
{
    assert_string_equal(!said ? "nothing" : strstr(said, words) ? words : said, words);
}

static void a_right_patch_passes(void **state)
{
    (void)state;
    Rerun outcome = rerun("grid=50 result=1 status=0", BUILD, 1);
    expect_words(outcome.flaw, "nothing");
    expect_words(outcome.doubt, "nothing");
}

static void each_way_to_go_wrong_is_named(void **state)
{
    (void)state;
    expect_words(rerun("grid=51 result=1 status=0", BUILD, 1).flaw, "with grid 51, block 32, not grid 50");
    expect_words(rerun("grid=50 result=2 status=0", BUILD, 1).flaw, "leaves other results: in argument 1");
    expect_words(rerun("grid=50 result=1 status=3", BUILD, 1).flaw, "ends with status 3");
    expect_words(rerun("typo", "! grep typo k.cu && " BUILD, 1).flaw, "does not build");
}

static void what_fails_unedited_too_is_not_blamed_on_the_patch(void **state)
{
    (void)state;
    Rerun unbuilt = rerun("grid=50", "echo 'error: no rule' >&2; false", 1);
    expect_words(unbuilt.doubt, "status 1, error: no rule");
    assert_null(unbuilt.flaw);
    expect_words(rerun("grid=50 result=1 status=0", BUILD, 7).doubt, "does not repeat its results");
    expect_words(rerun("grid=51 result=1 status=0", BUILD, 7).flaw, "with grid 51");
    expect_words(rerun("grid=50 result=1 status=0", NULL, 1).doubt, "give --build");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_patch_passes),
        cmocka_unit_test(each_way_to_go_wrong_is_named),
        cmocka_unit_test(what_fails_unedited_too_is_not_blamed_on_the_patch),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
