"""The host time of a tile kernel's launch, beside that of a plain CUDA kernel."""

import ctypes

import torch

from bench.harness.workload import normal
from bench.peers.overhead import host_microseconds
from bench.tile.folder import Candidate


def measure_launches(candidate: Candidate) -> dict[str, float]:
    """Return both times. Each includes the same call through ctypes."""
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
    }
