"""One search: explains, prunes, builds, checks and times the candidates for one call."""

import os
import statistics
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from tile2cu._errors import BuildError, EmulatorFault, Error, LaunchError
from tile2cu._tuning.arrays import Outputs
from tile2cu._tuning.space import Candidate, Space, essence
from tile2cu._tuning.timers import Device, Timer, timer_for

# Every candidate gets a few runs. Those this close to the best take turns for more.
_FIRST_RUNS, _FINAL_RUNS, _FINALIST_MARGIN = 3, 12, 1.1


def time_of(candidate: Candidate) -> float:
    return statistics.median(candidate.runs_us)


def for_candidate(values: Sequence[Any], candidate: Candidate, takes_grid: bool) -> Sequence[Any]:
    """The grid may be a function of the macros."""
    return (
        (values[0](candidate.macros), *values[1:]) if takes_grid and callable(values[0]) else values
    )


@dataclass
class Search:
    space: Space
    values: Sequence[Any]
    takes_grid: bool
    outputs: Outputs
    device: Device
    tolerance: float | None
    title: str | None
    """None to be quiet about all but wrong results."""

    def _say(self, message: str) -> None:
        if self.title:
            print(f"tile2cu: {self.title}: {message}", file=sys.stderr, flush=True)

    def _for_all(
        self, step: Callable[[Candidate], object], candidates: list[Candidate], verb: str
    ) -> list[Candidate]:
        """Return those for which the compiler succeeds. It runs on all processors."""
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            try:
                jobs = [pool.submit(step, candidate) for candidate in candidates]
                for done, (candidate, job) in enumerate(zip(candidates, jobs, strict=True), 1):
                    try:
                        job.result()
                        self._say(f"{verb} {done}/{len(jobs)} {candidate}")
                    except BuildError as error:
                        candidate.drop("refused", essence(error))
                        self._say(f"refused {candidate}: {candidate.detail}")
            finally:
                pool.shutdown(cancel_futures=True)
        return [candidate for candidate in candidates if candidate.status == "waiting"]

    def _run(self, candidate: Candidate, timer: Timer) -> float:
        kernel = self.space.kernel(candidate)
        values = for_candidate(self.values, candidate, self.takes_grid)
        self.outputs.restore()
        return round(timer(lambda stream: kernel(*values, stream=stream)), 3)

    def _try(self, candidate: Candidate, timer: Timer) -> None:
        try:
            # The first launch also loads the kernel.
            first_us = self._run(candidate, timer)
        except (LaunchError, EmulatorFault) as error:
            return candidate.drop("failed", essence(error))
        if path := self.outputs.differing(self.tolerance):
            return candidate.drop("differs", f"'{path}' is not as the first candidate left it")
        repeats = range(0 if self.device.index is None else _FIRST_RUNS)
        candidate.runs_us = [self._run(candidate, timer) for _ in repeats] or [first_us]
        candidate.status = "measured"
        return None

    def run(self, candidates: list[Candidate]) -> Candidate:
        """Return the winner. The arrays are left as they were."""
        ready = self._for_all(self.space.report, candidates, "planned")
        if self.takes_grid and ready:
            grids = [(each, for_candidate(self.values, each, True)[0]) for each in ready]
            self.space.prune(grids, self.device.multiprocessors)
            # The others are compared with it.
            ready[0].drop("waiting", "")
        for candidate in ready:
            if candidate.status == "pruned":
                self._say(f"pruned {candidate}: {candidate.detail}")
        ready = self._for_all(
            self.space.kernel, [c for c in ready if c.status == "waiting"], "built"
        )
        try:
            with timer_for(self.device) as timer:
                return self._measure(ready, timer) or self._fail(candidates)
        finally:
            self.outputs.restore()

    def _measure(self, candidates: list[Candidate], timer: Timer) -> Candidate | None:
        for done, candidate in enumerate(candidates, 1):
            self._try(candidate, timer)
            outcome = f"{time_of(candidate):.1f} us" if candidate.runs_us else candidate.detail
            self._say(f"ran {done}/{len(candidates)} {candidate}: {outcome}")
        measured = [candidate for candidate in candidates if candidate.runs_us]
        least = min(map(time_of, measured), default=0)
        finalists = [each for each in measured if time_of(each) <= _FINALIST_MARGIN * least]
        if len(finalists) > 1 and self.device.index is not None:
            for candidate in finalists * _FINAL_RUNS:
                candidate.runs_us.append(self._run(candidate, timer))
        return min(finalists, key=time_of, default=None)

    @staticmethod
    def _fail(candidates: list[Candidate]) -> Candidate:
        reasons = "".join(f"\n  {each}: {each.detail}" for each in candidates)
        raise Error(f"no candidate could be measured:{reasons}")
