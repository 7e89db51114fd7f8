"""`cuwhy cost` without a GPU: its operands, its choice of kernels, and dry runs. Most start from cached PTX."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent / "gpu" / "cost_cases.cu"
HEADER = """__device__ inline float polish(float x)
{
    return x * x * x + 1;
}
"""
TEMPLATES = """#include "polish.cuh"
template <int N> __global__ void scale(float *p) { p[threadIdx.x] = polish(p[threadIdx.x + N]); }
template __global__ void scale<1>(float *);
template __global__ void scale<2>(float *);
__global__ void other(float *p) { p[threadIdx.x] = 0; }
"""


def line_of(comment):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// {comment}"))


def spans(*comments):
    return [f"{SOURCE}:{line_of(comment)}" for comment in comments]


def flat(text):
    return " ".join(text.split())


@pytest.fixture(scope="module")
def ptx(nvcc):
    return nvcc(SOURCE, kind="-ptx")


def test_each_line_goes_to_its_kernel_and_nothing_is_timed(cuwhy, ptx):
    report = cuwhy.json("cost", *spans("store", "hop", "barrier"), ptx, "--dry-run")
    kernels = {kernel["bare_name"]: kernel for kernel in report["kernels"]}
    assert set(kernels) == {"crossings", "chase"}
    (store, barrier), (hop,) = kernels["crossings"]["lines"], kernels["chase"]["lines"]
    original, builds = kernels["crossings"]["instructions"], store["builds"]
    assert (store["line"], store["method"]) == (line_of("store"), "removal")
    assert builds["without"]["instructions"] > 0.9 * original > 9 * builds["deleted"]["instructions"]
    assert any(span["line"] <= line_of("chain") <= span["last_line"] for span in store["vanishing"])
    assert hop["method"] == "doubling" and hop["builds"]["twice"]["instructions"] > kernels["chase"]["instructions"]
    assert barrier["method"] is None and barrier["refusal"]
    assert [kernels["crossings"]["original_us"], store["without_us"], store["deleted_us"]] == [None] * 3
    assert (report["basis"]["without_us"], report["basis"]["instructions"]) == ("measured", "read")


def test_the_text_leads_with_the_answer(cuwhy, ptx):
    text = flat(cuwhy("cost", *spans("store", "barrier"), ptx, "--dry-run").stdout)
    assert re.match(r"\S+: this line became \d+ .* would leave \d+, because lines .* vanish with it", text)
    for expected in ["| out[id] = count;", "build instructions registers original", "cannot be measured", "not timed"]:
        assert expected in text
    assert "%" not in text and "microseconds" not in text


@pytest.fixture
def templates(tmp_path):
    (tmp_path / "polish.cuh").write_text(HEADER)
    (tmp_path / "k.cu").write_text(TEMPLATES)
    return tmp_path


def test_with_no_line_the_source_is_annotated(cuwhy, templates):
    text = cuwhy("cost", "k.cu", "--kernel", "other", "--dry-run", cwd=templates).stdout
    assert re.search(r"^ +\d+ +\d+ +5 \| __global__ void other", text, re.M)
    assert "not timed" in text and "scale" not in text


def test_a_line_of_a_header_is_measured_in_every_instance(cuwhy, templates):
    kernels = cuwhy.json("cost", "polish.cuh:3", "k.cu", "--dry-run", cwd=templates)["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["scale<1>(float*)", "scale<2>(float*)"]
    assert all(kernel["lines"][0]["file"].endswith("polish.cuh") for kernel in kernels)
    assert all(kernel["lines"][0]["method"] == "removal" for kernel in kernels)


def test_lines_that_the_kernels_lack_are_refused(cuwhy, nvcc, ptx):
    def error(span, source=ptx):
        return cuwhy("cost", span, source, "--dry-run", status=2).stderr

    assert re.search(rf"no .*code.*\b{line_of('store')}\b", error(*spans("no code")))
    assert "none of its code is in the kernels" in error(f"{__file__}:3")
    assert "no such file" in error("nowhere.cu:3")
    assert "-lineinfo" in error(*spans("store"), nvcc(SOURCE, kind="-ptx", lineinfo=False))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dry-run", "no line to measure"),
        *((f"k.cu:{lines} --dry-run", "rising range") for lines in ["", "0", "9-3", "3-", "x", "3,4", "9" * 30]),
        ("k.cuh:3 --dry-run", "cuwhy cost k.cuh:3 SOURCE.cu"),
        ("a.cu b.cu --dry-run", "builds one file"),
        ("k.cu:3", "no launch to replay"),
        ("k.cu:3 --dry-run -- app", "runs nothing"),
        ("k.cu:3 --launch saved -- app", "give one of them"),
        ("absent.cu:3 --dry-run", "absent.cu"),
        ("k.cu:3 /bin/sh --dry-run", "name its .cu or .ptx file"),
        ("k.cu:3 --dry-run --tolerance 1", "no option --tolerance"),
        ("polish.cuh:3 k.cu --dry-run -o polish.cuh", "would overwrite"),
    ],
)
def test_a_bad_command_is_explained(cuwhy, templates, arguments, message):
    assert message in cuwhy("cost", *arguments.split(), status=2, cwd=templates).stderr


def test_diff_names_the_work_when_the_edit_only_adds_a_line(cuwhy, nvcc):
    text = """__global__ void total(const float *in, float *out)
    {
        float sum = 0;
        for (int k = 0; k < 16; k++)
            sum += in[threadIdx.x + k * 4096] * in[threadIdx.x + k * 4096];%s
        out[threadIdx.x] = sum;
    }
    """
    advice = flat(cuwhy("diff", nvcc(text % ""), nvcc(text % "\nsum = 0;")).stdout)
    assert re.search(r"`cuwhy cost \S+/k.cu:5 -- ./app` on the first build", advice)
