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
from dataclasses import dataclass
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
    return json.loads(path.read_text()), done.stdout


def watch(options: argparse.Namespace, program: Program, kernel: str) -> tuple[float, Any]:
    """The time of all the kernel's launches, and what must not change."""
    whole, printed = report(options, program, "run")
    times = [each["total_us"] for each in whole["kernels"] if each["name"] == kernel]
    if not times:
        raise ValueError(f"{kernel} was not launched")
    return sum(times), (whole["program"]["status"], collections.Counter(re.findall(options.verdicts, printed)))


def rebuild(program: Program, fix: Any) -> None:
    if fix["patch"]:
        subprocess.run(["patch", "-sp1", "-F0", "-d", fix["patch_root"]], input=fix["patch"].encode(), check=True)
    (program.folder / program.source).touch()  # for a patch of flags or headers alone
    environment = os.environ | {"NVCC_APPEND_FLAGS": " ".join(fix["flags_added"])}
    subprocess.run(program.build, shell=True, cwd=program.folder, env=environment, capture_output=True, check=True)


def try_program(options: argparse.Namespace, program: Program) -> tuple[float, float, str, str]:
    """The gain, the one that `fix` claimed, the verdict, and the edits or the error."""
    words = ["--tolerance", options.tolerance, "--budget", options.budget, "--nvcc-flags", program.flags]
    try:
        fix = report(options, program, "fix", program.source, *words, "--build", program.build, "--debug")[0][
            "kernels"
        ][0]
        if not fix["edits"]:
            return 1, 1, "none", ""
        before, wanted = watch(options, program, fix["name"])
    except ValueError as error:
        return 1, 1, "failed", str(error)
    edits = "; ".join(edit["title"] for edit in fix["edits"])
    try:
        rebuild(program, fix)
        after, got = watch(options, program, fix["name"])
    except (ValueError, subprocess.CalledProcessError) as error:
        return 1, fix["speedup"], "WRONG", f"{edits}: {error}"
    if got != wanted:
        return 1, fix["speedup"], "WRONG", edits
    return before / after, fix["speedup"], "SLOWER" if after > NOISE * before else "right", edits


def try_programs(options: argparse.Namespace) -> bool:
    with open(options.list) as table:
        rows = [row for row in csv.reader(table, delimiter="\t", quoting=csv.QUOTE_NONE) if row]
    if not rows or any(len(row) not in (4, 5) for row in rows):
        raise ValueError(f"{options.list}: it must have lines of four or five fields")
    gains, verdicts = [], []
    print("program\tgain\tclaimed\tverdict\tedits", flush=True)
    for folder, *rest in rows:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(options.list.parent / folder, Path(scratch) / "copy" / Path(folder).name))
            gain, claimed, verdict, edits = try_program(options, Program(copy, *rest))
        print(f"{folder}\t{gain:.2f}\t{claimed:.2f}\t{verdict}\t{edits}", flush=True)
        gains.append(gain)
        verdicts.append(verdict)
    notable, bad = sum(gain >= NOTABLE_GAIN for gain in gains), sum(verdict.isupper() for verdict in verdicts)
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
    try:
        return 0 if try_programs(parser.parse_args()) else 1
    except (OSError, ValueError) as error:
        print(f"fix_wins: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
