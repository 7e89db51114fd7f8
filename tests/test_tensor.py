"""Tensor-core kernels: ptxas's notices, serialised wgmma, and what the limit and the rules say of feeding them."""

import os

import pytest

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


@pytest.mark.parametrize(
    ("lineinfo", "wanted"), [(True, {"reads": "warning"}), (False, {"reads": "note", "waits": "note"})]
)
def test_a_binary_shows_the_waits_but_not_who_wrote_them(cuwhy, nvcc, lineinfo, wanted):
    found = findings(cuwhy.json("check", nvcc(WGMMA, arch="sm_90a", lineinfo=lineinfo)), "serial-mma")
    assert {name: finding["severity"] for name, finding in found.items()} == wanted
    assert not any("ptxas" in finding["message"] for finding in found.values())
