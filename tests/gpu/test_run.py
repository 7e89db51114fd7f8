"""`cuwhy run` on real programs."""

import importlib.util
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE.parent.parent / "bench" / "run_programs"
FRAMES = HERE.parent.parent / "examples" / "frames.cu"


def needs(module):
    return pytest.mark.skipif(not importlib.util.find_spec(module), reason=f"needs {module}")


@pytest.fixture(scope="module")
def app(nvcc):
    return nvcc(HERE / "watched.cu", "-std=c++20", kind="-link", arch="native")


@pytest.fixture
def watch(cuwhy, tmp_path):
    def run(*command, options=(), **more):
        cuwhy("run", "--format", "json", "-o", tmp_path / "run.json", *options, "--", *command, **more)
        return json.loads((tmp_path / "run.json").read_text())

    return run


def named(report, name):
    (kernel,) = (kernel for kernel in report["kernels"] if kernel["bare_name"] == name)
    return kernel


def first_finding(report):
    first = report["ranking"][0]
    return report["kernels"][first["kernel"]]["findings"][first["finding"]]


def warnings(kernel):
    return [finding["rule"] for finding in kernel["findings"] if finding["severity"] == "warning"]


def is_planted(finding, source):
    line = source.read_text().split("\n")[finding["line"] - 1]
    return Path(finding["file"]).name == source.name and f"planted: {finding['rule']}" in line


@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
def test_a_split_store_into_pinned_memory_comes_first(watch, nvcc, loading):
    program = nvcc(FRAMES, kind="-link", arch="native")
    report = watch(program, env={"CUDA_MODULE_LOADING": loading})
    assert is_planted(first_finding(report), FRAMES)
    assert first_finding(report)["pinned"]
    assert not any(finding["pinned"] for finding in named(report, "pack_preview")["findings"])
    assert [named(report, name)["launches"] for name in ("pack_frame", "pack_preview", "fade")] == [5, 5, 20]
    assert named(report, "pack_frame")["block"] == [32, 8, 1]
    assert report["basis"]["total_us"] == "measured"


def test_text_names_the_pinned_argument(cuwhy, nvcc):
    text = cuwhy("run", "--", nvcc(FRAMES, kind="-link", arch="native")).stdout
    assert text.startswith("first pixel: ")
    assert text.index("argument 2 is in pinned host memory") < text.index("warning[split-store]")
    assert text.endswith("ended with exit status 0\n")


def test_threads_and_streams_lose_no_launch(watch, app):
    configs = named(watch(app, "threads"), "spin")["shapes"]
    assert sorted((config["grid"][0], config["launches"]) for config in configs) == [(i, 2000) for i in (1, 2, 3, 4)]


def test_every_form_of_launch_is_seen_and_a_refused_one_is_not(watch, app):
    report = watch(app, "forms")
    configs = sorted(named(report, "spin")["shapes"], key=lambda config: config["grid"])
    assert [(config["block"], config["dynamic_shared_bytes"], config["launches"]) for config in configs] == [
        ([32, 1, 1], 0, 1),
        ([64, 1, 1], 100, 1),
        ([8, 4, 2], 0, 1),
    ]
    assert all(config["memory"] == ["device", None] for config in configs)
    assert (named(report, "nothing")["launches"], named(report, "nothing")["findings"]) == (1, [])


def test_kinds_of_memory_are_told_apart_as_they_change(watch, app):
    memories = [config["memory"] for config in named(watch(app, "memory"), "places")["shapes"]]
    assert sorted(memories, key=str) == [
        ["device", "pinned", "managed", "pinned", "device", None],
        ["device", "pinned", "managed", None, "pinned", None],
    ]


def test_each_node_of_a_graph_has_its_own_time_and_arguments(watch, app):
    report = watch(app, "graph")
    long, brief = named(report, "spin")["shapes"]
    assert [(config["memory"][0], config["launches"]) for config in (long, brief)] == [("pinned", 7), ("device", 7)]
    assert (named(report, "spin")["launches"], named(report, "nothing")["launches"]) == (14, 7)


def test_nested_and_updated_graphs(watch, app):
    report = watch(app, "nested")
    assert [(config["memory"], config["launches"]) for config in named(report, "strided")["shapes"]] == [
        (["pinned", "device"], 5)
    ]
    configs = named(report, "spin")["shapes"]
    assert sorted((config["memory"][0], config["launches"]) for config in configs) == [("device", 2), ("pinned", 3)]


def test_launch_configurations_are_bounded_but_a_late_costly_one_is_kept(watch, app):
    kernel = named(watch(app, "configs"), "spin")
    assert (kernel["timed_launches"], len(kernel["shapes"]), kernel["block"]) == (101, 32, [96, 1, 1])


