"""The device's best rate of matrix multiplication, in floating-point operations a second."""

import time

import torch

from benchmarks.workers.task import Task, serve, wait_until_alone
from semaug.ops.devices import keep_freed_memory
from semaug.ops.linear import linear

TRIALS = 3


def best_rate(task: Task) -> float:
    keep_freed_memory()
    torch.set_num_threads(task.threads)
    sizes, repeats = ((4096, 8192), 20) if task.device == "cuda" else ((1024, 2048), 2)
    rates = []
    wait_until_alone()
    for size in sizes:
        left, right, product = torch.randn(3, size, size, device=task.device).to(getattr(torch, task.precision))
        for _ in range(TRIALS):
            product[0, 0].item()  # waits for the device
            began = time.perf_counter()
            for _ in range(repeats):
                product = linear(left, right)
            product[0, 0].item()
            rates.append(2 * size**3 * repeats / (time.perf_counter() - began))
    return max(rates)


if __name__ == "__main__":
    serve(best_rate)
