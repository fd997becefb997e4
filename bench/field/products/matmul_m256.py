"""A 13B model's down product for 256 tokens: 256 x 5120 x 13824."""

import torch

from bench.harness.case import Case


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, n, k = (256, 5120, 13824) if device == "cuda" else (140, 200, 328)
    a, b = (torch.randn(rows, k, device=device).bfloat16() for rows in (m, n))
    c, bias = a.new_empty(m, n), a.new_zeros(n)
    return Case(
        arguments=[a, b, c, m, n, k],
        outputs=[c],
        expected=[a.float() @ b.float().T],
        tolerance=5e-3,
        least_bytes=a.nbytes + b.nbytes + c.nbytes,
        operations=2 * m * n * k,
        unit="bf16",
        peers={
            "cublas": lambda: a @ b.T,
            "cublaslt": lambda: torch.nn.functional.linear(a, b, bias),
        },
    )
