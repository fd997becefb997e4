"""A matrix product in double precision."""

import torch

from bench.harness.case import Case


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, n, k = (4096, 4096, 1536) if device == "cuda" else (130, 72, 44)
    a = torch.randn(m, k, device=device, dtype=torch.float64)
    b = torch.randn(k, n, device=device, dtype=torch.float64)
    c = a.new_empty(m, n)
    return Case(
        arguments=[a, b, c, m, n, k],
        outputs=[c],
        expected=[a.double() @ b.double()],
        tolerance=1e-13,
        least_bytes=a.nbytes + b.nbytes + c.nbytes,
        operations=2 * m * n * k,
        unit="fp64",
        peers={"cublas": lambda: a @ b},
    )
