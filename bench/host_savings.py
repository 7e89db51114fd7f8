#!/usr/bin/env python3
"""Set what each of `cuwhy run`'s warnings about a program promises beside what its remedy saves. Needs a GPU.

LIST has a line for each program, which is built already, with these fields between tabs:

    FOLDER   COMMAND   [RULE[:LINE]   COMMAND OF THE TWIN]...

FOLDER counts from LIST's own, and the commands run in it. A twin is the program with that one finding remedied. Both
print `time_us=NUMBER` for all the work that the remedy touches, the remedy's own set-up included. They are run in turn,
unwatched, and the saving is the difference of their medians. A warning is true if that is a tenth of the program's
time. One whose twin is lacking, or fails, is not true. A twin is also timed if its finding is a note, or missing.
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


class Runner:
    """Runs commands, and reports and counts those that fail, so that the rest is still measured."""

    def __init__(self, timeout: float) -> None:
        self.timeout, self.failures = timeout, 0

    def fail(self, folder: Path, reason: str) -> None:
        print(f"host_savings: {folder.name}: {reason}", file=sys.stderr, flush=True)
        self.failures += 1

    def execute(self, folder: Path, words: list[Any]) -> str | None:
        try:
            done = subprocess.run(
                words, cwd=folder, capture_output=True, text=True, errors="replace", timeout=self.timeout
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            self.fail(folder, str(error))
            return None
        if done.returncode:
            reason = done.stderr.strip().rsplit("\n", 1)[-1]
            self.fail(folder, f"{shlex.join(map(str, words))}: exit status {done.returncode}: {reason}")
            return None
        return done.stdout + done.stderr

    def program_report(self, cuwhy: Path, program: Program) -> Any:
        """None without a timeline. cuwhy writes its report even if part of its job failed."""
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "run.json"
            words = [cuwhy, "run", "--format", "json", "-o", path, "--", *shlex.split(program.command)]
            self.execute(program.folder, words)
            try:
                report = json.loads(path.read_text())["program"]
            except (OSError, ValueError):
                report = {}
        if report.get("time"):
            return report
        self.fail(program.folder, "cuwhy reported no timeline")
        return None

    def time_of(self, folder: Path, command: str) -> float | None:
        output = self.execute(folder, shlex.split(command))
        times = re.findall(r"time_us=([0-9.]+)", output or "")
        if output is not None and not times:
            self.fail(folder, f"{command}: it printed no time_us")
        return sum(map(float, times)) if times else None

    def median_times(self, program: Program, runs: int) -> dict[str, float]:
        """By command, of those that never fail. They take turns, so that a drift of the machine touches all alike."""
        commands = [program.command, *program.twins.values()] if program.twins else []
        times: dict[str, list[float]] = {command: [] for command in commands}
        for _ in range(runs):
            for command in list(times):
                if (us := self.time_of(program.folder, command)) is None:
                    del times[command]
                else:
                    times[command].append(us)
        return {command: statistics.median(each) for command, each in times.items()}


def judge(program: Program, findings: Any, times: dict[str, float]) -> list[Outcome]:
    """A twin goes with the costliest finding that it fits."""
    whole = times.get(program.command)
    savings = {name: whole - times[command] for name, command in program.twins.items() if whole and command in times}
    outcomes = []
    for finding in findings:
        name = f"{finding['rule']}:{finding['line']}"
        saved = savings.pop(name if name in savings else finding["rule"], None)
        if saved is not None or finding["severity"] == "warning":
            outcomes.append(Outcome(name, finding["severity"], finding["stake_us"], saved, whole))
    return outcomes + [Outcome(name, "missing", None, saved, whole) for name, saved in savings.items()]


def print_outcomes(program: Program, outcomes: list[Outcome], working_us: float) -> None:
    label = f"{program.folder.name}: {program.command}"
    for each in outcomes or [Outcome("no warning", "-", None)]:
        times = [each.stake_us, working_us, each.saved_us, each.whole_us]
        words = ["-" if us is None else f"{us:.0f}" for us in times]
        verdict = "-" if not outcomes else "no twin" if each.saved_us is None else "yes" if each.is_true() else "no"
        print(label, each.name, each.severity, *words, verdict, sep="\t", flush=True)


def measure(options: argparse.Namespace) -> bool:
    outcomes, measured, runner = [], 0, Runner(options.timeout)
    programs = read_programs(options.list)
    print("program\tfinding\tseverity\tstake_us\tworking_us\tsaved_us\ttime_us\tsaves a tenth", flush=True)
    for program in programs:
        if report := runner.program_report(options.cuwhy, program):
            own = judge(program, report["findings"], runner.median_times(program, options.runs))
            print_outcomes(program, own, report["time"]["working_us"])
            outcomes += own
            measured += 1
    warnings = [each for each in outcomes if each.severity == "warning"]
    true, close = sum(each.is_true() for each in warnings), sum(each.is_close() for each in warnings)
    print(f"{measured} programs, {len(warnings)} warnings: {true} save a tenth or more", end="")
    print(f", and {close} promise within {CLOSE:.0%} of what they save")
    if runner.failures:
        raise ValueError("not everything could be measured")
    return bool(true >= options.true * len(warnings))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cuwhy", type=lambda path: Path(path).resolve())
    parser.add_argument("list", type=lambda path: Path(path).resolve())
    parser.add_argument("--runs", type=int, default=3, help="of each program and twin")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for each command")
    parser.add_argument("--true", type=float, default=0.85, help="the share of warnings that must be true")
    try:
        return 0 if measure(parser.parse_args()) else 1
    except (OSError, ValueError) as error:
        print(f"host_savings: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
