"""Launches kernels of PyTorch, Triton and cuBLAS, for test_capture.py."""

import torch
import triton
import triton.language as tl


@triton.jit
def scale_rows(source, target, columns: tl.constexpr):
    at = tl.program_id(0) * columns + tl.arange(0, columns)
    tl.store(target + at, tl.load(source + at) * 3)


matrix = torch.rand(8192, 1024).cuda()
summed = matrix + matrix
scaled = torch.empty_like(summed)
scale_rows[(8192,)](summed, scaled, 1024)
square = scaled[:1024] @ scaled[:1024]
assert torch.equal(scaled.cpu(), matrix.cpu() * 2 * 3)
print("program finished")
