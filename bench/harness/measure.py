"""Check and time the contenders of one workload, in the calling process."""

from dataclasses import dataclass, field
from functools import partial

import torch

from bench.harness.ceilings import Ceilings
from bench.harness.config import Config
from bench.harness.device import configure_libraries
from bench.harness.timing import Timing, time_interleaved
from bench.harness.tuning import Tuned, summarise_error
from bench.harness.workload import Cost, Workload, poisoned_outputs


@dataclass
class Entry:
    """How one contender did. It has a timing only if it passed the check."""

    timing: Timing | None = None
    error: float | None = None
    failure: str | None = None
    config: Config | None = None
    trials: dict[str, float | str] = field(default_factory=dict)


@dataclass
class Result:
    """How one workload went."""

    name: str
    flops: int = 0
    bytes_moved: int = 0
    memory_us: float = 0.0
    arithmetic_us: float = 0.0
    entries: dict[str, Entry] = field(default_factory=dict)
    failure: str | None = None


def measure(workload: Workload, ceilings: Ceilings) -> Result:
    """Check every contender against the reference, then time those that passed."""
    configure_libraries()
    inputs = workload.make_inputs()
    expected = workload.reference(*inputs)
    entries = {name: Entry() for name in workload.contenders}
    passed = {}
    for name, contender in workload.contenders.items():
        entry = entries[name]
        try:
            contender(*inputs)  # Compiles and tunes.
            with poisoned_outputs():
                entry.error = workload.error(contender(*inputs), expected)
        except Exception as error:
            entry.failure = summarise_error(error)
            torch.cuda.synchronize()  # Raises again if the CUDA context is lost.
        else:
            if entry.error <= workload.tolerance:
                passed[name] = partial(contender, *inputs)
            else:
                entry.failure = f"error {entry.error:.2e} above {workload.tolerance:.0e}"
        if isinstance(contender, Tuned):
            entry.config, entry.trials = contender.best, contender.trials
    for name, timing in time_interleaved(passed).items():
        entries[name].timing = timing
    cost = workload.cost if isinstance(workload.cost, Cost) else workload.cost(*inputs)
    return Result(
        name=workload.name,
        flops=cost.flops,
        bytes_moved=cost.bytes_read + cost.bytes_written,
        memory_us=ceilings.memory_us(cost),
        arithmetic_us=ceilings.arithmetic_us(cost),
        entries=entries,
    )
