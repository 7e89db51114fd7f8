"""What the experiments of `profile` measure, beside what the real fixes save."""

import json

import pytest
from experiment_cases import CASES, program

PAIRS = [name for name in CASES if f"{name}_fixed" in CASES]

# Its scratch memory has room for its 8 blocks only, which nothing in the code shows.
OVERFLOWING = """
// small-grid 8 256 2000000
KERNEL(overflowing, 256)
{
    for (int i = THREAD; i < n; i += gridDim.x * blockDim.x)
        out[blockIdx.x * 2000000LL + i] = sinf(in[i]) + cosf(in[i] + 1);
}
"""


@pytest.fixture(scope="module")
def kernels(cuwhy, nvcc, tmp_path_factory):
    def run(command, names):
        path = tmp_path_factory.mktemp("savings") / "report.json"
        app = nvcc(program(OVERFLOWING), kind="-link", arch="native")
        cuwhy(*command, "--all", "--format", "json", "-o", path, "--", app, *names)
        return {kernel["bare_name"]: kernel for kernel in json.loads(path.read_text())["kernels"]}

    return run


@pytest.fixture(scope="module")
def pairs(kernels):
    return kernels(["profile", "--no-counters"], PAIRS) | kernels(["run"], [f"{name}_fixed" for name in PAIRS])


@pytest.mark.parametrize("name", PAIRS)
def test_the_saving_is_within_20_points_of_the_fix(pairs, name):
    slow, fixed = pairs[name], pairs[f"{name}_fixed"]
    finding = next(finding for finding in slow["findings"] if finding["rule"] == CASES[name].rule)
    assert finding["share_basis"] == "measured" or "more than a fix can" in finding["unmeasured"]
    assert finding["share"] == pytest.approx(1 - fixed["total_us"] / slow["total_us"], abs=0.2)


def test_an_experiment_that_crashes_fails_alone(kernels):
    found = kernels(["profile", "--no-counters"], ["overflowing"])["overflowing"]["findings"]
    grid, *others = sorted(found, key=lambda finding: finding["rule"] != "small-grid")
    assert (grid["share_basis"], grid["severity"]) == ("modelled", "warning")
    assert "the experiment failed" in grid["unmeasured"]
    assert any(finding["share_basis"] == "measured" for finding in others)
