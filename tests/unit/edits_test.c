// The edits, on made-up findings. In each text, a line that ends in a comment with `!` is blamed, one with `L` reaches
// local memory, one with `J` jumps back, and one with `O` was not inlined. The first blamed line is the finding's.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#undef fail // cmocka has one too
#include "base/file.h"
#include "base/text.h"
#include "edits/propose.h"
#include "tree/tree.h"

typedef struct Case {
    const char *rule, *text, *header, *evidence, *fix;
    Width width;
    Facts facts;
    const Tree *tree; // of damaged text
} Case;

static Arena arena;
static const char *source_path, *header_path, *prelude_path, *folder;

// Stands in for the toolkit's headers, which take a second to parse.
static const char PRELUDE[] =
    "#pragma clang system_header\n"
    "#define __global__ __attribute__((global))\n#define __device__ __attribute__((device))\n"
    "#define __constant__ __attribute__((constant))\n#define __shared__ __attribute__((shared))\n"
    "#define __forceinline__ inline __attribute__((always_inline))\n#define __align__(n) __attribute__((aligned(n)))\n"
    "#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))\n#define __maxnreg__(n)\n"
    "#define M_PI 3.14159\n"
    "struct quad { int x, y, z, w; };\n"
    "template <class... T> __device__ int f(T...);\nvoid cudaMemcpyToSymbol(const void *, const void *, int);\n"
    "__device__ void *memcpy(void *, const void *, unsigned long);\n"
    "__device__ double exp(double);\n__device__ double sqrt(double);\n__device__ double pow(double, double);\n"
    "__device__ float powf(float, float);\nnamespace std { using ::pow; }\n";

static const Tree *parse(void)
{
    const char *flags[] = {"-D__CLANG_CUDA_RUNTIME_WRAPPER_H__", "-include", prelude_path};
    const char *include = path_folder(&arena, header_path);
    BuildOptions options = {
        .arch.sm = 90, .includes = {&include, 1, 1}, .flags = {flags, COUNT_OF(flags), COUNT_OF(flags)}};
    Error error;
    const Tree *tree = tree_parse(&arena, source_path, &options, &error);
    if (!tree)
        assert_string_equal(error.message, "");
    return tree;
}

static void save(const char *path, const char *text)
{
    Error error;
    assert_true(file_write(path, (Bytes){(const uint8_t *)text, strlen(text)}, &error));
}

static void read_marks(const char *marks, CodeLine *line, Facts *facts, Finding *finding)
{
    Place place = {source_path, line->line};
    line->marks = (strchr(marks, 'L') ? MARK_LOCAL : 0) | (strchr(marks, 'O') ? MARK_OUTLINED : 0);
    facts->marks |= line->marks;
    PUSH(&arena, facts->lines, line);
    if (strchr(marks, 'J'))
        PUSH(&arena, facts->loops, line);
    if (strchr(marks, '!') && finding->place.file)
        PUSH(&arena, finding->other_lines, place);
    else if (strchr(marks, '!'))
        finding->place = place;
}

static EditList propose(Case made)
{
    save(source_path, made.text);
    save(header_path, made.header ? made.header : "");
    FileRecord record = {.path = source_path};
    Finding finding = {.rule = made.rule, .evidence = made.evidence, .fix = made.fix};
    Diagnosis diagnosis = {.name = "k", .findings = {&finding, made.rule != NULL, 1}};
    made.facts.widths = &made.width;
    made.facts.arch = arch_facts(90);
    made.facts.occupancy = occupancy_of(made.facts.arch, made.facts.demand);
    char *rest = arena_string(&arena, made.text);
    for (uint32_t number = 1; rest; number++) {
        const char *text = strsep(&rest, "\n"), *marks = strstr(text, "//");
        if (strstr(text, "__global__") && !ends_with(text, ";") && !diagnosis.place.file)
            diagnosis.place = (Place){source_path, number};
        CodeLine line = {&record, number, .loop_share = 1, .loop_length = 16};
        if (marks)
            read_marks(marks, arena_copy(&arena, &line, sizeof line), &made.facts, &finding);
    }
    const Tree *tree = made.tree ? made.tree : parse();
    EACH (const char *const, error, tree->errors)
        if (!made.tree && starts_with(*error, folder))
            assert_string_equal(*error, "");
    static const Launch unknown = {0};
    made.facts.launch = made.facts.launch ? made.facts.launch : &unknown;
    made.facts.gpu = gpu_named("h200");
    return edits_propose(&arena, &made.facts, &diagnosis, tree);
}

