"""What `cuwhy run` says of a whole program, in every format.

Each program runs once on the stand-in driver, and its log is then played to every report. It uploads the same data in
each step, which is nearly all that it does.
"""

import json
import os
import re
import subprocess
import sys

import pytest
from html_page import HtmlPage
from recorded.record import SOURCE
from test_events import KEEP_RUN
from test_gathering import Scripted
from test_recorded import shows, strings_in

pytestmark = pytest.mark.xdist_group("program_report")
RULE = "needless-copy"
RANGE = "<b>step</b> \x1b[31m@someone"
HOST = """#include <cuda.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
enum { BYTES = 8 << 20 };
static CUdeviceptr out, in;
static void *weights;
__attribute__((noinline)) void upload(void)
{
    cuMemcpyHtoD(in, weights, BYTES);
}
int main(void)
{
    static _Alignas(8) char cubin[1 << 20];
    int count = fread(cubin, 1, sizeof cubin, fopen("kernels.cubin", "rb"));
    void *arguments[] = {&out, &in, &count};
    CUcontext context;
    CUmodule module;
    CUfunction cool;
    cuInit(0), cuDevicePrimaryCtxRetain(&context, 0), cuCtxSetCurrent(context), cuModuleLoadData(&module, cubin);
    cuModuleGetFunction(&cool, module, "_Z4coolPfPKfi");
    cuMemAlloc(&out, BYTES), cuMemAlloc(&in, BYTES), cuMemHostAlloc(&weights, BYTES, 0);
    for (int i = 0; i < 20; i++) {
        nvtxRangePushA("<b>step</b> \\x1b[31m@someone");
        upload();
        cuLaunchKernel(cool, 1024, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL);
        nvtxRangePop();
    }
}
"""
SCRIPT = """from ctypes import *
cuda, size = CDLL("libcuda.so.1"), c_size_t(8 << 20)
context, module, cool, out, on_gpu, weights, count = (c_void_p() for _ in range(7))
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(byref(context), 0), cuda.cuCtxSetCurrent(context)
cubin = create_string_buffer(open("kernels.cubin", "rb").read())
cuda.cuModuleLoadData(byref(module), cubin), cuda.cuModuleGetFunction(byref(cool), module, b"_Z4coolPfPKfi")
cuda.cuMemAlloc_v2(byref(out), size), cuda.cuMemAlloc_v2(byref(on_gpu), size)
cuda.cuMemHostAlloc(byref(weights), size, 0)
arguments = (c_void_p * 3)(*map(addressof, (out, on_gpu, count)))
for _ in range(20):
    cuda.cuMemcpyHtoD_v2(on_gpu, weights, size)
    cuda.cuLaunchKernel(cool, 1024, 1, 1, 256, 1, 1, 0, None, arguments, None)
"""
COPY, CALL, LAUNCH = "cuMemcpyHtoD", "    upload();", "cuLaunchKernel"


def line_of(source, words):
    return next(number for number, line in enumerate(source.split("\n"), 1) if words in line)


class Program(Scripted):
    def __init__(self, cuwhy, nvcc, folder):
        super().__init__(cuwhy, folder)
        (folder / "kernels.cubin").symlink_to(nvcc(SOURCE))
        self.take_us(cool=[10])

    def run(self, *words, **more):
        return self.cuwhy(*words, cwd=self.folder, env=self.env, **more)

    def record(self, *command):
        self.run("run", "--", KEEP_RUN, self.folder / "kept", *command)
        return self

    def build(self, *flags):
        (self.folder / "host.c").write_text(HOST)
        subprocess.run(["nvcc", *flags, "-w", "-c", "host.c"], cwd=self.folder, check=True)
        subprocess.run(["gcc", "host.o", self.env["CUWHY_CUPTI"], "-o", "host"], cwd=self.folder, check=True)
        return self.record("./host")

    def interpret(self, script):
        (self.folder / "train.py").write_text(script)
        return self.record(sys.executable, "train.py")

    def show(self, form, *options, **more):
        path = self.folder / f"report.{form}"
        play = ("sh", "-c", 'cp kept/* "$CUWHY_TRACE_FOLDER"')
        self.run("run", "--format", form, "-o", path, *options, "--", *play, **more)
        if form == "html":
            return " ".join(strings_in(HtmlPage(path).model))
        return json.loads(path.read_text()) if form in ("json", "trace") else path.read_text()

    def findings(self):
        return [finding for finding in self.show("json")["program"]["findings"] if finding["rule"] == RULE]