def test_the_driver_api_and_two_cubins_with_one_name(watch, nvcc):
    kernel = 'extern "C" __global__ void k(float *p) { p[(blockIdx.x * 256 + threadIdx.x) * %d] = 1; }'
    host = """#include <cuda.h>
        int main(int, char **paths) {
            CUcontext context; CUdeviceptr p; CUmodule modules[2]; CUfunction k;
            cuInit(0); cuDevicePrimaryCtxRetain(&context, 0); cuCtxSetCurrent(context); cuMemAlloc(&p, 1 << 27);
            size_t size = sizeof p;
            void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &p, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, 0};
            for (int round = 0; round < 2; round++) {
                for (int i = 0; i < 2; i++) cuModuleLoad(&modules[i], paths[1 + (i ^ round)]);
                for (int i = 0; i < 2; i++) {
                    cuModuleGetFunction(&k, modules[i], "k");
                    for (int n = 0; n <= (i ^ round); n++) cuLaunchKernel(k, 4096, 1, 1, 256, 1, 1, 0, 0, 0, extra);
                }
                if (cuCtxSynchronize()) return 1;
                for (int i = 0; i < 2; i++) cuModuleUnload(modules[i]);
            }
        }"""
    cubins = [nvcc(kernel % stride, arch="native") for stride in (1, 32)]
    kernels = watch(nvcc(host, "-lcuda", kind="-link", arch="native"), *cubins)["kernels"]
    assert {kernel["launches"]: "uncoalesced" in warnings(kernel) for kernel in kernels} == {2: False, 4: True}
    assert all(kernel["shapes"][0]["memory"] == ["device"] for kernel in kernels)


def test_input_output_and_a_failing_status_pass_through(cuwhy, app):
    done = cuwhy("run", "--", app, "echo", 3, input="hello\n", status=2)
    assert done.stdout.startswith("hello\n") and "6 launches of 1 kernel" in done.stdout
    assert "failed with exit status 3" in done.stderr


def test_a_crashing_kernel_is_still_analysed(watch, app):
    report = watch(app, "crash", status=2)
    assert (report["program"]["status"], first_finding(report)["rule"]) == (9, "uncoalesced")


