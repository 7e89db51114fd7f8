"""The worked examples check their own results against CPU references, on odd sizes too."""

import shutil
import subprocess

import pytest

pytestmark = pytest.mark.untimed

NAMES = ["pixels", "search", "crossings", "normalize", "keccak"]


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "gpu: " in done.stdout
    return done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_results_are_right_at_full_size(example, name):
    roles = {line.split()[0] for line in run(example(name, "native")).splitlines() if " us " in line}
    assert {"first", "tuned", "variant"} <= roles


@pytest.mark.parametrize("name", NAMES)
def test_results_are_right_at_odd_sizes(example, name):
    run(example(name, "native"), "--check")


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="needs compute-sanitizer")
@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "initcheck", "synccheck"])
@pytest.mark.parametrize("name", NAMES)
def test_the_sanitizer_finds_nothing(example, name, tool):
    output = run("compute-sanitizer", "--tool", tool, "--error-exitcode", "3", example(name, "native"), "--check")
    assert "SUMMARY: 0 " in output
