"""Includes run one way: a folder of src includes only itself and the layers below it."""

import graphlib
import re
from pathlib import Path

import pytest

SRC = Path(__file__).resolve().parent.parent / "src"
LAYERS = [
    "base",
    "binary toolchain",
    "sass ptx source",
    "input",
    "analysis",
    "rules",
    "diff gate gpu mend",
    "experiment",
    "report",
    "html",
    "cli inject",
]
ONLY = {"gpu": {"binary", "base"}, "inject": {"gpu", "binary", "base"}}  # these run inside the user's program
HEIGHT = {folder: height for height, layer in enumerate(LAYERS) for folder in layer.split()}
SIDEWAYS = {("toolchain", "binary")}  # for the names of architectures


def includes(path):
    return re.findall(r'^\s*#\s*include\s*"([^"]+)"', path.read_text(), re.M)


def may_include(folder, other):
    if folder in ONLY:
        return other == folder or other in ONLY[folder]
    return other == folder or (folder, other) in SIDEWAYS or HEIGHT.get(other, len(LAYERS)) < HEIGHT[folder]


@pytest.mark.parametrize("folder", sorted(path.name for path in SRC.iterdir() if path.is_dir()))
def test_a_folder_includes_only_lower_layers(folder):
    assert folder in HEIGHT, "give the new folder its place in LAYERS"
    pairs = [(path.name, header) for path in (SRC / folder).glob("*.[ch]") for header in includes(path)]
    assert [(name, header) for name, header in pairs if not may_include(folder, header.split("/")[0])] == []


@pytest.mark.parametrize("folder", HEIGHT)
def test_the_files_of_a_folder_include_one_way(folder):
    """A header and its .c file count as one."""
    order = graphlib.TopologicalSorter()
    for path in (SRC / folder).glob("*.[ch]"):
        beside = {Path(header).stem for header in includes(path) if header.startswith(f"{folder}/")}
        order.add(path.stem, *beside - {path.stem})
    order.prepare()  # raises an error that names the cycle
