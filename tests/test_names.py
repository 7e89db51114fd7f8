"""Kernels' names: short, distinct, and usable as --kernel. Findings in a library's header lead with the user's line."""

import json
import random
import re
import subprocess

import pytest
from html_page import HtmlPage
from recorded.record import RECORDING, SOURCE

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
    namespace Upper { template <class...> void device_kernel(int) {} }
    template <class T> auto dispatch(T) { return [] { [] {}(); return [](T) {}; }(); }
    template <class T> using Lambda = decltype(dispatch(T()));
"""
LONGEST = 150 + len(" @1f0c93ab")


def random_type(rng, depth):
    def number():
        return rng.choice([2, 8, 32, 128, 132, 1280])

    def inner():
        return ", ".join(random_type(rng, depth - 1) for _ in range(rng.randint(1, 3)))

    def flag():
        return rng.choice(["true", "false"])

    leaves = ["int", "unsigned", "float[3]", "cutlass::half_t", "cutlass::RowMajor", "cutlass::gemm::RowMajor"]
    leaves += ["at::native::Mul", "at::native::Div", "int*", "const int*", "Lambda<int>", f"cute::C<{number()}>"]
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
    if rng.random() < 0.2:
        return arguments + rng.choice([", int", ", int*", ", int**"])
    return arguments[: place.start()] + swaps.get(place[0], place[0] + "2") + arguments[place.end() :]


def probe(cuwhy, symbols, step=1):
    """The short name of each, and for one in `step` the symbols that it selects."""
    command = [cuwhy.path.with_name("names_probe"), str(step)]
    done = subprocess.run(command, input="\n".join(symbols) + "\n", capture_output=True, text=True, check=True)
    rows = [line.split("\t") for line in done.stdout.splitlines()]
    assert len(rows) == len(symbols)
    return [(name, [symbols[int(index)] for index in selected.split()]) for name, selected in rows]


def mangled(source, pattern=r"_Z\w+"):
    assembly = subprocess.run(["c++", "-xc++", "-S", "-o-", "-"], input=source, capture_output=True, text=True)
    assert assembly.returncode == 0, assembly.stderr
    return re.findall(rf"^({pattern}):", assembly.stdout, re.M)


def names_that_select_alone(cuwhy, symbols):
    rows = probe(cuwhy, symbols)
    for symbol, (name, selected) in zip(symbols, rows, strict=True):
        assert selected == [symbol] and len(name) <= LONGEST, name
    return [name for name, _ in rows]


@pytest.mark.parametrize("seed", range(4))
def test_a_short_name_selects_its_kernel_and_no_other(cuwhy, seed):
    rng = random.Random(seed)
    functions = [(f"{scope}device_kernel", "int") for scope in ("", "other::", "Upper::")[: 1 + seed]]
    functions += [("at::native::elementwise_kernel", parameter) for parameter in ("int", "float *")[: 1 + seed % 2]]
    lines = set()
    for _ in range(12):
        depth = rng.choice([0, 2, 4])
        arguments = f"{random_type(rng, depth)}, {random_type(rng, depth)}"
        for _ in range(8):
            function, parameter = rng.choice(functions)
            lines.add(f"template void {function}<{arguments}>({parameter});")
            arguments = mutated(rng, arguments) if rng.random() < 0.8 else arguments
    symbols = mangled(TEMPLATES + "\n".join(sorted(lines)), r"_Z\w+_kernel\w+")
    assert len(symbols) == len(lines)
    names_that_select_alone(cuwhy, symbols)


def test_namesakes_keep_just_what_tells_them_apart(cuwhy):
    symbols = mangled(
        """
        void scale(int) {} namespace ns { void scale(int) {} }
        void set(int *) {} void set(int **) {}
        void add(int) {} template <int> void add(int) {} template void add<4>(int);
        template <class...> void fill() {}
        template void fill<char>(); template void fill<char *>(); template void fill<char **>();
        template void fill<char *, int *>();
        """
    )
    assert set(names_that_select_alone(cuwhy, symbols)) == {
        *("::scale", "ns::scale", "set(int*)", "set(int**)", "add(int)", "add<4>"),
        *("fill<char>", "fill<char*>", "fill<char**>", "fill<char*, int*>"),
    }


def test_a_lambda_is_named_after_its_function(cuwhy):
    source = TEMPLATES + "".join(f"template void device_kernel<Lambda<{type}>>(int);" for type in ("int", "float"))
    assert set(names_that_select_alone(cuwhy, mangled(source, r"_Z\w+_kernel\w+"))) == {
        f"device_kernel<dispatch<{type}>::lambda#1.2({type})>" for type in ("int", "float")
    }


def test_a_difference_too_deep_for_its_place_is_listed_before_a_tag(cuwhy):
    deep = "cutlass::gemm::CollectiveMainloop<long, " * 12 + "cutlass::gemm::GemmShape<128, %d, 32>" + ">" * 12
    symbols = mangled(TEMPLATES + "".join(f"template void device_kernel<{deep % n}>(int);" for n in (64, 256)))
    for name, n in zip(names_that_select_alone(cuwhy, symbols), (64, 256), strict=True):
        assert re.fullmatch(rf"device_kernel<\.\.\., GemmShape<128, {n}, 32>> @[0-9a-f]{{8}}", name)


def test_thousands_of_instances_need_no_tags(cuwhy):
    padding = "N2ns26ArgumentThatAllHaveInCommonE".replace("26", "27")
    symbols = [f"_Z4gemmI{padding * 3}Li{n // 100}ELi{n % 100}EEvv" for n in range(5000)]
    rows = probe(cuwhy, symbols, step=1000)
    assert all(name.endswith(f", {n // 100}, {n % 100}>") for n, (name, _) in enumerate(rows))
    assert [selected for _, selected in rows if selected] == [[symbol] for symbol in symbols[999::1000]]


def test_names_that_are_not_mangled_may_be_anything(cuwhy):
    long = "triton_poi_fused" + "_add_mul" * 30
    symbols = [long + "_0", long + "_1", "a<b", "a<b" + "<" * 500, "a)" * 99, "{lambda()#", "k<" + "x, " * 900 + "y>"]
    names_that_select_alone(cuwhy, symbols)


@pytest.mark.parametrize("seed", range(3))
def test_so_do_those_of_any_part_of_cub(cuwhy, nvcc, seed):
    symbols = sorted(kernel["mangled_name"] for kernel in cuwhy.json(nvcc(LIBRARIES))["kernels"])
    symbols = random.Random(seed).sample(symbols, len(symbols) * 2 // 3)
    assert len(symbols) >= 6
    assert not any("@" in name for name in names_that_select_alone(cuwhy, symbols))


def test_each_title_of_a_report_works_as_it_is_and_stays_the_same(cuwhy, nvcc):
    def titles(*arguments):
        return re.findall(r"^(\S.* \(sm_90\)): ", cuwhy(nvcc(LIBRARIES), "--all", *arguments).stdout, re.M)

    every = titles()
    assert len(set(every)) == len(every) >= 9 and not any(" #" in title for title in every)
    for title in every:
        assert titles("--kernel", title) == [title]


GEMMS = """
namespace a_library_of_matrix_products { template <int, int> struct Tile; template <class...> struct Mainloop; }
using namespace a_library_of_matrix_products;
template <int N>
using Deep = Mainloop<Mainloop<long long, long long, long long>, Mainloop<double, Tile<128, N>>, double>;
template <class T> __global__ void gemm(float *out, const float *in, int n)
{
    out[threadIdx.x * 64] = in[threadIdx.x] * 0.3; // scaled
}
"""


def gemms(*sizes):
    return GEMMS + "".join(f"template __global__ void gemm<Deep<{n}>>(float *, const float *, int);" for n in sizes)


def gemm(n):
    return f"gemm<Mainloop<Mainloop<long long, ...>, Mainloop<_, Tile<128, {n}>>, double>>"


def test_instances_are_told_apart_by_what_differs_in_every_format(cuwhy, nvcc):
    for form in ("text", "short", "markdown", "sarif"):
        text = cuwhy(nvcc(gemms(32, 132)), "--format", form).stdout
        text = text.replace("\\", "").replace("&lt;", "<").replace("&gt;", ">")
        assert gemm(32) in text and gemm(132) in text, form


def test_the_name_of_a_diff_tells_a_kernel_from_those_of_both_builds(cuwhy, nvcc):
    builds = nvcc(gemms(32)), nvcc(gemms(132))
    assert gemm(132) not in cuwhy(builds[1]).stdout
    for options in ([], ["--kernel", gemm(132)]):
        assert [kernel["short_name"] for kernel in cuwhy.json("diff", *builds, *options)["kernels"]] == [gemm(132)]


def test_every_command_takes_and_prints_the_name(cuwhy, nvcc, tmp_path):
    """The stand-in driver plays both instances back as it does `cool`."""
    source, built = tmp_path / "k.cu", cuwhy.path.parent / "recorded"
    source.write_text(SOURCE.read_text() + gemms(32, 132))
    cubin = nvcc(source.read_text())
    symbols = {kernel["short_name"]: kernel["mangled_name"] for kernel in cuwhy.json(cubin)["kernels"]}
    recording = RECORDING.read_text()
    cool = next(text for text in recording.split("\n\n") if text.startswith("launch _Z4cool"))
    copies = [cool.replace("_Z4coolPfPKfi", symbols[gemm(n)]) for n in (32, 132)]
    (tmp_path / "recording").write_text("\n\n".join([recording.rstrip(), *copies]) + "\n")
    env = {"LD_LIBRARY_PATH": built, "CUWHY_CUPTI": built / "libcuda.so.1", "RECORDING": "recording", "ANY_CODE": 1}
    program = ["--", built / "program", cubin, 0, symbols[gemm(32)], symbols[gemm(132)]]
    line = next(n for n, text in enumerate(source.read_text().splitlines(), 1) if text.endswith("// scaled"))
    for command in (
        ["show", cubin],
        ["run", *program],
        ["profile", "--no-counters", *program],
        ["capture", "-o", "launch", *program],
        ["profile", "--no-counters", "--launch", "launch"],
        ["bench", cubin, cubin, "--rounds=16", *program],
        ["cost", f"k.cu:{line}", "--dry-run"],
        ["fix", "k.cu", "--arch=sm_90"],
    ):
        text = cuwhy(command[0], "--kernel", gemm(132), *command[1:], env=env, cwd=tmp_path).stdout
        assert gemm(132) in " ".join(text.split()) and "128, 32" not in text, text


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
USER = """#include <copy.hpp>
__global__ void fill(float *out) {
  copy(out, threadIdx.x);%s
}
"""


@pytest.mark.parametrize("path", ["cutlass/include/cute/copy.hpp", "torch/include/ATen/copy.hpp"])
def test_a_finding_in_a_library_leads_with_the_users_line(cuwhy, tmp_path, path):
    header = tmp_path / path
    header.parent.mkdir(parents=True)
    header.write_text(HEADER)
    (tmp_path / "k.cu").write_text(USER % "")

    def check(*arguments):
        return cuwhy("k.cu", "-I", header.parent, "--arch", "sm_90", *arguments, cwd=tmp_path).stdout

    text = check()
    assert "--> k.cu:3\n" in text and "copy(out, threadIdx.x);" in text and "inlined at" not in text
    assert f"= in library: {path}:1\n" in text
    assert check("--format=short").startswith("k.cu:3: warning")
    result = json.loads(check("--format=sarif"))["runs"][0]["results"][0]
    assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 3
    assert [place["message"]["text"] for place in result["relatedLocations"]] == ["in the library"]
    finding = json.loads(check("--format=json"))["kernels"][0]["findings"][0]
    assert (finding["file"], finding["line"], finding["user_line"]["line"]) == (str(header), 1, 3)
    assert [call["line"] for call in finding["inlined_at"]] == [2, 3]

    assert finding["user_line"]["source"].strip() == "copy(out, threadIdx.x);"
    assert "k.cu:3" in check("--format=markdown").split("copy.hpp")[0]
    check("--format=html", "-o", "page.html")
    (note,) = HtmlPage(tmp_path / "page.html").model["rows"][0]["builds"][0]["notes"]
    assert (note["file"], note["line"], note["source"].strip()) == ("k.cu", 3, "copy(out, threadIdx.x);")

    (tmp_path / "k.cu").write_text(USER % " // cuwhy: ignore[uncoalesced]")
    assert "warning[" not in check()


@pytest.mark.parametrize(("folder", "has_edit"), [("cutlass/include/cute", False), ("mine", True)])
def test_fix_is_not_offered_for_a_tile_that_a_library_lays_out(cuwhy, tmp_path, folder, has_edit):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "tile.hpp").write_text("""__device__ float turn(float x) {
        __shared__ float tile[32][32];
        tile[threadIdx.x][threadIdx.y] = x;
        __syncthreads();
        return tile[threadIdx.y][threadIdx.x];
    }""")
    (tmp_path / "k.cu").write_text('#include "tile.hpp"\n__global__ void k(float *x) { *x = turn(*x); }\n')
    report = cuwhy("k.cu", "-I", folder, "--arch=sm_90", "--block=32,32", "--format=json", cwd=tmp_path).stdout
    findings = json.loads(report)["kernels"][0]["findings"]
    assert [finding["has_edit"] for finding in findings if finding["rule"] == "bank-conflict"] == [has_edit]
