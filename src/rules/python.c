// The rules word their fixes for CUDA C++. This table words them for the languages of Python's users.
#include "rules/python.h"

#include "base/text.h"
#include "rules/language.h"
#include "rules/triton.h"

// The first row that fits and has words for the language counts.
typedef struct PythonFix {
    const char *rule;
    const char *when; // a part of the message or of the rule's own fix; NULL for any
    const char *triton, *inductor, *numba, *cupy, *cupy_array, *tile;
} PythonFix;

#define ALIGN "{align}" // stands for triton_alignment_fix
#define SMALLER_TILE "give each thread less to hold: raise num_warps, or halve a block size"
#define CONTIGUOUS "give the operation contiguous arrays: call cupy.ascontiguousarray once, outside the loop"
#define STATIC_SHAPES "fix the shapes, with torch.compile(dynamic=False) or torch._dynamo.mark_static"
#define PADDED "make the tensors contiguous, with a last axis that is a multiple of 16; and " STATIC_SHAPES
#define NUMBA_LAYOUT "keep each field in an array of its own, or put the axis that cuda.grid indexes last"
#define NUMBA_WARP_SUM "cuda.shfl_down_sync. A sum of floats will round differently"

static const PythonFix FIXES[] = {
    {"split-store", .triton = ALIGN, .inductor = PADDED, .numba = NUMBA_LAYOUT},
    {"split-load", .triton = ALIGN, .inductor = PADDED, .numba = NUMBA_LAYOUT},
    {"narrow-access", "streaming",
     .triton = "give each thread 16 bytes of the block: raise the block size to 1024 or more, or lower num_warps"},
    {"narrow-access", "TMA",
     .triton = "give the descriptors' blocks 128 bytes or more along their last axis: 64 elements of float16"},
    {"narrow-access",
     .triton = "if a block has less than 16 bytes for each of its 32 * num_warps threads, raise its size. Else " ALIGN,
     .inductor = PADDED,
     .numba =
         "let each thread take 4 elements, cuda.gridsize(1) apart, and read them all before it stores any; and measure",
     .cupy_array = "join it with its neighbours by cupy.fuse, so that the data is moved once"},
    {"uncoalesced", "sort or renumber",
     .triton = "sort or renumber the data, so that neighbouring indices in a block are near each other",
     .inductor = "sort the index tensor, or renumber the data, so that neighbouring indices are near each other",
     .numba = "sort or renumber the data so that neighbouring threads get neighbouring indices; and keep what one "
              "index selects together, along the array's last axis"},
    {"uncoalesced",
     .triton =
         "give the block 16 or more elements along the tensor's axis of stride 1, with a second tl.arange if need "
         "be, or make the tensor contiguous the other way first. Triton must know that stride: leave it out of the "
         "index, or out of do_not_specialize",
     .inductor = "store the tensor in the order in which it is used: call .contiguous() on the transposed view once, "
                 "outside the compiled function, or choose another memory_format",
     .cupy_array = CONTIGUOUS,
     .tile = "give the tile 16 or more elements along the array's axis of stride 1, or store the array transposed"},
    {"uncoalesced", "interleave",
     .numba = "interleave the threads' work: `for i in range(cuda.grid(1), n, cuda.gridsize(1))`. If a thread must "
              "own a row, give the row a whole warp, or store the array transposed"},
    {"uncoalesced", "members", .numba = NUMBA_LAYOUT},
    {"uncoalesced",
     .numba =
         "index the last axis by the first value of cuda.grid, as in `x, y = cuda.grid(2)` and `a[y, x]`, and pass "
         "contiguous arrays. If one array needs each order, turn a tile round in a cuda.shared.array"},
    {"uniform-load", .triton = "load the values once, before the loop, or pass them as tl.constexpr arguments",
     .numba = "pass the values as scalar arguments, or read a table that never changes through cuda.const.array_like"},
    {"redundant-load", .triton = "keep the result of one tl.load in a variable, and tl.store once, after the loop",
     .numba = "keep the value in a local variable: read it once, and write any result once"},
    {"bank-conflict", .triton = "Triton lays out shared memory itself, from the block's shape: try other block sizes "
                                "or num_warps, and load a block in the order in which it is used, without tl.trans"},
    {"bank-conflict", "pad ",
     .numba = "pad the last axis, as in cuda.shared.array((32, 33), float32), so that a column falls in different "
              "banks; or put cuda.threadIdx.x last in the index"},
    {"bank-conflict",
     .numba =
         "let neighbouring threads use neighbouring elements of the cuda.shared.array: put cuda.threadIdx.x last in "
         "the index, and in a reduction add a[t + half] to a[t] and halve `half`"},
    {"divergent-constant", .numba = "pass the table as a device array, in place of cuda.const.array_like or a global "
                                    "one, or copy it to a cuda.shared.array first"},
    {"generic-access", "shared memory is reached",
     .numba = "index the cuda.shared.array itself, and not a view of it that is made at run time"},
    {"generic-access",
     .numba =
         "pass contiguous arrays, typed as float32[::1], and let no variable hold now a shared and now a global array"},
    {"local-array", .triton = SMALLER_TILE,
     .numba = "index a cuda.local.array only by constants, or in loops with constant bounds; or use scalars or a "
              "cuda.shared.array"},
    {"register-spill", "-maxrregcount", .numba = "raise or remove max_registers in @cuda.jit",
     .cupy = "raise or remove --maxrregcount in the kernel's options=(...)"},
    {"register-spill", "not inlined", .triton = "drop noinline=True from @triton.jit",
     .numba = "let the function be inlined, with @cuda.jit(device=True, forceinline=True)"},
    {"register-spill", "__launch_bounds__",
     .numba = "set launch_bounds in @cuda.jit to the threads that a block really has, and measure"},
    {"register-spill", .tile = "use smaller tiles, and loop over the rest"},
    {"low-occupancy", "registers", .triton = SMALLER_TILE,
     .numba =
         "keep fewer values alive at once, in 32-bit types; or try max_registers in @cuda.jit, and check for spills"},
    {"low-occupancy", "shared memory",
     .triton = "lower num_stages or a block size: each stage keeps a copy of the loaded blocks in shared memory"},
    {"low-occupancy", .triton = "raise num_warps to 4 or 8, and the block size with it"},
    {"small-grid",
     .triton = "launch more programs: use smaller block sizes, or split the long loop over another axis "
               "of the grid (tl.program_id) and combine the parts afterwards",
     .inductor = "work on larger tensors: one call for the whole batch, in place of one for each item",
     .tile = "launch more blocks, with smaller tiles",
     .cupy_array = "work on larger arrays: one call for the whole batch, in place of one for each item"},
    {"small-grid", "a whole warp or block",
     .numba =
         "give each of these loops a whole warp, with neighbouring threads on neighbouring iterations, and combine "
         "their parts by " NUMBA_WARP_SUM},
    {"idle-threads", .triton = "fit the launch to the work: a grid of triton.cdiv(n, BLOCK), a block size no larger "
                               "than triton.next_power_of_2 of a row, and 32 * num_warps no larger than the block"},
    {"idle-threads", "size the grid",
     .numba = "size the grid as (n + threads - 1) // threads, or use kernel.forall(n)"},
    {"serial-loads",
     .triton = "raise the block size, so that more loads are in flight at once, or load ahead with tl.range(..., "
               "num_stages=3)",
     .numba = "step the loop by 4, and read all four elements into variables before using or storing any"},
    {"no-reuse",
     .triton = "raise the block sizes, so that a program uses each value that it loads more often, and "
               "write a matrix product with tl.dot",
     .numba = "let each thread compute a tile of 4 to 16 results, and stage what the block shares in a "
              "cuda.shared.array"},
    {"slow-math",
     .triton = "multiply for a small whole power; else use tl.exp2, tl.log2 or libdevice's fast_ functions, if an "
               "error of 1e-5 or so will do",
     .numba = "multiply for a small whole power; else use @cuda.jit(fastmath=True) on float32 values, if an error of "
              "1e-5 or so will do"},
    {"divergence", .triton = "sort the elements, so that those of a block take the same path"},
    {"sync-wait", "reduction",
     .triton = "accumulate a whole block in the loop and call tl.sum once, after it; or lower num_warps",
     .numba =
         "reduce within each warp by cuda.shfl_down_sync, and combine the warps' results after one cuda.syncthreads(). "
         "A sum of floats will round differently"},
    {"sync-wait", "lock",
     .triton = "do without the lock: store each program's part, and combine the parts in a second kernel; for a sum, "
               "tl.atomic_add will do",
     .numba = "do without the lock: store each block's part, and combine the parts in a second kernel; for a sum, "
              "cuda.atomic.add will do"},
    {"cold-branch", .triton = "use range in place of tl.static_range, or handle the rare case once, after the loop"},
    {"code-size", .triton = "use range in place of tl.static_range, lower a block size, or raise num_warps",
     .numba = "give long loops a bound that is an argument, so that they are not unrolled in full"},
    {"slow-division", "-prec-div",
     .triton = "use / in place of tl.div_rn, if an error of 2 units in the last place will do",
     .numba = "use @cuda.jit(fastmath=True), if an error of 2 units in the last place will do",
     .cupy =
         "use __fdividef(a, b), or options=('--prec-div=false',), if an error of 2 units in the last place will do"},
    {"slow-division", "compile-time constant",
     .triton = "make the divisor a tl.constexpr, keep indices in tl.int32 if they fit, or take coordinates from a grid "
               "of two axes",
     .numba = "make the divisor a global or closure variable, which Numba compiles as a constant; cast both sides to "
              "uint32 if they fit; or take coordinates from cuda.grid(2)",
     .inductor = STATIC_SHAPES ": indexing a broadcast or a view divides by its sizes",
     .cupy_array = CONTIGUOUS ": indexing a strided or broadcast array takes divisions"},
    {"slow-division", "reciprocal", .triton = "compute 1 / divisor once, and multiply. The last bit may differ"},
    {"accidental-fp64", .triton = "convert with .to(tl.float32) right after the load, and pass no float64 tensors",
     .numba = "Python's floats are float64, and so is a float32 combined with an int32 or int64: write float32(0.5) "
              "and float32(i), pass scalars as numpy.float32, and write x * x for a square",
     .inductor = "keep every tensor in float32 or less: look for .double(), and for tensors made from NumPy's float64",
     .cupy_array = "keep every operand in float32: give dtype=cupy.float32 where arrays are made"},
    {"atomic-contention",
     .triton = "reduce the block first, with tl.sum or tl.histogram, and call tl.atomic_add once a program, with "
               "sem=\"relaxed\" if nothing waits for it",
     .numba = "combine the values first: in a local variable, then across the warp (cuda.shfl_down_sync) or in a "
              "cuda.shared.array of bins, and call cuda.atomic.add once a block for each result"},
    {"atomic-cas-loop", .triton = "use tl.atomic_add, tl.atomic_max or tl.atomic_min in place of tl.atomic_cas",
     .numba =
         "use cuda.atomic.add where it will do. On floats, cuda.atomic.max and min are such loops: combine a block's "
         "values first, or if none is negative, apply them to the bits, with .view(int32) on the array and on the "
         "value"},
    {"device-printf", "assert", .triton = "unset TRITON_DEBUG and drop debug=True, which turn tl.device_assert on",
     .numba = "drop debug=True from @cuda.jit", .cupy = "add '-DNDEBUG' to the kernel's options=(...)"},
    {"device-printf", .triton = "remove tl.device_print, or put it under a tl.constexpr flag",
     .numba = "remove the print, or store the values in an array and print them on the host"},
    {"debug-build", .triton = "unset DISABLE_PTXAS_OPT",
     .numba = "drop debug=True and opt=False from @cuda.jit; lineinfo=True gives the lines at no cost",
     .cupy = "unset CUPY_CUDA_COMPILE_WITH_DEBUG, and drop '-G' from the kernel's options=(...)",
     .cupy_array = "unset CUPY_CUDA_COMPILE_WITH_DEBUG"},
    {"dead-code", "only once",
     .triton = "repeat the launch, not the body; or let each iteration depend on the one before",
     .numba = "repeat the launch, not the body; or let each iteration depend on the one before"},
    {"dead-code", .triton = "write the result with tl.store, under a mask that can be true",
     .numba = "write the result to an array that is an argument"},
    {"serial-mma", .triton = "leave the accumulator to tl.dot(a, b, acc) inside the loop, and scale or convert it "
                             "afterwards; if registers spill, " SMALLER_TILE},
};

