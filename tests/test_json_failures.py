"""Under --format json a failure is one JSON object, which costs no report and stays out of a program's stdout."""

import json
import os
from pathlib import Path

import pytest

DEMO = Path(__file__).resolve().parent.parent / "examples" / "demo.cu"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
JSON = "--format=json"


def assert_is_failure(text, done, command):
    failure = json.loads(text)
    assert set(failure) == {"error", "schema", "version", "command", "problems"}
    assert (failure["command"], failure["problems"][0]) == (command, failure["error"])
    assert f"cuwhy: {failure['error'].splitlines()[0]}" in done.stderr


@pytest.mark.parametrize(
    "line",
    [
        "check absent.cu",
        "check",
        "check a.cu --bloc 32",
        "check a.cu --block many",
        "show absent.cubin",
        "diff a.cubin b.cubin",
        "run",
        "profile --launch absent.capture",
        "capture",
        "bench a.cu b.cu --launch absent.capture",
        "cost absent.cu:3 --dry-run",
        "fix absent.cu",
        "doctor --block 32",
        "explain uncoalesced",
    ],
)
def test_every_command_fails_in_json(cuwhy, tmp_path, line):
    done = cuwhy(*line.split(), "--format", "json", status=2, cwd=tmp_path, env=NO_GPU)
    assert_is_failure(done.stdout, done, None if "--bloc " in line else line.split()[0])


@pytest.mark.parametrize(
    "line", ["a.cu", "a.cu --format json --format text", "a.cu --kernel --format=json", "run -x -- app --format json"]
)
def test_other_failures_print_nothing(cuwhy, tmp_path, line):
    assert cuwhy(*line.split(), status=2, cwd=tmp_path).stdout == ""


def test_a_failure_is_ascii(cuwhy, tmp_path):
    name = "\xe9\x1b.cubin"
    done = cuwhy(name, JSON, status=2, cwd=tmp_path)
    assert done.stdout.isascii() and "\x1b" not in done.stdout and name in json.loads(done.stdout)["error"]


def test_a_failure_replaces_a_failure_but_no_report(cuwhy, nvcc, tmp_path):
    out = tmp_path / "out.json"
    for name in ("first.cu", "second.cu"):
        done = cuwhy(name, JSON, "-o", out, status=2, cwd=tmp_path)
        assert done.stdout == "" and name in out.read_text()
        assert_is_failure(out.read_text(), done, "check")
    cuwhy(nvcc(DEMO), JSON, "-o", out)
    for kept in (out.read_text(), '{\n  "error": "of another tool"\n}\n'):
        out.write_text(kept)
        done = cuwhy("third.cu", JSON, "-o", out, status=2, cwd=tmp_path)
        assert_is_failure(done.stdout, done, "check")
        assert out.read_text() == kept


@pytest.mark.parametrize(
    "line", ["a.cu -o a.cu", "a.cu -o no/out.json", "a.cu -o b.json --write-baseline b.json", "-o out.json a.cu -x"]
)
def test_no_file_is_made_where_it_was_refused(cuwhy, tmp_path, line):
    assert "error" in cuwhy.json(*line.split(), status=2, cwd=tmp_path)
    assert os.listdir(tmp_path) == []


def test_a_program_keeps_its_stdout(cuwhy, tmp_path):
    def run(*options):
        return cuwhy("run", JSON, *options, "--", "./absent", status=2, cwd=tmp_path, env=NO_GPU)

    done = run("-o", "out.%r.json")
    assert done.stdout == ""
    assert_is_failure((tmp_path / "out.0.json").read_text(), done, "run")
    (tmp_path / "good.json").write_text("{}")
    assert run("-o", "good.json").stdout == run("-o", "/dev/stdout").stdout == ""
    assert (tmp_path / "good.json").read_text() == "{}"
    assert "needs -o FILE" in json.loads(run().stdout)["error"]  # nothing was started


@pytest.mark.parametrize("options", [(), ("-o", "/dev/stdout")])
def test_a_partial_report_is_the_only_document(cuwhy, nvcc, tmp_path, options):
    (tmp_path / "cut.cubin").write_bytes(nvcc(DEMO).read_bytes()[:700])
    report = cuwhy.json(nvcc(DEMO), tmp_path / "cut.cubin", *options, status=2)
    assert report["kernels"] and report["problems"] and "error" not in report
