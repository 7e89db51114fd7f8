"""The programs of tests/edit_cases, the edits that are proposed for them, and a way to run both without a GPU.

A program launches its kernels at odd sizes, and prints their results with `show`. Comments above a kernel say what must
be proposed for it, what must not, and for which launch (see edit_probe.c):

    // offers: block-size spread-loop:assumes
    // refuses: grid-size
    // launch: grid=16 block=128 2=1000

The edits of the kinds that a kernel `offers` are run.
`python tests/edit_cases.py FILE.cu [KIND...]` prints their patches.
"""

import difflib
import functools
import hashlib
import json
import math
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from conftest import CACHE, ROOT, Cuwhy, compile_cached

FOLDER = ROOT / "tests" / "edit_cases"
EMULATOR = ROOT / "tests" / "emulator"
PROGRAMS = sorted(FOLDER.glob("*.cu"))
HOST_FLAGS = ["-std=c++17", "-w", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-ffp-contract=off"]
KERNEL = re.compile(r"((?:^ *//.*\n)+)(?:^template.*\n)?.*__global__[^;{]*?\b(?!__)(\w+)\s*\(", re.M)
LAUNCH = re.compile(r"((\w+)(?:<[^<>;]*>)?)\s*<<<(.*?)>>>", re.S)
HELPER = re.compile(r"^\w.*?(\w+)(?:\(| \{|$)", re.M)
DYNAMIC = re.compile(r"extern __shared__ (?:__align__\(\d+\) )?([\w ]+) (\w+)\[\];")
DEFINITION = re.compile(r"(__global__ void \w+\(([^{;]*)\)\s*\{)(.*?\}\n(?=\S|\n|\Z))", re.S)
RESTRICTED = re.compile(r"(?:^|,)(?!\s*const)[^,]*__restrict__ (\w+)")
APPROXIMATION = re.compile(r'asm\("(\w+)\.approx\.ftz\.f32 %0, %1;" : "=f"\((\w+)\) : "f"(.*)\);')


@dataclass
class Case:
    offers: list
    refuses: list
    launch: str


@functools.cache
def cases_of(program):
    cases = {}
    for comment, name in KERNEL.findall(program.read_text()):
        said = {key: " ".join(re.findall(f"// {key}: (.*)", comment)) for key in ("offers", "refuses", "launch")}
        if said["offers"] or said["refuses"]:
            cases[name] = Case(said["offers"].split(), said["refuses"].split(), said["launch"])
    return cases


def propose(source, launches, *flags):
    """The edits for a file, as edit_probe prints them."""
    words = [Cuwhy.path.with_name("edit_probe"), compile_cached(source, *flags), source, *launches, "--", *flags]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@functools.cache
def edits_of(program):
    return propose(program, [f"{name} {case.launch}" for name, case in cases_of(program).items()])


def patched(path, edits):
    text = path.read_bytes()
    splices = {tuple(splice[1:]) for edit in edits for splice in edit["splices"] if Path(splice[0]) == path}
    for offset, size, new in sorted(splices, reverse=True):
        text = text[:offset] + new.encode() + text[offset + size :]
    return text.decode()


def patch_of(edit):
    lines = [f"=== {edit['kernel']}: {edit['kind']}: {edit['title']} ({edit['assumption'] or edit['grade']})\n"]
    for path in sorted({Path(splice[0]) for splice in edit["splices"]}):
        texts = (text.splitlines(True) for text in (path.read_bytes().decode(), patched(path, [edit])))
        lines += list(difflib.unified_diff(*texts, n=1))[2:]
    return "".join(lines)


def clash(a, b):
    """Also if both add a helper of one name."""
    own = ["\n".join(s[3] for s in edit["splices"] if s not in other["splices"]) for edit, other in ((a, b), (b, a))]
    names = [set(re.findall(HELPER, text)) for text in own]
    overlap = any(s != t and s[1] <= t[1] + t[2] and t[1] <= s[1] + s[2] for s in a["splices"] for t in b["splices"])
    may_add_helpers = "warp-per-row" not in (a["kind"], b["kind"])  # its lines only look like them
    return a["kernel"] == b["kernel"] or overlap or (may_add_helpers and names[0] & names[1])


def rounds_of(program):
    """The edits to run, in as few groups as can be: a group has one edit for each of many kernels."""
    rounds = []
    for edit in edits_of(program):
        alike = [other for other in edits_of(program) if all(other[key] == edit[key] for key in ("kernel", "kind"))]
        if edit["rule"] and edit in alike[2:-1]:  # launches that differ only in their numbers
            continue
        wanted = [word.split(":")[0] for word in cases_of(program)[edit["kernel"]].offers]
        if edit["kind"] in wanted and edit["splices"] and not any(edit in group for group in rounds):
            group = next((group for group in rounds if not any(clash(edit, other) for other in group)), None)
            rounds.append([edit]) if group is None else group.append(edit)
    return rounds


def compile_for_host(text, *inputs):
    """Cached by what goes into it."""
    headers = [file.read_text() for file in (EMULATOR / "emulator.h", FOLDER / "cases.h")]
    output = CACHE.with_name("emulated") / hashlib.sha256(repr((text, inputs, headers)).encode()).hexdigest()[:20]
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        source, fresh = output.with_suffix(f".{os.getpid()}.cpp"), output.with_suffix(f".{os.getpid()}")
        source.write_text(text)
        words = ["g++", *HOST_FLAGS, "-g1", f"-I{FOLDER}", f"-I{EMULATOR}", "-include", "emulator.h", source, *inputs]
        done = subprocess.run([*words, "-o", fresh], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        fresh.rename(output)
    return output


def unshared(kernel):
    """Lanes that wait for each other do not see each other's stores through a __restrict__ parameter."""
    head, parameters, body = kernel.groups()
    names = RESTRICTED.findall(parameters) if "__syncwarp(" in body and "atomic" not in body else []
    return head + "".join(f"emulator::Unshared own_{name}({name});" for name in names) + body


def emulate(text, backwards=False):
    """Runs a CUDA program on the CPU. Its launches are listed in the result's stderr."""
    text = LAUNCH.sub(r'emulator::launch("\2", [&](auto... given) { \1(given...); }, \3)', text)
    text = DEFINITION.sub(unshared, text)
    text = DYNAMIC.sub(r"\1 *\2 = (\1 *)emulator::dynamic_shared;", text)
    text = APPROXIMATION.sub(r"\2 = emulator::\1\3;", text)
    program = compile_for_host(text, compile_for_host((EMULATOR / "emulator.cpp").read_text(), "-c", "-O1"))
    environment = {**os.environ, "ASAN_OPTIONS": "detect_leaks=0", **({"EMULATE_BACKWARDS": "1"} if backwards else {})}
    return subprocess.run([program], capture_output=True, text=True, env=environment, timeout=120)


def results_of(done):
    assert done.returncode == 0, re.sub(r"(^(launch|arguments).*\n)+(?=launch )", "", done.stderr, flags=re.M)[:4000]
    return [line.split() for line in done.stdout.splitlines() if not line.startswith("=====")]


def launches_of(done, rules):
    """Each launch's kernel and configuration, as the kernel's rule would change it: see src/edits/launch_rule.h."""
    launches = []
    for arguments, name, *sizes in re.findall(
        r"arguments(.*)\nlaunch (.*) grid=(.*) block=(.*) shared=(.*)", done.stderr
    ):
        keys = [f"{part}_{axis}" for part in ("grid", "block") for axis in "xyz"] + ["shared"]
        old = dict(zip(keys, map(int, ",".join(sizes).split(",")), strict=True))
        words = {"sms": 1, "ceil": lambda a, b: -(-a // b), "arg": [*map(int, arguments.split())].__getitem__, **old}
        rule = (rules.get(name) or "").replace(".", "_").replace("/", "//").replace("if(", "choose(")
        words["choose"] = lambda test, a, b: a if test > 0 else b
        new = {key: eval(value, words) for key, value in re.findall(r"(\w+) = ([^;]+)", rule) if key != "append"}
        launches.append((name, old | new))
    return launches


def compare(before, after, edits, always_rounds=False):
    """Each kernel's results must be the same, or close if its edit may change rounding."""
    edit_of = {edit["kernel"]: edit for edit in edits}
    assert [(row[0], len(row)) for row in before] == [(row[0], len(row)) for row in after]
    assert set(edit_of) <= {row[0] for row in before}, "a kernel's results are not shown"
    for (name, *old), (_, *new) in zip(before, after, strict=True):
        edit = edit_of.get(name)
        rounds = always_rounds or (edit and edit["rounds"])
        for index, (a, b) in enumerate(zip(old, new, strict=True)):
            is_close = a == b or (rounds and math.isclose(float(a), float(b), rel_tol=1e-4, abs_tol=1e-5))
            assert is_close, f"{name}[{index}] of {len(old)} is {b}, not {a}\n{patch_of(edit) if edit else ''}"


if __name__ == "__main__":
    for proposed in edits_of(Path(sys.argv[1]).resolve()):
        if proposed["kind"] in sys.argv[2:] or len(sys.argv) == 2:
            print(patch_of(proposed))
