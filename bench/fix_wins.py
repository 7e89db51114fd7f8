#!/usr/bin/env python3
"""Measure what `cuwhy fix` gains unaided on whole programs, and check each patch apart. Needs nvcc, patch and a GPU.

LIST has a line for each program, which is built already, with these fields between tabs:

    FOLDER   SOURCE   BUILD COMMAND   RUN COMMAND   [NVCC FLAGS]

FOLDER counts from LIST's own, and the rest from FOLDER. In a copy of it, `fix` searches, the patch is applied by
`patch`, the program is built again, and `cuwhy run` times the kernel's launches in it before and after. A patch is
wrong if the program no longer builds, ends with another status, or prints other matches of --verdicts. A wrong patch,
or none, counts as a gain of 1.
Exit status: 0 no patch is wrong or slower; 1 one is; 2 it could not do the job.
"""

import argparse
import collections
import csv
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

NOTABLE_GAIN, NOISE = 1.2, 1.03


@dataclass(frozen=True)
class Program:
    folder: Path
    source: str
    build: str
    run: str
    flags: str = ""


@dataclass
class Attempt:
    original: Program
    patched: Program | None = None
    kernel: str = ""
    claimed: float = 1
    verdict: str = "none"
    words: str = ""  # the edits, or the error


def report(options: argparse.Namespace, program: Program, command: str, *words: str) -> tuple[Any, str]:
    """The JSON of a command on the program, and what the program printed."""
    path = program.folder.with_name(f"{command}.json")
    path.unlink(missing_ok=True)
    line = [options.cuwhy, command, *words, "--format", "json", "-o", path, "--", *shlex.split(program.run)]
    done = subprocess.run(line, cwd=program.folder, capture_output=True, text=True, errors="replace")
    if options.reports and command == "fix":
        (options.reports / f"{program.folder.name}.log").write_text(done.stderr)
    if not path.exists():
        raise ValueError(done.stderr.strip().rsplit("\n", 1)[-1])
    if options.reports and command == "fix":
        shutil.copy(path, options.reports / f"{program.folder.name}.json")
    return json.loads(path.read_text()), done.stdout + done.stderr


def watch(options: argparse.Namespace, program: Program, kernel: str) -> tuple[float, Any]:
    """The time of all the kernel's launches, and what must not change."""
    whole, printed = report(options, program, "run")
    names = kernel, kernel[:-1] + ", unsigned int)"  # a patch may pass the former grid
    times = [each["total_us"] for each in whole["kernels"] if each["name"] in names and each["total_us"]]
    if not times:
        raise ValueError(f"{kernel} was not launched")
    return sum(times), (whole["program"]["status"], collections.Counter(re.findall(options.verdicts, printed)))


def copy_of(program: Program, into: Path) -> Program:
    return replace(program, folder=Path(shutil.copytree(program.folder, into / program.folder.name, symlinks=True)))


def rebuild(program: Program, fix: Any) -> None:
    if fix["patch"]:
        subprocess.run(
            ["patch", "-sp1", "-F0", "--binary", "-d", fix["patch_root"]], input=fix["patch"].encode(), check=True
        )
    for path in program.folder.rglob("*.c*"):  # a Makefile may not know which headers a source includes
        path.touch()
    environment = os.environ | {"NVCC_APPEND_FLAGS": " ".join(fix["flags_added"])}
    subprocess.run(program.build, shell=True, cwd=program.folder, env=environment, capture_output=True, check=True)


def search(options: argparse.Namespace, given: Program, scratch: Path) -> Attempt:
    attempt, copy = Attempt(copy_of(given, scratch / "before")), copy_of(given, scratch / "after")
    words = ["--tolerance", options.tolerance, "--budget", options.budget, "--nvcc-flags", given.flags]
    try:
        (fix,) = report(options, copy, "fix", given.source, *words, "--build", given.build, "--debug")[0]["kernels"]
        attempt.kernel, attempt.claimed = fix["name"], fix["speedup"] or 1
        attempt.words = "; ".join(edit["title"] for edit in fix["edits"])
        if fix["edits"]:
            rebuild(copy, fix)
            attempt.patched = copy
    except ValueError as error:
        attempt.verdict, attempt.words = "failed", str(error)
    except subprocess.CalledProcessError as error:
        attempt.verdict, attempt.words = "WRONG", f"{attempt.words}: {error}"
    return attempt


def measure(options: argparse.Namespace, attempt: Attempt) -> float:
    """The gain. It settles the verdict."""
    if not attempt.patched:
        return 1
    try:
        attempt.verdict = "failed"
        before, wanted = watch(options, attempt.original, attempt.kernel)
        attempt.verdict = "WRONG"
        after, got = watch(options, attempt.patched, attempt.kernel)
    except ValueError as error:
        attempt.words += f": {error}"
        return 1
    if got != wanted:
        return 1
    attempt.verdict = "SLOWER" if after > NOISE * before else "right"
    return before / after


def try_programs(options: argparse.Namespace, scratch: Path) -> bool:
    with open(options.list) as table:
        rows = [row for row in csv.reader(table, delimiter="\t", quoting=csv.QUOTE_NONE) if row]
    if not rows or any(len(row) not in (4, 5) for row in rows):
        raise ValueError(f"{options.list}: it must have lines of four or five fields")
    programs = [Program(options.list.parent / folder, *rest) for folder, *rest in rows]
    with ThreadPoolExecutor(options.jobs) as pool:
        attempts = list(pool.map(lambda i: search(options, programs[i], scratch / str(i)), range(len(rows))))
    gains = []
    print("program\tgain\tclaimed\tverdict\tedits", flush=True)
    for row, attempt in zip(rows, attempts, strict=True):
        gains.append(measure(options, attempt))
        print(f"{row[0]}\t{gains[-1]:.2f}\t{attempt.claimed:.2f}\t{attempt.verdict}\t{attempt.words}", flush=True)
    notable, bad = sum(gain >= NOTABLE_GAIN for gain in gains), sum(each.verdict.isupper() for each in attempts)
    print(f"{notable} of {len(gains)} gain {NOTABLE_GAIN} times or more, and {bad} are wrong or slower")
    print(f"geometric mean {statistics.geometric_mean(gains):.2f}")
    return not bad


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cuwhy", type=lambda path: Path(path).resolve())
    parser.add_argument("list", type=Path)
    parser.add_argument("--tolerance", default="1e-3")
    parser.add_argument("--budget", default="60", help="seconds of search for each")
    parser.add_argument("--verdicts", default="PASS|FAIL", help="a pattern for what a program says of its own results")
    parser.add_argument("--reports", type=Path, help="a folder for the JSON and the log of each search")
    parser.add_argument("--jobs", type=int, default=1, help="searches at once; the programs are then timed one by one")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return 0 if try_programs(parser.parse_args(), Path(scratch)) else 1
    except (OSError, ValueError) as error:
        print(f"fix_wins: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
