"""Bilinear resizing of an 8-bit RGB image to 11/16 of its sides."""

from pathlib import Path

import torch
from torch import Tensor

from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def stretch(image: Tensor, axis: int, length: int) -> Tensor:
    """Return the image resampled along one axis, times 2048."""
    old = image.shape[axis]
    step = (old << 16) // length
    fixed = (torch.arange(length, device=image.device) * step + step // 2 - 32768).clamp(
        0, old - 1 << 16
    )
    first = (fixed >> 16).clamp(max=old - 2)
    weight = (fixed - (first << 16) >> 5).int().view(-1, *[1] * (2 - axis))
    return (image.index_select(axis, first) * (2048 - weight)).add_(
        image.index_select(axis, first + 1) * weight
    )


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (6144, 8192) if device == "cuda" else (50, 256)
    out_height, out_width = height * 11 // 16, width * 11 // 16
    image = torch.randint(256, (height, width, 3), device=device, dtype=torch.uint8)
    out = torch.empty(out_height, out_width, 3, device=device, dtype=torch.uint8)

    def by_hand() -> Tensor:
        steps = (height << 16) // out_height, (width << 16) // out_width
        launch(
            PEER,
            "resize",
            (out_width // 128, out_height // 16),
            (128,),
            image,
            height,
            width,
            out,
            out_width,
            *steps,
        )
        return out

    return Case(
        arguments=[image, height, width, out, out_height, out_width],
        outputs=[out],
        expected=[(stretch(stretch(image, 0, out_height), 1, out_width) + (1 << 21) >> 22).byte()],
        tolerance=0,
        least_bytes=image.nbytes + out.nbytes,
        peers={"cuda": by_hand},
    )
