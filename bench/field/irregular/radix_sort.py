"""Sorting 2^24 integers."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import cub

CUB = Path(__file__).with_suffix(".cub.cu")


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    n = 1 << 24 if device == "cuda" else 9001
    x = torch.randint(-(2**31), 2**31, (n,), device=device, dtype=torch.int32)
    out, spare, scratch = torch.empty_like(x), torch.empty_like(x), x.new_empty(n // 2 + 4096)

    def by_cub() -> Tensor:
        cub(CUB, "peer", x, out, n)
        return out

    return Case(
        arguments=[x, out, spare, scratch, n],
        outputs=[out],
        expected=[x.sort().values],
        tolerance=0,
        least_bytes=9 * x.nbytes,  # a count and four passes
        peers={"cub": by_cub, "torch": lambda: x.sort().values},
    )
