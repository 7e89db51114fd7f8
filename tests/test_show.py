"""`cuwhy show`: source lines with their instructions."""

import re
import subprocess

import pytest

SOURCE = """\
__device__ __forceinline__ float square(float x)
{
    return x * x;
}

__device__ __noinline__ float halve(float x) { return x * 0.5f; }

__global__ void total(float *out, const float *in, int n)
{
    float sum = 0;
#pragma unroll 1
    for (int i = threadIdx.x; i < n; i += 32)
        sum = fmaxf(sum, square(in[i]));
    // nothing comes of this line
    out[threadIdx.x] = halve(sum);
}
"""


def lines_of(cuwhy, *arguments):
    (kernel,) = cuwhy.json("show", *arguments)["kernels"]
    return kernel["lines"]


def code_of(lines, number=None):
    return [code["text"] for line in lines if number in (None, line["line"]) for code in line["code"]]


def test_instructions_stand_under_their_line(cuwhy, nvcc):
    text = cuwhy("show", nvcc(SOURCE)).stdout
    assert re.match(r"total \(sm_90\): \d+ registers, \d+ instructions\n", text)
    assert re.search(r" 3 \|     return x \* x;\n +\| +0x\w{4}  FMUL", text)
    assert re.search(r" 15 \|     out\[threadIdx.x\] = halve\(sum\);\n( +\|.*\n)* +\| +0x\w{4}  STG", text)
    assert re.search(r"^ +14 \|     // nothing comes of this line$", text, re.M)
    assert "k.cu, in halve\n" in text


@pytest.mark.parametrize("order", ["source", "code"])
def test_every_instruction_is_listed_once(cuwhy, nvcc, order):
    listing = subprocess.run(["nvdisasm", "--print-code", nvcc(SOURCE)], check=True, capture_output=True, text=True)
    wanted = [int(offset, 16) for offset in re.findall(r"/\*(\w{4})\*/\s+(?!NOP)\S", listing.stdout)]
    (kernel,) = cuwhy.json("show", nvcc(SOURCE), "--order", order)["kernels"]
    offsets = [code["offset"] for line in kernel["lines"] for code in line["code"]]
    assert (offsets if order == "code" else sorted(offsets)) == wanted
    assert kernel["instructions"] == sum(line["count"] for line in kernel["lines"]) == len(wanted)


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_branch_targets_are_offsets(cuwhy, nvcc, arch):
    cubin = nvcc(SOURCE, arch=arch)
    listing = subprocess.run(["cuobjdump", "-sass", cubin], check=True, capture_output=True, text=True).stdout
    wanted = [int(target, 16) for target in re.findall(r"(?:BRA|BSSY)[^;]* (0x\w+) ?;", listing)]
    code = code_of(lines_of(cuwhy, cubin, "--order=code"))
    assert [int(text.split()[-1], 16) for text in code if re.search("BRA|BSSY", text)] == wanted != []
    assert not any("`" in text for text in code)


def test_counts_leave_the_instructions_out(cuwhy, nvcc):
    text = cuwhy("show", nvcc(SOURCE), "--counts").stdout
    assert re.search(r"^ +1 +3 \|     return x \* x;$", text, re.M) and "FMUL" not in text
    assert all("code" not in line and line["count"] for line in lines_of(cuwhy, nvcc(SOURCE), "--counts"))


@pytest.mark.parametrize(
    "selection, wanted",
    [("15", {15}), ("3,15", {3, 15}), ("12-13", {3, 12, 13}), ("k.cu:15", {15}), ("other.cu:15", set())],
)
def test_lines_select_with_what_is_inlined_there(cuwhy, nvcc, selection, wanted):
    assert {line["line"] for line in lines_of(cuwhy, nvcc(SOURCE), "--lines", selection)} == wanted


def test_lines_without_code_say_so(cuwhy, nvcc):
    assert "No instruction" in cuwhy("show", nvcc(SOURCE), "--lines", "14").stdout


@pytest.mark.parametrize("selection", ["0", "9-3", "x", "3,", "k.cu:", "3-"])
def test_bad_lines_are_refused(cuwhy, selection):
    assert "--lines" in cuwhy("show", "k.cu", "--lines", selection, status=2).stderr


def test_without_line_information(cuwhy, nvcc):
    cubin = nvcc(SOURCE, lineinfo=False)
    text = cuwhy("show", cubin).stdout
    assert "STG" in text and text.count("-lineinfo") == 1
    assert re.search(r"\| \d+ [A-Z]\w+, \d+ [A-Z]", cuwhy("show", cubin, "--counts").stdout)
    assert {(line["file"], line["line"]) for line in lines_of(cuwhy, cubin)} == {(None, None)}


@pytest.mark.parametrize("change, remark", [("remove", "was not found"), ("edit", "was edited")])
def test_without_the_source(cuwhy, tmp_path, change, remark):
    source = tmp_path / "k.cu"
    source.write_text(SOURCE)
    subprocess.run(["nvcc", "-cubin", "-lineinfo", "-arch=sm_90", source], cwd=tmp_path, check=True)
    if change == "remove":
        source.unlink()
    else:
        source.write_text("// moved down\n" + SOURCE)
    text = cuwhy("show", "k.cubin", cwd=tmp_path).stdout
    assert re.search(r" 3 \|\n +\| +0x\w{4}  FMUL", text)
    assert text.count(f"k.cu {remark}") == 1 and "x * x" not in text


def test_code_from_a_system_header_stands_under_each_line_that_calls_it(cuwhy, nvcc):
    """ptxas loses the callers of pow's branches."""
    source = """#include <cmath>
    __global__ void k(float *out, const float *in) {
        float first = pow(in[threadIdx.x], 2.0);
        float second = pow(in[threadIdx.x + 32], 2.0);
        out[threadIdx.x] = first + second + pow(in[threadIdx.x + 64], 2.0);
    }"""
    lines = cuwhy.json("show", nvcc(source), "--counts")["kernels"][0]["lines"]
    assert all(line["file"].endswith("k.cu") for line in lines)
    assert all(sum(line["count"] for line in lines if line["line"] == number) > 20 for number in (3, 4, 5))
