"""The host time of a tile kernel's launch, beside that of a plain CUDA kernel."""

import ctypes

import cupy
import torch

from bench.harness.case import normal
from bench.peers.overhead import TINY, host_microseconds
from bench.tile.folder import Candidate


def _from_python(library: str) -> dict[str, float]:
    # Importable once the candidates are built.
    import tile2cu
    from tile2cu.torch import operator

    kernels = tile2cu.load(library)
    add, product = kernels.add, kernels.product
    registered = operator(add, "bench::add")
    x, y, out = normal(TINY), normal(TINY), normal(TINY)
    cupy_x, cupy_y, cupy_out = map(cupy.asarray, (x, y, out))
    a, c = (normal(64, 64, dtype=torch.bfloat16) for _ in range(2))
    calls = {
        "add on PyTorch tensors": lambda: add(1, x, y, out, TINY),
        "add on CuPy arrays": lambda: add(1, cupy_x, cupy_y, cupy_out, TINY),
        "call with three tensor maps": lambda: product(1, a, a, c, 64),
        "add as a custom operator": lambda: registered(1, x, y, out, TINY),
    }
    return {f"tile2cu package: {name}, host µs": host_microseconds(calls[name]) for name in calls}


def measure_launches(candidate: Candidate) -> dict[str, float]:
    """Return the times through the Python package, and two that include a call through ctypes."""
    if candidate.library is None:
        raise RuntimeError(candidate.failure)
    library = ctypes.CDLL(candidate.library)
    tensors = [normal(64, 64, dtype=torch.bfloat16) for _ in range(2)]
    addresses = [ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors]
    return {
        "plain CUDA launch, host µs": host_microseconds(lambda: library.launch_plain(*addresses)),
        "tile2cu launch with three tensor maps, host µs": host_microseconds(
            lambda: library.launch_tile(*addresses)
        ),
    } | _from_python(candidate.library)
