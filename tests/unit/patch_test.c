// Checks the diffs that splices make, the way back from changed text, and the writing of files.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail // ours is a function

#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "edits/patch.h"
#include "render/printer.h"

static Arena arena;

static Bytes bytes_of(const char *text)
{
    return (Bytes){(const uint8_t *)text, strlen(text)};
}

// "[old|new]" in the text marks a splice.
static FileChange change_of(const char *path, const char *marked)
{
    FileChange change = {.path = path};
    Text before = {.arena = &arena};
    for (const char *at = marked; *at; at++) {
        if (*at != '[') {
            text_add_bytes(&before, at, 1);
            continue;
        }
        const char *bar = strchr(at, '|'), *end = strchr(at, ']');
        Splice splice = {path, (uint32_t)before.size, (uint32_t)(bar - at - 1),
                         arena_copy(&arena, bar + 1, (size_t)(end - bar - 1))};
        change_add(&arena, &change, &splice);
        text_add_bytes(&before, at + 1, splice.size);
        at = end;
    }
    change.before = bytes_of(text_string(&before));
    return change;
}

static const char *diff_of(const char *path, const char *marked)
{
    FileChange change = change_of(path, marked);
    Text out = {.arena = &arena};
    patch_write(&out, (FileChangeList){&change, 1, 1}, "/p");
    return text_string(&out);
}

static void expect_hunks(const char *marked, const char *hunks)
{
    assert_string_equal(diff_of("/p/k.cu", marked), arena_format(&arena, "--- a/k.cu\n+++ b/k.cu\n%s", hunks));
}

static void only_changed_lines_are_marked(void **state)
{
    (void)state;
    expect_hunks("[|#\n]a\n[|#\n]b\n", "@@ -1,2 +1,4 @@\n+#\n a\n+#\n b\n");
    expect_hunks("a\n[#\n|]b\n", "@@ -1,3 +1,2 @@\n a\n-#\n b\n");
    expect_hunks("[a|A] [b|B]\n[c|C]\nd\n", "@@ -1,3 +1,3 @@\n-a b\n-c\n+A B\n+C\n d\n");
    expect_hunks("a[\n| ]b\nc\n", "@@ -1,3 +1,2 @@\n-a\n-b\n+a b\n c\n");
    assert_string_equal(diff_of("/p/k.cu", "[a|a]\n"), "");
}

static void lines_that_a_splice_repeats_are_not_marked(void **state)
{
    (void)state;
    expect_hunks("[a\nb\nc\nd|A\nb\nc\n#\nd\nE]\n", "@@ -1,4 +1,6 @@\n-a\n+A\n b\n c\n+#\n d\n+E\n");
    expect_hunks("[a\nb\nc|b\n#]\n[d|D]\n", "@@ -1,4 +1,3 @@\n-a\n b\n-c\n-d\n+#\n+D\n");
}

// `later` marks splices in the text that `first` makes.
static void expect_absorbed(const char *first, const char *later, const char *restated)
{
    FileChange change = change_of("k", first), wanted = change_of("k", restated);
    SpliceList splices = {0};
    assert_true(change_absorb(&arena, &change, change_of("k", later).splices, &splices));
    assert_int_equal(splices.count, wanted.splices.count);
    for (uint32_t i = 0; i < splices.count; i++)
        assert_true(splices_are_equal(&splices.items[i], &wanted.splices.items[i]));
}

static void a_splice_takes_in_the_changes_that_it_touches(void **state)
{
    (void)state;
    expect_absorbed("a[b|XYZ]cde", "aXYZc[d|!]e", "abc[d|!]e");
    expect_absorbed("a[b|XYZ]cde", "a[X|1]Y[Z|2]cd[|3]e", "a[b|1Y2]cd[|3]e");
    expect_absorbed("a[|X]bc[de|]f", "aX[|Y]b[cf|Z]", "a[|XY]b[cdef|Z]");
    expect_absorbed("[a|]b[c|XX]d[e|YY]f", "bX[XdY|-]Yf", "ab[cde|X-Y]f");
    FileChange change = change_of("k", "[abc|a]");
    assert_false(change_absorb(&arena, &change, change_of("k", "a[b|]").splices, &(SpliceList){0}));
}

static void distant_changes_get_hunks_of_their_own(void **state)
{
    (void)state;
    expect_hunks("[|0\n]1\n2\n3\n4\n5\n6\n7\n[8|x]\n9\n",
                 "@@ -1,3 +1,4 @@\n+0\n 1\n 2\n 3\n@@ -5,5 +6,5 @@\n 5\n 6\n 7\n-8\n+x\n 9\n");
    expect_hunks("[1|x]\n2\n3\n4\n5\n6\n7\n[8|y]\n", "@@ -1,8 +1,8 @@\n-1\n+x\n 2\n 3\n 4\n 5\n 6\n 7\n-8\n+y\n");
}

static void line_ends_are_kept_as_they_are(void **state)
{
    (void)state;
    expect_hunks("a\r\n[b|B]\r\n", "@@ -1,2 +1,2 @@\n a\r\n-b\r\n+B\r\n");
    expect_hunks("[a|A]\nb", "@@ -1,2 +1,2 @@\n-a\n+A\n b\n\\ No newline at end of file\n");
    expect_hunks("a[|;]", "@@ -1,1 +1,1 @@\n-a\n\\ No newline at end of file\n+a;\n\\ No newline at end of file\n");
    expect_hunks("[|a\n]", "@@ -0,0 +1,1 @@\n+a\n");
}

