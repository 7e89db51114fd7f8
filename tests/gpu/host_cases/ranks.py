"""Ranks that share one GPU, for torchrun. Rank r runs tanh 10 * (r + 1) times, which tells their reports apart."""

import datetime

import torch
import torch.distributed as dist

dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=60))
rank = dist.get_rank()
values = torch.ones(1 << 18, device="cuda")
for _ in range(10):
    for _ in range(rank + 1):
        values = values.tanh()
    dist.all_reduce(values)
print(f"rank={rank} check={values[0].item():.6g}")
dist.destroy_process_group()
