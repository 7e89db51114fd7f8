#!/usr/bin/env python3
"""Times `cuwhy check` of whole binaries, side by side with `cuobjdump -sass` merely printing one architecture of them.

It needs cuobjdump and nvdisasm on PATH, and no GPU. Both run on two cores and write to /dev/null, and cuwhy's cache is
off. It fails if a kernel is left unread or partly decoded, since skipped work would be no speed.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CORES = 2
Words = Sequence[str | Path]


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float  # resident at the peak, in the largest process


def measure(words: Words) -> Usage:
    """GNU time starts the command, as the peak of a child of ours would count this script's own memory."""
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "-f", "%U %S %M", *words], check=False, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    wall = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{words[0]} failed:\n{done.stderr}")
    user, system, kibibytes = map(float, done.stderr.splitlines()[-1].split())
    return Usage(wall, user + system, kibibytes * 1024 / 1e6)


def summarise(runs: list[Usage]) -> Usage:
    wall, cpu, megabytes = zip(*runs, strict=True)
    return Usage(statistics.median(wall), statistics.median(cpu), max(megabytes))


def describe(check: Words) -> str:
    report = json.loads(subprocess.run([*check, "--format", "json"], check=True, stdout=subprocess.PIPE).stdout)
    functions = report["kernels"] + report["functions"]
    for function in functions:
        if any("cannot be decoded" in gap for gap in function["gaps"]):
            sys.exit(f"{function['name']} was not decoded in full")
    instructions = sum(function["instructions"] for function in functions)
    return (
        f"{len(report['kernels'])} kernels, {len(report['functions'])} device functions, {instructions:,} instructions"
    )


def compare(binary: Path, options: argparse.Namespace) -> list[str]:
    """Prints the table, and returns what fell short. The two take turns, so that other load hits both."""
    check = [options.cuwhy.resolve(), "check", binary, "--arch", options.arch, "--build-cache", "off"]
    print(f"{binary.name}, {options.arch}: {describe(check)}", flush=True)
    our_runs, their_runs = [], []
    for turn in range(options.rounds):
        our_runs.append(measure(check))
        if turn < options.their_rounds:
            their_runs.append(measure(["cuobjdump", "-sass", "-arch", options.arch, binary]))
    ours, theirs = summarise(our_runs), summarise(their_runs)
    print(f"{'':16}{'wall':>12}{'CPU':>12}{'peak memory':>14}")
    for name, usage in (("cuobjdump -sass", theirs), ("cuwhy check", ours)):
        print(f"{name:16}{usage.wall:10.3f} s{usage.cpu:10.3f} s{usage.megabytes:11.0f} MB")
    print(f"{'ratio':16}{theirs.wall / ours.wall:10.1f} x{theirs.cpu / max(ours.cpu, 0.01):10.1f} x", flush=True)
    misses = []
    if theirs.wall < options.at_least * ours.wall:
        misses.append(f"{binary.name}: less than {options.at_least:g} times faster")
    if ours.megabytes > options.most_mb:
        misses.append(f"{binary.name}: more than {options.most_mb:g} MB")
    return misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binaries", type=Path, nargs="+", help="objects or libraries, your own or open source")
    parser.add_argument("--cuwhy", type=Path, default=ROOT / "build" / "cuwhy")
    parser.add_argument("--arch", default="sm_90")
    parser.add_argument("--rounds", type=int, default=5, help="times are medians of this many runs")
    parser.add_argument("--their-rounds", type=int, default=sys.maxsize, help="run cuobjdump only this often")
    parser.add_argument("--at-least", type=float, default=50, help="fail below this ratio of wall time")
    parser.add_argument("--most-mb", type=float, default=1000, help="fail above this peak memory")
    options = parser.parse_args()
    if min(options.rounds, options.their_rounds) < 1:
        parser.error("each needs a round at least")
    if missing := [tool for tool in ("cuobjdump", "nvdisasm", "time") if not shutil.which(tool)]:
        sys.exit(f"put {' and '.join(missing)} on PATH")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    if misses := [miss for binary in options.binaries for miss in compare(binary, options)]:
        sys.exit("\n".join(misses))


if __name__ == "__main__":
    main()
