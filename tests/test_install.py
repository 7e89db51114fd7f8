"""make install, the Debian package and the wheel, each moved and used from another folder; and what they bring along.

The first two pack the build under test. pip compiles cuwhy once, from a git URL, and `make wheel` gets that from its
cache. pip uses no network: set-up has put what it needs in build/wheelhouse.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT

pytestmark = [pytest.mark.plain, pytest.mark.xdist_group("install")]

DEMO = ROOT / "examples" / "demo.cu"
FINDING = re.compile(r"^(.*demo\.cu):17: warning: in to_argb, .*\[split-store\]$", re.M)
SYSTEM_PATH = "/usr/bin:/bin"
LOOKUPS_OFF = {"CUWHY_NVCC": "/none", "CUWHY_PTXAS": "/none"}  # which saves doctor a compilation
GLIBC = re.compile(r"lib[cm]\.so|ld-linux|linux-vdso")


def run(*words, fails=False, env=None, **options):
    """Returns all that the command printed. `env` adds to the environment."""
    environment = {**os.environ, "MAKEFLAGS": "", **{name: str(value) for name, value in (env or {}).items()}}
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, **options)
    output = done.stdout.decode()
    assert bool(done.returncode) == fails, output
    return output


def run_clean(folder, *words, **variables):
    """Runs in the folder, with nothing of this checkout or of CUDA in the environment."""
    settings = [f"{name}={value}" for name, value in {"PATH": SYSTEM_PATH, "HOME": folder, **variables}.items()]
    return run("env", "-i", *settings, *words, cwd=folder)


def doctor(folder, program, **variables):
    return json.loads(run_clean(folder, program, "doctor", "--format", "json", **variables))["parts"]


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def moved(folder):
    return folder.rename(folder.with_name("moved [here]"))


@pytest.fixture(scope="module")
def make(cuwhy):
    return lambda *words, **options: run("make", "-C", ROOT, f"BUILD={cuwhy.path.parent}", *words, **options)


@pytest.fixture(scope="module")
def by_make(make, tmp_path_factory):
    folder = tmp_path_factory.mktemp("make")
    make("install", "PREFIX=~/first place", env={"HOME": folder})
    return (folder / "first place").rename(folder / "second place")


@pytest.fixture(scope="module")
def deb(make, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    make("deb", f"DIST={folder}", umask=0o077)
    (package,) = folder.iterdir()
    return package


@pytest.fixture(scope="module")
def by_deb(deb, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deb")
    run("dpkg", "-x", deb, folder)
    return moved(folder / "usr")


@pytest.fixture(scope="module")
def offline_pip(tmp_path_factory):
    cache = tmp_path_factory.mktemp("pip")
    return {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": (ROOT / "build" / "wheelhouse").as_uri(), "PIP_CACHE_DIR": cache}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The URL of a commit that holds the working tree as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "--git-dir", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--bare")
    run(*git, "--work-tree", ROOT, "add", "--all", cwd=ROOT)
    commit = run(*git, "commit-tree", "--no-gpg-sign", "-m", "Snapshot", run(*git, "write-tree").strip()).strip()
    run(*git, "update-ref", "HEAD", commit)
    return f"file://localhost{folder}@{commit}"  # older pips want a host


@pytest.fixture(scope="module")
def workflow():
    """Runs a step of the GitHub Actions example as a runner would, with the variables given in place of its own."""
    import yaml  # here, so that the other tests can be collected without it

    text = yaml.safe_load((ROOT / "examples" / "github" / "cuwhy.yml").read_text())
    steps = {step.get("name"): step for step in text["jobs"]["check"]["steps"]}

    def run_step(name, env, **options):
        return run("bash", "-e", "-c", steps[name]["run"], env={**text["env"], **env}, **options)

    run_step.steps = steps
    return run_step


@pytest.fixture(scope="module")
def by_git_url(workflow, repository, offline_pip, tmp_path_factory):
    """The example's own step: pip installs cuwhy[cuda] into a new virtual environment."""
    folder = tmp_path_factory.mktemp("runner")
    runner = {"RUNNER_TEMP": folder, "GITHUB_PATH": folder / "path", "CUWHY_REPOSITORY": repository}
    path = f"{Path(sys.executable).parent}:{SYSTEM_PATH}"
    quick = {"SKBUILD_CMAKE_DEFINE": "CUWHY_OPTIMISE=OFF;CMAKE_C_FLAGS_RELEASE=-O0"}  # to save time
    workflow("Install cuwhy and nvcc", {**runner, **offline_pip, **quick, "PATH": path}, cwd=folder)
    return moved(Path((folder / "path").read_text().strip()).parent)


