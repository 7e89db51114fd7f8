"""Programs of PyTorch and Triton, for test_profile.py. The argument names one."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def pick_values(table, keys, target, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    key = tl.load(keys + at)
    value = tl.load(table + key)  # the gather
    tl.store(target + at, value * 2)


def pick():
    table = torch.ones(1 << 25, device="cuda")
    keys = torch.randint(len(table), (1 << 23,), device="cuda", dtype=torch.int32)
    target = torch.empty(len(keys), device="cuda")
    for _ in range(5):
        pick_values[(len(keys) // 1024,)](table, keys, target, 1024)
    assert target.eq(2).all()


def train():
    nn = torch.nn
    model = nn.Sequential(nn.Embedding(4096, 64), nn.LayerNorm(64), nn.GELU(), nn.Linear(64, 512)).cuda()
    tokens = torch.randint(4096, (1 << 15,), device="cuda")
    losses = []
    for _ in range(3):
        loss = nn.functional.cross_entropy(model(tokens), tokens % 512)
        model.zero_grad()
        loss.backward()
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.1 * weight.grad
        losses.append(loss.item())
    assert losses[-1] < losses[0]


def graph():
    values = torch.ones(1 << 25, device="cuda")
    recorded = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recorded):
        values.add_(1)
    for _ in range(20):
        recorded.replay()
    assert values[::4096].eq(21).all()


def multiply():
    matrix = torch.ones(4096, 4096, device="cuda")
    assert (matrix @ matrix)[0, 0].item() == 4096


{"pick": pick, "train": train, "graph": graph, "multiply": multiply}[sys.argv[1]]()
print("program finished")
