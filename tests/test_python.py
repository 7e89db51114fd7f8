"""Python's kernels get Python's advice; wheels, PyTorch's headers and tile kernels are not passed over."""

import json
import os
import re
import shutil
import struct
import venv
import zipfile
from pathlib import Path

import pytest
from test_tensor import TMA

BODY = """(float *out, const float *in, int n)
{
    __shared__ float tile[32][32];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x % 32][threadIdx.x / 32] = in[i * 32];
    __syncthreads();
    out[i] = pow(tile[threadIdx.x / 32][threadIdx.x % 32], 0.3) * 0.1 + i / n;
}
"""
NUMBA = "_ZN8__main__5scaleB2v1B4cw51Ei"
METADATA = {"name": "scale", "num_warps": 4, "num_stages": 3, "shared": 8192}
CPP = re.compile(r"__|::|#pragma|float4|template|struct|suffix|0\.5f")


def kernel(name="scale", bounds=""):
    return f'extern "C" __global__ void {bounds} {name}{BODY}'


def only_kernel(cuwhy, *arguments, **options):
    (found,) = cuwhy.json("check", *arguments, **options)["kernels"]
    return found


def fixes(found):
    return {finding["rule"]: finding["fix"] for finding in found["findings"]}


@pytest.fixture
def cache(nvcc, tmp_path):
    shutil.copy(nvcc(kernel()), tmp_path / "scale.cubin")
    (tmp_path / "scale.json").write_text(json.dumps(METADATA))
    return tmp_path


def test_triton_has_its_launch_and_its_advice(cuwhy, cache):
    found = only_kernel(cuwhy, cache)
    assert (found["block"], found["block_origin"], found["dynamic_shared_bytes"]) == ([128, 1, 1], "metadata", 8192)
    assert "tl.arange" in fixes(found)["uncoalesced"]
    assert not any(map(CPP.search, fixes(found).values()))
    assert "scale.json (num_warps=4, num_stages=3)" in " ".join(cuwhy("check", cache).stdout.split())
    assert only_kernel(cuwhy, cache, "--block", 64)["block_origin"] == "given"


@pytest.mark.parametrize("change", [{"name": "other"}, {"num_warps": 2**40}, {"shared": -1}, {"num_stages": "3"}])
def test_metadata_that_does_not_fit_is_not_used(cuwhy, cache, change):
    (cache / "scale.json").write_text(json.dumps({**METADATA, **change}))
    found = only_kernel(cuwhy, cache)
    assert found["block_origin"] == "assumed" and "0.5f" in fixes(found)["accidental-fp64"]


# The loop that Triton makes of tl.dot: tiles go through shared memory, in the pieces and stages that it could choose.
DOT = r"""
#include <cuda_pipeline.h>
#include <cstdint>
#line 1 "model.py"
extern "C" __global__ void __launch_bounds__(128) dot(const PIECE *a, float *c, int n, int step)
{
    constexpr int PIECES = 128 / sizeof(PIECE), TILE = 128 * PIECES;
    extern __shared__ uint4 shared[];
    PIECE *tiles = (PIECE *)shared;
    float d[8][4] = {};
    a += (size_t)blockIdx.x * n * TILE + threadIdx.x * STEP;
#pragma unroll 1
    for (int k = 0; k < n; k++, a += TILE) {
#pragma unroll
        for (int i = 0; i < PIECES; i++)
#if AHEAD
            __pipeline_memcpy_async(tiles + (k + 2) % 3 * TILE + i * 128 + threadIdx.x, a + i * 128, sizeof(PIECE));
        __pipeline_commit();
        __pipeline_wait_prior(2);
#else
#line 40 "model.py"
            tiles[i * 128 + threadIdx.x] = a[i * 128];
#endif
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 32; i++) {
            uint4 v = shared[AHEAD * (k % 3) * 1024 + i / 4 * 128 + (threadIdx.x ^ 32)];
            float *e = d[i % 8];
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%4,%5}, "
                         "{%0,%1,%2,%3};" : "+f"(e[0]), "+f"(e[1]), "+f"(e[2]), "+f"(e[3])
                         : "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
        }
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        ((float4 *)c)[(blockIdx.x * 8 + i) * 128 + threadIdx.x] = make_float4(d[i][0], d[i][1], d[i][2], d[i][3]);
}
"""
HINT = "{tt.divisibility = 16 : i32}"
SIGNATURE = f"""module {{
  tt.func public @dot(%left: !tt.ptr<f16> {HINT} loc("left"(#loc)), %c: !tt.ptr<f32> {HINT}, %depth: i32, %step: i32) {{
"""


