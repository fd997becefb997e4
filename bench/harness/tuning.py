"""Autotuning of whole contenders, with the timer that later measures them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bench.harness.config import Config
from bench.harness.timing import time_interleaved


class DeviceLoss(BaseException):
    """A kernel faulted or hangs, so nothing more can run in this process."""


def summarise_error(error: BaseException) -> str:
    """Return an exception as one short line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


class Tuned:
    """A contender that settles on its fastest configuration at its first call.

    Unlike `triton.autotune` it covers contenders of several kernels, and compares
    configurations in interleaved rounds. One instance serves one problem size.
    """

    def __init__(self, launch: Callable[..., Any], candidates: Sequence[Config]) -> None:
        self.launch = launch
        self.candidates = candidates
        self.best: Config | None = None
        self.trials: dict[str, float | str] = {}
        """Each configuration's microseconds, or why it did not run."""

    def __call__(self, *inputs: Any) -> Any:
        if self.best is None:
            self.best = self._tune(inputs)
        return self.launch(*inputs, **self.best)

    def _try_out(self, config: Config, inputs: Sequence[Any]) -> None:
        """Run a configuration for the first time. It drops out if this raises."""
        self.launch(*inputs, **config)

    def _tune(self, inputs: Sequence[Any]) -> Config:
        calls = {}
        for index, config in enumerate(self.candidates):
            try:
                self._try_out(config, inputs)
            except Exception as error:
                self.trials[str(config)] = summarise_error(error)
            else:
                calls[index] = partial(self.launch, *inputs, **config)
        if not calls:
            raise RuntimeError(f"no configuration ran: {next(iter(self.trials.values()))}")
        timings = time_interleaved(calls, min_rounds=7, max_rounds=21, budget_s=0.15)
        for index, timing in timings.items():
            self.trials[str(self.candidates[index])] = timing.median
        return self.candidates[min(timings, key=lambda index: timings[index].median)]
