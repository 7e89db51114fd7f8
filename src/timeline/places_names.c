// Tells a framework's files and functions from the user's, and names them as the user's code does.
#include <libiberty/demangle.h>
#include <stdio.h>

#include "base/path.h"
#include "base/text.h"
#include "binary/names.h"
#include "gpu/frames.h"
#include "timeline/places.h"

// The patterns are a shell's, with spaces between them.
static bool matches(const char *patterns, const char *string)
{
    char pattern[64];
    for (size_t size; *patterns; patterns += size + (patterns[size] == ' ')) {
        size = strcspn(patterns, " ");
        snprintf(pattern, sizeof pattern, "%.*s", (int)size, patterns);
        if (!fnmatch(pattern, string, 0))
            return true;
    }
    return false;
}

bool host_file_is_framework(const char *path)
{
    Error reason;
    return frame_is_packaged(path) || !closed_library_check(path_base(path), &reason) ||
           matches(
               "libcuda.so* libcudart[-.]* libcupti* libcuwhy_* libnccl* libnvidia-* libnvrtc* libnvJitLink* "
               "libtorch.so libtorch_* libc10.so libc10_* libcaffe2_* libtensorflow* libonnxruntime* libpython[23]* "
               "python python[23]* libffi[-.]* libc.so* libc-2.* ld-linux* libpthread[-.]* libstdc++* libc++* "
               "libgomp[-.]* libomp[-.]* libiomp5* libtbb* libmpi.so* libuc[mpst].so* libuct_* libacc*.so "
               "libnvomp* libomptarget*",
               path_base(path));
}

bool host_source_is_framework(const char *path)
{
    return frame_is_packaged(path) ||
           matches("*.cudafe1.stub.c */thrust/*.h */thrust/*.inl */cub/*.cuh */include/ATen/* */include/c10/* "
                   "*/include/torch/* */include/pybind11/* */include/cutlass/* */lib/clang/*/include/*",
                   path);
}

// With the overloads that cuda_runtime.h compiles into the program.
bool host_name_is_framework(const char *name)
{
    return matches(
        "libcudart_static_* __cuda* cudart::* __nv_* __sti____cuda* *__device_stub_* thrust::* cub::* "
        "cuda::__[0-9]* cuda::std::* std::* __gnu_cxx::* at::* c10::* torch::* pybind11::* cutlass::* _start "
        "__libc_* __pthread_once* pthread_once "
        "cudaMalloc cudaMallocAsync cudaMallocFromPoolAsync cudaMallocHost cudaMallocManaged cudaMallocPitch "
        "cudaHostAlloc "
        "cudaMemcpyToSymbol cudaMemcpyToSymbolAsync cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync cudaLaunchKernel "
        "cudaLaunchKernelEx cudaLaunchCooperativeKernel cudaFuncGetAttributes cudaFuncSetAttribute cudaOccupancy*",
        name);
}

bool host_name_is_runtime(const char *name)
{
    return matches("cuda[A-Z]*", name);
}

bool host_name_is_library(const char *name)
{
    return matches("cublas[A-Z]* cudnn[A-Z]* cufft[A-Z]* curand[A-Z]* cusolver[A-Z]* cusparse[A-Z]* nccl[A-Z]*", name);
}

const char *host_name(Arena *arena, const char *symbol)
{
    if (!symbol)
        return "";
    char *demangled = cplus_demangle_v3(symbol, DMGL_ANSI);
    Text name = {.arena = arena};
    int depth = 0;
    for (const char *at = demangled ? demangled : symbol; *at; at++) {
        bool starts_part = !depth && (!name.size || ends_with(name.data, "::"));
        const char *next_part = starts_part ? strstr(at, "::") : NULL;
        if (next_part && matches("THRUST_[0-9]* CUB_[0-9]* (anonymous* _GLOBAL__N_* __cxx11::*", at)) {
            at = next_part + 1;
        } else if (starts_part && starts_with(at, "operator") && at[8] && strchr("<>-(", at[8])) {
            size_t size = 8 + (at[8] == '(' ? strspn(at + 8, "()") : strspn(at + 8, "<>=-"));
            text_add_bytes(&name, at, size);
            at += size - 1;
        } else if (*at == '<' || *at == '(' || (depth && (*at == '>' || *at == ')'))) {
            depth += *at == '<' || *at == '(' ? 1 : -1;
        } else if (!depth) {
            text_add_bytes(&name, at, 1);
        }
    }
    free(demangled);
    return text_string(&name);
}

