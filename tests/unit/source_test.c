// Reading source files, their tokens, and their outline.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/user_files.h"
#include "source/outline.h"
#include "source/token.h"

static Sources *sources;
static Arena arena;

static const SourceFile *load(const char *text)
{
    return sources_add_text(sources, text, strlen(text));
}

static void reads_lines_and_checks_the_record(void **state)
{
    (void)state;
    static const char text[] = "\xef\xbb\xbfone\r\nt\0o \xff\n\nlast";
    char path[] = "/tmp/cuwhy source XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, text, sizeof text - 1), sizeof text - 1);
    close(descriptor);
    user_files_add(path);
    SourceState found;
    const SourceFile *file = sources_open(sources, &(FileRecord){.path = path}, &found);
    unlink(path);
    assert_int_equal(found, SOURCE_FRESH);
    assert_int_equal(source_line_count(file), 4);
    assert_string_equal(source_line(file, 1), "one");
    assert_string_equal(source_line(file, 2), "t o \xff");
    assert_string_equal(source_line(file, 4), "last");
    assert_null(source_line(file, 0));
    assert_null(source_line(file, 5));
    assert_ptr_equal(sources_open(sources, &(FileRecord){path, sizeof text - 1, .modified = 1}, &found), file);
    assert_int_equal(found, SOURCE_TOUCHED);
    assert_null(sources_open(sources, &(FileRecord){.path = path, .size = 3}, &found));
    assert_int_equal(found, SOURCE_EDITED);
}

static void refuses_what_is_no_source_file(void **state)
{
    (void)state;
    char folder[] = "/tmp/cuwhy-source-XXXXXX";
    assert_non_null(mkdtemp(folder));
    const char *paths[] = {arena_format(&arena, "%s/pipe", folder), arena_format(&arena, "%s/huge", folder),
                           arena_format(&arena, "%s/absent", folder), folder};
    assert_int_equal(mkfifo(paths[0], 0600), 0);
    FILE *huge = fopen(paths[1], "w");
    assert_int_equal(ftruncate(fileno(huge), 1 << 28), 0);
    fclose(huge);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        SourceState found;
        assert_null(sources_open(sources, &(FileRecord){.path = paths[i]}, &found));
        assert_int_equal(found, SOURCE_MISSING);
        remove(paths[i]);
    }
    assert_null(source_function_at(NULL, 1));
    assert_null(source_double_literal(NULL, 1));
    assert_int_equal(source_subscripts(&arena, NULL, 1).count, 0);
}

static void cuts_tokens(void **state)
{
    (void)state;
    static const char text[] =
        "a/* \n */1'000 // \\\n hidden\nR\"x(\")\n)x\" sp\\\nlit '\\''>>=1e-3f\n#define Q \\\n 1\nz";
    static const struct {
        const char *text;
        uint32_t line;
    } expected[] = {{"a", 1},     {"1'000", 2}, {"R\"x(\")\n)x\"", 4}, {"split", 5},
                    {"'\\''", 6}, {">>=", 6},   {"1e-3f", 6},          {"z", 9}};
    Tokens tokens;
    tokens_read(&tokens, &arena, (Bytes){(const uint8_t *)text, sizeof text - 1}, 9);
    assert_int_equal(tokens.code.count, COUNT_OF(expected) + TOKEN_PADDING + TOKEN_PADDING);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const Token *token = &tokens.code.items[TOKEN_PADDING + i];
        assert_string_equal(token->name->text, expected[i].text);
        assert_int_equal(token->line, expected[i].line);
        assert_memory_equal(text + token->offset, expected[i].text, MIN(token->size, 2));
    }
}

static void hashes_ignore_spacing_and_comments(void **state)
{
    (void)state;
    const SourceFile *file = load("x = a+b;\n\tx=a /* c */ + b; // d\r\nx = a-b;\n// e\n");
    assert_int_equal(source_line_hash(file, 1), source_line_hash(file, 2));
    assert_int_not_equal(source_line_hash(file, 1), source_line_hash(file, 3));
    assert_int_equal(source_line_hash(file, 4), 0);
}

static void finds_functions(void **state)
{
    (void)state;
    const SourceFile *file = load("namespace a::b { extern \"C\" {\n"
                                  "__global__ void __launch_bounds__(256, 2) first(int *p) { (void)p; }\n"
                                  "} template <class T, int N = (3 > 2)> struct __align__(8) Box : Base<T> { public:\n"
                                  "  Box(int v) : x{v}, y(v) { }\n"
                                  "  [[nodiscard]] T operator()(int i) const NOEXCEPT_IF(T) { return i; }\n"
                                  "  bool operator<(Box o) { return x < o.x; }\n"
                                  "}; }\n"
                                  "template <> auto split<int>(int n) -> Pair<int, int> {\n"
                                  "#if A\n if (n) {\n#else\n if (!n) {\n#endif\n"
                                  "  } }\n"
                                  "int table[] = {1, 2};\n"
                                  "struct S last() { }\n");
    const char *names[] = {[2] = "first", [4] = "Box", "operator()", "operator<", [8] = "split", [16] = "last"};
    for (uint32_t line = 1; line < COUNT_OF(names); line++)
        if (names[line])
            assert_string_equal(source_function_at(file, line)->name, names[line]);
    const SourceFunction *first = source_function_at(file, 2), *split = source_function_at(file, 14);
    assert_true(first->is_kernel && first->is_empty && !first->writes_output && !first->is_conditional);
    assert_true(!split->is_kernel && !split->is_empty && split->is_conditional);
    assert_int_equal(split->line, 8);
    assert_null(source_function_at(file, 15));
    assert_int_equal(source_global(file, "table")->bytes, 8);
}

