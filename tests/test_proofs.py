"""An edit is safe only where that is proven, and `--apply` writes only the assumptions that were accepted."""

import collections
import contextlib
import functools
import json
import os

import pytest
from proof_comments import CASES, FOLDER, NO_GPU, options

SAFE_KINDS = ["table-to-global", "pad-shared", "unroll-nest", "constexpr-table", "grid-constant", "inline", "outline"]
SAFE_KINDS += ["unroll", "register-cap", "launch-bounds", "mask-remainder", "drop-debug"]
SUM = """\
__global__ void sum(float *out, const float *in, int n)
{
    for (int j = 0; j < n; j++)
        out[threadIdx.x] += in[j * 32 + threadIdx.x];
}
"""


@functools.cache
def outcomes(cuwhy, file, are_honest):
    """The honest kernels have a run of their own, since after each edit that it takes, `fix` tries the others again."""
    cases = [case for case in CASES if case.file == file and (case.fate == "safe") == are_honest]
    # Neither writes an edit that is not safe, and the second proves those that it leaves out.
    strictness = "--safe" if cases[0].kind in SAFE_KINDS else "--accept=drop-debug"
    kernels = [f"--kernel={case.kernel}" for case in cases]
    report = cuwhy.json("fix", FOLDER / file, strictness, *options(file), *kernels, env=NO_GPU)
    return {kernel["bare_name"]: kernel for kernel in report["kernels"]}


@pytest.mark.parametrize(
    "case", [pytest.param(case, id=case.kernel, marks=pytest.mark.xdist_group(case.file)) for case in CASES]
)
def test_an_edit_gets_the_grade_that_its_source_deserves(cuwhy, case):
    kernel = outcomes(cuwhy, case.file, case.fate == "safe")[case.kernel]
    offered = [edit["grade"] for edit in kernel["edits"] if edit["kind"] == case.kind]
    rejects = [reject for reject in kernel["rejects"] if reject["kind"] == case.kind]
    assert offered == ["safe"] * (case.fate == "safe"), kernel["rejects"]
    if case.fate == "never":
        assert not rejects
    elif case.fate == "refused":
        assert any(case.words in r["reason"] and "It assumes" not in r["reason"] for r in rejects), rejects
    elif case.fate != "safe":
        assert any(r["grade"] == case.fate and case.words in (r["assumption"] or "") for r in rejects), rejects


def test_every_kind_that_can_be_safe_is_tried_with_three_traps():
    traps = collections.Counter(case.kind for case in CASES if case.fate != "safe")
    assert [kind for kind in SAFE_KINDS if traps[kind] < 3] == []


def test_apply_writes_an_assumption_only_when_it_is_accepted(cuwhy, tmp_path):
    source = tmp_path / "my kernels" / "k.cu"
    source.parent.mkdir()
    source.write_text(SUM)
    source.chmod(0o750)
    with contextlib.suppress(OSError):  # not every file system has them
        os.setxattr(source, "user.note", b"kept")
    attributes = {name: os.getxattr(source, name) for name in os.listxattr(source)}
    advice = " ".join(cuwhy("fix", source, env=NO_GPU).stdout.split())
    assert f"use --apply --accept restrict, or give this to `patch -p1` in '{source.parent}'" in advice
    for accepted in ([], ["--accept", "align-struct"]):
        (kernel,) = cuwhy.json("fix", source, "--apply", *accepted, env=NO_GPU)["kernels"]
        assert "--accept restrict would allow it" in kernel["rejects"][0]["reason"]
        assert source.read_text() == SUM and not kernel["applied"]
    cuwhy("fix", source, "--apply", "--accept", "restrict", env=NO_GPU)
    assert source.read_text() == SUM.replace("float *", "float *__restrict__ ")
    assert source.stat().st_mode & 0o7777 == 0o750
    assert {name: os.getxattr(source, name) for name in os.listxattr(source)} == attributes
    assert "restrict" in cuwhy("fix", source, "--accept", "restricted", status=2).stderr


def test_launch_bounds_for_one_block_yield_to_a_larger_launch(cuwhy, tmp_path):
    (tmp_path / "k.cu").write_text(
        '#include "live.h"\n'
        "__global__ void __launch_bounds__(1024) k(unsigned *x, int n) { x[threadIdx.x] = churn<80>(*x, n); }\n"
        "void run(unsigned *x) { k<<<1, 512>>>(x, 9); }\n"
    )
    arguments = ("k.cu", "-I", FOLDER, "--block", 128, "--apply", "--accept", "all")
    (kernel,) = cuwhy.json("fix", *arguments, cwd=tmp_path, env=NO_GPU)["kernels"]
    assert not kernel["applied"]
    assert any("the launch at k.cu:3 has 512" in reject["reason"] for reject in kernel["rejects"])


def test_a_proof_must_hold_for_each_build_of_a_file(cuwhy, tmp_path):
    source = FOLDER / "masks.cu"
    database = [{"directory": str(tmp_path), "file": str(source), "command": f"nvcc -DSTEP={n} -c"} for n in (2, 3)]
    (tmp_path / "compile_commands.json").write_text(json.dumps(database))
    (kernel,) = cuwhy.json("fix", source, "-p", tmp_path, "--kernel", "mask_flag", env=NO_GPU)["kernels"]
    assert not kernel["edits"] and "power of two" in kernel["rejects"][0]["reason"]
