"""Many symmetric positive definite systems of 32 unknowns, as in local least-squares fits."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def solve(a: Tensor, b: Tensor) -> Tensor:
    """Return the solutions by the library's batched routines."""
    return torch.cholesky_solve(b, torch.linalg.cholesky_ex(a).L)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    batch = 32768 if device == "cuda" else 6
    root = torch.randn(batch, 32, 32, device=device)
    a = root @ root.mT + 8 * torch.eye(32, device=device)
    b = torch.randn(batch, 32, 1, device=device)
    x = torch.empty_like(b)

    def by_hand() -> Tensor:
        launch(PEER, "peer", (batch // 4,), (128,), a, b, x)
        return x

    return Case(
        arguments=[a, b, x, batch],
        outputs=[x],
        expected=[solve(a.double(), b.double())],
        tolerance=1e-5,
        least_bytes=a.nbytes + 2 * b.nbytes,
        operations=batch * 32**3 / 3,
        peers={"cusolver": lambda: solve(a, b), "cuda": by_hand},
    )
