"""Bad input ends with status 2 and one message that names the file, the cause and the way out."""

import json
import os
import shutil
import struct
import subprocess

import pytest

SOURCE = "__global__ void twice(float *p) { p[threadIdx.x] *= 2; }\n"
ONLY_SM_90 = "-gencode=arch=compute_90,code=sm_90"
ENTRY = 16  # where a fatbin's first entry starts


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def patched(path, offset, layout, value):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, value)
    return content


@pytest.fixture
def refusal(cuwhy):
    """Runs cuwhy on a path, checks the form of its refusal, and returns the message."""

    def message(path, *arguments, **options):
        done = cuwhy("check", path, *arguments, status=2, **options)
        assert done.stdout == ""
        assert sum(line.startswith("cuwhy:") for line in done.stderr.splitlines()) == 1
        first = done.stderr.splitlines()[0]
        assert str(path) in first and "; " in first
        return done.stderr

    return message


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "k.cu", SOURCE)


def test_missing(refusal, tmp_path):
    assert "no such file" in refusal(tmp_path / "k.cu")


def test_one_bad_path_among_good_ones(refusal, nvcc, tmp_path):
    assert "no such file" in refusal(tmp_path / "k.cubin", nvcc(SOURCE))


@pytest.mark.parametrize("name", ["k.cu", "k.ptx", "k.cubin", "k.o"])
def test_empty(refusal, tmp_path, name):
    assert "is empty" in refusal(write(tmp_path / name, ""))


def test_pipe(refusal, tmp_path):
    os.mkfifo(tmp_path / "k.cubin")
    assert "not a regular file" in refusal(tmp_path / "k.cubin")


@pytest.mark.parametrize("kind", ["-cubin", "-fatbin", "-c", "-lib"])
@pytest.mark.parametrize("share", [0.005, 0.5, 0.9])
def test_cut_short(refusal, nvcc, tmp_path, kind, share):
    whole = nvcc(SOURCE, kind=kind)
    content = whole.read_bytes()
    assert "cut short" in refusal(write(tmp_path / whole.name, content[: int(len(content) * share)]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.txt", "hello", "not CUDA"),
        ("k.cubin", "hello", "does not start as a cubin"),
        ("k.ptx", "hello", "does not start as a ptx"),
        ("app.exe", "MZ\0\0", "Windows"),
        ("host.cu", "int main() {}", "no kernels"),
        ("empty.a", "!<arch>\n", "no kernels"),
    ],
)
def test_not_cuda(refusal, tmp_path, name, content, cause):
    assert cause in refusal(write(tmp_path / name, content))


def test_host_program_and_folder_without_kernels(refusal, tmp_path):
    assert "no kernels" in refusal(shutil.copy(shutil.which("sh"), tmp_path))
    assert "no kernels" in refusal(tmp_path)


def test_no_kernel_matches(refusal, nvcc):
    message = refusal(nvcc(SOURCE), "--kernel", "thrice")
    assert "'thrice'" in message and "twice" in message


