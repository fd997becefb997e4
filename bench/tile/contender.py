"""A compiled candidate as a contender."""

import ctypes
from functools import cache
from typing import Any

from torch import Tensor

from bench.harness.case import Argument, Case, Contender
from bench.tile.folder import Candidate

_open = cache(ctypes.CDLL)


def c_argument(value: Argument) -> Any:
    """Return a value for ctypes. A register that holds a `long long` serves an `int` too."""
    if isinstance(value, Tensor):
        return ctypes.c_void_p(value.data_ptr())
    return ctypes.c_float(value) if isinstance(value, float) else ctypes.c_longlong(value)


def contender(candidate: Candidate, case: Case) -> Contender:
    """Return a call of the candidate's `run` on the case's arguments and the default stream."""
    arguments, stream = [c_argument(value) for value in case.arguments], ctypes.c_void_p(0)

    def call() -> list[Tensor]:
        if candidate.library is None:
            raise RuntimeError(candidate.failure)
        library = _open(candidate.library)
        # Another compiler's library has no exports of tile2cu's.
        if hasattr(library, "launch_run"):
            status = library.launch_run(stream, *arguments)
        else:
            status = library.run(*arguments, stream)
        if status:
            raise RuntimeError(f"the launch failed with CUDA error {status}")
        return case.outputs

    return call
