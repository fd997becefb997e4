"""A float matrix times a vector."""

import torch
from torch import Tensor

from bench.harness.case import Case


def product(a: Tensor, x: Tensor) -> Tensor:
    """Return the product as a reduction, which torch.compile makes one kernel of."""
    return (a * x).sum(1)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, n = (12000, 10000) if device == "cuda" else (9, 1100)
    a, x = torch.randn(m, n, device=device), torch.randn(n, device=device)
    y = a.new_empty(m)
    compiled = torch.compile(product, dynamic=False)
    return Case(
        arguments=[a, x, y, m, n],
        outputs=[y],
        expected=[a @ x],
        tolerance=1e-5,
        least_bytes=a.nbytes,
        peers={"cublas": lambda: a @ x, "torch.compile": lambda: compiled(a, x)},
    )
