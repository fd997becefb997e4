"""From an array of structs of seven floats to seven arrays."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    n = 1 << 23 if device == "cuda" else 1100
    particles, fields = torch.randn(n, 7, device=device), torch.empty(7, n, device=device)
    compiled = torch.compile(lambda x: x.T.contiguous(), dynamic=False)

    def by_hand() -> Tensor:
        launch(PEER, "peer", (n // 512,), (128,), particles, fields, n)
        return fields

    return Case(
        arguments=[particles, fields, n],
        outputs=[fields],
        expected=[particles.T],
        tolerance=0,
        least_bytes=2 * particles.nbytes,
        peers={"torch.compile": lambda: compiled(particles), "cuda": by_hand},
    )
