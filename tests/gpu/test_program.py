"""What `cuwhy run` says of a whole program: where its time went, and the causes outside its kernels."""

import importlib.util
import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parent / "host_cases"
RULES = {
    "download-frames": "pageable-copy",
    "upload-rows": "small-copies",
    "upload-weights": "needless-copy",
    "round-trip": "needless-copy",
    "wait-each-step": "sync-in-loop",
    "free-each-step": "sync-in-loop",
    "pin-each-reply": "alloc-in-loop",
    "update-layers": "tiny-launches",
    "pass-temporary": "unfused-kernels",
}
TORCH_RULES = ["pageable-copy", "tiny-launches", "sync-in-loop"]
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"}

needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")


@pytest.fixture(scope="module")
def cases(nvcc):
    return nvcc(FOLDER / "cases.cu", "-O2", "-g", kind="-link", arch="native")


@pytest.fixture
def watch(cuwhy, tmp_path):
    """The report's `program`, whose parts of time must add up."""

    def run(*command, **more):
        cuwhy("run", "--format", "json", "-o", tmp_path / "run.json", "--", *command, **more)
        program = json.loads((tmp_path / "run.json").read_text())["program"]
        parts = program["time"]["parts"].values()
        assert min(parts) >= 0 and sum(parts) == pytest.approx(program["time"]["whole_us"], rel=1e-4)
        return program

    return run


def warnings(program):
    return [finding for finding in program["findings"] if finding["severity"] == "warning"]


def findings_of(program, rule):
    return [finding for finding in program["findings"] if finding["rule"] == rule]


def assert_planted(finding, rule, source="cases.cu"):
    assert (finding["rule"], Path(finding["file"]).name) == (rule, source)
    assert f"planted: {rule}" in (FOLDER / source).read_text().split("\n")[finding["line"] - 1]
    assert finding["message"] and finding["fix"] and finding["stake_us"] > 0


def unwatched(*command):
    """The time and checksum of each form that the command runs."""
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [(float(us), float(check)) for us, check in re.findall(r"time_us=(\S+) check=(\S+)", printed)]


@pytest.mark.parametrize("case", [*RULES, "time-once"])
def test_the_remedy_saves_a_tenth_and_keeps_the_result(cases, case):
    ((slow, wanted),), ((fast, got),) = unwatched(cases, case, "cause"), unwatched(cases, case, "remedy")
    assert got == wanted
    assert fast < 0.9 * slow


@pytest.mark.parametrize("case", RULES)
def test_the_cause_is_the_first_warning_and_has_its_line(watch, cases, case):
    program = watch(cases, case, "cause")
    assert warnings(program), program["findings"]
    assert_planted(warnings(program)[0], RULES[case])


@pytest.mark.parametrize("form", ["remedy", "fine"])
@pytest.mark.parametrize("case", RULES)
def test_a_remedy_or_a_look_alike_gets_no_warning(watch, cases, case, form):
    assert warnings(watch(cases, case, form)) == []


def test_a_timed_first_launch_is_noted(watch, cases):
    (finding,) = findings_of(watch(cases, "time-once", "cause", env={"CUDA_MODULE_LOADING": "LAZY"}), "first-launch")
    assert_planted(finding, "first-launch")


@pytest.mark.parametrize("form", ["remedy", "fine"])
def test_a_first_launch_that_spoils_no_timing_is_not(watch, cases, form):
    program = watch(cases, "time-once", form, env={"CUDA_MODULE_LOADING": "LAZY"})
    assert findings_of(program, "first-launch") == warnings(program) == []


def test_compilation_in_a_first_launch_is_found(watch, nvcc):
    ptx_only = nvcc(FOLDER / "cases.cu", "-O2", "-g", kind="-link", arch="compute_75")
    program = watch(ptx_only, "time-once", "cause", env={"CUDA_MODULE_LOADING": "LAZY", "CUDA_CACHE_DISABLE": 1})
    (finding,) = findings_of(program, "first-launch")
    assert_planted(finding, "first-launch")