// Also checks that the splices are in order, apart, and inside the file.
static const char *edited(const Edit *edit, const char *path)
{
    Bytes old;
    Error error;
    assert_true(file_read(&arena, path, &old, &error));
    Text text = {.arena = &arena};
    size_t done = 0;
    EACH (const Splice, splice, edit->splices) {
        if (strcmp(splice->path, path) != 0)
            continue;
        assert_true(splice->offset >= done && splice->offset + (size_t)splice->size <= old.size);
        text_add_bytes(&text, old.data + done, splice->offset - done);
        text_add(&text, splice->text);
        done = splice->offset + splice->size;
    }
    text_add_bytes(&text, old.data + done, old.size - done);
    return text_string(&text);
}

// The first edit after which the source or the header holds the text, or NULL.
static const Edit *giving(EditList edits, const char *text)
{
    EACH (const Edit, edit, edits)
        if (strstr(edited(edit, source_path), text) || strstr(edited(edit, header_path), text))
            return edit;
    return NULL;
}

static int grade_of(EditList edits, const char *text)
{
    const Edit *edit = giving(edits, text);
    assert_true(!edit || (edit->grade == GRADE_ASSUMES) == (edit->assumption != NULL));
    return edit ? (int)edit->grade : -1;
}

#define assert_gives(edits, text, grade) assert_int_equal(grade_of(edits, text), grade)
#define assert_never_gives(edits, text) assert_null(giving(edits, text))

static void aligns_the_struct_in_a_header_through_its_aliases(void **state)
{
    (void)state;
    EditList edits = propose((Case){.rule = "split-store",
                                    "#include <h.h>\nusing Px = a::Rgba;\n__global__ void k(Px *out, Other *o) {\n"
                                    "out[0] = {}; // !\n}\n",
                                    "/* struct Rgba {}; */ struct Other { short a, b; };\n"
                                    "namespace a { typedef struct { char r, g, b, a; } Rgba; }\n",
                                    .width = {1, 4}});
    assert_int_equal(edits.count, 1);
    assert_gives(edits, "typedef struct alignas(4) { char", GRADE_ASSUMES);
}

static void never_changes_the_size_of_a_struct(void **state)
{
    (void)state;
    const char *kernel = "#include <h.h>\n__global__ void k(V *out) {\nout[0] = {}; // !\n}\n";
    assert_int_equal(
        propose((Case){.rule = "split-store", kernel, "struct V { float x, y, z; };", .width = {4, 12}}).count, 0);
    assert_gives(
        propose((Case){.rule = "split-store", kernel, "struct __align__(4) V { float v[6]; };", .width = {4, 24}}),
        "__align__(8) V", GRADE_ASSUMES);
    const char *generic = "#include <h.h>\ntemplate <class T> __global__ void k(V<T> *out) {\nout[0] = {}; // !\n}\n";
    assert_gives(
        propose((Case){.rule = "split-load", generic, "template <class T> struct V { T x, y; };", .width = {4, 8}}),
        "struct alignas(2 * sizeof(T)) V", GRADE_ASSUMES);
    const char *odd = "#include <h.h>\n__global__ void k(V<float> *out) {\nout[0] = {}; // !\n}\n";
    assert_int_equal(
        propose((Case){.rule = "split-load", odd, "template <class T> struct V { T x, y, z; };", .width = {4, 8}})
            .count,
        0);
}

