"""The price of an Asian option from two million paths of 64 steps.

Streams differ, so the check is statistical.
"""

from pathlib import Path

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

STRIKE, DRIFT, VOLATILITY = 0.9, 0.0005, 0.025
PEER = Path(__file__).with_suffix(".peer.cu")


@triton.jit
def simulate(
    price: tl.tensor,
    paths: tl.tensor,
    steps: tl.tensor,
    strike: tl.tensor,
    drift: tl.tensor,
    volatility: tl.tensor,
) -> None:
    """Take four steps with each call of Philox, as cuRAND's normal4 does."""
    path = tl.program_id(0) * 512 + tl.arange(0, 512)
    logarithm, total = tl.zeros((512,), tl.float32), tl.zeros((512,), tl.float32)
    for step in range(0, steps, 4):
        normals = tl.randn4x(7, path * steps + step)
        for i in tl.static_range(4):
            logarithm += drift + volatility * normals[i]
            total += tl.exp(logarithm)
    tl.atomic_add(price, tl.sum(tl.maximum(total / steps - strike, 0)) / paths, sem="relaxed")


def estimate(paths: int, steps: int, device: str) -> Tensor:
    """Return the price from PyTorch's random numbers."""
    moves = DRIFT + VOLATILITY * torch.randn(steps, paths, device=device)
    return (moves.cumsum_(0).exp_().mean(0) - STRIKE).clamp(min=0).mean()


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    paths, steps = (1 << 21, 64) if device == "cuda" else (9001, 8)
    price = torch.empty(1, device=device)

    def by_hand() -> Tensor:
        launch(
            PEER,
            "peer",
            (paths // 256,),
            (256,),
            price.zero_(),
            paths,
            steps,
            STRIKE,
            DRIFT,
            VOLATILITY,
            7,
        )
        return price

    def by_triton() -> Tensor:
        simulate[(paths // 512,)](price.zero_(), paths, steps, STRIKE, DRIFT, VOLATILITY)
        return price

    return Case(
        arguments=[price, paths, steps, STRIKE, DRIFT, VOLATILITY, 7],
        outputs=[price],
        expected=[estimate(paths, steps, device)],
        tolerance=6 / paths**0.5,
        least_bytes=4,
        operations=60 * paths * steps,  # about 30 instructions a step
        peers={"triton": by_triton, "cuda": by_hand},
    )
