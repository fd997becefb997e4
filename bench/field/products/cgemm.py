"""A product of complex64 matrices."""

import torch
from torch import view_as_real

from bench.harness.case import Case


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, n, k = (2048, 2048, 2048) if device == "cuda" else (130, 70, 22)
    a = torch.randn(m, k, device=device, dtype=torch.complex64)
    b = torch.randn(k, n, device=device, dtype=torch.complex64)
    c = torch.empty(m, n, 2, device=device)
    return Case(
        arguments=[view_as_real(a), view_as_real(b), c, m, n, k],
        outputs=[c],
        expected=[view_as_real(a.cdouble() @ b.cdouble())],
        tolerance=1e-5,
        least_bytes=a.nbytes + b.nbytes + c.nbytes,
        operations=8 * m * n * k,
        peers={"cublas": lambda: view_as_real(a @ b)},
    )
