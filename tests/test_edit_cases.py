"""The edits that change a kernel's structure or launch: where they are proposed, and that they keep its results."""

import re
import subprocess

import pytest
from edit_cases import (
    PROGRAMS,
    cases_of,
    compare,
    edits_of,
    emulate,
    launches_of,
    patch_of,
    patched,
    propose,
    results_of,
    rounds_of,
)

each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)


@each_program
def test_each_kernel_is_offered_what_its_comment_says(program):
    wrong = []
    for name, case in cases_of(program).items():
        edits = [edit for edit in edits_of(program) if edit["kernel"] == name]
        offered = {word for edit in edits for word in (edit["kind"], f"{edit['kind']}:{edit['grade']}")}
        wrong += [
            f"{name} lacks its host code" for edit in edits if edit["lacks_host"] and edit["kind"] in str(case.offers)
        ]
        wrong += [f"{name} lacks {word}" for word in case.offers if word not in offered]
        wrong += [
            patch_of(edit) for edit in edits if {edit["kind"], f"{edit['kind']}:{edit['grade']}"} & {*case.refuses}
        ]
    assert cases_of(program) and not wrong, "\n".join(wrong)


@each_program
def test_patched_programs_give_the_same_results_on_the_cpu(program):
    original = emulate(program.read_text())
    before = results_of(original)
    for edits in rounds_of(program):
        text = patched(program, edits)
        done = emulate(text)
        compare(before, results_of(done), edits)
        assert launches_of(done, {}) == launches_of(original, {edit["kernel"]: edit["rule"] for edit in edits})
        compare(before, results_of(emulate(text, backwards=True)), edits, always_rounds=True)


PLANTED = """#include "cases.h"
__global__ void k(float *x) { int i = threadIdx.x; __shared__ float s[64]; %s }
int main() { float *x = filled<float>(64); k<<<1, 64>>>(x); show("k", x, 64); }"""


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("x[i + 1] = 0;", "heap-buffer-overflow"),
        ("x[i] = ((float4 *)(x + 1))->x;", "misaligned"),
        ("if (i % 2) __syncthreads(); else __syncwarp();", "wait for each other"),
    ],
)
def test_the_emulator_catches_a_planted_error(body, complaint):
    done = emulate(PLANTED % body)
    assert done.returncode != 0 and complaint in done.stderr


def test_the_emulator_keeps_the_host_out_of_device_memory():
    done = emulate((PLANTED % "").replace("k<<<", "x[3] = 1; k<<<"))
    assert done.returncode != 0 and "use-after-poison" in done.stderr


def test_the_emulator_shuffles_and_shows_a_missing_barrier():
    racy = PLANTED % "s[i] = __shfl_xor_sync(~0u, i, 1); x[i] = s[63 - i];"
    assert results_of(emulate(racy)) != results_of(emulate(racy, backwards=True))
    sound = racy.replace("x[i] =", "__syncthreads(); x[i] =")
    assert results_of(emulate(sound)) == [["k", *(str((63 - i) ^ 1) for i in range(64))]]


def test_the_emulator_shows_a_store_that_lanes_pass_on_through_a_restricted_pointer():
    sound = PLANTED % "if (i % 32 == 0) x[i] = -3; __syncwarp(); x[i] = x[i & 32];"
    assert results_of(emulate(sound)) == [["k", *["-3"] * 64]]
    assert results_of(emulate(sound.replace("k(float *x)", "k(float *__restrict__ x)"))) != results_of(emulate(sound))


def test_restrict_spares_an_array_that_threads_pass_values_through(tmp_path):
    (tmp_path / "k.cu").write_text("""__global__ void k(const float *x, float *y, float *z, int n) {
        for (int j = 0; j < n; j++) {
            y[threadIdx.x] = x[j];
            __syncwarp();
            z[j * 32 + threadIdx.x] = y[0] + x[j];
        }
    }""")
    titles = {edit["title"] for edit in propose(tmp_path / "k.cu", ["k"]) if edit["kind"] == "restrict"}
    assert titles == {"declare x and z __restrict__"}


def test_an_intrinsic_stays_out_of_the_hosts_copy_of_a_function(tmp_path):
    program = next(program for program in PROGRAMS if program.stem == "maths")
    edit = next(edit for edit in edits_of(program) if edit["kernel"] == "host_too" and "__sinf" in edit["title"])
    (tmp_path / "patched.cu").write_text(patched(program, [edit]))
    host = subprocess.run(["g++", "-xc++", "-E", f"-I{program.parent}", tmp_path / "patched.cu"], capture_output=True)
    assert b"float sine = sinf(x);" in host.stdout and b"= __sinf" not in host.stdout
    assert "float sine = __sinf(x);" in patched(program, [edit])