@pytest.fixture(scope="module")
def host(cuwhy, nvcc, tmp_path_factory):
    return Program(cuwhy, nvcc, tmp_path_factory.mktemp("host")).build("-g")


@pytest.fixture
def program(cuwhy, nvcc, tmp_path):
    return Program(cuwhy, nvcc, tmp_path)


def test_json_has_the_time_the_ranges_and_the_launches(host):
    report = host.show("json")
    time, (step,), (kernel,) = report["program"]["time"], report["program"]["ranges"], report["kernels"]
    assert sum(time["parts"].values()) == pytest.approx(time["whole_us"], rel=1e-4)
    assert 0 < time["parts"]["kernels"] <= 200 < time["parts"]["copies"] and time["working_us"] <= time["whole_us"]
    assert (step["name"], step["count"]) == (RANGE, 20)
    (site,) = kernel["launch_sites"]
    assert (site["line"], site["function"], site["launches"]) == (line_of(HOST, LAUNCH), "main", 20)
    assert site["total_us"] == pytest.approx(kernel["total_us"])
    assert len(report["ranking"]) == len(kernel["findings"])


def test_json_has_the_finding(host):
    (finding,) = host.findings()
    assert (finding["severity"], finding["function"], finding["range"]) == ("warning", "upload", RANGE)
    assert (finding["file"], finding["line"]) == (str(host.folder / "host.c"), line_of(HOST, COPY))
    assert COPY in finding["source"] and COPY in finding["call"] and finding["no_line"] is None
    assert [caller["line"] for caller in finding["callers"]] == [line_of(HOST, CALL)]
    assert finding["stake_us"] > 0 and 19 <= finding["count"] <= 20


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_documents_give_the_time_and_the_finding_before_the_kernels(host, form):
    text, time, (finding,) = host.show(form), host.show("json")["program"]["time"], host.findings()
    words = " ".join(re.sub(r"\\(\W|_)", r"\1", text).split())
    wanted = [
        "the kernels are a small part",
        f"warning[{RULE}]",
        finding["source"].strip(),
        f"host.c:{line_of(HOST, CALL)}",
    ]
    places = [words.index(each) for each in [*wanted, finding["fix"], "20 launches"]]
    assert places == sorted(places)
    assert shows(words, time["whole_us"] / 1e3, time["parts"]["copies"] / 1e3, finding["stake_us"] / 1e3)
    assert "\x1b" not in text and r"\x1b[31m" in words
    assert form != "markdown" or not re.search(r"(?<!\\)<b>", text)


def test_minor_findings_of_kernels_do_not_bury_the_programs(host):
    assert "accidental-fp64" not in host.show("text") and "--all lists them" in host.show("text")
    for asked in (["text", "--all"], ["text", "--kernel", "cool"], ["html"]):
        assert "accidental-fp64" in host.show(*asked)


def test_the_short_format_starts_with_the_programs_finding(host):
    assert re.match(rf"host.c:{line_of(HOST, COPY)}: warning: .* \[{RULE}\]\n", host.show("short"))


def test_the_trace_has_each_range(host):
    events = host.show("trace")["traceEvents"]
    assert sum(event["ph"] == "X" and "<b>step</b>" in event["name"] for event in events) == 20


def test_only_a_gate_that_asks_fails_on_the_program(program):
    program.interpret(SCRIPT.replace("_Z4coolPfPKfi", "_Z9crossingsPiPKfi"))
    (kernel,) = program.show("json")["kernels"]
    assert all(finding["severity"] == "note" for finding in kernel["findings"])
    program.show("text", "--fail-on", "warning")
    program.show("text", "--fail-on", "program", status=1)