@pytest.fixture
def dot(nvcc, tmp_path):
    def build(piece, stages, ahead=0, step="1", shared=49152):
        cubin = nvcc(DOT, f"-DPIECE={piece}", f"-DAHEAD={ahead}", f"-DSTEP={step}", arch="sm_80")
        shutil.copy(cubin, tmp_path / "dot.cubin")
        metadata = {**METADATA, "name": "dot", "num_stages": stages, "shared": shared}
        (tmp_path / "dot.json").write_text(json.dumps(metadata))
        (tmp_path / "dot.ttir").write_text(SIGNATURE)
        return tmp_path / "dot.cubin"

    return build


def warnings(found):
    return [finding for finding in found["findings"] if finding["severity"] == "warning"]


@pytest.mark.parametrize(
    "build, rule, advice",
    [
        (("uint4", 1), "serial-loads", "launch with num_stages=3 in place of 1"),
        (("uint4", 4), "serial-loads", "num_stages is 4 already"),
        (("uint16_t", 3), "narrow-access", "no alignment for depth and step"),
        (("uint16_t", 1), "narrow-access", "Then launch with num_stages=3"),
        (("uint16_t", 3, 0, "step"), "narrow-access", "make that stride a tl.constexpr"),
    ],
)
def test_a_starved_dot_has_one_cause(cuwhy, dot, build, rule, advice):
    found = only_kernel(cuwhy, dot(*build))
    (first,) = warnings(found)
    assert first == found["findings"][0] and not first["has_edit"]
    assert (first["rule"], Path(first["file"]).name, first["line"]) == (rule, "model.py", 40)
    assert (first["facts"]["array"], first["facts"]["num_stages"]) == ("left", build[1]) and advice in first["fix"]
    assert len({"serial-loads", "narrow-access", "uncoalesced"} & set(fixes(found))) == 1


def test_a_stride_from_the_launch_is_the_same_cause(cuwhy, dot):
    found = only_kernel(cuwhy, dot("uint16_t", 3, 0, "step"), "--grid=1024", "--arg=depth=64", "--arg=step=4096")
    assert [finding["rule"] for finding in warnings(found)] == ["narrow-access"]


def test_a_dot_that_loads_ahead_gets_no_warning(cuwhy, dot):
    assert not warnings(only_kernel(cuwhy, dot("uint4", 3, ahead=1)))


@pytest.mark.parametrize(("stages", "shared", "is_noted"), [(2, 65536, True), (2, 196608, False), (3, 65536, False)])
def test_two_stages_on_hopper_get_a_note_if_three_fit(cuwhy, nvcc, tmp_path, stages, shared, is_noted):
    source = TMA.partition("__global__ void rows_16")[0]
    source += 'extern "C" __global__ void scale(float *out, void *map, int n) { multiply<1, true>(out, map, n); }'
    shutil.copy(nvcc(source, arch="sm_90a"), tmp_path / "scale.cubin")
    (tmp_path / "scale.json").write_text(json.dumps({**METADATA, "num_stages": stages, "shared": shared}))
    found = only_kernel(cuwhy, tmp_path)
    assert not warnings(found) and ("num_stages=3" in fixes(found).get("serial-loads", "")) == is_noted


def test_stages_that_do_not_fit_are_not_advised(cuwhy, dot):
    found = only_kernel(cuwhy, dot("uint4", 1, shared=160 * 1024))
    assert "num_stages=2" in fixes(found)["serial-loads"]


def test_tritons_arguments_go_by_their_names(cuwhy, dot):
    cubin = dot("uint4", 1)
    (argument,) = only_kernel(cuwhy, cubin, "--arg", "depth=64")["arguments"]
    assert (argument["position"], argument["name"], argument["value"]) == (3, "depth", 64)
    for text in ["", SIGNATURE[:60], "tt.func public @dot(%\n", "tt.func public @dot(" + "%x: i32, " * 9 + "\n"]:
        cubin.with_suffix(".ttir").write_text(text)
        assert "array" not in only_kernel(cuwhy, cubin)["findings"][0]["facts"]


