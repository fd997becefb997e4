"""A matrix product in true single precision."""

import torch

from bench.harness.case import Case, Unit


def product(device: str, depth: int, dtype: torch.dtype, tolerance: float, unit: Unit) -> Case:
    """Return a product of row-major matrices beside cuBLAS."""
    m, n, k = (4096, 4096, depth) if device == "cuda" else (130, 72, 44)
    a = torch.randn(m, k, device=device, dtype=dtype)
    b = torch.randn(k, n, device=device, dtype=dtype)
    c = a.new_empty(m, n)
    return Case(
        arguments=[a, b, c, m, n, k],
        outputs=[c],
        expected=[a.double() @ b.double()],
        tolerance=tolerance,
        least_bytes=a.nbytes + b.nbytes + c.nbytes,
        operations=2 * m * n * k,
        unit=unit,
        peers={"cublas": lambda: a @ b},
    )


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    return product(device, 2048, torch.float32, tolerance=1e-5, unit="fp32")
