#!/usr/bin/env python3
"""Compare `cuwhy profile` with Nsight Compute on programs that are already built, for accuracy and for speed.

    bench/profile_accuracy.py measure RESULTS LIST...   profile with and without counters; ncu reads the same launch
    bench/profile_accuracy.py speed RESULTS LIST...     time the bare program, `cuwhy profile` and `ncu --set full`
    bench/profile_accuracy.py table RESULTS             print the scores; needs no GPU

A LIST has a line for each program, with tabs between its name, folder, kernel and command. The kernel `-` stands for
the costliest. RESULTS is a JSON file. What it already holds is not measured again, so a run that met its deadline can
be resumed.

Both tools' DRAM use is bytes a second over the card's nominal peak. ncu's time includes a microsecond or two of its
own, so under 20 us its counts are divided by the time that the launch took in the program; the table also gives the
scores without that. A kernel that cuwhy fails on is a miss, and one that ncu fails on is left out.

Exit status: 0 done, and for `table` every target is met; 1 one is missed, or the deadline came; 2 bad input.
"""

import argparse
import contextlib
import csv
import ctypes
import json
import math
import os
import random
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parent.parent
Json = dict[str, Any]

WAYS = {"counters": [], "no-counters": ["--no-counters"]}
TARGETS = {"counters": (10, 0.9), "no-counters": (15, 0.8)}  # within so many points, for this part of the kernels
SAME_LIMIT_TARGET = 0.85
SPEED_TARGET = 3
SHORT_US = 20

NCU = ["ncu", "--clock-control", "none"]
TIME = "gpu__time_duration.sum"
ISSUE = "sm__issue_active.avg.pct_of_peak_sustained_elapsed"
DRAM_BYTES = ["dram__bytes_read.sum", "dram__bytes_write.sum"]
DRAM_PEAK = ["dram__bytes_read.sum.peak_sustained", "dram__cycles_elapsed.avg.per_second"]
# These fit one pass. With more, ncu saves and restores memory, which changes what L2 holds.
METRICS = [TIME, ISSUE, *DRAM_BYTES, *DRAM_PEAK, "sm__inst_executed.sum"]


def fail(message: str) -> NoReturn:
    print(f"profile_accuracy: {message}", file=sys.stderr)
    sys.exit(2)


class DeadlineError(Exception):
    pass


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    kernel: str
    command: list[str]


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it ran out of time
    seconds: float
    output: str

    def failure(self) -> Json:
        return {"failure": f"status {self.status} after {self.seconds:.1f} s: {self.output[-1500:]}"}


