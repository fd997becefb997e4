"""Unpacking and flat-field correction of a line-scan sensor's 12-bit frames."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def correct(packed: Tensor, dark: Tensor, gain: Tensor) -> Tensor:
    """Return the corrected pixels."""
    a, b, c = packed.view(len(packed), -1, 3).short().unbind(2)
    raw = torch.stack((a | (b & 15) << 8, b >> 4 | c << 4), 2).flatten(1)
    return ((raw - dark) * gain).round().clamp(0, 65535).int().to(torch.uint16)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (8192, 8192) if device == "cuda" else (19, 608)
    packed = torch.randint(256, (height, width // 2 * 3), device=device, dtype=torch.uint8)
    dark, gain = 100 * torch.rand(width, device=device), 14 + 4 * torch.rand(width, device=device)
    out = torch.empty(height, width, device=device, dtype=torch.uint16)
    compiled = torch.compile(correct, dynamic=False)

    def by_hand() -> Tensor:
        launch(PEER, "flat", (width // 1024, height // 8), (128,), packed, dark, gain, out, width)
        return out

    return Case(
        arguments=[packed, dark, gain, out, height, width],
        outputs=[out],
        expected=[correct(packed, dark, gain)],
        tolerance=1e-6,
        least_bytes=packed.nbytes + out.nbytes,
        peers={"cuda": by_hand, "torch.compile": lambda: compiled(packed, dark, gain)},
    )
