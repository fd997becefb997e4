"""Filters and resampling of a square f32 image that is zero beyond its border.

Weights and matrices are run-time values on the host, as tuples of floats. A contender may
pass them as kernel arguments or keep a device copy; making that copy is not timed.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from bench.harness.case import DEVICE, Case, new_output, normal, tuned
from bench.harness.config import configs

Floats = tuple[float, ...]

_TILE_CONFIGS = configs("rows cols warps", (4, 128, 4), (8, 128, 4), (16, 64, 4), (32, 32, 4))
_SLIDING_CONFIGS = configs(
    "rows warps", (8, 4), (32, 4), (64, 2), (128, 1), (128, 2), (128, 4), (256, 1), (256, 2)
)


@cache
def _on_device(values: Floats, rows: int) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=DEVICE).view(rows, -1)


def _correlate_exactly(image: Tensor, weights: Tensor) -> Tensor:
    (high, wide), side = weights.shape, len(image)
    padded = functional.pad(image.double(), (wide // 2, wide // 2, high // 2, high // 2))
    out = padded.new_zeros(side, side)
    for dy, row in enumerate(weights.tolist()):
        for dx, weight in enumerate(row):
            out.add_(padded[dy : dy + side, dx : dx + side], alpha=weight)
    return out


def _cudnn_correlate(image: Tensor, weights: Tensor) -> Tensor:
    padding = [extent // 2 for extent in weights.shape]
    return functional.conv2d(image[None, None], weights[None, None], padding=padding)[0, 0]


def _cupy_ndimage(function: str, image: Tensor, operand: Tensor, **options: Any) -> Tensor:
    import cupy  # Optional: only this contender needs it.
    from cupyx.scipy import ndimage

    out = new_output(image.shape, image.dtype)
    getattr(ndimage, function)(
        cupy.asarray(image), cupy.asarray(operand), output=cupy.asarray(out), **options
    )
    return out


def _cupy_correlate(image: Tensor, weights: Tensor) -> Tensor:
    return _cupy_ndimage("correlate", image, weights, mode="constant")


@triton.jit
def _pixels(image: tl.tensor, y: tl.tensor, x: tl.tensor, side: tl.constexpr) -> tl.tensor:
    return tl.load(image + y * side + x, (y >= 0) & (y < side) & (x >= 0) & (x < side), 0.0)


@triton.jit
def _correlate_tile(
    image: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    side: tl.constexpr,
    high: tl.constexpr,
    wide: tl.constexpr,
    rows: tl.constexpr,
    cols: tl.constexpr,
) -> None:
    """The usual Triton stencil: one shifted tile load for each tap."""
    x = tl.program_id(0) * cols + tl.arange(0, cols)[None, :]
    y = tl.program_id(1) * rows + tl.arange(0, rows)[:, None]
    total = tl.zeros((rows, cols), tl.float32)
    for dy in tl.range(high, loop_unroll_factor=high if high * wide <= 25 else 1):
        for dx in tl.static_range(wide):
            shifted = _pixels(image, y + (dy - high // 2), x + (dx - wide // 2), side)
            total += tl.load(weights + dy * wide + dx) * shifted
    tl.store(out + y * side + x, total)


def _plain_correlate(image: Tensor, weights: Tensor, *, rows: int, cols: int, warps: int) -> Tensor:
    side = len(image)
    out = new_output(image.shape, image.dtype)
    _correlate_tile[(side // cols, side // rows)](
        image, weights, out, side, *weights.shape, rows, cols, num_warps=warps
    )
    return out


@triton.jit
def _window(
    image: tl.tensor, y: tl.tensor, x: tl.tensor, side: tl.constexpr, reach: tl.constexpr
) -> tl.tuple:
    """Load the quads around each thread's own with 16-byte loads; return them by column."""
    columns = ()
    for quad in tl.static_range(-reach, reach + 1):
        even, odd = _pixels(image, y, x + 4 * quad, side).reshape(x.shape[0], 2, 2).split()
        first, third = even.split()
        second, fourth = odd.split()
        columns += (first, second, third, fourth)
    return columns


@triton.jit
def _add_taps(
    total: tl.tensor,
    columns: tl.tuple,
    column: tl.constexpr,
    weights: tl.tuple,
    weight: tl.constexpr,
    taps: tl.constexpr,
) -> tl.tensor:
    for tap in tl.static_range(taps):
        total = tl.fma(columns[column + tap], weights[weight + tap], total)
    return total


