"""Reads the manual's code blocks, and runs their commands as a reader would. CONTRIBUTING.md has the conventions."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]
INSTALL_PAGE = "docs/install.md"  # test_install.py runs its commands
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
NEEDS_GPU = re.compile(r" -- |--launch|-arch=native|build/examples/")
COPIED = ["Makefile", "examples", "include"]

# The reports whose fields docs/json.md must list, beyond those that it shows the command for.
JSON_PAGE = "docs/json.md"
JSON_REPORTS = [
    """cuwhy show examples/demo.cu --format json -o build/show.json
cuwhy diff examples/demo.cu examples/demo.cu --format json -o build/diff.json --only 2 --block 32
cuwhy doctor --format json -o build/doctor.json""",
    """make -s build/examples/pixels
cuwhy run --format json -o build/run.json -- build/examples/pixels --first
cuwhy capture -o build/pixels.capture -- build/examples/pixels --first
cuwhy profile --launch build/pixels.capture --format json -o build/profile.json
cuwhy bench examples/pixels/first.cu examples/pixels/first.cu --force --counters --rounds 8 \\
    --launch build/pixels.capture --format json -o build/bench.json
cuwhy cost examples/pixels/first.cu:21 --rounds 8 --launch build/pixels.capture --format json -o build/cost.json
cuwhy fix examples/pixels/first.cu --rounds 8 --launch build/pixels.capture --format json -o build/fix.json""",
]

LEARNING = "by hand, when the decoder's table is made again. It takes minutes"
# Every other command is run by test_docs.py or gpu/test_docs_gpu.py.
RUN_ELSEWHERE = {
    "make": ".ci/run, for `make demo`",
    "make demo": ".ci/run",
    "make test": ".ci/run",
    "make examples": "by hand on a GPU, since it fails on a missed time. test_examples_static.py runs its two parts",
    "make forms": LEARNING,
    "cmake --build build --target forms_score && build/forms_score FOLDER LIBRARY": LEARNING,
}


@dataclass
class Command:
    text: str
    shown: list[str] | None  # None where the page shows no output
    status: int = 0


def text_of(page):
    return (ROOT / page).read_text()


def prose_of(page):
    return FENCE.sub("", text_of(page))


def blocks_of(page, *languages):
    return [body for language, body in FENCE.findall(text_of(page)) if language in languages]


def script_commands(body):
    lines = re.sub(r" *\\\n *", " ", body).splitlines()
    return [Command(text, None) for line in lines if (text := re.sub(r"(^| +)#.*", "", line))]


def console_commands(body):
    before, *parts = re.split(r"^\$ ", body, flags=re.M)
    assert not before, f"output without a command:\n{before}"
    commands = []
    for part in parts:
        text, *shown = re.sub(r" *\\\n *", " ", part).splitlines()
        if text == "echo $?":
            commands[-1].status = int(*shown)
        else:
            commands.append(Command(text, shown))
    return commands


def command_blocks(page):
    readers = {"sh": script_commands, "console": console_commands}
    found = [] if page == INSTALL_PAGE else FENCE.findall(text_of(page))
    return [readers[language](body) for language, body in found if language in readers]


def commands_to_run(page, on_gpu):
    """A block goes to the GPU whole, since its commands may use each other's files."""
    blocks = command_blocks(page) + [script_commands(script) for script in JSON_REPORTS if page == JSON_PAGE]
    blocks = [block for block in blocks if on_gpu == any(NEEDS_GPU.search(c.text) for c in block)]
    return [command for block in blocks for command in block if command.text not in RUN_ELSEWHERE]


def exact_lines(lines):
    return "".join(line.rstrip() + "\n" for line in lines)


def words_without_measurements(lines):
    """Times, rates and shares vary, and with their width so does the wrapping. Counts and line numbers stay."""
    text = re.sub(r"NVIDIA [^:(\n]*?(?=$|:| \()", "GPU", "\n".join(lines), flags=re.M)
    text = re.sub(r"[\d.]+\s+(?:[nmu]?s|GB/s|rounds)\b|(?:under\s+|-)?[\d.]+%|\d+\.\d+", "#", text)
    text = re.sub(r"\s+\(#\s+to\s+#\)", "", text)  # a range is given only where it is wide
    return "".join(word + "\n" for word in text.split())


def is_shown_truly(shown, real, normalise):
    """A line of `...` stands for any lines. All else must be there, in order, from the first line to the last."""
    parts = [[]]
    for line in shown:
        if line.strip() == "...":
            parts.append([])
        else:
            parts[-1].append(line)
    pattern = r"(?:.*\n)*?".join(re.escape(normalise(part)) for part in parts)
    return re.fullmatch(pattern, normalise(real)) is not None


def copy_repository(folder):
    """A fresh clone as far as the pages use it. Times are kept, so that the build cache serves every page."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "build").mkdir(parents=True)
    for name in COPIED:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy2
        copy(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "examples"], ["commit", "--no-verify", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=folder, check=True, capture_output=True)


def run_in_shell(text, folder, cuwhy, environment):
    path = f"{cuwhy.path.parent}{os.pathsep}{os.environ['PATH']}"
    inherited = {name: value for name, value in os.environ.items() if name not in ("BUILD", "MAKEFLAGS", "MAKELEVEL")}
    environment = {**inherited, "PATH": path, **environment}
    words = ["bash", "-e", "-o", "pipefail", "-c", text]
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=600)


def run_commands(commands, folder, cuwhy, normalise, environment):
    """Runs all of a page's commands, and prints the transcript, from which a stale page can be fixed."""
    copy_repository(folder)
    failed, stale = [], []
    for command in commands:
        done = run_in_shell(command.text, folder, cuwhy, environment)
        print(f"$ {command.text}\n{done.stdout}", end="")
        if done.returncode != command.status:
            failed.append(f"{command.text}\nended with {done.returncode}:\n{done.stderr}")
        elif command.shown is not None and not is_shown_truly(command.shown, done.stdout.splitlines(), normalise):
            stale.append(command.text)
    assert not failed, "\n".join(failed)
    assert not (fields := undocumented_fields(folder)), f"docs/json.md lacks {sorted(fields)}"
    if stale and "release 13.0" not in subprocess.run(["nvcc", "--version"], capture_output=True, text=True).stdout:
        pytest.skip("the commands ran, but the manual shows what they print with nvcc 13.0")
    assert not stale, "the page does not show what these print:\n" + "\n".join(stale)


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return {key for item in value for key in keys_in(item)} if isinstance(value, list) else set()


def undocumented_fields(folder):
    """The keys that docs/json.md and docs/facts.md lack, of the JSON reports that a page's commands left."""
    spans = re.findall(r"`([^`]+)`", prose_of(JSON_PAGE) + prose_of("docs/facts.md"))
    documented = {word for span in spans for word in re.findall(r"\w+", span)}
    files = [json.loads(path.read_text()) for path in (folder / "build").glob("*.json")]
    return keys_in([report for report in files if "schema" in report]) - documented
