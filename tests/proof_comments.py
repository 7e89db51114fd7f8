"""Reads the comments of tests/proof_cases, which its README explains."""

import re
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).with_name("proof_cases")
NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}
COMMENT = re.compile(
    r"^__global__ .*?(\w+)\(([^()]*)\) // ([\w-]+) (safe|rounding|assumes|refused|never)(?:: (.*))?$", re.M
)


class Case(NamedTuple):
    file: str
    kernel: str
    parameters: str
    kind: str
    fate: str
    words: str


CASES = [Case(path.name, *found) for path in sorted(FOLDER.glob("*.cu")) for found in COMMENT.findall(path.read_text())]


def setting(file, name, default=""):
    found = re.search(f"^// {name}: (.*)", (FOLDER / file).read_text(), re.M)
    return found[1] if found else default


def options(file):
    flags = setting(file, "flags")
    return [flags] if flags.startswith("--arch") else ["--arch=sm_90", f"--nvcc-flags={flags}"]
