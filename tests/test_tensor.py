"""Tensor-core kernels: ptxas's notices, serialised wgmma, and what the limit and the rules say of feeding them."""

import os
import subprocess

import pytest

HOPPER = "-gencode=arch=compute_90a,code=sm_90a"
WGMMA = r"""
#include <cstdint>
__device__ __forceinline__ void step(float (&d)[4], uint64_t a)
{
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a));
}
#define DO(what) asm volatile("wgmma." what ";" ::: "memory")
enum { READS, PIPELINED, OVERLAPPED, WAITS };
template <int HOW> __device__ __forceinline__ void multiply(float4 *out, uint64_t a, int n)
{
    float d[4] = {}, seen = 0;
    for (int i = 0; i < n; i++) {
#pragma unroll
        for (int k = 0; k < 4; k++) {
            if (k == 0 || HOW >= OVERLAPPED)
                DO("fence.sync.aligned");
            step(d, a + 2 * k);
            if (k == 3 || HOW >= OVERLAPPED)
                DO("commit_group.sync.aligned");
            if (HOW == OVERLAPPED)
                DO("wait_group.sync.aligned 1");
            if (HOW == WAITS)
                DO("wait_group.sync.aligned 0");
        }
        if (HOW == READS)
            seen += d[0];
        if (HOW < OVERLAPPED)
            DO("wait_group.sync.aligned 0");
    }
    DO("wait_group.sync.aligned 0");
    out[blockIdx.x * 128 + threadIdx.x] = make_float4(d[0] + seen, d[1], d[2], d[3]);
}
__global__ void reads(float4 *out, uint64_t a, int n) { multiply<READS>(out, a, n); }
__global__ void pipelined(float4 *out, uint64_t a, int n) { multiply<PIPELINED>(out, a, n); }
__global__ void overlapped(float4 *out, uint64_t a, int n) { multiply<OVERLAPPED>(out, a, n); }
__global__ void waits(float4 *out, uint64_t a, int n) { multiply<WAITS>(out, a, n); }
__global__ void regroups(float *out)
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    out[threadIdx.x] = 1;
}
"""


def findings(report, rule):
    return {k["bare_name"]: f for k in report["kernels"] for f in k["findings"] if f["rule"] == rule}


def test_ptxas_is_quoted_from_a_fresh_and_a_cached_build(cuwhy, tmp_path):
    source = tmp_path / "k.cu"
    source.write_text(WGMMA)
    os.utime(source, (0, 0))
    env = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "CUWHY_BUILD_CACHE": ""}
    found = findings(cuwhy.json("check", source, "--arch=sm_90a", env=env), "serial-mma")
    assert list(found) == ["reads"] and found["reads"]["severity"] == "warning"
    assert "ptxas serialised" in found["reads"]["message"] and "reading accumulator" in found["reads"]["why"]
    assert any(path.is_file() for path in (tmp_path / "cache").rglob("*"))
    text = " ".join(cuwhy("check", source, "--arch=sm_90a", env=env).stdout.split())
    assert "ptxas serialised" in text and "(C7517)" in text and "'setmaxnreg' ignored" in text


@pytest.mark.parametrize("kind", ["-cubin", "-c"])
@pytest.mark.parametrize(
    ("lineinfo", "wanted"), [(True, {"reads": "warning"}), (False, {"reads": "note", "waits": "note"})]
)
def test_a_binary_shows_the_waits_but_not_who_wrote_them(cuwhy, nvcc, lineinfo, wanted, kind):
    built = nvcc(WGMMA, HOPPER, kind=kind, arch=None, lineinfo=lineinfo)
    found = findings(cuwhy.json("check", built), "serial-mma")
    assert {name: finding["severity"] for name, finding in found.items()} == wanted
    assert not any("ptxas" in finding["message"] for finding in found.values())


@pytest.mark.parametrize(("grid", "severity"), [(132, "warning"), (132 * 12, "note")])
def test_other_warpgroups_fill_the_waits(cuwhy, nvcc, grid, severity):
    report = cuwhy.json(
        "check", nvcc(WGMMA, arch="sm_90a"), f"--grid={grid}", "--block=128", "--shared=1024", "--arg=n=500"
    )
    assert findings(report, "serial-mma")["reads"]["severity"] == severity


