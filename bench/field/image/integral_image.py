"""The summed-area table of an 8-bit image."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (8192, 8192) if device == "cuda" else (37, 1104)
    image = torch.randint(256, (height, width), device=device, dtype=torch.uint8)
    bands = (height + 15) // 16
    sums = torch.empty(bands, width, device=device, dtype=torch.uint32)
    out = torch.empty(height, width, device=device, dtype=torch.uint32)

    def by_torch() -> Tensor:
        return image.cumsum(1, dtype=torch.int32).cumsum(0, dtype=torch.int32).view(torch.uint32)

    def by_hand() -> Tensor:
        launch(PEER, "sum_bands", (width // 1024, bands), (256,), image, sums, width // 4)
        launch(PEER, "scan_bands", (width // 32,), (512,), sums, bands, width)
        launch(PEER, "integrate", (bands,), (256,), image, sums, out, width // 4)
        return out

    return Case(
        arguments=[image, sums, out, height, width],
        outputs=[out],
        expected=[by_torch()],
        tolerance=0,
        least_bytes=image.nbytes + out.nbytes,
        peers={"cuda": by_hand, "torch": by_torch},
    )