def test_overlapping_streams_count_once_and_a_busy_gpu_gets_no_warning(watch, cases, tmp_path):
    program = watch(cases, "keep-busy", "fine")
    assert warnings(program) == []
    kernels = json.loads((tmp_path / "run.json").read_text())["kernels"]
    (absorb,) = (kernel for kernel in kernels if kernel["bare_name"] == "absorb")
    assert absorb["timed_launches"] == 150
    assert absorb["total_us"] / 3 < program["time"]["parts"]["kernels"] < absorb["total_us"]
    counts = {each["name"]: each["count"] for each in program["ranges"]}
    assert counts == {"replay": 10, "launch": 20}


def test_without_debug_information_the_function_is_named(watch, nvcc):
    program = watch(nvcc(FOLDER / "cases.cu", kind="-link", arch="native"), "wait-each-step", "cause")
    finding = warnings(program)[0]
    assert finding["rule"] == "sync-in-loop" and not finding["line"]
    assert "wait_each_step" in finding["function"]


def test_a_killed_program_still_has_its_finding(watch, cases):
    program = watch(cases, "wait-each-step", "cause", "kill", status=2)
    assert program["signal"] == signal.SIGKILL
    assert_planted(warnings(program)[0], "sync-in-loop")


def test_child_processes_have_their_findings(watch, cases):
    program = watch("sh", "-c", '"$0" wait-each-step cause && "$0" download-frames cause; exit', cases)
    assert program["processes"] == 2
    for rule in ("sync-in-loop", "pageable-copy"):
        assert_planted(findings_of(program, rule)[0], rule)


@needs_torch
def test_the_causes_in_a_training_loop_have_their_python_lines_and_warn_if_they_pay(watch):
    """Each remedy's part of the time depends on the host: on a slow one, the copies and launches dwarf the wait."""
    (slow, wanted), *others = unwatched(sys.executable, FOLDER / "train.py", "cause", *TORCH_RULES)
    program = watch(sys.executable, FOLDER / "train.py", "cause")
    assert {finding["rule"] for finding in warnings(program)} <= set(TORCH_RULES), program["findings"]
    for rule, (us, check) in zip(TORCH_RULES, others, strict=True):
        finding = findings_of(program, rule)[0]
        assert_planted(finding, rule, "train.py")
        assert check == pytest.approx(wanted, rel=1e-2) and us < 0.97 * slow, rule
        assert finding["severity"] == "warning" or us > 0.85 * slow, rule


@needs_torch
def test_the_remedied_training_loop_gets_no_warning(watch):
    assert warnings(watch(sys.executable, FOLDER / "train.py", "remedy")) == []


@pytest.fixture
def torchrun():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    address = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address]


def tanh_launches(path):
    return sum(kernel["launches"] for kernel in json.loads(path.read_text())["kernels"] if "tanh" in kernel["name"])


@needs_torch
def test_ranks_add_up_when_cuwhy_starts_the_launcher(watch, torchrun, tmp_path):
    assert watch(*torchrun, FOLDER / "ranks.py", env=LOOPBACK)["processes"] >= 2  # the launcher may ask for the GPUs
    assert tanh_launches(tmp_path / "run.json") == 30


@needs_torch
def test_each_rank_has_a_report_when_the_launcher_starts_cuwhy(cuwhy, torchrun, tmp_path):
    each = [cuwhy.path, "run", "--format", "json", "-o", tmp_path / "run.json", "--", sys.executable]
    command = [*torchrun, "--no-python", *each, FOLDER / "ranks.py"]
    subprocess.run(command, env=os.environ | LOOPBACK, check=True, timeout=300)
    assert {path.name: tanh_launches(path) for path in tmp_path.iterdir()} == {
        "run.rank0.json": 10,
        "run.rank1.json": 20,
    }
