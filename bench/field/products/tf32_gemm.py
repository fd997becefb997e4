"""A product of float matrices on tf32 tensor cores."""

import torch

from bench.harness.case import Case


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, n, k = (4096, 4096, 4096) if device == "cuda" else (130, 72, 76)
    a, b = torch.randn(m, k, device=device), torch.randn(n, k, device=device)
    c = a.new_empty(m, n)
    torch.backends.cuda.matmul.allow_tf32 = True
    return Case(
        arguments=[a, b, c, m, n, k],
        outputs=[c],
        expected=[a.double() @ b.double().T],
        tolerance=2e-3,
        least_bytes=a.nbytes + b.nbytes + c.nbytes,
        operations=2 * m * n * k,
        unit="tf32",
        peers={"cublas": lambda: a @ b.T},
    )
