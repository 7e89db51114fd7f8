// The readers of binaries, on what nvcc makes of one sample: against nvdisasm, and on damaged copies.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#undef fail // cmocka's own

#include "base/file.h"
#include "base/scratch.h"
#include "binary/archive.h"
#include "binary/calls.h"
#include "binary/cubin_reader.h"
#include "binary/fatbin.h"
#include "binary/file_record.h"
#include "binary/lines.h"
#include "binary/names.h"
#include "input/input.h"
#include "toolchain/tools.h"

static const char SAMPLE[] =
    "__device__ __forceinline__ float inner(const float *p) { return __ldg(p) * __shfl_xor_sync(~0u, p[1], 1); }\n"
    "__device__ __forceinline__ float outer(const float *p) { return inner(p) +\n"
    "    inner(p + 64); }\n"
    "__device__ __noinline__ float apart(const float *p) { return outer(p) / p[9]; }\n"
    "__global__ void __launch_bounds__(128) first(char c, float *p, short s) { p[c] = outer(p + threadIdx.x);\n"
    "    p[s] = apart(p + 7); }\n"
    "__global__ void second(float *p, int n) { switch (n) {\n"
    "    case 0: p[1] = outer(p); break; case 1: p[2] = 5; break; case 2: p[7] *= 3; break; case 3: p[9] += 1; break;\n"
    "    case 4: atomicAdd(p, 1); break; case 5: p[12] = p[3]; break; case 6: p[20] = 1; break; } }\n"
    "__global__ void __maxnreg__(24) third(float *p, int n) { float v[40];\n"
    "    _Pragma(\"unroll\") for (int i = 0; i < 40; i++) v[i] = p[i];\n"
    "    while (n--) _Pragma(\"unroll\") for (int i = 0; i < 40; i++) v[i] *= v[(i + 7) % 40];\n"
    "    _Pragma(\"unroll\") for (int i = 0; i < 40; i++) p[i] = v[i]; }\n";

static Arena arena;
static Error error;
static const char *folder;

static const char *run(Tool tool, const char *const arguments[])
{
    Command command = {.folder = folder, .tmpdir = folder};
    PUSH(&arena, command.words, tool_find(&arena, tool, NULL, &error));
    assert_non_null(command.words.items[0]);
    for (; *arguments; arguments++)
        PUSH(&arena, command.words, *arguments);
    Bytes output = {0};
    assert_true(tool_run(&arena, tool, &command, &output, &error));
    return (const char *)output.data;
}

#define RUN(tool, ...) run(tool, (const char *const[]){__VA_ARGS__, NULL})

static int build_samples(void **state)
{
    (void)state;
    folder = scratch_new(&arena, &error);
    assert_true(
        file_write(path_join(&arena, folder, "k.cu"), (Bytes){(const uint8_t *)SAMPLE, strlen(SAMPLE)}, &error));
    RUN(TOOL_NVCC, "k.cu", "-lineinfo", "-cubin", "-arch=sm_90", "-o", "90.cubin");
    RUN(TOOL_NVCC, "k.cu", "-lineinfo", "-cubin", "-arch=sm_120", "-o", "120.cubin");
    RUN(TOOL_NVCC, "k.cu", "-lineinfo", "-cubin", "-arch=sm_75", "-rdc=true", "-o", "unlinked.cubin");
    RUN(TOOL_NVCC, "unlinked.cubin", "-dlink", "-cubin", "-arch=sm_75", "-o", "linked.cubin");
    RUN(TOOL_NVCC, "k.cu", "-fatbin", "--compress-mode=speed", "-Xfatbin=-compress-all", "-o", "lz4.fatbin");
    RUN(TOOL_NVCC, "k.cu", "-lib", "--compress-mode=size", "-o", "zstd.a");
    return 0;
}

static Input *open_sample(const char *name)
{
    const char *path = path_join(&arena, folder, name);
    Input *input = input_open((StringList){&path, 1, 1}, &(InputOptions){0}, &error);
    assert_non_null(input);
    return input;
}