static void assumes_the_alignment_of_a_pointer(void **state)
{
    (void)state;
    const char *copy = "__global__ void k(char *p) {\nint v; memcpy(&v, p + 4, 4); // !\n}\n";
    assert_gives(propose((Case){.rule = "split-load", copy, .width = {1, 4}}),
                 "(&v, __builtin_assume_aligned(p + 4, 4), 4)", GRADE_ASSUMES);
    const char *parts = "__global__ void k(float *p)\r\n{\r\n\tp[0] = 1; // !\r\n}\r\n";
    assert_gives(propose((Case){.rule = "split-store", parts, .width = {4, 8}}),
                 "{\r\n\tp = (float *)__builtin_assume_aligned(p, 8);\r\n\tp[0]", GRADE_ASSUMES);
}

static void restricts_pointers_unless_the_launch_shows_them_equal(void **state)
{
    (void)state;
    const char *text = "#define R __restrict__\n__device__ void g(float *to) {\n*to += 1; // !\n}\n"
                       "__global__ void k(float* a, float *R b, float c[], int n) { g(a); }\n"
                       "__global__ void other(float *z) {}\n";
    EditList edits = propose((Case){.rule = "redundant-load", .text = text});
    assert_gives(edits, "k(float* __restrict__ a, float *R b, float c[], int n)", GRADE_ASSUMES);
    assert_gives(edits, "g(float *__restrict__ to)", GRADE_ASSUMES);
    assert_never_gives(edits, "__restrict__ z");
    assert_int_equal(propose((Case){.rule = "redundant-load", text, .facts.has_equal_pointers = true}).count, 0);
}

static void reads_a_member_that_is_never_written_with_ldg(void **state)
{
    (void)state;
    EditList edits = propose((Case){.rule = "redundant-load",
                                    "struct Job { float *out, *in, own[2]; };\n__global__ void k(Job j) {\nj.out[1] = "
                                    "j.out[0] + j.in[0] + j.own[1]; // !\n}\n"});
    assert_gives(edits, "j.out[1] = j.out[0] + __ldg(&j.in[0]) + j.own[1];", GRADE_ASSUMES);
}

static void unrolls_only_the_loops_that_count_an_index(void **state)
{
    (void)state;
    EditList edits = propose((Case){.rule = "local-array",
                                    .text = "\xef\xbb\xbf__global__ void k(int *io, int n) {\r\n"
                                            "\tint s[8];\r\n"
                                            "\tfor (int r = 0; r < 24; r++) // J\r\n"
                                            "\t\t#pragma unroll 1 /* slow */\r\n"
                                            "\t\tfor (int i = 0; i < 4; i++) // J\r\n"
                                            "\t\t\tfor (int j = 0; j < 2; j++) { // J\r\n"
                                            "\t\t\t\tint at = 2 * i + j;\r\n"
                                            "\t\t\t\ts[at] += io[r]; // !L\r\n"
                                            "\t\t\t}\r\n}\r\n"});
    for (uint32_t i = 1; i < edits.count; i++)
        assert_null(edits.items[i].rule); // the rest are sweeps
    edits.count = MIN(edits.count, 1);
    assert_int_equal(edits.items[0].splices.count, 2);
    assert_gives(edits,
                 "#pragma unroll /* slow */\r\n\t\tfor (int i = 0; i < 4; i++) // J\r\n\t\t\t#pragma unroll\r\n"
                 "\t\t\tfor (int j",
                 GRADE_SAFE);
}

static void unrolls_loops_in_and_after_macros(void **state)
{
    (void)state;
    EditList edits =
        propose((Case){.rule = "local-array",
                       "#include <h.h>\n__global__ void k() {\nint s[8];\n"
                       "NO_UNROLL for (int i = 0; i < 8; i++) // J\nAT(i) = 1; // !L\nCLEAR(s); // LJ\n}\n",
                       "#define NO_UNROLL _Pragma(\"unroll 1\")\n#define AT(x) s[x]\n"
                       "#define CLEAR(a) _Pragma(\"unroll 2\") for (int q = 0; q < 8; q++) a[q] = 0\n"});
    assert_gives(edits, "\n_Pragma(\"unroll\") for (int i", GRADE_SAFE);
    assert_gives(edits, "_Pragma(\"unroll\") for (int q", GRADE_SAFE);
}

