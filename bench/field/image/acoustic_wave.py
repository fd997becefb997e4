"""One step of a seismic wave simulation with a 25-point stencil, and zeros outside."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

WEIGHTS = -205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560
PEER = Path(__file__).with_suffix(".peer.cu")


def step(now: Tensor, before: Tensor, speed: Tensor) -> Tensor:
    """Return the next field."""
    padded = torch.nn.functional.pad(now, (4,) * 6)
    nz, ny, nx = now.shape
    laplacian = 3 * WEIGHTS[0] * now
    for r in -4, -3, -2, -1, 1, 2, 3, 4:
        for z, y, x in (4 + r, 4, 4), (4, 4 + r, 4), (4, 4, 4 + r):
            laplacian = laplacian + WEIGHTS[abs(r)] * padded[z : z + nz, y : y + ny, x : x + nx]
    return 2 * now - before + speed * laplacian


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    nz, ny, nx = (192, 512, 512) if device == "cuda" else (51, 19, 68)
    now, before, speed, out = (torch.rand(nz, ny, nx, device=device) for _ in range(4))
    compiled = torch.compile(step, dynamic=False)

    def by_hand(width: int, depth: int) -> Tensor:
        grid = nx // 4 // width, ny * width // 256, nz // depth
        launch(
            PEER,
            "peer",
            grid,
            (width, 256 // width),
            now,
            before,
            speed,
            out,
            nz,
            ny,
            nx // 4,
            depth,
        )
        return out

    return Case(
        arguments=[now, before, speed, out, nz, ny, nx],
        outputs=[out],
        expected=[step(now, before, speed)],
        tolerance=1e-5,
        least_bytes=4 * now.nbytes,
        peers={"torch.compile": lambda: compiled(now, before, speed)}
        | {f"cuda/{w}x{d}": partial(by_hand, w, d) for w in (16, 32) for d in (16, 48, 192)},
    )