@pytest.mark.parametrize("warps, advice", [(2, "raise num_warps from 2 to 8"), (16, "halve a block size, and loop")])
def test_a_spill_is_met_with_more_warps_only_if_they_bring_registers(cuwhy, nvcc, tmp_path, warps, advice):
    source = f"""extern "C" __global__ void __launch_bounds__({32 * warps}) scale(float *a) {{
        float v[300], sum = 0;
        a += blockIdx.x * 300 * 512 + threadIdx.x;
        _Pragma("unroll") for (int i = 0; i < 300; i++) sum += v[i] = a[i * 512];
        __syncthreads();
        _Pragma("unroll") for (int i = 0; i < 300; i++) a[i * 512] = v[i] * sum;
    }}"""
    shutil.copy(nvcc(source), tmp_path / "scale.cubin")
    (tmp_path / "scale.json").write_text(json.dumps({**METADATA, "num_warps": warps}))
    assert advice in fixes(only_kernel(cuwhy, tmp_path))["register-spill"]


def test_a_finding_in_tritons_own_routines_is_at_the_users_line(cuwhy, nvcc):
    source = """#line 7 "/env/site-packages/triton/language/standard.py"
    __device__ float total(float *in) { return in[threadIdx.x * 32 + blockIdx.x * 8192]; }
    #line 3 "/project/model.py"
    __global__ void __launch_bounds__(256) scale(float *a) { a[blockIdx.x * 256 + threadIdx.x] = total(a); }"""
    first = only_kernel(cuwhy, nvcc(source))["findings"][0]
    assert (first["rule"], first["file"], first["line"]) == ("uncoalesced", "/project/model.py", 3)


def test_each_wording_still_fits_its_rule():
    """A row is chosen by a part of its rule's words, which may be rewritten."""
    rules = Path(__file__).parents[1] / "src/rules"
    texts = {path.name: re.sub(r'"\s+"', "", path.read_text()) for path in rules.glob("*.c")}
    table = texts.pop("python.c")
    rows = re.findall(r'^    \{"([a-z0-9-]+)",(?: "([^"]+)",)?\s+\.', table, re.MULTILINE)
    assert {rule for rule, _ in rows} == set(re.findall(r'RULE\("(.*?)"', (rules / "rules.def").read_text()))
    for rule, words in rows:
        assert words in texts[rule.replace("-", "_") + ".c"], rule
    terms = re.findall(r'^    \{"([^"]+)",', table[table.index("TERMS[]") :], re.MULTILINE)
    assert terms and not [term for term in terms if not any(term in text for text in texts.values())]


def test_triton_is_known_by_its_lines_too(cuwhy, nvcc, tmp_path):
    script = tmp_path / "model.py"
    script.write_text("@triton.jit\n" + "pass\n" * 9)
    cubin = nvcc(f'#line 2 "{script}"\n' + kernel(bounds="__launch_bounds__(256)"))
    assert "tl.float32" in fixes(only_kernel(cuwhy, cubin))["accidental-fp64"]
    assert "cuwhy fix" not in cuwhy("check", cubin).stdout


@pytest.mark.parametrize(
    "name, advice",
    [(NUMBA, "float32(0.5)"), ("cupy_power__float32", "dtype=cupy.float32"), ("triton_poi_fused_0", ".double()")],
)
def test_numba_cupy_and_inductor_are_known_by_their_names(cuwhy, nvcc, name, advice):
    found = fixes(only_kernel(cuwhy, nvcc(kernel(name))))
    assert advice in found["accidental-fp64"] and not any(map(CPP.search, found.values()))