static void makes_constexpr_the_tables_that_nothing_writes(void **state)
{
    (void)state;
    const char *text = "#include <h.h>\n__global__ void k() {\nint s[2], t = 0;\n"
                       "for (int i = 0; i < 2; i++) { // J\nint j = order[i];\ns[j] = t; // !L\nt <<= turn[i];\n}\n}\n";
    EditList edits = propose(
        (Case){"local-array", text, .header = "__constant__ int order[] = {1, 0};\n__constant__ int turn[] = {3, 4};"});
    assert_gives(edits, "__device__ constexpr int order[] = {1, 0};\n__constant__ int turn", GRADE_ASSUMES);
    assert_gives(edits, "__device__ constexpr int turn", GRADE_ASSUMES);
    assert_non_null(strstr(edited(giving(edits, "constexpr int order"), source_path), "#pragma unroll\nfor"));
    edits = propose((Case){.rule = "local-array",
                           text,
                           .header = "__device__ __constant__ const int order[] = {1, 0};\n__device__ int *turn;"});
    assert_gives(edits, "__device__ constexpr int order", GRADE_SAFE);
    edits = propose((Case){.rule = "local-array",
                           text,
                           .header = "__constant__ int order[] = {1, 0}, b[1] = {}, *turn;\n"
                                     "void set(int *p) { cudaMemcpyToSymbol(b, p, 4); }"});
    assert_never_gives(edits, "constexpr");
}

static void moves_tables_between_memories(void **state)
{
    (void)state;
    const char *text = "#include <h.h>\n__global__ void k(int i) {\nconst int *row = t + 4;\nf(row[i]); // !\n}\n";
    assert_gives(propose((Case){.rule = "divergent-constant",
                                text,
                                .header = "extern __constant__ int t[];\n__constant__ int t[9], u;"}),
                 "extern __device__ int t[];\n__device__ int t[9]", GRADE_SAFE);
    assert_gives(propose((Case){.rule = "uniform-load", text, .header = "__device__ int t[9];"}), "__constant__ int t",
                 GRADE_ASSUMES);
    const char *written = "__device__ int t[9];\n__device__ void set() { t[1] += 2; }";
    assert_int_equal(propose((Case){.rule = "uniform-load", text, .header = written}).count, 0);
}

static void pads_rows(void **state)
{
    (void)state;
    EditList edits = propose((Case){.rule = "bank-conflict",
                                    .text = "__global__ void k(int x) {\n__shared__ short t[8][1 << 6];\n"
                                            "t[x][0] = 1; // !\n}\n"});
    assert_gives(edits, "t[8][(1 << 6) + 2];", GRADE_SAFE);
    assert_gives(edits, "t[8][(1 << 6) + 8];", GRADE_SAFE);
    edits = propose((Case){.rule = "bank-conflict",
                           .text = "__global__ void k(int x) {\n__shared__ int t[8][32];\n"
                                   "t[x][0] = 1; // !\nf(&t[0][0]);\n}\n"});
    assert_gives(edits, "t[8][33]", GRADE_ASSUMES);
    edits = propose((Case){.rule = "bank-conflict",
                           .text = "__global__ void k(int x) {\n__shared__ int t[8][32];\n"
                                   "reinterpret_cast<quad &>(t[x][0]) = {}; // !\n}\n"});
    assert_gives(edits, "t[8][33]", GRADE_ASSUMES);
    const char *flat = "__global__ void k(int x) {\n__shared__ int t[256];\nt[x * 32 + 1] = t[32 * x]; // !\n%s}\n";
    assert_gives(propose((Case){.rule = "bank-conflict", .text = arena_format(&arena, flat, "")}),
                 "t[8 * 33];\nt[x * 33 + 1] = t[33 * x]", GRADE_ASSUMES);
    assert_int_equal(propose((Case){.rule = "bank-conflict", .text = arena_format(&arena, flat, "t[x] = 0;\n")}).count,
                     0);
}

