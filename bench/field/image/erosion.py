"""Grey-scale erosion of an 8-bit image by a 15 x 15 square."""

from pathlib import Path

import torch
from torch import Tensor

from bench.field.image.pictures import padded, picture
from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def erode(image: Tensor) -> Tensor:
    """Return the least of each pixel's square."""
    return padded(image, 7, value=255).unfold(0, 15, 1).amin(2).unfold(1, 15, 1).amin(2)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (8192, 8192) if device == "cuda" else (150, 304)
    image = picture(height, width, 255, device).byte()
    out = torch.empty_like(image)

    def by_hand() -> Tensor:
        launch(
            PEER, "erode", ((width + 239) // 240, height // 64), (128,), image, out, height, width
        )
        return out

    return Case(
        arguments=[image, out, height, width],
        outputs=[out],
        expected=[erode(image)],
        tolerance=0,
        least_bytes=2 * image.nbytes,
        peers={"cuda": by_hand},
    )
