"""Tiles in shared memory: conflicts of matrix moves and asynchronous copies, their layouts, and dynamic sizes."""

from pathlib import Path

import pytest

PRODUCT = Path(__file__).with_name("gpu") / "tile_product.cu"

PRELUDE = r"""
#include <cstdint>
#define SHARED(p) (unsigned)__cvta_generic_to_shared(p)
__device__ __forceinline__ void copy16(void *to, const void *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(SHARED(to)), "l"(from)); }
__device__ __forceinline__ void arrive() { asm volatile("cp.async.wait_all;" ::: "memory"); __syncthreads(); }
__device__ __forceinline__ unsigned load(unsigned at) {
    unsigned a, b, c, d;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "r"(at));
    return a ^ b ^ c ^ d; }
extern __shared__ __align__(128) uint4 dynamic[];
"""

KERNELS = r"""
// Rows of PIECES pieces, PITCH apart. The piece's number is XORed with row / ROWS % MASK.
template <int PIECES, int PITCH, int ROWS, int MASK, bool DOWN = false>
__device__ __forceinline__ void tile(const uint4 *in, unsigned *out, int n) {
    __shared__ uint4 s[64 * PITCH];
    auto at = [&](unsigned row, unsigned piece) { return s + row * PITCH + (piece ^ row / ROWS % MASK); };
    unsigned t = threadIdx.x, sum = 0;
#pragma unroll 1
    for (int k = 0; k < n; k++) {
#pragma unroll
        for (unsigned j = 0; j < PIECES / 2; j++) {
            unsigned i = j * 128 + t;
            copy16(DOWN ? at(i % 64, i / 64) : at(i / PIECES, i % PIECES), in + k * 64 * PIECES + i); }
        arrive();
#pragma unroll
        for (unsigned piece = 0; piece < PIECES; piece += 2)
            sum += load(SHARED(at(t / 32 * 16 + t % 16, piece + t % 32 / 16)));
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
TILE(half_swizzled, 8, 8, 1, 4)

namespace cute { struct Layout {}; }
__global__ void with_cute(cute::Layout, const uint4 *in, unsigned *out, int n) { tile<8, 8, 1, 1>(in, out, n); }
extern "C" __global__ void two_tiles(const uint4 *in, unsigned *out, int n) {
    tile<16, 16, 1, 1>(in, out, n); tile<4, 4, 1, 1>(in, out + n, n); }
extern "C" __global__ void by_warp(const uint4 *in, unsigned *out, int n) {
    __shared__ uint4 s[512];
    unsigned t = threadIdx.x, start, sum = 0;
    asm("lop3.b32 %0, %1, %2, 32, 0xf8;" : "=r"(start) : "r"(t >> 6 << 8), "r"(t)); // first | (second & 32)
    s[t] = in[t]; __syncthreads();
    for (int k = 0; k < n; k++) sum += load(SHARED(s + start + t % 16 * 8));
    out[t] = sum; }
// The epilogue lays the memory out in rows of 9 pieces, and reads a column.
extern "C" __global__ void dynamic_reused(const uint4 *in, unsigned *out, int n) {
    unsigned t = threadIdx.x, sum = 0;
    for (int k = 0; k < n; k++) {
        copy16(dynamic + t, in + t); arrive();
        sum += load(SHARED(dynamic + t % 16 * 8 + t % 32 / 16)); __syncthreads(); }
    dynamic[t % 8 * 9] = make_uint4(sum, t, t, t); __syncthreads(); out[t] = dynamic[0].x; }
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
extern "C" __global__ void dynamic_bins(const int *in) { atomicAdd((int *)dynamic + in[threadIdx.x], 1); }
extern "C" __global__ void dynamic_reversed(uint4 *out, int n) {
    __shared__ uint4 s[128];
    s[threadIdx.x] = dynamic[n - 1 - threadIdx.x]; __syncthreads(); out[threadIdx.x] = s[1]; }
extern "C" __global__ void reversed(uint4 *out) {
    __shared__ uint4 s[128];
    s[threadIdx.x] = out[0]; __syncthreads(); if (threadIdx.x >= 64) out[threadIdx.x] = s[191 - threadIdx.x]; }
extern "C" __global__ void dynamic_generic(uint4 *out, int n) {
    uint4 *p = n ? out : dynamic; p[threadIdx.x] = out[0]; __syncthreads(); out[threadIdx.x] = p[1]; }
extern "C" __global__ void generic_atomic(float **p) { atomicAdd(p[threadIdx.x], 1.f); }
#if __CUDA_ARCH__ >= 900
extern "C" __global__ void dynamic_bulk(uint4 *out, int n) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 ::"l"(out), "r"(SHARED(dynamic)), "r"(n)); }
template <bool IS_DYNAMIC, bool HAS_MAP> __device__ __forceinline__ void fetch(const void *from, int n) {
    __shared__ __align__(128) uint4 s[IS_DYNAMIC ? 1 : 64];
    unsigned to = SHARED(IS_DYNAMIC ? dynamic : s + 8), barrier = SHARED(s);
    if (HAS_MAP) asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
                              " [%0], [%1, {%2}], [%3];" ::"r"(to), "l"(from), "r"(n), "r"(barrier));
    else asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                      ::"r"(to), "l"(from), "r"(n), "r"(barrier)); }
#define FETCH(name, ...) extern "C" __global__ void name(const char *in, int n) { fetch<__VA_ARGS__>(in + 8192, n); }
FETCH(dynamic_by_map, true, true)
FETCH(static_by_map, false, true)
FETCH(dynamic_in_bulk, true, false)
FETCH(static_in_bulk, false, false)
// In blocks of 8 rows of 16 bytes, which is wgmma's layout without a swizzle.
template <int PIECES> __device__ __forceinline__ void feed(const uint4 *in, float4 *out, uint64_t descriptor, int n) {
    float4 d = {};
    for (int k = 0; k < n; k++) {
        unsigned row = threadIdx.x / PIECES, piece = threadIdx.x % PIECES;
        copy16(dynamic + piece * 64 + row, in + row * n + k * PIECES + piece); arrive();
        asm volatile("wgmma.fence.sync.aligned;"
                     "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
                     "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                     : "+f"(d.x), "+f"(d.y), "+f"(d.z), "+f"(d.w) : "l"(descriptor) : "memory"); }
    out[threadIdx.x] = d; out[n].x = dynamic[threadIdx.x].x; }
extern "C" __global__ void dynamic_feed128(const uint4 *in, float4 *out, uint64_t d, int n) { feed<8>(in, out, d, n); }
extern "C" __global__ void dynamic_feed64(const uint4 *in, float4 *out, uint64_t d, int n) { feed<4>(in, out, d, n); }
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

SOURCE = PRELUDE + KERNELS

# The offset of a row's piece in a stage. All but the first are free of conflicts for some value of `n`.
LAYOUTS = {
    "plain": "stage * 8192 + row * 128 + piece * 16",
    "by_row": "stage * 8192 + row * 128 + (piece ^ row % 8) * 16",
    "by_offset": "(stage * 8192 + row * 128 + piece * 16) ^ ((stage * 8192 + row * 128) >> 3 & 0x70)",
    "from_start": "(stage * 8192 + row * 128 + row % 8 * 16) ^ piece << 4",
    "rotated": "stage * 8192 + row * 128 + (piece + row) % 8 * 16",
    "by_table": "stage * 8192 + row * 128 + (piece ^ (0x73516240 >> row % 8 * 4 & 7)) * 16",
    "by_mask": "stage * 8192 + row * 128 + (piece ^ (row & n)) * 16",
    "padded": "stage * 9216 + row * 144 + piece * 16",
}

PIPELINE = r"""
extern "C" __global__ void NAME(const uint4 *in, unsigned *out, const int *stages, int n) {
    char *start = (char *)dynamic + -SHARED(dynamic) % 1024;
    auto at = [&](int stage, int row, int piece) { return start + (LAYOUT); };
    int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = threadIdx.x % 32, read = 0, sum = 0;
#pragma unroll 1
    for (int k = 0; k < n; k++, read = read == 2 ? 0 : read + 1) {
        copy16(at(stages[k], warp * 4 + lane / 8, lane % 8), in + threadIdx.x); arrive();
#pragma unroll 1
        for (int piece = 0; piece < 8; piece += 2)
            sum += load(SHARED(at(read, warp * 16 + lane % 16, piece + lane / 16))); }
    out[threadIdx.x] = sum; }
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


