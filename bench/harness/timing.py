"""Device time of callables: CUDA events, a cold L2, interleaved rounds, medians."""

import random
import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import torch
from torch import Tensor

from bench.harness.workload import normal

FLUSH_BYTES = 256 << 20
LEAD_IN_CYCLES = 400_000
"""About 0.2 ms of device spin before each sample, during which the host queues the launch."""

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Timing:
    """Microseconds for one call."""

    median: float
    lower_quartile: float
    upper_quartile: float
    samples: int


@cache
def _flush_buffer() -> Tensor:
    return normal(FLUSH_BYTES // 4)


def _sample(call: Callable[[], object]) -> float:
    start = torch.cuda.Event(enable_timing=True)
    end = torch.cuda.Event(enable_timing=True)
    # Flushing by reading leaves no dirty lines for the timed call to write back.
    _flush_buffer().sum()
    torch.cuda._sleep(LEAD_IN_CYCLES)
    start.record()
    call()
    end.record()
    end.synchronize()
    return start.elapsed_time(end) * 1e3


def time_interleaved(
    calls: Mapping[Key, Callable[[], object]],
    min_rounds: int = 11,
    max_rounds: int = 101,
    budget_s: float = 0.5,
    warm_up_rounds: int = 2,
) -> dict[Key, Timing]:
    """Time every call once a round, in shuffled order, so that all meet the same clocks."""
    for _ in range(warm_up_rounds):
        for call in calls.values():
            _sample(call)
    samples: dict[Key, list[float]] = {key: [] for key in calls}
    shuffler = random.Random(0)
    deadline = time.monotonic() + budget_s
    for done in range(max_rounds):
        if done >= min_rounds and time.monotonic() > deadline:
            break
        for key in shuffler.sample(list(calls), len(calls)):
            samples[key].append(_sample(calls[key]))
    return {key: _summarise(values) for key, values in samples.items()}


def _summarise(samples: list[float]) -> Timing:
    lower, median, upper = statistics.quantiles(samples, n=4, method="inclusive")
    return Timing(median, lower, upper, len(samples))
