// The rules word their fixes for CUDA C++. This table words them for Triton, Numba and CuPy.
#include "rules/python.h"

#include "base/path.h"
#include "base/text.h"

typedef enum Language {
    LANGUAGE_CUDA,
    LANGUAGE_TRITON,
    LANGUAGE_NUMBA,
    LANGUAGE_CUPY,       // CUDA C in a Python string, so only flags and launches differ
    LANGUAGE_CUPY_ARRAY, // a kernel of CuPy's own, whose text the user never sees
    LANGUAGE_PYTHON,     // any other, such as Warp or the CuTe DSL
} Language;

// The first row that fits and has words for the language counts.
typedef struct PythonFix {
    const char *rule;
    const char *when; // a part of the message or of the rule's own fix; NULL for any
    const char *triton, *numba, *cupy, *cupy_array;
} PythonFix;

#define HINTS                                                                                                          \
    "let Triton prove that the addresses are contiguous and aligned: pass sizes and strides that are multiples of 16 " \
    "(and not in do_not_specialize), or promise it, where it is true, with tl.multiple_of and tl.max_contiguous"
#define STAGES                                                                                                         \
    "load ahead of the arithmetic: launch with num_stages=3 or 4, or in a loop without tl.dot, use tl.range(..., "     \
    "num_stages=3). If that is set already, " HINTS
#define SMALLER_TILE "give each thread less to hold: raise num_warps, or halve a block size"
#define CONTIGUOUS "give the operation contiguous arrays: call cupy.ascontiguousarray once, outside the loop"
#define NUMBA_ELEMENTS "let each thread handle several elements, in a loop that steps by cuda.gridsize(1), and measure"
#define NUMBA_LAYOUT "keep each field in an array of its own, or put the axis that cuda.grid indexes last"

