// Splices on nodes keep to the layout of the file.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>

#undef fail // cmocka has one too
#include "base/file.h"
#include "edits/patch.h"
#include "edits/proposer.h"

static Arena arena;
static const TreeFile *file;
static Proposer state, *const proposer = &state;

static void parse(const char *text)
{
    static const Diagnosis diagnosis;
    Error error;
    assert_true(file_write("splice.cu", string_bytes(text), &error));
    const Tree *tree = tree_parse(&arena, "splice.cu", &(BuildOptions){0}, &error);
    assert_non_null(tree);
    file = tree_file(tree, "splice.cu");
    state = (Proposer){&arena, &arena, &diagnosis, .tree = tree};
    unlink("splice.cu");
}

// The outermost that reads so.
static const Node *node_reading(const char *start)
{
    EACH_NODE (node, file->tree->root)
        if (node->kind >= NODE_FUNCTION && starts_with(node_text(&arena, node), start))
            return node;
    abort();
}

// NULL if there is no edit.
static const char *result(void)
{
    proposer->edits.count = 0;
    if (!offer(proposer, NULL, (Edit){.kind = "test"}))
        return NULL;
    FileChange change = {file->path, file->text, proposer->edits.items[0].splices};
    Bytes text = change_text(&arena, &change);
    return arena_copy(&arena, text.data, text.size);
}

static void assert_result_has(const char *part)
{
    const char *text = result();
    assert_non_null(text);
    if (!strstr(text, part))
        assert_string_equal(text, part);
}

static void follows_a_file_with_braces_at_line_ends(void **unused)
{
    (void)unused;
    parse("#define TWICE(x) ((x) + (x))\n#define N 1 + 2\nint before; // its own\n// About k.\n/* More;\n\n*/\n"
          "template <int M>\n__global__ void k(int *a, int n) {\n  if (n) a[0] = n + n * 2; // zero\n"
          "#pragma unroll\n  for (int i = 0; i < n; i++)\n    a[i] = TWICE(n - 1) + N;\n  a[1] = 7;\n}\n");
    splice_lines_before(proposer, node_reading("a[0] ="), "int t;");
    splice_lines_after(proposer, node_reading("a[0] ="), "if (t) {\n\tt++;\n}");
    assert_result_has("  if (n) {\n    int t;\n    a[0] = n + n * 2; // zero\n    if (t) {\n      t++;\n    }\n  }\n#");
    splice_lines_before(proposer, node_reading("for"), "int t;");
    splice_lines_after(proposer, node_reading("for"), "t++;");
    splice_statement(proposer, node_reading("a[i] ="), "f();\ng();");
    assert_result_has("  int t;\n#pragma unroll\n  for (int i = 0; i < n; i++) {\n    f();\n    g();\n  }\n  t++;\n");
    splice_statement(proposer, node_reading("for"),
                     SAY("if (n) {\n%s\n}", statement_as_lines(proposer, node_reading("for"), 1)));
    assert_result_has(
        "\n  if (n) {\n    #pragma unroll\n    for (int i = 0; i < n; i++)\n      a[i] = TWICE(n - 1) + N;\n  }\n");
    splice_above(proposer, node_reading("a[1]"), "void f() {\n\treturn;\n}");
    assert_result_has("// its own\nvoid f() {\n  return;\n}\n\n// About k.");
    splice_out(proposer, node_reading("a[1] ="));
    splice_out(proposer, node_reading("a[0] ="));
    assert_result_has(
        "if (n) {} // zero\n#pragma unroll\n  for (int i = 0; i < n; i++)\n    a[i] = TWICE(n - 1) + N;\n}");

    const Node *sum = node_reading("n + n"), *twice = node_reading("n - 1");
    splice_after(proposer, sum, ")"), splice_after(proposer, sum->right, ")"),
        splice_before(proposer, sum->right, "g(");
    splice_before(proposer, sum->left, "-"), splice_before(proposer, sum, "f(");
    assert_result_has("= f(-n + g(n * 2));");
    splice_over(proposer, twice, "m"), splice_over(proposer, twice, "m");
    assert_result_has("TWICE(m)");
    splice_over(proposer, sum, "0"), splice_over(proposer, sum->right, "1");
    assert_null(result());
    splice_over(proposer, sum, "0"), splice_over(proposer, node_reading("a[i] =")->right->right, "1");
    assert_null(result());
}

static void follows_a_file_with_tabs_and_lone_braces(void **unused)
{
    (void)unused;
    parse("__global__ void k(int *a, int n)\r\n{\r\n\tif (n)\r\n\t{\r\n\t\twhile (n--) // down\r\n\t\t\ta[n] = "
          "1;\r\n\t}\r\n}\r\n");
    splice_statement(proposer, node_reading("a[n] ="), "if (n) {\n\tf();\n} else {\n\tg();\n}");
    assert_result_has(
        "// down\r\n\t\t{\r\n\t\t\tif (n)\r\n\t\t\t{\r\n\t\t\t\tf();\r\n\t\t\t}\r\n\t\t\telse\r\n\t\t\t{\r\n"
        "\t\t\t\tg();\r\n\t\t\t}\r\n\t\t}\r\n\t}");
    splice_above(proposer, node_reading("a[n]"), "int g;");
    assert_true(starts_with(result(), "int g;\r\n\r\n__global__"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_file_with_braces_at_line_ends),
        cmocka_unit_test(follows_a_file_with_tabs_and_lone_braces),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failed;
}
