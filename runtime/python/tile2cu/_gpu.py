"""Asks the driver which GPUs there are."""

import ctypes
from functools import cache

_MAJOR, _MINOR = 75, 76
# Code for one of these runs on later GPUs too.
_PORTABLE = (80, 86, 89, 100, 120)
_HOPPER = 90


@cache
def architectures() -> tuple[str, ...]:
    """Return the targets that suit this machine's GPUs: none, if it has none from Ampere on."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return ()
    count, device, major, minor = (ctypes.c_int() for _ in range(4))
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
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
