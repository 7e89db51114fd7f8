"""The native decoder, against nvdisasm, and what happens when neither can read an instruction."""

import re
import struct
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
UNSEEN = HERE / "decoder_cases.cu"
EXAMPLES = HERE.parent / "examples"
ARCHITECTURES = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"]
NO_TOOLS = {name: "/no/such/tool" for name in ("CUWHY_NVDISASM", "CUWHY_NVCC", "CUWHY_PTXAS")}
STRIDED = "__global__ void k(float *out, const float *in) { out[threadIdx.x * 32] = in[threadIdx.x * 32] * %d; }"


def compare(cuwhy, arch, cubin):
    done = subprocess.run(
        [cuwhy.path.with_name("forms_compare"), arch, "1000000", cubin], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"0 of (\d+) compared disagree", done.stdout)[1]) > 500


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_unseen_code_is_decoded_as_nvdisasm_reads_it(cuwhy, nvcc, arch):
    cubin = nvcc(nvcc(UNSEEN, kind="-ptx", arch="compute_75"), arch=arch)
    compare(cuwhy, arch, cubin)
    native, listed = (cuwhy.json("check", cubin, "--all", env={"CUWHY_DECODER": way}) for way in ("native", "nvdisasm"))
    assert native == listed and any(kernel["findings"] for kernel in native["kernels"])


@pytest.mark.parametrize(("arch", "flag"), [("sm_75", "-rdc=true"), ("sm_90", "-rdc=true"), ("sm_120", "-G")])
def test_relocations_and_debug_code(cuwhy, nvcc, arch, flag):
    compare(cuwhy, arch, nvcc(UNSEEN, flag, arch=arch))


def score(cuwhy, folder, *cubins):
    done = subprocess.run([cuwhy.path.with_name("forms_score"), folder, *cubins], capture_output=True, text=True)
    assert done.returncode == 0 and "unknown in" not in done.stdout, done.stdout + done.stderr
    return sum(map(int, re.findall(r"(\d+) of \1 kernels in full", done.stdout)))


@pytest.mark.parametrize("arch", ["sm_86", "sm_120"])
def test_the_examples_are_decoded_in_full(cuwhy, nvcc, tmp_path, arch):
    sources = [*EXAMPLES.glob("*.cu"), *EXAMPLES.glob("*/tuned.cu")]
    assert score(cuwhy, tmp_path, *(nvcc(source, arch=arch) for source in sources)) >= len(sources)


def test_two_operands_that_are_read_from_the_same_bits(cuwhy, nvcc, tmp_path):
    source = '__global__ void k(int *p) { asm volatile("bar.sync %0, %1;" :: "r"(p[threadIdx.x]), "r"(p[99])); }'
    assert score(cuwhy, tmp_path, nvcc(source)) == 1


@pytest.mark.parametrize(
    ("kind", "rest"),
    [
        ("m64n32k64.f32.e5m2.e4m3", "%16, %16, %17, 0, 1, 1, -1"),
        ("m64n64k64.f16.e4m3.e5m2", "{%17, %17, %17, %17}, %16, %17, 0, 1, 1, 1"),
        ("m64n32k64.s32.u8.s8", "%16, %16, %17, 0, 1"),
        ("m64n32k16.f32.tf32.tf32", "{%17, %17, %17, %17}, %16, %17, 1, 1, 1, 1"),
    ],
)
def test_a_sparse_wgmma_of_a_width_that_the_zoo_lacks(cuwhy, nvcc, tmp_path, kind, rest):
    names, sums = ", ".join(f"%{i}" for i in range(16)), ", ".join(f'"+r"(sums[{i}])' for i in range(16))
    source = f"""__global__ void k(int *p, long long tile) {{
        int sums[16], metadata = p[threadIdx.x];
        for (int i = 0; i < 16; i++) sums[i] = p[threadIdx.x + 128 * i];
        asm volatile("wgmma.fence.sync.aligned;");
        for (int i = 0; i < 2; i++)
            asm volatile("wgmma.mma_async.sp.sync.aligned.{kind} {{{names}}}, {rest};"
                         : {sums} : "l"(tile), "r"(metadata));
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" : {sums});
        for (int i = 0; i < 16; i++) p[threadIdx.x + 128 * i] = sums[i];
    }}"""
    assert score(cuwhy, tmp_path, nvcc(source, arch="sm_90a")) == 1


