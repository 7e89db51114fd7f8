"""What a launch depends on beyond its arguments is seen and replayed, or else nothing is claimed."""

import json
import re
import stat
from pathlib import Path

import pytest

pytestmark = pytest.mark.untimed

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "state_cases.cu"
EXACT = "bit for bit"


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(SOURCE, "-w", "-std=c++17", HERE / "twin_part.cu", kind="-link", arch="native")


@pytest.fixture
def capture(cuwhy, program, tmp_path):
    def run(case, **more):
        words = ("--kernel", f"{case}_kernel", "--index", 0, "-o", tmp_path / "launch", "--", program, case)
        return " ".join(cuwhy("capture", *words, **more).stdout.split())

    return run


@pytest.fixture
def bench(cuwhy, capture, tmp_path):
    def run(case, **more):
        said = capture(case)
        words = ("--launch", tmp_path / "launch", "--format", "json", SOURCE, SOURCE, "--only", 2, "-DOFFSET=1")
        return said, cuwhy("bench", "--nvcc-flags", "-w -std=c++17", *words, **more)

    return run


@pytest.fixture
def watch(cuwhy, program, tmp_path):
    def run(case):
        done = cuwhy("run", "--format", "json", "-o", tmp_path / "run.json", "--", program, case)
        report = json.loads((tmp_path / "run.json").read_text())
        (kernel,) = report["kernels"]
        return kernel, done.stdout, json.dumps(report)

    return run


@pytest.mark.parametrize("case", ["stack", "heap", "cluster", "long"])
def test_the_programs_settings_are_replayed(capture, tmp_path, case):
    assert EXACT in capture(case)
    assert stat.S_IMODE((tmp_path / "launch").stat().st_mode) == 0o600


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_a_static_kernel_keeps_its_own_code(capture, loading):
    assert EXACT in capture("twin", env={"CUDA_MODULE_LOADING": loading})


@pytest.mark.parametrize("flag", ["pinned", "managed"])
def test_a_kernel_that_waits_for_the_host_is_let_go(capture, flag):
    report = capture("waiting", env={"FLAG": flag})
    assert "it was let go" in report and "will refuse" in report


def test_a_replay_that_does_other_work_proves_nothing(cuwhy, bench, tmp_path):
    said, done = bench("starved", status=2)
    report = json.loads(done.stdout)
    assert "will refuse" in said and "prove nothing" in report["error"] and "kernels" not in report
    line = 1 + SOURCE.read_text().split("void starved_kernel")[0].count("\n")
    for words in (("fix", SOURCE), ("cost", f"{SOURCE}:{line}")):
        done = cuwhy(*words, "--nvcc-flags", "-w -std=c++17", "--launch", tmp_path / "launch", status=2)
        assert "prove nothing" in done.stderr


@pytest.mark.parametrize("case", ["sum", "append"])
def test_a_kernel_that_differs_from_itself_is_still_timed(bench, case):
    said, done = bench(case)
    assert "will refuse" not in said
    assert json.loads(done.stdout)["kernels"][0]["variants"][1]["us"] > 0


def test_integers_must_be_equal(bench):
    (kernel,) = json.loads(bench("integer")[1].stdout)["kernels"]
    assert (kernel["type"], kernel["variants"][1]["outputs"]) == ("bytes", "different")


def test_a_capture_of_version_1_still_replays(cuwhy):
    source = HERE.parent / "captures" / "scale.cu"
    report = cuwhy.json("bench", source, source, "--force", "--launch", source.with_name("version-1.capture"))
    (kernel,) = report["kernels"]
    assert (kernel["type"], kernel["variants"][1]["outputs"]) == ("f32", "identical")


@pytest.mark.parametrize("case", ["barrier", "carveout", "cache_config"])
def test_occupancy_is_the_drivers(watch, case):
    kernel, printed, _ = watch(case)
    assert kernel["occupancy"] == pytest.approx(float(re.search(r"occupancy (\S+)", printed)[1]), abs=1e-3)
    assert kernel["occupancy"] < 0.5


@pytest.mark.parametrize("case", ["graph_update", "graph_child", "graph_conditional"])
def test_a_node_has_the_arguments_that_it_ran_with(watch, case):
    kernel, _, _ = watch(case)
    assert not kernel["not_analysed"] and kernel["shapes"][0]["memory"][0] == "pinned"


def test_a_nodes_new_stride_is_analysed(watch):
    assert "uncoalesced" in [finding["rule"] for finding in watch("graph_stride")[0]["findings"]]


def test_launches_from_the_device_are_mentioned(watch):
    assert "launcher_kernel launches kernels or graphs from the device" in watch("graph_device")[2]