class Bench:
    """Runs commands before the deadline, and saves each result as it comes."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.end = time.monotonic() + options.deadline
        self.results: Json = json.loads(options.results.read_text()) if options.results.exists() else {}

    def run(self, program: Program, tool: list[str], limit: float | None = None) -> Outcome:
        limit = limit or self.options.timeout
        start = time.monotonic()
        if start >= self.end:
            raise DeadlineError
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(
                [*tool, *program.command],
                cwd=program.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            timer = threading.Timer(min(limit, self.end - start), os.killpg, (child.pid, signal.SIGKILL))
            timer.start()
            status = child.wait()
            seconds = time.monotonic() - start
            timer.cancel()
            if start + seconds >= self.end:
                raise DeadlineError
            output.seek(0)
            return Outcome(status if seconds < limit else None, seconds, output.read().decode(errors="replace"))

    def once(self, program: Program, key: str, measure: Callable[[], Json]) -> Json:
        known: Json | None = self.results.get(program.name, {}).get(key)
        if known is not None:
            return known
        result = measure()
        self.results.setdefault(program.name, {})[key] = result
        draft = self.options.results.with_suffix(".draft")
        draft.write_text(json.dumps(self.results))
        draft.replace(self.options.results)
        print(program.name, key, f"{result.get('seconds', 0):.1f} s", result.get("failure", "")[-300:], flush=True)
        return result

    def cuwhy(self, program: Program, *words: str) -> Json:
        """The costliest kernel of a report."""
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            done = self.run(program, [str(self.options.cuwhy), *words, "--format", "json", "-o", str(report), "--"])
            with contextlib.suppress(OSError, ValueError, IndexError):
                whole = json.loads(report.read_text())
                return {**whole["kernels"][0], "seconds": done.seconds, "device": whole["device"]}
        return done.failure()

    def ncu(self, program: Program, *choice: str) -> Json:
        with tempfile.NamedTemporaryFile("r") as log:
            words = ["--cache-control", "none", "--kill", "yes", "--metrics", ",".join(METRICS), *choice]
            page = ["--csv", "--page", "raw", "--print-units", "base", "--log-file", log.name]
            done = self.run(program, [*NCU, *words, *page])
            text = Path(log.name).read_text()
        if launches := read_launches(text):
            return {"launches": launches, "seconds": done.seconds}
        return Outcome(done.status, done.seconds, done.output + text).failure()

    def kernel_of(self, program: Program) -> str | None:
        if program.kernel != "-":
            return program.kernel
        return self.once(program, "run", lambda: self.cuwhy(program, "run")).get("bare_name")


def read_launches(text: str) -> list[Json]:
    rows = list(csv.DictReader(line for line in text.splitlines() if line.startswith('"')))[1:]  # first come the units
    launches = []
    for row in rows:
        launch: Json = {"kernel": row["Kernel Name"], "grid": row.get("Grid Size"), "block": row.get("Block Size")}
        for metric in [*METRICS, "profiler__replayer_passes"]:
            with contextlib.suppress(KeyError, ValueError):
                launch[metric] = float(row[metric].replace(",", ""))
        launches.append(launch)
    return launches


def oracle_key(kernel: Json) -> str:
    return f"ncu {kernel['mangled_name']} {kernel['profile']['launch_index']}"


def measure(bench: Bench, program: Program) -> None:
    def profile(way: str, name: str) -> Json:
        kernel = bench.once(program, way, lambda: bench.cuwhy(program, "profile", "--kernel", name, *WAYS[way]))
        if kernel.get("profile") and kernel["profile"]["launch_index"] is not None:
            choice = ["--kernel-name-base", "mangled", "-k", kernel["mangled_name"], "-c", "1"]
            skip = ["--launch-skip", str(kernel["profile"]["launch_index"])]
            bench.once(program, oracle_key(kernel), lambda: bench.ncu(program, *choice, *skip))
        return kernel

    if name := bench.kernel_of(program):
        name = bench.results[program.name]["run"]["mangled_name"] if program.kernel == "-" else name
        profile("no-counters", profile("counters", name).get("mangled_name", name))


def speed(bench: Bench, program: Program) -> None:
    def timed(key: str, tool: list[str], limit: float | None = None) -> Json:
        return bench.once(program, f"{key} time", lambda: vars(bench.run(program, tool, limit)))

    if timed("bare", [], bench.options.longest)["status"] is not None and (name := bench.kernel_of(program)):
        timed("cuwhy", [str(bench.options.cuwhy), "profile", "--kernel", name, "--"])
        timed("ncu", [*NCU, "--set", "full", "-k", name, "-c", "1"])


@dataclass(frozen=True)
class Uses:
    """In percent."""

    dram: float
    issue: float

    def error(self, other: "Uses") -> float:
        return max(abs(self.dram - other.dram), abs(self.issue - other.issue))


@dataclass(frozen=True)
class Comparison:
    us: float
    ours: Uses
    oracle: Uses
    uncorrected: Uses  # the oracle over its own time


def compare(kernel: Json, launch: Json) -> Comparison:
    profile = kernel["profile"]
    bytes_a_point = math.prod(launch[metric] for metric in DRAM_PEAK) / 1e6 / 100  # in a microsecond
    us, ncu_us = profile["program_us"] or profile["replay_us"], launch[TIME] / 1e3
    ours = Uses(profile["dram_bytes"] / us / bytes_a_point, 100 * profile["uses"].get("issue", 0))
    theirs = Uses(sum(launch[metric] for metric in DRAM_BYTES) / ncu_us / bytes_a_point, launch[ISSUE])
    scale = ncu_us / us if ncu_us < SHORT_US else 1
    return Comparison(us, ours, Uses(theirs.dram * scale, theirs.issue * scale), theirs)


def verdict(what: str, hits: list[bool], target: float) -> bool:
    is_met = bool(hits) and sum(hits) >= target * len(hits)
    print(f"{what}: {sum(hits)} of {len(hits)}; {target:.0%} wanted{'' if is_met else ': MISSED'}")
    return is_met


def print_accuracy(results: Json, way: str) -> bool:
    points, target = TARGETS[way]
    print(f"\n{way:24}{'us':>10}  DRAM   ncu  issue   ncu  limit")
    rows: list[Comparison | None] = []
    for name, result in results.items():
        kernel = result[way]
        if not kernel.get("profile"):
            print(f"{name:24} cuwhy failed: {(kernel.get('not_profiled') or kernel.get('failure') or '')[-150:]!r}")
            rows.append(None)
        elif launches := result.get(oracle_key(kernel), {}).get("launches"):
            row = compare(kernel, launches[0])
            figures = f"{row.ours.dram:6.0f}{row.oracle.dram:6.0f}{row.ours.issue:7.0f}{row.oracle.issue:6.0f}"
            mark = "  MISS" if row.ours.error(row.oracle) > points else ""
            print(f"{name:24}{row.us:10.1f}{figures}  {limit_of(kernel)}{mark}")
            rows.append(row)
        else:
            print(f"{name:24} left out: ncu has no result")
    scored = [row for row in rows if row]
    for unit in ("dram", "issue") if scored else ():
        errors = [abs(getattr(row.ours, unit) - getattr(row.oracle, unit)) for row in scored]
        print(
            f"{unit}: {sum(error <= points for error in errors)} within, median error {statistics.median(errors):.1f}"
        )
    print(f"both, over ncu's own time throughout: {sum(row.ours.error(row.uncorrected) <= points for row in scored)}")
    hits = [row is not None and row.ours.error(row.oracle) <= points for row in rows]
    return verdict(f"both within {points} points", hits, target)


def limit_of(kernel: Json) -> str | None:
    return (kernel.get("limit") or {}).get("kind") if kernel.get("profile") else None


def print_limits(results: Json) -> bool:
    print()
    hits = []
    for name, result in results.items():
        first, second = (limit_of(result[way]) for way in WAYS)
        hits.append(first is not None and first == second)
        if not hits[-1]:
            print(f"{name:24}{first} with counters, {second} without")
    return verdict("the same limit", hits, SAME_LIMIT_TARGET)


def print_speed(results: Json) -> bool:
    """A program that was too long to time counts as no gain, and a failure of cuwhy as a loss."""
    print(f"\n{'seconds':24}  bare  cuwhy    ncu  ratio")
    ratios = []
    for name, result in results.items():
        bare, ours, theirs = (result.get(f"{tool} time") for tool in ("bare", "cuwhy", "ncu"))
        if bare["status"] is None:
            ratios.append(1.0)
            print(f"{name:24} over {bare['seconds']:.0f}")
        elif ours and theirs and theirs["status"] in (None, bare["status"]):
            ratios.append(theirs["seconds"] / ours["seconds"] if ours["status"] == bare["status"] else 0)
            print(f"{name:24}{bare['seconds']:6.1f}{ours['seconds']:7.1f}{theirs['seconds']:7.1f}{ratios[-1]:7.1f}")
        else:
            print(f"{name:24} left out: ncu has no result")
    median = statistics.median(ratios or [0])
    print(f"median of {len(ratios)}: {median:.2f} times faster; {SPEED_TARGET} wanted")
    return median >= SPEED_TARGET


def print_table(results: Json) -> bool:
    verdicts = []
    if measured := {name: result for name, result in sorted(results.items()) if WAYS.keys() <= result.keys()}:
        verdicts += [*(print_accuracy(measured, way) for way in WAYS), print_limits(measured)]
    if timed := {name: result for name, result in sorted(results.items()) if "bare time" in result}:
        verdicts.append(print_speed(timed))
    if not verdicts:
        fail("there is nothing to score")
    return all(verdicts)


def read_list(path: Path) -> list[Program]:
    programs = []
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if len(fields := line.split("\t")) != 4:
            fail(f"{path}:{number}: expected a name, a folder, a kernel and a command, with tabs between")
        name, folder, kernel, command = fields
        program = Program(name, (path.parent / folder).resolve(), kernel, shlex.split(command))
        if program.command and (program.folder / program.command[0]).is_file():
            programs.append(program)
        else:
            print(f"{name} is left out: it is not built", flush=True)
    return programs


def run_all(options: argparse.Namespace) -> bool:
    if not shutil.which("ncu"):
        fail("cannot find ncu")
    with contextlib.suppress(OSError):
        ctypes.CDLL("libcuda.so.1").cuInit(0)  # keeps the driver awake, so that no command pays for waking it
    programs = [program for path in options.lists for program in read_list(path)]
    if options.mode == "speed":
        random.Random(0).shuffle(programs)  # what the deadline leaves is then a fair sample
    bench, step = Bench(options), measure if options.mode == "measure" else speed
    try:
        for program in programs:  # two profilers cannot share the counters
            step(bench, program)
    except DeadlineError:
        print("the deadline came; run it again for the rest")
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["measure", "speed", "table"])
    parser.add_argument("results", type=Path)
    parser.add_argument("lists", type=Path, nargs="*")
    parser.add_argument("--cuwhy", type=lambda path: Path(path).resolve(), default=ROOT / "build" / "cuwhy")
    parser.add_argument("--deadline", type=float, default=3600, help="seconds for the whole run")
    parser.add_argument("--timeout", type=float, default=25, help="seconds for one command")
    parser.add_argument("--longest", type=float, default=4, help="`speed` counts longer programs as no gain, untimed")
    options = parser.parse_args()
    if options.mode != "table" and not options.lists:
        parser.error("name a list of programs")
    try:
        is_good = print_table(json.loads(options.results.read_text())) if options.mode == "table" else run_all(options)
    except (OSError, ValueError) as error:
        fail(str(error))
    sys.exit(0 if is_good else 1)


if __name__ == "__main__":
    main()
