"""Worker processes: fill the peers' compile caches in parallel, and contain a crash or a hang."""

import gc
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.pool import Pool
from typing import Any, TypeVar

import torch

from bench.harness.case import Case, Contender
from bench.harness.ceilings import Ceilings
from bench.harness.device import configure_libraries
from bench.harness.measure import DeviceLoss, Result, measure, summarise_error, wait_for
from bench.tile.contender import contender
from bench.tile.folder import CORES, Candidate
from bench.tile.programs import PROGRAMS

WARM_UP_LIMIT_S = 150
WORKLOAD_LIMIT_S = 75
MAX_WORKERS, MEMORY_SHARE = 16, 1 / 7
SHARES = 4
"""A tuned workload's peers have up to 20 settings, which this many processes compile."""

Teams = Mapping[str, Sequence[Candidate]]
"""The candidates of each compiler."""
Value = TypeVar("Value")


class WorkerError(Exception):
    """A job raised, crashed or ran too long."""


def _pool(processes: int) -> Pool:
    # Inductor would start as many processes again in each of them.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    # They fork from a server that has imported PyTorch, and has never touched the card.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    return context.Pool(processes)


def make_case(name: str) -> Case:
    """Return a workload's problem, with the same inputs and library settings in any process."""
    torch.cuda.empty_cache()
    configure_libraries(PROGRAMS[name].is_field)
    torch.manual_seed(0)
    return PROGRAMS[name].make_case()


def _warm_up(name: str, share: int, shares: int) -> None:
    """The measurement will meet any failure again, and report it."""
    torch.cuda.set_per_process_memory_fraction(MEMORY_SHARE)
    peers = make_case(name).peers
    for label in list(peers)[share::shares]:
        # cuDNN keeps nothing on disk, and its search takes all the memory that it can get.
        if not label.startswith("cudnn"):
            with suppress(Exception):
                peers[label]()
    del peers
    gc.collect()
    torch.cuda.empty_cache()


@contextmanager
def warming_up(names: Sequence[str]) -> Iterator[None]:
    """Call every peer once, on all cores and beside the body, to fill the compilers' caches."""
    # The field goes first, since torch.compile and CUB take longest.
    jobs = [(name, 0, 1) for name in names if PROGRAMS[name].is_field]
    jobs += [
        (name, i, SHARES) for name in names if not PROGRAMS[name].is_field for i in range(SHARES)
    ]
    if not jobs:
        yield
        return
    with _pool(min(CORES, MAX_WORKERS, len(jobs))) as pool:
        pending = [pool.apply_async(_warm_up, job) for job in jobs]
        yield
        deadline = time.monotonic() + WARM_UP_LIMIT_S
        for job in pending:
            job.wait(max(0.0, deadline - time.monotonic()))


def why_unusable(candidate: Candidate) -> str | None:
    """Return why the candidate cannot be loaded and launched here, or None if it can."""
    case = make_case(candidate.workload)
    try:
        contender(candidate, case)()
    except (OSError, RuntimeError) as error:
        return summarise_error(error)
    wait_for(f"{candidate.workload} {candidate.config}")
    return None


def measure_workload(name: str, teams: Teams, with_peers: bool, ceilings: Ceilings) -> Result:
    """Measure one workload, with the candidates that the teams have for it."""
    case = make_case(name)
    calls: dict[str, Contender] = dict(case.peers) if with_peers else {}
    for team, candidates in teams.items():
        own = (candidate for candidate in candidates if candidate.workload == name)
        calls |= {f"{team}/{each.config}": contender(each, case) for each in own}
    return measure(name, case, calls, ceilings, PROGRAMS[name].is_field)


def _guarded(job: Callable[..., Value], *arguments: Any) -> Value:
    try:
        return job(*arguments)
    except (Exception, DeviceLoss) as error:
        raise WorkerError(summarise_error(error)) from None


class Worker:
    """One process for all jobs, which is replaced after a failure."""

    def __init__(self) -> None:
        self._pool = _pool(1)

    def run(self, job: Callable[..., Value], *arguments: Any) -> Value:
        """Return the job's result, or raise WorkerError."""
        try:
            return self._pool.apply_async(_guarded, (job, *arguments)).get(WORKLOAD_LIMIT_S)
        except (WorkerError, multiprocessing.TimeoutError) as error:
            self.close()
            self._pool = _pool(1)
            raise WorkerError(str(error) or f"crashed, or ran over {WORKLOAD_LIMIT_S} s") from None

    def close(self) -> None:
        """End the process."""
        self._pool.terminate()
