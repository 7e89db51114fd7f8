"""`cuwhy bench` on a GPU. The kernel traps unless its buffers were restored, so every test checks that too."""

import json
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("bench_cases.cu")


def line_of(comment):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(comment))


@pytest.fixture(scope="module")
def app(nvcc):
    return nvcc(SOURCE, kind="-link", arch="native")


@pytest.fixture(scope="module")
def launch(cuwhy, app, tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "launch"
    cuwhy("capture", "--kernel", "blend", "--index", 0, "-o", path, "--", app)
    return path


def variants(*options):
    """The source once plain, and once more for each string of options."""
    own = [word for number, words in enumerate(options, 2) for word in ("--only", number, *words.split())]
    return [SOURCE] * (len(options) + 1) + own


@pytest.fixture
def bench(cuwhy, launch):
    def run(*arguments, **options):
        report = cuwhy.json("bench", "--launch", launch, *arguments, **options)
        return {**report["kernels"][0], "remarks": " ".join(report["remarks"])}

    return run


def test_a_program_is_captured_and_its_kernel_timed(cuwhy, app, tmp_path):
    report = tmp_path / "report.json"
    done = cuwhy("bench", *variants("-DSTEPS=1024"), "--format", "json", "-o", report, "--", app)
    kernel = json.loads(report.read_text())["kernels"][0]
    first, second = kernel["variants"]
    assert (kernel["bare_name"], kernel["clock"]) == ("blend", "cupti")
    assert (second["verdict"], second["outputs"]) == ("slower", "identical")
    assert second["speedup_low"] < second["speedup"] < second["speedup_high"] < 0.5
    assert second["speedup"] == pytest.approx(first["us"] / second["us"], rel=0.1)
    assert first["changed_bytes"] == 8 << 20
    assert "timing 2 builds" in done.stderr


def test_identical_builds_are_timed_only_when_forced(bench):
    twin, other_block = bench(*variants("", "--block 32 --grid 65536"))["variants"][1:]
    assert (twin["verdict"], twin["rounds"], twin["outputs"]) == ("same", 0, "identical")
    assert (other_block["verdict"], other_block["outputs"], other_block["block"]) == ("slower", "identical", [32, 1, 1])
    forced = bench("--force", "--rounds", 50, *variants(""))["variants"][1]
    assert forced["rounds"] == 50
    assert forced["verdict"] in ("same", "unclear")


def test_a_crash_and_a_hang_do_not_stop_the_rest(bench):
    kernel = bench("--timeout", 1, *variants("-DCRASH", "-DHANG", "-DSTEPS=1024"), status=2)
    crash, hang, sound = kernel["variants"][1:]
    assert "ILLEGAL_ADDRESS" in crash["failure"]
    assert "time limit" in hang["failure"]
    assert crash["us"] is None and hang["speedup"] is None
    assert (sound["failure"], sound["verdict"]) == (None, "slower")


def test_outputs_are_close_or_different_by_the_tolerance(bench):
    close, different = bench(*variants("-DERROR=1e-6f", "-DERROR=1e-2f"))["variants"][1:]
    assert (close["outputs"], different["outputs"]) == ("close", "different")
    place = different["difference"]
    assert (place["offset"], place["differing"], place["expected"]) == (4000, 1, 43)
    assert place["actual"] == pytest.approx(43.42)
    assert bench("--tolerance", 0.1, *variants("-DERROR=1e-2f"))["variants"][1]["outputs"] == "close"
    assert bench("--type", "bytes", *variants("-DERROR=1e-6f"))["variants"][1]["outputs"] == "different"


def test_other_parameters_need_a_capture_of_their_own(cuwhy, nvcc, bench, launch, tmp_path):
    refusal = cuwhy("bench", "--launch", launch, *variants("-DBY_VALUE"), status=2).stderr
    assert "parameter 3" in refusal and "--only 2 --launch FILE" in refusal
    own = tmp_path / "own"
    app = nvcc(SOURCE, "-DBY_VALUE", kind="-link", arch="native")
    cuwhy("capture", "--kernel", "blend", "--index", 0, "-o", own, "--", app)
    kernel = bench(*variants("-DBY_VALUE -DSTEPS=1024"), "--launch", own)
    assert (kernel["variants"][1]["verdict"], kernel["variants"][1]["outputs"]) == ("slower", "identical")
    assert "capture of its own" in kernel["remarks"]


def test_removed_work_leads_the_report(cuwhy, launch, tmp_path):
    edited = tmp_path / "edited.cu"
    edited.write_text(SOURCE.read_text().replace("+= sum * (float)gain", "+= x * (float)gain"))
    text = cuwhy("bench", SOURCE, edited, "--launch", launch).stdout
    assert text.index("warning[work-removed]") < text.index("// the work") < text.index("speed-up")
    assert "at byte 0: 7 became 4" in " ".join(text.split())


def test_a_cold_cache_is_slower_than_a_warm_one(bench):
    """The kernel's 16 MiB must fit in L2."""
    warm, cold = (
        bench("--cache", cache, "-DSTEPS=1", *variants(""))["variants"][0]["us"] for cache in ("warm", "cold")
    )
    assert cold > 1.1 * warm


def test_binaries_renamed_kernels_globals_and_printf(bench, app, nvcc):
    renamed = nvcc(SOURCE, "-DKERNEL=renamed", "-DCOUNT", "-DTALK", kind="-ptx", arch="native")
    kernel = bench(app, renamed)
    assert kernel["variants"][1]["name"].startswith("renamed")
    assert kernel["variants"][1]["us"] > 0
    assert "writes a global" in kernel["remarks"]


def test_a_build_that_writes_pinned_memory_is_limited_by_pcie(cuwhy, app):
    assert "limit: PCIe" in " ".join(cuwhy("bench", app, app, "--", app, "pinned").stdout.split())


def test_without_cupti_events_are_used(bench):
    kernel = bench(*variants("-DSTEPS=1024"), env={"CUWHY_CUPTI": "/nonexistent"})
    assert (kernel["clock"], kernel["variants"][1]["verdict"]) == ("events", "slower")
    assert "come from events" in kernel["remarks"]


def test_counters_show_a_strided_load(bench):
    kernel = bench("--counters", *variants("-DSTRIDED"))
    if "are denied" in kernel["remarks"]:
        pytest.skip(kernel["remarks"])
    assert kernel["variants"][1]["counters"], kernel["remarks"]
    lines = {line["line"]: line for line in kernel["variants"][1]["counters"]}
    strided = lines[line_of("// strided")]
    assert strided["sectors"] == 8 * strided["ideal_sectors"] == 1 << 21
    assert lines[line_of("// the work")]["executed"] >= 64 * (1 << 21) // 32
    assert sum(line["samples"] for line in lines.values()) > 0


TWO_KERNELS = """
__global__ void heavy(float *x) { for (int k = 0; k < 20000; k++) x[threadIdx.x] = sinf(x[threadIdx.x]) + k; }
__global__ void light(float *x) { x[threadIdx.x] += 1; }
int main() { float *x; cudaMalloc(&x, 4096); heavy<<<1, 32>>>(x); light<<<1, 32>>>(x); return cudaDeviceSynchronize(); }
"""


def test_the_edited_kernel_is_timed_or_named_though_another_is_costlier(cuwhy, nvcc, tmp_path):
    program = nvcc(TWO_KERNELS, kind="-link", arch="native")
    (tmp_path / "old.cu").write_text(TWO_KERNELS)
    (tmp_path / "k.cu").write_text(TWO_KERNELS)
    commit_all(tmp_path)
    (tmp_path / "k.cu").write_text(TWO_KERNELS.replace("+= 1", "+= 2"))
    assert cuwhy("bench", "--git", "HEAD", "k.cu", "--", program, cwd=tmp_path).stdout.startswith("light (")
    text = " ".join(cuwhy("bench", "old.cu", "k.cu", "--", program, cwd=tmp_path).stdout.split())
    assert text.startswith("heavy (") and "changed other kernels than this one, such as light" in text


def commit_all(root):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "files"]):
        subprocess.run([*git, *words], cwd=root, check=True)


