"""The patched programs of tests/edit_cases on a GPU, at their odd sizes, and under compute-sanitizer."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from edit_cases import FOLDER, PROGRAMS, compare, patched, results_of, rounds_of

pytestmark = pytest.mark.untimed


def run(*words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    done.stderr += "".join(line for line in done.stdout.splitlines(True) if line.startswith("====="))
    return results_of(done)


@pytest.fixture(scope="module")
def built(nvcc):
    """For each program: itself and then each group of its edits, with the executable."""

    def build(program, edits):
        return nvcc(patched(program, edits), f"-I{FOLDER}", "-fmad=false", kind="-link", arch="native")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        rounds = dict(zip(PROGRAMS, pool.map(rounds_of, PROGRAMS), strict=True))
        jobs = {p: [(edits, pool.submit(build, p, edits)) for edits in [[], *rounds[p]]] for p in PROGRAMS}
    return jobs


@pytest.mark.parametrize("tool", [None, "memcheck"])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_patched_programs_give_the_same_results(built, program, tool):
    if tool and not shutil.which("compute-sanitizer"):
        pytest.skip("needs compute-sanitizer")
    words = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "3"] if tool else []
    with ThreadPoolExecutor(8) as pool:
        before, *afters = pool.map(lambda job: run(*words, job[1].result()), built[program])
    for (edits, _), after in zip(built[program][1:], afters, strict=True):
        compare(before, after, edits, always_rounds=True)  # the order of atomics varies
