#include "binary/names.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "base/map.h"
#include "base/text.h"
#include "binary/bounds.h"

// Guards the demangler, which searches a pack's whole pattern before it prints any of it. Through back references, a
// name of 300 bytes can keep it searching for hours.

typedef struct demangle_component NamePart;

typedef struct NameWalk {
    uintptr_t start, size; // of the memory that holds the parts
    int64_t left;
} NameWalk;

static void visit(NameWalk *walk, const NamePart *part)
{
    // The test of the address is for a kind of leaf that a later libiberty adds.
    if ((uintptr_t)part - walk->start >= walk->size || --walk->left < 0)
        return;
    switch (part->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE: break;
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR: visit(walk, part->u.s_extended_operator.name); break;
    case DEMANGLE_COMPONENT_CTOR: visit(walk, part->u.s_ctor.name); break;
    case DEMANGLE_COMPONENT_DTOR: visit(walk, part->u.s_dtor.name); break;
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG: visit(walk, part->u.s_unary_num.sub); break;
    default: visit(walk, part->u.s_binary.left); visit(walk, part->u.s_binary.right);
    }
}

static bool may_name_pack(const char *mangled)
{
    return strstr(mangled, "Dp") || strstr(mangled, "sp") || strstr(mangled, "sZ") || strstr(mangled, "sP");
}

// `options` are the demangler's.
static bool expansion_is_bounded(const char *mangled, int options)
{
    if (!may_name_pack(mangled))
        return true;
    void *memory = NULL;
    const NamePart *root = cplus_demangle_v3_components(mangled, options, &memory);
    if (!root)
        return true; // and it will not be printed
    NameWalk walk = {(uintptr_t)memory, 2 * strlen(mangled) * sizeof(NamePart), MOST_NAME_PARTS};
    visit(&walk, root);
    free(memory);
    return walk.left >= 0;
}

// The names themselves.

enum { LONGEST_DEMANGLED = 1 << 16 };

const char *name_without_holder(const char *symbol)
{
    const char *end = symbol[0] == '$' ? strchr(symbol + 1, '$') : NULL;
    return end ? end + 1 : symbol;
}

size_t name_length_without_copy(const char *symbol)
{
    const char *mark = strrchr(symbol, '$');
    bool is_copy = mark && mark > symbol && mark[1] && !mark[1 + strspn(mark + 1, "0123456789")];
    return is_copy ? (size_t)(mark - symbol) : strlen(symbol);
}

// With -rdc, a static function is named "__nv_static_N_", N characters for its file, "_", then its own name.
static const char *without_file_prefix(const char *symbol)
{
    static const char prefix[] = "__nv_static_";
    if (!starts_with(symbol, prefix))
        return symbol;
    char *end = NULL;
    unsigned long length = strtoul(symbol + strlen(prefix), &end, 10);
    bool fits = length < MOST_NAME_BYTES && length + 2 < strlen(end);
    return fits && end[0] == '_' && end[length + 1] == '_' ? end + length + 2 : symbol;
}

typedef struct Demangling {
    Text text;
    jmp_buf too_long;
} Demangling;

// A short name can stand for an enormous one, through back references. The demangler holds no heap memory here.
static void add_piece(const char *piece, size_t size, void *context)
{
    Demangling *demangling = context;
    if (demangling->text.size + size > LONGEST_DEMANGLED)
        longjmp(demangling->too_long, 1);
    text_add_bytes(&demangling->text, piece, size);
}

static bool demangle(const char *mangled, Demangling *demangling)
{
    if (setjmp(demangling->too_long))
        return false;
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    return expansion_is_bounded(mangled, options) &&
           cplus_demangle_v3_callback(mangled, options, add_piece, demangling);
}

static char *demangle_with_tags(Arena *arena, const char *symbol)
{
    const char *whole = without_file_prefix(name_without_holder(symbol));
    Arena scratch = {0};
    const char *mangled = arena_copy(&scratch, whole, name_length_without_copy(whole));
    Demangling demangling = {.text = {.arena = &scratch}};
    bool ok = starts_with(mangled, "_Z") && strlen(mangled) <= MOST_DEMANGLED_BYTES && demangle(mangled, &demangling);
    char *name = arena_string(arena, ok ? text_string(&demangling.text) : mangled);
    arena_free(&scratch);
    return name;
}

// Numba follows a function's name with a serial number and its encoded options: "add[abi:v1][abi:cw51cXTL...]".
const char *name_demangle(Arena *arena, const char *symbol)
{
    char *name = demangle_with_tags(arena, symbol), *tags = strstr(name, "[abi:v");
    if (!tags || !isdigit((unsigned char)tags[strlen("[abi:v")]))
        return name;
    const char *rest = tags;
    while (starts_with(rest, "[abi:") && strchr(rest, ']'))
        rest = strchr(rest, ']') + 1;
    memmove(tags, rest, strlen(rest) + 1);
    return name;
}

