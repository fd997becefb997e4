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
def _driver() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None


def is_capturing(stream: int) -> bool:
    """Return whether the stream's work goes into a graph, or must not touch one that does."""
    driver, status = _driver(), ctypes.c_int()
    error = driver and driver.cuStreamIsCapturing(ctypes.c_void_p(stream), ctypes.byref(status))
    return error == _JOINS_CAPTURE or status.value != 0


@cache
def architectures() -> tuple[str, ...]:
    """Return the targets that suit this machine's GPUs: none, if it has none from Ampere on."""
    driver = _driver()
    count, device, major, minor = (ctypes.c_int() for _ in range(4))
    if not driver or driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return ()
    found = set()
    for index in range(count.value):
        driver.cuDeviceGet(ctypes.byref(device), index)
        driver.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, device)
        driver.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, device)
        capability = 10 * major.value + minor.value
        if capability == _HOPPER:
            found.add("sm_90a")
        elif capability >= _PORTABLE[0]:
            found.add(f"sm_{max(known for known in _PORTABLE if known <= capability)}")
    return tuple(sorted(found))
