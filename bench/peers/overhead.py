"""Host-side costs: the time to launch a kernel, and Triton's time to compile one."""

import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import torch
import triton
import triton.language as tl

from bench.harness.case import normal
from bench.peers.matmul import triton_matmul

LAUNCHES = 200
"""Per batch: few enough that the launch queue never fills and blocks the host."""
BATCHES = 31
TINY = 128


@triton.jit
def _tiny_add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    at = tl.arange(0, block)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


def host_microseconds(launch: Callable[[], object]) -> float:
    """Return the median host time of one asynchronous launch."""
    batches = []
    for _ in range(BATCHES):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(LAUNCHES):
            launch()
        batches.append((time.perf_counter() - start) / LAUNCHES)
    return statistics.median(batches) * 1e6


def _cold_compile() -> dict[str, float]:
    compile_seconds = []
    a = normal(4096, 4096, dtype=torch.bfloat16)
    x = normal(TINY)
    with tempfile.TemporaryDirectory() as empty_cache:
        triton.knobs.cache.dir = empty_cache
        _tiny_add[(1,)](x, x, x, TINY, TINY)  # Keeps Triton's own start-up out of the figures.
        triton.knobs.compilation.listener = lambda times, **_: compile_seconds.append(
            times.total / 1e6
        )
        start = time.perf_counter()
        triton_matmul(a, a, tile=(128, 256, 64), warps=8, stages=3)
        torch.cuda.synchronize()
        first_call = time.perf_counter() - start
    return {
        "Triton cold matmul, source to cubin, s": sum(compile_seconds),
        "Triton cold matmul, whole first call, s": first_call,
    }


def measure_overheads() -> dict[str, float]:
    """Return launch costs, and the cost of one matmul configuration in a fresh process."""
    x, y, out = normal(TINY), normal(TINY), normal(TINY)
    a = normal(128, 128, dtype=torch.bfloat16)
    figures = {
        "PyTorch add(out=) launch, host µs": host_microseconds(lambda: torch.add(x, y, out=out)),
        "Triton add launch, host µs": host_microseconds(
            lambda: _tiny_add[(1,)](x, y, out, TINY, TINY)
        ),
        "PyTorch mm call, host µs": host_microseconds(lambda: torch.mm(a, a)),
        "Triton matmul call with three TMA descriptors, host µs": host_microseconds(
            lambda: triton_matmul(a, a, tile=(64, 128, 64), warps=4, stages=4)
        ),
    }
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return figures | pool.submit(_cold_compile).result()
