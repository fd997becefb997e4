"""Times one launch, which is given the stream to run on."""

import contextlib
import ctypes
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tile2cu import _gpu
from tile2cu._errors import LaunchError

_MULTIPROCESSORS, _L2_BYTES = 16, 38
_MULTIPROCESSORS_OF_H100 = 132

Timer = Callable[[Callable[[int | None], None]], float]


@dataclass(frozen=True)
class Device:
    name: str
    multiprocessors: int = _MULTIPROCESSORS_OF_H100
    index: int | None = None
    """None for the CPU."""


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_gpu.driver(), name)(*arguments):
        raise LaunchError(f"{name} gave the CUDA error {status}")


def _attribute(which: int, index: int) -> int:
    value = ctypes.c_int()
    _call("cuDeviceGetAttribute", ctypes.byref(value), which, index)
    return value.value


def gpu(index: int) -> Device:
    name = ctypes.create_string_buffer(256)
    _call("cuInit", 0)
    _call("cuDeviceGetName", name, len(name), index)
    return Device(name.value.decode(), _attribute(_MULTIPROCESSORS, index), index)


def _on_cpu(launch: Callable[[int | None], None]) -> float:
    start = time.perf_counter()
    launch(None)
    return (time.perf_counter() - start) * 1e6


@contextlib.contextmanager
def timer_for(device: Device) -> Iterator[Timer]:
    """Yield a timer in microseconds. On a GPU each launch starts from a cold L2."""
    if device.index is None:
        yield _on_cpu
        return
    context, start, end = (ctypes.c_void_p() for _ in range(3))
    filler, size = ctypes.c_uint64(), ctypes.c_size_t(4 * _attribute(_L2_BYTES, device.index))

    def on_gpu(launch: Callable[[int | None], None]) -> float:
        _call("cuCtxSynchronize")
        # These also keep the card busy until the launch has been queued.
        for _ in range(4):
            _call("cuMemsetD8Async", filler, 0, size, None)
        _call("cuEventRecord", start, None)
        launch(0)
        _call("cuEventRecord", end, None)
        _call("cuCtxSynchronize")
        milliseconds = ctypes.c_float()
        _call("cuEventElapsedTime", ctypes.byref(milliseconds), start, end)
        return milliseconds.value * 1e3

    with contextlib.ExitStack() as stack:
        _call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device.index)
        stack.callback(_call, "cuDevicePrimaryCtxRelease_v2", device.index)
        _call("cuCtxPushCurrent_v2", context)
        stack.callback(_call, "cuCtxPopCurrent_v2", ctypes.byref(context))
        _call("cuMemAlloc_v2", ctypes.byref(filler), size)
        stack.callback(_call, "cuMemFree_v2", filler)
        for event in (start, end):
            _call("cuEventCreate", ctypes.byref(event), 0)
            stack.callback(_call, "cuEventDestroy_v2", event)
        yield on_gpu
