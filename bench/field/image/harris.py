"""Harris corners of an 8-bit image, with non-maximum suppression."""

from pathlib import Path

import torch
from torch import Tensor

from bench.field.image.pictures import padded, picture
from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")
K, THRESHOLD = 0.04, 1e9


def find_corners(image: Tensor) -> Tensor:
    """Return 1 at each corner."""

    def down(t: Tensor) -> tuple[Tensor, ...]:
        return t[:-2], t[1:-1], t[2:]

    def across(t: Tensor) -> tuple[Tensor, ...]:
        return t[:, :-2], t[:, 1:-1], t[:, 2:]

    a, b, c = down(padded(image.float(), 3))
    smooth, slope = across(a + 2 * b + c), across(c - a)
    gx, gy = smooth[2] - smooth[0], slope[0] + 2 * slope[1] + slope[2]
    xx, xy, yy = (sum(down(sum(across(t)))) for t in (gx * gx, gx * gy, gy * gy))
    response: Tensor = xx * yy - xy * xy - K * (xx + yy) * (xx + yy)
    a, b, c = across(response)
    a, b, c = down(a.maximum(b).maximum(c))
    return (response[1:-1, 1:-1] >= a.maximum(b).maximum(c).clamp(min=THRESHOLD)).byte()


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (4096, 8192) if device == "cuda" else (70, 272)
    image = picture(height, width, 255, device).byte()
    out = torch.empty_like(image)
    compiled = torch.compile(find_corners, dynamic=False)

    def by_hand() -> Tensor:
        launch(
            PEER,
            "harris",
            (width // 1024, height // 64),
            (128,),
            image,
            out,
            height,
            width,
            K,
            THRESHOLD,
        )
        return out

    return Case(
        arguments=[image, out, height, width, K, THRESHOLD],
        outputs=[out],
        expected=[find_corners(image)],
        tolerance=1e-2,
        least_bytes=2 * image.nbytes,
        operations=2 * 36 * height * width,  # instructions, counted as FMAs
        peers={"cuda": by_hand, "torch.compile": lambda: compiled(image)},
    )