// For a finding that has no row, where the rule's own words will not do.
static const char *const GENERAL_FIXES[LANGUAGE_COUNT] = {
    [LANGUAGE_TRITON] = "Triton decides this from the block sizes, num_warps and num_stages: try others with "
                        "triton.autotune",
    [LANGUAGE_INDUCTOR] = "torch.compile wrote this kernel: let it try other block sizes, with mode=\"max-autotune\"",
    [LANGUAGE_NUMBA] = "rewrite this line to avoid the cause above; the usual fix has no counterpart in Numba",
    [LANGUAGE_CUPY_ARRAY] = "this kernel is CuPy's own: give it contiguous arrays of the narrowest dtype that will do, "
                            "or join it with its neighbours by cupy.fuse",
    [LANGUAGE_TILE] =
        "the compiler decides this from the tiles' shapes and from what it knows of the arrays' alignment: "
        "try other shapes, and sizes that are multiples of 16",
    [LANGUAGE_PYTHON] = "change this line, the tile sizes or the launch to avoid the cause above",
};

static const char *const LINES_ADVICE[LANGUAGE_COUNT] = {
    [LANGUAGE_TRITON] = "unset TRITON_DISABLE_LINE_INFO",
    [LANGUAGE_INDUCTOR] = "set TRITON_DISABLE_LINE_INFO=0",
    [LANGUAGE_NUMBA] = "give @cuda.jit lineinfo=True, which does not slow the code",
    [LANGUAGE_CUPY] = "give a RawKernel options=('-lineinfo',), which does not slow the code",
    [LANGUAGE_CUPY_ARRAY] =
        "write the operation as a RawKernel with options=('-lineinfo',); CuPy's own kernels have none",
};

