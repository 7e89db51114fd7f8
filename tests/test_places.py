"""From a driver call to the user's line: real stacks, through the injected library's code and then cuwhy's."""

import collections
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.xdist_group("places")
CASES = Path(__file__).parent / "place_cases"
SOURCE = (CASES / "program.cu").read_text().splitlines()
MARKED = [(*found.groups(), n) for n, line in enumerate(SOURCE, 1) if (found := re.search(r"// at: (\S+) (\S+)", line))]
EXPECTED = MARKED[:1] + MARKED  # the first is reached in two ways
PYTHONS = [sys.executable, *filter(None, os.environ.get("CUWHY_TEST_PYTHONS", "").split(":"))]
Site = collections.namedtuple("Site", "call function line group callers lacks")


class Probe:
    def __init__(self, built, folder):
        self.built, self.folder, self.library = built, folder, built / "libcuwhy_inject_probe.so"
        self.link = [f"-L{built}", "-lcuwhy_inject_probe"]

    def run(self, *words, **env):
        env = {**os.environ, "PROBE_LOG": "log", "LD_LIBRARY_PATH": self.built, **env}
        return subprocess.run(words, cwd=self.folder, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    def build(self, name, *flags):
        self.run("gcc", "-O1", "-c", CASES / "runtime.c")
        self.run("nvcc", *flags, "-cudart=none", "-c", CASES / "program.cu")
        self.run("g++", "program.o", "runtime.o", *self.link, "-o", name)

    def sites(self, *words):
        if words:
            self.run(*words)
        lines = self.run(self.built / "places_probe", "log").splitlines()
        return [Site(*(field.strip() for field in line.split("\t"))) for line in lines]


@pytest.fixture(scope="module")
def probe(cuwhy, tmp_path_factory):
    probe = Probe(cuwhy.path.parent, tmp_path_factory.mktemp("places"))
    probe.build("debug", "-g")
    probe.build("optimised", "-g", "-O2")
    return probe


def line_of(words):
    return f"program.cu:{next(n for n, line in enumerate(SOURCE, 1) if words in line)}"


def assert_lines(sites):
    assert [site[:3] for site in sites] == [(call, function, f"program.cu:{n}") for call, function, n in EXPECTED]
    assert [site.callers for site in sites[:4]] == [*map(line_of, ["first caller", "second caller", "inlining"]), ""]
    assert len({site.group for site in sites}) == len(sites)


@pytest.mark.parametrize("build", ["debug", "optimised"])
def test_each_call_has_its_own_line_and_name(probe, build):
    assert_lines(probe.sites(f"./{build}"))


def test_debug_information_may_lie_in_a_file_apart(probe):
    probe.run("objcopy", "--only-keep-debug", "optimised", "apart.debug")
    probe.run("objcopy", "--strip-all", "--add-gnu-debuglink=apart.debug", "optimised", "apart")
    assert_lines(probe.sites("./apart"))
    shutil.copy(probe.folder / "debug", probe.folder / "apart.debug")
    assert not any(site.line for site in probe.sites())


@pytest.mark.parametrize("build", ["debug", "optimised"])
def test_without_lines_a_call_has_its_function(probe, build):
    probe.run("objcopy", "--strip-debug", build, "plain")
    sites = probe.sites("./plain")
    assert [site.function for site in sites] == ["cudaFetch"] * 2 + ["main"] * (len(EXPECTED) - 2)
    assert all(not site.line and "build plain with -g" in site.lacks for site in sites)
    assert len({site.group for site in sites}) == len(sites)


def test_a_stripped_program_gives_an_offset_in_the_users_code(probe):
    probe.run("objcopy", "--strip-all", "debug", "bare")
    site = probe.sites("./bare")[0]
    file, offset = site.function.split("+")
    assert file == "bare" and "strip" in site.lacks
    assert line_of("at: cudaMemcpy cudaFetch") in probe.run("addr2line", "-e", "debug", offset)


def test_a_program_that_has_changed_or_gone_gives_no_line(probe):
    program = shutil.copy(probe.folder / "debug", probe.folder / "changed")
    probe.run(program)
    for change in [
        lambda: shutil.copy(probe.folder / "optimised", program),
        program.unlink,
        lambda: os.mkfifo(program),
    ]:
        change()
        assert {(site.line, "changed or gone" in site.lacks) for site in probe.sites()} == {("", True)}


AUTOGRAD = """import ctypes
library = ctypes.CDLL("./libtorch_cpu.so")
def _engine_run_backward():
    library.run_backward()
def backward():
    _engine_run_backward()
def deep(call, depth):
    return deep(call, depth - 1) if depth else call()
"""
ENGINE = """#include <pthread.h>
unsigned probe_call(void);
int THPVariable_item(void) { return !probe_call(); }
static void *work(void *none) { probe_call(); return none; }
void run_backward(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_join(thread, 0); }
"""
SCRIPT = """import sys, threading
sys.path.insert(0, sys.path[0] + "/site-packages")
from torch.autograd import graph
item = graph.library.THPVariable_item
class Model:
    def __init__(self):
        item()
def steps():
    yield item()
for i in range(300):
    item()
    item()
    Model()
    list(steps())
    graph.backward()
    graph.backward()
    graph.deep(item, 60)
thread = threading.Thread(target=lambda: item())
thread.start()
thread.join()
for name in "ab":
    exec(compile("item()", name + ".py", "exec"))
"""


@pytest.mark.parametrize("python", PYTHONS)
def test_python_gives_the_users_line(probe, python):
    package = probe.folder / "site-packages/torch/autograd"
    package.mkdir(parents=True, exist_ok=True)
    (package / "graph.py").write_text(AUTOGRAD)
    (probe.folder / "engine.c").write_text(ENGINE)
    script = probe.folder / "tr\u00e4in\u4e00.py"
    script.write_text(SCRIPT)
    probe.run("gcc", "-shared", "-fPIC", "-pthread", "engine.c", *probe.link, "-o", "libtorch_cpu.so")
    sites = probe.sites(python, script)
    found = [tuple(text.replace(script.name, "") for text in (site.call, site.line, site.callers)) for site in sites]
    assert found == [
        ("Tensor.item", ":11", ""),
        ("Tensor.item", ":12", ""),
        ("Tensor.item", ":7", ":13"),
        ("Tensor.item", ":9", ":14"),
        ("torch.autograd.graph.backward", ":15", ""),
        ("torch.autograd.graph.backward", ":16", ""),
        ("torch.autograd.graph.deep", ":17", ""),
        ("Tensor.item", ":18", ""),
        ("Tensor.item", "a.py:1", ":22"),
        ("Tensor.item", "b.py:1", ":22"),
    ]
    script.write_text("\n" + SCRIPT)
    site = probe.sites()[0]
    assert not site.line and "line 11" in site.lacks


def test_nvtx_ranges_end_by_their_domain_and_kind(probe):
    probe.run("nvcc", "-cudart=none", "-c", CASES / "ranges.c")
    probe.run("gcc", "ranges.o", "-o", "ranges")
    told = probe.run("./ranges", NVTX_INJECTION64_PATH=probe.library, CUWHY_TRACE_FOLDER=".")
    assert told.splitlines() == [
        f"range {name} ended" for name in ["wide \u00e9", "started", "registered", "left open"]
    ]