const char *name_without_parameters(Arena *arena, const char *name)
{
    if (!ends_with(name, ")") && !ends_with(name, ") const"))
        return name;
    int depth = 0;
    for (const char *at = strrchr(name, ')'); at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return arena_copy(arena, name, (size_t)(at - name));
    }
    return name;
}

const char *name_bare(Arena *arena, const char *demangled)
{
    const char *start = demangled, *end = NULL;
    int depth = 0;
    for (const char *at = demangled; (at = strpbrk(at, ":<([{>)]}")); at++) {
        if (!depth && at[0] == ':' && at[1] == ':') {
            start = at + 2;
            end = NULL;
        } else if (strchr("<([{", *at)) {
            end = end ? end : at;
            depth++;
        } else if (strchr(">)]}", *at) && depth) {
            depth--;
        }
    }
    return end && end > start ? arena_copy(arena, start, (size_t)(end - start)) : start;
}

// The items of the list in brackets that ends before `*end`, which moves to its start.
static StringList last_list(Arena *arena, const char *start, const char **end, char closer)
{
    StringList items = {0};
    const char *at = *end;
    if (at == start || at[-1] != closer)
        return items;
    int depth = 0;
    do {
        at--;
        depth += (strchr(">)]}", *at) != NULL) - (strchr("<([{", *at) != NULL);
    } while (depth && at > start);
    for (const char *item = at + 1, *next = item; next < *end; next++) {
        depth += (strchr("<([{", *next) != NULL) - (strchr(">)]}", *next) != NULL);
        if (next > item && (depth < 0 || (!depth && *next == ','))) {
            PUSH(arena, items, arena_copy(arena, item, (size_t)(next - item)));
            item = next + strlen(", ");
        }
    }
    *end = at;
    return items;
}

StringList name_parameter_types(Arena *arena, const char *demangled)
{
    return last_list(arena, demangled, &(const char *){demangled + strlen(demangled)}, ')');
}

StringList name_template_arguments(Arena *arena, const char *demangled)
{
    const char *end = demangled + strlen(demangled);
    last_list(arena, demangled, &end, ')');
    return last_list(arena, demangled, &end, '>');
}

bool name_is_library(const char *symbol)
{
    const char *name = without_file_prefix(name_without_holder(symbol));
    return starts_with(name, "__cuda_") || starts_with(name, "__internal_") || starts_with(name, "__nv_");
}

bool name_is_provided(const char *symbol)
{
    static const char *const names[] = {"vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(symbol, names[i]))
            return true;
    bool is_runtime = starts_with(symbol, "cuda") && isupper((unsigned char)symbol[4]);
    return is_runtime || starts_with(symbol, "__cuda") || starts_with(symbol, "cnp");
}

bool name_is_closed(const char *symbol)
{
    return starts_with(symbol, "__cudaCDP") || strstr(symbol, "_cuda_device_runtime_cu_") || strstr(symbol, "cnprt");
}

const char *name_stable(Arena *arena, const char *symbol)
{
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    Text text = {.arena = arena};
    for (const char *at = demangle_with_tags(arena, symbol); *at;) {
        size_t size = MAX(strspn(at, word), 1);
        if (starts_with(at, "_INTERNAL_") && starts_with(at + size, "::"))
            size += strlen("::");
        else
            text_add_bytes(&text, at, starts_with(at, "_GLOBAL__N_") ? strlen("_GLOBAL__N_") : size);
        at += size;
    }
    return text_string(&text);
}

const char *name_tag(Arena *arena, const char *symbol)
{
    const char *stable = name_stable(arena, symbol);
    return arena_format(arena, "@%08x", (unsigned)(hash_bytes(stable, strlen(stable), 0) >> 32));
}

static const char *const PREFIXES[] = {
    "libcublas",   "libcuda.",     "libcudadevrt", "libcudensitymat", "libcudnn",    "libcudss",    "libcufft",
    "libcufile",   "libcupqc",     "libcupti",     "libcurand",       "libcusolver", "libcusparse", "libcustatevec",
    "libcutensor", "libnpp",       "libnvblas",    "libnvcomp.",      "libnvcomp_",  "libnvcuvid",  "libnvidia-",
    "libnvinfer",  "libnvJitLink", "libnvjpeg",    "libnvoptix",      "libnvrtc",    "libnvtiff",   "libtensorrt_rtx",
};

bool closed_library_check(const char *name, Error *error)
{
    for (size_t i = 0; name && i < COUNT_OF(PREFIXES); i++)
        if (starts_with(name, PREFIXES[i]))
            return fail(error,
                        "%s is one of NVIDIA's closed libraries, whose licence forbids disassembling them; give cuwhy "
                        "your own or open-source code",
                        name);
    return true;
}
