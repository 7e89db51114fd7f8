#!/usr/bin/env python3
"""Set what each of `cuwhy run`'s warnings about a program promises beside what its remedy saves. Needs a GPU.

LIST has a line for each program, which is built already, with these fields between tabs:

    FOLDER   COMMAND   [RULE[:LINE]   COMMAND OF THE TWIN]...

FOLDER counts from LIST's own, and the commands run in it. A twin is the program with that one finding remedied. Both
print `time_us=NUMBER` for all the work that the remedy touches, the remedy's own set-up included. They are run in turn,
unwatched, and the saving is the difference of their medians. A warning is true if that is a tenth of the program's
time. One without a twin is not true. A twin is also timed if its finding is a note, or missing.
Exit status: 0 at least --true of the warnings are true; 1 fewer are; 2 it could not do the job.
"""

import argparse
import csv
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WORTHWHILE, CLOSE = 0.1, 0.3


@dataclass(frozen=True)
class Program:
    folder: Path
    command: str
    twins: dict[str, str]  # by RULE or RULE:LINE


@dataclass(frozen=True)
class Outcome:
    name: str
    severity: str
    stake_us: float | None
    saved_us: float | None = None
    whole_us: float | None = None

    def is_true(self) -> bool:
        return bool(self.saved_us and self.whole_us and self.saved_us >= WORTHWHILE * self.whole_us)

    def is_close(self) -> bool:
        return bool(self.stake_us and self.saved_us and abs(self.stake_us - self.saved_us) <= CLOSE * self.saved_us)


def read_programs(path: Path) -> list[Program]:
    with open(path) as table:
        rows = [row for row in csv.reader(table, delimiter="\t", quoting=csv.QUOTE_NONE) if row]
    if not rows or any(len(row) % 2 for row in rows):
        raise ValueError(f"{path}: each line must have a folder, a command, and pairs of a rule and a command")
    return [Program(path.parent / row[0], row[1], dict(zip(row[2::2], row[3::2], strict=True))) for row in rows]


def execute(folder: Path, words: list[Any]) -> str:
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        reason = done.stderr.strip().rsplit("\n", 1)[-1]
        raise ValueError(f"{shlex.join(map(str, words))}: exit status {done.returncode}: {reason}")
    return done.stdout + done.stderr


def findings_of(cuwhy: Path, program: Program) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "run.json"
        execute(program.folder, [cuwhy, "run", "--format", "json", "-o", path, "--", *shlex.split(program.command)])
        return json.loads(path.read_text())["program"]["findings"]


def time_of(folder: Path, command: str) -> float:
    times = re.findall(r"time_us=([0-9.]+)", execute(folder, shlex.split(command)))
    if not times:
        raise ValueError(f"{command}: it printed no time_us")
    return sum(map(float, times))


def median_times(program: Program, runs: int) -> dict[str, float]:
    """By command. They take turns, so that a drift of the machine touches all alike."""
    commands = dict.fromkeys([program.command, *program.twins.values()]) if program.twins else {}
    rounds = [{command: time_of(program.folder, command) for command in commands} for _ in range(runs)]
    return {command: statistics.median(times[command] for times in rounds) for command in commands}


def judge(program: Program, findings: Any, times: dict[str, float]) -> list[Outcome]:
    """A twin goes with the costliest finding that it fits."""
    whole = times.get(program.command)
    savings = {name: times[program.command] - times[command] for name, command in program.twins.items()}
    outcomes = []
    for finding in findings:
        name = f"{finding['rule']}:{finding['line']}"
        saved = savings.pop(name if name in savings else finding["rule"], None)
        if saved is not None or finding["severity"] == "warning":
            outcomes.append(Outcome(name, finding["severity"], finding["stake_us"], saved, whole))
    return outcomes + [Outcome(name, "missing", None, saved, whole) for name, saved in savings.items()]


def measure(options: argparse.Namespace) -> bool:
    outcomes, failures = [], 0
    programs = read_programs(options.list)
    print("program\tfinding\tseverity\tstake_us\tsaved_us\ttime_us\tsaves a tenth", flush=True)
    for program in programs:
        label = f"{program.folder.name}: {program.command}"
        try:
            own = judge(program, findings_of(options.cuwhy, program), median_times(program, options.runs))
        except (OSError, ValueError) as error:
            print(f"host_savings: {label}: {error}", file=sys.stderr)
            failures += 1
            continue
        for each in own:
            times = ["-" if us is None else f"{us:.0f}" for us in (each.stake_us, each.saved_us, each.whole_us)]
            print(label, each.name, each.severity, *times, "yes" if each.is_true() else "no", sep="\t", flush=True)
        outcomes += own
    warnings = [each for each in outcomes if each.severity == "warning"]
    true, close = sum(each.is_true() for each in warnings), sum(each.is_close() for each in warnings)
    print(f"{len(programs) - failures} programs, {len(warnings)} warnings: {true} save a tenth or more", end="")
    print(f", and {close} promise within {CLOSE:.0%} of what they save")
    if failures:
        raise ValueError(f"{failures} of the programs could not be measured")
    return bool(true >= options.true * len(warnings))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cuwhy", type=lambda path: Path(path).resolve())
    parser.add_argument("list", type=lambda path: Path(path).resolve())
    parser.add_argument("--runs", type=int, default=3, help="of each program and twin")
    parser.add_argument("--true", type=float, default=0.85, help="the share of warnings that must be true")
    try:
        return 0 if measure(parser.parse_args()) else 1
    except (OSError, ValueError) as error:
        print(f"host_savings: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