static const PythonFix FIXES[] = {
    {"split-store", .triton = HINTS, .numba = NUMBA_LAYOUT},
    {"split-load", .triton = HINTS, .numba = NUMBA_LAYOUT},
    {"narrow-access",
     .triton = HINTS ". Each thread also needs 16 bytes of the block: raise the block size, or lower "
                     "num_warps",
     .numba = NUMBA_ELEMENTS},
    {"uncoalesced", "sort or renumber",
     .triton = "sort or renumber the data, so that neighbouring indices in a block are near each other"},
    {"uncoalesced",
     .triton = "let one tl.arange of the block run along the tensor's axis of stride 1, or make the tensor contiguous "
               "that way first. If it does already, " HINTS,
     .cupy_array = CONTIGUOUS},
    {"uncoalesced", "interleave",
     .numba = "interleave the threads' work: `for i in range(cuda.grid(1), n, cuda.gridsize(1))`. If a thread must "
              "own a row, give the row a whole warp, or store the array transposed"},
    {"uncoalesced", "members", .numba = NUMBA_LAYOUT},
    {"uniform-load", .triton = "load the values once, before the loop, or pass them as tl.constexpr arguments",
     .numba = "pass the values as scalar arguments, or read a table that never changes through cuda.const.array_like"},
    {"redundant-load", .triton = "keep the result of one tl.load in a variable, and tl.store once, after the loop",
     .numba = "keep the value in a local variable: read it once, and write any result once"},
    {"bank-conflict", .triton = "Triton lays out shared memory itself, from the block's shape: try other block sizes "
                                "or num_warps, and load a block in the order in which it is used, without tl.trans"},
    {"bank-conflict", "pad ",
     .numba = "pad the last axis, as in cuda.shared.array((32, 33), float32), so that a column falls in different "
              "banks; or put cuda.threadIdx.x last in the index"},
    {"divergent-constant", .numba = "pass the table as a device array, in place of cuda.const.array_like or a global "
                                    "one, or copy it to a cuda.shared.array first"},
    {"generic-access", .numba = "index the cuda.shared.array itself, and do not let one variable hold now a shared "
                                "and now a global array"},
    {"local-array", .triton = SMALLER_TILE,
     .numba = "index a cuda.local.array only by constants, or in loops with constant bounds; or use scalars or a "
              "cuda.shared.array"},
    {"register-spill", "-maxrregcount", .triton = "raise or remove maxnreg in the launch",
     .numba = "raise or remove max_registers in @cuda.jit",
     .cupy = "raise or remove --maxrregcount in the kernel's options=(...)"},
    {"register-spill", "not inlined", .triton = "drop noinline=True from @triton.jit",
     .numba = "let the function be inlined, with @cuda.jit(device=True, forceinline=True)"},
    {"register-spill", "__launch_bounds__",
     .triton = "halve a block size, or lower num_warps: above 8 warps, a thread gets fewer than 255 registers",
     .numba = "lower launch_bounds in @cuda.jit, or set it to the threads that a block really has, and measure"},
    {"register-spill", .triton = SMALLER_TILE},
    {"low-occupancy", "registers", .triton = SMALLER_TILE,
     .numba =
         "keep fewer values alive at once, in 32-bit types; or try max_registers in @cuda.jit, and check for spills"},
    {"low-occupancy", "shared memory",
     .triton = "lower num_stages or a block size: each stage keeps a copy of the "
               "loaded blocks in shared memory"},
    {"low-occupancy", .triton = "raise num_warps to 4 or 8, and the block size with it"},
    {"small-grid",
     .triton = "launch more programs: use smaller block sizes, or split the long loop over another axis "
               "of the grid (tl.program_id) and combine the parts afterwards",
     .cupy_array = "work on larger arrays: one call for the whole batch, in place of one for each item"},
    {"idle-threads", .triton = "fit the launch to the work: a grid of triton.cdiv(n, BLOCK), a block size no larger "
                               "than triton.next_power_of_2 of a row, and 32 * num_warps no larger than the block"},
    {"idle-threads", "size the grid",
     .numba = "size the grid as (n + threads - 1) // threads, or use kernel.forall(n)"},
    {"serial-loads", .triton = STAGES,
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
               "of two "
               "axes",
     .numba = "make the divisor a global or closure variable, which Numba compiles as a constant; cast both sides to "
              "uint32 if "
              "they fit; or take coordinates from cuda.grid(2)",
     .cupy_array = CONTIGUOUS ": indexing a strided or broadcast array takes divisions"},
    {"slow-division", "reciprocal", .triton = "compute 1 / divisor once, and multiply. The last bit may differ"},
    {"accidental-fp64", .triton = "convert with .to(tl.float32) right after the load, and pass no float64 tensors",
     .numba = "Python's floats are float64, and so is a float32 combined with an int32 or int64: write float32(0.5) "
              "and float32(i), pass scalars as numpy.float32, and write x * x for a square",
     .cupy_array = "keep every operand in float32: give dtype=cupy.float32 where arrays are made"},
    {"atomic-contention",
     .triton = "reduce the block first, with tl.sum or tl.histogram, and call tl.atomic_add once a program, with "
               "sem=\"relaxed\" if nothing waits for it",
     .numba = "combine the values first: in a local variable, then across the warp (cuda.shfl_down_sync) or in a "
              "cuda.shared.array of bins, and call cuda.atomic.add once a block for each result"},
    {"atomic-cas-loop", .triton = "use tl.atomic_add, tl.atomic_max or tl.atomic_min in place of tl.atomic_cas",
     .numba = "use cuda.atomic.add, or on integers cuda.atomic.max or min: on floats those two are such loops"},
    {"device-printf", "assert", .triton = "unset TRITON_DEBUG and drop debug=True, which turn tl.device_assert on",
     .numba = "drop debug=True from @cuda.jit", .cupy = "add '-DNDEBUG' to the kernel's options=(...)"},
    {"device-printf", .triton = "remove tl.device_print, or put it under a tl.constexpr flag",
     .numba = "remove the print, or store the values in an array and print them on the host"},
    {"debug-build", .triton = "unset DISABLE_PTXAS_OPT",
     .numba = "drop debug=True and opt=False from @cuda.jit; lineinfo=True gives the lines at no cost",
     .cupy = "unset CUPY_CUDA_COMPILE_WITH_DEBUG, and drop '-G' from the kernel's options=(...)",
     .cupy_array = "unset CUPY_CUDA_COMPILE_WITH_DEBUG"},
    {"dead-code", .triton = "write the result with tl.store, under a mask that can be true",
     .numba = "write the result to an array that is an argument"},
    {"serial-mma", .triton = "leave the accumulator to tl.dot(a, b, acc) inside the loop, and scale or convert it "
                             "afterwards; if registers spill, " SMALLER_TILE},
};

// For a finding that has no row, where the rule's own words will not do.
static const char *const GENERAL_FIXES[] = {
    [LANGUAGE_TRITON] = "Triton decides this from the block sizes, num_warps and num_stages: try others with "
                        "triton.autotune",
    [LANGUAGE_NUMBA] = "rewrite this line to avoid the cause above; the usual fix has no counterpart in Numba",
    [LANGUAGE_CUPY_ARRAY] = "this kernel is CuPy's own: give it contiguous arrays of the narrowest dtype that will do, "
                            "or join it with its neighbours by cupy.fuse",
    [LANGUAGE_PYTHON] = "change this line, the tile sizes or the launch to avoid the cause above",
};

