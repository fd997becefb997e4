"""Die-to-die comparison of 16-bit images after a sub-pixel shift."""

from pathlib import Path

import torch
from torch import Tensor

from bench.field.image.pictures import picture
from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def weights(fraction: float) -> list[float]:
    """Return the four Catmull-Rom weights."""
    distances = (abs(fraction + 1 - i) for i in range(4))
    return [
        (1.5 * t - 2.5) * t * t + 1 if t < 1 else ((-0.5 * t + 2.5) * t - 4) * t + 2
        for t in distances
    ]


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (8192, 8192) if device == "cuda" else (37, 208)
    top, left, threshold = 18.25, 13.625, 100.3
    swath = picture(height + 32, width + 64, 4095, device)
    rows: Tensor = sum(
        w * swath[:, 12 + i : 12 + i + width] for i, w in enumerate(weights(left % 1))
    )
    moved = sum(w * rows[17 + i : 17 + i + height] for i, w in enumerate(weights(top % 1)))
    good = (moved + 40 * torch.randn_like(moved)).round().clamp(0, 4095)
    defects = ((moved - good).abs() > threshold).to(torch.uint8)
    swath, good = swath.to(torch.uint16), good.to(torch.uint16)
    mask, count = torch.empty_like(defects), torch.empty(1, device=device, dtype=torch.int32)

    def by_hand() -> list[Tensor]:
        count.zero_()
        grid = (width // 1024, height // 32)
        launch(
            PEER,
            "compare",
            grid,
            (128,),
            swath,
            width + 64,
            good,
            width,
            top,
            left,
            threshold,
            mask,
            count,
        )
        return [mask, count]

    return Case(
        arguments=[swath, *swath.shape, good, height, width, top, left, threshold, mask, count],
        outputs=[mask, count],
        expected=[defects, defects.sum()[None]],
        tolerance=1e-2,
        least_bytes=5 * height * width,
        peers={"cuda": by_hand},
    )
