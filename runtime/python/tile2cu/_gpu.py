"""Asks the driver about the GPUs and their streams."""

import ctypes
from functools import cache

_MAJOR, _MINOR = 75, 76
# Code for one of these runs on later GPUs too.
_PORTABLE = (80, 86, 89, 100, 120)
_HOPPER = 90
# CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
_JOINS_CAPTURE = 906


@cache
def driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def is_capturing(stream: int) -> bool:
    """Return whether the stream's work goes into a graph, or must not touch one that does."""
    cuda, status = driver(), ctypes.c_int()
    error = cuda and cuda.cuStreamIsCapturing(ctypes.c_void_p(stream), ctypes.byref(status))
    return error == _JOINS_CAPTURE or status.value != 0


def architecture_of(index: int) -> str | None:
    """Return the target that suits a GPU, unless that is older than Ampere."""
    cuda = driver()
    device, major, minor = (ctypes.c_int() for _ in range(3))
    if not cuda or cuda.cuInit(0) or cuda.cuDeviceGet(ctypes.byref(device), index):
        return None
    cuda.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, device)
    cuda.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, device)
    capability = 10 * major.value + minor.value
    if capability == _HOPPER:
        return "sm_90a"
    return next((f"sm_{known}" for known in reversed(_PORTABLE) if known <= capability), None)


@cache
def architectures() -> tuple[str, ...]:
    """Return the targets that suit this machine's GPUs."""
    cuda, count = driver(), ctypes.c_int()
    if not cuda or cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)):
        return ()
    return tuple(sorted(set(filter(None, map(architecture_of, range(count.value))))))
