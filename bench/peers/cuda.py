"""Peers in CUDA C++: hand-written kernels, and CUB where PyTorch's route is weak.

Each is compiled at its first call.
"""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy
import torch
from torch import Tensor

from bench.harness.case import DEVICE, Argument
from bench.harness.nvcc import build_library
from bench.tile.contender import c_argument

Extents = tuple[int, ...]


@cache
def _module(source: Path, macros: tuple[str, ...], backend: str) -> Any:
    import cupy  # Only a machine with a GPU has it.

    options = (f"-I{source.parent}", *macros, *["-std=c++17"] * (backend == "nvrtc"))
    return cupy.RawModule(code=source.read_text(), options=options, backend=backend)


def launch(
    source: Path,
    kernel: str,
    grid: Extents,
    block: Extents,
    *arguments: Argument,
    macros: tuple[str, ...] = (),
    backend: str = "nvrtc",
) -> None:
    """Start an `extern "C"` kernel on the default stream."""
    values = tuple(
        numpy.uint64(value.data_ptr())
        if isinstance(value, Tensor)
        else (numpy.float32 if isinstance(value, float) else numpy.int32)(value)
        for value in arguments
    )
    _module(source, macros, backend).get_function(kernel)(grid, block, values)


@cache
def _library(source: Path) -> ctypes.CDLL:
    major, minor = torch.cuda.get_device_capability()
    return ctypes.CDLL(str(build_library(source, [f"-arch=sm_{major}{minor}"])))


def cub(source: Path, function: str, *arguments: Argument) -> None:
    """Call `function(scratch, &scratch_bytes, arguments...)`, first for the size."""
    size, values = ctypes.c_size_t(), [c_argument(value) for value in arguments]

    def invoke(scratch: int | None) -> None:
        call = getattr(_library(source), function)
        if status := call(ctypes.c_void_p(scratch), ctypes.byref(size), *values):
            raise RuntimeError(f"CUB {function} returned CUDA error {status}")

    invoke(None)
    scratch = torch.empty(size.value, dtype=torch.uint8, device=DEVICE)
    invoke(scratch.data_ptr())
