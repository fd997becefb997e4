"""3 x 3 filters from 8-bit pixels to 8-bit pixels, with a clamped border."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from bench.harness.case import (
    DEVICE,
    Case,
    mismatch_share,
    new_output,
)


def _windows(image: Tensor) -> list[Tensor]:
    """Return the nine shifted images, row by row."""
    side = len(image)
    inside = torch.arange(-1, side + 1, device=image.device).clamp(0, side - 1)
    padded = image[inside][:, inside]
    return [padded[dy : dy + side, dx : dx + side] for dy in range(3) for dx in range(3)]


def _exact_sobel(image: Tensor) -> Tensor:
    at = _windows(image.short())
    across = at[2] + 2 * at[5] + at[8] - (at[0] + 2 * at[3] + at[6])
    down = at[6] + 2 * at[7] + at[8] - (at[0] + 2 * at[1] + at[2])
    return (across.abs() + down.abs()).clamp(max=255).to(torch.uint8)


def _exact_median(image: Tensor) -> Tensor:
    at = _windows(image)
    for end in range(8, 3, -1):
        for i in range(end):
            at[i], at[i + 1] = torch.minimum(at[i], at[i + 1]), torch.maximum(at[i], at[i + 1])
    return at[4]


def _cupy_sobel(image: Tensor) -> Tensor:
    import cupy  # Optional: only these contenders need it.
    from cupyx.scipy import ndimage

    across, down = (
        torch.from_dlpack(ndimage.sobel(cupy.asarray(image), axis, cupy.int16, mode="nearest"))
        for axis in (1, 0)
    )
    return across.abs_().add_(down.abs_()).clamp_(max=255).to(torch.uint8)


def _cupy_median(image: Tensor) -> Tensor:
    import cupy
    from cupyx.scipy import ndimage

    out = new_output(image.shape, image.dtype)
    ndimage.median_filter(cupy.asarray(image), 3, output=cupy.asarray(out), mode="nearest")
    return out


def _filter(side: int, exact: Callable[[Tensor], Tensor], cupy: Callable[[Tensor], Tensor]) -> Case:
    # Steep edges saturate, which would hide faults.
    image = torch.randint(96, 160, (side, side), dtype=torch.uint8, device=DEVICE)
    out = torch.empty_like(image)
    return Case(
        arguments=[image, out],
        outputs=[out],
        expected=[exact(image)],
        tolerance=0,
        error=mismatch_share,
        least_bytes=2 * image.nbytes,
        peers={"cupy": partial(cupy, image)},
    )


def sobel(side: int) -> Case:
    """The sum of the two gradients' magnitudes, saturated."""
    return _filter(side, _exact_sobel, _cupy_sobel)


def median(side: int) -> Case:
    """The middle one of nine pixels."""
    return _filter(side, _exact_median, _cupy_median)
