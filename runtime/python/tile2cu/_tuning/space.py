"""The candidates of a search, and what the cost model says of them."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tile2cu._errors import BuildError
from tile2cu._library import Source, spell_macro
from tile2cu._native import Kernel

# The model is often off by a quarter, and seldom by a factor of two.
_HOPELESS_FACTOR = 2.5
_ALWAYS_TRIED = 4


@dataclass
class Candidate:
    """One combination of macros and hints, and what has become of it in a search."""

    macros: Mapping[str, Any]
    hints: Mapping[str, int]
    status: str = "waiting"
    detail: str = ""
    runs_us: list[float] = field(default_factory=list)

    def drop(self, status: str, detail: str) -> None:
        self.status, self.detail, self.runs_us = status, detail, []

    def settings(self) -> dict[str, dict[str, Any]]:
        """Return them as a tuning file has them."""
        macros = {name: spell_macro(value) for name, value in self.macros.items()}
        return {"macros": macros, "hints": dict(self.hints)}

    def __str__(self) -> str:
        pairs = (f"{name}={value}" for name, value in {**self.macros, **self.hints}.items())
        return " ".join(pairs) or "the compiler's own plan"


def _combinations(choices: Mapping[str, Any]) -> list[dict[str, Any]]:
    lists = [
        each if isinstance(each, list | tuple | range) else [each] for each in choices.values()
    ]
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*lists)]


def essence(error: Exception) -> str:
    lines = str(error).splitlines() or [""]
    return next((line for line in lines if "error" in line), lines[-1]).strip()


class Space:
    """Builds and explains each candidate once, for all sizes."""

    def __init__(
        self, source: Source, function: str, defines: Mapping[str, Any], hints: Mapping[str, Any]
    ) -> None:
        self.source, self.function = source, function
        self._settings = list(itertools.product(_combinations(defines), _combinations(hints)))
        if not self._settings:
            raise ValueError("a list of values to try is empty")
        self._reports: dict[str, list[Any] | BuildError] = {}
        self._kernels: dict[str, Kernel] = {}

    def _source_of(self, candidate: Candidate) -> Source:
        hints = [f"--hint={key}={spell_macro(value)}" for key, value in candidate.hints.items()]
        return self.source.with_settings(candidate.macros, hints)

    def report(self, candidate: Candidate) -> list[Any]:
        """Return the kernels of `tile2cu explain` that the function is, or may launch."""
        if str(candidate) not in self._reports:
            try:
                kernels = json.loads(self._source_of(candidate).explain())["kernels"]
                spelled = self.function.replace(" ", "")
                own = [each for each in kernels if each["name"].replace(" ", "") == spelled]
                self._reports[str(candidate)] = own or kernels
            except BuildError as error:
                self._reports[str(candidate)] = error
        report = self._reports[str(candidate)]
        if isinstance(report, BuildError):
            raise report
        return report

    def kernel(self, candidate: Candidate) -> Kernel:
        if str(candidate) not in self._kernels:
            library, _ = self._source_of(candidate).build()
            self._kernels[str(candidate)] = library[next(iter(library))]
        return self._kernels[str(candidate)]

    def given(self) -> list[Candidate]:
        return [Candidate(macros, hints) for macros, hints in self._settings]

    def candidates(self) -> list[Candidate]:
        """Without a choice, they are the compiler's own plan and its next best for each kernel."""
        candidates = self.given()
        if len(candidates) > 1:
            return candidates
        [plain] = candidates
        for kernel in self.report(plain):
            for hints in kernel["variants"][0]["prediction"]["alternatives"]:
                pairs = (hint.split("=") for hint in hints)
                named = {f"{kernel['name']}:{key}": int(value) for key, value in pairs}
                candidates.append(Candidate(plain.macros, {**plain.hints, **named}))
        return candidates

    def prune(self, grids: Sequence[tuple[Candidate, Any]], multiprocessors: int) -> None:
        """Drop those that the model holds to be far behind, for all the work of their grid."""
        times = []
        for candidate, grid in grids:
            [kernel, *others] = self.report(candidate)
            prediction = kernel["variants"][0]["prediction"]
            work = prediction["multiply_adds"] or prediction["memory_bytes"]
            blocks = math.prod(grid) if isinstance(grid, Sequence) else grid
            if others or not work or not blocks:
                return
            busy = min(1, blocks / multiprocessors)
            times.append((prediction["cycles"] / work / busy, candidate))
        times.sort(key=lambda each: each[0])
        for time, candidate in times[_ALWAYS_TRIED:]:
            if time > _HOPELESS_FACTOR * times[0][0]:
                candidate.drop(
                    "pruned", f"predicted to take {time / times[0][0]:.1f} times as long"
                )