const char *host_stub_kernel(Arena *arena, const HostFrame *frame)
{
    static const char mark[] = "__device_stub_";
    const char *rest = strstr(frame->name, mark);
    if (!rest)
        return NULL;
    rest += strlen(mark);
    bool is_clangs = *rest == '_' && rest[1] != 'Z' && !strstr(frame->name, "__wrapper_");
    const char *kernel = host_name(arena, rest + is_clangs), *colon = strrchr(kernel, ':');
    return colon ? colon + 1 : kernel;
}

const char *host_call_name(Arena *arena, const HostFrame *frame)
{
    const char *name = frame->name, *file = frame->place.file ? frame->place.file : "";
    if (host_name_is_runtime(name) || host_name_is_library(name))
        return arena_copy(arena, name, strcspn(name, "_")); // without _v2 or _ptsz
    if (matches("__cudaLaunchKernel* __cudaGetKernel", name))
        return "cudaLaunchKernel";
    if (matches("thrust::* cub::* at::* c10::* torch::* cutlass::*", name))
        return strstr(name, "::detail::") ? NULL : name;
    // Debug information has only the plain name of a template that is given a lambda.
    const char *space = strstr(file, "/thrust/") ? "thrust" : strstr(file, "/cub/") ? "cub" : NULL;
    return space && *name && !strchr(name, ':') ? arena_format(arena, "%s::%s", space, name) : NULL;
}

static const char *torch_name(Arena *arena, const char *operation)
{
    static const char *const RENAMED[][2] = {{"float_scalar", "float(Tensor)"},
                                             {"integral_scalar", "int(Tensor)"},
                                             {"index_scalar", "int(Tensor)"},
                                             {"bool_scalar", "bool(Tensor)"},
                                             {"is_nonzero", "bool(Tensor)"},
                                             {"_local_scalar_dense", "Tensor.item"},
                                             {"getitem", "Tensor.__getitem__"},
                                             {"setitem", "Tensor.__setitem__"},
                                             {"to_*", "Tensor.to"},
                                             {"_to_copy", "Tensor.to"},
                                             {"clear", "del Tensor"},
                                             {"*dealloc", "del Tensor"}};
    for (size_t i = 0; i < COUNT_OF(RENAMED); i++)
        if (matches(RENAMED[i][0], operation))
            return RENAMED[i][1];
    bool is_method =
        matches("*_ item tolist numpy to cpu cuda pin_memory contiguous float double half bfloat16 int long "
                "bool type type_as new_* repeat record_stream",
                operation);
    return arena_format(arena, "%s.%s", is_method ? "Tensor" : "torch", operation);
}

// From the function that Python calls, which may be only an argument of a template; or from the operator's entry.
const char *host_torch_name(Arena *arena, const HostFrame *frame)
{
    static const char binding[] = "THPVariable_", entry[] = "at::_ops::";
    const char *bound = frame->symbol && strstr(frame->symbol, binding) ? name_demangle(arena, frame->symbol) : "";
    const char *start = strstr(bound, binding);
    if (start)
        start += strlen(binding);
    else if (starts_with(frame->name, entry))
        start = frame->name + strlen(entry);
    else
        return NULL;
    size_t size = strspn(start, "abcdefghijklmnopqrstuvwxyz0123456789_");
    size -= size && isupper((unsigned char)start[size]); // an overload, as in add_Tensor
    return size ? torch_name(arena, arena_copy(arena, start, size)) : NULL;
}

// A method has its class. A function gets its module, as far as that is public.
const char *host_python_name(Arena *arena, const StackFrame *frame)
{
    const char *name = frame->function ? frame->function : "", *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    if (!*name || strchr(name, '<') || (*last == '_' && !ends_with(last, "__")) ||
        matches("wrapper wrapped inner decorate_*", last))
        return NULL;
    const char *package = strstr(frame->file, "-packages/");
    if (dot || !package)
        return name;
    char *module = arena_string(arena, strchr(package, '/') + 1), *private = strstr(module, "/_");
    module[private ? (size_t)(private - module) : strcspn(module, ".")] = 0;
    for (char *slash; (slash = strchr(module, '/'));)
        *slash = '.';
    return arena_format(arena, "%s.%s", module, name);
}
