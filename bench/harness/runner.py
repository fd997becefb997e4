"""Worker processes: fill the compile caches in parallel, and contain a crash or a hang."""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from multiprocessing.pool import AsyncResult
from typing import Any

import torch

from bench.harness.ceilings import Ceilings
from bench.harness.measure import Result, measure
from bench.harness.tuning import DeviceLoss, Tuned, summarise_error
from bench.harness.workload import Inputs, Workload
from bench.peers import cub
from bench.peers.catalog import workloads

PRECOMPILE_LIMIT_S = 150
WORKLOAD_LIMIT_S = 60
MAX_WORKERS = 16

Lineup = Callable[[Workload], Workload]
"""Adds or removes contenders. It is sent to the worker, so it must be picklable."""

_processes = multiprocessing.get_context("spawn")


@lru_cache(maxsize=1)
def _inputs(name: str) -> Inputs:
    torch.cuda.empty_cache()
    return workloads()[name].make_inputs()


def _compile(name: str, contender: str, index: int) -> None:
    tuned = workloads()[name].contenders[contender]
    assert isinstance(tuned, Tuned)
    tuned.launch(*_inputs(name), **tuned.candidates[index])


def precompile(names: Sequence[str]) -> None:
    """Launch every tuning candidate once, on all cores, to fill Triton's disk cache.

    Failures are left for the measurement to meet and report.
    """
    jobs = [
        (name, label, index)
        for name in names
        for label, contender in workloads()[name].contenders.items()
        if isinstance(contender, Tuned)
        for index in range(len(contender.candidates))
    ]
    if not jobs:
        return
    deadline = time.monotonic() + PRECOMPILE_LIMIT_S
    with _processes.Pool(min(len(os.sched_getaffinity(0)), MAX_WORKERS, len(jobs))) as pool:
        needs_cub = any("cub" in workloads()[name].contenders for name in names)
        pending: list[AsyncResult[Any]] = [pool.apply_async(cub.build)] if needs_cub else []
        pending += [pool.apply_async(_compile, job) for job in jobs]
        for job in pending:
            job.wait(max(0.0, deadline - time.monotonic()))


def _measure(name: str, lineup: Lineup, ceilings: Ceilings) -> Result:
    try:
        result = measure(lineup(workloads()[name]), ceilings)
        torch.cuda.empty_cache()
    except (Exception, DeviceLoss) as error:
        return Result(name, failure=summarise_error(error))
    return result


def measure_all(names: Sequence[str], lineup: Lineup, ceilings: Ceilings) -> Iterator[Result]:
    """Measure workloads one by one in a single worker, which is replaced after a failure."""
    remaining = list(names)
    while remaining:
        with _processes.Pool(1) as pool:
            while remaining:
                name = remaining.pop(0)
                job = pool.apply_async(_measure, (name, lineup, ceilings))
                try:
                    result = job.get(WORKLOAD_LIMIT_S)
                except multiprocessing.TimeoutError:
                    result = Result(name, failure=f"crashed, or ran over {WORKLOAD_LIMIT_S} s")
                yield result
                if result.failure:
                    break