static void unusual_names_are_quoted(void **state)
{
    (void)state;
    assert_true(starts_with(diff_of("/p/a \"\033.cu", "[a|b]\n"), "--- \"a/a \\\"\\033.cu\"\n"));
}

static void a_printed_patch_cannot_control_the_terminal(void **state)
{
    (void)state;
    Printer printer = {.text = {.arena = &arena}};
    print_patch(&printer, bytes_of(" \t// \033[2J\r\n+a\rb\n"));
    assert_string_equal(printer.text.data, " \t// \\x1b[2J\r\n+a\\x0db\n");
}

static void splices_and_lines_are_led_back(void **state)
{
    (void)state;
    FileChange change = change_of("/k", "a\n[|##\n]b[cd|C]e\nf\n"); // gives "a\n##\nbCe\nf\n"
    Splice before = {"/k", 0, 1, ""}, inside = {"/k", 3, 0, ""}, across = {"/k", 5, 2, ""}, after = {"/k", 7, 1, ""};
    assert_true(change_undo_splice(&change, &before) && change_undo_splice(&change, &after));
    assert_true(before.offset == 0 && after.offset == 5);
    assert_false(change_undo_splice(&change, &inside) || change_undo_splice(&change, &across));
    assert_false(change_undo_splice(&change, &(Splice){"/k", 11, 1, ""}));
    for (uint32_t line = 1; line <= 4; line++)
        assert_int_equal(change_undo_line(&change, line), line - (line > 2));
}

static void splices_clash_where_they_overlap(void **state)
{
    (void)state;
    Splice word = {"/k", 4, 3, "x"}, insertion = {"/k", 4, 0, "y"};
    assert_false(splices_clash(&word, &word) || splices_clash(&word, &insertion));
    assert_false(splices_clash(&word, &(Splice){"/k", 7, 1, ""}) || splices_clash(&word, &(Splice){"/h", 5, 1, ""}));
    assert_true(splices_clash(&word, &(Splice){"/k", 5, 0, "z"}));
    assert_true(splices_clash(&insertion, &(Splice){"/k", 4, 0, "z"}));
}

static void expect_file(const char *path, const char *text)
{
    Bytes bytes;
    Error error;
    assert_true(file_read(&arena, path, &bytes, &error));
    assert_string_equal((const char *)bytes.data, text);
}

static void all_files_are_written_or_none(void **state)
{
    (void)state;
    Error error;
    FileChange changes[] = {change_of("./one", "[a|A]\n"), change_of("./two", "[b|B]\n")};
    assert_true(file_write("one", bytes_of("a\n"), &error) && file_write("two", bytes_of("c\n"), &error));
    assert_int_equal(chmod("one", 0751), 0);
    assert_false(patch_apply_to_files((FileChangeList){changes, 2, 2}, &error));
    assert_non_null(strstr(error.message, "two: it changed"));
    expect_file("one", "a\n");
    glob_t leftovers;
    assert_int_equal(glob(".cuwhy*", 0, NULL, &leftovers), GLOB_NOMATCH);

    assert_true(file_write("two", bytes_of("b\n"), &error));
    assert_true(patch_apply_to_files((FileChangeList){changes, 2, 2}, &error));
    expect_file("one", "A\n");
    expect_file("two", "B\n");
    struct stat status;
    assert_true(!stat("one", &status) && (status.st_mode & 0777) == 0751);
}

static void no_file_changes_if_the_second_does_not_fit(void **state)
{
    (void)state;
    Error error;
    FileChange changes[] = {change_of("./one", "[a|A]\n"), change_of("./two", "[b|much longer]\n")};
    assert_true(file_write("one", bytes_of("a\n"), &error) && file_write("two", bytes_of("b\n"), &error));
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    file_survive_size_limit();
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    bool is_applied = patch_apply_to_files((FileChangeList){changes, 2, 2}, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(is_applied);
    assert_non_null(strstr(error.message, "two: cannot write it"));
    expect_file("one", "a\n");
    expect_file("two", "b\n");
    glob_t leftovers;
    assert_int_equal(glob(".cuwhy*", 0, NULL, &leftovers), GLOB_NOMATCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_changed_lines_are_marked),
        cmocka_unit_test(lines_that_a_splice_repeats_are_not_marked),
        cmocka_unit_test(a_splice_takes_in_the_changes_that_it_touches),
        cmocka_unit_test(distant_changes_get_hunks_of_their_own),
        cmocka_unit_test(line_ends_are_kept_as_they_are),
        cmocka_unit_test(unusual_names_are_quoted),
        cmocka_unit_test(splices_and_lines_are_led_back),
        cmocka_unit_test(splices_clash_where_they_overlap),
        cmocka_unit_test(all_files_are_written_or_none),
        cmocka_unit_test(no_file_changes_if_the_second_does_not_fit),
        cmocka_unit_test(a_printed_patch_cannot_control_the_terminal),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
