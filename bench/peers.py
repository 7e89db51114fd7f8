#!/usr/bin/env python3
"""Run cuwhy, cuxray and Nsight Compute on the same kernels, time them, and save what each says.

    bench/peers.py static FOLDER [BINARY...]   `cuwhy check` and `cuxray advise`, on the cases and on each BINARY
    bench/peers.py gpu FOLDER                  the bare program, `cuwhy run` and `ncu`, on a GPU

Install the peers yourself, on PATH. The reports go to FOLDER, and the table of times to stdout.
Exit status: 0 every tool ran; 2 one is missing or failed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
Words = list[str | Path]


@dataclass(frozen=True)
class Case:
    kernel: str
    block: str
    source: Path  # holds the kernel
    argument: str  # makes the program launch it once

    def flags(self, arch: str) -> Words:
        return ["-O2", "-lineinfo", f"-arch={arch}", "-I", self.source.parent / "include"]


CASES = [
    Case("to_argb", "32,8", ROOT / "examples/pixels/first.cu", "--first"),
    Case("find_tokens", "128", ROOT / "examples/search/first.cu", "--first"),
    Case("permute", "128", ROOT / "examples/keccak/first.cu", "--first"),
    Case("count_crossings", "256", ROOT / "examples/crossings/first.cu", "--first"),
    Case("row_products", "32,32", ROOT / "tests/gpu/fix_cases/app.cu", "rows"),
]


def fail(message: str) -> NoReturn:
    print(f"peers: {message}", file=sys.stderr)
    sys.exit(2)


def run(words: Words) -> str:
    """cuxray is told to use the toolkit at hand, and to download none."""
    environment = {**os.environ, "CUXRAY_NO_FETCH": "1", "COLUMNS": "120"}
    done = subprocess.run(words, check=False, capture_output=True, text=True, env=environment)
    if done.returncode:
        fail(f"{' '.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def compare(name: str, commands: dict[str, Words], options: argparse.Namespace) -> None:
    """Prints the median wall time of each whole command. They take turns, so that other load hits them alike."""
    seconds: dict[str, list[float]] = {tool: [] for tool in commands}
    for _ in range(options.rounds):
        for tool, words in commands.items():
            start = time.perf_counter()
            report = run(words)
            seconds[tool].append(time.perf_counter() - start)
            (options.folder / f"{name}.{tool}.txt").write_text(report)
    print(f"{name:18}", *(f"{tool} {statistics.median(each):.3f} s " for tool, each in seconds.items()), flush=True)


def static_commands(binary: Path, ours: Words, theirs: Words, options: argparse.Namespace) -> dict[str, Words]:
    return {
        "cuwhy": [options.cuwhy, "check", binary, "--build-cache", "off", "--jobs", "1", *ours],
        "cuxray": ["cuxray", "advise", binary, "--no-cache", *theirs],
    }


def compare_static(options: argparse.Namespace) -> None:
    for case in CASES:
        cubin = options.folder / f"{case.kernel}.cubin"
        run(["nvcc", "-cubin", *case.flags("sm_90"), case.source, "-o", cubin])
        ours: Words = ["--kernel", case.kernel, "--block", case.block]
        theirs: Words = ["--kernel", case.kernel, "--threads", case.block]
        compare(case.kernel, static_commands(cubin, ours, theirs, options), options)
    for binary in options.binaries:
        compare(binary.name, static_commands(binary, [], [], options), options)


def build_program(case: Case, folder: Path) -> Path:
    program = folder / case.kernel
    run(["nvcc", *case.flags("native"), *sorted(case.source.parent.glob("*.cu")), "-o", program])
    return program


def compare_on_gpu(options: argparse.Namespace) -> None:
    with ThreadPoolExecutor() as pool:
        programs = list(pool.map(lambda case: build_program(case, options.folder), CASES))
    for case, program in zip(CASES, programs, strict=True):
        launch: Words = [program.resolve(), case.argument]
        ncu: Words = ["ncu", "--clock-control", "none", "--kernel-name", case.kernel]  # cuwhy leaves the clocks too
        commands = {
            "bare": launch,
            "cuwhy": [options.cuwhy, "run", "--kernel", case.kernel, "--", *launch],
            "ncu": [*ncu, *launch],
            "ncu-full": [*ncu, "--set", "full", "--page", "details", "--force-overwrite", "--export", program, *launch],
        }
        compare(case.kernel, commands, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["static", "gpu"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("binaries", type=Path, nargs="*", help="your own or open source, for sm_90")
    parser.add_argument("--cuwhy", type=Path, default=ROOT / "build" / "cuwhy")
    parser.add_argument("--rounds", type=int, default=3, help="times are medians of this many runs")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("it needs a round at least")
    peer, compare_all = ("cuxray", compare_static) if options.part == "static" else ("ncu", compare_on_gpu)
    if missing := [str(tool) for tool in ("nvcc", peer, options.cuwhy) if not shutil.which(tool)]:
        fail(f"cannot find {' or '.join(missing)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    print(run([peer, "--version"]).splitlines()[-1], flush=True)
    compare_all(options)


if __name__ == "__main__":
    main()