static void narrows_doubles_but_not_for_other_code(void **state)
{
    (void)state;
    EditList edits =
        propose((Case){.rule = "accidental-fp64",
                       "#include <h.h>\n__global__ void k(float x) {\n"
                       "x = MIX(x) * SHARED + exp(1e-3 * own) + M_PI * 1e300 + 2.f + f(\"0.5\"); // !\n}\n",
                       .header = "#define MIX(a) (a * \\\n .25)\n#define SHARED 0.5\n"
                                 "constexpr double own = 0.1;\ndouble host() { return SHARED; }\n"});
    assert_gives(edits, "MIX(x) * (float)SHARED + expf(1e-3f * own) + (float)M_PI * 1e300 + 2.f + f(\"0.5\")",
                 GRADE_ROUNDING);
    assert_gives(edits, " .25f)\n#define SHARED 0.5\nconstexpr float own = 0.1f;", GRADE_ROUNDING);
}

static void edits_a_function_that_a_librarys_kernel_calls(void **state)
{
    (void)state;
    const char *text = "__device__ void halve(float *x) {\n*x *= 0.1; // !\n}\n";
    assert_gives(propose((Case){.rule = "accidental-fp64", text}), "0.1f;", GRADE_ROUNDING);
    assert_gives(propose((Case){.rule = "redundant-load", text}), "*__restrict__ x", GRADE_ASSUMES);
}

static void multiplies_small_whole_powers(void **state)
{
    (void)state;
    const char *text = "#include <h.h>\n__global__ void k(P *p, float x, int n) {\n"
                       "x = 0.5 * pow(p[n].v, 2.0) + std::pow(x - 1, 3) + powf(p->id, 2) + pow(n, 2); // !\n"
                       "x = pow(x++, 2) + pow(f(x), 2) + pow(x, 2.5) + pow(x, 2 + n) + my::pow(x, 2); // !\n}\n";
    const char *header = "struct P { float v; int id; };\nnamespace my { __device__ float pow(float, int); }\n";
    EditList edits = propose((Case){.rule = "accidental-fp64", text, header});
    assert_gives(
        edits,
        "0.5f * (p[n].v * p[n].v) + ((x - 1) * (x - 1) * (x - 1)) + (1.0f * p->id * p->id) + (1.0f * n * n); // !\n"
        "x = powf(x++, 2) + powf(f(x), 2) + powf(x, 2.5f) + powf(x, 2 + n) + my::pow(x, 2);",
        GRADE_ROUNDING);
    assert_gives(edits, "0.5f * powf(p[n].v, 2.0f)", GRADE_ROUNDING);
    assert_gives(propose((Case){.text = text, header}), "pow(x - 1, 3) + (1.0f * p->id * p->id) + pow(n, 2);",
                 GRADE_ROUNDING);
}

static void replaces_only_the_divisions_that_it_understands(void **state)
{
    (void)state;
    EditList edits = propose((Case){.rule = "slow-division",
                                    "__global__ void k(float x, float y, int n) {\nx = x / y + n / n / (int(y)) + x / "
                                    "n + x / (y + 0.5); // !\nx /= y + 1; // !\n}\n",
                                    .evidence = "FCHK"});
    assert_gives(edits,
                 "x * (1.0f / y) + n / n / (int(y)) + x * (1.0f / n) + x / (y + 0.5); // !\nx *= (1.0f / (y + 1));",
                 GRADE_ROUNDING);
    const char *loop =
        "__global__ void k(int t) {\nfor (int s = 1; s < 64; s *= %d)\nif (t %% (2 * s) == 0) f(); // !\n}\n";
    assert_gives(propose((Case){.rule = "slow-division", .text = arena_format(&arena, loop, 2)}),
                 "if ((t & (2 * s - 1)) == 0)", GRADE_SAFE);
    assert_int_equal(propose((Case){.rule = "slow-division", .text = arena_format(&arena, loop, 3)}).count, 0);
}

