"""`cuwhy profile` on real programs."""

import functools
import importlib.util
import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
SOURCE, TORCH = HERE / "profile_cases.cu", HERE / "profile_torch.py"
MIB = 1 << 20

# Each slow kernel has a twin with the same code, whose data is kinder.
TWINS = {
    "gather_scattered": "gather_ordered",
    "tally_hot": "tally_spread",
    "react_mixed": "react_sorted",
    "settle_lanes": "settle_even",
    "settle_blocks": "settle_even",
    "pool_far": "pool_near",
}
CASES = sorted({*TWINS, *TWINS.values()})

both_ways = pytest.mark.parametrize("way", ["counters", "ptx"])
needs_torch = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ["torch", "triton"])), reason="needs PyTorch and Triton"
)


@pytest.fixture(scope="module")
def arch():
    words = ["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"]
    return "sm_" + subprocess.run(words, check=True, capture_output=True, text=True).stdout.strip().replace(".", "")


@pytest.fixture(scope="module")
def app(nvcc, arch):
    """With PTX, which -arch=native leaves out."""
    return nvcc(SOURCE, kind="-link", arch=arch)


@pytest.fixture(scope="module")
def profile(cuwhy, tmp_path_factory):
    def run(*command, options=("--no-counters",)):
        path = tmp_path_factory.mktemp("profile") / "report.json"
        done = cuwhy("profile", "--format", "json", "-o", path, *options, "--", *command)
        path.with_name("messages.txt").write_text(done.stderr)
        assert "program finished" in done.stdout
        return json.loads(path.read_text())

    return run


@pytest.fixture(scope="module")
def cases(profile, app):
    """All the kernels of one way, from one run."""

    @functools.cache
    def kernels(way):
        options = ["--all", *(f"--kernel={name}" for name in CASES), *(["--no-counters"] if way == "ptx" else [])]
        found = {kernel["bare_name"]: kernel for kernel in profile(app, *CASES, options=options)["kernels"]}
        return {name: found[name] for name in CASES}

    def of_way(way, name):
        kernel = kernels(way)[name]
        assert kernel["profile"], kernel["not_profiled"]
        if way == "counters" and "counters" not in kernel["profile"]["ways"] and os.geteuid():
            pytest.skip("needs access to the GPU's counters")
        assert way in kernel["profile"]["ways"], kernel["profile"]["gaps"]
        return kernel

    return of_way


def named(report, name):
    (kernel,) = (kernel for kernel in report["kernels"] if kernel["bare_name"] == name)
    return kernel


def warnings(kernel):
    return [finding["rule"] for finding in kernel["findings"] if finding["severity"] == "warning"]


def text_at(place, source=SOURCE):
    assert Path(place["file"]).name == source.name
    return source.read_text().split("\n")[place["line"] - 1]


def assert_gather_found(kernel, source=SOURCE):
    assert kernel["profile"], kernel["not_profiled"]
    assert warnings(kernel)[:1] == ["uncoalesced"]
    assert text_at(kernel["findings"][0], source).endswith("the gather")
    assert text_at(kernel["profile"]["lines"][0], source).endswith("the gather")


@both_ways
def test_a_gather_is_found_and_charged_with_its_wait(cases, way):
    assert_gather_found(cases(way, "gather_scattered"))


@both_ways
def test_hot_atomics_are_found(cases, way):
    kernel = cases(way, "tally_hot")
    assert kernel["limit"]["kind"] == "atomics"
    assert warnings(kernel)[:1] == ["atomic-contention"]
    assert text_at(kernel["findings"][0]).endswith("the atomic")


@both_ways
@pytest.mark.parametrize("name", ["react_mixed", "settle_lanes"])
def test_divergence_is_found(cases, way, name):
    assert warnings(cases(way, name))[:1] == ["divergence"]


@both_ways
def test_uneven_blocks_are_found(cases, way):
    slow, even = (cases(way, name) for name in ("settle_blocks", "settle_even"))
    assert slow["profile"]["spread"]["longest_block"] == pytest.approx(129000 / 2000, rel=0.2)
    assert even["profile"]["spread"]["longest_block"] == pytest.approx(1, rel=0.2)
    assert warnings(slow)


@both_ways
def test_cache_hits_are_told_from_misses(cases, way):
    far, near = (cases(way, name) for name in ("pool_far", "pool_near"))
    assert far["limit"]["kind"] == "dram" != near["limit"]["kind"]
    assert far["profile"]["dram_bytes"] == pytest.approx(133 * MIB, rel=0.25)
    assert near["profile"]["dram_bytes"] < 16 * MIB


@both_ways
@pytest.mark.parametrize("name", ["gather_ordered", "tally_spread", "react_sorted", "settle_even", "pool_far"])
def test_look_alikes_get_no_warning(cases, way, name):
    assert not warnings(cases(way, name))


@both_ways
@pytest.mark.parametrize("name", ["gather_scattered", "tally_hot", "react_mixed", "settle_lanes", "settle_blocks"])
def test_the_saving_is_what_the_twin_saves(cases, way, name):
    slow, twin = cases(way, name), cases(way, TWINS[name])
    assert slow["findings"][0]["share"] == pytest.approx(1 - twin["total_us"] / slow["total_us"], abs=0.2)


@pytest.mark.parametrize("name", ["gather_scattered", "tally_hot"])
def test_an_experiment_measures_the_saving(cases, name):
    finding = cases("ptx", name)["findings"][0]
    assert finding["share_basis"] == "measured", finding["unmeasured"]
    assert finding["experiment"]