UNSEEN = """template <class T> __global__ void k(T *y, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = 1;
}
%s
template <class T> void run(T *y, int n) { k<<<4, 256>>>(y, n); }
void both(float *x, int *y, int n) { run(x, n), run(y, n); }
"""


@pytest.mark.parametrize(
    ("more", "lacks_host"),
    [
        ("", False),
        ("void *handle = (void *)k<float>;", True),
        ("template <> __global__ void k(int *y, int) { y[blockIdx.x] = 1; }", False),
        ("template <class T> __global__ void k(T **y, int) { y[blockIdx.x] = 0; }", True),
    ],
)
def test_a_launch_is_left_out_of_the_patch_unless_all_are_the_kernels_and_are_seen(tmp_path, more, lacks_host):
    (tmp_path / "k.cu").write_text(UNSEEN % more)
    edits = [edit for edit in propose(tmp_path / "k.cu", ["*<float>* grid=4"]) if edit["kind"] == "grid-size"]
    assert edits and all(edit["rule"] and edit["lacks_host"] == lacks_host != bool(edit["splices"]) for edit in edits)


HOSTS = """#define STRIDES(name) __global__ void name(int *y, int n) \\
    { for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = 1; }
STRIDES(planned) STRIDES(shares) STRIDES(warmed)
__global__ void real(int *y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void narrow(int *y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
int plan(int n, int &used) { return used = n; }
#define BOTH(grid, block) shares<<<grid, block>>>(y, n), y += grid + block
#define TWICE(launch) launch, launch
void run(int *y, int n, int used) {
    planned<<<plan(n, used), 256>>>(y, n);
    BOTH(4, 256);
    TWICE((warmed<<<4, 256>>>(y, n)));
    unsigned short blocks = n / 256;
    narrow<<<blocks, 256>>>(y);
    real<<<dim3(n / 256.0, 1), 256>>>(y);
}
"""


def test_a_launch_is_edited_only_where_its_text_means_nothing_else(tmp_path):
    source = tmp_path / "k.cu"
    source.write_text(HOSTS)
    edits = [edit for edit in propose(source, ["* grid=4"]) if edit["kind"] in ("grid-size", "block-size")]
    for name, lacks_host in (("planned", True), ("shares", False), ("warmed", False)):
        assert {edit["lacks_host"] for edit in edits if edit["kernel"] == name} == {lacks_host}, name
    assert all("BOTH(4, 256);" in patched(source, [edit]) for edit in edits)
    halved = patched(source, [edit for edit in edits if "128 threads" in edit["title"]])
    assert "real<<<dim3(2 * (unsigned)(n / 256.0), 1), 128>>>" in halved and "narrow<<<2 * blocks, 128>>>" in halved


SPECIALISED = """#include <type_traits>
#include "cases.h"
template <class T> __global__ void specialised(const T *__restrict__ x, T *__restrict__ y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] = x[i] + 1;
}

template <> __global__ void specialised<short>(const short *__restrict__ x, short *__restrict__ y, int n)
{
    int i = blockIdx.x * 32 + threadIdx.x;
    if (i < n)
        y[i] = x[i] + 2;
}

template <class T> void run_specialised(int n)
{
    T *y = zeroed<T>(n);
    const T *x = filled<T>(n);
    specialised<<<(n + 31) / 32, 32>>>(x, y, n);
    show("specialised", y, n);
}

int main() { run_specialised<int>(1099), run_specialised<short>(1099); }
"""


def test_a_launch_that_may_start_a_specialisation_changes_only_for_the_edited_kernel(tmp_path):
    source = tmp_path / "k.cu"
    source.write_text(SPECIALISED)
    before = results_of(emulate(SPECIALISED))
    for kernel, grids in (("*<int>*", [9, 35]), ("*<short>*", [35, 9])):
        edits = propose(source, [kernel], f"-I{PROGRAMS[0].parent}")
        done = emulate(patched(source, [next(edit for edit in edits if edit["title"].endswith("the work of 4"))]))
        assert results_of(done) == before and [sizes["grid_x"] for _, sizes in launches_of(done, {})] == grids


UNUSED = """__global__ void k(int *y, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = 1; }
void run(int *y, int n, int width) {
    const int threads = 256;
    dim3 block(threads), grid(n / 256 * 2 + 2);
    k<<<grid, block>>>(y, grid.x);
    dim3 other(256);
    k<<<n / 256 + 1, other>>>(y, n);
    k<<<width / 256 * 256 % 7 + 1, block>>>(y, width);
    k<<<grid, 256>>>(y, n);
}
"""


def test_an_edited_launch_leaves_no_unused_size(tmp_path):
    source = tmp_path / "k.cu"
    source.write_text(UNUSED)
    texts = [patched(source, [edit]) for edit in propose(source, ["k"]) if edit["kind"] == "block-size"]
    assert texts and all(
        len(re.findall(rf"\b{name}\b", text)) != 1 for text in texts for name in ("threads", "block", "other")
    )