static void inlines_a_function_and_its_prototype(void **state)
{
    (void)state;
    EditList edits = propose((Case){.rule = "local-array",
                                    .text = "__device__ __noinline__ int g();\n"
                                            "__device__ inline __attribute__((noinline)) int g() {\n"
                                            "return 1; // !O\n}\n__global__ void k() { g(); }\n"});
    assert_gives(edits, "__device__ __forceinline__ int g();\n__device__ __forceinline__ int g() {", GRADE_SAFE);
}

static void leaves_in_place_an_argument_that_is_only_read(void **state)
{
    (void)state;
    EditList edits = propose(
        (Case){.rule = "local-array",
               "struct A { int x; };\nusing B = A;\n__global__ void k(A a, B b, quad c) {\nb.x = 1;\nf(&a); // !\n}\n",
               .fix = "__grid_constant__"});
    assert_gives(edits, "k(const __grid_constant__ A a, B b, quad c)", GRADE_SAFE);
}

static void sizes_the_unrolling_of_the_longest_loop(void **state)
{
    (void)state;
    EditList edits = propose((Case){.rule = "code-size",
                                    .text = "#define N 512\n__global__ void k() {\nint s[1024];\n"
                                            "#pragma unroll\nfor (int r = 0; r < N; r++) // !\n"
                                            "#pragma unroll\nfor (int i = 0; i < 1024; i++)\n"
                                            "s[i] *= 3; // code\n}\n"});
    assert_gives(edits, "#pragma unroll 8\nfor (int r", GRADE_SAFE);
    assert_gives(edits, "#pragma unroll 1\nfor (int r", GRADE_SAFE);
    assert_never_gives(edits, "8\nfor (int i");
    edits =
        propose((Case){.text = "__global__ void k(int n) {\n  #pragma unroll 1\n  while (n--) // J\n    f();\n}\n"});
    assert_gives(edits, "{\n  while", GRADE_SAFE);
    assert_null(edits.items[0].rule);
}

static void loosens_and_sweeps_register_limits(void **state)
{
    (void)state;
    const char *bounded = "#define max(a, b) b\n__global__ void __launch_bounds__(max(1, 256), 8) k();\n"
                          "__global__ void __launch_bounds__(max(1, 256), 8) k() {\n} // !\n";
    EditList edits = propose((Case){.rule = "register-spill",
                                    bounded,
                                    .facts = {.demand = {.threads = 256, .registers = 32}, .bound_threads = 256}});
    assert_gives(edits, "(max(1, 256)) k();\n__global__ void __launch_bounds__(max(1, 256)) k() {", GRADE_SAFE);
    assert_gives(edits, "(max(1, 256), 6) k() {", GRADE_SAFE);
    Facts capped = {.demand = {.threads = 128, .registers = 48}, .register_cap = 48};
    edits =
        propose((Case){.rule = "register-spill", "__global__ void __maxnreg__(48) k() {\n} // !\n", .facts = capped});
    assert_gives(edits, "__global__ void k()", GRADE_SAFE);
    assert_gives(edits, "__maxnreg__(56)", GRADE_SAFE);
    const char *plain = "__global__ void k() {\n} // !\n";
    edits = propose((Case){.rule = "register-spill", plain, .facts = capped});
    assert_string_equal(edits.items[0].flags_removed.items[0], "-maxrregcount=48");
    assert_gives(propose((Case){.text = plain, .facts.demand = {.threads = 256, .registers = 70}}),
                 "void __maxnreg__(64) k", GRADE_SAFE);
}