def test_the_limit_names_the_waits(cuwhy, nvcc):
    said = limits(cuwhy.json("check", nvcc(WGMMA, arch="sm_90a"), "--grid=132", "--block=128", "--arg=n=500"))
    assert {name for name, limit in said.items() if "after each wgmma" in limit["message"]} == {"reads", "waits"}
    assert said["reads"]["predicted_us"] > 1.5 * said["pipelined"]["predicted_us"]


@pytest.mark.parametrize("is_source", [True, False])
def test_an_assert_is_named_as_what_serialises(cuwhy, nvcc, is_source):
    source = "#include <cassert>\n" + WGMMA.replace("{ multiply<PIPELINED>", "{ assert(n > 0); multiply<PIPELINED>")
    cubin = nvcc(source, arch="sm_90a", lineinfo=False)
    report = cuwhy.json("check", cubin.with_name("k.cu") if is_source else cubin, "--arch=sm_90a")
    finding = findings(report, "serial-mma")["pipelined"]
    assert finding["severity"] == "warning" and "-DNDEBUG" in finding["fix"]


TMA = r"""
#include <cstdint>
#define D(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define DO(what) asm volatile("wgmma." what ";" ::: "memory")
template <uint64_t SWIZZLE, bool BY_TMA, int STAGES = 2>
__device__ __forceinline__ void multiply(float *out, const void *map, int n)
{
    extern __shared__ __align__(1024) char shared[];
    unsigned tile = __cvta_generic_to_shared(shared), barrier = tile + 32768;
    float d[20] = {};
    for (int i = 0; i < n; i++) {
        if (BY_TMA && threadIdx.x == 0)
            asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                         "[%0], [%1, {%2, %2}], [%3];"
                         :: "r"(tile + i % 2 * 16384), "l"(map), "r"(i), "r"(barrier) : "memory");
        __syncthreads();
        DO("fence.sync.aligned");
#pragma unroll
        for (int k = 0; k < 16; k++)
            asm volatile("wgmma.mma_async.sync.aligned.m64n40k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,"
                         "%12,%13,%14,%15,%16,%17,%18,%19}, %20, %20, 1, 1, 1, 0, 0;"
                         : D(0), D(4), D(8), D(12), D(16)
                         : "l"(SWIZZLE << 62 | (tile / 16 + i % STAGES * 1024 + 2 * k & 0x3fff)));
        DO("commit_group.sync.aligned");
        DO("wait_group.sync.aligned 0");
    }
    for (int i = 0; i < 20; i++)
        out[(blockIdx.x * 20 + i) * 128 + threadIdx.x] = d[i];
}
__global__ void rows_16(float *out, const void *map, int n) { multiply<0, true>(out, map, n); }
__global__ void rows_32(float *out, const void *map, int n) { multiply<3, true>(out, map, n); }
__global__ void rows_64(float *out, const void *map, int n) { multiply<2, true>(out, map, n); }
__global__ void rows_128(float *out, const void *map, int n) { multiply<1, true>(out, map, n); }
__global__ void keeps_a(float *out, const void *map, int n) { multiply<2, true, 1>(out, map, n); }
__global__ void resident(float *out, const void *map, int n) { multiply<0, false>(out, map, n); }
"""


def test_the_rows_that_tma_copies_are_as_wide_as_the_swizzle(cuwhy, nvcc):
    report = cuwhy.json("check", nvcc(TMA, arch="sm_90a"), "--block=128")
    found = {name: (f["facts"]["row_bytes"], f["severity"]) for name, f in findings(report, "narrow-access").items()}
    found.pop("keeps_a", None)
    assert limits(report)["keeps_a"]["uses"]["tma"] < limits(report)["keeps_a"]["uses"]["tensor"]
    assert found == {"rows_16": (16, "warning"), "rows_32": (32, "warning"), "rows_64": (64, "note")}
    assert limits(report)["rows_16"]["message"].startswith("TMA") and "tma" not in limits(report)["resident"]["uses"]


@pytest.mark.parametrize(("kernel", "us", "warned"), [("rows_16", 2600, ["narrow-access"]), ("rows_128", 600, [])])
def test_the_counters_traffic_is_tmas_and_not_the_epilogues(cuwhy, nvcc, kernel, us, warned):
    scattered = TMA.replace(
        "(blockIdx.x * 20 + i) * 128 + threadIdx.x", "(blockIdx.x * 256 + threadIdx.x) * 64 + 3 * i"
    )
    words = [cuwhy.path.with_name("observed_probe"), nvcc(scattered, arch="sm_90a"), kernel, "1056"]
    printed = subprocess.check_output([*words, "steps=100", f"us={us}", "dram=1e9", "l2=0.9"], text=True)
    assert [line.split("\t")[1] for line in printed.splitlines() if line.startswith("warning")] == warned


