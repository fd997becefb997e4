"""Many products of 32 x 32 float matrices."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case


@triton.jit
def product(a: tl.tensor, b: tl.tensor, c: tl.tensor) -> None:
    """Multiply one pair."""
    at = tl.program_id(0) * 1024 + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(c + at, tl.dot(tl.load(a + at), tl.load(b + at), input_precision="ieee"))


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    batch = 32768 if device == "cuda" else 7
    a, b = torch.randn(batch, 32, 32, device=device), torch.randn(batch, 32, 32, device=device)
    c = torch.empty_like(a)

    def by_triton(warps: int) -> Tensor:
        product[(batch,)](a, b, c, num_warps=warps)
        return c

    return Case(
        arguments=[a, b, c, batch],
        outputs=[c],
        expected=[a @ b],
        tolerance=1e-5,
        least_bytes=3 * a.nbytes,
        operations=2 * batch * 32**3,
        peers={"cublas": lambda: a @ b} | {f"triton/{w}": partial(by_triton, w) for w in (1, 2, 4)},
    )
