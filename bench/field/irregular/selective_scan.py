"""A 2.8B state-space model's scan: 8 sequences of 1024 tokens, 5120 channels with 16 states."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    batch, length, channels = (8, 1024, 5120) if device == "cuda" else (2, 45, 40)
    u = torch.randn(batch, length, channels, device=device).bfloat16()
    dt = (0.1 * torch.rand(u.shape, device=device)).bfloat16()
    a = -(0.5 + torch.rand(channels, 16, device=device)) * torch.arange(1, 17, device=device)
    b, c = (torch.randn(batch, length, 16, device=device).bfloat16() for _ in range(2))
    y, expected, state = torch.empty_like(u), torch.empty(u.shape, device=device), 0
    for t in range(length):
        step = dt[:, t, :, None].float()
        state = (step * a).exp() * state + step * u[:, t, :, None] * b[:, t, None]
        expected[:, t] = (state * c[:, t, None]).sum(2)

    def with_cuda(lanes: int) -> Tensor:
        grid, macros = (channels // 32, batch), (f"-DLANES={lanes}",)
        arguments = u, dt, a, b, c, y, length, channels
        launch(PEER, "scan", grid, (32 * lanes,), *arguments, macros=macros, backend="nvcc")
        return y

    return Case(
        arguments=[u, dt, a, b, c, y, batch, length, channels],
        outputs=[y],
        expected=[expected],
        tolerance=5e-3,
        least_bytes=3 * u.nbytes,
        operations=16 * 16 * u.numel(),  # an exponential takes the time of 8 multiply-adds
        peers={f"cuda/{lanes}": partial(with_cuda, lanes) for lanes in (1, 2, 4)},
    )