@pytest.mark.parametrize("name", CASES)
def test_both_ways_count_the_same_instructions(cases, name):
    counted, instrumented = cases("counters", name), cases("ptx", name)
    assert not {"counters", "samples"} & set(instrumented["profile"]["ways"])
    assert instrumented["profile"]["instructions"] == pytest.approx(counted["profile"]["instructions"], rel=0.15)


def test_both_ways_name_the_same_limit(cases):
    """One may differ: tally_spread is at the border between DRAM and latency."""
    differing = [name for name in CASES if len({cases(way, name)["limit"]["kind"] for way in ("counters", "ptx")}) > 1]
    assert differing in ([], ["tally_spread"])


def test_without_ptx_the_launch_alone_tells_the_limit(profile, nvcc, arch):
    program = nvcc(
        SOURCE, f"-gencode=arch={arch.replace('sm', 'compute')},code={arch}", kind="-link", arch=None, lineinfo=False
    )
    options = ["--no-counters", "--all", "--kernel=react_mixed", "--kernel=tally_hot"]
    report = profile(program, "react_mixed", "tally_hot", options=options)
    busy, queued = named(report, "react_mixed"), named(report, "tally_hot")
    assert "ptx" not in busy["profile"]["ways"]
    assert any("PTX" in gap for gap in busy["profile"]["gaps"])
    assert busy["profile"]["half_ratio"] > 1.7 > 1.3 > queued["profile"]["half_ratio"]
    assert (busy["limit"]["kind"], queued["limit"]["kind"]) == ("compute", "atomics")


def test_a_kernel_that_runs_only_in_a_graph(profile, app):
    assert_gather_found(named(profile(app, "graph", "gather_scattered"), "gather_scattered"))


def test_the_program_runs_twice_at_most(profile, app, tmp_path):
    names = ["gather_scattered", "react_mixed", "pool_far"]
    options = ["--no-counters", "--all", *(f"--kernel={name}" for name in names)]
    report = profile("sh", "-c", 'echo >> "$0"; exec "$@"', tmp_path / "runs", app, *names, options=options)
    assert all(named(report, name)["profile"] for name in names)
    assert len((tmp_path / "runs").read_text()) == report["program"]["runs"] <= 2


def test_a_kernel_that_cannot_be_replayed_keeps_its_modelled_answer(profile, app):
    options = ["--no-counters", "--all", "--kernel=read_heap", "--kernel=gather_ordered"]
    report = profile(app, "read_heap", "gather_ordered", options=options)
    kernel = named(report, "read_heap")
    assert kernel["profile"] is None
    assert kernel["not_profiled"]
    assert (kernel["findings"][0]["rule"], kernel["findings"][0]["share_basis"]) == ("uncoalesced", "modelled")
    assert text_at(kernel["findings"][0]).endswith("the strided store")
    assert named(report, "gather_ordered")["profile"]


def test_a_spent_budget_leaves_work_out_and_says_so(profile, app):
    kernel = named(profile(app, "tally_hot", options=["--no-counters", "--budget=0.01"]), "tally_hot")
    reasons = kernel["profile"]["gaps"] if kernel["profile"] else [kernel["not_profiled"]]
    assert any("budget" in reason for reason in reasons)
    assert kernel["limit"]
    assert all(finding["share_basis"] == "modelled" for finding in kernel["findings"])


def test_a_user_who_is_not_root(cuwhy, app):
    nobody = pwd.getpwnam("nobody")
    user = {} if os.geteuid() else {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to others
        home = Path(name)
        for file in (cuwhy.path, cuwhy.path.with_name("libcuwhy_inject.so"), app):
            shutil.copy(file, home)
        if user:
            os.chown(home, nobody.pw_uid, nobody.pw_gid)
        environment = {**os.environ, "HOME": name, "TMPDIR": name, "CUWHY_BUILD_CACHE": str(home / "cache")}
        words = [home / cuwhy.path.name, "profile", "--format=json", "-o", "out", "--", home / app.name]
        done = subprocess.run([*words, "gather_scattered"], cwd=home, env=environment, capture_output=True, **user)
        assert done.returncode == 0, done.stderr
        assert (home / "out").stat().st_uid != 0
        assert_gather_found(named(json.loads((home / "out").read_text()), "gather_scattered"))


@needs_torch
def test_a_training_step_of_pytorch(profile):
    report = profile(sys.executable, TORCH, "train", options=())
    profiled = [kernel for kernel in report["kernels"] if kernel["profile"]]
    assert 2 <= len(profiled) <= 5
    assert next(kernel for kernel in report["kernels"] if not kernel["closed_library"]) in profiled
    for kernel in profiled:
        assert kernel["limit"]["basis"] == "measured"
        assert kernel["profile"]["instructions"] > 0


@needs_torch
def test_a_triton_kernel_by_its_python_lines(profile):
    report = profile(sys.executable, TORCH, "pick", options=["--no-counters", "--kernel=pick_values"])
    assert_gather_found(named(report, "pick_values"), TORCH)


@needs_torch
def test_a_graph_of_pytorch(profile):
    kernel = profile(sys.executable, TORCH, "graph")["kernels"][0]
    assert kernel["launches"] == 20
    assert kernel["profile"], kernel["not_profiled"]
    assert kernel["limit"]["kind"] == "dram"
    assert kernel["profile"]["dram_bytes"] == pytest.approx(256 * MIB, rel=0.25)


@needs_torch
def test_a_closed_kernel_is_only_timed(profile):
    kernel = profile(sys.executable, TORCH, "multiply")["kernels"][0]
    assert kernel["closed_library"]
    assert kernel["total_us"] > 0
    assert kernel["profile"] is kernel["findings"] is None
