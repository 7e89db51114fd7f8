// Command lines, child programs and whole files.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/inotify.h>
#include <unistd.h>
#undef fail // cmocka's own

#include "base/file.h"
#include "base/process.h"
#include "base/scratch.h"
#include "base/words.h"

static Arena arena;
static Error error;

static void words_are_split_but_not_expanded(void **state)
{
    (void)state;
    static const char *const expected[] = {"a", "b c", "-DX=\"$y\"", "d e", "", "C:\\dir", "*"};
    StringList words = {0};
    assert_true(words_split(&arena, " a 'b c'\t-DX=\"\\\"$y\\\"\" d\\ e '' \"C:\\dir\" *\n", &words, &error));
    assert_int_equal(words.count, COUNT_OF(expected));
    for (uint32_t i = 0; i < words.count; i++)
        assert_string_equal(words.items[i], expected[i]);
    assert_false(words_split(&arena, "a 'b", &words, &error));
}

static Outcome run(const char *line)
{
    Command command = {.folder = "/", .tmpdir = "/given"};
    Outcome outcome = {0};
    assert_true(words_split(&arena, line, &command.words, &error));
    assert_true(process_run(&arena, &command, &outcome, &error));
    return outcome;
}

static void a_childs_output_and_status_are_kept(void **state)
{
    (void)state;
    Outcome outcome = run("sh -c 'echo $PWD $TMPDIR; echo bad >&2; exit 3'");
    assert_string_equal((const char *)outcome.output.data, "/ /given\n");
    assert_string_equal(outcome.errors, "bad\n");
    assert_int_equal(outcome.status, 3);
    assert_int_equal(run("sh -c 'kill $$'").status, 128 + SIGTERM);
    assert_int_equal(run("head -c 3000000 /dev/zero").output.size, 3000000);

    const char *absent = "/no/such/program";
    assert_false(process_run(&arena, &(Command){.words = {&absent, 1, 1}}, &outcome, &error));
    assert_non_null(strstr(error.message, absent));
}

static void a_status_is_kept_though_children_were_ignored(void **state)
{
    (void)state;
    signal(SIGCHLD, SIG_IGN);
    assert_int_equal(run("sh -c 'exit 3'").status, 3);
}

static void files_are_replaced_whole(void **state)
{
    (void)state;
    const char *folder = scratch_new(&arena, &error), *path = path_join(&arena, folder, "file");
    Bytes before = {0}, after = {0};
    assert_true(file_write(path, (Bytes){(const uint8_t *)"older", 5}, &error) && file_map(path, &before, &error));
    assert_true(file_write(path, (Bytes){(const uint8_t *)"new", 3}, &error) &&
                file_read(&arena, path, &after, &error));
    assert_memory_equal(before.data, "older", 5);
    assert_string_equal((const char *)after.data, "new");
    file_unmap(before);
    assert_false(file_write("/dev/full", after, &error));
    scratch_remove(folder);
    assert_false(path_exists(folder));
}

// So whatever ends the program meanwhile leaves nothing behind.
static void a_file_has_no_name_while_it_is_written(void **state)
{
    (void)state;
    const char *folder = scratch_new(&arena, &error);
    int unnamed = open(folder, O_WRONLY | O_TMPFILE, 0600);
    if (unnamed < 0)
        skip();
    close(unnamed);
    int watch = inotify_init1(IN_NONBLOCK);
    assert_true(inotify_add_watch(watch, folder, IN_CREATE | IN_MODIFY) >= 0);
    assert_true(file_write(path_join(&arena, folder, "file"), (Bytes){(const uint8_t *)"new", 3}, &error));
    _Alignas(struct inotify_event) char events[4096];
    const struct inotify_event *last = NULL;
    for (ssize_t size = read(watch, events, sizeof events), at = 0; at < size;
         at += (ssize_t)(sizeof *last + last->len))
        last = (const void *)(events + at);
    assert_true(last && last->mask == IN_CREATE);
    close(watch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_split_but_not_expanded),
        cmocka_unit_test(a_childs_output_and_status_are_kept),
        cmocka_unit_test(a_status_is_kept_though_children_were_ignored),
        cmocka_unit_test(files_are_replaced_whole),
        cmocka_unit_test(a_file_has_no_name_while_it_is_written),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
