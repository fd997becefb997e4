"""A 3 x 3 convolution that halves an image and doubles its channels."""

import torch
from torch import Tensor

from bench.harness.case import Case


def convolve(images: Tensor, filters: Tensor) -> Tensor:
    """Return the NHWC result."""
    return torch.conv2d(
        images.permute(0, 3, 1, 2), filters.permute(0, 3, 1, 2), stride=2, padding=1
    ).permute(0, 2, 3, 1)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    batch, height, width = (16, 256, 256) if device == "cuda" else (2, 6, 140)
    images = torch.randn(batch, height, width, 64, device=device).half()
    filters = (torch.randn(128, 3, 3, 64, device=device) / 24).half()
    out = torch.empty(batch, height // 2, width // 2, 128, device=device, dtype=torch.half)
    return Case(
        arguments=[images, filters, out, batch, height, width],
        outputs=[out],
        expected=[convolve(images.float(), filters.float())],
        tolerance=1e-3,
        least_bytes=images.nbytes + out.nbytes,
        operations=2 * 576 * out.numel(),
        unit="bf16",
        peers={"cudnn": lambda: convolve(images, filters)},
    )
