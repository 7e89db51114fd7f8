"""include/cuwhy_keep.h, judged by the machine code. tests/gpu/test_cost.py shows that the kept work really runs."""

import ctypes
import functools
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("keep_cases.cu")
HEADER = SOURCE.parent.parent / "include" / "cuwhy_keep.h"
WORK_LINE = next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith("// work"))
STEPS = 16
ARCHS = ["sm_80", "sm_90", "sm_120"]


def whole_source():
    return SOURCE.read_text().replace('#include "cuwhy_keep.h"', f'{HEADER.read_text()}#line 3 "k.cu"')


class Code:
    def __init__(self, kernel):
        rows = sorted((row["offset"], row["text"], line["line"]) for line in kernel["lines"] for row in line["code"])
        self.texts = {offset: text for offset, text, _ in rows}
        self.work = [offset for offset, text, line in rows if line == WORK_LINE and ("FMA " in text or "IMAD" in text)]

    def offsets(self, *words):
        return [offset for offset, text in self.texts.items() if any(word in text for word in words)]

    def loop(self):
        (jump,) = (offset for offset in self.offsets("BRA") if int(self.texts[offset].split()[-1], 16) < offset)
        return range(int(self.texts[jump].split()[-1], 16), jump)

    def runs_always(self, offsets, start=0):
        """No guard holds them, and nothing between `start` and them can leave."""
        leaves = [offset for offset in self.offsets("BRA", "EXIT") if start <= offset < max(offsets)]
        return not leaves and not any(self.texts[offset].startswith("@") for offset in offsets)


def read_code(cuwhy, cubin):
    return {kernel["name"]: Code(kernel) for kernel in cuwhy.json("show", cubin)["kernels"]}


@pytest.fixture(scope="module")
def code(cuwhy, nvcc):
    return functools.cache(lambda arch: read_code(cuwhy, nvcc(whole_source(), arch=arch)))


@pytest.mark.parametrize("arch", ARCHS)
def test_kept_work_survives_outside_any_guard(code, arch):
    for kind in ["float", "double", "int", "long", "pointer", "bool", "struct", "nonzero"]:
        kernel = code(arch)[f"keeps_{kind}"]
        assert len(kernel.work) >= STEPS and len(kernel.offsets("LDG")) == 1, kind
        assert kernel.runs_always(kernel.work + kernel.offsets("LDG")), kind
    assert len(code(arch)["keeps_long"].work) >= 3 * STEPS, "the high word needs two more products a step"


@pytest.mark.parametrize("arch", ARCHS)
def test_an_empty_asm_keeps_nothing(code, arch):
    kernel = code(arch)["empty_asm"]
    assert not kernel.work and not kernel.offsets("LDG")


@pytest.mark.parametrize("arch", ARCHS)
def test_work_stays_in_its_loop(code, arch):
    for name in ["keeps_in_loop", "opaque_in_loop"]:
        kernel = code(arch)[name]
        assert sum(offset in kernel.loop() for offset in kernel.work) == STEPS, name
        assert kernel.runs_always(kernel.work, kernel.loop().start), name
    plain, pointer = code(arch)["hoists"], code(arch)["opaque_pointer"]
    assert [offset in plain.loop() for offset in plain.offsets("FFMA")] == [False] * STEPS
    assert [offset in pointer.loop() for offset in pointer.offsets("LDG")] == [True]


@pytest.mark.parametrize("arch", ARCHS)
def test_kept_loads_do_not_wait_for_each_other(code, arch):
    kernel = code(arch)["keeps_loads"]
    assert len(kernel.offsets("LDG")) == 4 and max(kernel.offsets("LDG")) < min(kernel.offsets("STL"))


@pytest.mark.parametrize("arch", ARCHS)
def test_an_opaque_constant_is_not_folded(code, arch):
    assert not code(arch)["folds"].offsets("FFMA")
    assert len(code(arch)["opaque_float"].work) == STEPS
    assert len(code(arch)["opaque_long"].work) >= 3 * STEPS


def test_the_store_that_never_runs_earns_no_finding(cuwhy, nvcc):
    kernels = cuwhy.kernels(nvcc(whole_source().replace('#line 3 "k.cu"', "")), "--kernel", "keeps_loads")
    assert not kernels["keeps_loads"]["findings"]


def test_two_files_link_with_rdc_and_run_on_the_host(tmp_path):
    head = 'extern "C" {\n#include "cuwhy_keep.h"\n}\n__host__ __device__ int twice(int x)'
    (tmp_path / "a.cu").write_text(head + " { cuwhy_keep(x); return 2 * cuwhy_opaque(x); }\n")
    (tmp_path / "b.cu").write_text(
        head + ";\n__global__ void k(int x) { cuwhy_keep(twice(cuwhy_opaque(x))); }\nint main() { return twice(21); }\n"
    )
    flags = ["-rdc=true", "-arch=sm_90", "-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra", f"-I{HEADER.parent}"]
    subprocess.run(["nvcc", *flags, "a.cu", "b.cu", "-o", "app"], cwd=tmp_path, check=True)
    assert subprocess.run([tmp_path / "app"]).returncode == 42


def test_plain_c_evaluates_each_argument_once(tmp_path):
    program = (
        '#include "cuwhy_keep.h"\nint main(void) { int n = 0; cuwhy_keep(n++); return 10 * cuwhy_opaque(n + 1); }\n'
    )
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{HEADER.parent}"]
    subprocess.run(["cc", *flags, "-xc", "-", "-o", tmp_path / "app"], input=program, text=True, check=True)
    assert subprocess.run([tmp_path / "app"]).returncode == 20


def test_nvrtc_builds_it_without_any_header(cuwhy, tmp_path):
    libraries = sorted(Path(shutil.which("nvcc")).resolve().parent.parent.glob("lib*/libnvrtc.so*"))
    if not libraries:
        pytest.skip("this toolkit has no NVRTC")
    nvrtc, program, size = ctypes.CDLL(libraries[0]), ctypes.c_void_p(), ctypes.c_size_t()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), whole_source().encode(), b"k.cu", 0, None, None) == 0
    assert nvrtc.nvrtcCompileProgram(program, 2, (ctypes.c_char_p * 2)(b"-arch=sm_90", b"-lineinfo")) == 0
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    cubin = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetCUBIN(program, cubin)
    (tmp_path / "k.cubin").write_bytes(cubin.raw)
    kernel = read_code(cuwhy, tmp_path / "k.cubin")["keeps_double"]
    assert len(kernel.work) == STEPS and kernel.runs_always(kernel.work)
