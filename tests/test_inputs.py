"""Every form of input gives the same kernels, and the right architecture and flags are chosen."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

SOURCE = """\
struct Pixel { unsigned char r, g, b, a; };
__device__ __forceinline__ float fetch(const float *levels, int i)
{
    return levels[i * 32];
}
extern "C" __global__ void paint(Pixel *image, const float *levels)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned char level = fetch(levels, i);
    image[i] = Pixel{level, (unsigned char)(level + 1), (unsigned char)(level + 2), 255};
}
"""
MAIN = "int main() { return 0; }\n"
FAMILY = """
namespace ns { template <int N> __global__ void scale(float *p) { p[threadIdx.x] *= N; } }
template __global__ void ns::scale<2>(float *);
template __global__ void ns::scale<4>(float *);
__global__ void shift(float *p) { p[threadIdx.x] += 1; }
"""
CALLER = """
#include <stdio.h>
extern __device__ float far(float);
__shared__ float pool[300];
__device__ __noinline__ float near(float x)
{
    __shared__ float own[100];
    own[threadIdx.x] = x;
    __syncthreads();
    return own[threadIdx.x ^ 1] / pool[3];
}
__global__ void caller(float *p)
{
    pool[threadIdx.x] = p[1];
    p[threadIdx.x] = near(p[0]) + far(p[2]);
    printf("done");
}
"""
CALLEE = "__device__ float far(float x) { return x * x; }\n"
NAMED_BY_MACRO = '#include "named.h"\n__global__ void NAME(float *p) { p[0] = VALUE; }\n'
THREE_ARCHS = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (80, 90, 120)]


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def faults(kernel):
    return sorted((finding["rule"], finding["line"]) for finding in kernel["findings"])


def summary(kernel):
    fields = ("rule", "severity", "line", "message", "fix")
    numbers = [kernel[field] for field in ("arch", "registers", "stack_bytes", "shared_bytes", "instructions")]
    return numbers, [[finding[field] for field in fields] for finding in kernel["findings"]]


def only_kernel(cuwhy, *arguments, **options):
    (kernel,) = cuwhy.json("check", *arguments, **options)["kernels"]
    return kernel


def shown_files(cuwhy, *arguments, **options):
    kernels = cuwhy.json("show", *arguments, **options)["kernels"]
    return {line["file"] for kernel in kernels for line in kernel["lines"]}


@pytest.fixture(scope="module")
def source(nvcc):
    return nvcc(SOURCE).with_suffix(".cu")


@pytest.fixture(scope="module")
def expected(cuwhy, nvcc):
    return only_kernel(cuwhy, nvcc(SOURCE))


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    """Gives the environment of a machine with that GPU, or with none, through a stand-in for the driver."""

    def environment(sm):
        folder = tmp_path_factory.mktemp("driver")
        driver = f"""
            int cuInit(unsigned flags) {{ return {0 if sm else 100}; }}
            int cuDeviceGet(int *device, int index) {{ return *device = 0; }}
            int cuDeviceGetAttribute(int *value, int name, int device)
            {{ *value = name == 75 ? {sm // 10} : {sm % 10}; return 0; }}
        """
        run("cc", "-shared", "-fPIC", write(folder / "driver.c", driver), "-o", folder / "libcuda.so.1")
        return {"LD_LIBRARY_PATH": folder}

    return environment


def test_the_sample_has_findings_to_compare(expected):
    assert {("split-store", 10), ("uncoalesced", 4)} <= set(faults(expected))


def test_source(cuwhy, source, expected):
    assert summary(only_kernel(cuwhy, source, "--arch", "sm_90")) == summary(expected)


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("-ptx", []),
        ("-c", []),
        ("-lib", []),
        ("-shared", ["-Xcompiler=-fPIC"]),
        ("-fatbin", THREE_ARCHS),
        ("-fatbin", ["-gencode=arch=compute_90,code=compute_90"]),
    ],
)
def test_built_forms_are_known_by_content(cuwhy, nvcc, source, expected, tmp_path, kind, flags):
    built = nvcc(source, *flags, kind=kind, arch=None if kind == "-fatbin" else "sm_90")
    nameless = shutil.copy(built, tmp_path / "data")
    assert summary(only_kernel(cuwhy, nameless, "--arch", "sm_90")) == summary(expected)


@pytest.mark.parametrize(("mode", "flag"), [("none", 0), ("speed", 0x2000), ("size", 0x8000)])
def test_compressed_fatbin(cuwhy, nvcc, source, expected, mode, flag):
    flags = [f"--compress-mode={mode}", *(["-Xfatbin=-compress-all"] if flag else [])]
    fatbin = nvcc(source, "-gencode=arch=compute_90,code=sm_90", *flags, kind="-fatbin", arch=None)
    assert int.from_bytes(fatbin.read_bytes()[56:64], "little") & 0xA000 == flag
    assert summary(only_kernel(cuwhy, fatbin)) == summary(expected)


def test_executable_and_its_build_tree(cuwhy, nvcc, source, expected, tmp_path):
    shutil.copy(nvcc(source, kind="-c"), tmp_path / "k.o")
    run("nvcc", tmp_path / "k.o", write(tmp_path / "main.cpp", MAIN), "-o", tmp_path / "app")
    write(tmp_path / "broken.cu", "not compiled, since there are binaries")
    write(tmp_path / "notes.txt", "unrelated")
    probe = tmp_path / "CMakeFiles" / "3.25.1" / "CompilerIdCUDA"
    probe.mkdir(parents=True)
    shutil.copy(nvcc(FAMILY), probe / "a.cubin")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "dangling").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "app", tmp_path):
        assert summary(only_kernel(cuwhy, path, "--arch", "sm_90")) == summary(expected)


def test_fatbin_in_any_section(cuwhy, nvcc, source, expected, tmp_path):
    assembly = f'.section .rodata\n.byte 1, 2, 3\n.incbin "{nvcc(source, kind="-fatbin")}"\n'
    run("cc", "-c", write(tmp_path / "embed.s", assembly), "-o", tmp_path / "embed.o")
    assert summary(only_kernel(cuwhy, tmp_path / "embed.o", "--arch", "sm_90")) == summary(expected)


@pytest.mark.parametrize("mode", ["rc", "rcT"])
def test_archive_members_are_named(cuwhy, nvcc, source, tmp_path, mode):
    shutil.copy(nvcc(source, kind="-c"), tmp_path / "a_rather_long_member_name.o")
    write(tmp_path / "odd.txt", "odd")
    run("ar", mode, "lib.a", "odd.txt", "a_rather_long_member_name.o", cwd=tmp_path)
    assert only_kernel(cuwhy, tmp_path / "lib.a")["origin"] == f"{tmp_path}/lib.a(a_rather_long_member_name.o)"


def test_triton_cache_layout(cuwhy, nvcc, source, tmp_path):
    for entry, flags in (("A", []), ("B", ["-G"])):
        write(tmp_path / entry / "paint.json", "{}")
        shutil.copy(nvcc(source, *flags), tmp_path / entry / "paint.cubin")
        shutil.copy(nvcc(source, "-use_fast_math", kind="-ptx"), tmp_path / entry / "paint.ptx")
    origins = [kernel["origin"] for kernel in cuwhy.json("check", tmp_path)["kernels"]]
    assert origins == [f"{tmp_path}/A/paint.cubin", f"{tmp_path}/B/paint.cubin"]


def test_folder_of_sources(cuwhy, tmp_path):
    write(tmp_path / "b" / "paint.cu", SOURCE)
    write(tmp_path / "a.cu", FAMILY)
    write(tmp_path / "main.cu", MAIN)
    assert list(cuwhy.kernels(tmp_path)) == ["ns::scale<2>", "ns::scale<4>", "shift", "paint"]


def test_inputs_that_are_built_alike_share_a_remark(cuwhy, nvcc, source):
    paths = [nvcc(code, kind="-ptx") for code in (source, FAMILY)]
    (remark,) = [remark for remark in cuwhy.json("check", *paths)["remarks"] if "assembled for" in remark]
    assert remark.startswith(f"{paths[0]}, {paths[1]}: PTX assembled for sm_")


def test_source_named_in_capitals(cuwhy, tmp_path):
    path = write(tmp_path / "src" / "K.CU", NAMED_BY_MACRO.replace('#include "named.h"', "#define VALUE 1"))
    entry = {"directory": str(path.parent), "file": "K.CU", "command": "nvcc -DNAME=loud -x cu -c K.CU"}
    database = write(tmp_path / "compile_commands.json", json.dumps([entry]))
    assert list(cuwhy.kernels(path.parent, "-p", database)) == ["loud"]


def test_separate_compilation_gives_the_same_faults(cuwhy, nvcc, source, expected, tmp_path):
    unlinked = shutil.copy(nvcc(source, "-rdc=true", kind="-c"), tmp_path / "k.o")
    run("nvcc", "-arch=sm_90", unlinked, write(tmp_path / "main.cpp", MAIN), "-o", tmp_path / "app")
    for path in (unlinked, tmp_path / "app", tmp_path):
        assert faults(only_kernel(cuwhy, path, "--arch", "sm_90")) == faults(expected)


def test_callees_before_and_after_linking(cuwhy, nvcc, tmp_path):
    caller = shutil.copy(nvcc(CALLER, "-rdc=true", kind="-c"), tmp_path / "caller.o")
    callee = shutil.copy(nvcc(CALLEE, "-rdc=true", kind="-c"), tmp_path / "callee.o")
    run("nvcc", "-arch=sm_90", caller, callee, write(tmp_path / "main.cpp", MAIN), "-o", tmp_path / "app")
    before, after = only_kernel(cuwhy, caller), only_kernel(cuwhy, tmp_path / "app")
    assert len(before["gaps"]) == 1 and "far(float)" in before["gaps"][0] and after["gaps"] == []
    assert before["shared_bytes"] == after["shared_bytes"] == 1600
    assert before["registers"] == after["registers"]
    assert before["instructions"] < after["instructions"]
    assert [function["name"] for function in cuwhy.json("check", callee)["functions"]] == ["far(float)"]
    tree = cuwhy.json("check", tmp_path)
    assert [kernel["origin"] for kernel in tree["kernels"] + tree["functions"]] == [str(tmp_path / "app")]


def test_source_that_needs_other_files_is_built_unlinked(cuwhy, tmp_path):
    report = cuwhy.json("check", write(tmp_path / "k.cu", CALLER))
    assert any("-rdc" in remark for remark in report["remarks"])
    assert "far(float)" in report["kernels"][0]["gaps"][0]


def test_the_device_runtime_is_left_alone(cuwhy, nvcc):
    launcher = """
        __global__ void child(int *p) { *p = 1; }
        static __global__ void parent(int *p) { child<<<1, 1>>>(p); cudaMemsetAsync(p, 0, 4); }
        int main() { parent<<<1, 1>>>(0); }
    """
    report = cuwhy.json("show", nvcc(launcher, "-rdc=true", kind="-link"))
    assert [kernel["bare_name"] for kernel in report["kernels"] + report["functions"]] == ["child", "parent"]
    parent = report["kernels"][1]
    assert {line["function"] for line in parent["lines"]} == {parent["mangled_name"]}
    assert parent["gaps"] == []


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_90a"])
def test_old_cubin_abi(cuwhy, nvcc, source, expected, old_ptxas, tmp_path, arch):
    ptx = re.sub(r"\.version .*", ".version 8.4", nvcc(source, kind="-ptx", arch=arch).read_text())
    run(old_ptxas, f"-arch={arch}", "-lineinfo", write(tmp_path / "k.ptx", ptx), "-o", tmp_path / "k.cubin")
    assert (tmp_path / "k.cubin").read_bytes()[8] == 7
    kernel = only_kernel(cuwhy, tmp_path / "k.cubin")
    assert (kernel["arch"], faults(kernel)) == (arch, faults(expected))


@pytest.mark.parametrize("arch", ["sm_75", "sm_86", "sm_90a", "sm_100", "sm_120a", "sm_121"])
def test_architecture_and_shared_memory_are_read(cuwhy, nvcc, arch):
    text = "__global__ void k(int *p) { __shared__ int s[300]; s[*p] = 1; __syncthreads(); *p = s[threadIdx.x]; }"
    kernel = only_kernel(cuwhy, nvcc(text, arch=arch))
    assert (kernel["arch"], kernel["shared_bytes"], kernel["gaps"]) == (arch, 1200, [])


@pytest.mark.parametrize(
    ("sm", "option", "chosen", "reason"),
    [
        (0, [], "sm_90", "default"),
        (86, [], "sm_80", "this machine's GPU would run"),
        (100, [], "sm_90", "nothing in it runs"),
        (121, [], "sm_120", "this machine's GPU would run"),
        (121, ["--arch", "sm_89"], "sm_80", "--arch"),
    ],
)
def test_best_architecture_of_a_binary(cuwhy, nvcc, source, gpu, sm, option, chosen, reason):
    report = cuwhy.json("check", nvcc(source, *THREE_ARCHS, kind="-fatbin", arch=None), *option, env=gpu(sm))
    assert [kernel["arch"] for kernel in report["kernels"]] == [chosen]
    (remark,) = report["remarks"]
    assert reason in remark and all(arch in remark for arch in ("sm_80", "sm_90", "sm_120"))


@pytest.mark.parametrize(("sm", "of_source", "of_ptx"), [(0, "sm_90", "sm_80"), (89, "sm_89", "sm_89")])
def test_architecture_to_build_for(cuwhy, nvcc, source, gpu, sm, of_source, of_ptx):
    kernels = cuwhy.json("check", source, nvcc(source, kind="-ptx", arch="sm_80"), env=gpu(sm))["kernels"]
    assert [kernel["arch"] for kernel in kernels] == [of_source, of_ptx]


@pytest.mark.parametrize(
    ("glob", "names"),
    [
        ("scale", ["ns::scale<2>", "ns::scale<4>"]),
        ("ns::scale", ["ns::scale<2>", "ns::scale<4>"]),
        ("scale<4>", ["ns::scale<4>"]),
        ("ns::scale<2>(float*)", ["ns::scale<2>"]),
        ("_Z5shiftPf", ["shift"]),
        ("sh*", ["shift"]),
    ],
)
def test_kernel_patterns(cuwhy, nvcc, glob, names):
    assert list(cuwhy.kernels(nvcc(FAMILY), "--kernel", glob)) == names


def test_without_line_information(cuwhy, nvcc, source, expected):
    kernel = only_kernel(cuwhy, nvcc(source, lineinfo=False))
    assert kernel["instructions"] == expected["instructions"]
    assert ("split-store", None) in faults(kernel)


def test_crlf_bom_tabs_and_other_scripts(cuwhy, expected, tmp_path):
    text = "\ufeff" + SOURCE.replace("    ", "\t").replace("\n", " // größe 大小\r\n")
    assert faults(only_kernel(cuwhy, write(tmp_path / "k.cu", text), "--arch", "sm_90")) == faults(expected)


@pytest.mark.parametrize("name", ["two words", 'it\'s "q"', "$(touch ran)`touch ran`;a,b", "größe", "back\\slash"])
def test_unusual_paths(cuwhy, expected, tmp_path, name):
    folder = tmp_path / name
    write(folder / "up.h", "")
    write(folder / "src" / "sibling.h", "")
    write(folder / name / "far.h", "")
    includes = '#include "sibling.h"\n#include "../up.h"\n#include <far.h>\n'
    path = write(folder / "src" / f"{name}.cu", SOURCE + includes)
    kernel = only_kernel(cuwhy, path, "-I", folder / name, "--arch", "sm_90", cwd=tmp_path)
    assert summary(kernel) == summary(expected)
    assert {finding["file"] for finding in kernel["findings"]} == {str(path)}
    assert not list(tmp_path.rglob("ran"))


def test_plain_name_in_or_linked_to_an_unusual_folder(cuwhy, tmp_path):
    path = write(tmp_path / "$(touch ran)" / "k.cu", SOURCE)
    (tmp_path / "link.cu").symlink_to(path)
    assert shown_files(cuwhy, "k.cu", cwd=path.parent) == {str(path)}
    assert shown_files(cuwhy, tmp_path / "link.cu", cwd=path.parent) == {str(tmp_path / "link.cu")}
    assert not list(tmp_path.rglob("ran"))


def test_binary_built_from_a_path_outside_ascii(cuwhy, tmp_path):
    path = write(tmp_path / "größe" / "大小.cu", SOURCE)
    run("nvcc", "-cubin", "-lineinfo", path, "-o", tmp_path / "k.cubin")
    path.unlink()
    assert shown_files(cuwhy, tmp_path / "k.cubin") == {str(path)}


def test_macros_hold_any_character(cuwhy, tmp_path):
    write(tmp_path / "inc" / "named.h", "")
    options = ["-Iinc", "-DNAME=chosen", '-DVALUE=fmaxf(p[1], sizeof "$(touch ran)")']
    assert list(cuwhy.kernels(write(tmp_path / "k.cu", NAMED_BY_MACRO), *options, cwd=tmp_path)) == ["chosen"]
    assert not list(tmp_path.rglob("ran"))


def test_flags_that_choose_an_output_do_no_harm(cuwhy, source, tmp_path):
    flags = "-c -o out.o -gencode arch=compute_80,code=sm_86 --keep -MD -MF out.d -std=c++17"
    assert only_kernel(cuwhy, source, "--nvcc-flags", flags, cwd=tmp_path)["arch"] == "sm_86"
    assert only_kernel(cuwhy, source, "--nvcc-flags", flags, "--arch", "sm_75", cwd=tmp_path)["arch"] == "sm_75"
    assert not list(tmp_path.iterdir())


def test_debug_build_from_source_and_ptx(cuwhy, nvcc, source):
    for arguments in ([source, "--nvcc-flags", "-G"], [nvcc(source, "-G", kind="-ptx")]):
        assert "debug-build" in [rule for rule, _ in faults(only_kernel(cuwhy, *arguments))]


@pytest.mark.parametrize("style", ["command", "arguments"])
def test_compile_commands(cuwhy, tmp_path, style):
    path = write(tmp_path / "src" / "k.cu", NAMED_BY_MACRO)
    write(tmp_path / "my headers" / "named.h", "#define VALUE sizeof TEXT")
    write(tmp_path / "build" / "includes.rsp", '-I"../my headers"\n')
    words = ["ccache", "/elsewhere/nvcc", "-forward-unknown-to-host-compiler", "-DNAME=built", '-DTEXT="a b"']
    words += ["--options-file", "includes.rsp", "--generate-code=arch=compute_80,code=[compute_80,sm_80]"]
    words += [
        "-Xcompiler=-fPIC",
        "-Wall",
        "-MD",
        "-MT",
        "k.o",
        "-MF",
        "k.d",
        "-x",
        "cu",
        "-c",
        "../src/k.cu",
        "-o",
        "k.o",
    ]
    entry = {"directory": str(tmp_path / "build"), "file": "../src/k.cu"}
    entry[style] = shlex.join(words) if style == "command" else words
    other = {**entry, "file": "other.cu", style: "nvcc" if style == "command" else ["nvcc"]}
    write(tmp_path / "build" / "compile_commands.json", json.dumps([other, entry]))
    kernel = only_kernel(cuwhy, path, "-p", tmp_path / "build")
    assert (kernel["bare_name"], kernel["arch"]) == ("built", "sm_80")
    kernel = only_kernel(cuwhy, path, "-p", tmp_path / "build", "--arch", "sm_89", "-DNAME=mine")
    assert (kernel["bare_name"], kernel["arch"]) == ("mine", "sm_89")
    assert sorted(os.listdir(tmp_path / "build")) == ["compile_commands.json", "includes.rsp"]


def test_tools_beside_the_chosen_nvcc_come_first(cuwhy, nvcc, source, tmp_path):
    for name in ("nvcc", "ptxas", "named"):
        write(tmp_path / name, f"#!/bin/sh\necho 'this is {name}' >&2\nexit 1\n").chmod(0o755)
    arguments = [nvcc(source, kind="-ptx"), "--nvcc", tmp_path / "nvcc"]
    assert "this is ptxas" in cuwhy(*arguments, status=2, env={"CUWHY_PTXAS": ""}).stderr
    assert "this is named" in cuwhy(*arguments, status=2, env={"CUWHY_PTXAS": tmp_path / "named"}).stderr


def test_no_temporary_file_is_left(cuwhy, source, tmp_path):
    cuwhy(source, env={"TMPDIR": tmp_path})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_compiler_and_leaves_nothing(cuwhy, source, tmp_path, number):
    os.mkfifo(tmp_path / "alive")
    compiler = write(tmp_path / "slow-nvcc", f'#!/bin/sh\ntouch "$TMPDIR/part"\nexec sleep 600 >"{tmp_path}/alive"\n')
    compiler.chmod(0o755)
    (tmp_path / "tmp").mkdir()
    process = subprocess.Popen(
        [cuwhy.path, source, "--nvcc", compiler],
        env={**os.environ, "TMPDIR": str(tmp_path / "tmp")},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    with open(tmp_path / "alive") as alive:  # opens when the compiler runs, and ends when it is gone
        assert list((tmp_path / "tmp").rglob("part"))
        process.send_signal(number)
        assert alive.read() == ""
    assert process.wait() == -number
    assert not list((tmp_path / "tmp").iterdir())
