"""Edge-preserving denoising of a 16-bit image."""

from pathlib import Path

import torch
from torch import Tensor

from bench.field.image.pictures import padded, picture
from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")
SPACE, RANGE = -0.18, -8e-6


def smooth(image: Tensor) -> Tensor:
    """Return the filtered float image."""
    height, width = image.shape
    halo = padded(image, 3, "replicate")
    total = weighted = torch.zeros_like(image)
    for dy in range(7):
        for dx in range(7):
            pixel = halo[dy : dy + height, dx : dx + width]
            weight = torch.exp2(
                (pixel - image) ** 2 * RANGE + SPACE * ((dy - 3) ** 2 + (dx - 3) ** 2)
            )
            total, weighted = total + weight, weighted + weight * pixel
    return (weighted / total).round()


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (4096, 4096) if device == "cuda" else (70, 152)
    pixels = picture(height, width, 4095, device)
    image = pixels.to(torch.uint16)
    out = torch.empty_like(image)

    def by_hand() -> Tensor:
        launch(
            PEER,
            "bilateral",
            (width // 64, height // 32),
            (256,),
            image,
            out,
            height,
            width,
            SPACE,
            RANGE,
        )
        return out

    return Case(
        arguments=[image, out, height, width, SPACE, RANGE],
        outputs=[out],
        expected=[smooth(pixels)],
        tolerance=5e-5,
        least_bytes=2 * image.nbytes,
        operations=48 * 16 * height * width,  # an exp2 takes the time of 8 FMAs
        peers={"cuda": by_hand},
    )
