"""One AdamW step on 16.8 million float weights, with bf16 gradients and a bf16 copy."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case

SETTINGS = 0.1, 0.9, 0.95, 0.1, 0.65, 0.4


@triton.jit
def _adamw(
    state: tl.tensor,
    gradient: tl.tensor,
    following: tl.tensor,
    rounded: tl.tensor,
    n: tl.tensor,
    rate: tl.tensor,
    beta1: tl.tensor,
    beta2: tl.tensor,
    decay: tl.tensor,
    correction1: tl.tensor,
    correction2: tl.tensor,
    WIDTH: tl.constexpr,
) -> None:
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    g = tl.load(gradient + at, at < n).to(tl.float32)
    m = beta1 * tl.load(state + n + at, at < n) + (1 - beta1) * g
    v = beta2 * tl.load(state + 2 * n + at, at < n) + (1 - beta2) * g * g
    w = tl.load(state + at, at < n) * (1 - rate * decay) - rate / correction1 * m / (
        tl.sqrt(v / correction2) + 1e-8
    )
    tl.store(following + at, w, at < n)
    tl.store(following + n + at, m, at < n)
    tl.store(following + 2 * n + at, v, at < n)
    tl.store(rounded + at, w, at < n)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    n = 1 << 24 if device == "cuda" else 2504
    state, gradient = torch.rand(3, n, device=device), torch.randn(n, device=device).bfloat16()
    rate, beta1, beta2, decay, correction1, correction2 = SETTINGS
    m, v = (
        state[1].lerp(gradient.float(), 1 - beta1),
        state[2].lerp(gradient.float().square(), 1 - beta2),
    )
    w = state[0] * (1 - rate * decay) - rate / correction1 * m / ((v / correction2).sqrt() + 1e-8)
    outputs = [torch.empty_like(state), torch.empty_like(gradient)]

    def with_triton(width: int, warps: int) -> list[Tensor]:
        _adamw[(triton.cdiv(n, width),)](
            state, gradient, *outputs, n, *SETTINGS, width, num_warps=warps
        )
        return outputs

    return Case(
        arguments=[state, gradient, *outputs, n, *SETTINGS],
        outputs=outputs,
        expected=[torch.stack([w, m, v]), w],
        tolerance=4e-3,
        least_bytes=28 * n,
        peers={
            f"triton/{i}": partial(with_triton, *s)
            for i, s in enumerate([(1024, 4), (1024, 8), (512, 4)])
        },
    )
