"""The rules about a whole program, on timelines that a GPU recorded."""

import collections
import shutil
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "timelines"
Finding = collections.namedtuple("Finding", "severity rule us message")

# Each case's rule, and the microseconds that its remedy saved on the same machine, unwatched.
CAUSES = {
    "download-frames": ("pageable-copy", 26796),
    "upload-rows": ("small-copies", 5365),
    "upload-weights": ("needless-copy", 14277),
    "round-trip": ("needless-copy", 11262),
    "wait-each-step": ("sync-in-loop", 19161),
    "free-each-step": ("sync-in-loop", 18967),
    "pin-each-reply": ("alloc-in-loop", 23812),
    "update-layers": ("tiny-launches", 4742),
    "pass-temporary": ("unfused-kernels", 14303),
}


def probe(cuwhy, folder):
    done = subprocess.run([cuwhy.path.parent / "diagnose_probe", folder], capture_output=True, text=True, check=True)
    return [line.split("\t") for line in done.stdout.splitlines()]


@pytest.fixture
def diagnose(cuwhy, tmp_path):
    def findings(name):
        for path in [*FOLDER.glob(f"{name}.*"), *FOLDER.glob("*.cubin")]:
            shutil.copy(path, tmp_path)
        rows = probe(cuwhy, tmp_path)
        times = {row[1]: int(row[2]) for row in rows if row[0] == "time"}
        assert times["error"] == 0, "the unchanged replay is not the recording"
        assert sum(int(row[2]) for row in rows if row[0] == "part") == times["whole"] > times["working"] > 0
        return [Finding(*row[:2], int(row[2]) / 1000, row[4]) for row in rows if row[0] in ("warning", "note")]

    return findings


def warnings(findings):
    return [finding for finding in findings if finding.severity == "warning"]


@pytest.mark.parametrize("case", CAUSES)
def test_the_cause_is_the_one_warning_and_its_saving_is_near_the_remedys(diagnose, case):
    rule, saved_us = CAUSES[case]
    (finding,) = warnings(diagnose(f"{case}.cause"))
    assert finding.rule == rule
    assert finding.us == pytest.approx(saved_us, rel=0.4)


@pytest.mark.parametrize("name", [*(f"{case}.fine" for case in CAUSES), "keep-busy"])
def test_a_look_alike_gets_no_warning(diagnose, name):
    assert warnings(diagnose(name)) == []


@pytest.mark.parametrize(("name", "words"), [("time-once.cause", "loading its code"), ("jit", "compiling PTX")])
def test_a_timed_first_launch_is_a_note(diagnose, name, words):
    (finding,) = diagnose(name)
    assert finding[:2] == ("note", "first-launch") and words in finding.message


def test_a_first_launch_among_a_hundred_long_ones_is_not_worth_a_note(diagnose):
    assert diagnose("time-once.fine") == []


def test_a_killed_program_has_its_findings(diagnose):
    assert [finding.rule for finding in warnings(diagnose("killed"))] == ["sync-in-loop"]


def test_a_damaged_log_is_left_out_with_a_remark(cuwhy, tmp_path):
    shutil.copy(FOLDER / "wait-each-step.cause.events", tmp_path)
    (tmp_path / "other.events").write_text("not a log at all")
    rows = probe(cuwhy, tmp_path)
    assert any(row[0] == "remark" and "left out" in row[1] for row in rows)
    assert [row[1] for row in rows if row[0] == "warning"] == ["sync-in-loop"]
