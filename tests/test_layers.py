"""The house: includes run one way, and a name means one thing."""

import collections
import graphlib
import re
import subprocess
from pathlib import Path

import pytest

SRC = Path(__file__).resolve().parent.parent / "src"
LAYERS = [
    "base",
    "binary",
    "toolchain sass ptx source gpu",
    "input tree",
    "analysis",
    "model",
    "rules",
    "diff gate",
    "edits replay",
    "profile timeline",
    "render launch",
    "report",
    "commands",
    " ".join(f"commands/{path.name}" for path in (SRC / "commands").iterdir() if path.is_dir()),
    "cli inject",
]
ONLY = {"inject": {"gpu", "binary", "base"}}  # it runs inside the user's program
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}
FILES = sorted(SRC.rglob("*.[ch]"))


def includes(path):
    return [Path(header) for header in re.findall(r'^\s*#\s*include\s*"([^"]+)"', path.read_text(), re.M)]


def may_include(folder, other):
    return other == folder or (other in ONLY[folder] if folder in ONLY else HEIGHT[other] < HEIGHT[folder])


@pytest.mark.parametrize("folder", sorted({str(path.parent.relative_to(SRC)) for path in FILES}))
def test_a_folder_includes_only_lower_layers(folder):
    assert folder in HEIGHT, "give the new folder its place in LAYERS"
    pairs = [(path.name, header) for path in (SRC / folder).glob("*.[ch]") for header in includes(path)]
    pairs = [(name, header) for name, header in pairs if header.suffix == ".h"]
    assert [(name, str(header)) for name, header in pairs if not may_include(folder, str(header.parent))] == []


def test_the_files_of_a_folder_include_one_way():
    """A header and its .c file count as one."""
    order = graphlib.TopologicalSorter()
    for path in FILES:
        own = path.relative_to(SRC).with_suffix("")
        order.add(own, *{header.with_suffix("") for header in includes(path)} - {own})
    order.prepare()  # raises an error that names the cycle


def test_no_type_is_defined_twice():
    places = collections.defaultdict(set)
    for path in FILES:
        for match in re.finditer(
            r"^typedef (?:(?:struct|enum|union) (\w+) \{|LIST\(.*\) (\w+);)", path.read_text(), re.M
        ):
            places[match[1] or match[2]].add(str(path.relative_to(SRC)))
    assert {name: files for name, files in places.items() if len(files) > 1} == {}


def test_one_file_can_use_both_the_analysis_and_the_syntax():
    folders = ("analysis", "model", "source", "ptx", "edits", "render")
    headers = [path.relative_to(SRC) for folder in folders for path in (SRC / folder).glob("*.h")]
    source = "".join(f'#include "{header}"\n' for header in headers)
    words = ["gcc", "-std=c17", "-D_GNU_SOURCE", "-fsyntax-only", "-Werror", "-I", SRC, "-x", "c", "-"]
    done = subprocess.run(words, input=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
