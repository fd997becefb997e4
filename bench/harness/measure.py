"""Check and time the contenders of one workload, in the calling process."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import torch

from bench.harness.case import Case, Contender
from bench.harness.ceilings import Ceilings
from bench.harness.timing import LEAD_IN_CYCLES, Timing, time_interleaved

HANG_LIMIT_S = 5
TRIAL_ROUNDS = 11
FIELD_LEAD_IN_CYCLES = 3_000_000


class DeviceLoss(BaseException):
    """A kernel faulted or hangs, so nothing more can run in this process."""


@dataclass
class Entry:
    """How one contender did in its best setting. It has a timing only if that passed the check."""

    timing: Timing | None = None
    error: float | None = None
    failure: str | None = None
    config: str | None = None
    trials: dict[str, float | str] = field(default_factory=dict)
    """Each setting's microseconds, or why it did not run."""


@dataclass
class Result:
    """How one workload went."""

    name: str
    flops: float = 0
    bytes_moved: float = 0
    memory_us: float = 0.0
    arithmetic_us: float = 0.0
    entries: dict[str, Entry] = field(default_factory=dict)
    failure: str | None = None


def summarise_error(error: BaseException) -> str:
    """Return an exception as one short line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def wait_for(culprit: str) -> None:
    """Wait for the device, and blame this contender for a fault or a hang."""
    deadline = time.monotonic() + HANG_LIMIT_S
    try:
        while not torch.cuda.current_stream().query():
            if time.monotonic() > deadline:
                raise DeviceLoss(f"{culprit} still runs after {HANG_LIMIT_S} s")
            time.sleep(0.001)
    except RuntimeError as error:
        raise DeviceLoss(f"{culprit}: {error}") from error


def _check(case: Case, label: str, call: Contender) -> float:
    try:
        with case.poisoned():
            results = call()
    finally:
        wait_for(label)
    return case.check(results)


def _entries(case: Case, calls: Mapping[str, Contender], is_field: bool) -> dict[str, Entry]:
    errors, failures = {}, {}
    for label, call in calls.items():
        try:
            errors[label] = _check(case, label, call)
        except Exception as error:
            failures[label] = summarise_error(error)
    trials = time_interleaved(
        {label: calls[label] for label in errors},
        max_rounds=TRIAL_ROUNDS,
        lead_in_cycles=FIELD_LEAD_IN_CYCLES if is_field else LEAD_IN_CYCLES,
    )
    entries: dict[str, Entry] = {}
    best = {}
    for label in calls:
        name, _, setting = label.partition("/")
        entry = entries.setdefault(name, Entry(failure=failures.get(label)))
        if setting:
            entry.trials[setting] = trials[label].median if label in trials else failures[label]
        if label in trials and (not entry.timing or trials[label].median < entry.timing.median):
            entries[name] = Entry(trials[label], errors[label], None, setting or None, entry.trials)
            best[name] = calls[label]
    if not is_field:
        # The least of many medians is biased low, so the best settings are timed anew.
        for name, timing in time_interleaved(best).items():
            entries[name].timing = timing
    return entries


def measure(
    name: str, case: Case, calls: Mapping[str, Contender], ceilings: Ceilings, is_field: bool
) -> Result:
    """Check every setting of every contender, then time those that passed."""
    return Result(
        name=name,
        flops=case.operations,
        bytes_moved=case.least_bytes,
        memory_us=ceilings.memory_us(case),
        arithmetic_us=ceilings.arithmetic_us(case),
        entries=_entries(case, calls, is_field),
    )
