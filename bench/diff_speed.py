#!/usr/bin/env python3
"""Times `cuwhy diff` on two builds of one source, side by side with `cuobjdump -sass` of both plus `diff`.

It needs nvcc and cuobjdump on PATH, and no GPU. It fails unless every kernel is `identical`.
"""

import argparse
import filecmp
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent


class Timing(NamedTuple):
    wall: float
    cpu: float


def build(source: Path, folder: Path) -> Path:
    """Builds a copy of the source in the folder, unless an earlier run has."""
    copy, output = folder / source.name, folder / f"{source.stem}.o"
    if not (output.exists() and copy.exists() and filecmp.cmp(source, copy, shallow=False)):
        folder.mkdir(parents=True, exist_ok=True)
        output.unlink(missing_ok=True)
        copy.unlink(missing_ok=True)
        shutil.copyfile(source, copy)
        subprocess.run(["nvcc", "-c", "-lineinfo", "-arch=sm_90", copy.name, "-o", output.name], cwd=folder, check=True)
    return output


def count_identical(cuwhy: Path, objects: list[Path]) -> int:
    done = subprocess.run([cuwhy, "diff", *objects, "--format", "json"], check=True, stdout=subprocess.PIPE)
    report = json.loads(done.stdout)
    others = [kernel["name"] for kernel in report["kernels"] + report["functions"] if kernel["verdict"] != "identical"]
    if others:
        sys.exit(f"{len(others)} kernels are not identical, such as {others[0]}")
    return len(report["kernels"])


def diff_listings(objects: list[Path], folder: Path) -> None:
    listings = [folder / "before.sass", folder / "after.sass"]
    for path, listing in zip(objects, listings, strict=True):
        with listing.open("wb") as output:
            subprocess.run(["cuobjdump", "-sass", path], check=True, stdout=output)
    if subprocess.run(["diff", *listings], check=False, stdout=subprocess.DEVNULL).returncode > 1:
        sys.exit("diff failed")


def measure(action: Callable[[], object]) -> Timing:
    def now() -> Timing:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return Timing(time.perf_counter(), usage.ru_utime + usage.ru_stime)

    start = now()
    action()
    end = now()
    return Timing(end.wall - start.wall, end.cpu - start.cpu)


def median(timings: list[Timing]) -> Timing:
    return Timing(statistics.median(t.wall for t in timings), statistics.median(t.cpu for t in timings))


def compare(cuwhy: Path, objects: list[Path], folder: Path, rounds: int) -> tuple[Timing, Timing]:
    """The two take turns, so that other load on the machine hits both."""
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append(measure(lambda: subprocess.run([cuwhy, "diff", *objects], check=True, stdout=subprocess.DEVNULL)))
        theirs.append(measure(lambda: diff_listings(objects, folder)))
    return median(ours), median(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a .cu file that needs no flags")
    parser.add_argument("--cuwhy", type=Path, default=ROOT / "build" / "cuwhy")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build in DIR/a and DIR/b, and reuse what is there")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--at-least", type=float, default=50, help="fail below this ratio of wall or CPU time")
    options = parser.parse_args()
    if missing := [tool for tool in ("nvcc", "cuobjdump", "diff") if not shutil.which(tool)]:
        sys.exit(f"put {' and '.join(missing)} on PATH")
    cuwhy = options.cuwhy.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        objects = [build(options.source, (options.keep or Path(scratch)) / name) for name in "ab"]
        print(f"{count_identical(cuwhy, objects)} kernels, all identical; medians of {options.rounds} rounds")
        ours, theirs = compare(cuwhy, objects, Path(scratch), options.rounds)
    ratio = Timing(theirs.wall / ours.wall, theirs.cpu / ours.cpu)
    print(f"{'':24}{'wall':>12}{'CPU':>12}")
    print(f"{'cuobjdump -sass + diff':24}{theirs.wall:10.3f} s{theirs.cpu:10.3f} s")
    print(f"{'cuwhy diff':24}{ours.wall:10.3f} s{ours.cpu:10.3f} s")
    print(f"{'ratio':24}{ratio.wall:10.0f} x{ratio.cpu:10.0f} x")
    if min(ratio) < options.at_least:
        sys.exit(f"less than {options.at_least:g} times faster")


if __name__ == "__main__":
    main()
