#!/usr/bin/env python3
"""Measures what watching adds to each launch, and the room that it takes in a long run. Needs a GPU and nvcc.

usage: watch_cost.py [CUWHY [EVENTS]]
A launch is two events. EVENTS is 3,000,000 unless given, which takes about 20 s in all; the goal is for 10,000,000.
Exit status: 0 every goal was met; 1 some was missed.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from run_checks import BENCH, CUWHY, PROGRAMS, build, output_of, verdict, watch

FEW_LAUNCHES, REPEATS = 50_000, 3
EVENTS = int(sys.argv[2]) if len(sys.argv) > 2 else 3_000_000
MOST_ADDED_US, MOST_MB = 4.0, 200
WITHOUT_LOG = ("sh", "-c", 'rm "$CUWHY_TRACE_FOLDER/request" && exec "$@"', "sh")


def figures(printed: str) -> tuple[float, float]:
    """Microseconds a launch, and peak MB."""
    return float(printed.split()[0]), float(printed.split()[1]) * 1024 / 1e6


def watched(folder: Path, count: int, *command: str | Path) -> tuple[float, float]:
    """Losing launches would be a cheap way to be fast."""
    report, printed = watch(folder, *command, str(count))
    timed = report["kernels"][0]["timed_launches"]
    if timed != count:
        sys.exit(f"only {timed} of {count} launches were timed")
    return figures(printed)


def logged(folder: Path, program: Path, count: int) -> tuple[float, float, Path]:
    kept = Path(tempfile.mkdtemp(dir=folder))
    us, megabytes = watched(folder, count, BENCH / "keep_run.sh", kept, program)
    (log,) = kept.glob("*.events")
    return us, megabytes, log


def own_us(log: Path) -> float | None:
    """What the library measured of itself in a launch. The probe is built with the tests."""
    probe = CUWHY.parent / "events_probe"
    if not probe.exists():
        return None
    events = [json.loads(line) for line in subprocess.check_output([probe, log]).splitlines()[1:]]
    return statistics.fmean(event["own"] for event in events if event["kind"] == "launch") / 1000


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = build(folder, PROGRAMS / "launches.cu")
        bare_runs, logged_runs = [], []
        for _ in range(REPEATS):
            bare_runs.append(figures(output_of(program, str(FEW_LAUNCHES))))
            logged_runs.append(logged(folder, program, FEW_LAUNCHES))
        bare_us, bare_mb = map(statistics.median, zip(*bare_runs, strict=True))
        us, _, log = sorted(logged_runs)[REPEATS // 2]
        print(f"without a log of events, {watched(folder, FEW_LAUNCHES, *WITHOUT_LOG, program)[0]:.2f} us a launch")
        if own := own_us(log):
            print(f"{own:.2f} us a launch are measured as own time, and {us - bare_us - own:.2f} are not")
        long_us, peak_mb, log = logged(folder, program, EVENTS // 2)
        file_mb = log.stat().st_size / 1e6
    goals = [
        verdict(
            us - bare_us <= MOST_ADDED_US,
            f"{us - bare_us:.2f} us added a launch: {bare_us:.2f} bare, {us:.2f} watched (medians of {REPEATS}); "
            f"{long_us:.2f} over {EVENTS // 2:,}",
        ),
        verdict(
            peak_mb - bare_mb + file_mb <= MOST_MB,
            f"{peak_mb - bare_mb:.0f} MB of memory added and a file of {file_mb:.0f} MB for {EVENTS:,} events",
        ),
    ]
    return 0 if all(goals) else 1


if __name__ == "__main__":
    sys.exit(main())
