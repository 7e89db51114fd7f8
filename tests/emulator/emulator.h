// Enough of CUDA to run a test's kernels as host C++, where the sanitizers can watch them. Blocks run one after
// another. A thread runs until it ends or waits for others. With EMULATE_BACKWARDS set, the last block and thread go
// first.
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __maxnreg__(count)
#define __align__(bytes) alignas(bytes)
#define __CUDA_ARCH__ 900

// clang-format off
#define VECTORS(name, T)                                                                                               \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                                 \
    struct name##3 { T x, y, z; };                                                                                     \
    struct alignas(sizeof(T) < 8 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                                      \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                                         \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                                 \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(char, signed char) VECTORS(uchar, unsigned char) VECTORS(short, short) VECTORS(ushort, unsigned short)
VECTORS(int, int) VECTORS(uint, unsigned) VECTORS(longlong, long long) VECTORS(ulonglong, unsigned long long)
VECTORS(float, float) VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
const int warpSize = 32;

namespace emulator {
struct Meeting { unsigned lanes; uint64_t values[32]; };
extern void *dynamic_shared;
void run(const char *name, dim3 grid, dim3 block, size_t shared, void (*thread)(void *), void *context);
int barrier(int vote);              // how many voted
Meeting meet(unsigned mask, uint64_t value); // of the lanes of `mask` that have not ended
unsigned active_lanes();            // those that come to it before they wait for anything else
unsigned lane();
[[noreturn]] void fail(const char *why);

template <class T> auto as_number(T value, int) -> decltype(value % 2, 0LL) { return value; }
template <class T> long long as_number(T, ...) { return 0; }

// What `kernel<<<grid, block>>>` is turned into.
template <class Kernel> auto launch(const char *name, Kernel kernel, dim3 grid, dim3 block, size_t shared = 0, void * = 0)
{
    return [=](auto... arguments) {
        fprintf(stderr, "arguments");
        (fprintf(stderr, " %lld", as_number(arguments, 0)), ...);
        fprintf(stderr, "\n");
        auto thread = [&] { kernel(arguments...); };
        run(name, grid, block, shared, [](void *it) { (*(decltype(thread) *)it)(); }, &thread);
    };
}

template <class T> T read_lane(unsigned mask, T value, unsigned from)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    Meeting met = meet(mask, bits);
    bits = met.lanes >> from & 1 ? met.values[from] : 0x7fedcba97fedcba9; // junk from a lane that is not there
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class T, class Join> T fold(unsigned mask, T value, Join join)
{
    Meeting met = meet(mask, value);
    for (unsigned i = 0; i < 32; i++)
        value = met.lanes >> i & 1 && i != lane() ? join(value, (T)met.values[i]) : value;
    return value;
}
}

template <class T> T __shfl_sync(unsigned mask, T value, int from, int width = 32)
{ return emulator::read_lane(mask, value, (emulator::lane() & -width) + (from & (width - 1))); }
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32)
{ unsigned own = emulator::lane(), from = own ^ bits; return emulator::read_lane(mask, value, from > (own | (width - 1)) ? own : from); }
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned by, int width = 32)
{ unsigned own = emulator::lane(); return emulator::read_lane(mask, value, own % width + by < (unsigned)width ? own + by : own); }
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned by, int width = 32)
{ unsigned own = emulator::lane(); return emulator::read_lane(mask, value, own % width >= by ? own - by : own); }
template <class T> unsigned __match_any_sync(unsigned mask, T value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    emulator::Meeting met = emulator::meet(mask, bits);
    for (unsigned i = 0; i < 32; i++)
        met.lanes &= ~((unsigned)(met.values[i] != bits) << i);
    return met.lanes;
}
template <class T> T __reduce_add_sync(unsigned mask, T value) { return emulator::fold(mask, value, [](T a, T b) { return (T)((unsigned)a + b); }); }
template <class T> T __reduce_min_sync(unsigned mask, T value) { return emulator::fold(mask, value, [](T a, T b) { return a < b ? a : b; }); }
template <class T> T __reduce_max_sync(unsigned mask, T value) { return emulator::fold(mask, value, [](T a, T b) { return a > b ? a : b; }); }
inline unsigned __reduce_or_sync(unsigned mask, unsigned value) { return emulator::fold(mask, value, [](unsigned a, unsigned b) { return a | b; }); }
inline unsigned __ballot_sync(unsigned mask, int vote) { return __reduce_or_sync(mask, (unsigned)!!vote << emulator::lane()); }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__ballot_sync(mask, !vote); }
inline unsigned __activemask() { return emulator::active_lanes(); }
inline void __syncwarp(unsigned mask = ~0u) { emulator::meet(mask, 0); }
inline void __syncthreads() { emulator::barrier(0); }
inline int __syncthreads_count(int vote) { return emulator::barrier(vote); }
inline int __syncthreads_or(int vote) { return emulator::barrier(vote) > 0; }
inline int __syncthreads_and(int vote) { return !emulator::barrier(!vote); }
inline void __threadfence() {}
inline void __threadfence_block() {}

