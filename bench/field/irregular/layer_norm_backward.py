"""The gradients of a layer norm over 16384 tokens of 4096."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case


@triton.jit
def _rows(
    x: tl.tensor,
    dy: tl.tensor,
    gain: tl.tensor,
    means: tl.tensor,
    inverses: tl.tensor,
    dx: tl.tensor,
    sums: tl.tensor,
    rows: tl.tensor,
    n: tl.tensor,
    WIDTH: tl.constexpr,
    STAGES: tl.constexpr,
) -> None:
    column = tl.arange(0, WIDTH)
    gains = tl.load(gain + column, column < n, 0.0).to(tl.float32)
    dgain, dbias = tl.zeros((WIDTH,), tl.float32), tl.zeros((WIDTH,), tl.float32)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=STAGES):
        at, inverse = row * n + column, tl.load(inverses + row)
        normed = (tl.load(x + at, column < n, 0.0).to(tl.float32) - tl.load(means + row)) * inverse
        given = tl.load(dy + at, column < n, 0.0).to(tl.float32)
        scaled = given * gains
        tl.store(
            dx + at,
            (scaled - (normed * (tl.sum(normed * scaled) / n) + tl.sum(scaled) / n)) * inverse,
            column < n,
        )
        dgain += given * normed
        dbias += given
    tl.store(sums + tl.program_id(0) * 2 * n + column, dgain, column < n)
    tl.store(sums + tl.program_id(0) * 2 * n + n + column, dbias, column < n)


def gradients(
    x: Tensor, dy: Tensor, gain: Tensor, means: Tensor, inverses: Tensor
) -> tuple[Tensor, ...]:
    """Return the gradients for the input, the gain and the bias."""
    normed, given = (x.float() - means[:, None]) * inverses[:, None], dy.float()
    scaled = given * gain.float()
    dx = (
        scaled - normed * (normed * scaled).mean(1, keepdim=True) - scaled.mean(1, keepdim=True)
    ) * inverses[:, None]
    return dx.to(x.dtype), (given * normed).sum(0).to(x.dtype), given.sum(0).to(x.dtype)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    rows, n = (16384, 4096) if device == "cuda" else (270, 200)
    x, dy, gain = (
        torch.randn(*shape, device=device).bfloat16() for shape in ((rows, n), (rows, n), (n,))
    )
    inputs = x, dy, gain, x.float().mean(1), x.float().var(1, correction=0).rsqrt()
    expected = list(gradients(*inputs))
    outputs, sums = [torch.empty_like(t) for t in expected], torch.empty(528, 2, n, device=device)
    compiled = torch.compile(gradients, dynamic=False)

    def liger() -> tuple[Tensor, ...]:
        from liger_kernel.ops.layer_norm import layer_norm_backward

        return layer_norm_backward(dy, x, gain, gain, *inputs[3:])

    def with_triton(blocks: int, warps: int, stages: int) -> list[Tensor]:
        _rows[(blocks,)](*inputs, outputs[0], sums, rows, n, 4096, stages, num_warps=warps)
        return [outputs[0], *sums[:blocks].sum(0)]

    peers = {
        f"triton/{i}": partial(with_triton, *s)
        for i, s in enumerate([(264, 8, 3), (132, 8, 5), (264, 4, 3)])
    }
    return Case(
        arguments=[*inputs, sums, *outputs, rows, n],
        outputs=outputs,
        expected=expected,
        tolerance=5e-3,
        least_bytes=3 * x.nbytes,
        peers={"liger": liger, "torch.compile": lambda: compiled(*inputs), **peers},
    )
