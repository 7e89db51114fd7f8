"""A quick run of the targets of tests/fuzz, on the same damaged inputs each time. `make fuzz` goes much further."""

import subprocess
import sys
from pathlib import Path

import pytest

COPIES = {"fatbin": 1000, "cubin": 300, "lines": 200, "decoder": 60, "ptx": 60, "capture": 1000, "baseline": 2000}
COPIES["events"] = 3000


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    subprocess.run([sys.executable, Path(__file__).parent / "fuzz" / "seeds.py", folder], check=True)
    return folder


@pytest.mark.xdist_group("fuzz")
@pytest.mark.parametrize(("target", "copies"), COPIES.items())
def test_damage_is_survived(cuwhy, seeds, target, copies):
    paths = sorted((seeds / target).iterdir())
    command = [cuwhy.path.parent / "fuzz_mutate", target, str(copies), *paths]
    done = subprocess.run(command, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stderr
    accepted_seeds, accepted_copies = map(int, done.stdout.split())
    assert accepted_seeds == len(paths)
    assert 0 < accepted_copies < copies * len(paths)