def test_a_signal_reaches_the_program_which_still_reports(cuwhy, app, tmp_path):
    command = [cuwhy.path, "run", "--format", "json", "-o", tmp_path / "run.json", "--", app, "signal"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
        assert running.stdout.readline() == "ready\n"
        running.terminate()
        assert running.wait(60) == 2
    report = json.loads((tmp_path / "run.json").read_text())
    assert (report["program"]["signal"], named(report, "nothing")["timed_launches"]) == (signal.SIGTERM, 1)
    assert "may be missing" in report["remarks"][0]


def test_a_program_that_aborts_at_once_still_reports(watch, app):
    report = watch(app, "abort", status=2)
    assert (report["program"]["signal"], named(report, "strided")["timed_launches"]) == (signal.SIGABRT, 1)


def test_a_closed_family_s_name_keeps_its_whole_cubin_from_being_read(watch, nvcc):
    source = """extern "C" __global__ void ampere_sgemm_32x32_nn() {}
        __global__ void helper() {}
        int main() { helper<<<1, 1>>>(); return cudaDeviceSynchronize(); }"""
    kernel = named(watch(nvcc(source, kind="-link", arch="native")), "helper")
    assert (kernel["closed_library"], kernel["timed_launches"], kernel["findings"]) == ("cuBLAS", 1, None)


def test_ptx_that_the_driver_compiles_and_a_shared_runtime(watch, nvcc):
    flags = ["-std=c++20", "-gencode=arch=compute_75,code=compute_75", "-cudart=shared", "--default-stream=per-thread"]
    report = watch(nvcc(HERE / "watched.cu", *flags, kind="-link", arch=None), "strided")
    assert warnings(named(report, "strided")) == ["uncoalesced"]


def test_child_processes_add_up(watch, app):
    report = watch("sh", "-c", '"$0" fork & "$0" fork; wait', app)
    assert (report["program"]["processes"], named(report, "nothing")["timed_launches"]) == (2, 4)
    assert report["remarks"] == []


def test_a_rank_writes_a_file_of_its_own(cuwhy, app, tmp_path):
    ranks = {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 4}
    cuwhy("run", "-o", tmp_path / "run.txt", "--", app, "strided", env=ranks)
    assert [path.name for path in tmp_path.iterdir()] == ["run.rank3.txt"]


def test_gates_and_filters(cuwhy, watch, app):
    cuwhy("run", "--fail-on", "warning", "--", app, "strided", status=1)
    assert [kernel["bare_name"] for kernel in watch(app, "graph", options=["--kernel", "no*"])["kernels"]] == [
        "nothing"
    ]


def test_each_reason_for_seeing_nothing_is_given(cuwhy, app):
    assert "never reported in" in cuwhy("run", "--", "true", status=2).stderr
    assert "no launch of a kernel" in cuwhy("run", "--", app, "idle", status=2).stderr
    assert "cannot run it" in cuwhy("run", "--", "./absent", status=2).stderr
    assert "CUWHY_CUPTI" in cuwhy("run", "--", app, "graph", env={"CUWHY_CUPTI": "/absent.so"}, status=2).stderr


@needs("triton")
def test_triton_variants_pytorch_and_cublas(watch):
    report = watch(sys.executable, PROGRAMS / "with_triton.py")
    assert is_planted(first_finding(report), PROGRAMS / "with_triton.py")
    variants = {kernel["launches"]: kernel for kernel in report["kernels"] if kernel["name"] == "pick"}
    assert {launches: "uncoalesced" in warnings(kernel) for launches, kernel in variants.items()} == {5: True, 7: False}
    closed = [kernel for kernel in report["kernels"] if kernel["closed_library"]]
    assert closed and all(kernel["total_us"] > 0 and kernel["findings"] is None for kernel in closed)
    assert all("cublas" in kernel["closed_library"].lower() for kernel in closed)
    assert named(report, "reduce_kernel")["instructions"] > 0


@needs("torch")
def test_no_cubin_of_a_closed_library_is_saved(cuwhy):
    script = """if True:
        import glob, os, torch
        square = torch.empty(512, 512, device="cuda")
        square @ square
        torch.cuda.synchronize()
        print([os.path.splitext(path)[1] for path in glob.glob(os.environ["CUWHY_TRACE_FOLDER"] + "/*[ne]")])"""
    assert cuwhy("run", "--", sys.executable, "-c", script).stdout.startswith("['.trace']\n")


@needs("torch")
def test_a_pytorch_graph_in_a_forked_worker(watch):
    script = """if True:
        import multiprocessing, torch
        def work():
            square, graph = torch.empty(512, 512, device="cuda"), torch.cuda.CUDAGraph()
            square @ square
            with torch.cuda.graph(graph):
                result = (square @ square).relu()
            for _ in range(6):
                graph.replay()
            result.sum().item()
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()"""
    kernels = watch(sys.executable, "-c", script)["kernels"]
    (relu,) = (kernel for kernel in kernels if "clamp" in kernel["name"])
    assert (relu["timed_launches"], relu["shapes"][0]["memory"][-1]) == (6, "device") and relu["instructions"] > 0
    assert {kernel["timed_launches"] for kernel in kernels if kernel["closed_library"]} == {7}


@needs("cupy")
def test_a_problem_in_a_cupy_kernel_is_found_by_line(watch):
    assert is_planted(first_finding(watch(sys.executable, PROGRAMS / "with_cupy.py")), PROGRAMS / "with_cupy.py")


SCATTER = """
__global__ void scatter(float *table, float *sums, const float *in, const int *rows, int width, int period)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, sample = i / width, x = i % width;
    atomicAdd(&table[rows[sample] * width + x], in[i]);
    atomicAdd(&sums[sample % period * width + x], in[i]);
}
__global__ void pick(int *rows) { int i = blockIdx.x * 256 + threadIdx.x; rows[i] = i * 2654435761u >> 15; }
int main()
{
    enum { SAMPLES = 32768, WIDTH = 640, ROWS = 1 << 17 };
    float *table, *sums, *in;
    int *rows;
    cudaMalloc(&table, 4 * ROWS * WIDTH), cudaMalloc(&sums, 4 * 1000 * WIDTH), cudaMalloc(&in, 4 * SAMPLES * WIDTH);
    cudaMalloc(&rows, 4 * SAMPLES);
    pick<<<SAMPLES / 256, 256>>>(rows);
    for (int round = 0; round < 5; round++)
        scatter<<<SAMPLES * WIDTH / 256, 256>>>(table, sums, in, rows, WIDTH, 1000);
    return cudaDeviceSynchronize();
}
"""


def test_atomics_all_over_a_large_table_are_limited_by_dram(cuwhy, nvcc, tmp_path):
    cuwhy("run", "--format", "json", "-o", tmp_path / "run.json", "--", nvcc(SCATTER, kind="-link", arch="native"))
    kernel = json.loads((tmp_path / "run.json").read_text())["kernels"][0]
    assert kernel["limit"]["kind"] == "dram"
    assert "warning" not in [finding["severity"] for finding in kernel["findings"]]
