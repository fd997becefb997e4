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

from bench.harness.case import normal

FLUSH_BYTES = 256 << 20
LEAD_IN_CYCLES = 400_000
"""About 0.2 ms of device spin before a sample, during which the host queues the call."""
LONGER_LEAD_INS = (1_600_000, 6_400_000)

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


class _Sampler:
    """Times one call, and starts again with a longer lead-in if the card had to wait for it."""

    def __init__(self, call: Callable[[], object], lead_in_cycles: int) -> None:
        self._call = call
        self._lead_ins = [lead_in_cycles, *(n for n in LONGER_LEAD_INS if n > lead_in_cycles)]
        self._has_been_in_time = False
        self._failures = 0

    def sample(self) -> float:
        """Return microseconds. Those of a call that waits for the card include its host time."""
        waits_for_card = self._failures >= 2 and not self._has_been_in_time
        for cycles in self._lead_ins[:1] if waits_for_card else self._lead_ins:
            microseconds, is_late = self._attempt(cycles)
            if not is_late:
                self._has_been_in_time = True
                return microseconds
        self._failures += 1
        return microseconds

    def _attempt(self, lead_in_cycles: int) -> tuple[float, bool]:
        start = torch.cuda.Event(enable_timing=True)
        end = torch.cuda.Event(enable_timing=True)
        # Flushing by reading leaves no dirty lines for the timed call to write back.
        _flush_buffer().sum()
        torch.cuda._sleep(lead_in_cycles)
        start.record()
        self._call()
        end.record()
        is_late = start.query()
        end.synchronize()
        return start.elapsed_time(end) * 1e3, is_late


def time_interleaved(
    calls: Mapping[Key, Callable[[], object]],
    min_rounds: int = 11,
    max_rounds: int = 101,
    budget_s: float = 0.5,
    warm_up_rounds: int = 2,
    lead_in_cycles: int = LEAD_IN_CYCLES,
) -> dict[Key, Timing]:
    """Time every call once a round, in shuffled order, so that all meet the same clocks."""
    samplers = {key: _Sampler(call, lead_in_cycles) for key, call in calls.items()}
    for _ in range(warm_up_rounds):
        for sampler in samplers.values():
            sampler.sample()
    samples: dict[Key, list[float]] = {key: [] for key in calls}
    shuffler = random.Random(0)
    deadline = time.monotonic() + budget_s
    for done in range(max_rounds):
        if done >= min_rounds and time.monotonic() > deadline:
            break
        for key in shuffler.sample(list(calls), len(calls)):
            samples[key].append(samplers[key].sample())
    return {key: _summarise(values) for key, values in samples.items()}


def _summarise(samples: list[float]) -> Timing:
    lower, median, upper = statistics.quantiles(samples, n=4, method="inclusive")
    return Timing(median, lower, upper, len(samples))
