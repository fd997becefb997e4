"""An fp8 product with block scales, as a 671B model trains with: 4096 x 4096 x 7168."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor

from bench.harness.case import Case


@triton.jit
def _matmul(
    a: tl.tensor_descriptor,
    b: tl.tensor_descriptor,
    a_scales: tl.tensor,
    b_scales: tl.tensor,
    c: tl.tensor_descriptor,
    m: tl.tensor,
    steps: tl.tensor,
    TM: tl.constexpr,
) -> None:
    row, j = tl.program_id(0) * TM, tl.program_id(1)
    acc = tl.zeros((TM, 128), tl.float32)
    for step in range(steps):
        scale = tl.load(a_scales + step * m + row + tl.arange(0, TM)) * tl.load(
            b_scales + j * steps + step
        )
        acc += tl.dot(a.load([row, step * 128]), b.load([j * 128, step * 128]).T) * scale[:, None]
    c.store([row, j * 128], acc.to(c.dtype))


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    m, n, k = (4096, 4096, 7168) if device == "cuda" else (140, 256, 384)
    a, b = (torch.randn(rows, k, device=device).to(torch.float8_e4m3fn) for rows in (m, n))
    a_scales, b_scales = (
        0.5 + torch.rand(k // 128, m, device=device),
        0.5 + torch.rand(n // 128, k // 128, device=device),
    )
    left = a.float() * a_scales.T.repeat_interleave(128, 1)
    right = b.float() * b_scales.repeat_interleave(128, 0).repeat_interleave(128, 1)
    c = torch.empty(m, n, device=device, dtype=torch.bfloat16)

    def with_triton(tm: int, warps: int, stages: int) -> Tensor:
        views = [
            TensorDescriptor.from_tensor(t, [rows, 128]) for t, rows in ((a, tm), (b, 128), (c, tm))
        ]
        _matmul[triton.cdiv(m, tm), n // 128](
            *views[:2],
            a_scales,
            b_scales,
            views[2],
            m,
            k // 128,
            tm,
            num_warps=warps,
            num_stages=stages,
        )
        return c

    peers = {
        f"triton/{i}": partial(with_triton, *s)
        for i, s in enumerate([(128, 8, 4), (64, 4, 3), (64, 4, 4)])
    }
    return Case(
        arguments=[a, b, a_scales, b_scales, c, m, n, k],
        outputs=[c],
        expected=[left @ right.T],
        tolerance=5e-3,
        least_bytes=a.nbytes + b.nbytes + c.nbytes,
        operations=2 * m * n * k,
        unit="fp8",
        peers={
            "cublaslt": lambda: torch._scaled_mm(
                a, b.T, a_scales.T, b_scales.T, out_dtype=torch.bfloat16
            ),
            **peers,
        },
    )
