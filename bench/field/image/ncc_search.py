"""Alignment of each patch of an 8-bit image by normalised cross-correlation."""

from pathlib import Path

import torch
from torch import Tensor

from bench.field.image.pictures import picture
from bench.harness.case import Case
from bench.peers.cuda import launch

PEER = Path(__file__).with_suffix(".peer.cu")


def correlate(good: Tensor, test: Tensor) -> Tensor:
    """Return the scores of float images."""
    height, width = good.shape

    def sums(image: Tensor) -> Tensor:
        return image.reshape(height // 32, 32, width // 32, 32).sum((1, 3)).double()

    a, aa = sums(good), sums(good * good)
    scores = []
    for shift in range(289):
        part = test[shift // 17 :, shift % 17 :][:height, :width]
        b = sums(part)
        scores.append(
            (1024 * sums(good * part) - a * b)
            / ((1024 * aa - a * a) * (1024 * sums(part * part) - b * b)).sqrt()
        )
    return torch.stack(scores, 2).float()


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small one for "cpu"."""
    height, width = (4096, 4096) if device == "cuda" else (64, 96)
    test = picture(height + 16, width + 16, 255, device)
    good = test[5 : 5 + height, 11 : 11 + width].contiguous()
    expected = correlate(good, test)
    good, test, scores = good.byte(), test.byte(), torch.empty_like(expected)

    def by_hand() -> Tensor:
        launch(PEER, "ncc", (width // 128, height // 32), (128,), good, test, scores, width)
        return scores

    return Case(
        arguments=[good, test, scores, height, width],
        outputs=[scores],
        expected=[expected],
        tolerance=1e-4,
        least_bytes=good.nbytes + test.nbytes + scores.nbytes,
        operations=289 * height * width,  # dp4a does twice as many products a cycle as FMA
        peers={"cuda": by_hand},
    )
