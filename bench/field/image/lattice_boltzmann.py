"""One step of a D3Q19 lattice Boltzmann fluid in a periodic porous medium."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

CX = 0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0
CY = 0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1
CZ = 0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1
OMEGA = 1.7
PEER = Path(__file__).with_suffix(".peer.cu")


def step(old: Tensor, solid: Tensor) -> Tensor:
    """Return the next distributions."""
    f = [old[q].roll((CZ[q], CY[q], CX[q]), (0, 1, 2)) for q in range(19)]
    density = sum(f)
    ux, uy, uz = (sum(c[q] * f[q] for q in range(19)) / density for c in (CX, CY, CZ))
    rest = 1 - 1.5 * (ux * ux + uy * uy + uz * uz)
    results = []
    for q in range(19):
        weight = 1 / 3 if q == 0 else 1 / 18 if q < 7 else 1 / 36
        along = CX[q] * ux + CY[q] * uy + CZ[q] * uz
        relaxed = f[q] + OMEGA * (weight * density * (rest + along * (3 + 4.5 * along)) - f[q])
        results.append(torch.where(solid != 0, f[q and (q + 1 if q % 2 else q - 1)], relaxed))
    return torch.stack(results)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    nz, ny, nx = (96, 128, 256) if device == "cuda" else (3, 5, 268)
    f = torch.rand(19, nz, ny, nx, device=device)
    solid = (torch.rand(nz, ny, nx, device=device) < 0.1).to(torch.uint8)
    out = torch.empty_like(f)

    def by_hand(threads: int) -> Tensor:
        launch(PEER, "peer", (nx // threads, ny, nz), (threads,), f, solid, out, nz, ny, nx, OMEGA)
        return out

    return Case(
        arguments=[f, solid, out, nz, ny, nx, OMEGA],
        outputs=[out],
        expected=[step(f, solid)],
        tolerance=1e-5,
        least_bytes=2 * f.nbytes + solid.nbytes,
        peers={f"cuda/{threads}": partial(by_hand, threads) for threads in (128, 256)},
    )
