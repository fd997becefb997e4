"""The sums of 262144 segments of up to 512 floats."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import cub, launch

CUB = Path(__file__).with_suffix(".cub.cu")
PEER = Path(__file__).with_suffix(".peer.cu")


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    segments, longest = (1 << 18, 512) if device == "cuda" else (21, 1200)
    lengths = torch.randint(longest + 1, (segments,), device=device)
    offsets = torch.nn.functional.pad(lengths.cumsum(0), (1, 0)).int()
    x, sums = torch.randn(int(offsets[-1]), device=device), torch.empty(segments, device=device)

    def by_cub() -> Tensor:
        cub(CUB, "peer", x, offsets, sums, segments)
        return sums

    def by_hand(warps: int) -> Tensor:
        launch(PEER, "peer", (segments // warps,), (32 * warps,), x, offsets, sums)
        return sums

    return Case(
        arguments=[x, offsets, sums, segments],
        outputs=[sums],
        expected=[torch.segment_reduce(x, "sum", lengths=lengths)],
        tolerance=1e-5,
        least_bytes=x.nbytes,
        peers={"cub": by_cub} | {f"cuda/{warps}": partial(by_hand, warps) for warps in (4, 8)},
    )
