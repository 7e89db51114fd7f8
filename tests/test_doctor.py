"""`cuwhy doctor` with tools that are real, missing or broken, and with a mock of the driver."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

# Only ptxas is cheap enough to run in every test.
LIGHT = {"CUWHY_NVCC": "/none", "CUWHY_NVDISASM": "/none", "CUDA_VISIBLE_DEVICES": "-1"}


@pytest.fixture(scope="module")
def mock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    library = folder / "libcuda.so.550.54.15"
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("mock_driver.c"), "-o", library], check=True)
    (folder / "libcuda.so.1").symlink_to(library)
    return {**LIGHT, "LD_LIBRARY_PATH": folder, "CUWHY_CUPTI": library}


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def statuses(report, names):
    return " ".join(report["parts"][name]["status"] for name in names.split())


def working(report):
    return {name for name, use in report["uses"].items() if use["works"]}


def test_the_real_tools_are_found_and_work(cuwhy):
    report = cuwhy.json("doctor", env={"CUDA_VISIBLE_DEVICES": "-1"})
    assert (report["schema"], report["command"], report["path"]) == (1, "doctor", str(cuwhy.path))
    for name in ("nvcc", "ptxas", "nvdisasm", "host_compiler", "git"):
        part = report["parts"][name]
        assert (part["status"], part["problem"], part["advice"]) == ("ok", None, [])
        assert re.fullmatch(r"\d+(\.\d+)+", part["version"])
        assert part["version"] in subprocess.check_output([part["path"], "--version"], text=True)
    assert (
        statuses(report, "compiling libclang build_cache injected_library cupti libdw launching")
        == "ok ok ok ok ok ok untested"
    )
    assert Path(report["parts"]["injected_library"]["path"]).samefile(cuwhy.path.with_name("libcuwhy_inject.so"))
    assert working(report) == {"binaries", "source", "editing", "ptx", "listings", "revisions"}


def test_with_nothing_it_says_how_to_get_each_thing(cuwhy, tmp_path):
    alone = shutil.copy(cuwhy.path, tmp_path)
    variables = {**LIGHT, "CUWHY_PTXAS": "/none", "CUWHY_CUPTI": "/none", "PATH": "/none", "CUWHY_BUILD_CACHE": "off"}
    done = subprocess.run([alone, "doctor"], env=variables, capture_output=True, text=True, check=True)
    text = " ".join(done.stdout.split())
    for name in ("nvcc", "host compiler", "ptxas", "nvdisasm", "git", "injected library", "CUPTI"):
        assert f" {name} missing " in text and f"\n{name}: " in done.stdout
    for advice in ("cuda-toolkit[nvcc", "apt install g++", "nvidia-cuda-nvdisasm", "nvidia-cuda-cupti", "--gpus all"):
        assert advice in text
    assert "CUWHY_NVCC names /none" in text and "build cache off" in text and "compiling untested" in text
    assert re.findall(r"^  yes +(.*)", done.stdout, re.M) == ["check, show and diff of built files; explain"]
    assert not done.stderr


@pytest.mark.parametrize(
    ("body", "health", "problem"),
    [
        ("echo 'no libfoo' >&2; exit 127", "failed untested", "status 127:\nno libfoo"),
        ("kill -KILL $$", "failed untested", "status 137"),
        ("sleep 1000", "failed untested", "time limit"),
        ('[ "$1" = --version ] || { echo "unsupported GNU version" >&2; exit 1; }', "ok failed", ":\nunsupported GNU"),
        ("true", "ok failed", "out.cubin"),
    ],
)
def test_a_broken_compiler(cuwhy, tmp_path, body, health, problem):
    nvcc = script(tmp_path / "nvcc", body)
    report = cuwhy.json("doctor", "--nvcc", nvcc, "--timeout", 1 if "sleep" in body else 60, env=LIGHT)
    assert statuses(report, "nvcc compiling") == health and report["parts"]["nvcc"]["path"] == str(nvcc)
    name = "nvcc" if health.startswith("failed") else "compiling"
    assert problem in report["parts"][name]["problem"] and report["parts"][name]["advice"]
    assert (report["uses"]["source"]["works"], report["uses"]["source"]["lacks"]) == (False, [name])


def test_a_disassembler_is_tried_and_its_words_stay_text(cuwhy, tmp_path):
    tool = script(tmp_path / "nvdisasm", r"""[ "$1" = --version ] || { printf 'too \033[2J\377new' >&2; exit 1; }""")
    environment = {**LIGHT, "CUWHY_NVDISASM": tool}
    assert r"  = its output: too \x1b[2J\xffnew" in cuwhy("doctor", env=environment).stdout
    assert cuwhy.json("doctor", env=environment)["uses"]["listings"]["lacks"] == ["nvdisasm"]


def test_a_missing_libclang_costs_only_edits(cuwhy):
    report = cuwhy.json("doctor", env={**LIGHT, "CUWHY_LIBCLANG": "/none"})
    part = report["parts"]["libclang"]
    assert part["status"] == "missing" and "CUWHY_LIBCLANG names /none" in part["problem"]
    assert "apt-get install libclang1-22" in part["advice"][0] and "conda-forge" in part["advice"][1]
    assert [name for name, use in report["uses"].items() if "libclang" in use["lacks"]] == ["editing"]


def test_a_missing_libdw_costs_only_lines_of_host_code(cuwhy, tmp_path):
    (tmp_path / "libdw.so.1").write_bytes(b"")
    report = cuwhy.json("doctor", env={**LIGHT, "LD_LIBRARY_PATH": tmp_path})
    part = report["parts"]["libdw"]
    assert part["status"] == "missing" and "apt install libdw1" in part["advice"][0]
    assert [name for name, use in report["uses"].items() if "libdw" in use["lacks"]] == ["host_lines"]


def test_the_host_compiler_is_the_one_that_nvcc_would_run(cuwhy, tmp_path):
    (tmp_path / "my tools").mkdir()
    compiler = script(tmp_path / "my tools" / "g++-9", "echo 'g++-9 (Vendor 9.5.0-1) 9.5.1'")
    plan = f"""printf '#$ TOP=/x\\n#$ "{compiler.parent}"/g++-9 -E /dev/null\\n' >&2"""
    part = cuwhy.json("doctor", "--nvcc", script(tmp_path / "nvcc", plan), env=LIGHT)["parts"]["host_compiler"]
    assert (part["path"], part["version"]) == (str(compiler), "9.5.1")


def test_a_cache_that_others_can_read_is_not_used(cuwhy, tmp_path):
    (tmp_path / "compiled").mkdir()
    (tmp_path / "compiled").chmod(0o755)
    part = cuwhy.json("doctor", env={**LIGHT, "CUWHY_BUILD_CACHE": tmp_path})["parts"]["build_cache"]
    assert (part["status"], part["path"]) == ("failed", str(tmp_path))


def test_a_driver_with_two_gpus_that_denies_counters(cuwhy, mock):
    report = cuwhy.json("doctor", env=mock)
    assert (report["parts"]["driver"]["version"], report["parts"]["driver"]["cuda_version"]) == ("550.54.15", "12.4")
    assert [(gpu["arch"], gpu["multiprocessors"]) for gpu in report["gpus"]] == [("sm_61", 20), ("sm_86", 21)]
    assert report["arch"] == "sm_86" and statuses(report, "driver gpu launching cupti counters") == "ok ok ok ok failed"
    assert working(report) == {"binaries", "ptx", "watching", "host_lines", "profiling"}
    done = cuwhy("doctor", env=mock)
    assert r"Newer \x1b[2J, sm_86" in done.stdout and "noise" not in done.stdout + done.stderr
    for words in ("counters are denied", "NVreg_RestrictProfilingToAdminUsers=0", "SYS_ADMIN"):
        assert words in done.stdout


@pytest.mark.parametrize(
    ("way", "health", "problem"),
    [
        ("crash-on-load", "failed untested untested", "died"),
        ("hang", "failed untested untested", "time limit"),
        ("mismatch", "failed untested untested", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        ("no-device", "ok missing untested", "CUDA_VISIBLE_DEVICES='-1'"),
        ("old", "ok failed untested", "sm_61 is too old"),
        ("busy", "ok ok failed", "CUDA_ERROR_OUT_OF_MEMORY"),
    ],
)
def test_a_broken_driver(cuwhy, mock, way, health, problem):
    report = cuwhy.json("doctor", "--timeout", 2 if way == "hang" else 60, env={**mock, "MOCK": way})
    assert statuses(report, "driver gpu launching") == health
    (name,) = {"driver", "gpu", "launching"} & set(report["uses"]["counters"]["lacks"])
    assert problem in report["parts"][name]["problem"] and report["parts"][name]["advice"]


def test_cupti_is_tried_with_the_driver(cuwhy, mock):
    report = cuwhy.json("doctor", env={**mock, "MOCK": "cupti-too-new"})
    assert statuses(report, "launching cupti counters") == "ok failed untested"
    assert report["uses"]["watching"]["lacks"] == ["cupti"]


def test_what_could_not_be_tried_is_not_said_to_work(cuwhy, mock):
    report = cuwhy.json("doctor", env={**mock, "CUWHY_PTXAS": "/none"})
    assert statuses(report, "gpu launching counters") == "ok untested untested"
    assert report["uses"]["counters"]["works"] is None