static void propose_for_every_rule(const char *text)
{
    static const char *const rules[] = {"split-store",     "split-load",    "redundant-load", "divergent-constant",
                                        "uniform-load",    "bank-conflict", "local-array",    "register-spill",
                                        "accidental-fp64", "slow-division", "code-size"};
    save(source_path, text);
    const Tree *tree = parse();
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        Facts facts = {.demand = {.threads = 256, .registers = 32},
                       .bound_threads = strlen(text) % 2 ? 256 : 0,
                       .loads_after_store = true};
        EditList edits = propose((Case){
            .rule = rules[i], text, NULL, strlen(text) % 3 ? "FCHK" : "", "__grid_constant__", {1, 4}, facts, tree});
        EACH (const Edit, edit, edits)
            edited(edit, source_path);
    }
}

// Each round cuts a piece out of a kernel that has something for every kind of edit.
static void survives_damaged_text(void **state)
{
    (void)state;
    static const char whole[] =
        "#define A _Pragma(\"unroll 1\") for (int j = 0; j < 2; j++) s[j] = 0.5\n#define B __launch_bounds__(1, 2)\n"
        "struct alignas(1) P { char a, b, c, d; };\n__constant__ int t[2] = {0, 1};\nconst double d = 1.0;\n"
        "__device__ __noinline__ void f(char *c) { c[0] = 1; } // !O\n"
        "__global__ void B k(P *p, float x, P q) { // !\n__shared__ int m[2][32], n[2 * 32]; int s[2];\n"
        "#pragma unroll 4\nfor (int i = 1; i < 9; i *= 2) { // J\n"
        "s[t[i]] = m[i][0] + n[i * 32] + x / (x * d) + (i % i == 0); A; memcpy(p, s, 4); powf(q.a, 2); // !LJ\n} }\n";
    uint64_t random = 1;
    for (int round = 0; round < 40; round++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        size_t start = (random >> 33) % sizeof whole, end = MIN(start + 1 + (random >> 20) % 12, sizeof whole - 1);
        propose_for_every_rule(arena_format(&arena, "%.*s%s", (int)start, whole, whole + end));
    }
}

static int set_up(void **state)
{
    (void)state;
    char name[] = "edit XXXXXX";
    folder = mkdtemp(name) ? path_absolute(&arena, name) : "";
    source_path = path_join(&arena, folder, "k.cu");
    header_path = path_join(&arena, folder, "include/h.h");
    prelude_path = path_join(&arena, folder, "prelude.h");
    save(prelude_path, PRELUDE);
    return mkdir(path_folder(&arena, header_path), 0700);
}

static int tear_down(void **state)
{
    (void)state;
    int failed = unlink(source_path) || unlink(prelude_path) || unlink(header_path) ||
                 rmdir(path_folder(&arena, header_path)) || rmdir(folder);
    arena_free(&arena);
    return failed;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(aligns_the_struct_in_a_header_through_its_aliases),
        cmocka_unit_test(never_changes_the_size_of_a_struct),
        cmocka_unit_test(assumes_the_alignment_of_a_pointer),
        cmocka_unit_test(restricts_pointers_unless_the_launch_shows_them_equal),
        cmocka_unit_test(reads_a_member_that_is_never_written_with_ldg),
        cmocka_unit_test(unrolls_only_the_loops_that_count_an_index),
        cmocka_unit_test(unrolls_loops_in_and_after_macros),
        cmocka_unit_test(makes_constexpr_the_tables_that_nothing_writes),
        cmocka_unit_test(moves_tables_between_memories),
        cmocka_unit_test(pads_rows),
        cmocka_unit_test(narrows_doubles_but_not_for_other_code),
        cmocka_unit_test(edits_a_function_that_a_librarys_kernel_calls),
        cmocka_unit_test(multiplies_small_whole_powers),
        cmocka_unit_test(replaces_only_the_divisions_that_it_understands),
        cmocka_unit_test(inlines_a_function_and_its_prototype),
        cmocka_unit_test(leaves_in_place_an_argument_that_is_only_read),
        cmocka_unit_test(sizes_the_unrolling_of_the_longest_loop),
        cmocka_unit_test(loosens_and_sweeps_register_limits),
        cmocka_unit_test(survives_damaged_text),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
