"""Tiles in shared memory: conflicts of matrix moves and asynchronous copies, their layouts, and dynamic sizes."""

import pytest

SOURCE = r"""
#include <cstdint>
#define SHARED(p) (unsigned)__cvta_generic_to_shared(p)
__device__ __forceinline__ void copy16(void *to, const void *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(SHARED(to)), "l"(from)); }
__device__ __forceinline__ void arrive() { asm volatile("cp.async.wait_all;" ::: "memory"); __syncthreads(); }

// Rows of PIECES pieces, PITCH apart. The piece's number is XORed with row / ROWS % MASK.
template <int PIECES, int PITCH, int ROWS, int MASK, bool DOWN = false>
__device__ __forceinline__ void tile(const uint4 *in, unsigned *out, int n) {
    __shared__ uint4 s[64 * PITCH];
    auto at = [&](unsigned row, unsigned piece) { return s + row * PITCH + (piece ^ row / ROWS % MASK); };
    unsigned t = threadIdx.x, sum = 0, a, b, c, d;
#pragma unroll 1
    for (int k = 0; k < n; k++) {
#pragma unroll
        for (unsigned j = 0; j < PIECES / 2; j++) {
            unsigned i = j * 128 + t;
            copy16(DOWN ? at(i % 64, i / 64) : at(i / PIECES, i % PIECES), in + k * 64 * PIECES + i); }
        arrive();
#pragma unroll
        for (unsigned piece = 0; piece < PIECES; piece += 2) {
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(a), "=r"(b), "=r"(c), "=r"(d)
                         : "r"(SHARED(at(t / 32 * 16 + t % 16, piece + t % 32 / 16))));
            sum += a ^ b ^ c ^ d; }
        __syncthreads(); }
    out[blockIdx.x * 128 + t] = sum; }
#define TILE(name, ...) \
    extern "C" __global__ void name(const uint4 *in, unsigned *out, int n) { tile<__VA_ARGS__>(in, out, n); }
TILE(wide, 8, 8, 1, 1)
TILE(wide_padded, 8, 9, 1, 1)
TILE(wide_swizzled, 8, 8, 1, 8)
TILE(narrow, 4, 4, 1, 1)
TILE(narrow_padded, 4, 5, 1, 1)
TILE(narrow_swizzled, 4, 4, 2, 4)
TILE(down_swizzled, 8, 8, 1, 8, true)

extern __shared__ uint4 dynamic[];
extern "C" __global__ void own_rows(const uint4 *in, uint4 *out, int n) {
    __shared__ uint4 s[128][8];
    for (int k = 0; k < n; k++) {
        for (int j = 0; j < 8; j++) copy16(&s[threadIdx.x][j], in + (k * 8 + j) * 128 + threadIdx.x);
        arrive(); }
    out[threadIdx.x] = s[0][threadIdx.x % 8]; }
extern "C" __global__ void dynamic_stages(const uint4 *in, uint4 *out, int n) {
    for (int k = 0; k < n; k++) copy16(dynamic + k * 128 + threadIdx.x, in + k * 128 + threadIdx.x);
    arrive(); out[threadIdx.x] = dynamic[n - threadIdx.x]; }
extern "C" __global__ void dynamic_after_static(const uint4 *in, uint4 *out, int n) {
    __shared__ uint4 s[128];
    s[threadIdx.x] = in[threadIdx.x]; copy16(dynamic + n + threadIdx.x, in + threadIdx.x);
    arrive(); out[threadIdx.x] = s[127 - threadIdx.x]; }
extern "C" __global__ void unrolled(const uint4 *in, uint4 *out, int n) {
    __shared__ uint4 s[256];
    for (int i = threadIdx.x; i < n; i += 128) copy16(s + i, in + i);
    arrive(); out[threadIdx.x] = s[255 - threadIdx.x]; }
extern "C" __global__ void generic_atomic(float **p) { atomicAdd(p[threadIdx.x], 1.f); }
#if __CUDA_ARCH__ >= 900
extern "C" __global__ void dynamic_bulk(uint4 *out, int n) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 ::"l"(out), "r"(SHARED(dynamic)), "r"(n)); }
extern "C" __global__ void stores(uint4 *out, int n) {
    __shared__ uint4 s[64][8];
    unsigned t = threadIdx.x;
    for (int k = 0; k < n; k++) {
        asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%1,%1,%1};"
                     ::"r"(SHARED(&s[t / 32 * 16 + t % 16][t % 32 / 16])), "r"(k) : "memory");
        __syncthreads(); }
    out[t] = s[t / 8][t % 8]; }
#endif
"""

