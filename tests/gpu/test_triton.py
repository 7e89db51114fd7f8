"""Following the first finding in a Triton matrix product wins back most of what its mistake cost."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not all(map(importlib.util.find_spec, ["torch", "triton"])), reason="needs PyTorch and Triton")
def test_the_advice_wins_back_the_loss(cuwhy, tmp_path):
    script = Path(__file__).with_name("matmul_triton.py")
    done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    times = json.loads(done.stdout)

    def warnings(build):
        (kernel,) = cuwhy.json("check", tmp_path / build)["kernels"]
        return [finding for finding in kernel["findings"] if finding["severity"] == "warning"]

    stages, alignment = warnings("stages1")[0], warnings("unaligned")[0]
    assert (stages["rule"], alignment["rule"]) == ("serial-loads", "narrow-access")
    assert "n = n // 16 * 16" in alignment["fix"]
    advised = "stages" + re.search(r"launch with num_stages=(\d)", stages["fix"])[1]
    best = min(times.values())
    for slow, fixed in [("stages1", advised), ("unaligned", "promised")]:
        assert times[fixed] <= 0.9 * times[slow], times
        assert times[slow] - times[fixed] >= 0.8 * (times[slow] - best), times
        assert not warnings(fixed)
