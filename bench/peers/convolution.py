"""3x3 convolution, stride 1, zero padding 1, fp16: image [H, W, C], weights [K, 3, 3, C]."""

from functools import partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional
from triton.tools.tensor_descriptor import TensorDescriptor

from bench.harness.case import (
    Case,
    new_output,
    normal,
    tuned,
)
from bench.harness.config import configs
from bench.harness.device import multiprocessors

_SLIDING_CONFIGS = configs(
    "cells rows stages warps",
    (16, 32, 4, 1),
    (32, 16, 3, 1),
    (32, 32, 3, 1),
    (32, 64, 4, 1),
    (64, 32, 3, 4),
    (64, 64, 4, 4),
    (128, 32, 3, 8),
    (128, 64, 3, 8),
    (128, 128, 4, 8),
    (256, 32, 3, 4),
)
_GEMM_CONFIGS = configs(
    "pixels filters stages warps per_sm",
    (128, 256, 3, 8, 1),
    (128, 256, 4, 8, 0),
    (256, 128, 3, 8, 1),
    (256, 128, 4, 8, 0),
    (128, 128, 5, 4, 1),
    (128, 128, 3, 4, 0),
    (256, 64, 4, 4, 1),
    (256, 64, 2, 4, 0),
)


@triton.jit
def _implicit_gemm(
    image: tl.tensor_descriptor,
    weights: tl.tensor_descriptor,
    out: tl.tensor_descriptor,
    side: tl.constexpr,
    channels: tl.constexpr,
    pixels: tl.constexpr,
    filters: tl.constexpr,
    depth: tl.constexpr,
    persistent: tl.constexpr,
) -> None:
    """One product for each tap and slice of channels; TMA supplies the zero border."""
    slices: tl.constexpr = channels // depth
    banks: tl.constexpr = channels // filters
    runs: tl.constexpr = side // pixels
    first, stride = tl.program_id(0), tl.num_programs(0)
    finished = first
    start, end, hop = (first, side * runs * banks, stride) if persistent else (0, 1, 1)
    for turn in tl.range(start, end, hop, flatten=persistent):
        tile = turn if persistent else first
        bank, x, y = tile % banks, tile // banks % runs * pixels, tile // (banks * runs)
        total = tl.zeros((pixels, filters), tl.float32)
        for step in range(9 * slices):
            tap = step // slices
            patch = image.load([y + tap // 3 - 1, x + tap % 3 - 1, step % slices * depth])
            taps = weights.load([bank * filters, step * depth])
            total = tl.dot(patch.reshape(pixels, depth), taps.T, total)
        out.store([finished // banks * pixels, finished % banks * filters], total.to(tl.float16))
        finished += stride


def _triton_implicit_gemm(
    image: Tensor,
    weights: Tensor,
    *,
    pixels: int,
    filters: int,
    stages: int,
    warps: int,
    per_sm: int,
) -> Tensor:
    """With `per_sm` 0 every tile has a program of its own."""
    side, _, channels = image.shape
    filters, depth = min(filters, channels), min(64, channels)
    out = new_output(image.shape, image.dtype)
    tiles = side**2 // pixels * (channels // filters)
    _implicit_gemm[(per_sm * multiprocessors() or tiles,)](
        TensorDescriptor.from_tensor(image, [1, pixels, depth]),
        TensorDescriptor.from_tensor(weights.view(channels, -1), [filters, depth]),
        TensorDescriptor.from_tensor(out.view(-1, channels), [pixels, filters]),
        *(side, channels, pixels, filters, depth, per_sm > 0),
        num_warps=warps,
        num_stages=stages,
    )
    return out


@triton.jit
def _taps(
    weights: tl.tensor,
    dy: tl.constexpr,
    shift: tl.constexpr,
    channels: tl.constexpr,
    depth: tl.constexpr,
) -> tl.tensor:
    """Return the matrix that takes the cell `shift` places to the right into this cell."""
    source, target = tl.arange(0, depth)[:, None], tl.arange(0, depth)[None, :]
    dx = (shift * depth + depth + source) // channels - (depth + target) // channels + 1
    at = ((target % channels * 3 + dy) * 3 + dx) * channels + source % channels
    return tl.load(weights + at, (dx >= 0) & (dx < 3), 0.0)


@triton.jit
def _sliding(
    image: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    side: tl.constexpr,
    channels: tl.constexpr,
    depth: tl.constexpr,
    cells: tl.constexpr,
    rows: tl.constexpr,
    stages: tl.constexpr,
) -> None:
    """Walk down a strip with the weights resident; each input row feeds three output rows.

    A cell is `depth` values: one pixel, or two with 8 channels, as a product is at least 16 deep.
    """
    line: tl.constexpr = side * channels
    cell = tl.program_id(0) * cells + tl.arange(0, cells)
    x = cell[:, None] * depth + tl.arange(0, depth)[None, :]
    top = tl.program_id(1) * rows
    taps = ()
    for dx in tl.static_range(3):
        for dy in tl.static_range(3):
            taps += (_taps(weights, dy, dx - 1, channels, depth),)
    zero = tl.zeros((cells, depth), tl.float32)
    above, level = zero, zero
    for y in tl.range(top - 1, top + rows + 1, num_stages=stages):
        below = zero
        for dx in tl.static_range(3):
            at = x + (dx - 1) * depth
            inside = (y >= 0) & (y < side) & (at >= 0) & (at < line)
            patch = tl.load(image + y * line + at, inside, 0.0)
            below = tl.dot(patch, taps[3 * dx], below)
            level = tl.dot(patch, taps[3 * dx + 1], level)
            above = tl.dot(patch, taps[3 * dx + 2], above)
        tl.store(out + (y - 1) * line + x, above, y > top)
        above, level = level, below


def _triton_sliding(
    image: Tensor, weights: Tensor, *, cells: int, rows: int, stages: int, warps: int
) -> Tensor:
    side, _, channels = image.shape
    depth = max(channels, 16)
    out = new_output(image.shape, image.dtype)
    _sliding[(side * channels // (depth * cells), side // rows)](
        image, weights, out, side, channels, depth, cells, rows, stages, num_warps=warps
    )
    return out


def _cudnn_convolve(image: Tensor, weights: Tensor) -> Tensor:
    # The permuted views are channels_last tensors: nothing is copied.
    out = functional.conv2d(image[None].permute(0, 3, 1, 2), weights.permute(0, 3, 1, 2), padding=1)
    return out[0].permute(1, 2, 0)


def _convolve_exactly(image: Tensor, weights: Tensor) -> Tensor:
    side = len(image)
    padded = functional.pad(image.double(), (0, 0, 1, 1, 1, 1))
    out = padded.new_zeros(image.shape)
    for dy in range(3):
        for dx in range(3):
            shifted = padded[dy : dy + side, dx : dx + side].contiguous()
            out += shifted @ weights[:, dy, dx].double().T
    return out


def conv3x3(side: int, channels: int) -> Case:
    """One square image, with as many filters as channels."""
    weights = normal(channels, 3, 3, channels, dtype=torch.float16, std=(9 * channels) ** -0.5)
    image = normal(side, side, channels, dtype=torch.float16)
    out = torch.empty_like(image)
    if channels <= 32:
        in_triton = tuned("triton", partial(_triton_sliding, image, weights), _SLIDING_CONFIGS)
    else:
        in_triton = tuned("triton", partial(_triton_implicit_gemm, image, weights), _GEMM_CONFIGS)
    return Case(
        arguments=[image, weights, out],
        outputs=[out],
        expected=[_convolve_exactly(image, weights)],
        tolerance=1e-3,
        least_bytes=2 * image.nbytes + weights.nbytes,
        operations=2 * side**2 * weights.numel(),
        unit="bf16",
        peers={"cudnn": partial(_cudnn_convolve, image, weights), **in_triton},
    )