MMA = r"""
#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda::wmma;
enum { N = 4096, PITCH = 72 };
typedef fragment<accumulator, 16, 16, 16, float> Sum;
__device__ __forceinline__ void multiply(Sum &sum, const half *a, const half *b, int pitch)
{
    fragment<matrix_a, 16, 16, 16, half, row_major> x;
    fragment<matrix_b, 16, 16, 16, half, col_major> y;
    for (int k = 0; k < 64; k += 16) {
        load_matrix_sync(x, a + threadIdx.x / 128 * 16 * pitch + k, pitch);
        load_matrix_sync(y, b + threadIdx.x / 32 % 4 * 16 * pitch + k, pitch);
        mma_sync(sum, x, y, sum);
    }
}
enum { DIRECT, HALVES, STAGED, COPIED, BUFFERED };
template <int HOW> __device__ __forceinline__ void stage(half *tile, const half *from)
{
    half *to = tile + threadIdx.x / 8 * PITCH + threadIdx.x % 8 * 8;
    const half *mine = from + threadIdx.x / 8 * N + threadIdx.x % 8 * 8;
    if (HOW == HALVES)
        for (int step = 0, row = threadIdx.x / 64; step < 8; step++, row += 8)
            tile[row * PITCH + threadIdx.x % 64] = from[row * N + threadIdx.x % 64];
    else if (HOW == STAGED)
        *(uint4 *)to = *(const uint4 *)mine;
    else
        __pipeline_memcpy_async(to, mine, 16);
}
template <int HOW> __device__ __forceinline__ void product(float *c, const half *a, const half *b)
{
    __shared__ __align__(32) half tiles[2][2][64 * PITCH];
    a += blockIdx.y * 64 * N, b += blockIdx.x * 64 * N;
    Sum sum;
    fill_fragment(sum, 0);
    if (HOW == BUFFERED)
        stage<HOW>(tiles[0][0], a), stage<HOW>(tiles[0][1], b), __pipeline_commit();
#pragma unroll 1
    for (int k = 0; k < N; k += 64) {
        int now = HOW == BUFFERED ? k / 64 % 2 : 0;
        if (HOW == DIRECT) {
            multiply(sum, a + k, b + k, N);
            continue;
        }
        if (HOW != BUFFERED)
            __syncthreads(), stage<HOW>(tiles[0][0], a + k), stage<HOW>(tiles[0][1], b + k);
        if (HOW == COPIED)
            __pipeline_commit();
        if (HOW >= COPIED)
            __pipeline_wait_prior(0);
        __syncthreads();
        if (HOW == BUFFERED && k + 64 < N)
            stage<HOW>(tiles[!now][0], a + k + 64), stage<HOW>(tiles[!now][1], b + k + 64), __pipeline_commit();
        multiply(sum, tiles[now][0], tiles[now][1], PITCH);
    }
    c += (blockIdx.y * 64 + threadIdx.x / 128 * 16) * N + blockIdx.x * 64 + threadIdx.x / 32 % 4 * 16;
    store_matrix_sync(c, sum, N, mem_row_major);
}
__global__ void direct(float *c, const half *a, const half *b) { product<DIRECT>(c, a, b); }
__global__ void rounded(float *c, const float *a, const float *b)
{
    int row = blockIdx.y * 64 + threadIdx.x / 128 * 16, column = blockIdx.x * 64 + threadIdx.x / 32 % 4 * 16;
    fragment<matrix_a, 16, 16, 8, precision::tf32, row_major> x;
    fragment<matrix_b, 16, 16, 8, precision::tf32, col_major> y;
    fragment<accumulator, 16, 16, 8, float> sum;
    fill_fragment(sum, 0);
    for (int k = 0; k < N; k += 8) {
        load_matrix_sync(x, a + row * N + k, N);
        load_matrix_sync(y, b + column * N + k, N);
        for (int i = 0; i < 4; i++)
            x.x[i] = __float_to_tf32(x.x[i]), y.x[i] = __float_to_tf32(y.x[i]);
        mma_sync(sum, x, y, sum);
    }
    store_matrix_sync(c + row * N + column, sum, N, mem_row_major);
}
__global__ void halves(float *c, const half *a, const half *b) { product<HALVES>(c, a, b); }
__global__ void staged(float *c, const half *a, const half *b) { product<STAGED>(c, a, b); }
__global__ void copied(float *c, const half *a, const half *b) { product<COPIED>(c, a, b); }
__global__ void buffered(float *c, const half *a, const half *b) { product<BUFFERED>(c, a, b); }
"""
TCGEN05 = r"""
__device__ __forceinline__ void multiply(unsigned sum, unsigned long long a, unsigned shape, int n)
{
    for (int i = 0; threadIdx.x == 0 && i < n; i++)
        asm volatile("{.reg .pred p; setp.ne.b32 p, %3, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %1, %2, p;}"
                     :: "r"(sum), "l"(a + i), "r"(shape), "r"(i));
}
__global__ void any_shape(unsigned sum, unsigned long long a, unsigned shape, int n) { multiply(sum, a, shape, n); }
__global__ void wide(unsigned sum, unsigned long long a, int n) { multiply(sum, a, 128 / 16 << 24 | 256 / 8 << 17, n); }
__global__ void slim(unsigned sum, unsigned long long a, int n) { multiply(sum, a, 128 / 16 << 24 | 64 / 8 << 17, n); }
"""


