"""The command line, and the text and JSON of `cuwhy check`."""

import fcntl
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import termios
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DEMO = ROOT / "examples" / "demo.cu"
STORE = "image[(y + row) * width + x] = pixel;"
STORE_LINE = next(number for number, line in enumerate(DEMO.read_text().splitlines(), 1) if STORE in line)
CLEAN = "__global__ void {}(float4 *out, const float4 *in) {{ out[threadIdx.x] = in[threadIdx.x]; }}\n"
MANY = "".join(CLEAN.format(f"copy{i}") for i in range(6)) + DEMO.read_text()


def test_version(cuwhy):
    assert cuwhy("--version").stdout == "cuwhy 0.1.0\n"


@pytest.mark.parametrize("command", ["check", "show", "diff", "explain"])
def test_help_and_the_manual_name_the_same_options(cuwhy, command):
    assert f"  {command} " in cuwhy("--help").stdout
    text = cuwhy(command, "--help").stdout
    assert text.startswith(f"Usage: cuwhy {command}") and text == cuwhy("help", command).stdout
    options = re.findall(r"^  (?:-\w, )?(-[\w-]+)", text, re.M)
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert options and [option for option in options if f"`{option}" not in manual] == []
    assert ("--block" in options) == (command in ("check", "diff"))


@pytest.mark.parametrize(
    "line, message",
    [
        ("", "no input"),
        ("check", "no input"),
        ("chekc k.cu", "did you mean 'check'"),
        ("zebra", "neither a command nor a file"),
        ("missing.cu", "missing.cu"),
        ("k.cu --blokc=32", "did you mean '--block'"),
        ("k.cu -arch=sm_80", "did you mean '--arch'"),
        ("k.cu -O3", "--nvcc-flags"),
        ("k.cu --json", "did you mean '--format json'"),
        ("k.cu --gpu rtx3060", "architecture with --arch"),
        ("k.cu --counts", "check has no option --counts"),
        ("k.cu --block", "--block needs a value"),
        ("k.cu --output=", "--output needs a value"),
        ("k.cu --all=yes", "--all takes no value"),
        ("k.cu --block 0", "positive numbers"),
        ("k.cu --block 32,", "positive numbers"),
        ("k.cu --block 1,2,3,4", "positive numbers"),
        ("k.cu --block 4294967328", "positive numbers"),
        ("k.cu --block 64,32", "at most 1024"),
        ("k.cu --shared -1", "number of bytes"),
        ("k.cu -j0", "-j '0'"),
        ("k.cu --format xml", "text|json"),
        ("show k.cu --format sarif", "one of text|json\n"),
        ("k.cu --fail-on change", "warning|note"),
        ("diff a.cu b.cu --fail-on warning", "change|regression"),
        ("k.cu --only 1", "check has no option --only"),
        ("diff a.cu b.cu --only 0", "counted from 1"),
        ("diff a.cu b.cu --only 3 --only 1", "--only 3 names no input"),
        ("diff a.cu b.cu --only 2 --block 0", "positive numbers"),
        ("k.cu --arch sm_50", "sm_50"),
        ("k.cu --nvcc-flags '-O3", "--nvcc-flags"),
        ("k.cu -- ./app", "runs none"),
        ("docter", "did you mean 'doctor'"),
        ("doctor k.cu", "doctor takes no file"),
        ("manual check", "manual takes no operand"),
        ("doctor --timeout 0", "from 1 to"),
    ],
)
def test_a_bad_command_line_gets_one_message(cuwhy, tmp_path, line, message):
    done = cuwhy(*line.split(), status=2, cwd=tmp_path)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


