"""What `cuwhy doctor` says of a real GPU agrees with nvidia-smi, and with what the other commands then do."""

import json
import subprocess

import pytest

PROGRAM = """
__global__ void fill(float *out) { out[blockIdx.x * blockDim.x + threadIdx.x] = SCALE * threadIdx.x; }
int main()
{
    float *out;
    cudaMalloc(&out, 1 << 22);
    fill<<<4096, 256>>>(out);
    return cudaDeviceSynchronize();
}
"""


@pytest.fixture(scope="module")
def report(cuwhy):
    return cuwhy.json("doctor")


def test_it_finds_what_nvidia_smi_does(report):
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    known = [line.split(", ") for line in subprocess.check_output(query, text=True).splitlines()]
    driver = report["parts"]["driver"]
    assert report["gpus"] and all(gpu["multiprocessors"] > 0 for gpu in report["gpus"])
    for gpu in report["gpus"]:
        assert [gpu["name"], f"{gpu['arch'][3:-1]}.{gpu['arch'][-1]}", driver["version"]] in known
    assert f"CUDA Version: {driver['cuda_version']} " in subprocess.check_output(["nvidia-smi"], text=True)


def test_the_commands_work_as_it_says(cuwhy, nvcc, report, tmp_path):
    denied = ([], ["counters", "profiling_counters"], ["profiling_counters"])
    assert [name for name, use in report["uses"].items() if not use["works"]] in denied
    program = nvcc(PROGRAM, "-DSCALE=2", kind="-link", arch=report["arch"])
    source, output = program.with_name("k.cu"), tmp_path / "report.json"
    builds = [source, source, "--only=1", "-DSCALE=2", "--only=2", "-DSCALE=3"]
    cuwhy("bench", *builds, "--counters", "--rounds=8", "--format=json", "-o", output, "--", program)
    variant = json.loads(output.read_text())["kernels"][0]["variants"][0]
    assert variant["us"] > 0 and bool(variant["counters"]) == report["uses"]["counters"]["works"]


def test_a_hidden_gpu_is_missing_and_the_driver_is_not(cuwhy):
    parts = cuwhy.json("doctor", env={"CUDA_VISIBLE_DEVICES": ""})["parts"]
    assert [parts[name]["status"] for name in ("driver", "gpu", "counters")] == ["ok", "missing", "untested"]
    assert "CUDA_VISIBLE_DEVICES" in parts["gpu"]["problem"]