@pytest.fixture(scope="module", params=["sm_80", "sm_90a"])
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


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a", "sm_120"])
def test_pipelines_with_any_kind_of_swizzle_are_quiet(cuwhy, nvcc, arch):
    source = PRELUDE + "".join(PIPELINE.replace("NAME", name).replace("LAYOUT", at) for name, at in LAYOUTS.items())
    kernels = cuwhy.kernels(nvcc(source, arch=arch), "--block=128")
    assert {name for name in LAYOUTS if conflicts(kernels[name])} == {"plain"}


def test_a_swizzle_that_does_not_fit_is_replaced(kernels):
    (finding,) = conflicts(kernels["half_swizzled"])
    assert finding["facts"]["ways"] == 2 and finding["facts"]["swizzle"] == "Swizzle<3,4,3>"
    assert "in place of the present swizzle" in finding["fix"]


def test_an_offset_put_together_from_bits_of_the_warp_is_followed(kernels):
    assert kernels["by_warp"]["unfollowed_accesses"] == 0 and conflicts(kernels["by_warp"])


def test_each_tile_gets_its_own_layout(kernels):
    (finding,) = conflicts(kernels["two_tiles"])
    assert "Swizzle<3,4,4>" in finding["fix"] and "Swizzle<2,4,3>" in finding["fix"]