def test_a_header_is_timed_against_its_revision(cuwhy, launch, tmp_path):
    root, scratch = tmp_path / "project", tmp_path / "scratch"
    root.mkdir()
    scratch.mkdir()
    (root / "k.cu").write_text('#include "k.cuh"\n')
    (root / "k.cuh").write_text(SOURCE.read_text())
    (root / "compile_commands.json").write_text('[{"file": "k.cu", "command": "nvcc -c k.cu"}]')
    commit_all(root)

    def run(*arguments):
        words = ["bench", "--git", "HEAD", *arguments, "--launch", launch]
        output = cuwhy(*words, cwd=root, env={"TMPDIR": scratch}).stdout
        assert str(scratch) not in output
        return output

    (root / "k.cuh").write_text(SOURCE.read_text().replace("#define STEPS 64", "#define STEPS 1024"))
    past, present = json.loads(run("k.cuh", "-p", ".", "--format", "json"))["kernels"][0]["variants"]
    assert (past["input"], present["input"]) == ("HEAD:k.cuh", "k.cuh")
    assert (present["verdict"], present["outputs"]) == ("slower", "identical")

    (root / "k.cuh").write_text(SOURCE.read_text().replace("+= sum * (float)gain", "+= x * (float)gain"))
    text = run("k.cu")
    assert "warning[work-removed]" in text and "HEAD:k.cuh:" in text and "// the work" in text
    assert "HEAD:k.cu" in run("k.cu", "--format", "html")