static bool speaks_cpp(const char *fix)
{
    static const char *const signs[] = {"__",    "::",      "#",       "template", "struct",  "float4", "float2",
                                        "uint4", "uint2",   "alignas", "pointer",  "nvcc",    " -",     "suffix",
                                        "cuda",  "atomicA", "const",   "f(",       "cp.async"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(fix, signs[i]))
            return true;
    return false;
}

static bool mentions(const SourceFile *file, const char *word)
{
    Bytes text = file ? source_bytes(file) : (Bytes){0};
    return text.size && memmem(text.data, text.size, word, strlen(word));
}

// Numba gives each name two ABI tags: "v" with a number, and its encoded flags.
static bool is_numbas(const char *name)
{
    for (const char *at = name; starts_with(name, "_ZN") && (at = strchr(at, 'B')); at++) {
        const char *rest = at + 1 + strspn(at + 1, "0123456789");
        size_t digits = *rest == 'v' ? strspn(rest + 1, "0123456789") : 0;
        if (digits && rest > at + 1 && rest[1 + digits] == 'B')
            return true;
    }
    return false;
}

static Language language_of(const Check *check)
{
    const Kernel *kernel = check->kernel;
    const Location *location = kernel_location(kernel);
    const char *path = location ? location->file->path : "";
    if (is_numbas(kernel->mangled_name))
        return LANGUAGE_NUMBA;
    if (check->analysis->launch->triton_stages)
        return LANGUAGE_TRITON;
    if (starts_with(kernel->mangled_name, "cupy_") || starts_with(kernel->mangled_name, "cupyx_"))
        return LANGUAGE_CUPY_ARRAY;
    if (ends_with(path, ".cubin.cu"))
        return LANGUAGE_CUPY;
    if (!path_has_extension(path, ".py"))
        return LANGUAGE_CUDA;
    // Triton always fixes the block's size. A file may hold kernels of several kinds.
    const SourceFile *file = source_of(check, location);
    bool has_bounds = kernel->info->required_block[0] || kernel->info->max_block[0];
    if (has_bounds && (file ? mentions(file, "triton") : !starts_with(kernel->mangled_name, "kernel_cutlass")))
        return LANGUAGE_TRITON;
    return mentions(file, "numba") ? LANGUAGE_NUMBA : LANGUAGE_PYTHON;
}

static const char *fix_in(const Finding *finding, Language language)
{
    for (const PythonFix *row = FIXES; row < FIXES + COUNT_OF(FIXES); row++) {
        const char *const words[] = {NULL, row->triton, row->numba, row->cupy, row->cupy_array, NULL};
        if (words[language] && !strcmp(row->rule, finding->rule) &&
            (!row->when || strstr(finding->message, row->when) || strstr(finding->fix, row->when)))
            return words[language];
    }
    bool has_threads = language == LANGUAGE_NUMBA || language == LANGUAGE_PYTHON;
    return language == LANGUAGE_CUPY || (has_threads && !speaks_cpp(finding->fix)) ? finding->fix
                                                                                   : GENERAL_FIXES[language];
}

// The causes that name a piece of C++.
static const char *message_in(const Check *check, const char *message, Language language)
{
    static const char *const terms[][3] = {
        {"__launch_bounds__", "num_warps", "launch_bounds"},
        {"-maxrregcount or __maxnreg__", "maxnreg", "max_registers"},
        {"atomicCAS", "atomic_cas", "atomic.cas"},
    };
    for (size_t i = 0; i < COUNT_OF(terms) && language <= LANGUAGE_NUMBA; i++) {
        const char *at = strstr(message, terms[i][0]);
        if (at)
            return SAY("%.*s%s%s", (int)(at - message), message, terms[i][language], at + strlen(terms[i][0]));
    }
    return message;
}

// The metadata tells which of the two causes it is. Triton loads ahead only what it can copy in wide, aligned pieces.
static const char *fix_for_stages(const Check *check, const Finding *finding)
{
    uint32_t stages = check->analysis->launch->triton_stages;
    if (!stages || strcmp(finding->rule, "serial-loads") != 0 || !uses_tensor_cores(check))
        return NULL;
    return stages == 1
               ? "launch with num_stages=3 or 4 in place of 1, so that Triton loads ahead of tl.dot"
               : SAY("num_stages is %u already, but Triton loads ahead only in aligned pieces. So " HINTS, stages);
}

void python_advise(Check *check)
{
    Language language = check->diagnosis->findings.count ? language_of(check) : LANGUAGE_CUDA;
    if (language == LANGUAGE_CUDA)
        return;
    EACH (Finding, finding, check->diagnosis->findings) {
        const char *known = fix_for_stages(check, finding);
        finding->fix = known ? known : fix_in(finding, language);
        finding->message = message_in(check, finding->message, language);
    }
}