WMMA = """#include <mma.h>
using namespace nvcuda::wmma;
__global__ void __launch_bounds__(32) product(const int4 *in, float *out, int n) {
    __shared__ __align__(128) half s[16][64];
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0.f);
    for (int k = 0; k < n; k++) {
        *(int4 *)&s[k % 4 * 4 + threadIdx.x / 8][threadIdx.x % 8 * 8] = in[k * 32 + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 64; j += 16) {
            load_matrix_sync(a, &s[0][j], 64);
            load_matrix_sync(b, &s[0][48 - j], 64);
            mma_sync(sum, a, b, sum); }
        __syncthreads(); }
    store_matrix_sync(out + blockIdx.x * 1024, sum, 64, mem_row_major); }
"""


@pytest.fixture(scope="module", params=["sm_80", "sm_90"])
def kernels(request, cuwhy, nvcc):
    return cuwhy.kernels(nvcc(SOURCE, arch=request.param), "--block=128")


def conflicts(kernel):
    return [finding for finding in kernel["findings"] if finding["rule"] == "bank-conflict"]


def test_a_padding_and_a_swizzle_are_derived_for_ldmatrix(kernels):
    (finding,) = conflicts(kernels["wide"])
    assert finding["severity"] == "warning" and "72 halves for 64" in finding["fix"] and "row % 8" in finding["fix"]
    assert (finding["facts"]["padding_bytes"], finding["facts"]["swizzle"]) == (16, "Swizzle<3,4,3>")


def test_a_padding_that_moves_the_conflict_to_the_copies_comes_second(kernels):
    (finding,) = conflicts(kernels["narrow"])
    assert finding["fix"].startswith("swizzle") and "row / 2 % 4" in finding["fix"]
    assert "40 halves for 32" in finding["fix"] and "padding_bytes" not in finding["facts"]
    (finding,) = conflicts(kernels["narrow_padded"])
    assert "copy asynchronously" in finding["message"] and "cut the rows to 64 bytes" in finding["fix"]


@pytest.mark.parametrize("name", ["wide_padded", "wide_swizzled", "narrow_swizzled", "down_swizzled"])
def test_the_advised_layouts_are_quiet(kernels, name):
    assert not conflicts(kernels[name])


def test_the_destination_of_an_asynchronous_copy_is_a_note(kernels):
    (finding,) = conflicts(kernels["own_rows"])
    facts = finding["facts"]
    assert finding["severity"] == "note"
    assert (facts["space"], facts["passes"], facts["ideal_passes"], facts["padding_bytes"]) == ("shared", 32, 4, 16)


def test_stmatrix_conflicts_too(cuwhy, nvcc):
    (finding,) = conflicts(cuwhy.kernels(nvcc(SOURCE, arch="sm_90"), "--block=128")["stores"])
    assert "STSM" in finding["evidence"] and finding["facts"]["swizzle"] == "Swizzle<3,4,3>"


def test_dynamic_shared_memory_is_mentioned_just_where_it_is_used(kernels):
    mentioned = {name for name, kernel in kernels.items() if "Dynamic shared memory" in str(kernel["remarks"])}
    assert mentioned == {name for name in kernels if name.startswith("dynamic_")}


def test_padding_a_tile_changes_its_leading_dimensions_and_no_other(cuwhy, tmp_path):
    source = tmp_path / "product.cu"
    source.write_text(WMMA)
    patch = cuwhy.json("fix", source, "--arch=sm_80")["patch"]
    added = "".join(line for line in patch.splitlines() if line.startswith("+ "))
    assert "s[16][72]" in added and added.count(", 72);") == 2 and "store_matrix_sync" not in added