// Pieces of C++ in a cause, a reason or a fix, and what stands for them. NULL keeps one.
static const struct Wording {
    const char *cpp, *triton, *numba, *cupy;
} TERMS[] = {
    {"__launch_bounds__", "num_warps", "launch_bounds", NULL},
    {"-maxrregcount or __maxnreg__", "maxnreg", "max_registers", NULL},
    {"atomicCAS", "atomic_cas", "atomic.cas", NULL},
    {"printf", "tl.device_print", "print", NULL},
    {"__constant__", "constant", "constant", NULL},
    {"an array or struct", "a block", "an array", NULL},
    {" (-G)", "", "", NULL},
    {"the GPU's multiProcessorCount", NULL, "cuda.get_current_device().MULTIPROCESSOR_COUNT",
     "cupy.cuda.Device().attributes['MultiProcessorCount']"},
    {"cudaFuncAttributePreferredSharedMemoryCarveout or cudaFuncCachePreferL1", NULL, "shared_memory_carveout",
     "preferred_shared_memory_carveout"},
    {", or link with -dlto", NULL, NULL, ""},
};

static const char *with_terms(const Check *check, const char *words, Language language)
{
    for (const struct Wording *term = TERMS; words && term < TERMS + COUNT_OF(TERMS); term++) {
        const char *const own[LANGUAGE_COUNT] = {[LANGUAGE_TRITON] = term->triton,
                                                 [LANGUAGE_INDUCTOR] = term->triton,
                                                 [LANGUAGE_NUMBA] = term->numba,
                                                 [LANGUAGE_CUPY] = term->cupy};
        const char *at = own[language] ? strstr(words, term->cpp) : NULL;
        if (at)
            words = SAY("%.*s%s%s", (int)(at - words), words, own[language], at + strlen(term->cpp));
    }
    return words;
}