def test_architecture_too_old(cuwhy, refusal, source, old_ptxas, tmp_path):
    ptx = write(tmp_path / "k.ptx", ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry k() { ret; }\n")
    run(old_ptxas, "-arch=sm_70", ptx, "-o", tmp_path / "k.cubin")
    assert "sm_70 is too old" in refusal(tmp_path / "k.cubin")
    assert "sm_70 is too old" in cuwhy(source, "--arch", "sm_70", status=2).stderr


@pytest.mark.parametrize("kind", ["-cubin", "-c", "-ptx"])
def test_architecture_not_there(refusal, nvcc, kind):
    message = refusal(nvcc(SOURCE, kind=kind), "--arch", "sm_80")
    assert "sm_90" in message and "sm_80" in message and "--arch" in message


def test_only_lto_ir(refusal, nvcc):
    assert "LTO IR" in refusal(nvcc(SOURCE, "-rdc=true", "-gencode=arch=compute_90,code=lto_90", kind="-c", arch=None))


@pytest.mark.parametrize("mode", ["speed", "size"])
@pytest.mark.parametrize(("size", "cause"), [(1 << 40, "claims more than"), (100, "does not decompress")])
def test_wrong_unpacked_size(refusal, nvcc, tmp_path, mode, size, cause):
    fatbin = nvcc(SOURCE, ONLY_SM_90, f"--compress-mode={mode}", "-Xfatbin=-compress-all", kind="-fatbin", arch=None)
    assert cause in refusal(write(tmp_path / "k.fatbin", patched(fatbin, ENTRY + 56, "<Q", size)))


@pytest.mark.parametrize("name", ["k.cu", "it's $odd.cu"])
def test_nvcc_errors_name_the_users_file(refusal, tmp_path, name):
    path = write(tmp_path / name, "\n__global__ void k() { undeclared = 1; }\n")
    message = refusal(path)
    assert f"{path}(2)" in message and "undeclared" in message


def test_ptxas_errors(refusal, nvcc, tmp_path):
    ptx = nvcc(SOURCE, kind="-ptx").read_text().replace("ret;", "nonsense;")
    assert "nonsense" in refusal(write(tmp_path / "k.ptx", ptx))


def test_flags_that_a_shell_would_act_on(refusal, source, tmp_path):
    assert "shell" in refusal(source, "--nvcc-flags", "-Xcompiler '$(touch ran)'", cwd=tmp_path)
    assert not (tmp_path / "ran").exists()


def test_options_file_that_names_itself(refusal, source, tmp_path):
    write(tmp_path / "flags", "--options-file flags")
    assert "names itself" in refusal(source, "--nvcc-flags", "-optf flags", cwd=tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "CMAKE_EXPORT_COMPILE_COMMANDS"),
        ("[{", "not JSON"),
        ("[]", "no entry"),
        ('[{"file": "k.cu"}]', "no command"),
    ],
)
def test_bad_compile_commands(refusal, source, tmp_path, content, cause):
    if content:
        write(tmp_path / "compile_commands.json", content)
    message = refusal(source, "-p", tmp_path)
    assert "compile_commands.json" in message and cause in message


@pytest.mark.parametrize(("tool", "kind"), [("nvcc", None), ("ptxas", "-ptx"), ("nvdisasm", "-cubin")])
def test_missing_tool(refusal, nvcc, source, tmp_path, tool, kind):
    variable = f"CUWHY_{tool.upper()}"
    message = refusal(
        nvcc(SOURCE, kind=kind) if kind else source, env={variable: tmp_path / "absent", "CUWHY_DECODER": "nvdisasm"}
    )
    assert variable in message and tool in message and "pip install" in message


def test_disassembler_that_fails(refusal, nvcc, tmp_path):
    tool = write(tmp_path / "nvdisasm", "#!/bin/sh\necho 'unknown architecture' >&2\nexit 1\n")
    tool.chmod(0o755)
    assert "unknown architecture" in refusal(nvcc(SOURCE), env={"CUWHY_NVDISASM": tool, "CUWHY_DECODER": "nvdisasm"})


@pytest.mark.parametrize(("name", "soname"), [("libmine.so", "libcublas.so.13"), ("libcudnn_ops.so.9", "libmine.so")])
def test_closed_libraries_are_refused(refusal, nvcc, tmp_path, name, soname):
    library = nvcc(SOURCE, "-Xcompiler=-fPIC", f"-Xlinker=-soname={soname}", kind="-shared")
    assert "licence" in refusal(shutil.copy(library, tmp_path / name))


@pytest.mark.parametrize("container", ["folder", "archive"])
def test_one_bad_member_loses_no_other(cuwhy, nvcc, tmp_path, container):
    content = nvcc(SOURCE, kind="-c").read_bytes()
    write(tmp_path / "bad.o", content[: len(content) // 2])
    write(tmp_path / "good.o", content)
    if container == "archive":
        run("ar", "rcS", "lib.a", "bad.o", "good.o", cwd=tmp_path)
    done = cuwhy(tmp_path / "lib.a" if container == "archive" else tmp_path, "--format", "json", status=2)
    report = json.loads(done.stdout)
    assert [kernel["bare_name"] for kernel in report["kernels"]] == ["twice"]
    (problem,) = report["problems"]
    assert "bad.o" in problem and "cut short" in problem and problem in done.stderr


def test_one_bad_source_loses_no_other(cuwhy, source, tmp_path):
    write(tmp_path / "bad.cu", "#error unfinished")
    report = cuwhy.json("check", tmp_path, status=2)
    assert [kernel["origin"] for kernel in report["kernels"]] == [str(source)]
    assert ["unfinished" in problem for problem in report["problems"]] == [True]
