"""Fourier transforms of an image's rows, as for phase correlation."""

import torch
from torch import Tensor

from bench.harness.case import Case


def transform(x: Tensor) -> Tensor:
    """Return the transform of each row of (real, imaginary) pairs."""
    return torch.view_as_real(torch.fft.fft(torch.view_as_complex(x)))


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small one for "cpu"."""
    rows = 16384 if device == "cuda" else 3
    x = torch.randn(rows, 1024, 2, device=device)
    out = torch.empty_like(x)
    return Case(
        arguments=[x, out, rows],
        outputs=[out],
        expected=[transform(x)],
        tolerance=1e-5,
        least_bytes=2 * x.nbytes,
        operations=5 * 1024 * 10 * rows,
        peers={"cufft": lambda: transform(x)},
    )