static bool speaks_cpp(const char *fix)
{
    static const char *const signs[] = {"__",      "::",     "#",       "template", "struct",   "float4", "float2",
                                        "uint4",   "uint2",  "alignas", "pointer",  "nvcc",     " -",     "suffix",
                                        "atomicA", "const ", "const`",  "f(",       "cp.async", "wmma"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(fix, signs[i]))
            return true;
    return false;
}

static const char *row_for(const Finding *finding, Language language)
{
    for (const PythonFix *row = FIXES; row < FIXES + COUNT_OF(FIXES); row++) {
        const char *const words[LANGUAGE_COUNT] = {
            [LANGUAGE_TRITON] = row->triton, [LANGUAGE_INDUCTOR] = row->inductor,     [LANGUAGE_NUMBA] = row->numba,
            [LANGUAGE_CUPY] = row->cupy,     [LANGUAGE_CUPY_ARRAY] = row->cupy_array, [LANGUAGE_TILE] = row->tile};
        if (words[language] && !strcmp(row->rule, finding->rule) &&
            (!row->when || strstr(finding->message, row->when) || strstr(finding->fix, row->when)))
            return words[language];
    }
    return NULL;
}

static const char *fix_in(const Check *check, const Finding *finding, Language language)
{
    const char *fix = language == LANGUAGE_TRITON ? triton_fix(check, finding) : NULL;
    fix = fix ? fix : row_for(finding, language);
    if (fix && ends_with(fix, ALIGN))
        return SAY("%.*s%s", (int)(strlen(fix) - strlen(ALIGN)), fix, triton_alignment_fix(check));
    if (fix)
        return fix;
    fix = with_terms(check, finding->fix, language);
    bool has_threads = language == LANGUAGE_NUMBA || language == LANGUAGE_PYTHON;
    return language == LANGUAGE_CUPY || (has_threads && !speaks_cpp(fix)) ? fix : GENERAL_FIXES[language];
}

void python_join_causes(Check *check)
{
    Language language = language_of(check);
    if (check->diagnosis->ran_rules && (language == LANGUAGE_TRITON || language == LANGUAGE_INDUCTOR))
        triton_join_causes(check);
}

void python_advise(Check *check)
{
    Language language = language_of(check);
    if (language == LANGUAGE_CUDA)
        return;
    check->diagnosis->lines_advice = LINES_ADVICE[language];
    EACH (Finding, finding, check->diagnosis->findings) {
        finding->is_python = true;
        finding->fix = fix_in(check, finding, language);
        finding->message = with_terms(check, finding->message, language);
        finding->why = with_terms(check, finding->why, language);
    }
}