static const char *frames_of(const Location *location)
{
    Text text = {.arena = &arena};
    for (; location; location = location->caller)
        text_format(&text, "%s:%u ", path_base(location->file->path), location->line);
    return text_string(&text);
}

// nvdisasm prints one "//## File" line a frame, innermost first, but only where the innermost line changes. So for the
// instructions in between, it vouches for the first frame alone.
static const char *listed_frames(const char *listing, const char *section, uint32_t offset, bool *is_whole)
{
    const char *at = strstr(listing, arena_format(&arena, ".section\t%s,", section));
    const char *end = strstr(at, arena_format(&arena, "/*%04x*/", offset));
    Text text = {.arena = &arena};
    for (*is_whole = false; strchr(at, '\n') < end; at = strchr(at, '\n') + 1) {
        bool is_frame = starts_with(at, "\t//## File \"");
        if (is_frame) {
            const char *path = strchr(at, '"') + 1, *close = strchr(path, '"');
            text.size = *is_whole ? text.size : 0;
            text_format(&text, "%s:%lu ", path_base(arena_copy(&arena, path, (size_t)(close - path))),
                        strtoul(close + strlen("\", line "), NULL, 10));
        }
        *is_whole = is_frame;
    }
    return text_string(&text);
}

static const char *first_frame(const char *frames)
{
    return arena_copy(&arena, frames, strcspn(frames, " "));
}

static void lines_agree_with_nvdisasm(void **state)
{
    const char *listing = RUN(TOOL_NVDISASM, "-gi", "-c", *state);
    Input *input = open_sample(*state);
    unsigned deeply_inlined = 0;
    EACH (const KernelEntry, entry, input->kernels) {
        const Kernel *kernel = kernel_load(&arena, entry, &error);
        for (uint32_t i = 0; i < kernel->code.count; i++) {
            const Instruction *instruction = &kernel->code.items[i];
            const Location *location = instruction->location;
            const char *section = kernel_function_at(kernel, i)->holder->code->name;
            bool is_whole = false;
            const char *listed = listed_frames(listing, section, instruction->offset, &is_whole);
            assert_string_equal(first_frame(frames_of(location)), first_frame(listed));
            if (!is_whole)
                continue;
            assert_string_equal(frames_of(location), listed);
            if (location && location->file->is_toolkit && location->caller->caller) {
                assert_string_equal(path_base(location_in_user_code(location)->file->path), "k.cu");
                deeply_inlined++;
            }
        }
    }
    assert_true(deeply_inlined > 0);
    input_close(input);
}

static void calls_lead_to_functions(void **state)
{
    Input *input = open_sample(*state);
    const Kernel *kernel = kernel_load(&arena, &input->kernels.items[0], &error);
    assert_int_equal(input->kernels.count, 3);
    assert_int_equal(LAST(kernel->functions).end, kernel->code.count);
    Text called = {.arena = &arena};
    EACH (const Instruction, instruction, kernel->code) {
        assert_int_not_equal(instruction->opcode, OP_NOP);
        if (instruction->operation != OP_CALL)
            continue;
        int64_t target = instruction_find(instruction, OPERAND_TARGET)->value;
        const Function *callee = kernel_function_at(kernel, (uint32_t)target);
        assert_int_equal(callee->first, target);
        text_format(&called, "%s ", callee->is_library ? "library" : name_demangle(&arena, callee->name));
    }
    assert_true(starts_with(text_string(&called), "apart(float const*) library "));
    input_close(input);
}

