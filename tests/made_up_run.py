"""Reports on the made-up logs of timeline_probe.c, with the stand-in for a driver."""

import os
import subprocess
from pathlib import Path

RECORDING = Path(__file__).resolve().parent / "recorded" / "recording.txt"


def made_up_run(cuwhy: Path, path: Path, *arguments: object) -> Path:
    """Writes the format that the path's suffix names."""
    driver = cuwhy.parent / "recorded"
    env: dict[str, str | Path] = {
        **os.environ,
        "LD_LIBRARY_PATH": driver,
        "CUWHY_CUPTI": driver / "libcuda.so.1",
        "RECORDING": RECORDING,
    }
    probe: list[str | Path] = [cuwhy.parent / "timeline_probe", *map(str, arguments)]
    subprocess.run([cuwhy, "run", "--format", path.suffix[1:], "-o", path, "--", *probe], env=env, check=True)
    return path
