"""Test pictures, and rims for them."""

import torch
from torch import Tensor


def picture(height: int, width: int, top: int, device: str) -> Tensor:
    """Return whole floats from 0 to `top`: smooth shapes under noise."""
    coarse = torch.rand(1, 1, height // 8 + 2, width // 8 + 2, device=device)
    smooth = torch.nn.functional.interpolate(coarse, (height, width), mode="bilinear")[0, 0]
    return smooth.mul_(0.8 * top).add_(torch.rand_like(smooth), alpha=0.2 * top).round_()


def padded(image: Tensor, rim: int, mode: str = "constant", value: float | None = None) -> Tensor:
    """Return a 2-D image with a rim."""
    return torch.nn.functional.pad(image[None], (rim,) * 4, mode, value)[0]
