"""`cuwhy capture` on real programs: what it saves replays bit for bit, and what cannot is refused."""

import importlib.util
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.untimed

HERE = Path(__file__).resolve().parent
REPRODUCED = "reproduces the program's results bit for bit"


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(HERE / "capture_cases.cu", "-std=c++17", kind="-link", arch="native")


@pytest.fixture
def capture(cuwhy, tmp_path):
    """Captures a command. A file must be there exactly if that succeeded, and the program must run to its end."""

    def run(*command, options=(), status=0, **more):
        file = tmp_path / "launch.cuwhy"
        done = cuwhy("capture", *options, "-o", file, "--", *command, status=status, **more)
        assert list(tmp_path.glob("launch*")) == ([] if status else [file])
        assert "program finished" in done.stdout
        return " ".join((done.stderr if status else done.stdout).split())

    return run


@pytest.mark.parametrize(
    ("case", "saved"),
    [
        ("list", "memory reached through argument 1"),
        ("texture", "3 textures"),
        ("surface", "1 surface"),
        ("globals", "memory reached through weights"),
        ("pinned", "pinned"),
        ("managed", "managed"),
        ("pool", "argument 1"),
        ("indices", "2 ranges"),
        ("shared", "65536 bytes of dynamic shared memory"),
        ("cooperative", "cooperative"),
        ("cluster", "clusters of 2"),
    ],
)
def test_a_launch_replays_bit_for_bit(capture, program, case, saved):
    report = capture(program, case, options=["--kernel", f"{case}_kernel", "--index", 0])
    assert REPRODUCED in report
    assert saved in report


def test_the_costliest_launch_is_the_default(capture, program):
    report = capture(program, "several")
    assert "launch 2 of spin_kernel" in report
    assert REPRODUCED in report


def test_an_index_picks_the_launch(capture, program):
    report = capture(program, "several", options=["--index", 3])
    assert "launch 3 of spin_kernel" in report
    assert "4x1x1 blocks" in report


def test_a_kernel_that_reads_the_clock_is_said_to_differ(capture, program):
    report = capture(program, "clock")
    assert REPRODUCED not in report
    assert "differs from the program's in argument 1" in report


@pytest.mark.parametrize("options", [[], ["--kernel", "spin_kernel", "--index", 0]])
def test_a_graphs_node_is_saved_and_said_to_be_unverified(capture, cuwhy, program, tmp_path, options):
    report = capture(program, "graph", options=options)
    assert "graph node 0 of spin_kernel" in report and "not verified" in report
    source = HERE / "capture_cases.cu"
    done = cuwhy("bench", source, source, "--force", "--kernel", "spin_kernel", "--launch", tmp_path / "launch.cuwhy")
    assert "not verified" in " ".join(done.stdout.split())


def test_one_of_several_processes_writes(capture, program):
    command = ["sh", "-c", '"$0" list & "$0" list & wait', program]
    assert REPRODUCED in capture(*command, options=["--kernel", "list_kernel", "--index", 0])


def test_a_kernels_printf_is_not_repeated_by_the_replay(capture, program):
    report = capture(program, "speak", options=["--kernel", "speak_kernel", "--index", 0])
    assert REPRODUCED in report
    assert report.count("the kernel speaks") == 1


# Preloaded into cuwhy. Once the capture is saved, it hides the GPU from the children that cuwhy forks.
SPOILER = """
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static void hide_gpu()
{
    if (!access("launch", F_OK) && (getenv("SPOIL_RETRY") || !getenv("CUWHY_RESTARTED")))
        setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
}

static int unused = pthread_atfork(nullptr, nullptr, hide_gpu);
"""


@pytest.mark.parametrize("is_lasting", [False, True])
def test_a_failed_check_is_tried_once_more_without_the_program(cuwhy, nvcc, program, tmp_path, is_lasting):
    spoiler = nvcc(SPOILER, "-x", "c++", "-Xcompiler", "-fPIC", "--cudart", "none", kind="-shared")
    env = {"LD_PRELOAD": spoiler, **({"SPOIL_RETRY": 1} if is_lasting else {})}
    words = ("capture", "--kernel", "spin_kernel", "--index", 3, "-o", "launch", "--", program, "several")
    done = cuwhy(*words, cwd=tmp_path, env=env, status=2 if is_lasting else 0)
    assert done.stderr.count("starting again") == 1
    assert done.stdout.count("program finished") == done.stdout.count("Saved launch 3 of spin_kernel") == 1
    assert (REPRODUCED in done.stdout) != is_lasting
    assert ("was saved, but its replay failed" in done.stderr) == is_lasting
    assert (tmp_path / "launch").exists()


@pytest.mark.parametrize(
    ("case", "options", "reason"),
    [
        ("indices", ["--max-size", 1000], "--max-size"),
        ("global_pointer", [], "holds the address of the global"),
        ("mipmap", [], "mipmap"),
        ("pageable", ["--kernel", "pool_kernel", "--index", 0], "pageable"),
        ("several", ["--kernel", "absent"], "no kernel"),
        ("several", ["--kernel", "spin_kernel", "--index", 9], "4 times"),
    ],
)
def test_refusals_say_why(capture, program, case, options, reason):
    assert reason in capture(program, case, options=options, status=2)


needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")


@needs_torch
@pytest.mark.parametrize(("kernel", "expandable"), [("*elementwise*", False), ("scale_rows", True)])
def test_pytorch_and_triton(capture, kernel, expandable):
    report = capture(
        sys.executable,
        HERE / "capture_torch.py",
        options=["--kernel", kernel, "--index", 0],
        env={"PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{expandable}"},
    )
    assert REPRODUCED in report


@needs_torch
def test_a_closed_librarys_kernel_is_refused(capture):
    report = capture(sys.executable, HERE / "capture_torch.py", options=["--kernel", "*gemm*", "--index", 0], status=2)
    assert "closed" in report


@pytest.mark.parametrize(
    ("case", "old", "new", "outputs"),
    [
        (
            "globals",
            "offsets[threadIdx.x % 2]",
            "offsets[(threadIdx.x + 2 * blockDim.x + blockIdx.x) % 2]",
            "identical",
        ),
        ("globals", "{3, 4}", "{3, 5}", "different"),
        ("texture", "* one +", "* (one + blockIdx.x) +", "identical"),
    ],
)
def test_another_build_gets_the_globals_and_textures(capture, cuwhy, program, tmp_path, case, old, new, outputs):
    source, edited, kernel = HERE / "capture_cases.cu", tmp_path / "edited.cu", ["--kernel", f"{case}_kernel"]
    assert old in source.read_text()
    edited.write_text(source.read_text().replace(old, new))
    capture(program, case, options=[*kernel, "--index", 0])
    report = cuwhy.json("bench", source, edited, *kernel, "--force", "--launch", tmp_path / "launch.cuwhy")
    assert report["kernels"][0]["variants"][1]["outputs"] == outputs
