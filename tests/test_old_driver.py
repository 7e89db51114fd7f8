"""The GPU commands promise to work with the driver and CUPTI of CUDA 12.4."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
OLDEST = ROOT / "build" / "cuda-oldest" / "nvidia"


def preprocess(cuwhy, header, text):
    """With the toolkit's headers that cuwhy itself was built with."""
    command = json.loads((cuwhy.path.parent / "compile_commands.json").read_text())[0]["command"]
    folders = [f"-I{folder}" for folder in re.findall(r"-isystem (\S+)", command)]
    words = ["gcc", "-E", "-P", "-I", ROOT / "src", *folders, "-"]
    source = f'#include "{header}"\n{text}'
    return subprocess.run(words, input=source, capture_output=True, text=True, check=True).stdout


def loaded_names(cuwhy, library):
    text = preprocess(cuwhy, f"gpu/{library}.h", f'#define FUNCTION(name) @name\n#include "gpu/{library}.def"')
    return set(re.findall(r"@ ?(\w+)", text))


def test_every_function_of_the_driver_is_there(cuwhy):
    header = OLDEST / "cuda_runtime" / "include" / "cuda.h"
    declared = subprocess.run(["gcc", "-E", "-P", header], capture_output=True, text=True, check=True).stdout
    names = loaded_names(cuwhy, "driver")
    assert "cuMemAlloc_v2" in names
    assert names - set(re.findall(r"CUresult\s+(\w+)\(", declared)) == set()


def test_every_function_of_cupti_is_there(cuwhy):
    library = OLDEST / "cuda_cupti" / "lib" / "libcupti.so.12"
    exported = subprocess.run(["nm", "-D", "--defined-only", library], capture_output=True, text=True, check=True)
    names = loaded_names(cuwhy, "cupti")
    assert "cuptiSubscribe" in names
    later = {name for name in names if re.match("cupti(RangeProfiler|ProfilerHost)", name)}  # profile does without
    assert names - set(re.findall(r" T (\w+)", exported.stdout)) == later


@pytest.mark.parametrize(("version", "chosen"), [(12040, "libcupti.so.12"), (13000, "libcupti.so.13")])
def test_cupti_is_no_newer_than_the_driver(cuwhy, tmp_path, version, chosen):
    (tmp_path / "lib").mkdir()
    for name in ("libcuda.so.1", "libcupti.so.12", "libcupti.so.13"):
        words = ["gcc", "-shared", "-fPIC", f"-DVERSION={version}", ROOT / "tests" / "mock_driver.c"]
        subprocess.run([*words, "-o", tmp_path / "lib" / name], check=True)
    env = {"LD_LIBRARY_PATH": tmp_path / "lib", "CUDA_HOME": tmp_path, "PATH": tmp_path}
    assert str(tmp_path / "lib" / chosen) in cuwhy("doctor", "--format", "json", env=env).stdout