#define ATOMIC(name, result) \
    template <class T, class U> T name(T *at, U given) { T old = *at, value = given; *at = result; return old; }
ATOMIC(atomicAdd, old + value) ATOMIC(atomicSub, old - value) ATOMIC(atomicExch, value)
ATOMIC(atomicMin, value < old ? value : old) ATOMIC(atomicMax, value > old ? value : old)
ATOMIC(atomicAnd, old & value) ATOMIC(atomicOr, old | value) ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1) ATOMIC(atomicDec, !old || old > value ? value : old - 1)
template <class T, class U, class V> T atomicCAS(T *at, U expected, V value) { T old = *at; *at = old == (T)expected ? (T)value : old; return old; }

#define BITS_AS(name, To, From) inline To name(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
BITS_AS(__float_as_int, int, float) BITS_AS(__int_as_float, float, int)
BITS_AS(__float_as_uint, unsigned, float) BITS_AS(__uint_as_float, float, unsigned)
BITS_AS(__double_as_longlong, long long, double) BITS_AS(__longlong_as_double, double, long long)

template <class T, class U> auto min(T a, U b) { return (decltype(a + b))a < (decltype(a + b))b ? a : b; }
template <class T, class U> auto max(T a, U b) { return (decltype(a + b))a > (decltype(a + b))b ? a : b; }
template <class T> T __ldg(const T *at) { return *at; }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(uint64_t bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t)a * b >> 32; }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return (unsigned __int128)a * b >> 64; }
inline float __fdividef(float a, float b) { return a / b; }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf

enum cudaError_t { cudaSuccess };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
typedef void *cudaStream_t;
namespace emulator {
void *allocate(size_t size);
void forget(void *at);
struct OnDevice { OnDevice(); ~OnDevice(); }; // device memory can be reached only while one lives
// A thread's own copy of the memory behind a pointer, which others see only once the thread has ended: the compiler may
// treat a __restrict__ pointer so, whatever barriers there are.
struct Unshared {
    char *home, *seen, *own;
    size_t size;
    template <class P> Unshared(P &pointer) { pointer = (P)copy((char *)pointer); }
    char *copy(char *inside);
    ~Unshared();
};
inline float rcp(float x) { return 1 / x; } // PTX's approximations
inline float rsqrt(float x) { return 1 / sqrtf(x); }
inline float sqrt(float x) { return sqrtf(x); }
inline float ex2(float x) { return exp2f(x); }
inline float lg2(float x) { return log2f(x); }
}
template <class T> cudaError_t cudaMalloc(T **at, size_t size) { return *at = (T *)emulator::allocate(size), cudaSuccess; }
inline cudaError_t cudaFree(void *at) { return emulator::forget(at), cudaSuccess; }
inline cudaError_t cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind) { emulator::OnDevice on; return memcpy(to, from, size), cudaSuccess; }
inline cudaError_t cudaMemset(void *at, int byte, size_t size) { emulator::OnDevice on; return memset(at, byte, size), cudaSuccess; }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char *cudaGetErrorString(cudaError_t) { return ""; }
inline cudaError_t cudaGetDevice(int *device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr, int) { return *value = 1, cudaSuccess; } // one SM
// clang-format on
