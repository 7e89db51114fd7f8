"""The experiments of `profile` lack their cause, keep the other work, and are refused where they would be wrong."""

import json
import subprocess

import pytest
from experiment_cases import CASES, SOURCE

SOUND = [name for name, case in CASES.items() if case.rule != "fixed" and not case.refusal]
REFUSED = [name for name, case in CASES.items() if case.refusal]


@pytest.fixture(scope="module")
def probe(cuwhy, nvcc, tmp_path_factory):
    def run(name, *times):
        case = CASES[name]
        line = " ".join([name, case.rule, case.grid, case.block, case.n, *map(str, times)])
        command = [cuwhy.path.parent / "experiment_probe", nvcc(SOURCE), tmp_path_factory.mktemp("variants")]
        done = subprocess.run(command, input=line, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


# What the variant executes, as a part of the original's; the loads and stores are all kept unless they are named.
# A count that is not a part is given as (least, most).
CHANGES = {
    "row_peaks": {"FMNMX": 1},
    "banks": {"LDS": 1, "STS": 1, "FADD": 1},
    "series": {"LDG": 1 / 33, "FFMA": 1},
    "decay": {"LDGSTS": (1024, 1024), "FFMA": 1},
    "points": {"LDG": 1 / 4, "FFMA": 1},
    "bytes": {"STG": 1 / 8},
    "gather_up": {"LDG": (65, 85), "STG": (1, 17), "FFMA": 1},  # the model cannot tell that a guard holds only once
    "distances": {"FADD": 4},
    "digits": {"MUFU": 0, "FADD": 1},
    "ratios": {"FCHK": 0, "MUFU": (1, 1)},
    "logistic": {"DFMA": 0, "F2F": 0, "FFMA": (64, 64)},
    "fades": {"DFMA": 0, "F2F": 0, "MUFU": (16, 16)},
    "waves": {"F2I": 0, "MUFU": (64, 66)},
    "powers": {"FFMA": 0, "MUFU": (32, 36), "LDG": (33, 36)},
    "votes": {"LDL": (0, 10), "STL": (0, 10), "F2I": 1},
    "total": {"FMUL": 1, "REDG": 1},
    "swap_sums": {"ATOMG": 0, "REDG": (1, 1), "LDG": 1 / 2},
    "tree": {"BAR": (2, 2), "FMNMX": (0.1, 1)},
    "checked": {"FSETP": 0, "FADD": 1},
    "strided": {"LDG": 1 / 21, "STG": 1 / 21},
    "capped": {"LDL": 0, "STL": 0, "FADD": 1},
}
UNSEEN = ["decay", "look_up"]  # the rules do not know a prefetch, or that an index is zero


@pytest.mark.parametrize("name", SOUND)
def test_the_cause_is_gone_and_the_other_work_stays(probe, name):
    found = probe(name)
    assert "failure" not in found
    before, after = found["before"], found["after"]
    assert before["share"] > 0.2
    assert name in UNSEEN or after["share"] <= 0.05
    for opcode, wanted in ({"LDG": 1, "STG": 1} | CHANGES.get(name, {})).items():
        least, most = wanted if isinstance(wanted, tuple) else [wanted * before.get(opcode, 0)] * 2
        spare = opcode == "STG"  # the store that keeps values alive, and never runs
        assert 0.97 * least <= after.get(opcode, 0) <= 1.03 * most + spare, opcode


@pytest.mark.parametrize("name", ["row_peaks", "ragged", "shuffled", "one_member", "points", "bytes"])
def test_dense_accesses_still_move_all_their_bytes(probe, name):
    found = probe(name)
    words = {"row_peaks": 65, "ragged": 65, "shuffled": 2, "one_member": 3, "points": 65, "bytes": 3}[name]
    assert found["after"]["sectors"] == 4 * words < found["before"]["sectors"] / 3


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_where_a_changed_value_would_steer(probe, name):
    assert CASES[name].refusal in probe(name)["failure"]


def test_the_launch_grows_on_an_axis_that_is_free_or_keeps_its_threads(probe):
    assert probe("planes")["grid"] == [128, 1, 8]
    for name, threads in [("large_blocks", 8 * 1024), ("tiny_blocks", 262144 * 16)]:
        found = probe(name)
        assert found["grid"][0] * found["threads"] == threads
        assert found["threads"] != int(CASES[name].block)


def test_only_an_experiment_that_takes_more_than_a_fix_is_a_bound(probe):
    assert [probe(name)["is_bound"] for name in ["votes", "look_up", "fades", "logistic", "waves"]] == [1, 1, 1, 0, 0]


@pytest.mark.parametrize(
    "name, times, share",
    [
        ("points", [30], 0.7),
        ("row_peaks", [60, 120], 0.5),  # of its control's time
        ("row_peaks", [60, 90], 0.4),  # a faster control is noise
        ("capped", [130], 0),  # the fix itself, which does not pay
        ("distances", [120], 0.7),  # four launches' work
        ("planes", [160], 0.79),  # 8 copies, each with its own start
    ],
)
def test_the_saving_follows_from_the_times(probe, name, times, share):
    assert probe(name, *times)["share"] == pytest.approx(share, abs=0.015)


def test_copies_that_share_their_loads_save_no_more_than_dram_allows(probe):
    assert 0.8 < probe("planes", 8)["share"] < 0.9  # 67 MB take some 16 of its 100 us


@pytest.mark.parametrize(
    "times, reason",
    [
        ([0], "failed: it crashed"),
        ([60, 0], "control failed"),
        ([60, 200], "costs too much"),
        ([130, 100], "costs more"),
    ],
)
def test_times_that_show_nothing_give_a_reason(probe, times, reason):
    assert reason in probe("row_peaks", *times)["failure"]
