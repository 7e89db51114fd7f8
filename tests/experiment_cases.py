"""Reads the markers of experiment_cases.cu."""

import re
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).parent / "experiment_cases.cu"
MAIN = """
#include <cstring>
#include <vector>
int main(int count, char **names)
{
    std::vector<float> numbers(65 << 18);
    unsigned seed = 1;
    for (float &x : numbers) x = ((seed = seed * 1664525u + 1013904223u) >> 8) / 16777216.f;
    float *out, *in;
    cudaMalloc(&out, 65 << 20), cudaMalloc(&in, 65 << 20);
    cudaMemset(out, 0, 65 << 20);
    cudaMemcpy(in, numbers.data(), 65 << 20, cudaMemcpyHostToDevice);
    for (int i = 3; i < 3 * count; i++) {
%s
    }
    return cudaDeviceSynchronize();
}
"""


class Case(NamedTuple):
    rule: str
    grid: str
    block: str
    n: str
    refusal: str
    name: str


MARKER = re.compile(r"^// (\S+) (\S+) (\S+) (\d+):? ?(.*)\nKERNEL\((\w+)", re.M)
CASES = {case.name: case for case in map(Case._make, MARKER.findall(SOURCE.read_text()))}


def program(more=""):
    """The source of a program that launches the kernels that its arguments name, three times each."""
    launch = 'if (!strcmp(names[i / 3], "{name}")) {name}<<<dim3({grid}), dim3({block})>>>(out, in, {n});'
    source = SOURCE.read_text() + more
    return source + MAIN % "\n".join(launch.format(**Case(*case)._asdict()) for case in MARKER.findall(source))