@triton.jit
def _correlate_sliding(
    image: tl.tensor,
    weights: tl.tuple,
    out: tl.tensor,
    side: tl.constexpr,
    radius: tl.constexpr,
    separable: tl.constexpr,
    rows: tl.constexpr,
    threads: tl.constexpr,
) -> None:
    """Walk down a strip, four columns a thread, with the unfinished rows in registers.

    Triton cannot shift a tile, so the window is a tuple of vectors. `pending[4 * dy + lane]`
    is a partial sum that has had the filter's rows 0 to dy.
    """
    taps: tl.constexpr = 2 * radius + 1
    reach: tl.constexpr = (radius + 3) // 4
    left: tl.constexpr = 4 * reach - radius
    x = (tl.program_id(0) * threads + tl.arange(0, threads))[:, None] * 4 + tl.arange(0, 4)[None, :]
    top = tl.program_id(1) * rows
    zero = tl.zeros((threads,), tl.float32)
    pending = ()
    for _ in tl.static_range(4 * (taps - 1)):
        pending += (zero,)
    upcoming = _window(image, top - radius, x, side, reach)
    for y in range(top - radius, top + rows + radius):
        columns = upcoming
        upcoming = _window(image, y + 1, x, side, reach)
        before = (zero, zero, zero, zero) + pending
        after = ()
        if separable:
            blurred = ()
            for lane in tl.static_range(4):
                blurred += (_add_taps(zero, columns, left + lane, weights, 0, taps),)
            for i in tl.static_range(4 * taps):
                after += (tl.fma(blurred[i % 4], weights[i // 4], before[i]),)
        else:
            for i in tl.static_range(4 * taps):
                after += (
                    _add_taps(before[i], columns, left + i % 4, weights, i // 4 * taps, taps),
                )
        pending = after[: 4 * (taps - 1)]
        done = after[4 * (taps - 1) :]
        quads = tl.join(tl.join(done[0], done[2]), tl.join(done[1], done[3])).reshape(threads, 4)
        tl.store(out + (y - radius) * side + x, quads, y - radius >= top)


def _sliding_correlate(
    image: Tensor, weights: Floats, radius: int, *, rows: int, warps: int
) -> Tensor:
    side, threads = len(image), 32 * warps
    separable = len(weights) == 2 * radius + 1
    out = new_output(image.shape, image.dtype)
    _correlate_sliding[(side // (4 * threads), side // rows)](
        image, weights, out, side, radius, separable, rows, threads, num_warps=warps
    )
    return out


def _on_host(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _filter(side: int, radius: int, weights: Floats, separable: bool) -> Case:
    image, taps = normal(side, side), 2 * radius + 1
    out = torch.empty_like(image)

    def in_passes(correlate: Callable[..., Tensor], **config: int) -> Tensor:
        result = image
        for rows in (1, taps) if separable else (taps,):
            result = correlate(result, _on_device(weights, rows), **config)
        return result

    return Case(
        arguments=[image, _on_host(weights), out],
        outputs=[out],
        expected=[in_passes(_correlate_exactly)],
        tolerance=1e-5,
        least_bytes=2 * image.nbytes,
        operations=2 * side**2 * taps * (2 if separable else taps),
        peers={
            "cudnn": partial(in_passes, _cudnn_correlate),
            "cupy": partial(in_passes, _cupy_correlate),
            **tuned("triton-plain", partial(in_passes, _plain_correlate), _TILE_CONFIGS),
            **tuned(
                "triton", partial(_sliding_correlate, image, weights, radius), _SLIDING_CONFIGS
            ),
        },
    )


def gaussian(side: int, radius: int) -> Case:
    """Separable blur with 2 * radius + 1 weights, sigma being half the radius."""
    bell = [math.exp(-2 * (offset / radius) ** 2) for offset in range(-radius, radius + 1)]
    return _filter(side, radius, tuple(value / sum(bell) for value in bell), separable=True)


def stencil(side: int, radius: int) -> Case:
    """Dense correlation with (2 * radius + 1)^2 random weights, given row by row."""
    weights = tuple(torch.randn((2 * radius + 1) ** 2).tolist())
    return _filter(side, radius, weights, separable=False)


def odd_stencil(side: int, radius: int) -> Case:
    """A stencil on an image whose rows are not aligned, which the Triton kernels cannot take."""
    return stencil(side, radius).against("cudnn", "cupy")


def u16_stencil(side: int, radius: int) -> Case:
    """A stencil from 16-bit pixels to 16-bit pixels, with weights that sum to 1."""
    taps = 2 * radius + 1
    shares = torch.rand(taps * taps)
    weights = tuple((shares / shares.sum()).tolist())
    image = torch.randint(1 << 16, (side, side), device=DEVICE).to(torch.uint16)
    out = torch.empty_like(image)

    def through_cudnn() -> Tensor:
        return _cudnn_correlate(image.float(), _on_device(weights, taps)).round_().to(torch.uint16)

    return Case(
        arguments=[image, _on_host(weights), out],
        outputs=[out],
        expected=[_correlate_exactly(image, _on_device(weights, taps)).round()],
        tolerance=1e-5,
        least_bytes=2 * image.nbytes,
        operations=2 * side**2 * taps**2,
        peers={"cudnn": through_cudnn},
    )


@triton.jit
def _warp(
    image: tl.tensor,
    matrix: tl.tuple,
    out: tl.tensor,
    side: tl.constexpr,
    rows: tl.constexpr,
    cols: tl.constexpr,
) -> None:
    # Hiding the contiguity gives neighbouring pixels to neighbouring threads, as gathers want.
    at = tl.arange(0, rows * cols)
    x = tl.max_contiguous(tl.program_id(0) * cols + at % cols, 1)
    y = tl.program_id(1) * rows + at // cols
    source_y = matrix[0] * y + (matrix[1] * x + matrix[2])
    source_x = matrix[3] * y + (matrix[4] * x + matrix[5])
    top, left = tl.floor(source_y), tl.floor(source_x)
    down, right = source_y - top, source_x - left
    row, col = top.to(tl.int32), left.to(tl.int32)
    upper, lower = _pixels(image, row, col, side), _pixels(image, row + 1, col, side)
    upper += right * (_pixels(image, row, col + 1, side) - upper)
    lower += right * (_pixels(image, row + 1, col + 1, side) - lower)
    tl.store(out + y * side + x, upper + down * (lower - upper))


def _triton_warp(image: Tensor, matrix: Floats, *, rows: int, cols: int, warps: int) -> Tensor:
    side = len(image)
    out = new_output(image.shape, image.dtype)
    _warp[(side // cols, side // rows)](image, matrix, out, side, rows, cols, num_warps=warps)
    return out


def _sampling_grid(matrix: Floats, side: int) -> Tensor:
    x = torch.arange(side, dtype=torch.float64, device=DEVICE)
    source_y = matrix[0] * x[:, None] + matrix[1] * x + matrix[2]
    source_x = matrix[3] * x[:, None] + matrix[4] * x + matrix[5]
    return torch.stack((source_x, source_y), -1)[None] * (2 / (side - 1)) - 1


@cache
def _prepared_grid(matrix: Floats, side: int) -> Tensor:
    return _sampling_grid(matrix, side).float()


def _grid_sample(image: Tensor, grid: Tensor) -> Tensor:
    # PyTorch's own kernel is used, as cuDNN's does not take every type and size.
    return torch.grid_sampler_2d(image[None, None], grid, 0, 0, True)[0, 0]


def affine_warp(side: int, degrees: float = 2) -> Case:
    """Bilinear resampling through a rotation; the 2x3 matrix maps (y, x, 1) to the source."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    centre = (side - 1) / 2
    exact = [cos, sin, centre * (1 - cos - sin), -sin, cos, centre * (1 + sin - cos)]
    matrix = tuple(torch.tensor(exact, dtype=torch.float32).tolist())
    candidates = configs(
        "rows cols warps",
        (8, 64, 4),
        (16, 32, 4),
        (32, 32, 4),
        (16, 64, 4),
        (8, 128, 4),
        (16, 128, 4),
        (32, 64, 8),
        (16, 256, 8),
    )
    image = normal(side, side)
    out = torch.empty_like(image)
    return Case(
        arguments=[image, _on_host(matrix), out],
        outputs=[out],
        expected=[_grid_sample(image.double(), _sampling_grid(matrix, side))],
        tolerance=2e-3,  # An f32 coordinate near 8192 is good to about 5e-4 of a pixel.
        least_bytes=2 * image.nbytes,
        operations=19 * side**2,
        peers={
            "torch": lambda: _grid_sample(image, _prepared_grid(matrix, side)),
            "cupy": lambda: _cupy_ndimage(
                "affine_transform", image, _on_device(matrix, 2), order=1, mode="grid-constant"
            ),
            **tuned("triton", partial(_triton_warp, image, matrix), candidates),
        },
    )
