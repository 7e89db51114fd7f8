"""`cuwhy fix` without a GPU. Every variant costs a compile, so each run checks many things. tests/unit has the rest."""

import json
import shutil
import subprocess

import pytest

NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}
PIXEL = b"#pragma once\r\n\tstruct Pixel { unsigned char r, g, b, a; };"
PAINT = """\
__global__ void paint(Pixel *image, unsigned char grey)
{
    image[blockIdx.x * blockDim.x + threadIdx.x] = Pixel{grey, 1, grey, 255};
}
"""


def write_files(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def test_the_report_is_a_patch_and_apply_does_the_same(cuwhy, tmp_path):
    project = tmp_path / "a project"
    files = {"src/k.cu": f"#include <deep/all.h>\n{PAINT}", "lib/deep/all.h": '#include "../../types/link.h"\n'}
    command = "nvcc --options-file includes.rsp -c ../src/k.cu"  # as CMake writes it, with absolute folders
    files["build/includes.rsp"] = f'-I"{project}/lib"'
    files["build/compile_commands.json"] = json.dumps([{"directory": ".", "file": "../src/k.cu", "command": command}])
    write_files(project, {**files, "types/pixel type.h": PIXEL})
    header, link = project / "types/pixel type.h", project / "types/link.h"
    link.symlink_to(header.name)
    header.chmod(0o640)
    copies = [shutil.copytree(project, tmp_path / name, symlinks=True) for name in ("for-patch", "for-git")]

    cuwhy(
        "fix", "src/k.cu", "-p", "build", "--apply", "--accept=all", "-o", tmp_path / "report", cwd=project, env=NO_GPU
    )
    report = (tmp_path / "report").read_bytes()
    assert header.read_bytes() == PIXEL.replace(b"struct", b"struct alignas(4)")
    assert link.is_symlink() and header.stat().st_mode & 0o777 == 0o640
    assert sorted(path.name for path in header.parent.iterdir()) == ["link.h", "pixel type.h"]
    for words in (b"not timed", b"assumes: ", b"Other files that include pixel type.h", b"applied to 1 file"):
        assert words in report
    for copy, command in zip(copies, (["patch", "-p1", "--binary"], ["git", "apply"]), strict=True):
        subprocess.run(command, input=report, cwd=copy, check=True)
        assert (copy / "types/pixel type.h").read_bytes() == header.read_bytes()


def test_a_flag_from_the_build_is_dropped_and_the_program_not_run(cuwhy, tmp_path):
    database = [{"directory": str(tmp_path), "file": "k.cu", "command": "nvcc --device-debug -c k.cu"}]
    source = "__global__ void fill(float *out) { out[threadIdx.x] = 1; }\n"
    write_files(tmp_path, {"k.cu": source, "compile_commands.json": json.dumps(database)})
    cuwhy("fix", "k.cu", "-p", ".", "--format", "json", "-o", "report", "--", "touch", "ran", cwd=tmp_path, env=NO_GPU)
    report = json.loads((tmp_path / "report").read_text())
    (kernel,) = report["kernels"]
    assert (kernel["patch"], kernel["flags_removed"], kernel["flags_added"]) == ("", ["-G"], [])
    assert kernel["speedup"] is None
    assert [(edit["grade"], edit["speedup"]) for edit in kernel["edits"]] == [("safe", None)]
    assert "the program was not run" in report["remarks"][0]
    assert not (tmp_path / "ran").exists()


def test_edits_that_break_the_host_code_or_change_rounding_are_left_out(cuwhy, tmp_path):
    guard = "\n#ifndef __CUDA_ARCH__\nstatic_assert(alignof(Pixel) == 1);\n#endif\n"
    decay = "__global__ void decay(float *x, int n) { for (int i = 0; i < n; i++) *x = *x * 0.97 + 0.1; }\n"
    write_files(tmp_path, {"k.cu": PIXEL.decode() + guard + PAINT + decay})
    kernels = cuwhy.json("fix", tmp_path / "k.cu", "--apply", "--accept=all", env=NO_GPU)["kernels"]
    reasons = {kernel["bare_name"]: kernel["rejects"][0]["reason"] for kernel in kernels}
    assert "host code no longer compiles: static assertion" in reasons["paint"]
    assert "--tolerance" in reasons["decay"]
    assert all(not kernel["patch"] and not kernel["applied"] for kernel in kernels)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fix", "one source file"),
        ("fix k.cu k.cu", "one source file"),
        ("fix missing.cu", "no such file"),
        ("fix k.cu -o k.cu", "would overwrite"),
        ("fix k.cu --launch saved -- true", "give one of them"),
        ("fix k.cu --launch saved", "saved: no such file"),
        ("fix k.cu --index 1", "--index"),
        ("fix k.cu --format sarif", "text|json|markdown|html|patch"),
    ],
)
def test_bad_requests(cuwhy, tmp_path, words, message):
    write_files(tmp_path, {"k.cu": PAINT})
    assert message in cuwhy(*words.split(), status=2, cwd=tmp_path, env=NO_GPU).stderr


def test_a_binary_is_refused(cuwhy, nvcc):
    cubin = nvcc("__global__ void k(float *out) { out[threadIdx.x] = 1; }\n")
    assert "name the .cu file" in cuwhy("fix", cubin, status=2, env=NO_GPU).stderr


def test_without_libclang_only_flags_are_edited(cuwhy, tmp_path):
    write_files(tmp_path, {"k.cu": PIXEL.decode() + PAINT})
    report = cuwhy.json("fix", tmp_path / "k.cu", "--nvcc-flags=-G", env={**NO_GPU, "CUWHY_LIBCLANG": "/none"})
    (kernel,) = report["kernels"]
    assert [edit["kind"] for edit in kernel["edits"] + kernel["rejects"]] == ["drop-debug"]
    (remark,) = [remark for remark in report["remarks"] if "libclang" in remark.lower()]
    assert "Only edits of flags" in remark
