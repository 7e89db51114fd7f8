"""Times a matrix product of Triton in several builds, each with a cache of its own under the folder given."""

import json
import os
import sys

import triton
import triton.language as tl

SIZE = 4096
BLOCKS = {"BM": 128, "BN": 128, "BK": 64}
SIZES = ["m", "n", "k"]


def product(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, PROMISE: tl.constexpr):
    if PROMISE:
        m = m // 16 * 16
        n = n // 16 * 16
        k = k // 16 * 16
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        steps = start + tl.arange(0, BK)
        left = tl.load(a + rows * k + steps[None, :], (rows < m) & (steps[None, :] < k), 0.0)
        right = tl.load(b + steps[:, None] * n + columns, (steps[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total.to(tl.float16), (rows < m) & (columns < n))


# num_stages, the arguments that Triton may not look at, and whether the kernel promises their alignment
BUILDS = {f"stages{stages}": (stages, [], False) for stages in (1, 2, 3, 4)}
BUILDS |= {"unaligned": (3, SIZES, False), "promised": (3, SIZES, True)}


def time_build(name, a, b, expected):
    stages, hidden, promise = BUILDS[name]
    os.environ["TRITON_CACHE_DIR"] = os.path.join(sys.argv[1], name)
    launch = triton.jit(product, do_not_specialize=hidden)[SIZE // BLOCKS["BM"], SIZE // BLOCKS["BN"]]
    c = expected.new_zeros(expected.shape)

    def run():
        launch(a, b, c, SIZE, SIZE, SIZE, **BLOCKS, PROMISE=promise, num_warps=8, num_stages=stages)

    milliseconds = triton.testing.do_bench(run, warmup=5, rep=30, return_mode="median")
    assert c.allclose(expected, rtol=0.01, atol=0.5)
    return milliseconds


if __name__ == "__main__":
    import torch

    a, b = torch.randn(2, SIZE, SIZE, device="cuda", dtype=torch.float16)
    print(json.dumps({name: time_build(name, a, b, a @ b) for name in BUILDS}))
