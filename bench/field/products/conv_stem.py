"""The first layer of a ResNet: 7 x 7 with stride 2, from 3 channels to 64."""

import functools

import torch
import triton
import triton.language as tl
from torch import Tensor

from bench.harness.case import Case


@triton.jit
def stem(
    images: tl.tensor, filters: tl.tensor, out: tl.tensor, SIDE: tl.constexpr, PIXELS: tl.constexpr
) -> None:
    """Make PIXELS results, by a product for each row of the filters. Rows are read in pairs."""
    half: tl.constexpr = SIDE // 2
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    x, y, n = pixel % half, pixel // half % half, pixel // (half * half)
    j, k = tl.arange(0, 32), tl.arange(0, 64)
    column = (6 * x - 10)[:, None] + j[None, :]
    total = tl.zeros((PIXELS, 64), tl.float32)
    for dy in tl.static_range(7):
        row = (2 * y + dy - 3)[:, None]
        inside = (row >= 0) & (row < SIDE) & (column >= 0) & (column < 3 * SIDE) & (j < 22)[None, :]
        values = tl.load(images + (n[:, None] * SIDE + row) * (3 * SIDE) + column, inside, 0.0)
        weights = tl.load(
            filters + (dy * 21 + j[:, None] - 1) * 64 + k, ((j > 0) & (j < 22))[:, None], 0.0
        )
        total = tl.dot(values, weights, total)
    tl.store(out + pixel[:, None] * 64 + k, total.to(tl.float16))


def convolve(images: Tensor, filters: Tensor) -> Tensor:
    """Return the NHWC result, for filters in PyTorch's order."""
    return torch.conv2d(images.permute(0, 3, 1, 2), filters, stride=2, padding=3).permute(
        0, 2, 3, 1
    )


def make(device: str) -> Case:
    """Return the full problem for "cuda", and a small ragged one for "cpu"."""
    batch, side = (96, 224) if device == "cuda" else (2, 40)
    images = torch.randn(batch, side, side, 3, device=device).half()
    filters = (torch.randn(7, 7, 3, 64, device=device) / 12).half()
    reordered = filters.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    out = torch.empty(batch, side // 2, side // 2, 64, device=device, dtype=torch.half)

    def by_triton(pixels: int, warps: int) -> Tensor:
        stem[(out.numel() // 64 // pixels,)](images, filters, out, side, pixels, num_warps=warps)
        return out

    peers = {
        f"triton/{p}x{w}": functools.partial(by_triton, p, w)
        for p, w in ((128, 4), (256, 8), (64, 4))
    }
    return Case(
        arguments=[images, filters, out, batch, side, side],
        outputs=[out],
        expected=[convolve(images.float(), reordered.float())],
        tolerance=1e-3,
        least_bytes=images.nbytes + out.nbytes,
        operations=2 * 147 * out.numel(),
        unit="bf16",
        peers={"cudnn": lambda: convolve(images, reordered), **peers},
    )
