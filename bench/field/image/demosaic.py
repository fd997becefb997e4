"""Demosaicing of an 8-bit Bayer image."""

from pathlib import Path

import torch
from torch import Tensor

from bench.field.image.pictures import padded, picture
from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def interpolate(mosaic: Tensor) -> Tensor:
    """Return the RGB image of a float mosaic."""
    height, width = mosaic.shape
    halo = padded(mosaic, 2, "reflect").short()
    out = torch.empty(height, width, 3, device=mosaic.device, dtype=torch.uint8)
    for site in range(4):
        sy, sx = divmod(site, 2)
        at = {
            (y, x): halo[2 + sy + y :, 2 + sx + x :][: height - 1 : 2, : width - 1 : 2]
            for y in range(-2, 3)
            for x in range(-2, 3)
        }
        c, corners = at[0, 0], at[-1, -1] + at[-1, 1] + at[1, -1] + at[1, 1]
        h1, v1, h2, v2 = (at[y, x] + at[-y, -x] for y, x in ((0, 1), (1, 0), (0, 2), (2, 0)))
        if sy == sx:
            colours = [
                16 * c,
                8 * c + 4 * (h1 + v1) - 2 * (h2 + v2),
                12 * c + 4 * corners - 3 * (h2 + v2),
            ]
        else:
            colours = [
                10 * c + 8 * h1 - 2 * (corners + h2) + v2,
                16 * c,
                10 * c + 8 * v1 - 2 * (corners + v2) + h2,
            ]
        out[sy::2, sx::2] = (torch.stack(colours[::-1] if sy else colours, 2) + 8 >> 4).clamp(
            0, 255
        )
    return out


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (4096, 8192) if device == "cuda" else (42, 304)
    pixels = picture(height, width, 320, device).sub_(32).clamp_(0, 255)
    mosaic, expected = pixels.byte(), interpolate(pixels)
    out = torch.empty_like(expected)

    def by_hand() -> Tensor:
        launch(PEER, "demosaic", (width // 256, height // 32), (128,), mosaic, out, height, width)
        return out

    return Case(
        arguments=[mosaic, out, height, width],
        outputs=[out],
        expected=[expected],
        tolerance=0,
        least_bytes=mosaic.nbytes + out.nbytes,
        peers={"cuda": by_hand},
    )
