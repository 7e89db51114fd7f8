"""What the model and the rules make of a replay's counts. The counts are made up, by observed_probe.c."""

import subprocess
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "observed_cases.cu"
THREADS = 256


@pytest.fixture(scope="module")
def seen(cuwhy, nvcc):
    def diagnose(kernel, grid=16384, **counts):
        words = [cuwhy.path.with_name("observed_probe"), nvcc(CASES), kernel, str(grid)]
        printed = subprocess.check_output(words + [f"{name}={value}" for name, value in counts.items()], text=True)
        rows = [line.split("\t") for line in printed.splitlines()]
        kinds = ("limit", "dram", "roofline", "warning", "note", "line")
        return {kind: [row[1:] for row in rows if row[0] == kind] for kind in kinds}

    return diagnose


@pytest.mark.parametrize(
    ("kernel", "slow", "fine", "limit", "rule", "line"),
    [
        ("gather", {"sectors": 32, "us": 42}, {"sectors": 4, "us": 16}, "dram", "uncoalesced", "the gather"),
        ("tally", {"targets": 8, "us": 1000}, {"us": 20}, "atomics", "atomic-contention", "the atomic"),
        ("react", {"ways": 1, "lanes": 16, "us": 200}, {"us": 110}, "compute", "divergence", "the branch"),
        (
            "settle",
            {"steps": 800, "lanes": 3, "us": 520},
            {"steps": 800, "us": 520},
            "compute",
            "divergence",
            "the loop",
        ),
        (
            "settle",
            {"grid": 512, "steps": 800, "longest": 60, "us": 700},
            {"grid": 512, "steps": 800, "us": 22},
            "threads",
            "idle-threads",
            "the loop",
        ),
    ],
)
def test_the_same_code_is_slow_or_fine_by_what_it_was_seen_to_do(seen, kernel, slow, fine, limit, rule, line):
    report = seen(kernel, **slow)
    assert report["limit"][0][:2] == [limit, "measured"]
    found, share, _, source = report["warning"][0]
    assert (found, source.split("// ")[-1]) == (rule, line)
    assert float(share) > 0.35
    assert rule not in [row[0] for row in seen(kernel, **fine)["warning"]]


def test_the_predicted_time_is_the_models_alone(seen):
    assert seen("settle", steps=10)["limit"][0][2] == seen("settle", steps=5000)["limit"][0][2]


def test_counts_of_other_code_are_ignored(seen):
    report = seen("settle", steps=800, lanes=3, us=520, other_code=1)
    assert (report["limit"][0][1], report["warning"]) == ("modelled", [])


@pytest.mark.parametrize(
    ("saving", "bound", "severity", "basis"),
    [(0.97, 0, "warning", "measured"), (0.04, 0, "note", "measured"), (0.04, 1, "note", "measured")],
)
def test_an_experiment_overrules_the_model(seen, saving, bound, severity, basis):
    report = seen("gather", sectors=32, us=42, saving=saving, bound=bound)
    assert ["uncoalesced", f"{saving:.2f}", basis] in [row[:3] for row in report[severity]]


def test_an_upper_bound_raises_no_share(seen):
    before, after = (
        seen("gather", sectors=32, us=42, **more)["warning"][0] for more in ({}, {"saving": 0.98, "bound": 1})
    )
    assert after == before


def test_a_cause_that_costs_nothing_is_dropped(seen):
    report = seen("gather", sectors=32, us=42, saving=0)
    assert "uncoalesced" not in [row[0] for row in report["warning"] + report["note"]]


@pytest.mark.parametrize("samples", [0, 1000])
def test_a_wait_is_charged_to_the_load_and_not_to_its_user(seen, samples):
    _, share, source = seen("gather", sectors=32, us=42, samples=samples)["line"][0]
    assert source.endswith("// the gather")
    assert float(share) > (0.99 if samples else 0.7)


def test_the_roofline_counts_lanes_and_bytes(seen):
    precision, operations, moved = seen("settle", grid=1024, steps=100, lanes=16)["roofline"][0]
    threads = 1024 * THREADS
    assert precision == "FP32"
    assert float(operations) == pytest.approx(threads / 2 * 100 * 3, rel=0.01)  # a multiply and a multiply-add
    assert float(moved) == pytest.approx(threads * 3 * 4, rel=0.01)


@pytest.mark.parametrize(("kernel", "half", "limit"), [("settle", 2, "compute"), ("settle", 1, "threads")])
def test_without_counts_half_of_the_sms_tell_long_loops_from_a_few_long_blocks(seen, kernel, half, limit):
    assert seen(kernel, us=5000, half=half)["limit"][0][0] == limit


@pytest.mark.parametrize(("half", "is_found"), [(1, True), (2, False)])
def test_without_counts_half_of_the_sms_show_a_queue_of_atomics(seen, half, is_found):
    assert ("atomic-contention" in [row[0] for row in seen("tally", us=1500, half=half)["warning"]]) == is_found


def test_a_queue_of_work_is_still_one_once_its_length_is_counted(seen):
    rule, share, *_ = seen("drain", grid=4, steps=5000, us=4000)["warning"][0]
    assert (rule, float(share) > 0.8) == ("small-grid", True)


def test_a_counter_behind_a_test_of_data_is_a_queue_once_it_is_counted(seen):
    rule, _, _, source = seen("append", ways=1, targets=1, us=110)["warning"][0]
    assert (rule, source.split("// ")[-1]) == ("atomic-contention", "the counter")


def test_long_integer_arithmetic_is_work_though_few_threads_store(seen):
    assert seen("scramble", us=200)["limit"][0][0] == "compute"


@pytest.mark.parametrize("kernel", ["gather", "stage"])
@pytest.mark.parametrize("measured", [2e7, 3e8])
def test_the_accesses_share_out_what_dram_moved_even_if_one_is_an_asynchronous_copy(seen, kernel, measured):
    assert float(seen(kernel, dram=measured)["dram"][0][0]) == pytest.approx(measured, rel=0.01)


@pytest.mark.parametrize(("kernel", "severity"), [("tile", "note"), ("chain", "warning")])
def test_registers_that_hold_a_tile_are_well_spent(seen, kernel, severity):
    assert "low-occupancy" in [row[0] for row in seen(kernel, 4096, watched=1, steps=100, us=6000)[severity]]