def test_numbas_arrays_have_their_own_names(cuwhy, nvcc, tmp_path):
    script = tmp_path / "model.py"
    script.write_text(
        '@cuda.jit(\n    lineinfo=True)\ndef fill(value: "f(,)" = (1, 2),  # first, a number\n         image):\n'
        + "    pass\n" * 3
    )
    name = "_ZN8__main__4fillB2v1B4cw51Ef5ArrayIfLi2E1C7mutable7alignedE"
    cubin = nvcc(f"""#line 1 "{script}"
        extern "C" __global__ void {name}(float v, char *, char *, long, long, float *p, long, long n, long, long) {{
            p[(long)(blockIdx.x * blockDim.x + threadIdx.x) * n] = v;
        }}""")
    first = only_kernel(cuwhy, cubin)["findings"][0]
    assert "`image` at addresses 4 * image.shape[1] bytes" in first["message"] and "cuda.grid" in first["fix"]


HASH = "0123456789abcdef0123" * 2


@pytest.mark.parametrize("names", [b"", b"\x93CUPYNE\0" + struct.pack("<2I", 1, 5) + b"scale"])
def test_cupys_cache_is_read(cuwhy, nvcc, tmp_path, names):
    (tmp_path / f"{HASH}.cubin").write_bytes(HASH.encode() + names + nvcc(kernel(), lineinfo=False).read_bytes())
    found = only_kernel(cuwhy, tmp_path)
    assert found["findings"] and not any(finding["has_edit"] for finding in found["findings"])
    assert "options=('-lineinfo',)" in cuwhy("check", tmp_path).stdout


def test_a_damaged_file_of_cupys_is_refused(cuwhy, tmp_path):
    (tmp_path / "a.cubin").write_bytes(HASH.encode() + b"\x93CUPYNE\0" + b"\xff" * 20)
    assert "damaged" in cuwhy("check", tmp_path, status=2).stderr


def wheel_of(folder, members):
    path = folder / "ext-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in members.items():
            wheel.writestr(name, content)
    return path


def test_a_wheel_is_checked_as_it_is(cuwhy, nvcc, tmp_path):
    code = nvcc(kernel(), kind="-c").read_bytes()
    wheel = wheel_of(tmp_path, {"ext/__init__.py": "", "ext/_C.so": code, "ext/jit.cu": kernel()})
    assert only_kernel(cuwhy, wheel)["origin"] == f"{wheel}(ext/_C.so)"
    assert "did not compile ext/jit.cu" in " ".join(cuwhy("check", wheel).stdout.split())


@pytest.mark.parametrize("name", ["nvidia/lib/libcublas.so.13", "ext.libs/libnvcomp-0123abcd.so.4"])
def test_closed_libraries_in_a_wheel_are_left_out(cuwhy, nvcc, tmp_path, name):
    closed = {name: nvcc(kernel(NUMBA)).read_bytes()}
    assert "closed libraries" in cuwhy("check", wheel_of(tmp_path, closed), status=2).stderr
    wheel = wheel_of(tmp_path, {**closed, "ext/k.cubin": nvcc(kernel()).read_bytes()})
    assert only_kernel(cuwhy, wheel)["bare_name"] == "scale"


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data[:300] + bytes(50) + data[350:]])
def test_a_damaged_wheel_is_refused(cuwhy, nvcc, tmp_path, damage):
    wheel = wheel_of(tmp_path, {"k.cubin": nvcc(kernel()).read_bytes()})
    wheel.write_bytes(damage(wheel.read_bytes()))
    assert "download or build the wheel again" in cuwhy("check", wheel, status=2).stderr


def test_only_a_wheel_needs_libzip(cuwhy, nvcc, tmp_path):
    for version in range(4, 10):
        (tmp_path / f"libzip.so.{version}").touch()
    cubin, broken = nvcc(kernel()), {"LD_LIBRARY_PATH": tmp_path}
    assert "scale" in cuwhy("check", cubin, env=broken).stdout
    said = cuwhy("check", wheel_of(tmp_path, {"k.cubin": cubin.read_bytes()}), env=broken, status=2).stderr
    assert "cannot load libzip.so." in said and "unzip the wheel" in said


def test_a_damaged_cubin_in_a_wheel_is_told(cuwhy, nvcc, tmp_path):
    wheel = wheel_of(tmp_path, {"good.cubin": nvcc(kernel()).read_bytes(), "bad.cubin": b"junk"})
    assert "(bad.cubin): it does not start as a cubin" in cuwhy("check", wheel, status=2).stderr