static void attributes_are_read(void **state)
{
    (void)state;
    Input *input = open_sample("90.cubin");
    const CubinFunction *first = input->kernels.items[0].function;
    static const Parameter parameters[] = {{0, 1}, {8, 8}, {16, 2}};
    assert_int_equal(first->parameters.count, 3);
    assert_memory_equal(first->parameters.items, parameters, sizeof parameters);
    assert_int_equal(first->parameter_base, 0x210);
    assert_int_equal(first->max_block[0], 128);

    const Kernel *second = kernel_load(&arena, &input->kernels.items[1], &error);
    assert_true(second->jumps.count > 1);
    assert_int_equal(second->gaps.count, 0);

    const Kernel *third = kernel_load(&arena, &input->kernels.items[2], &error);
    assert_int_equal(third->info->register_cap, 24);
    assert_true(third->cubin->marks_spills && third->info->spills.count && third->info->stack_bytes);
    EACH (const Instruction, instruction, third->code)
        assert_int_equal(instruction->is_spill, instruction_info(instruction)->space == SPACE_LOCAL);
    input_close(input);
}

static void names_are_demangled(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"plain", "plain", "plain"},
        {"_ZN2ns5scaleILi4EEEvPf", "ns::scale<4>(float*)", "scale"},
        {"_ZN12_GLOBAL__N_11kEv", "(anonymous namespace)::k()", "k"},
        {"$_Z1kv$_Z1ff", "f(float)", "f"},
        {"__nv_static_4_k_cu__Z2stPf", "st(float*)", "st"},
        {"_Z9short", "_Z9short", "_Z9short"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(name_demangle(&arena, cases[i][0]), cases[i][1]);
        assert_string_equal(name_bare(&arena, cases[i][1]), cases[i][2]);
    }
}

static void stable_names_lose_their_hashes(void **state)
{
    (void)state;
    assert_string_equal(name_stable(&arena, "__nv_static_24__398539b9_4_s_cu__Z1aPfs__Z1dPf"), "d(float*)");
    assert_string_equal(name_stable(&arena, "_ZN33_INTERNAL_398539b9_4_s_cu__Z1aPfs2stEPf"), "st(float*)");
}

static void long_names_are_demangled_and_bounded(void **state)
{
    (void)state;
    Text wide = {.arena = &arena}, doubling = {.arena = &arena};
    text_add(&wide, "_Z1k");
    for (int i = 0; i < 1000; i++)
        text_add(&wide, "3abc");
    assert_true(starts_with(name_demangle(&arena, wide.data), "k(abc, abc, "));
    text_add(&doubling, "_Z1k1aIiiE");
    for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        text_format(&doubling, "S_IS%c_S%c_E", *digit, *digit);
    assert_string_equal(name_demangle(&arena, doubling.data), doubling.data);
}

