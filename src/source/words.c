// The words that C++ and the CUDA toolkit define: keywords, types, and functions without effects.
#include <pthread.h>

#include "source/syntax.h"

// Each spelling is a prefix, a stem and a suffix from lists separated by spaces, in which "~" is nothing.
static const struct {
    Role role;
    const char *prefixes, *stems, *suffixes;
} roles[] = {
    {ROLE_KEYWORD, "~",
     "if else for while do switch case default break continue return goto try catch throw new delete this operator "
     "template namespace using public private protected asm __asm __asm__ true false nullptr requires co_await "
     "co_return co_yield and or not xor",
     "~"},
    {ROLE_QUALIFIER, "~",
     "const constexpr consteval constinit volatile __volatile__ static extern inline register mutable thread_local "
     "typedef typename friend virtual explicit __restrict __restrict__ __shared__ __device__ __host__ __global__ "
     "__constant__ __managed__ __forceinline__ __noinline__ __inline__ __grid_constant__",
     "~"},
    {ROLE_ATTRIBUTE, "~",
     "__attribute__ __declspec __align__ __builtin_align__ alignas __launch_bounds__ __maxnreg__ __cluster_dims__ "
     "noexcept decltype sizeof alignof static_assert _Pragma",
     "~"},
    {ROLE_CLASS_KEY, "~", "struct class union enum", "~"},
    {ROLE_TYPE_WORD, "~", "void bool char short int long float double signed unsigned auto __int128", "~"},
    {ROLE_CAST, "~", "static reinterpret const", "_cast"},
    {ROLE_ASSIGNMENT, "~", "~ + - * / % & | ^ << >>", "="},
    {ROLE_STEP, "~", "++ --", "~"},
    {ROLE_PURE_CALL, "~ __",
     "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh sinpi cospi exp exp2 exp10 expm1 log log2 "
     "log10 log1p logb ilogb pow sqrt rsqrt cbrt rcbrt hypot rhypot norm3d rnorm3d norm4d erf erfc erfinv erfcinv "
     "erfcx normcdf normcdfinv tgamma lgamma fabs fmin fmax fdim fma fmod remainder floor ceil trunc round rint lrint "
     "llrint lround llround nearbyint copysign ldexp scalbn nextafter fdivide saturate isnan isinf isfinite signbit",
     "~ f"},
    {ROLE_PURE_CALL, "~ u l ll ull", "min max abs", "~"},
    {ROLE_PURE_CALL, "__", "popc clz ffs brev", "~ ll"},
    {ROLE_PURE_CALL, "__ __u", "mul24 mulhi mul64hi sad hadd rhadd", "~"},
    {ROLE_PURE_CALL, "__",
     "ldg byte_perm funnelshift_l funnelshift_r funnelshift_lc funnelshift_rc dp4a dp2a_lo dp2a_hi fns builtin_expect "
     "float_as_int float_as_uint int_as_float uint_as_float double_as_longlong longlong_as_double hiloint2double "
     "double2hiint double2loint low2float high2float low2half high2half halves2half2 half22float2 floats2half2_rn "
     "float22half2_rn half_as_ushort ushort_as_half bfloat1622float2 floats2bfloat162_rn",
     "~"},
    {ROLE_PURE_CALL, "__f __d __", "add sub mul div rcp sqrt rsqrt fma fmaf", "_rn _rz _ru _rd"},
    {ROLE_PURE_CALL, "__float2 __double2 __int2 __uint2 __ll2 __ull2 __half2 __bfloat162",
     "float double int uint ll ull half half2 bfloat16", "~ _rn _rz _ru _rd"},
    {ROLE_PURE_CALL, "__h", "add sub mul div fma neg abs min max", "~ 2"},
    {ROLE_PURE_CALL, "h h2", "exp log sqrt rsqrt rcp sin cos", "~"},
    {ROLE_PURE_CALL, "tex", "1D 2D 3D Cubemap", "~ fetch Lod Grad Layered gather"},
    {ROLE_PURE_CALL, "make_", "char uchar short ushort int uint long ulong longlong ulonglong float double half",
     "1 2 3 4"},
    {ROLE_ORDERED_CALL, "__syncthreads", "~ _count _and _or", "~"},
    {ROLE_ORDERED_CALL, "__threadfence", "~ _block _system", "~"},
    {ROLE_ORDERED_CALL, "__", "shfl shfl_up shfl_down shfl_xor ballot any all match_any", "_sync"},
    {ROLE_ORDERED_CALL, "__reduce_", "add min max and or xor", "_sync"},
    {ROLE_ORDERED_CALL, "~", "__syncwarp __activemask __nanosleep clock clock64", "~"},
};

static const struct {
    uint64_t size;
    const char *scalars, *vector_stems;
} sizes[] = {
    {1, "int8_t uint8_t uchar __nv_fp8_e4m3 __nv_fp8_e5m2", "char uchar"},
    {2, "int16_t uint16_t ushort char16_t half __half nv_bfloat16 __nv_bfloat16",
     "short ushort half __half nv_bfloat16 __nv_bfloat16"},
    {4, "int32_t uint32_t uint char32_t", "int uint float dim"},
    {8, "int64_t uint64_t ulong size_t ssize_t ptrdiff_t intptr_t uintptr_t cudaTextureObject_t",
     "long ulong longlong ulonglong double"},
    {16, "__int128_t __uint128_t", ""},
};

// Made once for all files, and kept as long as the program runs.
static Arena memory;
static Tokens words = {.names.arena = &memory};

static const char *next_word(const char *word)
{
    word += strcspn(word, " ");
    return word + (*word == ' ');
}

static Name *join(const char *prefix, const char *stem, const char *suffix)
{
    char text[64];
    size_t size = 0;
    const char *parts[] = {prefix, stem, suffix};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        size_t length = strcspn(parts[i], " ~");
        memcpy(text + size, parts[i], length);
        size += length;
    }
    return tokens_name(&words, text, size);
}

static void list_types(uint64_t size, const char *scalars, const char *vector_stems)
{
    Type *types = NEW_ARRAY(&memory, Type, 5); // by number of components
    types[0] = (Type){.size = size, .alignment = size, .is_scalar = true, .is_plain = true};
    for (const char *scalar = scalars; *scalar; scalar = next_word(scalar))
        join("", scalar, "")->type = &types[0];
    for (uint64_t count = 1; count <= 4; count++) {
        uint64_t alignment = count == 3 ? size : MIN(size * count, 16);
        types[count] = (Type){.size = size * count, .alignment = alignment, .is_plain = true, .is_vector = true};
        for (const char *stem = vector_stems; *stem; stem = next_word(stem))
            join("", stem, &"0 1 2 3 4"[2 * count])->type = &types[count];
    }
}

static void list_words(void)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        for (const char *prefix = roles[i].prefixes; *prefix; prefix = next_word(prefix))
            for (const char *stem = roles[i].stems; *stem; stem = next_word(stem))
                for (const char *suffix = roles[i].suffixes; *suffix; suffix = next_word(suffix))
                    join(prefix, stem, suffix)->role = roles[i].role;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        list_types(sizes[i].size, sizes[i].scalars, sizes[i].vector_stems);
}

const Name *word_find(const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_words);
    return map_get(&words.names, text, strlen(text));
}

void tokens_learn_words(Tokens *tokens)
{
    for (uint32_t i = 0; i < tokens->names.capacity; i++) {
        Name *name = tokens->names.entries[i].value;
        const Name *word = name ? word_find(name->text) : NULL;
        if (word) {
            name->role = word->role;
            name->type = word->type;
        }
    }
}
