"""`cuwhy profile` on programs as they are: how often they run, and that they compute what they did without it."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


@pytest.fixture(scope="module")
def program(nvcc):
    sm = subprocess.check_output(["__nvcc_device_query"], text=True).split(",")[0].strip()  # -arch=native has no PTX
    return nvcc(HERE / "gather_cases.cu", "-std=c++17", kind="-link", arch=f"sm_{sm}", lineinfo=False)


@pytest.fixture
def profile(cuwhy, tmp_path):
    """Gives the report and the program's output."""

    def run(*command, options=()):
        path = tmp_path / "report.json"
        done = cuwhy("profile", "--no-counters", "--format", "json", "-o", path, *options, "--", *command)
        return json.loads(path.read_text()), done.stdout

    return run


def alone(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


ONCE = "single repeated large warm_up growing near_pointers reset two_lives pool graph graph_once built_graph recording"


@pytest.mark.parametrize(
    ("case", "runs"), [*((case, 1) for case in ONCE.split()), ("late", 2), ("far_pointers", 2), ("greedy", 2)]
)
def test_the_costliest_launch_is_profiled_and_the_results_stay(profile, program, case, runs):
    report, printed = profile(program, case)
    assert report["program"]["runs"] == runs and printed == alone(program, case) * runs
    kernel = report["kernels"][0]
    assert kernel["profile"], kernel["not_profiled"]
    assert kernel["profile"]["replay_us"] == pytest.approx(kernel["profile"]["program_us"], rel=0.3)
    assert "ptx" in kernel["profile"]["ways"]  # from the fatbin, since the cubin has no line information


def test_one_more_run_serves_all_kernels(profile, program):
    report, _ = profile(program, "late")
    assert [kernel["profile"]["program_us"] > kernel["total_us"] / 2 for kernel in report["kernels"]] == [True] * 3


@pytest.mark.parametrize("case", ["together", "managed"])
def test_what_may_not_replay_still_runs_as_it_did(profile, program, case):
    report, printed = profile(program, case, options=["--budget", 5])
    assert printed == alone(program, case) * report["program"]["runs"]


def test_page_faults_stay_in_the_first_launchs_time(profile, program):
    (shape,) = profile(program, "managed")[0]["kernels"][0]["shapes"]
    assert shape["first_us"] > 2 * shape["shortest_us"]


@pytest.mark.parametrize("stops", [False, True])
def test_a_window_of_a_server(profile, program, stops):
    report, printed = profile(program, "server", options=["--after", "2s", "--for", "0.5s", *["--stop"] * stops])
    (kernel,) = report["kernels"]
    assert kernel["bare_name"] == "stir" and 0 < kernel["launches"] <= 202 and (kernel["profile"] or not stops)
    assert (report["program"]["runs"], report["program"]["is_running"]) == (1, not stops)
    assert ("ended by itself" in printed) != stops


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
@pytest.mark.parametrize("way", ["eager", "graph"])
def test_a_pytorch_training_step(profile, way):
    command = (sys.executable, HERE / "gather_torch.py", way)
    report, printed = profile(*command)
    assert printed == alone(*command) * report["program"]["runs"] and report["program"]["runs"] <= 2
    assert any(kernel["profile"] for kernel in report["kernels"])
