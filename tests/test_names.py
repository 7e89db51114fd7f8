"""Kernels' names: short, distinct, and usable as --kernel. Findings in a library's header lead with the user's line."""

import json
import random
import re
import subprocess

import pytest

LIBRARIES = """
    #include <cub/device/device_reduce.cuh>
    template <class T> void work(T *in, T *out, size_t &size) {
        cub::DeviceReduce::Sum(nullptr, size, in, out, 9);
        cub::DeviceReduce::Max(nullptr, size, in, out, 9);
    }
    template void work(int *, int *, size_t &);
    template void work(float *, float *, size_t &);
"""

# Names built as CUTLASS's, CuTe's and PyTorch's are, for the compiler to mangle.
TEMPLATES = """
    namespace cutlass { namespace gemm {
    template <int, int, int> struct GemmShape; template <class...> struct CollectiveMainloop;
    template <class, bool, bool> struct EpilogueWithBroadcast; struct RowMajor; } struct half_t; struct RowMajor; }
    namespace cute { template <int> struct C; template <class...> struct tuple; }
    namespace at { namespace native { template <class...> struct BinaryFunctor; struct Mul; struct Div;
    template <class...> void elementwise_kernel(int) {} template <class...> void elementwise_kernel(float *) {} } }
    template <class...> void device_kernel(int) {}
    namespace other { template <class...> void device_kernel(int) {} }
"""


def random_type(rng, depth):
    def number():
        return rng.choice([2, 8, 32, 128, 132, 1280])

    def inner():
        return ", ".join(random_type(rng, depth - 1) for _ in range(rng.randint(1, 3)))

    def flag():
        return rng.choice(["true", "false"])

    leaves = ["int", "unsigned", "float[3]", "cutlass::half_t", "cutlass::RowMajor", "cutlass::gemm::RowMajor"]
    leaves += ["at::native::Mul", "at::native::Div", f"cute::C<{number()}>"]
    leaves += [f"cutlass::gemm::GemmShape<{number()}, {number()}, {number()}>"]
    if not depth or rng.random() < 0.2:
        return rng.choice(leaves)
    if rng.random() < 0.25:
        return f"cutlass::gemm::EpilogueWithBroadcast<{random_type(rng, depth - 1)}, {flag()}, {flag()}>"
    return f"{rng.choice(['cute::tuple', 'cutlass::gemm::CollectiveMainloop', 'at::native::BinaryFunctor'])}<{inner()}>"


def mutated(rng, arguments):
    """With one number, flag or leaf changed, as a library's instances differ."""
    swaps = {"true": "false", "false": "true", "Mul": "Div", "Div": "Mul", "int": "unsigned"}
    places = list(re.finditer(r"\b(\d+|true|false|Mul|Div|int)\b", arguments))
    if not places:
        return f"cute::tuple<{arguments}>"
    place = rng.choice(places)
    return arguments[: place.start()] + swaps.get(place[0], place[0] + "2") + arguments[place.end() :]


def probe(cuwhy, symbols):
    """The short name of each, and the symbols that it selects."""
    command = cuwhy.path.with_name("names_probe")
    done = subprocess.run(command, input="\n".join(symbols) + "\n", capture_output=True, text=True, check=True)
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert len(rows) == len(symbols)
    return [(name, [symbols[int(index)] for index in selected.split()]) for name, selected in rows]


@pytest.mark.parametrize("seed", range(4))
def test_a_short_name_selects_its_kernel_and_no_other(cuwhy, tmp_path, seed):
    rng = random.Random(seed)
    functions = [("device_kernel", "int"), ("other::device_kernel", "int")]
    functions += [("at::native::elementwise_kernel", parameter) for parameter in ("int", "float *")]
    lines = set()
    for _ in range(10):
        arguments = f"{random_type(rng, 4)}, cutlass::gemm::CollectiveMainloop<{random_type(rng, 3)}>"
        for _ in range(8):
            function, parameter = rng.choice(functions)
            lines.add(f"template void {function}<{arguments}>({parameter});")
            arguments = mutated(rng, arguments) if rng.random() < 0.8 else arguments
    source = TEMPLATES + "\n".join(sorted(lines))
    assembly = subprocess.run(["c++", "-xc++", "-S", "-o-", "-"], input=source, capture_output=True, text=True)
    symbols = re.findall(r"^(_Z\w+):", assembly.stdout, re.M)
    assert len(symbols) == len(lines), assembly.stderr
    for symbol, (name, selected) in zip(symbols, probe(cuwhy, symbols), strict=True):
        assert selected == [symbol] and len(name) <= 106, name


