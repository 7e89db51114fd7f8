"""A training step in PyTorch, run eagerly or, with the argument `graph`, as a CUDA graph."""

import sys

import torch

torch.manual_seed(0)
layers = [torch.nn.Linear(512, 512), torch.nn.LayerNorm(512), torch.nn.GELU(), torch.nn.Linear(512, 512)]
model = torch.nn.Sequential(*layers).cuda()
batch = torch.randn(8192, 512, device="cuda")


def step():
    model.zero_grad()
    loss = model(batch).softmax(-1).square().sum()
    loss.backward()
    for weights in model.parameters():  # torch.optim takes seconds to import
        weights.data -= 0.01 * weights.grad
    return loss


side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    loss = step().item()
torch.cuda.current_stream().wait_stream(side)
if sys.argv[1:] == ["graph"]:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = step()
    for _ in range(20):
        graph.replay()
    loss = result.item()
else:
    for _ in range(20):
        loss = step().item()
print(f"result {loss:.4f}")
print("program finished")
