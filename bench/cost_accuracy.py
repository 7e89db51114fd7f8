#!/usr/bin/env python3
"""Measure how close `cuwhy cost` comes to the truth. Needs nvcc and a GPU.

    bench/cost_accuracy.py CUWHY planted [KERNEL...]  the lines of cost_planted.cu, against builds without their work
    bench/cost_accuracy.py CUWHY cases FOLDER         a condition that only seems costly, and a store that is

FOLDER holds the cases dead-code-crossing-count and split-store-pinned-pixels, as for bench_accuracy.py.
Exit status: 0 all is within its bound; 1 something is not; 2 it could not do the job.
"""

import argparse
import json
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench_accuracy import capture, capture_build, compile_build, run
from rule_gains import BENCH, BenchError

PLANTED = BENCH / "cost_planted.cu"
MOST_ERROR = 0.1  # of the kernel's time
TRUTH_LAUNCHES = 50
BUDGET_SECONDS = 0.5


@dataclass(frozen=True)
class Plant:
    line: int
    instance: int  # of the kernel's template: the one without this line's work
    what: str


@dataclass(frozen=True)
class Case:
    source: str
    start: str  # of the line to measure
    more_lines: int
    share: tuple[float, float]  # the bounds of the line's cost
    least_deleted: float  # of what commenting it out seems to save


CASES = [
    Case("dead-code-crossing-count/a.cu", "if (", 0, (-0.15, 0.15), 0.9),
    Case("dead-code-crossing-count/a.cu", "if (", 1, (-0.15, 0.15), 0.9),
    Case("split-store-pinned-pixels/slow.cu", "image[", 0, (0.9, 1), 0.9),
]


def cost(cuwhy: Path, launch: Path, operands: list[str]) -> dict[str, Any]:
    report = run(cuwhy, "cost", *operands, "--launch", launch, "--budget", BUDGET_SECONDS, "--format", "json")
    kernel: dict[str, Any] = json.loads(report)["kernels"][0]
    return kernel


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def print_row(title: str, expected: str, line: dict[str, Any], is_right: bool) -> None:
    figures = (percent(line[key]) for key in ("share", "share_low", "share_high", "deleted_share"))
    print(title, expected, *figures, line["method"] or "refused", "ok" if is_right else "WRONG", sep="\t")
    if not is_right:
        print(json.dumps({key: line[key] for key in ("refusal", "remarks", "builds")}))
    sys.stdout.flush()


def find_plants() -> dict[str, list[Plant]]:
    plants: dict[str, list[Plant]] = {}
    latest: list[Plant] = []
    for number, text in enumerate(PLANTED.read_text().splitlines(), 1):
        if kernel := re.match(r"KERNEL\((\w+)\)", text):
            latest = plants.setdefault(kernel[1], [])
        elif marker := re.search(r"// planted (\d): (.*)", text):
            latest.append(Plant(number, int(marker[1]), marker[2]))
    return plants


def check_kernel(cuwhy: Path, ptx: Path, launch: Path, plants: list[Plant], true_us: list[float]) -> bool:
    kernel = cost(cuwhy, launch, [*(f"{PLANTED}:{plant.line}" for plant in plants), str(ptx)])
    print(f"# {launch.name}: {kernel['original_us']:.1f} us ({true_us[0]:.1f} by events) on {kernel['device']}")
    all_right = True
    for plant, line in zip(plants, kernel["lines"], strict=True):
        truth = 1 - true_us[plant.instance] / true_us[0]
        is_right = line["share"] is not None and abs(line["share"] - truth) <= MOST_ERROR
        print_row(plant.what, percent(truth), line, is_right)
        all_right &= is_right
    return all_right


def check_planted(cuwhy: Path, names: list[str], scratch: Path) -> bool:
    plants, app, ptx = find_plants(), scratch / "app", scratch / "planted.ptx"
    if strangers := set(names) - set(plants):
        raise BenchError(f"{PLANTED} has no kernel {strangers.pop()}; choose from {', '.join(plants)}")
    names = names or list(plants)
    outputs = [("-DPROGRAM", "-o", app), ("-ptx", "-o", ptx)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda flags: run("nvcc", "-arch=native", "-lineinfo", PLANTED, *flags), outputs))
        launches = list(pool.map(lambda name: capture(cuwhy, f"{name}<0>", scratch / name, app), names))
    rows = [row.split() for row in run(app, TRUTH_LAUNCHES).splitlines()]
    true_us = {row[0]: [float(us) for us in row[1:]] for row in rows}
    results = [check_kernel(cuwhy, ptx, launch, plants[launch.name], true_us[launch.name]) for launch in launches]
    return all(results)


def span_of(source: Path, case: Case) -> str:
    for number, text in enumerate(source.read_text().splitlines(), 1):
        if text.lstrip().startswith(case.start):
            return f"{source}:{number}-{number + case.more_lines}"
    raise BenchError(f"{source}: no line starts with {case.start}")


def check_source(cuwhy: Path, source: Path, launch: Path, cases: list[Case]) -> bool:
    kernel = cost(cuwhy, launch, [span_of(source, case) for case in cases])
    print(f"# {source.parent.name}: {kernel['original_us']:.1f} us on {kernel['device']}")
    all_right = True
    for case, line in zip(cases, kernel["lines"], strict=True):
        (low, high), share = case.share, line["share"]
        is_right = share is not None and low < share <= high and (line["deleted_share"] or 0) > case.least_deleted
        print_row(f"lines {line['line']}-{line['last_line']}", f"{percent(low)} to {percent(high)}", line, is_right)
        all_right &= is_right
    return all_right


def check_cases(cuwhy: Path, folder: Path, scratch: Path) -> bool:
    harness = scratch / "time_kernel"
    run("nvcc", "-O2", "-cudart=none", BENCH / "time_kernel.c", "-lcuda", "-o", harness)
    names = list(dict.fromkeys(case.source for case in CASES))
    with ThreadPoolExecutor() as pool:
        launches = list(
            pool.map(lambda name: capture_build(cuwhy, harness, compile_build(folder / name, scratch)), names)
        )
    results = [
        check_source(cuwhy, folder / name, launch, [case for case in CASES if case.source == name])
        for name, launch in zip(names, launches, strict=True)
    ]
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cuwhy", type=Path)
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("planted").add_argument("kernels", nargs="*")
    parts.add_parser("cases").add_argument("folder", type=Path)
    options = parser.parse_args()
    cuwhy = options.cuwhy.resolve()
    print("line\texpected\tcost\tlow\thigh\tcommented_out\tmethod\tverdict")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if options.part == "planted":
                return 0 if check_planted(cuwhy, options.kernels, Path(scratch)) else 1
            return 0 if check_cases(cuwhy, options.folder, Path(scratch)) else 1
    except (BenchError, OSError) as error:
        print(f"cost_accuracy: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
