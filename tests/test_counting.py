"""Counting without hardware counters: which PTX each instruction came from, and the copy that counts itself."""

import re
import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("counting_cases.cu")
KERNELS = {"branches", "spaces", "scans", "tiles"}


@pytest.fixture
def probe(cuwhy):
    def run(*words, status=0):
        done = subprocess.run([cuwhy.path.with_name("ptx_probe"), *words], capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def maps(text):
    """By kernel: how exact, and by offset the instruction, the statement's first and last line, and its opcode."""
    kernels = {}
    for name, exactness, rows in re.findall(r"^kernel (\S+) (\S+)\n((?:(?!kernel).*\n)*)", text, re.M):
        rows = [row.split() for row in rows.splitlines()]
        kernels[name] = exactness, {int(row[0], 16): (row[1], int(row[2]), int(row[3]), row[4]) for row in rows}
    return kernels


def opcodes(rows):
    return {offset: (row[0], row[3]) for offset, row in rows.items()}


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_each_instruction_has_the_line_that_nvdisasm_gives(probe, nvcc, arch):
    cubin = nvcc(CASES, arch=arch)
    found = maps(probe("map", cubin))
    assert set(found) == KERNELS
    listing = subprocess.run(["nvdisasm", "-c", "-gp", cubin], check=True, capture_output=True, text=True).stdout
    checked = 0
    for text in listing.splitlines():
        if match := re.match(r"\.text\.(\w+):", text):
            rows = found[match[1]][1]
        elif match := re.search(r"## File .*, line (\d+)", text):
            line = int(match[1])
        elif (match := re.match(r"\s+/\*(\w+)\*/", text)) and (row := rows.get(int(match[1], 16))):
            assert row[1] <= line <= row[2]
            checked += 1
    assert checked == sum(len(rows) for _, rows in found.values()) > 400
    assert ("STG", "st.global.u32") in opcodes(found["scans"][1]).values()


@pytest.mark.parametrize("flags", [(), ("-maxrregcount=32", "-Xptxas=-O1")])
def test_without_line_information_the_ptx_is_assembled_again(probe, nvcc, flags):
    ptx = nvcc(CASES, kind="-ptx", lineinfo=False)
    found = maps(probe("map", nvcc(ptx, *flags, lineinfo=False), ptx))
    for name, (_, rows) in maps(probe("map", nvcc(ptx, *flags))).items():
        assert found[name][0] == "exact"
        assert opcodes(found[name][1]) == opcodes(rows)


def test_ptx_that_is_too_new_or_gives_other_code_still_maps_the_accesses(probe, nvcc, tmp_path):
    source = 'extern "C" __global__ void k(float *a, int *b) { a[threadIdx.x] = a[b[threadIdx.x]] %s; }'
    ptx = nvcc(source % "", kind="-ptx", lineinfo=False).read_text()
    (tmp_path / "k.ptx").write_text(re.sub(r"\.version .*", ".version 99.0", ptx))
    exactness, rows = maps(probe("map", nvcc(source % "* 3", lineinfo=False), tmp_path / "k.ptx"))["k"]
    accesses = [row[3] for row in rows.values() if row[0] in ("LDG", "STG")]
    assert (exactness, accesses) == ("approximate", ["ld.global.u32", "ld.global.f32", "st.global.f32"])


def test_a_binary_without_ptx_says_how_to_get_it(probe, nvcc):
    cubin = nvcc(nvcc(CASES, kind="-ptx", lineinfo=False), lineinfo=False)
    assert "holds no PTX; build it with -lineinfo" in probe("map", cubin, status=1)
