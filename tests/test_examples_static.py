"""The worked examples build, end cleanly without a GPU, and show what their pages say that cuwhy finds."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
NAMES = ["pixels", "search", "crossings", "normalize", "keccak"]
CAUSES = {  # the kernel, the rule, its severity, and text on the line to blame
    "pixels": ("to_argb(Pixel*", "split-store", "warning", "= pixel;"),
    "search": ("find_tokens(", "cold-branch", "warning", "== query.tokens"),
    "normalize": ("rescale(", "narrow-access", "note", "source[x]"),
    "keccak": ("permute(unsigned long*, unsigned long)", "local-array", "warning", "b[pi[i]]"),
}


def kernels_from(cuwhy, program, source):
    return [kernel for kernel in cuwhy.json("check", program, "--all")["kernels"] if kernel["file"].endswith(source)]


@pytest.mark.parametrize("name", NAMES)
def test_without_a_gpu_it_says_so(example, name):
    done = subprocess.run(
        [example(name)], capture_output=True, text=True, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    )
    assert done.returncode == 0 and "needs an NVIDIA GPU" in done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_the_tuned_kernels_get_no_warning(cuwhy, example, name):
    kernels = kernels_from(cuwhy, example(name), "tuned.cu")
    assert kernels and not any(kernel["gaps"] for kernel in kernels)
    assert [found for kernel in kernels for found in kernel["findings"] if found["severity"] == "warning"] == []


@pytest.mark.parametrize("name", CAUSES)
def test_the_first_finding_is_the_cause(cuwhy, example, name):
    start, rule, severity, text = CAUSES[name]
    (kernel,) = [
        kernel for kernel in kernels_from(cuwhy, example(name), "first.cu") if kernel["name"].startswith(start)
    ]
    found = kernel["findings"][0]
    assert (found["rule"], found["severity"]) == (rule, severity)
    assert text in (EXAMPLES / name / "first.cu").read_text().splitlines()[found["line"] - 1]


def test_diff_shows_the_illusion_of_crossings(cuwhy):
    source = EXAMPLES / "crossings" / "first.cu"
    (kernel,) = cuwhy.json("diff", source, source, "--arch", "sm_90", "--only", 2, "-DWITHOUT_TEST")["kernels"]
    lines = source.read_text().splitlines()
    lost = [number for number, line in enumerate(lines, 1) if re.search(r"tex2D|float t =", line)]
    assert kernel["verdict"] == "work-removed" and [place["line"] for place in kernel["eliminated"]] == lost


@pytest.mark.parametrize(("tuned_rate", "status"), [(96, 0), (94, 1)])
def test_the_table_judges_a_target(tmp_path, tuned_rate, status):
    program = tmp_path / "pixels"
    rows = (
        f"gpu: Card\nfirst  a  9.0 us  1.0 GB/s\ntuned  b  2.0 us  {tuned_rate} GB/s\nlimit  a copy  1.9 us  100 GB/s"
    )
    program.write_text(f"#!/bin/sh\necho '{rows}'\n")
    program.chmod(0o755)
    done = subprocess.run([sys.executable, EXAMPLES / "table.py", program], capture_output=True, text=True)
    assert done.returncode == status and ("missed" in done.stdout) == bool(status)
    assert f"| 9.0 | 2.0 | 1.9: a copy | 0.{tuned_rate} times" in done.stdout