static void paths_are_rejoined_and_told_apart(void **state)
{
    (void)state;
    static const struct {
        const char *folder, *name, *path;
        bool is_toolkit;
    } cases[] = {
        {"/home/me/src/../cuda/include", "k.cuh", "/home/me/cuda/include/k.cuh", false},
        {"/home/me/\\303", "251.cu", "/home/me/\303\251.cu", false},
        {"/home/me/\\303\\251", "k.cu", "/home/me/\303\251/k.cu", false},
        {"/home/me/a\\b\\f", "k.cu", "/home/me/a\b\f/k.cu", false},
        {"C:\\\\new\\", "k.cu", "C:\\new\\k.cu", false},
        {"/x/bin/../targets/sbsa-linux/include", "mma.h", "/x/targets/sbsa-linux/include/mma.h", true},
        {"/v/site-packages/nvidia/cu13/include", "mma.h", "/v/site-packages/nvidia/cu13/include/mma.h", true},
        {"C:\\\\NVIDIA GPU Computing Toolkit\\", "mma.h", "C:\\NVIDIA GPU Computing Toolkit\\mma.h", true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        FileRecord record = file_record_make(&arena, cases[i].folder, cases[i].name);
        assert_string_equal(record.path, cases[i].path);
        assert_int_equal(record.is_toolkit, cases[i].is_toolkit);
    }
}

// Runs every reader that applies. False, with `error` set, at the first refusal.
static bool read_all(Arena *scratch, Bytes bytes)
{
    MemberList members = {0};
    FatbinList fatbins = {0};
    ElfFile file;
    if (archive_is(bytes))
        return archive_read(scratch, bytes, &members, &error) &&
               (!members.count || read_all(scratch, members.items[0].bytes));
    if (fatbin_is(bytes) || (elf_file_is(bytes) && !cubin_is(bytes))) {
        bool ok = fatbin_is(bytes) ? fatbins_read(scratch, bytes, &fatbins, &error)
                                   : elf_file_read(scratch, bytes, &file, &error) &&
                                         fatbins_in_host_file(scratch, &file, bytes, &fatbins, &error);
        EACH (const Fatbin, fatbin, fatbins)
            EACH (const Image, image, *fatbin)
                ok = ok && image_unpack(scratch, image, &bytes, &error) &&
                     (image->kind != IMAGE_CUBIN || read_all(scratch, bytes));
        return ok;
    }
    const Cubin *cubin = cubin_read(scratch, bytes, &error);
    CubinFunctionList roots = cubin ? calls_roots(scratch, cubin) : (CubinFunctionList){0};
    EACH (const CubinFunction *, root, roots) {
        LineRowList rows;
        line_table_rows(scratch, cubin, *root, &rows);
        for (uint32_t i = 1; i < rows.count; i++)
            assert_true(rows.items[i - 1].offset < rows.items[i].offset);
        assert_non_null(name_bare(scratch, name_demangle(scratch, (*root)->symbol->name)));
    }
    return cubin;
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed >> 33;
}

// The copy has no byte to spare, so that ASan sees any read past its end.
static Bytes damaged_copy(Bytes whole, uint64_t *seed)
{
    size_t size = next_random(seed) % 16 ? whole.size : 1 + next_random(seed) % whole.size;
    uint8_t *copy = memcpy(malloc(size), whole.data, size);
    for (uint64_t edits = 1 + next_random(seed) % 24; edits; edits--) {
        size_t at = next_random(seed) % size, run = next_random(seed) % 4 ? 1 : MIN(size - at, 8);
        memset(copy + at, next_random(seed) % 3 ? (int)next_random(seed) : 0xff, run);
    }
    return (Bytes){copy, size};
}

static void damage_is_survived(void **state)
{
    enum { ROUNDS = 1500 };
    Bytes whole;
    assert_true(file_read(&arena, path_join(&arena, folder, *state), &whole, &error));
    assert_true(read_all(&arena, whole));
    uint64_t seed = 1;
    unsigned refused = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Arena scratch = {0};
        Bytes copy = damaged_copy(whole, &seed);
        error.message[0] = '\0';
        if (!read_all(&scratch, copy)) {
            assert_true(error.message[0]);
            refused++;
        }
        free((void *)copy.data);
        arena_free(&scratch);
    }
    assert_in_range(refused, 1, ROUNDS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(lines_agree_with_nvdisasm, "90.cubin"),
        cmocka_unit_test_prestate(lines_agree_with_nvdisasm, "120.cubin"),
        cmocka_unit_test_prestate(lines_agree_with_nvdisasm, "unlinked.cubin"),
        cmocka_unit_test_prestate(lines_agree_with_nvdisasm, "linked.cubin"),
        cmocka_unit_test_prestate(calls_lead_to_functions, "90.cubin"),
        cmocka_unit_test_prestate(calls_lead_to_functions, "unlinked.cubin"),
        cmocka_unit_test(attributes_are_read),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(stable_names_lose_their_hashes),
        cmocka_unit_test(long_names_are_demangled_and_bounded),
        cmocka_unit_test(paths_are_rejoined_and_told_apart),
        cmocka_unit_test_prestate(damage_is_survived, "90.cubin"),
        cmocka_unit_test_prestate(damage_is_survived, "unlinked.cubin"),
        cmocka_unit_test_prestate(damage_is_survived, "lz4.fatbin"),
        cmocka_unit_test_prestate(damage_is_survived, "zstd.a"),
    };
    int failed = cmocka_run_group_tests(tests, build_samples, NULL);
    arena_free(&arena);
    return failed;
}
