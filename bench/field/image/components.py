"""Connected-component labelling of a mask of blobs, which cover about a tenth of it."""

from pathlib import Path

import torch
from torch import Tensor

from bench.field.image.pictures import padded, picture
from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def label(mask: Tensor) -> Tensor:
    """Return the labels, by spreading minima until nothing changes."""
    far = mask.numel()
    labels = torch.arange(far, device=mask.device).int().view_as(mask).where(mask, far)
    while True:
        halo = padded(labels, 1, value=far)
        least = (
            labels.minimum(halo[:-2, 1:-1])
            .minimum(halo[2:, 1:-1])
            .minimum(halo[1:-1, :-2])
            .minimum(halo[1:-1, 2:])
        )
        least = least.where(mask, far)
        if least.equal(labels):
            return labels.where(mask, -1)
        labels = least


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    height, width = (4096, 4096) if device == "cuda" else (45, 304)
    mask = (picture(height, width, 255, device) > 182).byte()
    labels = torch.empty(height, width, device=device, dtype=torch.int32)

    def by_hand() -> Tensor:
        launch(PEER, "label_tiles", (width // 128, height // 32), (128,), mask, labels, width)
        launch(PEER, "join_tiles", (width // 128, height // 32), (160,), mask, labels, width)
        launch(PEER, "flatten", (height * width // 1024,), (256,), mask, labels)
        return labels

    return Case(
        arguments=[mask, labels, height, width],
        outputs=[labels],
        expected=[label(mask.bool())],
        tolerance=0,
        least_bytes=mask.nbytes + labels.nbytes,
        peers={"cuda": by_hand},
    )
