"""Holds the model's predictions to the times that the kernels of tests/kernels/timed took on real GPUs."""

import csv
import functools
import math
import random
import re
import statistics
from pathlib import Path

import pytest

TIMED = Path(__file__).parent / "kernels" / "timed"
CARDS = {
    path.stem: {row["kernel"]: row for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t")}
    for path in sorted(TIMED.glob("*.tsv"))
}
CASES = [(card, kernel) for card, rows in CARDS.items() for kernel in rows]

# Errors are factors, the same either way. Without its pipe's limit, an integer or FP64 kernel is only twice as fast.
MEDIAN_ERROR, WORST_ERROR = 1.08, 1.8


@pytest.fixture(scope="module")
def limits(cuwhy):
    @functools.cache
    def on(card):
        kernels = cuwhy.kernels(TIMED / "timed.cu", "--arch", "sm_90", "--gpu", card)
        return {name: kernel["limit"] for name, kernel in kernels.items()}

    return on


def error(limits, card, kernel):
    ratio = limits(card)[kernel]["predicted_us"] / float(CARDS[card][kernel]["us"])
    return max(ratio, 1 / ratio)


def test_every_kernel_was_timed(limits):
    assert CARDS
    for card, rows in CARDS.items():
        assert rows.keys() == limits(card).keys()


@pytest.mark.parametrize("card", CARDS)
def test_the_median_error_is_small(limits, card):
    assert statistics.median(error(limits, card, kernel) for kernel in CARDS[card]) < MEDIAN_ERROR


@pytest.mark.parametrize(("card", "kernel"), CASES)
def test_the_time_is_close(limits, card, kernel):
    assert error(limits, card, kernel) < WORST_ERROR, (CARDS[card][kernel], limits(card)[kernel])


@pytest.mark.parametrize(("card", "kernel"), CASES)
def test_the_limit_is_the_one_that_the_kernel_was_built_to_have(limits, card, kernel):
    limit = limits(card)[kernel]
    assert limit["kind"] == CARDS[card][kernel]["limit"], limit["message"]


# What the sampled warps execute, against plain evaluation.

MASK = 0xFFFFFFFF


def random_number(rng, depth):
    """An expression of the thread's index t and the arguments a and b that means the same in C and in Python."""
    if not depth:
        return rng.choice("ttab")
    x, y = random_number(rng, depth - 1), random_number(rng, rng.randrange(depth))
    small, shift = rng.choice([3, 5, 7, 12, 100]), rng.randint(1, 9)
    forms = [f"{x} * {y}", f"{x} + {y}", f"{x} - {y}", f"{x} ^ {y}", f"{x} << {shift}", f"{x} >> {shift}"]
    forms += [f"{x} % {small}", f"{x} / {small}", f"{x} / ({y} | 1)", f"{x} % ({y} | 1)", f"min({x}, {y})"]
    return f"(({rng.choice(forms)}) & MASK)"


def debug_of(cuwhy, source, arch, nvcc, *options):
    printed = cuwhy("check", nvcc(source, "-w", arch=arch), "--debug", *options).stderr
    return dict(re.findall(r"^== (\w+).*\n((?:[^=].*\n)*)", printed, re.M))


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
@pytest.mark.parametrize(("kind", "mask"), [("unsigned", MASK), ("unsigned long long", 2**64 - 1)])
def test_sectors_match_plain_evaluation(cuwhy, nvcc, arch, kind, mask):
    rng = random.Random(15)
    numbers = [random_number(rng, 3) for _ in range(25)]
    a, b = 0x1E3779B99F4A7C15 & mask, 1000003
    source = f"#define MASK ({kind})-1\n" + "".join(
        f"__global__ void k{i}(float *out, {kind} a, {kind} b) {{ {kind} t = threadIdx.x; out[{number} % 211] = 1; }}\n"
        for i, number in enumerate(numbers)
    )
    kernels = debug_of(cuwhy, source, arch, nvcc, "--grid=1", "--block=32", f"--arg=a={a}", f"--arg=b={b}")
    for i, number in enumerate(numbers):
        places = {eval(number.replace("/", "//"), {"t": t, "a": a, "b": b, "MASK": mask}) % 211 for t in range(32)}
        (sectors,) = re.findall(r"followed: .* (\S+) sectors", kernels[f"k{i}"])
        assert float(sectors) == len({place // 8 for place in places}), number


LOOPS = {
    "for (int i = 0; i < n; i++)": lambda n: n,
    "for (int i = n; i != 0; i--)": lambda n: n,
    "for (size_t i = 3; i <= n; i += 7)": lambda n: (n - 3) // 7 + 1,
    "for (int i = threadIdx.x; i < n; i += blockDim.x)": lambda n: -(-n // 32),
    "for (float *i = out; i < out + n; i += 2)": lambda n: -(-n // 2),
    "for (int i = n; i; i /= 3)": lambda n: math.floor(math.log(n, 3)) + 1,
    "for (int j = 0; j < 300; j++) for (int i = 0; i < j; i++)": lambda n: 300 * 299 // 2,
}


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
@pytest.mark.parametrize("n", [5, 1000, 3000001])
def test_long_loops_are_counted_from_a_part_of_them(cuwhy, nvcc, arch, n):
    source = "".join(
        f"__global__ void k{i}(float *out, int n) {{ {loop} ((volatile float *)out)[threadIdx.x] = 1; }}\n"
        for i, loop in enumerate(LOOPS)
    )
    kernels = debug_of(cuwhy, source, arch, nvcc, "--grid=1", "--block=32", f"--arg=n={n}")
    for i, (loop, iterations) in enumerate(LOOPS.items()):
        stores = sum(map(float, re.findall(r"followed: (\S+) executions", kernels[f"k{i}"])))
        assert stores == pytest.approx(iterations(n), rel=0.05), loop


def test_a_loop_that_data_ends_is_called_a_guess(cuwhy, nvcc):
    source = "__global__ void chase(int *next) { int at = threadIdx.x; while (next[at]) at = next[at]; *next = at; }"
    (kernel,) = cuwhy.kernels(nvcc(source), "--grid=1000", "--block=256").values()
    assert "guessed" in kernel["limit"]["message"]


def test_without_a_grid_there_is_a_limit_but_no_time(cuwhy, nvcc):
    source = (
        "__global__ void copy(float4 *to, float4 *from) { int i = blockIdx.x * 256 + threadIdx.x; to[i] = from[i]; }"
    )
    (kernel,) = cuwhy.kernels(nvcc(source)).values()
    assert (kernel["limit"]["kind"], kernel["limit"]["predicted_us"]) == ("dram", None)


def test_a_slower_gpu_takes_longer(cuwhy, nvcc):
    source = "__global__ void fill(float4 *out) { out[blockIdx.x * 256 + threadIdx.x] = {}; }"
    cubin, launch = nvcc(source, arch="sm_89"), ("--grid=262144", "--block=256")
    l4, rtx = (cuwhy.kernels(cubin, *launch, "--gpu", gpu)["fill"]["limit"] for gpu in ("L4", "RTX 4090"))
    assert 3 < l4["predicted_us"] / rtx["predicted_us"] < 4  # 300 and 1008 GB/s
    assert l4["floor_us"] < l4["predicted_us"]


def test_a_test_of_data_for_equality_does_not_hide_the_rest_of_the_kernel(cuwhy, nvcc):
    source = """__global__ void k(float *data) {
        float x = data[blockIdx.x * 256 + threadIdx.x];
        if (x != 1) %s;
        for (int i = 0; i < 4000; i++) x = x * x + data[0];
        data[blockIdx.x * 256 + threadIdx.x] = x;
    }"""
    for way_out in ("return", "__trap()"):
        (kernel,) = cuwhy.kernels(nvcc(source % way_out), "--grid=8192", "--block=256").values()
        assert kernel["limit"]["kind"] == "compute"


# A matrix product, whose threads each copy 16 bytes of a tile for each step.
TILES = """
#include <cuda_pipeline.h>
template <bool ASYNC> __device__ __forceinline__ void product(float *c, const float *a, const float *b, int n)
{
    __shared__ float4 tiles[2][256];
    int t = threadIdx.x, own = t / 4 * n + t % 4 * 4;
    float sum[4][4] = {};
    for (int k = 0; k < n; k += 16) {
        const float *from[] = {a + blockIdx.y * 64 * n + own + k, b + blockIdx.x * 64 * n + own + k};
        for (int i = 0; i < 2; i++)
            if (ASYNC)
                __pipeline_memcpy_async(&tiles[i][t], from[i], 16);
            else
                tiles[i][t] = *(const float4 *)from[i];
        if (ASYNC)
            __pipeline_commit(), __pipeline_wait_prior(0);
        __syncthreads();
        for (int s = 0; s < 16; s++)
            for (int i = 0; i < 16; i++)
                sum[i / 4][i % 4] += (&tiles[0][s * 16 + t / 16].x)[i / 4] * (&tiles[1][s * 16 + t % 16].x)[i % 4];
        __syncthreads();
    }
    for (int i = 0; i < 16; i++)
        c[(blockIdx.y * 64 + t / 16 * 4 + i / 4) * n + blockIdx.x * 64 + t % 16 * 4 + i % 4] = sum[i / 4][i % 4];
}
__global__ void plain(float *c, const float *a, const float *b, int n) { product<false>(c, a, b, n); }
__global__ void async(float *c, const float *a, const float *b, int n) { product<true>(c, a, b, n); }
"""


@pytest.mark.parametrize("n", [4096, 4096 + 16, 4096 + 32, 4096 + 48])
def test_dram_moves_a_tile_once_however_it_is_copied_and_sampled(cuwhy, nvcc, n):
    kernels = cuwhy.kernels(nvcc(TILES), "--grid=64,64", "--block=256", f"--arg=n={n}", "--gpu=h100")
    plain, copied = (kernels[name]["limit"] for name in ("plain", "async"))
    for limit in plain, copied:
        assert limit["uses"]["dram"] * limit["predicted_us"] == pytest.approx(3 * 4096 * n * 4 / 3036e3, rel=0.2)
    assert copied["predicted_us"] == pytest.approx(plain["predicted_us"], rel=0.2)


def test_without_a_grid_a_product_is_limited_by_neither_dram_nor_its_epilogue(cuwhy, nvcc):
    for kernel in cuwhy.kernels(nvcc(TILES), "--block=256").values():
        assert kernel["limit"]["uses"]["dram"] < 0.3
        assert not [f for f in kernel["findings"] if f["severity"] == "warning"]