@pytest.mark.parametrize("arch", ["sm_86", "sm_120"])
def test_an_mbarrier_at_a_generic_address(cuwhy, nvcc, tmp_path, arch):
    source = """__global__ void k(long long **barriers, long long *states) {
        long long *barrier = barriers[threadIdx.x] + 5;
        asm volatile("mbarrier.init.b64 [%0], 96;" :: "l"(barrier));
        asm volatile("cp.async.mbarrier.arrive.b64 [%0];" :: "l"(barrier));
        asm volatile("mbarrier.arrive.b64 %0, [%1];" : "=l"(states[threadIdx.x]) : "l"(barrier));
        asm volatile("mbarrier.arrive_drop.b64 _, [%0];" :: "l"(barrier));
    }"""
    assert score(cuwhy, tmp_path, nvcc(source, arch=arch)) == 1


def test_check_diff_and_show_of_a_binary_need_no_toolkit(cuwhy, nvcc):
    before, after = nvcc(STRIDED % 3), nvcc(STRIDED % 5)
    (kernel,) = cuwhy.kernels(before, env=NO_TOOLS).values()
    assert kernel["findings"][0]["rule"] == "uncoalesced" and not kernel["gaps"]
    assert re.search(r"\+ \w+ +FMUL R\d+, R\d+, 5\b", cuwhy("diff", before, after, "--sass", env=NO_TOOLS).stdout)
    assert re.search(r"STG\.E desc\[UR\d+\]\[R\d+\.64\], R\d+", cuwhy("show", before, env=NO_TOOLS).stdout)


def with_change(cubin, path, find, change):
    """Only for cuwhy's own decoder: nvdisasm is never given such a file."""
    data = bytearray(cubin.read_bytes())
    change(data, find(data))
    path.write_bytes(data)
    return path


@pytest.fixture
def strange(nvcc, tmp_path):
    """The multiplication by 3 has a bit set that no form has."""

    def set_bit(data, at):
        data[at + 8] |= 0x80

    return with_change(nvcc(STRIDED % 3), tmp_path / "k.cubin", lambda data: data.index(struct.pack("<f", 3)), set_bit)


def test_an_unknown_form_is_never_guessed_at(cuwhy, nvcc, strange):
    (kernel,) = cuwhy.kernels(strange, env=NO_TOOLS).values()
    assert kernel["registers"] and not kernel["findings"]
    assert "cannot be decoded" in kernel["gaps"][0] and "nvdisasm" in kernel["gaps"][0]
    assert "no findings" not in cuwhy(strange, env=NO_TOOLS).stdout.splitlines()[-1]
    assert cuwhy.json("diff", nvcc(STRIDED % 3), strange, env=NO_TOOLS)["kernels"][0]["verdict"] == "changed"


def test_an_unknown_form_falls_back_on_nvdisasm(cuwhy, nvcc, strange, tmp_path):
    listing = subprocess.run(["nvdisasm", "--print-code", nvcc(STRIDED % 3)], check=True, capture_output=True).stdout
    (tmp_path / "listing").write_bytes(listing)
    stand_in = tmp_path / "nvdisasm"
    stand_in.write_text(f"#!/bin/sh\ncat '{tmp_path / 'listing'}'\n")
    stand_in.chmod(0o755)
    (kernel,) = cuwhy.kernels(strange, env={"CUWHY_NVDISASM": stand_in}).values()
    assert kernel["findings"][0]["rule"] == "uncoalesced" and not kernel["gaps"]


def test_a_newer_architecture_is_partly_analysed(cuwhy, nvcc, tmp_path):
    def set_architecture(data, at):
        data[at] = 130

    cubin = with_change(nvcc(STRIDED % 3, arch="sm_120"), tmp_path / "k.cubin", lambda data: 49, set_architecture)
    (kernel,) = cuwhy.kernels(cubin, env=NO_TOOLS).values()
    assert kernel["arch"] == "sm_130" and not kernel["findings"] and "newer than cuwhy" in kernel["gaps"][-1]