def test_a_wheel_that_swells_is_stopped(cuwhy, tmp_path):
    wheel = wheel_of(tmp_path, {f"{i}.so": b"\x7fELF" + bytes(24 << 20) for i in range(5)})
    said = cuwhy("check", wheel, status=2).stderr
    assert "(2.so): from here on, the wheel unpacks to more than cuwhy takes" in said


def test_a_members_name_is_only_text(cuwhy, nvcc, tmp_path):
    names = ["../out.cubin", f"{tmp_path}/absolute.cubin", "a\x1b[2J\n%s%n.cubin", "x" * 9000 + ".cubin"]
    wheel = wheel_of(tmp_path, {name: nvcc(kernel(f"k{i % 2}")).read_bytes() for i, name in enumerate(names)})
    (tmp_path / "scratch").mkdir()
    assert "\x1b" not in cuwhy("check", wheel, env={"TMPDIR": tmp_path / "scratch"}).stdout
    assert {path.name for path in tmp_path.rglob("*")} == {wheel.name, "scratch"}


def test_pytorchs_headers_come_from_the_active_environment(cuwhy, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = (tmp_path / "env").glob("lib/python3*/site-packages")
    headers = tmp_path / "elsewhere/torch/include"
    for path, text in {
        packages / "editable.pth": str(tmp_path / "elsewhere"),
        headers / "../__init__.py": "raise SystemExit(1)",
        tmp_path / "sysconfig.py": "raise SystemExit(1)",
        headers / "torch/extension.h": "#include <torch/all.h>\n",
        headers / "torch/csrc/api/include/torch/all.h": "#define FIRST 1\n",
        tmp_path / "own.h": "#include <torch/extension.h>\n",
        tmp_path / "k.cu": '#include "own.h"\n__global__ void add(int *out) { *out = FIRST; }\n',
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert (
        only_kernel(cuwhy, tmp_path / "k.cu", env={"VIRTUAL_ENV": tmp_path / "env"}, cwd=tmp_path)["bare_name"] == "add"
    )


def test_a_header_that_no_pytorch_has_gets_the_way_out(cuwhy, tmp_path):
    (tmp_path / "k.cu").write_text("#include <ATen/NoSuchHeader.h>\n")
    assert "cpp_extension.include_paths()" in cuwhy("check", tmp_path / "k.cu", status=2).stderr


def test_tile_kernels_are_said_to_be_left_out(cuwhy, tmp_path):
    (tmp_path / "k.cu").write_text(
        "#undef __tile_global__\n#define __tile_global__ static\n// __tile_global__ void told(float *a);\n"
        "__tile_global__ void tiled(float *a) {}\n#ifdef NEW\n__tile_global__ void guarded(float *a) {}\n#endif\n"
        + kernel()
    )
    report = cuwhy.json("check", tmp_path / "k.cu")
    (skipped,) = report["skipped"]
    assert "skipped tile kernel tiled, as" in skipped and "tile kernel guarded" in " ".join(report["remarks"])


def test_tile_kernels_in_a_header_are_seen_even_from_the_cache(cuwhy, tmp_path):
    for name, text in {
        "toolkit/cuda_tile.h": "#undef __tile_global__\n#define __tile_global__ static\n",
        "own.h": '#ifndef OWN\n#define OWN\n#include "toolkit/cuda_tile.h"\n__tile_global__ void tiled() {}\n#endif\n',
        "k.cu": '#include "own.h"\n' + kernel(),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        os.utime(tmp_path / name, (0, 0))
    env = {"XDG_CACHE_HOME": tmp_path / "cache", "CUWHY_BUILD_CACHE": ""}
    for _ in range(2):
        (skipped,) = cuwhy.json("check", tmp_path / "k.cu", env=env)["skipped"]
        assert "skipped tile kernel tiled, as" in skipped


def test_tile_bytecode_is_said_to_be_left_out(cuwhy, cache):
    (cache / "k.tilebc").write_bytes(b"\x7fTileIR\0" + bytes(20))
    (skipped,) = cuwhy.json("check", cache)["skipped"]
    assert "k.tilebc, which is Tile IR" in skipped
