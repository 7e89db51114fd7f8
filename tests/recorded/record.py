#!/usr/bin/env python3
"""Makes recording.txt again, on a GPU of sm_90 whose counters this user may read: after `make test`, run

    tests/recorded/record.py

It runs each of COMMANDS once, with recorder.c between cuwhy and the driver. The lines of the recording are:

    gpu NAME, driver VERSION, nvcc VERSION, attributes VALUE...   the device's attributes count from 1
    copy BYTES NS                          the fastest copy of that size
    reason NUMBER NAME, metric NUMBER NAME

    launch KERNEL grid X,Y,Z block X,Y,Z code HASH                starts a paragraph, for one build of a kernel
    pointer AT OFFSET SIZE HEX             what it wrote, repeated, through the pointer at that byte of its parameters
    variable NUMBER OFFSET SIZE HEX        likewise, to a variable; they count from 0 as cuwhy asks for them
    crash NUMBER NAME WORDS
    ns TIME...                             of some launches, with a warm cache
    total METRIC VALUE                     of the whole launch, if not 0
    samples OFFSET [REASON COUNT]...       of the instruction there
    counts OFFSET [METRIC COUNT]...
"""

import argparse
import collections
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE, RECORDING = HERE / "kernels.cu", HERE / "recording.txt"
KERNELS = ("row_products", "paint", "cool", "crossings")
TIMES = 15  # odd, so that all are played though cuwhy takes only every other
LONGEST_LINE = 1 << 13  # only an experiment of a profile writes more, which nothing reads


def line_of(comment):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// {comment}"))


def variants(*macros):
    own = [word for number, macro in enumerate(macros, 2) for word in ("--only", str(number), f"-D{macro}")]
    return [SOURCE.name] * (len(macros) + 1) + own


def spans(*comments):
    return [f"{SOURCE.name}:{line_of(comment)}" for comment in comments]


# Each is run in a folder with kernels.cu, and a capture of each kernel under the kernel's name.
ROUNDS = ["--rounds", "16"]
FIX = ["fix", SOURCE.name, "--budget", "600"]  # so that a busy machine cuts no search short
COMMANDS = {
    "counters": ["bench", "--launch", "row_products", *ROUNDS, "--counters", *variants("PITCH=65")],
    "profile": ["profile", "--launch", "cool"],
    "stores": ["profile", "--launch", "paint"],
    "banks": ["profile", "--launch", "row_products", "--no-counters"],
    "failures": ["bench", "--launch", "row_products", *ROUNDS, *variants("WRONG", "CRASH")],
    "lines": ["cost", "--launch", "crossings", *ROUNDS, *spans("store", "chain", "barrier")],
    "file": ["cost", "--launch", "crossings", *ROUNDS, SOURCE.name],
    "align": [*FIX, "--launch", "paint"],
    "round": [*FIX, "--launch", "cool", "--tolerance", "1e-4"],
    "pad": [*FIX, "--launch", "row_products"],
}
STATUSES = {"failures": 2}


def capture(kernel, *program):
    return ["capture", "--kernel", kernel, "--index", "0", "-o", kernel, "--", *program]


def nvcc_version():
    return re.search(r", V(\S+)", subprocess.check_output(["nvcc", "--version"], text=True))[1]


def condense_paragraph(lines):
    """Sums the counters, keeps a few times and the fastest copies, and says everything else once."""
    once, times, copies = {}, {"ns": [], "profiled": []}, collections.defaultdict(list)
    sums = collections.defaultdict(collections.Counter)
    for line in filter(None, lines):
        word, *rest = line.split()
        if word in times:
            times[word] += rest
        elif word == "copy":
            copies[rest[0]].append(int(rest[1]))
        elif word in ("samples", "counts"):
            sums[word, int(rest[0])][int(rest[1])] += int(rest[2])
        elif len(line) <= LONGEST_LINE:
            once[line] = None
    yield from once
    yield from (f"copy {size} {min(ns)}" for size, ns in copies.items())
    if kept := times["ns"] or times["profiled"]:
        yield "ns " + " ".join(kept[:TIMES])
    for (word, offset), counts in sorted(sums.items()):
        yield f"{word} {offset:#06x} " + "  ".join(f"{number} {count}" for number, count in sorted(counts.items()))


def condense(log):
    paragraphs = {"": [f"nvcc {nvcc_version()}"]}
    for entry in log.splitlines():
        head, line = entry.split("\t")
        paragraphs.setdefault(head, [head]).append(line)
    return "\n".join("".join(f"{line}\n" for line in condense_paragraph(lines)) for lines in paragraphs.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=Path, default=HERE.parent.parent / "build", help="default: build")
    parser.add_argument("--output", type=Path, default=RECORDING, help="default: recording.txt")
    options = parser.parse_args()
    build = options.build.resolve()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        log.touch()

        def start(words):
            print("$ cuwhy", *words, flush=True)
            env = {**os.environ, "RECORDER_LOG": str(log)}
            return subprocess.Popen([build / "cuwhy_recording", *words], cwd=folder, env=env)

        shutil.copy(SOURCE, folder)
        subprocess.run(["nvcc", "-cubin", "-arch=sm_90", "-lineinfo", SOURCE.name], cwd=folder, check=True)
        # These time nothing, and come first so that a kernel's first paragraph is of the program's own build.
        captures = {kernel: start(capture(kernel, build / "recorded/program")) for kernel in KERNELS}
        failed = [kernel for kernel, process in captures.items() if process.wait()]
        for name, words in COMMANDS.items():
            failed += [name] if start(words).wait() != STATUSES.get(name, 0) else []
            options.output.write_text(condense(log.read_text()))
    if failed:
        raise SystemExit(f"these failed, so the recording is not whole: {', '.join(failed)}")


if __name__ == "__main__":
    main()