@pytest.mark.parametrize("seed", range(3))
def test_so_do_those_of_any_part_of_cub(cuwhy, nvcc, seed):
    symbols = sorted(kernel["mangled_name"] for kernel in cuwhy.json(nvcc(LIBRARIES))["kernels"])
    symbols = random.Random(seed).sample(symbols, len(symbols) * 2 // 3)
    assert len(symbols) >= 6
    for symbol, (name, selected) in zip(symbols, probe(cuwhy, symbols), strict=True):
        assert selected == [symbol] and len(name) <= 106, name


def test_each_title_of_a_report_works_as_it_is_and_stays_the_same(cuwhy, nvcc):
    def titles(*arguments):
        return re.findall(r"^(\S.* \(sm_90\)): ", cuwhy(nvcc(LIBRARIES), "--all", *arguments).stdout, re.M)

    every = titles()
    assert len(set(every)) == len(every) >= 9 and not any(" #" in title for title in every)
    for title in every:
        assert titles("--kernel", title) == [title]


def test_instances_are_told_apart_by_what_differs_in_every_format(cuwhy, nvcc):
    source = """
        namespace a_library_of_matrix_products { template <int, int> struct Tile; template <class...> struct Mainloop; }
        using namespace a_library_of_matrix_products;
        template <class T> using Deep = Mainloop<Mainloop<long long, long long, long long>, Mainloop<double, T>, double>;
        template <class T> __global__ void gemm(float *out) { out[threadIdx.x * 64] = 1; }
        template __global__ void gemm<Deep<Tile<128, 32>>>(float *);
        template __global__ void gemm<Deep<Tile<128, 132>>>(float *);
    """
    for form in ("text", "short", "markdown", "sarif"):
        text = cuwhy(nvcc(source), "--format", form).stdout.replace("\\", "").replace("&lt;", "<").replace("&gt;", ">")
        assert all(f"gemm<..., Mainloop<double, Tile<128, {n}>>, ...>" in text for n in (32, 132)), form


def test_numbas_tags_are_dropped_but_still_tell_kernels_apart(cuwhy):
    symbols = [
        f"_ZN8__main__3addB2v{n}B12cw51cXTLSUwvE5ArrayI{kind}Li1E1C7mutable7alignedE" for n, kind in ("1f", "2d")
    ]
    assert probe(cuwhy, symbols[:1]) == [("__main__::add", symbols[:1])]
    symbols.append(symbols[0].replace("B2v1", "B2v3"))
    rows = probe(cuwhy, symbols)
    assert [selected for _, selected in rows] == [[symbol] for symbol in symbols]
    assert "double" in rows[1][0] and not any("abi" in name for name, _ in rows)


HEADER = """__device__ inline void store(float *to, int at) { to[at * 64] = 1; }
__device__ inline void copy(float *to, int at) { store(to, at); }
"""
USER = """#include <cute/copy.hpp>
__global__ void fill(float *out) {
  copy(out, threadIdx.x);%s
}
"""


def test_a_finding_in_a_library_leads_with_the_users_line(cuwhy, tmp_path):
    header = tmp_path / "cutlass/include/cute/copy.hpp"
    header.parent.mkdir(parents=True)
    header.write_text(HEADER)
    (tmp_path / "k.cu").write_text(USER % "")

    def check(*arguments):
        return cuwhy("k.cu", "-I", header.parents[1], "--arch", "sm_90", *arguments, cwd=tmp_path).stdout

    text = check()
    assert "--> k.cu:3\n" in text and "copy(out, threadIdx.x);" in text and "inlined at" not in text
    assert "= in library: cutlass/include/cute/copy.hpp:1\n" in text
    assert check("--format=short").startswith("k.cu:3: warning")
    result = json.loads(check("--format=sarif"))["runs"][0]["results"][0]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 3
    finding = json.loads(check("--format=json"))["kernels"][0]["findings"][0]
    assert (finding["file"], finding["line"], finding["user_line"]["line"]) == (str(header), 1, 3)
    assert [call["line"] for call in finding["inlined_at"]] == [2, 3]

    (tmp_path / "k.cu").write_text(USER % " // cuwhy: ignore[uncoalesced]")
    assert "warning[" not in check()
