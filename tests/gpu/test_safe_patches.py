"""Whole programs print the same with the safe patches of tests/proof_cases as without."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from proof_comments import CASES, FOLDER, NO_GPU, options, setting

pytestmark = pytest.mark.untimed

# Each program holds the files that can be built with the same flags, beside the flags and files that it needs.
HONEST = sorted({case.file for case in CASES if case.fate == "safe"})
APART = {"linked.cu": ["-rdc=true", "neighbour.cu"], "debug_plain.cu": ["-G"]}
PROGRAMS = {"most": ([file for file in HONEST if file not in APART], ["-DSTEP=3"])}
PROGRAMS |= {file: ([file], flags) for file, flags in APART.items()}

MAIN = """
#include <cstdio>
enum { WORDS = 4096 };
unsigned words[WORDS], *in, *out;

template <class T> T filled()
{
    T value;
    memcpy(&value, words, sizeof value);
    return value;
}

void report(const char *kernel)
{
    cudaError_t launched = cudaGetLastError(), copied = cudaMemcpy(words, out, sizeof words, cudaMemcpyDeviceToHost);
    unsigned long long sum = 0;
    for (unsigned word : words)
        sum = sum * 1000003 + word;
    printf("%%s %%d %%llx\\n", kernel, launched ? launched : copied, sum);
}

void prepare()
{
    for (unsigned i = 0; i < WORDS; i++)
        words[i] = (i * 2654435761u >> 11) %% 1000 + 1;
    cudaMemcpy(in, words, sizeof words, cudaMemcpyHostToDevice);
    cudaMemset(out, 0, sizeof words);
}

int main()
{
    cudaMalloc(&in, sizeof words);
    cudaMalloc(&out, sizeof words);
%s}
"""


def launch(case):
    more = "".join(f", filled<{parameter.split()[0]}>()" for parameter in case.parameters.split(",")[3:])
    block = setting(case.file, "block", "256")
    return f'    prepare(), {case.kernel}<<<1, dim3({block})>>>(out, in, 40{more}), report("{case.kernel}");\n'


def build_both(cuwhy, folder, name):
    """The program as it is, and after `fix --safe --apply` on each of its files."""
    files, flags = PROGRAMS[name]
    cases = [case for case in CASES if case.file in files]
    main = "".join(f'#include "{file}"\n' for file in files) + MAIN % "".join(map(launch, cases))
    before, after = (shutil.copytree(FOLDER, folder / side) for side in ("before", "after"))

    def patch(file):
        return cuwhy.json("fix", file, "--safe", "--apply", *options(file), cwd=after, env=NO_GPU)["kernels"]

    def link(side, removed):
        (side / "main.cu").write_text(main)
        kept = [flag for flag in flags if flag not in removed]
        subprocess.run(["nvcc", "-arch=native", "-w", *kept, "main.cu", "-o", "program"], cwd=side, check=True)
        return side / "program"

    with ThreadPoolExecutor() as pool:
        kernels = [kernel for report in pool.map(patch, files) for kernel in report]
        edited = {kernel["bare_name"] for kernel in kernels if kernel["edits"]}
        assert edited >= {case.kernel for case in cases if case.fate == "safe"}
        return cases, list(pool.map(link, (before, after), ([], kernels[0]["flags_removed"])))


@pytest.mark.parametrize("name", PROGRAMS)
def test_safe_patches_leave_the_output_unchanged(cuwhy, tmp_path, name):
    cases, programs = build_both(cuwhy, tmp_path, name)
    before, after = (subprocess.run(program, check=True, capture_output=True, text=True).stdout for program in programs)
    rows = [line.split() for line in before.splitlines()]
    assert [row[:2] for row in rows] == [[case.kernel, "0"] for case in cases]
    assert [kernel for kernel, _, checksum in rows if checksum == "0"] == []
    assert after == before