@pytest.mark.parametrize(
    "line, message",
    [
        ("train.py", "`cuwhy run -- python SCRIPT`"),
        ("CMakeLists.txt", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"),
        ("build/compile_commands.json", "add -p build\n"),
        ("build", "build the project first"),
        ("dist", "did not unpack dist/k.whl; name a wheel itself"),
        ("k.cubin:17", "take FILE:LINE"),
        ("k.cubin --block 32 8", "joined by commas"),
        ("k.cubin to_argb", "goes after --kernel"),
        ("gone.cu:17", "check the path\n"),
    ],
)
def test_what_is_no_input_gets_the_way_out(cuwhy, nvcc, tmp_path, line, message):
    shutil.copy(nvcc(DEMO), tmp_path / "k.cubin")
    for name in ("train.py", "CMakeLists.txt", "build/compile_commands.json", "build/CMakeCache.txt", "dist/k.whl"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("[]\n")
    assert message in cuwhy(*line.split(), status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize("gpu, can_run", [("h200", True), ("a100", False), ("b200", False)])
def test_a_gpu_that_cannot_run_the_code_is_remarked_on(cuwhy, nvcc, gpu, can_run):
    assert ("cannot run the sm_90 code" not in cuwhy(nvcc(DEMO), "--arch=sm_90", "--gpu", gpu).stderr) == can_run


def test_a_file_does_not_hide_the_command_of_its_name(cuwhy, nvcc, tmp_path):
    shutil.copy(nvcc(DEMO), tmp_path / "manual")
    assert ".TH CUWHY" in cuwhy("manual", cwd=tmp_path).stdout
    assert cuwhy("./manual", cwd=tmp_path).stdout.startswith("to_argb")


def test_options_stand_anywhere_in_any_spelling(cuwhy, nvcc):
    wanted = cuwhy("check", nvcc(DEMO), "--block", "32,8", "-j", "1").stdout
    assert cuwhy("--block=32x8", "-j1", nvcc(DEMO)).stdout == wanted
    assert cuwhy("--block", "32,8,1", "check", "--jobs=1", nvcc(DEMO)).stdout == wanted


def test_compiler_options_reach_nvcc(cuwhy, tmp_path):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers" / "body.h").write_text(CLEAN.format("FIRST") + CLEAN.format("SECOND"))
    (tmp_path / "k.cu").write_text("#include <body.h>\n")
    options = ["-Iheaders", "-D", "FIRST=one", "--nvcc-flags", "-O3 '-DSECOND=two'", "--arch=sm_80"]
    kernels = cuwhy.kernels("k.cu", *options, cwd=tmp_path)
    assert {name: kernel["arch"] for name, kernel in kernels.items()} == {"one": "sm_80", "two": "sm_80"}


def test_only_adds_to_the_common_options_of_one_input(cuwhy, tmp_path):
    (tmp_path / "k.cu").write_text(CLEAN.format("COMMON") + CLEAN.format("OWN"))
    options = ["-DCOMMON=both", "--only", "2", "-DOWN=second", "--only=1", "-DOWN=first", "--arch=sm_90"]
    report = cuwhy.json("diff", "k.cu", "k.cu", "--arch=sm_90", *options, cwd=tmp_path)
    verdicts = {kernel["bare_name"]: kernel["verdict"] for kernel in report["kernels"]}
    assert verdicts == {"both": "identical", "first": "removed", "second": "added"}


def test_a_finding_reads_like_a_compiler_message(cuwhy, nvcc):
    text = cuwhy(nvcc(DEMO), "--block", "32,8", cwd=ROOT).stdout
    assert re.match(r"to_argb \(sm_90\): \d+ registers, \d+ instructions, 100% occupancy at 32x8 threads\n", text)
    assert text.splitlines()[1].startswith("  limit: ")
    finding = text.split("\n\n")[1].splitlines()
    assert finding[0].startswith("warning[split-store]: ")
    assert finding[1:4] == [f"  --> examples/demo.cu:{STORE_LINE}", "   |", f"{STORE_LINE} |         {STORE}"]
    assert finding[4].startswith("   |         ^ ") and "STG.E.U8" in finding[4]
    assert re.findall(r"^   = (\w+): ", "\n".join(finding), re.M) == ["why", "fix", "edit", "cost"]
    assert finding[-1].endswith("(modelled)") and max(map(len, finding[1:])) <= 100


def test_the_header_says_when_the_block_is_assumed(cuwhy, nvcc):
    assert cuwhy(nvcc(DEMO)).stdout.splitlines()[0].endswith("threads (assumed)")


def test_the_caret_stands_under_the_code_despite_tabs_and_wide_characters(cuwhy, nvcc):
    source = DEMO.read_text().replace("        " + STORE, f"\t \t{STORE} /* 画素 */\t// end")
    lines = cuwhy(nvcc(source)).stdout.splitlines()
    at = lines.index(f"{STORE_LINE} |         {STORE} /* 画素 */    // end")
    assert lines[at + 1].index("^") == lines[at].index("image")


def test_source_and_paths_cannot_control_the_terminal(cuwhy, tmp_path):
    source = DEMO.read_bytes().replace(STORE.encode(), STORE.encode() + b" // \x1b[2J \xe2\x80\xae \xff \xc2\x9b")
    (tmp_path / "k.cu").write_bytes(source)
    subprocess.run(["nvcc", "-w", "-cubin", "-lineinfo", "-arch=sm_90", "k.cu"], cwd=tmp_path, check=True)
    for command in ("check", "show"):
        assert r"// \x1b[2J \u202e \xff \u009b" in cuwhy(command, "k.cubin", cwd=tmp_path).stdout
    text = cuwhy("k.cubin", "--format=json", cwd=tmp_path).stdout
    assert text.isascii() and "\x1b" not in text
    assert json.loads(text)["kernels"][0]["findings"][0]["source"].endswith("// \x1b[2J \u202e \ufffd \x9b")
    assert r"\x1b[2J.cu" in cuwhy("\x1b[2J.cu", status=2, cwd=tmp_path).stderr


def test_without_lines_there_are_offsets_and_one_hint(cuwhy, nvcc):
    cubin = nvcc(MANY, lineinfo=False)
    text = cuwhy(cubin).stdout
    assert re.search(r"--> offsets? 0x\w{4}.* in to_argb\n   = code: .*STG", text) and text.count("-lineinfo") == 1
    finding = cuwhy.kernels(cubin)["to_argb"]["findings"][0]
    assert finding["file"] is None and finding["line"] is None and finding["offsets"]


def test_inlined_code_names_its_caller(cuwhy, nvcc):
    helper = "__device__ void put(Pixel *to, Pixel pixel) { *to = pixel; }"
    source = DEMO.read_text().replace("4;\n\n", f"4;\n{helper}\n").replace(STORE, "put(&image[y * width + x], pixel);")
    cubin = nvcc(source)
    text = cuwhy(cubin, cwd=cubin.parent).stdout
    assert helper in text and f"= inlined at: k.cu:{STORE_LINE}\n" in text


def test_of_many_kernels_the_worst_comes_first_and_clean_ones_are_counted(cuwhy, nvcc):
    text = cuwhy(nvcc(MANY)).stdout
    assert text.startswith("to_argb") and "\ncopy0" not in text and text.count("  copy0 (sm_90)\n") == 1
    assert text.endswith("\n7 kernels: 1 with warnings, 6 with no findings (--all lists them)\n")
    remarks = re.findall(r"^remark: .*", text, re.M)
    assert remarks and len(remarks) == len(set(remarks))
    everything = cuwhy(nvcc(MANY), "--all").stdout
    assert re.findall(r"^(\w+) \(sm_90\)", everything, re.M) == ["to_argb", *(f"copy{i}" for i in range(6))]


@pytest.mark.parametrize("arguments", [["check", "--all"], ["check", "--format=json"], ["show"]])
def test_output_does_not_depend_on_the_jobs(cuwhy, nvcc, arguments):
    assert cuwhy(*arguments, nvcc(MANY), "-j1").stdout == cuwhy(*arguments, nvcc(MANY), "-j5").stdout


def test_debug_prints_each_kernels_analyses_in_order_and_leaves_the_report_alone(cuwhy, nvcc):
    arguments = "check", nvcc(MANY), "--format=json"
    done = cuwhy(*arguments, "--debug", "-j5")
    names, analyses = (re.split(r"^== (.*) \(sm_90\)\n", done.stderr, flags=re.M)[first::2] for first in (1, 2))
    assert names == [kernel["name"] for kernel in json.loads(done.stdout)["kernels"]] and len(names) == 7
    for name, text in zip(names, analyses, strict=True):
        assert ("lanes(0, 4, 8," if name.startswith("to_argb") else "lanes(0, 16, 32,") in text
        assert "frequency 1" in text and "cycles of a warp" in text
    assert done.stderr == cuwhy(*arguments, "--debug", "-j1").stderr
    quiet = cuwhy(*arguments)
    assert (quiet.stdout, quiet.stderr) == (done.stdout, "")


def test_long_names_are_shortened_and_overloads_told_apart(cuwhy, nvcc):
    source = """
        template <class...> struct a_rather_long_policy_name {};
        template <class T> using P = a_rather_long_policy_name<a_rather_long_policy_name<T, T>, T>;
        template <class T> __global__ void fill(int *out) { *out = 1; }
        template __global__ void fill<P<P<int>>>(int *);
        template __global__ void fill<P<P<char>>>(int *);
        __global__ void set(int *out) { *out = 1; }
        __global__ void set(float *out) { *out = 1; }
    """
    names = re.findall(r"^(.*) \(sm_90\): ", cuwhy(nvcc(source)).stdout, re.M)
    assert len(set(names)) == 4 and max(map(len, names)) <= 120
    assert {"set(int*)", "set(float*)"} < set(names) and sum("char" in name for name in names) == 1
    for name in names:
        assert re.findall(r"^(.*) \(sm_90\): ", cuwhy(nvcc(source), "--kernel", name).stdout, re.M) == [name]


def test_a_kernel_with_a_gap_is_never_called_clean(cuwhy, nvcc):
    cubin = nvcc("__device__ int far(int); __global__ void near(int *out) { *out = far(1); }", "-rdc=true")
    text = cuwhy(cubin).stdout
    assert "not analysed: " in text and "far" in text and "no findings" not in text
    assert cuwhy.kernels(cubin)["near"]["gaps"]


def test_json_has_the_documented_fields(cuwhy, nvcc):
    report = cuwhy.json(nvcc(DEMO), "--block=32,8", "--shared=1K")
    (kernel,) = report["kernels"]
    finding = kernel["findings"][0]
    assert (report["schema"], kernel["name"], kernel["arch"]) == (1, "to_argb(Pixel*, float const*, int)", "sm_90")
    assert (kernel["block"], kernel["block_origin"], kernel["dynamic_shared_bytes"]) == ([32, 8, 1], "given", 1024)
    assert (finding["rule"], finding["file"], finding["line"]) == ("split-store", str(DEMO), STORE_LINE)
    numbers = {name for name, value in {**kernel, **finding}.items() if type(value) in (int, float)}
    assert numbers <= set(report["basis"])
    line = cuwhy.json("show", nvcc(DEMO))["kernels"][0]["lines"][0]
    manual = (ROOT / "docs" / "json.md").read_text()
    assert [name for name in {**report, **kernel, **finding, **line} if f"`{name}`" not in manual] == []


def test_device_functions_are_not_among_the_kernels(cuwhy, nvcc):
    report = cuwhy.json(nvcc("__device__ int twice(int x) { return 2 * x; }\n" + CLEAN.format("copy"), "-rdc=true"))
    assert [kernel["bare_name"] for kernel in report["kernels"]] == ["copy"]
    assert [function["bare_name"] for function in report["functions"]] == ["twice"]


def test_several_inputs_say_where_each_kernel_is_from(cuwhy, nvcc, tmp_path):
    shutil.copy(nvcc(DEMO), tmp_path / "a.cubin")
    shutil.copy(nvcc(CLEAN.format("copy")), tmp_path / "b.cubin")
    text = cuwhy("a.cubin", "b.cubin", cwd=tmp_path).stdout
    assert "to_argb (sm_90, in a.cubin)" in text and "copy (sm_90, in b.cubin)" in text


def test_a_bad_member_does_not_lose_the_others(cuwhy, nvcc, tmp_path):
    shutil.copy(nvcc(DEMO), tmp_path / "good.cubin")
    (tmp_path / "cut.cubin").write_bytes(nvcc(DEMO).read_bytes()[:700])
    done = cuwhy(tmp_path, "--format=json", status=2)
    report = json.loads(done.stdout)
    (problem,) = report["problems"]
    assert "cut.cubin" in problem and done.stderr == f"cuwhy: {problem}\n"
    assert [kernel["bare_name"] for kernel in report["kernels"]] == ["to_argb"]


def test_a_broken_tool_is_one_message_for_all_kernels(cuwhy, nvcc):
    done = cuwhy(nvcc(MANY), env={"CUWHY_NVDISASM": shutil.which("false"), "CUWHY_DECODER": "nvdisasm"}, status=2)
    assert done.stderr.count("cuwhy: ") == 1 and "nvdisasm" in done.stderr and not done.stdout


def test_output_file_is_replaced_only_by_a_whole_report(cuwhy, nvcc, tmp_path):
    output = tmp_path / "report.txt"
    output.write_text("old")
    cuwhy(tmp_path / "missing.cu", "-o", output, status=2)
    assert output.read_text() == "old"
    assert not cuwhy(nvcc(DEMO), "-o", output).stdout
    assert output.read_text() == cuwhy(nvcc(DEMO)).stdout and os.listdir(tmp_path) == ["report.txt"]


def test_output_never_overwrites_an_input(cuwhy, tmp_path):
    shutil.copy(DEMO, tmp_path / "k.cu")
    assert "overwrite" in cuwhy("k.cu", "-o", "./k.cu", status=2, cwd=tmp_path).stderr
    assert (tmp_path / "k.cu").read_text() == DEMO.read_text()


def test_a_failed_write_is_an_error(cuwhy, tmp_path):
    assert "missing/out" in cuwhy("explain", "-o", tmp_path / "missing" / "out", status=2).stderr
    with open("/dev/full", "w") as full:
        assert "No space left" in cuwhy("--version", stdout=full, status=2).stderr


@pytest.mark.parametrize(
    "options, env, is_colored",
    [
        ([], {}, True),
        ([], {"NO_COLOR": ""}, True),
        ([], {"NO_COLOR": "1"}, False),
        ([], {"TERM": "dumb"}, False),
        (["--color=never"], {}, False),
        (["--color=always"], {"NO_COLOR": "1"}, True),
    ],
)
def test_color_on_a_terminal(cuwhy, options, env, is_colored):
    reader, terminal = pty.openpty()
    cuwhy("--help", *options, stdout=terminal, env={"TERM": "xterm", **env})
    text = os.read(reader, 65536)
    os.close(reader)
    os.close(terminal)
    assert (b"\x1b[" in text) == is_colored


@pytest.mark.parametrize("columns, widest", [(60, 60), (80, 80), (200, 100), (0, 100)])
def test_sentences_fit_the_terminal(cuwhy, columns, widest):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    cuwhy("explain", "--help", "--color=never", stdout=terminal)
    os.close(terminal)
    text = b""
    while b"print the version" not in text:
        text += os.read(reader, 65536)
    os.close(reader)
    assert widest - 10 < max(map(len, text.splitlines())) <= widest


def test_color_changes_nothing_else(cuwhy, nvcc):
    plain, colored = cuwhy(nvcc(DEMO)).stdout, cuwhy(nvcc(DEMO), "--color=always").stdout
    assert colored != plain == re.sub(r"\x1b\[[\d;]*m", "", colored)
