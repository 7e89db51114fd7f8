"""Times torch.compile of the same job, as examples/example.h times the kernels, and prints the "limit" rows."""

import statistics
import sys
from collections.abc import Callable

import torch

SIZES = [(1920, 1080, 100), (7680, 4320, 20)]  # width, height and runs in a graph, as in main.cu
SAMPLES = 9


def normalize(image: torch.Tensor) -> torch.Tensor:
    low, high = image.amin(), image.amax()
    return (image - low) * torch.where(high > low, 1 / (high - low), 0.0)


def time_job(job: Callable[[torch.Tensor], torch.Tensor], image: torch.Tensor, runs: int) -> float:
    """Microseconds for one run: the median launch of a graph of `runs`, after one launch to warm the caches."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(runs):
            job(image)  # each result is freed at once, so every run writes the same memory
    graph.replay()
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    milliseconds: list[float] = []
    for _ in range(SAMPLES):
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        milliseconds.append(start.elapsed_time(stop))
    return 1000 * statistics.median(milliseconds) / runs


def main() -> None:
    if not torch.cuda.is_available():
        print(f"{sys.argv[0]} needs an NVIDIA GPU, and PyTorch found none")
        return
    print(f"gpu: {torch.cuda.get_device_name()}")
    compiled = torch.compile(normalize, dynamic=False, fullgraph=True)
    for width, height, runs in SIZES:
        image = torch.rand(height, width, device="cuda") * 300 - 100
        torch.testing.assert_close(compiled(image), normalize(image))
        us = time_job(compiled, image, runs)
        gigabytes = 2 * image.nbytes / 1e9
        name = f"{width}x{height} torch.compile"
        print(f"{'limit':<8} {name:<48} {us:10.1f} us {1e6 * gigabytes / us:10.2f} GB/s")


if __name__ == "__main__":
    main()
