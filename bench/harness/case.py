"""What a workload gives the harness, and how its outputs are allocated and compared."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor

from bench.harness.config import Config

DEVICE = "cuda"

Argument: TypeAlias = Tensor | int | float
Contender = Callable[[], Any]
"""Queues one call, and returns its output or a sequence of them."""
Unit = Literal["fp32", "fp64", "bf16", "fp8", "tf32", "tf32x3"]
"""The arithmetic whose rate bounds a workload. `tf32x3` takes three products for one in f32."""

_poisoning = ContextVar("poisoning", default=False)


def relative_error(results: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    """Return the largest |got - expected| / |expected| of any output in the 2-norm, or NaN."""
    errors = [
        float((got.reshape(want.shape).double() - want.double()).norm() / want.double().norm())
        for got, want in zip(results, expected, strict=True)
    ]
    return math.nan if any(map(math.isnan, errors)) else max(errors)


def mismatch_share(results: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    """Return the largest share of an output's elements that differ, or 1 if a shape does."""
    return max(
        int((got != want).sum()) / max(want.numel(), 1) if got.shape == want.shape else 1.0
        for got, want in zip(results, expected, strict=True)
    )


def _poison(output: Tensor) -> None:
    torch.atleast_1d(output).view(torch.uint8).fill_(0xFF if output.is_floating_point() else 0xA5)


@dataclass
class Case:
    """One problem. `arguments` go to the tile program's `run`, which writes `outputs` whole."""

    arguments: list[Argument]
    outputs: list[Tensor]
    expected: list[Tensor]
    tolerance: float
    """The largest allowed `error(results, expected)`."""
    least_bytes: float
    operations: float = 0
    unit: Unit = "fp32"
    peers: dict[str, Contender] = field(default_factory=dict)
    """Each returns the same results. A name such as `triton/2` is one setting of `triton`."""
    error: Callable[[Sequence[Any], Sequence[Tensor]], float] = relative_error

    def against(self, *peers: str) -> "Case":
        """Return the case with only these peers, for a variant that the others cannot run."""
        return replace(self, peers={name: self.peers[name] for name in peers})

    @contextmanager
    def poisoned(self) -> Iterator[None]:
        """Fill `outputs`, and each `new_output` meanwhile, so that an unwritten element shows."""
        for output in self.outputs:
            _poison(output)
        token = _poisoning.set(True)
        try:
            yield
        finally:
            _poisoning.reset(token)

    def check(self, results: Any) -> float:
        """Return the error of a contender's results. Raise ValueError if it is too large."""
        error = self.error([results] if isinstance(results, Tensor) else results, self.expected)
        if not error <= self.tolerance:  # NaN fails too.
            raise ValueError(f"wrong result: error {error:.2e} above {self.tolerance:.0e}")
        return error


def tuned(peer: str, call: Callable[..., Any], settings: Sequence[Config]) -> dict[str, Contender]:
    """Return a peer in each of its settings, which it takes as keyword arguments."""
    return {f"{peer}/{setting}": partial(call, **setting) for setting in settings}


def normal(*shape: int, dtype: torch.dtype = torch.float32, std: float = 1.0) -> Tensor:
    """Return normally distributed random data on the device."""
    return torch.randn(shape, device=DEVICE).mul_(std).to(dtype)


def new_output(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """Allocate an output: uninitialised when it is timed, and poisoned when it is checked."""
    out = torch.empty(tuple(shape), dtype=dtype, device=DEVICE)
    if _poisoning.get():
        _poison(out)
    return out
