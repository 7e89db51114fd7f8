"""The two fixtures that most tests use: `cuwhy` runs the binary under test ($CUWHY), and `nvcc` compiles, cached."""

import ctypes
import fcntl
import functools
import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "build" / "cache" / "nvcc"
SUFFIXES = {"-cubin": ".cubin", "-ptx": ".ptx", "-fatbin": ".fatbin", "-c": ".o", "-lib": ".a", "-shared": ".so"}

os.environ["PATH"] += os.pathsep + str(ROOT / "build" / "tools" / "bin")
os.environ.pop("NO_COLOR", None)
os.environ["CUWHY_BUILD_CACHE"] = str(CACHE.with_name("cuwhy"))


class Cuwhy:
    path = Path(os.environ.get("CUWHY", ROOT / "build" / "cuwhy")).resolve()

    def __call__(self, *arguments, status=0, env=None, **options):
        """Runs cuwhy and checks its exit status. `env` adds to the environment; the rest goes to subprocess.run."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 300, **options}
        environment = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        done = subprocess.run([self.path, *map(str, arguments)], env=environment, encoding="utf-8", **options)
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--format", "json", **options).stdout)

    def kernels(self, *arguments, **options):
        """The kernels that `check` reports, by their names without parameters."""
        kernels = self.json("check", *arguments, **options)["kernels"]
        return {kernel["name"].split("(")[0]: kernel for kernel in kernels}


@functools.cache
def nvcc_version():
    return subprocess.run(["nvcc", "--version"], check=True, capture_output=True).stdout


def fingerprint(source):
    """Text stands for itself. A file's path and time count too, as the line table records them, and its headers."""
    if isinstance(source, str):
        return source
    files = [source.resolve(), *sorted(source.parent.glob("*.cuh")), *sorted(source.parent.glob("*.h"))]
    return [(str(file), file.stat().st_mtime_ns, file.read_bytes()) for file in files]


def compile_cached(source, *flags, kind="-cubin", arch="sm_90", lineinfo=True):
    """Compiles a Path, or text saved as k.cu beside the result, and returns the output, which tests must not change.

    `kind` is a key of SUFFIXES, or "-link" for an executable. With arch=None, the flags name the architectures.
    """
    flags = [kind, *map(str, flags)]
    flags += [f"-arch={arch}"] if arch and not any(flag.startswith("-arch=") for flag in flags) else []
    flags += ["-lineinfo"] if lineinfo and "-G" not in flags else []
    folder = CACHE / hashlib.sha256(repr((fingerprint(source), flags, nvcc_version())).encode()).hexdigest()[:20]
    folder.mkdir(parents=True, exist_ok=True)
    output = folder / ("k" + SUFFIXES.get(kind, ""))
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            if isinstance(source, str):
                (folder / "k.cu").write_bytes(source.encode())
                source = folder / "k.cu"
            done = subprocess.run(["nvcc", *flags, source.resolve(), "-o", output], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            (folder / "done").touch()
    return output


@pytest.fixture(scope="session")
def cuwhy():
    return Cuwhy()


@pytest.fixture(scope="session")
def nvcc():
    return compile_cached


@pytest.fixture(scope="session")
def example():
    """Builds a worked example's program with the Makefile's own rule, and with warnings as errors."""

    def build(name, arch="sm_90"):
        folder = CACHE.with_name(f"examples-{arch}")
        folder.mkdir(parents=True, exist_ok=True)
        program, flags = (
            folder / "examples" / name,
            f"-arch={arch} -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror",
        )
        with open(folder / f"{name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            words = ["make", "-C", ROOT, f"BUILD={folder}", f"EXAMPLE_FLAGS={flags}", program]
            done = subprocess.run(words, capture_output=True, text=True, env={**os.environ, "MAKEFLAGS": ""})
        assert done.returncode == 0, done.stdout + done.stderr
        return program

    return build


@pytest.fixture(scope="session")
def old_ptxas():
    """ptxas 12.4, which writes the older cubin ABI."""
    path = Path(os.environ.get("CUWHY_TEST_OLD_PTXAS", ROOT / "build" / "old-ptxas"))
    assert path.exists(), "run `make test`, which installs it"
    return path


@functools.cache
def has_gpu():
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        return False
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail without a GPU, instead of skipping its tests")


def pytest_configure(config):
    if config.getoption("--require-gpu") and not has_gpu():
        raise pytest.UsageError("these tests need an NVIDIA GPU and its driver, and none was found")


def pytest_itemcollected(item):
    if item.path.is_relative_to(ROOT / "tests" / "gpu"):
        item.add_marker(pytest.mark.gpu)
        item.add_marker(pytest.mark.xdist_group(item.path.stem if item.get_closest_marker("untimed") else "timed"))
        item.add_marker(pytest.mark.skipif(not has_gpu(), reason="needs an NVIDIA GPU"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """So that nothing disturbs its times, a test has the GPU to itself, fixtures included. Untimed ones share it."""
    if not item.get_closest_marker("gpu"):
        return (yield)
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE.with_name("gpu.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH if item.get_closest_marker("untimed") else fcntl.LOCK_EX)
        return (yield)


def pytest_unconfigure(config):
    """Ends the run with one plain line."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput"):
        passed, failed, errors, skipped = (
            len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
        )
        print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