def limits(report):
    return {kernel["bare_name"]: kernel["limit"] for kernel in report["kernels"]}


@pytest.mark.parametrize(
    ("rule", "says", "wanted"),
    [
        ("serial-loads", "main loop", {"halves", "staged", "copied"}),
        ("narrow-access", "2 bytes", {"halves"}),
    ],
)
def test_each_step_of_a_matrix_product_gets_its_note(cuwhy, nvcc, rule, says, wanted):
    found = findings(cuwhy.json("check", nvcc(MMA), "--block=512", "--grid=12,11"), rule)
    assert {name: f["severity"] for name, f in found.items() if says in f["message"]} == dict.fromkeys(wanted, "note")


@pytest.mark.parametrize(("grid", "severity"), [((), "note"), (("--grid=64,64",), "warning")])
def test_fragments_from_global_memory_are_a_warning_once_their_repeats_are_counted(cuwhy, nvcc, grid, severity):
    found = findings(cuwhy.json("check", nvcc(MMA), "--block=512", *grid), "no-reuse")
    assert {name: f["severity"] for name, f in found.items()} == {"direct": severity, "rounded": severity}
    assert all("fragments" in finding["message"] for finding in found.values())


def test_the_limit_says_what_starves_the_tensor_cores(cuwhy, nvcc):
    said = limits(cuwhy.json("check", nvcc(MMA), "--block=512", "--grid=64,64"))
    assert all("tensor cores run at" in limit["message"] for limit in said.values())
    assert said["direct"]["uses"]["tensor"] < said["buffered"]["uses"]["tensor"]
    assert "starved by loads of fragments from global memory" in said["direct"]["message"]
    assert said["buffered"]["predicted_us"] < said["copied"]["predicted_us"]


def test_the_limit_says_what_it_cannot_price(cuwhy, nvcc):
    flat = MMA.replace("blockIdx.y", "(blockIdx.x / 64)")
    assert "needs the launch" in limits(cuwhy.json("check", nvcc(flat), "--block=512"))["buffered"]["message"]
    limit = limits(cuwhy.json("check", nvcc(TCGEN05, arch="sm_100a")))["any_shape"]
    assert "tcgen05" in limit["message"] and "tensor" not in limit["uses"]


def test_tcgen05_is_priced_by_its_descriptor(cuwhy, nvcc):
    report = cuwhy.json("check", nvcc(TCGEN05, arch="sm_100a"), "--grid=1480", "--block=128", "--arg=n=1000")
    said = limits(report)
    assert said["wide"]["kind"] == "compute" and said["wide"]["message"].startswith("the tensor cores")
    for name, columns in ("wide", 256), ("slim", 64):
        multiply_adds = 1480 * 1000 * 128 * columns * 16
        assert said[name]["floor_us"] == pytest.approx(multiply_adds / (148 * 4096 * 1980), rel=0.02)
    assert not findings(report, "idle-threads")
