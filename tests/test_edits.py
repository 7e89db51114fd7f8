"""The edits of `cuwhy fix`, from real machine code to edited files. tests/unit/edits_test.c has each kind's details."""

import re
import subprocess

import pytest
from edit_cases import FOLDER, edits_of, patched

pytestmark = pytest.mark.xdist_group("edits")

# Only -I leads to this header, and no line table names it.
TYPES = """\
// struct Rgba { is not defined here };
namespace image {
typedef struct {
    unsigned char r, g, b, a;
} Rgba;
}
#define DAMPING 0.98
__constant__ int order[8] = {3, 7, 1, 5, 2, 6, 4, 0};
"""

KERNELS = """\
#include "types.h"

template <class Pixel> __global__ void fill(Pixel *out, unsigned char n)
{
\tunsigned char i = threadIdx.x;
\tout[blockIdx.x * blockDim.x + threadIdx.x] = Pixel{i, n, (unsigned char)(i * n), 255};
}

__device__ __forceinline__ void shuffle(unsigned (&state)[8])
{
\tunsigned carried = state[1];
#pragma unroll 1
\tfor (int i = 0; i < 8; i++) {
\t\tint to = order[i];
\t\tunsigned old = state[to];
\t\tstate[to] = carried * 5 + old;
\t\tcarried = old;
\t}
}
"""

MAIN = """\
\ufeff#include "kernels.cuh"

template __global__ void fill(image::Rgba *, unsigned char);

__global__ void mix(unsigned *words, int n)
{
\tunsigned i = blockIdx.x * blockDim.x + threadIdx.x, state[8] = {words[i], i};
\tfor (int round = 0; round < n; round++)
\t\tshuffle(state);
\twords[i] = state[0];
}

__global__ void damp(float *x, int n)
{
\tfloat v = x[blockIdx.x * blockDim.x + threadIdx.x];
\tfor (int step = 0; step < n; step++)
\t\tv = v * DAMPING + 0.5; // not 0.25
\tx[blockIdx.x * blockDim.x + threadIdx.x] = v;
}
"""

FILES = {"include/types.h": TYPES, "kernels.cuh": KERNELS.replace("\n", "\r\n"), "main.cu": MAIN.replace("\n", "\r\n")}


@pytest.fixture(scope="module")
def mended(cuwhy, tmp_path_factory):
    """The edits by kernel, and the files after them."""
    folder = tmp_path_factory.mktemp("edits")
    (folder / "include").mkdir()
    for name, text in FILES.items():
        (folder / name).write_bytes(text.encode())
    report = cuwhy.json(
        "fix", "main.cu", "-Iinclude", "--arch", "sm_90", "--tolerance", "1e-5", "--apply", "--accept=all", cwd=folder
    )
    edits = {kernel["name"].split("(")[0].split("<")[0]: kernel["edits"] for kernel in report["kernels"]}
    return edits, {name: (folder / name).read_bytes().decode() for name in FILES}


@pytest.mark.parametrize(
    ("kernel", "kind", "rule", "grade"),
    [
        ("fill", "align-struct", "split-store", "assumes"),
        ("mix", "constexpr-table", "local-array", "assumes"),
        ("damp", "float-math", "accidental-fp64", "rounding"),
    ],
)
def test_each_kernel_gets_its_edit_and_grade(mended, kernel, kind, rule, grade):
    (edit,) = mended[0][kernel]
    assert (edit["kind"], edit["rule"], edit["grade"]) == (kind, rule, grade)
    assert bool(edit["assumption"]) == (grade == "assumes")


def test_nothing_else_in_the_files_changes(mended):
    changes = {
        "typedef struct {": "typedef struct alignas(4) {",
        "0.98": "0.98f",
        "__constant__ int": "__device__ constexpr int",
        "#pragma unroll 1": "#pragma unroll",
        "+ 0.5;": "+ 0.5f;",
    }
    expected = dict(FILES)
    for old, new in changes.items():
        expected = {name: text.replace(old, new) for name, text in expected.items()}
    assert mended[1] == expected


def test_a_template_for_several_types_gets_intrinsics_for_its_floats_alone(tmp_path):
    program = FOLDER / "maths.cu"
    edit = next(edit for edit in edits_of(program) if (edit["kernel"], edit["kind"]) == ("double_by_name", "fast-math"))
    kernel = re.search(r"// exp\(x\), a little.*?double \*\);", patched(program, [edit]), re.S)[0]
    (tmp_path / "k.cu").write_text(kernel + "\ntemplate __global__ void double_by_name<float>(float *);\n")
    ptx = subprocess.check_output(["nvcc", "-ptx", "-o", "/dev/stdout", tmp_path / "k.cu"], text=True)
    entries = {entry.split("double_by_nameI")[1][0]: entry for entry in ptx.split(".entry")[1:]}
    assert "ex2.approx" in entries["f"] and "fma" not in entries["f"]
    assert "ex2.approx" not in entries["d"] and "fma.rn.f64" in entries["d"]
