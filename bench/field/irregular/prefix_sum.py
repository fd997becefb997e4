"""The running sum of 2^26 integers."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import cub

CUB = Path(__file__).with_suffix(".cub.cu")


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    n = 1 << 26 if device == "cuda" else 35 * 8192 + 77
    x = torch.randint(-100, 101, (n,), device=device, dtype=torch.int32)
    out = torch.empty_like(x)
    status = torch.empty(n // 4096 + 2, device=device, dtype=torch.int64)

    def by_cub() -> Tensor:
        cub(CUB, "peer", x, out, n)
        return out

    return Case(
        arguments=[x, out, status, n],
        outputs=[out],
        expected=[x.cumsum(0, dtype=torch.int32)],
        tolerance=0,
        least_bytes=2 * x.nbytes,
        peers={"cub": by_cub, "torch": lambda: x.cumsum(0, dtype=torch.int32)},
    )
