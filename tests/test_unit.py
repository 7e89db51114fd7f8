"""Runs the cmocka programs built from tests/unit."""

import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("unit/*.c")))
def test_unit(cuwhy, name, tmp_path):
    done = subprocess.run([cuwhy.path.parent / "unit" / name], cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