def test_without_debug_information_it_gives_the_function_and_advice(program):
    (finding,) = program.build().findings()
    assert (finding["file"], finding["function"]) == (None, "upload") and "-g" in finding["no_line"]
    text = program.show("text")
    assert "--> function upload\n" in text and finding["no_line"] in text
    assert program.show("short").startswith("sh: warning: in upload, ")


@pytest.mark.parametrize(
    ("words", "rule", "is_ignored"),
    [
        (COPY, RULE, True),
        (CALL, RULE, True),
        ("void upload", RULE, True),
        (LAUNCH, RULE, False),
        (COPY, "small-copies", False),
    ],
)
def test_comments_in_c(host, words, rule, is_ignored):
    lines = HOST.split("\n")
    lines[line_of(HOST, words) - 1] += f" // cuwhy: ignore[{rule}]"
    try:
        (host.folder / "host.c").write_text("\n".join(lines))
        assert (len(host.findings()), host.show("json")["program"]["suppressed"]) == (not is_ignored, is_ignored)
    finally:
        (host.folder / "host.c").write_text(HOST)


@pytest.mark.parametrize(
    ("above", "beside", "is_ignored"),
    [
        ("", f"# noqa; cuwhy: ignore[split-store, {RULE}]", True),
        (f"# cuwhy: ignore[{RULE}]\n    # the reason", "", True),
        (f"pass  # cuwhy: ignore[{RULE}]", "", False),
        ("", f"; '\\'# cuwhy: ignore[{RULE}]'", False),
    ],
)
def test_comments_in_python(program, above, beside, is_ignored):
    script = re.sub(rf"^.*{COPY}.*", lambda line: f"    {above}\n{line[0]}  {beside}", SCRIPT, flags=re.M)
    assert len(program.interpret(script).findings()) == (not is_ignored)


def test_check_knows_the_programs_rules_in_comments(cuwhy, nvcc):
    source = f"__global__ void k(int *p)\n{{\n    *p = 1; // cuwhy: ignore[{RULE}, needles]\n}}\n"
    text = cuwhy(nvcc(source)).stdout
    assert "no rule 'needles'" in text and f"'{RULE}'" not in text and "suppresses nothing" not in text


def test_a_kernel_of_python_has_its_line_in_its_row_and_section(program):
    text, place = program.interpret(SCRIPT).show("text", "--all"), f"train.py:{line_of(SCRIPT, LAUNCH)}"
    assert re.search(rf" {place} +cool\n", text) and f"launched at: {place}: cuda.{LAUNCH}" in text
    assert "```python\ncuda.cuMemcpyHtoD" in program.show("markdown")


@pytest.mark.parametrize("command", ["run", "profile"])
def test_a_program_that_only_copies_gets_its_report(program, command):
    report = program(command, "up=1000000")
    assert report["kernels"] == [] and report["program"]["time"]["parts"]["copies"] > 0
    assert "copies" in program.run(command, "--", program.program, "up=1000000").stdout
    for options in (["--fail-on", "warning"], ["--kernel", "cool"]):
        program(command, "up=1000000", *options, status=2)
        assert "no launch of a kernel" in program.done.stderr


def test_time_in_the_hosts_own_code_gets_a_hint(program, host):
    assert "CPU profiler" in program.record(program.program, "cool", "sleep=500", "cool").show("text")
    assert "CPU profiler" not in host.show("text")


def test_without_a_log_the_kernels_are_still_reported(program):
    (log,) = (program.record(program.program, "cool").folder / "kept").glob("*.events")
    os.remove(log)
    report = program.show("json")
    assert len(report["kernels"]) == 1 and report["program"]["time"] is None and "timeline" in report["remarks"][0]
    assert "1 launch of 1 kernel" in program.show("text")
    program.show("text", "--fail-on", "program", status=2)
