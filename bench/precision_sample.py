#!/usr/bin/env python3
"""Draws warnings at random from reports of `cuwhy check --format json`, to be checked against the machine code.

Each code base gives an equal part, or all that it has, so that one library's thousands of template instances do not
drown the rest. The sample goes to stdout as tab-separated values; the counts, and how a plain uniform draw would be
made up, go to stderr.
"""

import argparse
import csv
import json
import random
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple


class Warned(NamedTuple):
    code_base: str
    kernel: str
    rule: str
    message: str


class CodeBase(NamedTuple):
    name: str
    kernels: int
    warnings: list[Warned]


def read_code_base(path: Path) -> CodeBase:
    """The warnings are sorted, so that the draw does not depend on the report's order."""
    report = json.loads(path.read_text())
    kernels = report["kernels"] + report.get("functions", [])
    warnings = [
        Warned(path.stem, kernel["mangled_name"], finding["rule"], finding["message"])
        for kernel in kernels
        for finding in kernel["findings"]
        if finding["severity"] == "warning"
    ]
    return CodeBase(path.stem, len(kernels), sorted(warnings))


def draw(bases: list[CodeBase], size: int, seed: int) -> list[Warned]:
    """The smallest goes first, and what it cannot give is shared among the others."""
    sample: list[Warned] = []
    for done, base in enumerate(sorted(bases, key=lambda base: (len(base.warnings), base.name))):
        part = min((size - len(sample)) // (len(bases) - done), len(base.warnings))
        sample += random.Random(f"{seed} {base.name}").sample(base.warnings, part)
    return sorted(sample)


def describe(base: CodeBase, drawn: int, uniform: float) -> str:
    rules = Counter(warning.rule for warning in base.warnings)
    return (
        f"{base.name}: {base.kernels} kernels and device functions, {len(base.warnings)} warnings, {drawn} drawn "
        f"(a uniform draw would take {uniform:.1f})\n    "
        + ", ".join(f"{count} {rule}" for rule, count in rules.most_common())
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, help="one for each code base, named after it")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--size", type=int, default=40)
    options = parser.parse_args()

    bases = [read_code_base(path) for path in options.reports]
    total = sum(len(base.warnings) for base in bases)
    if not total:
        sys.exit("The reports hold no warnings to draw from.")
    sample = draw(bases, options.size, options.seed)
    for base in bases:
        drawn = sum(warning.code_base == base.name for warning in sample)
        print(describe(base, drawn, len(sample) * len(base.warnings) / total), file=sys.stderr)
    csv.writer(sys.stdout, delimiter="\t", lineterminator="\n").writerows([Warned._fields, *sample])


if __name__ == "__main__":
    main()
