"""The card's measured ceilings, and the speed of light that follows from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import triton
import triton.language as tl

from bench.harness.case import Case, normal
from bench.harness.device import configure_libraries, multiprocessors
from bench.harness.timing import time_interleaved

STREAM_ELEMENTS = 1 << 29
FMA_STEPS = 8192
FP64_SHARE = 0.91
"""Of the fp32 FMA rate, which cuBLAS reaches on the fp64 tensor cores."""


@dataclass(frozen=True)
class Ceilings:
    """Bytes and FLOPs per second, and the time that the timer gives a trivial kernel."""

    copy_bandwidth: float
    read_bandwidth: float
    bf16_rate: float
    fp32_rate: float
    timer_floor_us: float

    def memory_us(self, case: Case) -> float:
        """Move reads paired with writes at the copy bandwidth, the rest at the read-only one."""
        written = min(sum(output.nbytes for output in case.outputs), case.least_bytes)
        paired = 2 * min(case.least_bytes - written, written)
        rest = case.least_bytes - paired
        return 1e6 * (paired / self.copy_bandwidth + rest / self.read_bandwidth)

    def arithmetic_us(self, case: Case) -> float:
        """Scale the measured rates by the architecture's ratios for the other types."""
        rates = {
            "fp32": self.fp32_rate,
            "fp64": self.fp32_rate * FP64_SHARE,
            "bf16": self.bf16_rate,
            "fp8": self.bf16_rate * 2,
            "tf32": self.bf16_rate / 2,
            "tf32x3": self.bf16_rate / 6,
        }
        return 1e6 * case.operations / rates[case.unit]


@triton.jit
def _copy(source: tl.tensor, target: tl.tensor, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(target + at, tl.load(source + at))


@triton.jit
def _read(source: tl.tensor, sums: tl.tensor, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(sums + tl.program_id(0), tl.sum(tl.load(source + at)))


@triton.jit
def _multiply_add(
    source: tl.tensor, target: tl.tensor, factor: float, steps: tl.constexpr, block: tl.constexpr
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    value = tl.load(source + at)
    for _ in tl.range(steps, loop_unroll_factor=64):
        value = tl.fma(value, factor, 0.25)
    tl.store(target + at, value)


def _per_second(amount: int, *calls: Callable[[], object]) -> float:
    timings = time_interleaved(dict(enumerate(calls)), max_rounds=31)
    return amount / min(timing.median for timing in timings.values()) * 1e6


def _bf16_rate(m: int, n: int, k: int) -> float:
    a, b = normal(m, k, dtype=torch.bfloat16), normal(n, k, dtype=torch.bfloat16)
    return _per_second(2 * m * n * k, partial(torch.mm, a, b.T))


def measure_ceilings() -> Ceilings:
    """Measure each ceiling as the best of a few ways to reach it, on random data."""
    configure_libraries()
    source = normal(STREAM_ELEMENTS)
    target = torch.empty_like(source)

    def stream(kernel: triton.JITFunction, block: int) -> Callable[[], object]:
        return partial(kernel[(STREAM_ELEMENTS // block,)], source, target, block, num_warps=8)

    programs, block = 64 * multiprocessors(), 1024
    multiply_add = partial(_multiply_add[(programs,)], source, target, -0.999, FMA_STEPS, block)
    # The last shape gives every multiprocessor the same number of 128x256 tiles.
    shapes = [(4096, 4096, 4096), (8192, 8192, 8192), (32 * multiprocessors(), 4096, 8192)]
    return Ceilings(
        copy_bandwidth=_per_second(
            2 * source.nbytes,
            partial(target.copy_, source),
            stream(_copy, 1024),
            stream(_copy, 4096),
        ),
        read_bandwidth=_per_second(
            source.nbytes, source.sum, stream(_read, 4096), stream(_read, 16384)
        ),
        bf16_rate=max(_bf16_rate(*shape) for shape in shapes),
        fp32_rate=_per_second(2 * FMA_STEPS * programs * block, multiply_add),
        timer_floor_us=time_interleaved({"trivial": target[:1].neg_})["trivial"].median,
    )
