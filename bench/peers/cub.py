"""CUB contenders, built with nvcc on first use: the vendor's route where PyTorch's is weak."""

import ctypes
from functools import cache
from pathlib import Path

import torch
from torch import Tensor

from bench.harness.nvcc import build_library
from bench.harness.workload import DEVICE, new_output

_SOURCE = Path(__file__).with_name("cub.cu")


def build() -> Path:
    """Compile `cub.cu` into the user's cache, unless it is there, and return the library."""
    major, minor = torch.cuda.get_device_capability()
    return build_library(_SOURCE, [f"-arch=sm_{major}{minor}"])


@cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(build()))


def _call(name: str, *arguments: Tensor | int | ctypes.c_float) -> None:
    raw = [ctypes.c_void_p(a.data_ptr()) if isinstance(a, Tensor) else a for a in arguments]
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    size = ctypes.c_size_t()

    def invoke(scratch: int | None) -> None:
        status = getattr(_library(), name)(
            ctypes.c_void_p(scratch), ctypes.byref(size), stream, *raw
        )
        if status:
            raise RuntimeError(f"CUB {name} returned CUDA error {status}")

    invoke(None)
    scratch = torch.empty(size.value, dtype=torch.uint8, device=DEVICE)
    invoke(scratch.data_ptr())


def histogram(values: Tensor) -> Tensor:
    """Count each u8 value with `cub::DeviceHistogram`."""
    counts = new_output((256,), torch.int32)
    _call("histogram", values, counts, len(values))
    return counts


def keep_above(values: Tensor, threshold: float) -> tuple[Tensor, Tensor]:
    """Compact f32 values with `cub::DeviceSelect`; return a buffer and its used length."""
    kept, count = new_output(values.shape, values.dtype), new_output((), torch.int32)
    _call("keep_above", values, kept, count, len(values), ctypes.c_float(threshold))
    return kept, count