def test_an_epilogue_that_reuses_the_memory_does_not_hide_the_layout(kernels):
    (finding,) = conflicts(kernels["dynamic_reused"])
    assert finding["facts"]["swizzle"] == "Swizzle<3,4,3>" and "in this loop" in finding["fix"]


def test_cute_counts_a_swizzle_in_elements(kernels):
    (finding,) = conflicts(kernels["with_cute"])
    assert "composition(Swizzle<3,3,3>{}, atom), if its elements have 2 bytes" in finding["fix"]


def test_the_destination_of_an_asynchronous_copy_conflicts_too(kernels):
    (finding,) = conflicts(kernels["own_rows"])
    facts = finding["facts"]
    assert finding["severity"] == "warning"
    assert (facts["space"], facts["passes"], facts["ideal_passes"], facts["padding_bytes"]) == ("shared", 32, 4, 16)


@pytest.fixture(scope="module")
def hopper(cuwhy, nvcc):
    return cuwhy.kernels(nvcc(SOURCE, arch="sm_90a"), "--block=128")


def test_stmatrix_conflicts_too(hopper):
    (finding,) = conflicts(hopper["stores"])
    assert "STSM" in finding["evidence"] and finding["facts"]["swizzle"] == "Swizzle<3,4,3>"


@pytest.mark.parametrize("row", [64, 128])
def test_a_tile_of_wgmma_gets_one_of_its_modes_and_no_padding(hopper, row):
    (finding,) = conflicts(hopper[f"dynamic_feed{row}"])
    assert f"the {row}-byte swizzle mode" in finding["fix"] and "padding_bytes" not in finding["facts"]


def test_a_matrix_product_leads_with_its_conflict_though_the_grid_is_unknown(cuwhy, nvcc):
    def product(*flags):
        return cuwhy.kernels(nvcc(PRODUCT, *flags, arch="sm_80"))["product"]

    first = product()["findings"][0]
    assert (first["rule"], first["severity"], first["facts"]["swizzle"]) == (
        "bank-conflict",
        "warning",
        "Swizzle<3,4,3>",
    )
    tuned = product("-DTUNED")
    assert not conflicts(tuned) and tuned["limit"]["kind"] != "dram"
    assert all(finding["severity"] == "note" for finding in tuned["findings"])


def test_dynamic_shared_memory_is_mentioned_just_where_it_is_used(kernels):
    mentioned = {name for name, kernel in kernels.items() if "Dynamic shared memory" in str(kernel["remarks"])}
    assert mentioned == {name for name in kernels if name.startswith("dynamic_")}


def test_padding_a_tile_changes_its_leading_dimensions_and_no_other(cuwhy, tmp_path):
    source = tmp_path / "product.cu"
    source.write_text(WMMA)
    patch = cuwhy.json("fix", source, "--arch=sm_80")["kernels"][0]["patch"]
    added = "".join(line for line in patch.splitlines() if line.startswith("+ "))
    assert "s[16][72]" in added and added.count(", 72);") == 2 and "store_matrix_sync" not in added
