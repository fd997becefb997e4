"""Compiled candidates as a contender, called through tile2cu's Python package."""

import ctypes
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from bench.harness.config import Config
from bench.harness.tuning import DeviceLoss, Tuned, summarise_error
from bench.harness.workload import Workload, new_output, poisoned_outputs
from bench.tile.folder import Candidate
from bench.tile.programs import PROGRAMS

HANG_LIMIT_S = 5


def _call_by_address(run: Any, *given: Tensor | float) -> None:
    arguments = [
        ctypes.c_float(each) if isinstance(each, float) else ctypes.c_void_p(each.data_ptr())
        for each in given
    ]
    if status := run(*arguments, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)):
        raise RuntimeError(f"the launch failed with CUDA error {status}")


@cache
def _load(library: str) -> Callable[..., None]:
    """Return the program's `run`. That of another compiler is called through ctypes."""
    opened = ctypes.CDLL(library)
    if not hasattr(opened, "tile2cu_library"):
        return partial(_call_by_address, opened.run)
    import tile2cu  # Importable once the candidates are built.

    run = tile2cu.load(library).run
    numbers = [parameter["type"]["number"] for parameter in run.description["parameters"]]

    def argument(tensor: Tensor | float, number: str | None) -> object:
        if isinstance(tensor, float):
            return tensor
        if not tensor.is_cuda:
            return tile2cu.Address(tensor.data_ptr())
        # Masks are bytes to a kernel, and PyTorch does little with unsigned integers.
        if number and "float" not in number and not tensor.is_floating_point():
            wanted = getattr(torch, number)
            tensor = tensor.view(wanted) if wanted.itemsize == tensor.itemsize else tensor
        return tensor if tensor.is_contiguous() else tile2cu.Strided(tensor)

    return lambda *given: run(*(argument(*each) for each in zip(given, numbers, strict=True)))


@cache
def _on_host(values: tuple[float, ...]) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def launch(
    candidate: Candidate, *inputs: Tensor | tuple[float, ...] | float
) -> Tensor | tuple[Tensor, ...]:
    """Queue one call, and return its output or outputs."""
    if candidate.library is None:
        raise RuntimeError(candidate.failure)
    program = PROGRAMS[candidate.workload]
    outputs: tuple[Tensor, ...] = (
        new_output(program.output_shape, getattr(torch, program.output_type)),
    )
    if program.second_output_type:
        shape = program.second_output_shape
        shape = program.output_shape if shape is None else shape
        outputs += (new_output(shape, getattr(torch, program.second_output_type)),)
    # An integer among the inputs is one of the program's sizes.
    arguments = [_on_host(given) if isinstance(given, tuple) else given for given in inputs]
    _load(candidate.library)(*(each for each in arguments if not isinstance(each, int)), *outputs)
    return outputs if len(outputs) > 1 else outputs[0]


def _wait(culprit: str) -> None:
    """Wait for the device, and blame this configuration for a fault or a hang."""
    deadline = time.monotonic() + HANG_LIMIT_S
    try:
        while not torch.cuda.current_stream().query():
            if time.monotonic() > deadline:
                raise DeviceLoss(f"{culprit} still runs after {HANG_LIMIT_S} s")
            time.sleep(0.001)
    except RuntimeError as error:
        raise DeviceLoss(f"{culprit}: {error}") from error


class TileContender(Tuned):
    """Holds every candidate against the reference: the compiler is under test, not only timed."""

    def __init__(self, name: str, workload: Workload, candidates: Sequence[Candidate]) -> None:
        super().__init__(self._launch, [candidate.config for candidate in candidates])
        self._name = name
        self._workload = workload
        self._by_config = {str(candidate.config): candidate for candidate in candidates}
        self._expected: Any = None

    def _launch(self, *inputs: Tensor, **config: Any) -> Tensor | tuple[Tensor, ...]:
        return launch(self._by_config[str(config)], *inputs)

    def _try_out(self, config: Config, inputs: Sequence[Any]) -> None:
        if self._expected is None:
            self._expected = self._workload.reference(*inputs)
            torch.cuda.synchronize()
        with poisoned_outputs():
            out = self._launch(*inputs, **config)
        _wait(f"{self._name} {config}")
        error, tolerance = self._workload.error(out, self._expected), self._workload.tolerance
        if not error <= tolerance:  # NaN fails too.
            raise ValueError(f"wrong result: error {error:.2e} above {tolerance:.0e}")


def why_unusable(candidate: Candidate, workload: Workload) -> str | None:
    """Return why the candidate cannot be loaded and launched here, or None if it can."""
    try:
        launch(candidate, *workload.make_inputs())
    except (OSError, RuntimeError) as error:
        return summarise_error(error)
    _wait(f"{candidate.workload} {candidate.config}")
    torch.cuda.empty_cache()
    return None


def enter(teams: Mapping[str, Sequence[Candidate]], alone: bool, workload: Workload) -> Workload:
    """Return the workload with these compilers among its contenders, or as the only ones."""
    if alone:
        workload = replace(workload, contenders={})
    for name, candidates in teams.items():
        if own := [candidate for candidate in candidates if candidate.workload == workload.name]:
            workload = workload.with_contender(name, TileContender(name, workload, own))
    return workload
