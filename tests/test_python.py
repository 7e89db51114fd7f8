"""Python's kernels get Python's advice; wheels, PyTorch's headers and tile kernels are not passed over."""

import json
import re
import shutil
import zipfile

import pytest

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
    assert "tl.multiple_of" in fixes(found)["uncoalesced"]
    assert not any(map(CPP.search, fixes(found).values()))
    assert "scale.json (num_warps=4, num_stages=3)" in " ".join(cuwhy("check", cache).stdout.split())
    assert only_kernel(cuwhy, cache, "--block", 64)["block_origin"] == "given"


@pytest.mark.parametrize("change", [{"name": "other"}, {"num_warps": 2**40}, {"shared": -1}, {"num_stages": "3"}])
def test_metadata_that_does_not_fit_is_not_used(cuwhy, cache, change):
    (cache / "scale.json").write_text(json.dumps({**METADATA, **change}))
    found = only_kernel(cuwhy, cache)
    assert found["block_origin"] == "assumed" and "0.5f" in fixes(found)["accidental-fp64"]


def test_triton_is_known_by_its_lines_too(cuwhy, nvcc, tmp_path):
    script = tmp_path / "model.py"
    script.write_text("@triton.jit\n" + "pass\n" * 9)
    cubin = nvcc(f'#line 2 "{script}"\n' + kernel(bounds="__launch_bounds__(256)"))
    assert "tl.float32" in fixes(only_kernel(cuwhy, cubin))["accidental-fp64"]
    assert "cuwhy fix" not in cuwhy("check", cubin).stdout


@pytest.mark.parametrize("name, advice", [(NUMBA, "float32(0.5)"), ("cupy_power__float32", "dtype=cupy.float32")])
def test_numba_and_cupy_are_known_by_their_names(cuwhy, nvcc, name, advice):
    found = fixes(only_kernel(cuwhy, nvcc(kernel(name))))
    assert advice in found["accidental-fp64"] and not any(map(CPP.search, found.values()))


def test_cupys_cache_is_read(cuwhy, nvcc, tmp_path):
    (tmp_path / "a.cubin").write_bytes(b"0123456789abcdef0123" * 2 + nvcc(kernel()).read_bytes())
    assert only_kernel(cuwhy, tmp_path)["bare_name"] == "scale"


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


def test_pytorchs_headers_come_from_the_active_environment(cuwhy, tmp_path):
    headers = tmp_path / "env/lib/python3.12/site-packages/torch/include"
    for path, text in {
        headers / "torch/extension.h": "#include <torch/all.h>\n#include <Python.h>\n",
        headers / "torch/csrc/api/include/torch/all.h": "#define FIRST 1\n",
        tmp_path / "env/include/python3.12/Python.h": "#define SECOND 2\n",
        tmp_path / "own.h": "#include <torch/extension.h>\n",
        tmp_path / "k.cu": '#include "own.h"\n__global__ void add(int *out) { *out = FIRST + SECOND; }\n',
    }.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    assert only_kernel(cuwhy, tmp_path / "k.cu", env={"VIRTUAL_ENV": tmp_path / "env"})["bare_name"] == "add"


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