static void sizes_variables(void **state)
{
    (void)state;
    const SourceFile *file = load("#define W 2 + 2\n"
                                  "constexpr int H = 1 << 3; enum { A = 4, B };\n"
                                  "typedef unsigned long long u64; using Pair = float2;\n"
                                  "struct Mixed { char tag; double value; short rest[3]; int get() { return 1; } };\n"
                                  "template <int N> void f(const float *__restrict__ in, int, Mixed &m) {\n"
                                  "  const int local = H / 2;\n"
                                  "  u64 a[W * 2], *p, b[H][B]; __shared__ Pair c[local + 1];\n"
                                  "  Mixed d[2]; std::uint8_t e[N]; __half2 g[0x10]; Foreign h[3];\n"
                                  "}\n");
    static const struct {
        const char *name, *type;
        uint64_t elements, bytes;
    } expected[] = {{"in", "float", 0, 8},       {"", "int", 0, 4},        {"m", "Mixed", 0, 24},
                    {"local", "int", 0, 4},      {"a", "u64", 6, 48},      {"p", "u64", 0, 8},
                    {"b", "u64", 40, 320},       {"c", "Pair", 5, 40},     {"d", "Mixed", 2, 48},
                    {"e", "std::uint8_t", 0, 0}, {"g", "__half2", 16, 64}, {"h", "Foreign", 3, 0}};
    const SourceFunction *function = source_function_at(file, 6);
    const SourceVariable *found = function->variables.items;
    assert_int_equal(function->variables.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(found[i].name, expected[i].name);
        assert_string_equal(found[i].type, expected[i].type);
        assert_int_equal(found[i].elements, expected[i].elements);
        assert_int_equal(found[i].bytes, expected[i].bytes);
        assert_int_equal(found[i].is_parameter, i < 3);
    }
    assert_true(found[0].is_pointer && found[2].is_reference && found[7].is_shared);
    assert_true(found[8].is_aggregate && !found[4].is_aggregate && found[9].is_array);
}

static void describes_loops(void **state)
{
    (void)state;
    const SourceFile *file = load("__global__ void k(float *out, const float *in, int n) {\n"
                                  "#pragma unroll 2 * 2\n"
                                  "  for (int r = 0; r < n; ++r)\n"
                                  "    out[0] = in[0] * 2;\n"
                                  "#pragma unroll\n"
                                  "  for (int r = 0; r < n; r += 2) out[0] += in[0];\n"
                                  "  for (int r = 0; r < n; r++) out[r] = 1;\n"
                                  "  for (int r = 0, a = 0; r < n; r++) { a++; out[0] = a; }\n"
                                  "  float sum = 0;\n"
                                  "  do sum += in[n];\n"
                                  "  while (--n);\n"
                                  "#ifdef X\n"
                                  "  while (n) {}\n"
                                  "#endif\n"
                                  "}\n");
    const SourceLoop *repeat = source_loop_at(file, 4), *add = source_loop_at(file, 6);
    assert_string_equal(repeat->counter, "r");
    assert_true(repeat->line == 3 && repeat->unroll == 4 && repeat->steps_by_one && repeat->only_repeats);
    assert_true(add->unroll == -1 && !add->steps_by_one && !add->only_repeats && !add->is_unused);
    assert_false(source_loop_at(file, 7)->only_repeats || source_loop_at(file, 8)->only_repeats);
    assert_null(source_loop_at(file, 9));
    assert_true(source_loop_at(file, 11)->is_unused && !source_loop_at(file, 11)->is_conditional);
    assert_true(source_loop_at(file, 13)->is_conditional && !source_loop_at(file, 13)->is_unused);
}

static void looks_into_statements(void **state)
{
    (void)state;
    const SourceFile *file = load("#define HALF 0.5\n"
                                  "void f(P p, void *out, int i) { const int K = 2; float t[4][4];\n"
                                  "  ((float *)out)[i + 1] = p.weights[order[i]] * // 1.5 note\n"
                                  "      t[K][3] * HALF;\n"
                                  "  g(1.5f, 0x1e, (float)2.0, \"3.0 note\");\n"
                                  "  g(1e3);\n"
                                  "}\n");
    assert_true(source_mentions(file, 4, "order") && !source_mentions(file, 3, "note"));
    assert_true(source_function_mentions(file, source_function_at(file, 2), "g"));
    assert_string_equal(source_double_literal(file, 3), "HALF");
    assert_null(source_double_literal(file, 5));
    assert_string_equal(source_double_literal(file, 6), "1e3");
    assert_int_equal(source_subscripts(&arena, file, 2).count, 0);
    static const Subscript expected[] = {{"out", "i + 1", false, true},
                                         {"p", "order[i]", false, false},
                                         {"order", "i", false, false},
                                         {"t", "K][3", true, false}};
    SubscriptList found = source_subscripts(&arena, file, 4);
    assert_int_equal(found.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(found.items[i].name, expected[i].name);
        assert_string_equal(found.items[i].index, expected[i].index);
        assert_int_equal(found.items[i].is_constant, expected[i].is_constant);
        assert_int_equal(found.items[i].is_written, expected[i].is_written);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_lines_and_checks_the_record),
        cmocka_unit_test(refuses_what_is_no_source_file),
        cmocka_unit_test(cuts_tokens),
        cmocka_unit_test(hashes_ignore_spacing_and_comments),
        cmocka_unit_test(finds_functions),
        cmocka_unit_test(sizes_variables),
        cmocka_unit_test(describes_loops),
        cmocka_unit_test(looks_into_statements),
    };
    sources = sources_new();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    sources_free(sources);
    arena_free(&arena);
    return failures;
}