@pytest.fixture(scope="module")
def wheel(make, by_git_url, repository, offline_pip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    make("wheel", f"WHEEL_SOURCE=cuwhy @ git+{repository}", f"DIST={folder}", env=offline_pip)
    (package,) = folder.iterdir()
    return package


@pytest.fixture(scope="module")
def by_wheel(wheel, offline_pip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "target"
    run(sys.executable, "-m", "pip", "install", "--target", folder, wheel, env=offline_pip)
    return moved(folder)


@pytest.fixture(params=["by_make", "by_deb", "by_git_url", "by_wheel"])
def prefix(request):
    return request.getfixturevalue(request.param)


def test_an_install_diagnoses_a_kernel_through_a_link(prefix, tmp_path):
    shutil.copy(DEMO, tmp_path)
    (tmp_path / "link").symlink_to(prefix / "bin" / "cuwhy")
    path = f"{Path(shutil.which('nvcc')).parent}:{SYSTEM_PATH}"
    words = ["./link", "demo.cu", "--block", "32,8", "--arch", "sm_90", "--format", "short"]
    assert FINDING.findall(run_clean(tmp_path, *words, PATH=path)) == ["demo.cu"]
    library = doctor(tmp_path, "./link", **LOOKUPS_OFF)["injected_library"]
    assert library["status"] == "ok" and Path(library["path"]).is_relative_to(prefix)


def test_an_install_finds_the_libraries_that_it_loads_on_demand(prefix, nvcc, tmp_path):
    with zipfile.ZipFile(tmp_path / "ext.whl", "w") as wheel:
        wheel.write(nvcc(DEMO), "demo.cubin")
    assert "to_argb" in run_clean(tmp_path, prefix / "bin" / "cuwhy", "ext.whl")
    assert doctor(tmp_path, prefix / "bin" / "cuwhy", **LOOKUPS_OFF)["libdw"]["status"] == "ok"


def test_an_install_is_stripped_and_whole(prefix):
    for binary in [prefix / "bin" / "cuwhy", *prefix.glob("lib*/cuwhy/libcuwhy_inject.so")]:
        assert not re.search(r"\.symtab|\.debug_info", run("readelf", "--sections", "--wide", binary))
    for pattern in ["man/man1/cuwhy.1*", "bash-completion/completions/cuwhy", "zsh/*/_cuwhy", "doc/cuwhy/copyright"]:
        (file,) = (prefix / "share").glob(pattern)
        assert file.stat().st_size > 1000
    assert (prefix / "include" / "cuwhy_keep.h").exists() and (prefix / "share/cmake/cuwhy/cuwhyConfig.cmake").exists()


def test_a_copy_of_the_program_alone_says_what_it_lacks(by_make, tmp_path):
    library = doctor(tmp_path, shutil.copy(by_make / "bin" / "cuwhy", tmp_path), **LOOKUPS_OFF)["injected_library"]
    assert library["path"] is None and "lib/cuwhy" in library["problem"]


def test_uninstall_removes_what_was_installed_and_no_more(make, tmp_path):
    (tmp_path / "opt/x/bin").mkdir(parents=True)
    (tmp_path / "opt/x/bin/other").touch()
    make("install", f"DESTDIR={tmp_path}", "PREFIX=/opt/x")
    assert "opt/x/bin/cuwhy" in files_under(tmp_path)
    make("uninstall", f"DESTDIR={tmp_path}", "PREFIX=/opt/x")
    assert files_under(tmp_path) == {"opt/x/bin/other"}
    assert "PREFIX is empty" in make("--dry-run", "uninstall", "PREFIX=", fails=True)


def test_the_deb_names_its_libraries_and_is_readable_by_all(deb):
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(
        name in depends
        for name in ["libc6", "libdw1", "libelf1", "libjansson4", "liblz4", "libxxhash", "libzip", "libzstd", "zlib"]
    )
    assert "libclang1-22" in run("dpkg-deb", "--field", deb, "Recommends")
    owners = {tuple(line.split()[:2]) for line in run("dpkg-deb", "--contents", deb).splitlines()}
    assert owners == {(mode, "root/root") for mode in ["drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"]}


def test_the_wheel_needs_only_the_c_library_of_its_tag(wheel, by_wheel):
    tag = re.fullmatch(r"cuwhy-[\d.]+-py3-none-manylinux_2_(\d+)_\w+\.whl", wheel.name)
    binaries = [by_wheel / "bin" / "cuwhy", *(by_wheel / "libexec" / "cuwhy").iterdir()]
    versions = re.findall(r"GLIBC_2\.(\d+)", run("objdump", "--private-headers", *binaries))
    assert int(tag[1]) >= max(map(int, versions))
    for binary in binaries:
        for line in run("ldd", binary).splitlines():
            assert GLIBC.search(line) or line.startswith("\tlibcuwhy_") and str(by_wheel) in line


def test_the_wheel_has_the_licence_of_all_that_it_carries(wheel):
    archive = zipfile.ZipFile(wheel)
    names = {Path(name).name: name for name in archive.namelist()}
    carried = {name.replace("cuwhy_", "") for name in names if re.match(r"libcuwhy_.*\.so\.", name)}
    noticed = {archive.read(path).split()[0].decode() for name, path in names.items() if name.endswith(".copyright")}
    assert {"libelf.so.1", "libdw.so.1"} <= {*carried} and noticed == {*carried, "libiberty.a"}
    assert {"LGPL-2.1", "LGPL-3", "GPL-3"} <= set(names)


def test_pip_gives_cuwhy_the_tools_of_its_environment(by_git_url, tmp_path):
    parts = doctor(tmp_path, by_git_url / "bin" / "cuwhy", PATH=tmp_path)
    for name in ["nvcc", "ptxas", "nvdisasm", "cupti"]:
        assert parts[name]["status"] == "ok" and Path(parts[name]["path"]).is_relative_to(by_git_url)


def test_a_build_names_all_the_packages_that_it_lacks(tmp_path):
    hidden = ["-DCMAKE_FIND_ROOT_PATH=/none", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
    output = run("cmake", "-S", ROOT, "-B", tmp_path, *hidden, fails=True)
    packages = re.search(r"sudo apt-get install (.*)", output)[1]
    assert len(packages.split()) == 9
    for file in ["scripts/setup.sh", "examples/github/cuwhy.yml", "docs/install.md"]:
        assert packages in (ROOT / file).read_text()


def test_the_workflow_fails_on_a_warning_and_leaves_the_file_that_it_uploads(workflow, by_git_url, tmp_path):
    (tmp_path / "src").mkdir()
    shutil.copy(DEMO, tmp_path / "src")
    environment = {"PATH": f"{by_git_url / 'bin'}:{SYSTEM_PATH}", "CUDA_HOME": "", "CUDA_PATH": ""}
    workflow("Check the kernels", environment, cwd=tmp_path, fails=True)
    upload = list(workflow.steps.values())[-1]
    (result,) = json.loads((tmp_path / upload["with"]["sarif_file"]).read_text())["runs"][0]["results"]
    assert result["ruleId"] == "split-store"
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "src/demo.cu"


PROJECT = """
cmake_minimum_required(VERSION 3.18)
project(pictures LANGUAGES CXX CUDA)
find_package(cuwhy 0.1 REQUIRED)
add_subdirectory("the kernels")
"""
KERNELS = """
find_package(cuwhy REQUIRED)
add_library(fixed STATIC demo.cu host.cpp)
add_library(pictures::fixed ALIAS fixed)
cuwhy_add_check(pictures::fixed ALL BLOCK 32,8 ARCH sm_90)
cuwhy_add_check(fixed NAME strict FAIL_ON warning BLOCK 32,8)
cuwhy_add_check(fixed NAME known BASELINE "known findings.json" BLOCK 32,8)
cuwhy_add_check(fixed NAME sarif FORMAT sarif OUTPUT "the report.sarif" OPTIONS --block 32,8 --kernel to_*)
"""
OTHER_KINDS = """
add_library(objects OBJECT chosen.cu)
add_library(shared SHARED chosen.cu)
add_executable(program chosen.cu main.cpp)
set_property(TARGET program PROPERTY CUDA_SEPARABLE_COMPILATION ON)
foreach(target objects shared program)
    target_compile_definitions(${target} PRIVATE KERNEL=kernel_of_${target})
    target_link_libraries(${target} PRIVATE fixed cuwhy::keep)
    cuwhy_add_check(${target} ALL)
endforeach()
add_library(host STATIC host.cpp)
target_link_libraries(host PRIVATE fixed)
cuwhy_add_check(host)
"""
CHOSEN = """#include <cuwhy_keep.h>
__global__ void KERNEL(float *x) { x[threadIdx.x * 32] = cuwhy_opaque(x[threadIdx.x * 32]) + 1; }
"""


def write_project(folder, kernels):
    (folder / "the kernels").mkdir(parents=True)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    files = {"CMakeLists.txt": kernels, "demo.cu": DEMO.read_text(), "chosen.cu": CHOSEN}
    for name, text in {**files, "host.cpp": "int host;", "main.cpp": "int main() {}"}.items():
        (folder / "the kernels" / name).write_text(text)
    return folder


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_cmake_checks_a_target(generator, by_make, tmp_path):
    has_all_kinds = generator == "Ninja"
    source = write_project(tmp_path / "my project", KERNELS + OTHER_KINDS * has_all_kinds)
    build, demo = source / "my build", source / "the kernels" / "demo.cu"
    settings = [f"-DCMAKE_PREFIX_PATH={by_make}", "-DCMAKE_CUDA_ARCHITECTURES=90", "-DCMAKE_BUILD_TYPE=Release"]
    run("cmake", "-S", source, "-B", build, "-G", generator, *settings)

    def make(target, **options):
        return run("cmake", "--build", build, "--parallel", "2", "--target", target, **options)

    output = make("all")
    assert FINDING.findall(output) == [str(demo)]
    others = re.findall(r"chosen\.cu:2: \w+: in kernel_of_(\w+), .*\[uncoalesced\]", output)
    assert set(others) == ({"objects", "shared", "program"} if has_all_kinds else set())
    assert FINDING.search(make("strict", fails=True))
    assert "known findings.json: there is no such baseline yet; build the target known-baseline" in make(
        "known", fails=True
    )
    make("known-baseline")
    assert (demo.parent / "known findings.json").exists() and not FINDING.search(make("known"))
    make("sarif")
    assert '"the%20kernels/demo.cu"' in (build / "the kernels" / "the report.sarif").read_text()
    if has_all_kinds:
        assert "'host' compiles no CUDA code of its own" in make("cuwhy-host", fails=True)
    else:
        assert FINDING.search(make("cuwhy-check", fails=True))


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("absent", "'absent' is not a target"),
        ("headers", "'headers' compiles nothing"),
        ("code --all", "unknown '--all'"),
        ("code FAIL_ON", "FAIL_ON needs a value"),
    ],
)
def test_cmake_explains_a_wrong_call(arguments, complaint, by_make, tmp_path):
    lines = ["cmake_minimum_required(VERSION 3.18)", "project(p NONE)", "find_package(cuwhy REQUIRED)"]
    lines += ["add_library(headers INTERFACE)", "add_library(code k.cu)", f"cuwhy_add_check({arguments})"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    path = f"{by_make / 'bin'}:{os.environ['PATH']}"  # which is enough to find the package
    assert complaint in run("cmake", "-S", tmp_path, "-B", tmp_path / "build", env={"PATH": path}, fails=True)
