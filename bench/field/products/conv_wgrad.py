"""The weight gradient of a 3 x 3 convolution of 64 channels."""

import torch
from torch import Tensor

from bench.harness.case import Case


def weight_gradient(images: Tensor, gradients: Tensor, filters: Tensor) -> Tensor:
    """Return the [K, 3, 3, C] gradient. Of `filters` only the shape and layout matter."""
    operands = (t.permute(0, 3, 1, 2) for t in (gradients, images, filters))
    results = torch.ops.aten.convolution_backward(
        *operands, None, [1, 1], [1, 1], [1, 1], False, [0, 0], 1, [False, True, False]
    )
    return results[1].permute(0, 2, 3, 1)


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    batch, height, width, multiprocessors = (
        (64, 128, 128, 132) if device == "cuda" else (2, 5, 70, 6)
    )
    images, gradients = torch.randn(2, batch, height, width, 64, device=device).half()
    out = torch.empty(64, 3, 3, 64, device=device)
    filters = torch.zeros_like(out).half()
    return Case(
        arguments=[images, gradients, out, batch, height, width, multiprocessors],
        outputs=[out],
        expected=[weight_gradient(images.float(), gradients.float(), filters.float())],
        tolerance=3e-3,
        least_bytes=2 * images.nbytes,
        operations=2 * 576 * images.numel(),
        unit="bf16",
        peers={"cudnn": lambda: weight_gradient(images, gradients, filters)},
    )
