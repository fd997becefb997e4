"""`tile2cu.tune`, and the kernel that it returns."""

import operator
import threading
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tile2cu import _gpu
from tile2cu._adapters import adapter_for, stream_handle
from tile2cu._arguments import parameter_names, without_keywords
from tile2cu._cache import cache_folder, digest
from tile2cu._errors import BuildError, Error
from tile2cu._library import Machine, PathLike, Source
from tile2cu._native import Kernel
from tile2cu._tuning import timers
from tile2cu._tuning.arrays import Outputs, without_history
from tile2cu._tuning.results import Results
from tile2cu._tuning.search import Search, for_candidate, time_of
from tile2cu._tuning.space import Candidate, Space

Key = Sequence[str] | Callable[[Mapping[str, Any]], Mapping[str, int]]


class Tuned:
    """Is called as a kernel is. The first call with each key searches, unless the file has it."""

    def __init__(
        self,
        space: Space,
        key: Key | None,
        results: Path,
        scratch: Collection[str],
        tolerance: float | None,
        progress: bool,
    ) -> None:
        self._space, self._key, self._scratch = space, key, scratch
        self._tolerance, self._progress = tolerance, progress
        self.results = results
        self.candidates: list[Candidate] = []
        """Those of the latest search, each with its `status`, `detail` and `runs_us`."""
        self._winners: dict[tuple[Any, ...], tuple[Candidate, Kernel]] = {}
        self._lock = threading.Lock()

    @cached_property
    def description(self) -> dict[str, Any]:
        errors = []
        for candidate in self._space.given():
            try:
                return self._space.kernel(candidate).description
            except BuildError as error:
                errors.append(error)
        raise errors[0]

    @property
    def name(self) -> str:
        return str(self.description["name"])

    @cached_property
    def _names(self) -> list[str]:
        return parameter_names(self.description)

    @cached_property
    def _key_names(self) -> Sequence[str]:
        if self._key is None or callable(self._key):
            types = ((each["name"], each["type"]) for each in self.description["parameters"])
            return [
                name
                for name, kind in types
                if kind["kind"] == "span" or (kind["kind"] == "scalar" and "int" in kind["number"])
            ]
        names = [self._key] if isinstance(self._key, str) else self._key
        for name in (*names, *self._scratch):
            if name not in self._names:
                raise ValueError(f"{self.name} has no parameter '{name}'")
        return names

    def _sizes(self, values: Sequence[Any]) -> dict[str, int]:
        named = dict(zip(self._names, values, strict=True))
        if callable(self._key):
            return {name: operator.index(size) for name, size in self._key(named).items()}
        sizes = {}
        for name in self._key_names:
            if shape := getattr(named[name], "shape", ()):
                sizes.update({f"{name}.{axis}": int(size) for axis, size in enumerate(shape)})
            else:
                sizes[name] = operator.index(named[name])
        return sizes

    def __call__(self, *values: Any, **named: Any) -> None:
        if len(values) > len(self._names):
            raise TypeError(
                f"{self.name}: got {len(values)} arguments for {', '.join(self._names)}"
            )
        values, stream = without_keywords(self.description, values, named)
        sizes = self._sizes(values)
        key = tuple(sizes.items())
        if key not in self._winners:
            with self._lock, without_history():
                if key not in self._winners:
                    winner = self._find_winner(sizes, values, stream["stream"])
                    self._winners[key] = winner, self._space.kernel(winner)
        winner, kernel = self._winners[key]
        kernel(*for_candidate(values, winner, self.description["takes_grid"]), **stream)

    def _device(self, arrays: Sequence[Any]) -> timers.Device:
        if self._space.source.machine != "gpu":
            return timers.Device(self._space.source.machine)
        return timers.gpu(int(arrays[0].__dlpack_device__()[1]) if arrays else 0)

    def _refuse_capture(self, arrays: Sequence[Any], device: int, stream: Any) -> None:
        libraries = filter(None, (adapter_for(type(array)).streams for array in arrays))
        handles = [getattr(each.find(device), each.attribute) for each in libraries]
        if any(map(_gpu.is_capturing, [*handles, stream_handle(stream or 0)])):
            raise Error(f"{self.name}: cannot tune while a graph is captured; call it once before")

    def _find_winner(self, sizes: dict[str, int], values: Sequence[Any], stream: Any) -> Candidate:
        source, takes_grid = self._space.source, self.description["takes_grid"]
        outputs = Outputs(self.description["parameters"], values[takes_grid:], self._scratch)
        device = self._device(outputs.arrays)
        given = [each.settings() for each in self._space.given()]
        subject = {
            "arch": source.target_for(device.index),
            "device": device.name,
            "function": self._space.function,
            "sizes": sizes,
            "key": digest([source.path.read_bytes().hex(), source.options, given]),
        }
        results = Results(self.results, source.path.name)
        if best := results.best_of(subject):
            for candidate in self._space.given():
                if candidate.settings()["macros"] == best["macros"]:
                    return Candidate(candidate.macros, best["hints"])
        if device.index is not None:
            self._refuse_capture(outputs.arrays, device.index, stream)
        outputs.save()

        title = f"tuning {self.name} for {sizes}" if sizes else f"tuning {self.name}"
        self.candidates = self._space.candidates()
        winner = Search(
            self._space,
            values,
            takes_grid,
            outputs,
            device,
            self._tolerance,
            title if self._progress else None,
        ).run(self.candidates)
        listed = []
        for each in self.candidates:
            if each.status in ("differs", "failed"):
                warnings.warn(f"{title}: dropped {each}: {each.detail}", stacklevel=3)
            us = time_of(each) if each.runs_us else None
            outcome = {
                "status": each.status,
                "detail": each.detail,
                "us": us,
                "runs_us": each.runs_us,
            }
            listed.append(each.settings() | outcome | {"key": ""})
        best = winner.settings() | {"us": time_of(winner)}
        results.add(subject | {"complete": True, "best": best, "candidates": listed})
        return winner


def tune(
    path: PathLike,
    export: str,
    *,
    defines: Mapping[str, Any] | None = None,
    hints: Mapping[str, Any] | None = None,
    key: Key | None = None,
    results: PathLike | None = None,
    scratch: Collection[str] = (),
    tolerance: float | None = None,
    progress: bool = True,
    on: Machine | None = None,
    arch: str | Sequence[str] = (),
    include_dirs: PathLike | Sequence[PathLike] = (),
    options: Sequence[str] = (),
) -> Tuned:
    """Return a kernel, or a host function, that finds its fastest setting for each key.

    A list in `defines` or `hints` is searched; with none, the compiler's next-best plans are. The
    grid may be a function of the macros. `key` names parameters, by default the integers and spans,
    or maps all arguments to a dict of sizes. The parameters in `scratch` are not compared. The
    last four arguments are those of `load`.
    """
    source = Source.of(path, [export], on, arch, {}, include_dirs, options)
    name, has_name, function = export.partition("=")
    function = function if has_name and name.isidentifier() else export
    usual = cache_folder() / "tuning" / f"{source.path.stem}-{digest(str(source.path))}.json"
    space = Space(source, function, defines or {}, hints or {})
    kept = Path(results or usual).absolute()
    return Tuned(
        space, key, kept, [scratch] if isinstance(scratch, str) else scratch, tolerance, progress
    )
