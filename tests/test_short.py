"""`--format short`: one line a finding, as editors read them."""

import re
from pathlib import Path

from terminal import CONTROLS, PLACEHOLDER, assert_escaped

SOURCE = Path(__file__).with_name("page_cases.cu")
LINE = re.compile(r"([^:]+):(\d+): (warning|note): in (\w+), .+ \[([a-z-]+)\]")


def parsed(done):
    return [LINE.fullmatch(line).groups() for line in done.stdout.splitlines()]


def test_each_finding_is_one_line(cuwhy, nvcc):
    expected = [
        (SOURCE.name, str(finding["line"]), finding["severity"], name, finding["rule"])
        for name, kernel in cuwhy.kernels(nvcc(SOURCE)).items()
        for finding in kernel["findings"]
    ]
    lines = parsed(cuwhy(nvcc(SOURCE), "--format", "short", "--fail-on", "warning", status=1, cwd=SOURCE.parent))
    assert sorted(lines) == sorted(expected) and len(lines) >= 3


def test_a_clean_kernel_prints_nothing(cuwhy, nvcc):
    assert cuwhy(nvcc(SOURCE, "-DWITHOUT"), "--kernel", "gathered", "--format", "short").stdout == ""


def test_without_lines_it_names_the_input(cuwhy, nvcc):
    cubin = nvcc(SOURCE, lineinfo=False)
    done = cuwhy(cubin.name, "--kernel", "banks", "--format", "short", cwd=cubin.parent)
    assert done.stdout.startswith("k.cubin: warning: in banks, ")


def test_removed_work_is_a_warning(cuwhy, nvcc):
    first = parsed(cuwhy("diff", nvcc(SOURCE), nvcc(SOURCE, "-DWITHOUT"), "--format", "short"))[0]
    assert first[2:] == ("warning", "summed", "work-removed")


def test_a_name_cannot_break_the_line(cuwhy, nvcc, tmp_path):
    cubin = nvcc(f'extern "C" __global__ void {PLACEHOLDER}Y(float *p) {{ p[threadIdx.x * 64] = 1; }}').read_bytes()
    (tmp_path / "k.cubin").write_bytes(cubin.replace(f"{PLACEHOLDER}Y".encode(), f"{CONTROLS}\n".encode()))
    text = cuwhy(tmp_path / "k.cubin", "--format", "short", env={"CUWHY_NVDISASM": "/bin/false"}).stdout
    assert_escaped(text)
    assert text.count("\n") == 1
