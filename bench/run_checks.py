#!/usr/bin/env python3
"""Show that `cuwhy run` finds planted problems.

    bench/run_checks.py [CUWHY]     needs nvcc, a GPU, PyTorch, Triton and CuPy

Exit status: 0 every goal was met; 1 some was missed.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
PROGRAMS = BENCH / "run_programs"
CUWHY = Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else BENCH.parent / "build" / "cuwhy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def watch(folder: Path, *command: str | Path) -> tuple[Any, str]:
    """The report, and what the program printed."""
    report = folder / "report.json"
    printed = output_of(CUWHY, "run", "--format", "json", "-o", report, "--", *command)
    return json.loads(report.read_text()), printed


def build(folder: Path, source: Path) -> Path:
    output_of("nvcc", "-arch=native", "-lineinfo", source, "-o", folder / source.stem)
    return folder / source.stem


def verdict(is_met: bool, words: str) -> bool:
    print(f"{'met' if is_met else 'MISSED':6} {words}", flush=True)
    return is_met


def ranks_planted_first(report: Any, source: Path, must_be_pinned: bool = False) -> bool:
    marks = [(re.search(r"planted: (\S+)", text), line) for line, text in enumerate(source.read_text().split("\n"), 1)]
    planted = [(mark[1], source.name, line) for mark, line in marks if mark]
    if not report["ranking"]:
        return verdict(False, f"{source.name}: no findings")
    first = report["ranking"][0]
    kernel = report["kernels"][first["kernel"]]
    finding = kernel["findings"][first["finding"]]
    found = (finding["rule"], Path(finding["file"] or "").name, finding["line"])
    pinned = f", {finding['pinned']} in pinned memory" if finding["pinned"] else ""
    return verdict(
        found in planted and bool(pinned) == must_be_pinned,
        f"first of {len(report['ranking'])} findings: {found[0]} at {found[1]}:{found[2]}{pinned}; "
        f"{first['stake_us']:.0f} us estimated saving of {kernel['total_us']:.0f} on {report['device']}",
    )


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), BENCH.parent / "examples" / "frames.cu"
        goals = [ranks_planted_first(watch(folder, build(folder, frames))[0], frames, must_be_pinned=True)]
        for script in (PROGRAMS / "with_triton.py", PROGRAMS / "with_cupy.py"):
            goals.append(ranks_planted_first(watch(folder, sys.executable, script)[0], script))
    return 0 if all(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
